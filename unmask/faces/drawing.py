"""Boxes and captions drawn over a photo."""

from collections.abc import Sequence
from typing import Any

import cv2

from unmask.conventions import Pixels
from unmask.faces.face import WITH_MASK, WITHOUT_MASK, WORN_WRONGLY

# Okabe and Ito's sky blue, vermilion and yellow, which colour-blind readers tell apart.
COLOURS = {WITH_MASK: (86, 180, 233), WITHOUT_MASK: (213, 94, 0), WORN_WRONGLY: (240, 228, 66)}
_CAPTIONS = {WITH_MASK: "mask", WITHOUT_MASK: "no mask", WORN_WRONGLY: "worn wrongly"}
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw_faces(pixels: Pixels, faces: Sequence[dict[str, Any]]) -> Pixels:
    """A copy with a box round each `Face.record`. Small faces get no caption, which would hide their neighbours."""
    canvas, unit = pixels.copy(), max(1.0, max(pixels.shape) / 700)
    for face in reversed(faces):  # the surest on top
        x0, y0, x1, y1 = (round(value) for value in face["box"])
        colour, is_small = COLOURS[face["label"]], x1 - x0 < 28 * unit
        cv2.rectangle(canvas, (x0, y0), (x1, y1), colour, round(unit if is_small else 2 * unit))
        if not is_small:
            _caption(canvas, f"{_CAPTIONS[face['label']]} {face['score']:.2f}", (x0, y0), colour, unit)
    return canvas


def _caption(canvas: Pixels, text: str, corner: tuple[int, int], colour: tuple[int, ...], unit: float) -> None:
    scale, weight, margin = 0.4 * unit, round(unit), round(2 * unit)
    (width, height), descent = cv2.getTextSize(text, _FONT, scale, weight)
    width, height = width + 2 * margin, height + descent + margin
    left, top = max(0, min(corner[0], canvas.shape[1] - width)), max(0, corner[1] - height)
    cv2.rectangle(canvas, (left, top), (left + width, top + height), colour, cv2.FILLED)
    cv2.putText(canvas, text, (left + margin, top + height - descent), _FONT, scale, (0, 0, 0), weight, cv2.LINE_AA)
