"""A user's own network, as `experiment=own` trained it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from unmask.devices import Runtime
from unmask.errors import UnmaskError
from unmask.inpainters.base import Inpainter
from unmask.networks.own import OwnNetwork


class OwnInpainter(Inpainter):
    def __init__(self, network: nn.Module | None, weights: str | Path | None) -> None:
        if not weights:
            raise UnmaskError("method.weights= must name the run that trained your network")
        self.model = OwnNetwork.from_pretrained(weights, network=network)
        self.size, self.trained_against = self.model.size, self.model.config["trained_against"]

    def models(self) -> dict[str, Any]:
        return {"weights": self.model}

    def prepare(self, runtime: Runtime) -> None:
        """Nothing is folded or cast, since nothing is known of the network."""
        self.runtime = runtime
        self.model.requires_grad_(False).to(runtime.device)

    def __call__(self, images: Tensor, holes: Tensor, seeds: Sequence[int]) -> Tensor:
        with self.runtime.inference():
            return self.model(images, holes)
