"""Training a recogniser on bare and masked faces, with a margin loss over the training people."""

from collections.abc import Mapping, Sequence
from itertools import batched
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from tqdm import tqdm

from unmask.conventions import to_signed
from unmask.errors import UnmaskError
from unmask.networks.dlib_resnet import DlibResNet
from unmask.networks.face_embedder import FaceEmbedder, tapped
from unmask.recognition.interface import Recognizer, TorchRecognizer, align
from unmask.recognition.recognizers import differentiable
from unmask.training.data.batch_augment import BatchRng
from unmask.training.data.masked_people import MaskedPeople
from unmask.training.losses.margins import centre_ranking, cosines, margin_softmax
from unmask.training.task import Batch, Task, check_weights

CALIBRATION_PHOTOS, CALIBRATION_BATCH = 3, 32  # of each person, and at a time


def network(
    recognizer: Recognizer,
    attention: bool = False,
    layers: Sequence[str] | None = None,
    cut: float | None = None,
    latent_part: bool = False,
) -> FaceEmbedder:
    """conf/experiment/base/recognition.yaml describes the options."""
    if layers and not attention:
        raise UnmaskError("task.model.layers= is read only with task.model.attention=true")
    start = differentiable(recognizer)
    if isinstance(start.network, FaceEmbedder):
        raise UnmaskError("to go on from a trained run, name it with init=, and leave recognizer= as it had it")
    return FaceEmbedder(
        start.architecture,
        start.width,
        start.size,
        (start.template / start.size).tolist(),
        start.name,
        [str(name) for name in layers or _stages(start)] if attention else (),
        None if cut is None else start.row_below_eyes(cut),
        latent_part,
        start.network.cpu(),
    )


def _stages(start: TorchRecognizer) -> Sequence[str]:
    if isinstance(start.network, DlibResNet):
        return start.network.stages
    trunk: Any = start.network
    if stages := [stage["module"] for stage in getattr(trunk, "feature_info", ())]:  # timm's networks list theirs
        return stages
    raise UnmaskError(f"name the layers of {start.name} that CBAM follows: task.model.layers=[layer1,layer2]")


class MarginTask(Task):
    """The margin loss alone; subclasses add their `terms`."""

    terms: tuple[str, ...] = ()
    domains = 1  # how many centres a person has

    def __init__(
        self,
        model: FaceEmbedder,
        weights: Mapping[str, float],
        scale: float,
        angle_margin: float = 0,
        cosine_margin: float = 0,
        elastic: float = 0,
    ) -> None:
        """`elastic` is the standard deviation of the angle's margin (Boutros et al. 2022)."""
        super().__init__()
        names = ("margin", *self.terms)
        check_weights(weights, names)
        self.model, self.weights = model, dict.fromkeys(names, 1.0) | dict(weights)
        self.scale, self.angle_margin, self.cosine_margin, self.elastic = scale, angle_margin, cosine_margin, elastic

    def size_for(self, examples: Any) -> None:
        count, mean = int(examples.person.max()) + 1, self.model.mean
        self.people = nn.Embedding(count, self.domains * len(mean), device=mean.device)

    @torch.no_grad()
    def calibrate(self, examples: Any) -> None:
        """Start each centre at its person's bare faces (Qi et al. 2018); random ones would undo a pretrained trunk."""
        self.model.eval()
        sums = torch.zeros(self.people.num_embeddings, len(self.model.mean), device=self.model.mean.device)
        counts = torch.zeros_like(sums[:, :1])
        batches = list(batched(_first_photos(examples), CALIBRATION_BATCH, strict=False))
        for indices in tqdm(batches, "centres", disable=None, leave=False):
            chips = self.chips(*examples.bare(indices, sums.device))
            person = torch.from_numpy(examples.person[list(indices)]).to(sums.device)
            sums.index_add_(0, person, self.model.branches(chips)[0][0])
            counts.index_add_(0, person, torch.ones_like(counts[person]))
        centres = sums / counts
        if not self.model.mean.any():  # a model from `init=` has its mean already
            self.model.mean.copy_(centres.mean(0))
            centres = centres - self.model.mean
        # Elements of about 1, so that the trunk's learning rate moves them slowly.
        self.people.weight.copy_((F.normalize(centres) * centres.shape[1] ** 0.5).repeat(1, self.domains))
        self.model.train()

    def augment(self, batch: Batch, rng: BatchRng) -> Batch:
        return batch | {"angle_margin": self.angle_margin + self.elastic * rng.normal(1)}

    def chips(self, images: Tensor, points: Tensor) -> Tensor:
        return align(images, points, self.model.template, self.model.size)

    def probes(self, batch: Batch) -> Tensor:
        """The chips that the model is given."""
        return self.chips(to_signed(batch["pixels"]), batch["points"])

    def margin(self, cosine: Tensor, batch: Batch) -> Tensor:
        return margin_softmax(cosine, batch["person"], self.scale, batch["angle_margin"], self.cosine_margin)

    def classify(self, branches: Tensor, batch: Batch) -> Tensor:
        return torch.stack([self.margin(cosines(x, self.people.weight), batch) for x in branches]).mean()

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        return {"margin": self.classify(self.model.branches(self.probes(batch))[0], batch)}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        return {name: self.weights[name] * term for name, term in self.losses(batch).items()}

    def validate(self, model: nn.Module, batch: Batch) -> tuple[dict[str, Tensor], Tensor]:
        """On unseen people: a masked probe's cosine to its bare reference, and to the nearest stranger's."""
        probes, references = self.probes(batch), self.chips(to_signed(batch["reference"]), batch["reference_points"])
        cosine = cosines(model(probes), model(references))
        genuine = cosine.diagonal().mean()
        impostor = cosine.where(batch["person"][:, None] != batch["person"], 0).amax(1).mean()
        scores = {"error": 1 - genuine + impostor, "genuine": genuine, "nearest_impostor": impostor}
        return scores, torch.cat([probes, references], 3)


def _first_photos(examples: MaskedPeople) -> list[int]:
    order = np.argsort(examples.person, kind="stable")
    place = np.arange(len(order)) - np.searchsorted(examples.person[order], examples.person[order])
    return order[place < CALIBRATION_PHOTOS].tolist()


class MultiTask(MarginTask):
    """After MTArcFace (Montero et al. 2022): a second head, beside the embedding's, says whether a mask is worn."""

    terms = ("wears",)

    def __init__(self, model: FaceEmbedder, **options: Any) -> None:
        super().__init__(model, **options)
        self.wears = nn.Linear(self._projection().in_features, 1)

    def _projection(self) -> nn.Linear:
        layers = [layer for layer in self.model.trunk.modules() if isinstance(layer, nn.Linear)]
        if not layers:
            raise UnmaskError("this recipe needs a recogniser whose embedding comes from an nn.Linear")
        return layers[-1]

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        with tapped([self._projection()]) as seen:
            terms = super().losses(batch)
        ((features, _),) = seen.values()
        logits = self.wears(features[: len(batch["wears"])]).flatten().float()
        return terms | {"wears": F.binary_cross_entropy_with_logits(logits, batch["wears"].float()).log1p()}


class LatentPartDetection(MarginTask):
    """After LPD (Ding et al. 2020). The margin loss widens the part, and the `part` term keeps it off the mask."""

    terms = ("part",)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        branches, window = self.model.branches(self.probes(batch))
        if window is None:
            raise UnmaskError("this recipe needs a model with task.model.latent_part=true")
        hole = self.chips(batch["hole"].float(), batch["points"])
        return {"margin": self.classify(branches, batch), "part": (window * hole).sum() / hole.sum().clamp(min=1)}


class DomainRanking(MarginTask):
    """After DCR (Geng et al. 2020): each person has a bare and a masked centre, and a face is ranked by the other."""

    terms, domains = ("ranking",), 2

    def __init__(self, model: FaceEmbedder, ranking_margin: float, **options: Any) -> None:
        super().__init__(model, **options)
        self.ranking_margin = ranking_margin

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        embeddings, wears = self.model.branches(self.probes(batch))[0][0], batch["wears"][:, None]
        to_bare, to_masked = (cosines(embeddings, centres) for centres in self.people.weight.chunk(2, 1))
        return {
            "margin": self.margin(to_masked.where(wears, to_bare), batch),
            "ranking": centre_ranking(to_bare.where(wears, to_masked), batch["person"], self.ranking_margin),
        }
