"""What each style of mask is made of: its colour, print and relief over the sheet."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from data_synth.folds import Relief, add_centre_seam, add_creases, add_drape, add_pleats, add_stitches
from data_synth.prints import BLACK, GREY, WHITE, Colour, any_colour, print_label, print_pattern
from data_synth.sheet import HALF_WIDTH, Sheet, noise_tile, sheet_of

BLUE, NAVY = (150, 200, 232), (32, 40, 70)
PALETTES = {
    "surgical": [BLUE, BLUE, (182, 212, 232), (125, 182, 222), (160, 214, 208), WHITE, WHITE, (236, 200, 208), BLACK],
    "cup": [WHITE, WHITE, WHITE, (230, 228, 218), (115, 185, 182), (190, 192, 196)],
    "fold": [WHITE, WHITE, WHITE, (222, 228, 238), BLACK, (170, 172, 178)],
    "cloth": [BLACK, BLACK, (20, 20, 23), NAVY, (70, 72, 78), GREY, WHITE],
    "gaiter": [BLACK, NAVY, (80, 84, 62), (95, 96, 102)],
}


@dataclass
class Fabric:
    sheet: Sheet
    colour: np.ndarray  # (3,) of the plain cloth
    dyed: np.ndarray  # (H, W, 3) uint8
    relief: Relief
    strap_colour: Colour
    nose: float = 0.5  # radians by which the nose tents the fabric

    @property
    def albedo(self) -> np.ndarray:
        """(H, W, 3) float32 from 0 to 255: the fabric laid flat, in even light."""
        return self.dyed * self.relief.shade[..., None]

    def paint(self, weight: np.ndarray, colour: Colour) -> None:
        weight = weight + np.zeros(self.sheet.size, np.float32)
        self.dyed = cv2.blendLinear(self.dyed, _plain(self.sheet, colour), 1 - weight, weight)


def _plain(sheet: Sheet, colour: Colour) -> np.ndarray:
    return cv2.repeat(np.full((1, sheet.size[1], 3), colour, np.uint8), sheet.size[0], 1)


def _gather(fabric: Fabric) -> None:
    """From the flat cloth that was printed to the sheet."""
    rows, columns = fabric.sheet.size
    x, y = (fabric.sheet.x / HALF_WIDTH + 1) * ((columns - 1) / 2), (fabric.sheet.y + 0.5) * (rows - 1)
    fabric.dyed = cv2.remap(fabric.dyed, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _add_binding(fabric: Fabric, top: float, side: float, colour: Colour | None) -> None:
    """Tape folded over the edges."""
    sheet = fabric.sheet
    rows, columns = np.minimum(sheet.v, 1 - sheet.v) - top, 1 - np.abs(sheet.u) - side
    upright = sheet.step(-columns)
    if colour:
        fabric.paint(0.7 * np.maximum(sheet.step(-rows), upright), colour)
    fabric.relief.shade *= 1 - 0.12 * np.maximum(sheet.line(rows, 0.008) * (1 - upright), sheet.line(columns, 0.014))


def _add_nose_strip(fabric: Fabric, level: float, length: float, metal: Colour | None) -> None:
    """A wire inside the hem, or a strip of metal on top."""
    sheet = fabric.sheet
    within = sheet.step(length - np.abs(sheet.u), 0.01)
    strip = sheet.step((0.018 if metal else 0.011) - np.abs(sheet.v - level)) * within
    fabric.relief.down += (
        0.5 * within * (sheet.line(sheet.v - level - 0.014, 0.01) - sheet.line(sheet.v - level + 0.012, 0.01))
    )
    if metal:
        fabric.paint(strip, metal)
        fabric.relief.shade *= (
            1 + 0.22 * strip * np.cos(14 * sheet.u + 1) - 0.3 * within * sheet.line(sheet.v - level - 0.022, 0.007)
        )
    else:
        fabric.relief.shade *= 1 + 0.05 * strip


def _add_valve(fabric: Fabric, across: float, rng: np.random.Generator) -> None:
    sheet, relief, radius = fabric.sheet, fabric.relief, rng.uniform(0.1, 0.125)
    x, y = sheet.x - across, sheet.y - 0.04
    power = int(rng.choice([2, 4]))  # round or square
    inside = radius - (np.abs(x) ** power + np.abs(y) ** power) ** (1 / power)
    cap = sheet.step(inside)
    fabric.paint(cap, (225, 225, 225) if fabric.colour.mean() > 110 else (38, 38, 40))
    for field in (relief.right, relief.down):
        field *= 1 - cap
    relief.emboss(0.03 * np.clip(inside * 40, 0, 1))
    slots = sheet.step(inside - 0.03) * sheet.step(y + 0.01) * sheet.line(x % 0.036 - 0.018, 0.011)
    shadow = np.exp(np.minimum(45 * inside, 0)) * np.clip(0.25 + 2.2 * y, 0.08, 0.5)
    relief.shade = cap * (1 - 0.65 * slots - 0.15 * sheet.line(inside - 0.024, 0.006)) + (1 - cap) * relief.shade * (
        1 - shadow
    )


def _surgical(fabric: Fabric, rng: np.random.Generator) -> None:
    sheet, relief = fabric.sheet, fabric.relief
    single = add_pleats(relief, sheet, 0, rng)
    add_creases(relief, sheet, 30, rng.uniform(0.4, 0.85), 0, rng)
    relief.emboss(0.006 * sheet.noise(rng, 7, 8))
    is_pale = fabric.colour.mean() > 90
    if is_pale:  # the dyed layer is thin, and the white ones behind it show through
        hem = sheet.step(0.11 - sheet.v) * rng.uniform(0, 0.5)
        fabric.paint(np.clip(0.08 + hem + rng.uniform(0, 0.3) * single + 0.1 * sheet.noise(rng, 7, 6), 0, 1), WHITE)
    is_taped = rng.random() < 0.6 and is_pale
    _add_binding(fabric, rng.uniform(0.02, 0.04), rng.uniform(0.07, 0.1), WHITE if is_taped else None)
    add_stitches(relief, sheet, [0.018, 0.095, 0.115, 0.95], [0.93, 0.965], rng.uniform(0.14, 0.36))
    _add_nose_strip(fabric, 0.058, rng.uniform(0.45, 0.6), None)


def _cup(fabric: Fabric, rng: np.random.Generator) -> None:
    sheet, relief = fabric.sheet, fabric.relief
    fabric.nose = 0.25
    has_valve = rng.random() < 0.45
    if not has_valve:
        print_label(fabric.dyed, 0.42, rng)
        _gather(fabric)
    # The shell is a dome, pressed with ribs, on a flat rim.
    radius = (sheet.u**4 + (2 * sheet.v - 1) ** 4) ** 0.25
    dome = np.sqrt(np.maximum(0.9 - radius, 0) + 0.004)
    ribs = np.cos(rng.uniform(35, 55) * (sheet.y - 0.35 * sheet.x**2)) * np.clip(8 * (0.75 - radius), 0, 1)
    relief.emboss(
        0.1 * dome + rng.choice([0, 0.003, 0.005]) * np.minimum(ribs, 0.3) + 0.0004 * sheet.noise(rng, 24, 36)
    )
    relief.shade *= 1 - 0.13 * sheet.line(radius - 0.91, 0.03)
    add_stitches(relief, sheet, [0.022, 0.975], [0.96], 0.25)
    _add_nose_strip(fabric, 0.1, rng.uniform(0.3, 0.4), (175, 177, 182) if rng.random() < 0.8 else (60, 60, 66))
    if has_valve:
        _add_valve(fabric, 0, rng)


def _fold(fabric: Fabric, rng: np.random.Generator) -> None:
    sheet, relief, side = fabric.sheet, fabric.relief, int(rng.choice([-1, 1]))
    fabric.nose = 0.15
    if rng.random() < 0.75:
        print_label(fabric.dyed, 0.41 + 0.19 * side, rng)
        _gather(fabric)
    add_centre_seam(relief, sheet, rng.uniform(0.35, 0.55), rng)
    add_creases(relief, sheet, 9, rng.uniform(0.2, 0.5), 0.003, rng)
    # Welded ribs stiffen each panel, and the layers puff up between them.
    along = np.clip(12 * (0.78 - np.abs(sheet.u)), 0, 1) * np.clip(14 * (np.abs(sheet.u) - 0.07), 0, 1)
    ribs = sum(np.exp(-45 * np.abs(sheet.v - v)) for v in (rng.uniform(0.24, 0.33), rng.uniform(0.7, 0.8))) * along
    relief.emboss(0.007 * sheet.noise(rng, 5, 6) - 0.007 * ribs)
    relief.shade *= 1 - 0.07 * ribs
    add_stitches(relief, sheet, [0.02, 0.045, 0.955, 0.98], [0.92, 0.96], rng.uniform(0.2, 0.35))
    _add_nose_strip(fabric, 0.1, rng.uniform(0.3, 0.42), (170, 172, 178) if rng.random() < 0.4 else None)
    if rng.random() < 0.25:
        _add_valve(fabric, -0.3 * side, rng)


def _cloth(fabric: Fabric, rng: np.random.Generator) -> None:
    sheet, relief = fabric.sheet, fabric.relief
    fabric.nose = 0.7
    if rng.random() < 0.3:
        add_pleats(relief, sheet, 0.012, rng)
    else:
        add_centre_seam(relief, sheet, rng.uniform(0.1, 0.3), rng)
    add_creases(relief, sheet, 16, rng.uniform(0.6, 1.2), 0.008, rng)
    add_drape(relief, sheet, 0.05 + 0.4 * rng.random() ** 2, rng)
    _add_binding(fabric, 0.03, 0.07, BLACK if rng.random() < 0.1 else None)
    relief.down += 0.6 * (sheet.line(sheet.v - 0.028, 0.014) - sheet.line(sheet.v, 0.018))


def _gaiter(fabric: Fabric, rng: np.random.Generator) -> None:
    fabric.nose = 0.75
    add_creases(fabric.relief, fabric.sheet, 16, rng.uniform(0.7, 1.2), 0.008, rng)
    add_drape(fabric.relief, fabric.sheet, rng.uniform(0.8, 1.4), rng)
    add_stitches(fabric.relief, fabric.sheet, [0.035], [], 0.3)


TAILORS: dict[str, Callable[[Fabric, np.random.Generator], None]] = {
    "surgical": _surgical,
    "cup": _cup,
    "fold": _fold,
    "cloth": _cloth,
    "gaiter": _gaiter,
}


def weave(style: str, rng: np.random.Generator, color: Colour | None = None, rows: int = 96) -> Fabric:
    """One mask's fabric, on a sheet of this many rows. A given `color` is left plain, without a pattern."""
    sheet, is_soft = sheet_of(rows), style in ("cloth", "gaiter")
    colour = np.array(PALETTES[style][rng.integers(len(PALETTES[style]))], float)
    colour = colour * rng.uniform(0.94, 1.04) + rng.normal(0, 1.5, 3)
    if rng.random() < (0.4 if is_soft else 0.05):
        colour = np.array(any_colour(rng))
    colour = colour.clip(0, 255) if color is None else np.array(color, float)
    own, is_dark = tuple(colour.tolist()), colour.mean() < 90
    straps = [WHITE, own, BLACK, (222, 195, 90)]
    probabilities = (
        [0.1, 0.7, 0.2, 0] if is_soft or is_dark else [0.6, 0.1, 0, 0.3] if style == "cup" else [0.9, 0.1, 0, 0]
    )
    fabric = Fabric(sheet, colour, _plain(sheet, own), Relief.flat(sheet), straps[rng.choice(4, p=probabilities)])

    pattern_rng = np.random.default_rng(rng.integers(2**63))  # so that `color` changes nothing but the colour
    if rng.random() < (0.35 if is_soft else 0.03 * (style == "surgical")) and color is None:
        print_pattern(fabric.dyed, pattern_rng)
        _gather(fabric)
    TAILORS[style](fabric, rng)
    top, left = rng.integers(64, size=2).tolist()
    fibres = cv2.resize(noise_tile()[top : top + 128, left : left + 192], sheet.size[::-1])
    fabric.relief.shade *= (
        1 + rng.uniform(0.008, 0.03 if is_soft else 0.016) * fibres + 0.008 * sheet.noise(rng, 20, 24)
    )
    return fabric
