"""A picture in memory, with all that is needed to write it back as it came."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from unmask.conventions import BLANK, Mask, Pixels
from unmask.io.images.colour import Cicp

LEVEL = 257  # one 8-bit level in 16 bits
GENERATED_XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    b'<rdf:Description rdf:about="" xmlns:Iptc4xmpExt="http://iptc.org/std/Iptc4xmpExt/2008-02-29/" '
    b'Iptc4xmpExt:DigitalSourceType="http://cv.iptc.org/newscodes/digitalsourcetype/'
    b'compositeWithTrainedAlgorithmicMedia"/></rdf:RDF></x:xmpmeta>'
)


@dataclass(frozen=True)
class Encoding:
    """How the file was stored."""

    format: str = "PNG"  # by Pillow's name
    suffix: str = ".png"
    is_grey: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)  # for that format's encoder


@dataclass(frozen=True)
class Photo:
    """An upright picture. `replace(photo, pixels=...)` is the same picture, edited."""

    pixels: Pixels
    alpha: NDArray[np.uint8] | None = None  # (H, W)
    icc_profile: bytes | None = None  # for RGB
    grey_profile: bytes | None = None
    cicp: Cicp | None = None  # outranks the profiles
    dpi: tuple[float, float] | None = None
    deep: NDArray[np.uint16] | None = None  # a 16-bit file's own samples, with the channels of `planes`
    encoding: Encoding = field(default_factory=Encoding)

    @property
    def planes(self) -> NDArray[np.uint8]:
        """RGB, or RGBA if it has transparency."""
        return self.pixels if self.alpha is None else np.dstack([self.pixels, self.alpha])

    @property
    def transparent(self) -> Mask | None:
        """The pixels that hardly show; None if there are none."""
        if self.alpha is None:
            return None
        transparent = self.alpha <= self.alpha.max() // 2
        return transparent if transparent.any() else None

    @property
    def visible_pixels(self) -> Pixels:
        """For finding faces: plain grey where it is transparent."""
        transparent = self.transparent
        return self.pixels if transparent is None else np.where(transparent[..., None], np.uint8(BLANK), self.pixels)

    @property
    def deepest_planes(self) -> np.ndarray:
        """`planes`; or of a 16-bit file, its own samples at each pixel that has not been edited."""
        if self.deep is None:
            return self.planes
        planes = self.planes * np.uint16(LEVEL)
        is_unedited = cv2.inRange(cv2.absdiff(planes, self.deep), (0,) * 4, (LEVEL - 1,) * 4)
        return cv2.copyTo(self.deep, is_unedited, planes)

    @property
    def rgb_profile(self) -> bytes | None:
        """The colour space as an ICC profile, however the file gave it."""
        return (self.cicp and self.cicp.to_icc()) or self.icc_profile

    @property
    def is_grey(self) -> bool:
        """Whether it was stored in grey and has gained no colour since."""
        return self.encoding.is_grey and bool((self.pixels[..., 1:] == self.pixels[..., :1]).all())
