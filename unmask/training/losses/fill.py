"""What a loss is given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from torch import Tensor, nn

from unmask.errors import UnmaskError
from unmask.networks.perceptual import VggFeatures, unit_length
from unmask.training.task import Batch


class View(NamedTuple):
    truth: Tensor
    result: Tensor
    loss_mask: Tensor


@dataclass
class Fill:
    """A batch of faces and the network's results, which differ only under `loss_mask`.

    Both are 0 where the frame lies outside the photo, so that no loss takes its smeared edge for a neck or an ear.
    """

    truth: Tensor  # (N, 3, H, W) in [-1, 1]
    result: Tensor
    loss_mask: Tensor  # (N, 1, H, W): 1 on the part of the hole that lies in the photo
    batch: Batch
    vgg: VggFeatures | None = None
    views: dict[str, Callable[[Tensor], Tensor]] = field(default_factory=dict)  # named crops, for costly losses
    outputs: dict[str, Any] = field(default_factory=dict)  # whatever else the network gave, with its targets
    transformer: nn.Module | None = None
    _activations: dict[tuple[str, int | None], list[list[Tensor]]] = field(default_factory=dict)
    _features: dict[tuple[str, int | None], tuple[list[Tensor], list[Tensor]]] = field(default_factory=dict)
    _tokens: dict[str, list[Tensor]] = field(default_factory=dict)

    def view(self, name: str) -> View:
        """The `frame`, one of its `views`, or one that is among the `outputs`."""
        ready = {"frame": View(self.truth, self.result, self.loss_mask)}
        ready |= {key: output for key, output in self.outputs.items() if isinstance(output, View)}
        if name not in ready and name not in self.views:
            raise UnmaskError(f"there is no view {name}; choose from {', '.join([*ready, *self.views])}")
        return ready[name] if name in ready else View(*map(self.views[name], ready["frame"]))

    def activations(self, view: str, stages: int | None = None) -> list[list[Tensor]]:
        """The truth's VGG activations and the result's, computed once for all losses."""
        if self.vgg is None:
            raise UnmaskError("a loss on features needs task.features")
        if (view, stages) not in self._activations:
            count = stages or len(self.vgg.widths)
            self._activations[view, stages] = [self.vgg.activations(x, count) for x in self.view(view)[:2]]
        return self._activations[view, stages]

    def features(self, view: str, stages: int | None = None) -> tuple[list[Tensor], list[Tensor]]:
        """Those activations, of unit length."""
        if (view, stages) not in self._features:
            real, fake = ([unit_length(x) for x in side] for side in self.activations(view, stages))
            self._features[view, stages] = real, fake
        return self._features[view, stages]

    def tokens(self, view: str) -> list[Tensor]:
        """The truth's (N, C, H, W) tokens and the result's, of unit length, computed once for all losses."""
        if self.transformer is None:
            raise UnmaskError("a loss on tokens needs task.tokens")
        if view not in self._tokens:
            self._tokens[view] = [unit_length(self.transformer(x)) for x in self.view(view)[:2]]
        return self._tokens[view]
