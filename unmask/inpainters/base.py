"""What the pipeline asks of a way to fill holes."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from data_synth.landmarks import Points
from unmask.devices import Runtime
from unmask.errors import UnmaskError
from unmask.faces.frame import Frame


class Inpainter:
    """Subclass this and write `__call__`."""

    size = 256  # the side of the crops that it takes
    batch_size = 8
    is_random = False  # whether another seed gives another face
    trained_against: Sequence[str] = ()  # recognisers, by name; `unmask gain` flags them
    pixels: str | None = None  # whose pixels the result is, for reports, where a method has a choice

    def prepare(self, runtime: Runtime) -> None:
        """Called once before any face: move networks to `runtime.device`."""

    def models(self) -> dict[str, Any]:
        """Its models as they are stored, under the names of their settings, for `Unmasker.save_pretrained`."""
        return {}

    def weights_sum(self) -> str:
        """Tells its networks' weights from others, so that a resumed run does not mix the faces of two models."""
        networks = (x for x in vars(self).values() if isinstance(x, nn.Module))
        return f"{sum(x.detach().cpu().double().sum().item() for net in networks for x in net.parameters()):.9g}"

    def set_expression(self, expression: str) -> None:
        """Choose the mouth that is drawn."""
        if expression != "auto":
            raise UnmaskError(f"expression={expression} needs method=gan, with a generator that draws layouts")

    def size_for(self, frame: Frame) -> int:
        """The side of the crop that it wants of this face."""
        return self.size

    def frame(self, landmarks: Points) -> Frame:
        """The crop that it was trained on."""
        return Frame.of_landmarks(landmarks)

    def __call__(self, images: Tensor, holes: Tensor, seeds: Sequence[int]) -> Tensor:
        """Fill (N, 3, size, size) faces in [-1, 1] where (N, 1, size, size) holes are 1; the faces are 0 there."""
        raise NotImplementedError
