"""What two frames say of each other: how a face has moved, whether it looks the same, and whether there was a cut."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from data_synth.landmarks import Points
from unmask.conventions import Pixels
from unmask.faces.face import Face
from unmask.faces.frame import Frame

FLOW_SIZE, LOOK_SIZE, SCENE_SIZE = 128, 24, 96
# Brow and eyes in the segmenter's frame. They move with the skull, whereas a mask moves with the jaw.
_SPOTS = FLOW_SIZE * np.mgrid[0.31:0.69:8j, 0.17:0.43:6j].reshape(2, -1).T.astype(np.float32)
_FEWEST_SPOTS = 10
JOLT, CUT = 0.1, 0.2  # what optical flow leaves unexplained, in units of the picture's contrast
OVER_USUAL = 3


@dataclass(frozen=True)
class Motion:
    """The similarity z -> factor z + shift, with pixels as complex numbers."""

    factor: complex = 1
    shift: complex = 0

    @classmethod
    def of_crop(cls, frame: Frame, size: int) -> Motion:
        """From the picture to the frame's crop."""
        return cls.of_matrix(frame.matrix(size))

    @classmethod
    def of_matrix(cls, matrix: np.ndarray) -> Motion:
        return cls(complex(*matrix[:, 0]), complex(*matrix[:, 2]))

    @property
    def matrix(self) -> np.ndarray:
        a, b = complex(self.factor), complex(self.shift)
        return np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag]])

    @property
    def inverse(self) -> Motion:
        return Motion(1 / self.factor, -self.shift / self.factor)

    def __matmul__(self, first: Motion) -> Motion:
        return Motion(self.factor * first.factor, self.factor * first.shift + self.shift)

    def __call__(self, points: Points) -> Points:
        moved = self.factor * (points @ (1, 1j)) + self.shift
        return np.stack([moved.real, moved.imag], -1)

    def move_face(self, face: Face) -> Face:
        centre, half = self(centre_of(face)), abs(self.factor) * (face.box[2:] - face.box[:2]) / 2
        return replace(face, box=np.r_[centre - half, centre + half], points=self(face.points))

    def move_frame(self, frame: Frame) -> Frame:
        return Frame(self(frame.centre), abs(self.factor) * frame.side, frame.angle + float(np.angle(self.factor)))


def centre_of(face: Face) -> Points:
    return (face.box[:2] + face.box[2:]) / 2


def separation(first: Face, second: Face) -> float:
    """In face sizes, with a difference of size counted in."""
    apart = np.linalg.norm(centre_of(first) - centre_of(second)) / max(first.size, second.size)
    return float(np.hypot(apart, 0.7 * np.log(first.size / second.size)))


def follow(before: Pixels, after: Pixels, face: Face, guess: Motion) -> Motion | None:
    """How a face moved, by Lucas-Kanade flow checked forwards and backwards. None if too few points agree."""
    old = Frame.of_detection(face)
    new = guess.move_frame(old)
    first, second = _levelled(old.crop(before, FLOW_SIZE)), _levelled(new.crop(after, FLOW_SIZE))
    to_old, to_new = Motion.of_crop(old, FLOW_SIZE), Motion.of_crop(new, FLOW_SIZE)
    ends, found, _ = cv2.calcOpticalFlowPyrLK(first, second, _SPOTS, None, winSize=(15, 15), maxLevel=2)
    returns, found_back, _ = cv2.calcOpticalFlowPyrLK(second, first, ends, None, winSize=(15, 15), maxLevel=2)
    good = (found & found_back).ravel().astype(bool) & (np.linalg.norm(returns - _SPOTS, axis=1) < 1)
    for points, picture in ((to_old.inverse(_SPOTS), before), (to_new.inverse(ends), after)):
        good &= ((points >= 0) & (points < picture.shape[1::-1])).all(1)
    if good.sum() < _FEWEST_SPOTS:
        return None
    matrix, agree = cv2.estimateAffinePartial2D(_SPOTS[good], ends[good], ransacReprojThreshold=1)
    if matrix is None or agree.sum() < _FEWEST_SPOTS or abs(Motion.of_matrix(matrix).factor - 1) > 0.2:
        return None
    return to_new.inverse @ Motion.of_matrix(matrix) @ to_old


def _levelled(crop: Pixels) -> np.ndarray:
    """Grey at one exposure, so that a flash is not taken for motion."""
    grey = cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY)
    return cv2.convertScaleAbs(grey, alpha=110 / (grey[16:-48, 32:-32].mean() + 1))


def look_of(pixels: Pixels, face: Face) -> np.ndarray:
    """A face's coarse colours as a unit vector; the dot product of two is their correlation."""
    frame = replace(Frame.of_detection(face), centre=centre_of(face), side=0.9 * face.size)
    look = cv2.GaussianBlur(frame.crop(pixels, LOOK_SIZE).astype(np.float32), (0, 0), 1).ravel()
    look -= look.mean()
    return look / (np.linalg.norm(look) + 1e-6)


class SceneChange:
    """The change that neither motion nor exposure explains, where it is far above the usual."""

    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(1)
        self._grid = np.mgrid[:SCENE_SIZE, :SCENE_SIZE].T.astype(np.float32)
        self._last: np.ndarray | None = None
        self._usual = 0.0

    def __call__(self, pixels: Pixels) -> float:
        """Of a clip's next frame, to compare with `JOLT` and `CUT`."""
        step = max(1, min(pixels.shape[:2]) // (3 * SCENE_SIZE))
        small = cv2.resize(pixels[::step, ::step], (SCENE_SIZE,) * 2, interpolation=cv2.INTER_AREA).astype(np.float32)
        last = self._last
        self._last = now = (small - small.mean()) / (small.std() + 8)
        if last is None:
            return 0
        flow = self._flow.calc(*(cv2.convertScaleAbs(x.mean(2), alpha=40, beta=128) for x in (now, last)), None)
        expected = cv2.remap(last, self._grid + flow, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        residual, usual = float(np.abs(now - expected).mean()), self._usual
        self._usual += 0.2 * (min(residual, 2 * CUT) - usual)
        return residual if residual > OVER_USUAL * usual else 0
