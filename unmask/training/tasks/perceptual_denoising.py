"""Training a diffusion prior with perceptual and adversarial losses too."""

from typing import Any

from torch import Tensor, nn

from unmask.networks.perceptual import Discriminator, VggFeatures
from unmask.networks.prior import Prior
from unmask.training.losses.adversarial import adversarial
from unmask.training.losses.functional import windows
from unmask.training.task import Batch
from unmask.training.tasks.denoising import Denoising, denoise


class PerceptualDenoising(Denoising):
    """Every second prediction is also judged about the mouth, as the generator's fills are.

    That biases the denoiser, but it then draws whole mouths and noses after the few examples that a CPU can afford.
    """

    TERMS = ("denoising", "perceptual", "adversarial", "discriminator")
    WINDOW = 0.4375

    def __init__(self, model: Prior, features: VggFeatures, **options: Any) -> None:
        super().__init__(model, **options)
        self.features, self.discriminator = features, Discriminator(features.widths[-1], 96, halvings=1)

    def discriminators(self) -> list[nn.Module]:
        return [self.discriminator]

    def terms(self, batch: Batch) -> dict[str, Tensor]:
        loss, *faces = denoise(self.model, batch)
        truth, result = (windows(x[::2], batch["focus"][::2], self.WINDOW) for x in faces)
        perceptual, real, fake = self.features.compare(truth, result, len(self.features.widths))
        judged = adversarial(self.discriminator, real[-1:], fake[-1:])
        return dict(zip(self.TERMS, (loss, perceptual, *judged), strict=True))
