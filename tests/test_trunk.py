import pytest
import timm
import torch

from unmask.networks.detector import DetectorNetwork
from unmask.networks.segmenter import Segmenter
from unmask.networks.trunk import GAIN, OFFSET


@pytest.mark.parametrize("kind", [DetectorNetwork, Segmenter])
@torch.no_grad()
def test_the_trunk_is_timms_resnet(kind):
    trunk, images = kind.from_pretrained().trunk.eval(), torch.rand(2, 3, 64, 96) * 2 - 1
    blocks = [len(stage) for stage in (trunk.layer1, trunk.layer2, trunk.layer3)]
    peer = timm.create_model("resnet18", layers=(*blocks, 1), features_only=True, out_indices=(1, 2, 3))
    peer.load_state_dict(trunk.state_dict())
    torch.testing.assert_close(trunk(images), peer.eval()(GAIN * images + OFFSET))
