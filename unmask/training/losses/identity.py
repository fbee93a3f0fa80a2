"""A recogniser must find the filled face near the bare one."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unmask.recognition.recognizers import TEMPLATES, dlib_network
from unmask.training.losses.fill import Fill

CHIP = 150


class Identity(nn.Module):
    """Measured from the mean face; otherwise the safest fill is everyone's, which tells no one apart."""

    recognizer_name = "dlib"
    centre: Tensor
    seen: Tensor
    template: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.recognizer = dlib_network()
        self.register_buffer("centre", torch.zeros(128))
        self.register_buffer("seen", torch.zeros(()))
        self.register_buffer("template", torch.tensor(TEMPLATES["dlib"], dtype=torch.float32), persistent=False)

    def forward(self, fill: Fill) -> Tensor:
        bare, filled = (
            self.recognizer(chips(x, fill.batch["points"], self.template)) for x in (fill.truth, fill.result)
        )
        if torch.is_grad_enabled():  # validation leaves the mean alone
            self.seen += 1
            self.centre.lerp_(bare.mean(0), (1 / self.seen).clamp(min=0.002))
        return 1 - F.cosine_similarity(bare - self.centre, filled - self.centre).mean()


def chips(images: Tensor, points: Tensor, template: Tensor) -> Tensor:
    """`Recognizer.chip` with gradients: the least-squares similarity from the template to (N, 5, 2) points."""
    with torch.autocast(images.device.type, enabled=False):
        template = (2 * template * CHIP + 1) / CHIP - 1
        points = (2 * points + 1) / images.shape[-1] - 1
        x, y = (template - template.mean(0)).T
        u, v = (points - points.mean(1, keepdim=True)).unbind(2)
        cos, sin = (part.sum(1) / (x * x + y * y).sum() for part in (x * u + y * v, x * v - y * u))
        linear = torch.stack([cos, -sin, sin, cos], 1).view(-1, 2, 2)
        matrices = torch.cat([linear, (points.mean(1) - linear @ template.mean(0))[..., None]], 2)
        grid = F.affine_grid(matrices, [len(images), 3, CHIP, CHIP], align_corners=False)
        sampled = F.grid_sample(images.float(), grid, padding_mode="border", align_corners=False)
    return sampled.contiguous(memory_format=torch.channels_last)
