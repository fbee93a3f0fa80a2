"""A user's own network, made storable."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

from torch import Tensor, nn

from unmask.errors import UnmaskError
from unmask.io.stored import StoredNetwork
from unmask.networks.blocks import fuse


class OwnNetwork(StoredNetwork):
    """Only its weights are stored. Whoever opens them builds the `network`, so a model's folder never names code."""

    def __init__(self, network: nn.Module | None = None, size: int = 256, trained_against: Sequence[str] = ()) -> None:
        """`network(images, holes)` gives a fill in [-1, 1]; images are (N, 3, size, size), and 0 where holes are 1."""
        super().__init__(size=size, trained_against=trained_against)
        if not isinstance(network, nn.Module):
            raise UnmaskError(
                "name your nn.Module in the config, as network: {_target_: my_module.MyNetwork}; "
                "for a finished run, the --config-dir that trained it is enough"
            )
        self.network, self.size = network, size

    def start_from(self, source: str | Path | None) -> Self:
        if source is None:
            raise UnmaskError("no weights are shipped for your own network; init= takes the folder of a run")
        return self.from_pretrained(source, network=self.network)

    def forward(self, images: Tensor, holes: Tensor) -> Tensor:
        fill = self.network(images, holes)
        if not isinstance(fill, Tensor) or fill.shape != images.shape:
            raise UnmaskError(f"{type(self.network).__name__} must give one tensor of the images' shape")
        return fuse(images, fill, holes)


class TinyNetwork(nn.Sequential):
    """Stands in for a user's network in `experiment=own-smoke`."""

    def __init__(self) -> None:
        super().__init__(nn.Conv2d(3, 8, 3, padding=1), nn.ReLU(), nn.Conv2d(8, 3, 1))

    def forward(self, images: Tensor, holes: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(images)
