"""Reading a mask, however an editor or a labelling tool has saved it."""

import cv2
import numpy as np
from PIL import Image

from unmask.conventions import Mask
from unmask.io.images.decoding import ImageSource, opened, to_8_bit, upright

_LABELS_BELOW = 32  # values this dark are class numbers, and not shades of one paint
_ADVICE = "save the hole in white on black"


def read_mask(source: ImageSource) -> Mask:
    """The hole: lighter than its ground, painted on a transparent layer, or erased from an opaque one."""
    with opened(source) as stored:
        image = upright(stored)
        layer = np.asarray(image.convert("RGBA")) if image.has_transparency_data else None
        hole = _of_layer(layer) if layer is not None and layer[..., 3].min() < 128 else _of_opaque(image)
        if _is_ground(hole) and not hole.all():
            raise ValueError(f"it looks inverted, as {hole.mean():.0%} of it is hole, the top edge too; {_ADVICE}")
        return hole


def _of_layer(layer: np.ndarray) -> Mask:
    alpha, levels = layer[..., 3], layer[..., :3].max(axis=2)
    clear = int(alpha.min())
    if alpha.max() == clear:
        return np.zeros(alpha.shape, bool)
    painted = alpha > (clear + np.median(alpha[alpha > clear])) / 2  # half the brush's own opacity
    if _is_photo(levels[painted]):
        if not _is_ground(painted):
            raise ValueError(f"it is part of a photo, so either that part or the rest could be the hole; {_ADVICE}")
        return ~painted
    bright = painted & (levels > 127)
    if bright.any() and (bright != painted).any():  # black beside white on a layer is the eraser
        return bright
    return ~painted if _is_ground(painted) else painted


def _of_opaque(image: Image.Image) -> Mask:
    if image.mode == "P" and np.asarray(image).max() == 1 and image.convert("L").getextrema() != (0, 255):
        return np.asarray(image) == 1
    if image.mode.startswith("I") and np.asarray(image).max() < 256:  # labels in a deep file
        image = image.convert("L")
    image = to_8_bit(image)
    levels = np.asarray(image) if image.mode == "L" else np.asarray(image.convert("RGB")).max(axis=2)
    darkest, lightest = int(levels.min()), int(levels.max())
    if darkest == lightest:
        return levels > (0 if lightest == 1 else 127)
    if lightest < _LABELS_BELOW and len(labels := np.unique(levels)) > 2:
        raise ValueError(f"it has several labels, {labels.tolist()}, and any could be the hole; {_ADVICE}")
    if _is_photo(levels):
        raise ValueError(f"it has the many shades of a photo, and is no mask; {_ADVICE}")
    return levels > (darkest + lightest) // 2


def _is_photo(levels: np.ndarray) -> bool:
    """Paint has a few flat shades, even with soft edges."""
    counts = np.sort(cv2.calcHist([levels], [0], None, [16], [0, 256]), axis=None)
    return bool(counts[-3:].sum() < 0.7 * levels.size)


def _is_ground(part: Mask) -> bool:
    """Whether it surrounds the rest. A mask may reach the sides and the bottom of a tight crop, but not its top."""
    return bool(part[0].mean() > 0.98 and part[:, [0, -1]].mean() > 0.5 and part.mean() > 0.5)
