"""torchvision's Faster R-CNN (Ren et al. 2015), on a feature pyramid over the first three stages of a ResNet."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.faster_rcnn import FasterRCNN, FastRCNNPredictor, TwoMLPHead
from torchvision.models.detection.image_list import ImageList
from torchvision.ops import FeaturePyramidNetwork, MultiScaleRoIAlign
from torchvision.ops.feature_pyramid_network import LastLevelMaxPool

from unmask.io.stored import StoredNetwork
from unmask.networks.trunk import ResNetTrunk

LEVELS = ("4", "8", "16")  # by stride
ANCHORS = ((10, 16), (24, 36), (54, 80), (120, 170))  # pixels, on each level and on one more of stride 32
CLASSES = 4  # the background, then LABELS


class FasterRcnnNetwork(StoredNetwork):
    def __init__(self, width: int = 64, blocks: Sequence[int] = (2, 2, 2), proposals: int = 150) -> None:
        """The second stage looks at no more than this many `proposals` of a picture."""
        super().__init__(width=width, blocks=blocks, proposals=proposals)
        self.trunk, neck = ResNetTrunk(width, blocks), 2 * width
        pyramid = FeaturePyramidNetwork([width, 2 * width, 4 * width], neck, LastLevelMaxPool())
        pyramid.out_channels = neck
        self.stages = FasterRCNN(
            pyramid,
            rpn_anchor_generator=AnchorGenerator(ANCHORS, ((1.2,),) * len(ANCHORS)),
            rpn_pre_nms_top_n_train=2 * proposals,
            rpn_pre_nms_top_n_test=2 * proposals,
            rpn_post_nms_top_n_train=proposals,
            rpn_post_nms_top_n_test=proposals,
            rpn_fg_iou_thresh=0.55,  # few anchors overlap a tiny face by the usual 0.7
            box_roi_pool=MultiScaleRoIAlign(list(LEVELS), 7, 2, canonical_scale=96),
            box_head=TwoMLPHead(49 * neck, 4 * width),
            box_predictor=FastRCNNPredictor(4 * width, CLASSES),
            box_batch_size_per_image=64,
        )

    def losses(self, images: Tensor, targets: list[dict[str, Tensor]]) -> dict[str, Tensor]:
        """In training mode. Each picture's target has `boxes` and `labels`, as torchvision asks."""
        pictures, features = self._features(images)
        with torch.autocast(images.device.type, enabled=False):
            proposals, first = self.stages.rpn(pictures, features, targets)
            _, second = self.stages.roi_heads(features, proposals, pictures.image_sizes, targets)
        return first | second

    def forward(self, images: Tensor) -> list[tuple[Tensor, Tensor]]:
        """In eval mode. For each picture, its proposals' boxes (P, 4) and probabilities (P, 4), not yet suppressed."""
        pictures, features = self._features(images)
        heads = self.stages.roi_heads
        with torch.autocast(images.device.type, enabled=False):
            proposals, _ = self.stages.rpn(pictures, features)
            pooled = heads.box_roi_pool(features, proposals, pictures.image_sizes)
            logits, offsets = heads.box_predictor(heads.box_head(pooled))
            best = 1 + logits[:, 1:].argmax(1)
            boxes = heads.box_coder.decode(offsets, proposals).take_along_dim(best[:, None, None], 1)[:, 0]
        counts = [len(x) for x in proposals]
        return list(zip(boxes.split(counts), logits.softmax(1).split(counts), strict=True))

    def _features(self, images: Tensor) -> tuple[ImageList, dict[str, Tensor]]:
        """In float32, since anchors take the features' type."""
        features = self.stages.backbone(dict(zip(LEVELS, self.trunk(images), strict=True)))
        pictures = ImageList(images, [(images.shape[2], images.shape[3])] * len(images))
        return pictures, {name: level.float() for name, level in features.items()}
