"""Discriminators. Those on frozen features learn in minutes what one on pixels alone learns in hours."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

from unmask.networks.blocks import conv, leaky_relu_


class TokenDiscriminator(nn.Module):
    """Scores each of a frozen transformer's unit tokens, with its neighbours (after Kumari et al. 2022)."""

    def __init__(self, inputs: int, width: int = 96) -> None:
        super().__init__()
        self.first, self.hidden, self.score = (
            spectral_norm(x) for x in (conv(inputs, width, 1), conv(width, width), conv(width, 1, 1))
        )

    def forward(self, tokens: Tensor) -> Tensor:
        x = leaky_relu_(self.first(tokens * tokens.shape[1] ** 0.5))
        return self.score(leaky_relu_(self.hidden(x))).float()


class PyramidDiscriminator(nn.Module):
    """Takes pixels, and unit features at 1/2, 1/4 and 1/8. It scores patches, and the face as a whole.

    Spectral normalisation (Miyato et al. 2018) bounds its gradients.
    """

    PIXEL_GAIN = 4

    def __init__(self, feature_widths: Sequence[int], width: int = 32) -> None:
        """`feature_widths` are those of all stages, from full size down."""
        super().__init__()

        def layer(*shape: int) -> nn.Module:
            return spectral_norm(conv(*shape))

        widths = [3, width, 2 * width, 4 * width]
        self.down = nn.ModuleList(layer(a, b, 4, 2) for a, b in zip(widths, widths[1:], strict=False))  # noqa: RUF007
        self.join = nn.ModuleList(layer(a, b, 1) for a, b in zip(feature_widths[1:], widths[1:], strict=False))
        deep = widths[-1]
        self.hidden, self.patch_score = layer(deep, deep), layer(deep, 1)
        self.further = nn.ModuleList(layer(deep, deep, 4, 2) for _ in range(2))
        self.whole_score = layer(deep, 1)

    def forward(self, images: Tensor, *features: Tensor) -> list[Tensor]:
        x = self.PIXEL_GAIN * images
        for down, join, found in zip(self.down, self.join, features, strict=True):
            x = leaky_relu_(down(x) + join(found) * found.shape[1] ** 0.5)
        x = leaky_relu_(self.hidden(x))
        patches = self.patch_score(x)
        for layer in self.further:
            x = leaky_relu_(layer(x))
        return [patches.float(), self.whole_score(x).float()]
