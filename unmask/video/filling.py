"""One face's fills: drawn at key frames, in a crop that rides on the head, and cross-faded between them."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch

from data_synth.landmarks import Points, transform
from data_synth.toning import Toning
from unmask.conventions import Mask, Pixels, to_pixels
from unmask.devices import Runtime
from unmask.errors import UnmaskError
from unmask.faces.compositing import cut_out
from unmask.faces.frame import Frame
from unmask.faces.holes import Hole
from unmask.inpainters import Inpainter
from unmask.inpainters.gan import GanInpainter
from unmask.video.memory import Memory, View, pose_change
from unmask.video.motion import Motion

LONGEST_FADE, FADE_OVER_BACKGROUND = 8, 3  # frames
# What calls for a key frame sooner: the landmarks' shift as a fraction of the crop, and grey levels round the hole.
KEY_POSE, KEY_CHANGE = 0.01, 5
SETTLING = 0.1  # of the crop towards the one that this frame's landmarks ask for
_SKETCH = 32


@dataclass
class Patch:
    """A hole of one frame. Its fill is set once the next key frame is known."""

    hole: Hole
    fill: Pixels | None = None


@dataclass(frozen=True)
class _Sketch:
    """Enough of a crop to tell when its fill is out of date."""

    colours: np.ndarray
    known: Mask
    landmarks: Points

    def change_from(self, other: _Sketch) -> tuple[float, float]:
        """The mean and the median round the hole. Light changes both, and a passing background only the mean."""
        known = self.known & other.known
        rim = known & (cv2.dilate((~known).view(np.uint8), None, iterations=2) > 0)
        changes = np.abs(self.colours - other.colours)[rim].mean(1)
        return (float(changes.mean()), float(np.median(changes))) if rim.any() else (np.inf, np.inf)


class Filler:
    def __init__(self, inpainter: Inpainter, runtime: Runtime, seed: int, memory: Memory) -> None:
        self.inpainter, self.runtime, self.seed, self.memory = inpainter, runtime, seed, memory
        self._frame: Frame | None = None
        self._key: tuple[Pixels, _Sketch] | None = None
        self._latest: _Sketch | None = None
        self._waiting: list[Patch] = []
        self._size = 0

    def add(
        self, pixels: Pixels, hidden: Mask, hole: Hole, landmarks: Points, motion: Motion, visibility: float = 1
    ) -> Patch:
        """The next frame's patch. `hidden` is every face's hole."""
        frame = self._frame = _settled(motion.move_frame(self._frame), hole.frame) if self._frame else hole.frame
        self._size = max(self._size, self.inpainter.size_for(frame))  # texture would pop if it went back and forth
        crop, gap = cut_out(pixels, hidden, frame, self._size)
        colours, hole_fraction = (
            cv2.resize(x.astype(np.float32), (_SKETCH,) * 2, interpolation=cv2.INTER_AREA) for x in (crop, gap)
        )
        sketch = _Sketch(colours, hole_fraction == 0, transform(landmarks, frame.matrix(1)) + 0.5)
        if self._latest and sketch.change_from(self._latest)[1] > 2 * KEY_CHANGE:
            self.hold()  # a flash must not show in the frames before it
        self._latest, patch = sketch, Patch(replace(hole, frame=frame))
        self._waiting.append(patch)
        change, relit = sketch.change_from(self._key[1]) if self._key else (np.inf, np.inf)
        has_turned = self._key and pose_change(self._key[1].landmarks, sketch.landmarks) > KEY_POSE
        longest = FADE_OVER_BACKGROUND if change > KEY_CHANGE else LONGEST_FADE
        if relit > KEY_CHANGE or has_turned or len(self._waiting) >= longest:
            fill, around = self._draw(crop, gap, View(sketch.landmarks, change, visibility)), frame.region(pixels.shape)
            toning = Toning.measure(pixels[around], hidden[around])
            self._fade_to(toning(fill) if toning else fill, sketch)
        return patch

    def hold(self) -> None:
        """Give the patches that wait the last key frame's fill."""
        if self._key:
            self._fade_to(*self._key)

    def _fade_to(self, fill: Pixels, sketch: _Sketch) -> None:
        start = cv2.resize(self._key[0], fill.shape[:2]) if self._key else fill
        for step, patch in enumerate(self._waiting, 1):
            patch.fill = cv2.addWeighted(start, 1 - step / len(self._waiting), fill, step / len(self._waiting), 0)
        self._key, self._waiting = (fill, sketch), []

    def _draw(self, crop: Pixels, gap: Mask, view: View) -> Pixels:
        inpainter, holes = self.inpainter, torch.from_numpy(gap)[None, None].to(self.runtime.device).float()
        images = self.runtime.images([crop]) * (1 - holes)
        if isinstance(inpainter, GanInpainter) and inpainter.draws_layouts:
            fills = self.memory.draw(inpainter, images, holes, view)
        else:
            fills = inpainter(images, holes, [self.seed])
        if fills.shape != images.shape or not fills.sum().isfinite():
            raise UnmaskError(f"{type(inpainter).__name__} gave NaN or the wrong shape, {tuple(fills.shape)}")
        return np.ascontiguousarray(to_pixels(fills)[0])


def _settled(carried: Frame, wanted: Frame) -> Frame:
    """The chin sets a frame's size, so one that followed the landmarks closely would pulse with speech."""
    turn = float(np.angle(np.exp(1j * (wanted.angle - carried.angle))))
    if np.linalg.norm(wanted.centre - carried.centre) + abs(wanted.side - carried.side) > 0.3 * wanted.side:
        return wanted
    centre = carried.centre + SETTLING * (wanted.centre - carried.centre)
    return Frame(centre, carried.side + SETTLING * (wanted.side - carried.side), carried.angle + SETTLING * turn)
