"""A video frame as its own YUV samples, so that an edit leaves every other sample as it was decoded."""

import functools
from dataclasses import dataclass, replace

import cv2
import numpy as np

from unmask.conventions import Mask, Pixels

# By their numbers in ITU-T H.273.
BT709, UNSPECIFIED, BT601, BT2020, PQ, HLG = 1, 2, 6, 9, 16, 18
_LUMA_WEIGHTS = {BT709: (0.2126, 0.0722), 7: (0.212, 0.087), BT2020: (0.2627, 0.0593), 10: (0.2627, 0.0593)}  # Kr, Kb
_BT601_WEIGHTS = (0.299, 0.114)
_BT2020_TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
_KNEE, _GAMMA = 0.5, 2.2  # of the tone curve: linear up to half of reference white
_TOP = 65535


@dataclass(frozen=True)
class VideoColour:
    """What the samples mean, by the numbers of ITU-T H.273."""

    primaries: int = UNSPECIFIED
    transfer: int = UNSPECIFIED
    matrix: int = BT709  # left unspecified, players guess it from the size, alike for the input and the result
    is_full_range: bool = False


def layout_name(is_subsampled: bool, is_deep: bool) -> str:
    """FFmpeg's."""
    return ("yuv420p" if is_subsampled else "yuv444p") + "10le" * is_deep


def guessed_matrix(height: int, width: int) -> int:
    """What players take an untagged video to be."""
    return BT709 if width >= 1280 or height > 576 else BT601


@dataclass(frozen=True)
class YuvFrame:
    """Upright, with square pixels. The planes are uint8, or uint16 with 10 bits; chroma is half size or whole."""

    planes: tuple[np.ndarray, ...]
    seconds: float
    duration: float
    colour: VideoColour

    @property
    def shape(self) -> tuple[int, int]:
        return self.planes[0].shape

    @property
    def is_deep(self) -> bool:
        return self.planes[0].dtype == np.uint16

    @property
    def is_subsampled(self) -> bool:
        return self.planes[1].shape != self.shape

    @property
    def layout(self) -> str:
        return layout_name(self.is_subsampled, self.is_deep)

    @functools.cached_property
    def pixels(self) -> Pixels:
        """As a photo would show it: HDR is tone-mapped, by a curve that `edited` undoes."""
        samples = cv2.merge([self.planes[0], *(cv2.resize(x, self.shape[::-1]) for x in self.planes[1:])])
        if self.colour.transfer not in (PQ, HLG):
            return cv2.transform(samples, 255 * self._to_rgb()).clip(None, 255).astype(np.uint8, copy=False)
        signal = cv2.transform(samples.astype(np.uint16, copy=False), _TOP * self._to_rgb())
        light = cv2.transform(_light(self.colour.transfer).take(signal), self._gamut())
        return cv2.convertScaleAbs(cv2.pow(_compress(light), 1 / _GAMMA), alpha=255)

    @property
    def mask(self) -> Mask:
        """Where it is nearer white than black."""
        return self.planes[0] > (511 if self.is_deep else 127)

    def edited(self, pixels: Pixels, changed: Mask) -> YuvFrame:
        """With these pixels where they have `changed`."""
        left, top, width, height = cv2.boundingRect(changed.view(np.uint8))
        if not width:
            return self
        step = 1 + self.is_subsampled
        rows, columns = (slice(a // step * step, -(-(a + n) // step) * step) for a, n in ((top, height), (left, width)))
        samples = cv2.transform(self._signal(pixels[rows, columns]), np.linalg.inv([*self._to_rgb(), (0, 0, 0, 1)])[:3])
        planes = tuple(plane.copy() for plane in self.planes)
        for plane, new, scale in zip(planes, cv2.split(samples), (1, step, step), strict=True):
            old = plane[rows.start // scale : rows.stop // scale, columns.start // scale : columns.stop // scale]
            new, where = (
                cv2.resize(x, old.shape[::-1], interpolation=cv2.INTER_AREA)
                for x in (new, changed[rows, columns].astype(np.float32))
            )
            np.copyto(old, new.round().clip(0, 1023 if self.is_deep else 255), "unsafe", where > 0)
        return replace(self, planes=planes)

    def showing(self, mask: Mask) -> YuvFrame:
        """A frame at the same time that is white on the mask and black elsewhere."""
        grey = np.full(self.planes[1].shape, 128, np.uint8)
        return replace(self, planes=(mask.view(np.uint8) * np.uint8(219) + 16, grey, grey), colour=VideoColour())

    def _to_rgb(self) -> np.ndarray:
        """The (3, 4) affine map from samples to R'G'B' between 0 and 1."""
        matrix = guessed_matrix(*self.shape) if self.colour.matrix == UNSPECIFIED else self.colour.matrix
        red, blue = _LUMA_WEIGHTS.get(matrix, _BT601_WEIGHTS)
        luma = np.array([red, 1 - red - blue, blue])
        to_yuv = np.array([luma, ((0, 0, 1) - luma) / (2 - 2 * blue), ((1, 0, 0) - luma) / (2 - 2 * red)])
        unit = 4 if self.is_deep else 1
        if self.colour.is_full_range:
            black, spans = 0, np.full(3, 256 * unit - 1)
        else:
            black, spans = 16, unit * np.array([219, 224, 224])
        linear = np.linalg.inv(to_yuv) / spans
        return np.column_stack([linear, -unit * linear @ (black, 128, 128)])

    def _gamut(self) -> np.ndarray:
        return _BT2020_TO_BT709 if self.colour.primaries == BT2020 else np.eye(3)

    def _signal(self, pixels: Pixels) -> np.ndarray:
        """The R'G'B' that `pixels` stands for."""
        signal = pixels.astype(np.float32) / 255
        if self.colour.transfer not in (PQ, HLG):
            return signal
        light = _expand(signal**_GAMMA) @ np.linalg.inv(self._gamut()).T
        return (np.searchsorted(_light(self.colour.transfer), light).clip(0, _TOP) / _TOP).astype(np.float32)


@functools.cache
def _light(transfer: int) -> np.ndarray:
    """The light of each 16-bit signal (ITU-R BT.2100), where 1 is reference white (BT.2408)."""
    signal = np.linspace(0, 1, _TOP + 1)
    if transfer == HLG:
        scene = np.where(signal < 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        nits = 1000 * scene**1.2
    else:
        root = signal ** (1 / 78.84375)
        nits = 10_000 * ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    return (nits / 203).astype(np.float32)


def _compress(light: np.ndarray) -> np.ndarray:
    """Reinhard's curve above the knee, which brings any light below 1."""
    over = (light - _KNEE).clip(0)
    return light.clip(0, _KNEE) + over / (1 + over / (1 - _KNEE))


def _expand(compressed: np.ndarray) -> np.ndarray:
    over = (compressed - _KNEE).clip(0, 0.99 * (1 - _KNEE))
    return compressed.clip(0, _KNEE) + over / (1 - over / (1 - _KNEE))
