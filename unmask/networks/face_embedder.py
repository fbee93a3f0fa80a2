"""A recogniser that is trained for masks: a trunk, and what the mask-robust methods add to it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unmask.errors import UnmaskError
from unmask.io.stored import StoredNetwork
from unmask.networks.blocks import conv
from unmask.networks.dlib_resnet import DlibResNet

BLACK = -1


def make_trunk(architecture: str, width: int) -> nn.Module:
    """dlib's ResNet or one of timm's networks, with random weights."""
    if architecture == "dlib":
        return DlibResNet()
    import timm

    if architecture not in timm.list_models():  # `create_model` would also take a repository's name
        raise UnmaskError(f"timm has no architecture {architecture}")
    return timm.create_model(architecture, num_classes=width)


@contextmanager
def tapped(layers: Sequence[nn.Module]) -> Iterator[dict[nn.Module, tuple[Tensor, Tensor]]]:
    """Each layer's input and output, once the network has run."""
    seen: dict[nn.Module, tuple[Tensor, Tensor]] = {}
    hooks = [x.register_forward_hook(lambda layer, given, out: seen.update({layer: (given[0], out)})) for x in layers]
    try:
        yield seen
    finally:
        for hook in hooks:
            hook.remove()


class Cbam(nn.Module):
    """Channel, then spatial attention (Woo et al. 2018). It starts as the identity, which spares a trained trunk."""

    def __init__(self, width: int) -> None:
        super().__init__()
        hidden = max(8, width // 16)
        self.channels = nn.Sequential(conv(width, hidden, 1), nn.ReLU(), conv(hidden, width, 1, gain=0))
        self.positions = conv(2, 1, 7, gain=0)

    def forward(self, x: Tensor) -> Tensor:
        gates = self.channels(x.mean((2, 3), keepdim=True)) + self.channels(x.amax((2, 3), keepdim=True))
        x = 2 * x * gates.sigmoid()
        return 2 * x * self.positions(torch.stack([x.mean(1), x.amax(1)], 1)).sigmoid()


class LatentPart(nn.Module):
    """Finds a box on each face. The part stays in place, since the trunk that it shares expects aligned faces."""

    SHARPNESS = 40  # of the box's edges, which must be soft to have gradients
    START = (-0.1, -0.1, 1.1, 0.6)  # left, top, right and bottom, as fractions of the side
    start: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *(conv(3, 16, 4, 4), nn.ReLU(), conv(16, 32, 4, 4), nn.ReLU()),
            *(nn.AdaptiveAvgPool2d(7), conv(32, 4, 7, 7, gain=0), nn.Flatten()),
        )
        self.register_buffer("start", torch.tensor(self.START), persistent=False)

    def forward(self, chips: Tensor) -> Tensor:
        """(N, 1, S, S): 1 inside the box."""
        box = self.start + 0.3 * self.layers(chips).float().tanh()
        places = torch.linspace(0, 1, chips.shape[-1], device=chips.device)
        beyond = (self.SHARPNESS * (places - box[..., None])).sigmoid()
        across, down = (beyond[:, :2] * (1 - beyond[:, 2:])).unbind(1)
        return down[:, None, :, None] * across[:, None, None]


class FaceEmbedder(StoredNetwork):
    mean: Tensor
    template: Tensor

    def __init__(
        self,
        architecture: str | None,
        width: int,
        size: int,
        template: Sequence[Sequence[float]],
        started_from: str | None = None,
        attention: Sequence[str] = (),
        cut: int | None = None,
        latent_part: bool = False,
        trunk: nn.Module | None = None,
    ) -> None:
        """CBAM follows each of the trunk's layers named in `attention`, and chips are black from the row `cut` on.

        A user's own trunk has no `architecture`, and must be given again, so that a model's folder never names code.
        """
        super().__init__(
            architecture=architecture,
            width=width,
            size=size,
            template=template,
            started_from=started_from,
            attention=attention,
            cut=cut,
            latent_part=latent_part,
        )
        if trunk is None and architecture is None:
            raise UnmaskError(f"this model was made from your own {started_from}; name it again with recognizer=module")
        self.trunk = make_trunk(str(architecture), width) if trunk is None else trunk
        self.size, self.cut, self.part = size, cut, LatentPart() if latent_part else None
        self.register_buffer("template", torch.tensor(template) * size, persistent=False)
        # dlib's embeddings all lie in a narrow cone, where an angular margin has no room.
        self.register_buffer("mean", torch.zeros(width))
        if attention:
            self._add_attention(attention)
        self.requires_grad_(True)

    def _add_attention(self, names: Sequence[str]) -> None:
        layers = dict(self.trunk.named_modules())
        if unknown := [name for name in names if name not in layers]:
            raise UnmaskError(
                f"the trunk has no layer {unknown[0]}; it has {', '.join(dict(self.trunk.named_children()))}"
            )
        with torch.no_grad(), tapped([layers[name] for name in names]) as seen:
            self.trunk.eval()(torch.zeros(1, 3, self.size, self.size))
        for name in names:
            features = seen[layers[name]][1]
            if features.ndim != 4:
                raise UnmaskError(f"CBAM needs (N, C, H, W) features, which the trunk's {name} does not give")
            self.trunk.set_submodule(name, nn.Sequential(layers[name], Cbam(features.shape[1])))

    def start_from(self, source: str | Path | None) -> Self:
        if source is None:
            raise UnmaskError("no mask-robust recogniser is shipped; recognizer= chooses what to start from")
        own = None
        if self.config["architecture"] is None:
            own = self.trunk
            for name in self.config["attention"]:
                own.set_submodule(name, own.get_submodule(f"{name}.0"))
        return self.from_pretrained(source, trunk=own)

    def branches(self, chips: Tensor) -> tuple[Tensor, Tensor | None]:
        """(branches, N, width) embeddings, the whole face's first; and the latent part's window, if there is one."""
        if self.cut is not None:
            chips = F.pad(chips[:, :, : self.cut], (0, 0, 0, max(0, self.size - self.cut)), value=BLACK)
        window = self.part(chips) if self.part else None
        views = chips if window is None else torch.cat([chips, chips * window])
        return (F.normalize(self.trunk(views).float()) - self.mean).unflatten(0, (-1, len(chips))), window

    def forward(self, chips: Tensor) -> Tensor:
        """(N, 3, size, size) in [-1, 1] to unit vectors: the branches, side by side."""
        return F.normalize(F.normalize(self.branches(chips)[0], dim=2).transpose(0, 1).flatten(1))
