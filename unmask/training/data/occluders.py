"""What lies in front of a mask: the photo's own glasses, ears and hair, and drawn hands, goggles and objects."""

import cv2
import numpy as np

from data_synth.landmarks import Points, transform, upright_axes
from data_synth.sheet import smooth_noise
from unmask.conventions import Mask, Pixels
from unmask.networks.layouts import Part

DARK_LENS = 0.45  # of the skin's brightness; through a lighter lens the mask still shows


def own_occluders(pixels: Pixels, parts: np.ndarray) -> Mask:
    """A face's ears and glasses, from its layout. Of clear glasses, only the rims."""
    glasses, skin = parts == Part.GLASSES, parts == Part.SKIN
    if glasses.any() and skin.any() and np.median(pixels[glasses]) > DARK_LENS * np.median(pixels[skin]):
        glasses &= cv2.erode(glasses.view(np.uint8), np.ones((len(parts) // 32 | 1,) * 2, np.uint8)) == 0
    return glasses | (parts == Part.EAR)


def draw_occluder(pixels: Pixels, five: Points, rng: np.random.Generator) -> tuple[Pixels, Mask]:
    """The picture with something in front of the face that has these five points, and the pixels that it hides."""
    eyes = five[:2].mean(0)
    unit = max(float(np.linalg.norm(five[3:].mean(0) - eyes)), 4)  # from the eyes to the mouth
    brush = _Brush(pixels, np.column_stack([unit * upright_axes(five).T, eyes]))
    spread = float(np.linalg.norm(five[1] - five[0])) / unit / 2
    match rng.choice(4, p=[0.42, 0.28, 0.1, 0.2]):
        case 0:
            _hand(brush, rng)
        case 1:
            _glasses(brush, max(spread, 0.3), rng)
        case 2:
            _microphone(brush, rng)
        case _:
            _shoulder(brush, rng)
    layer = cv2.GaussianBlur(brush.layer, (0, 0), rng.uniform(0.4, 0.9))
    opacity = layer[..., 3:] / np.float32(255)
    light = 1 + 0.1 * smooth_noise(rng, (7, 7), pixels.shape[:2]) + 0.03 * smooth_noise(rng, (40, 40), pixels.shape[:2])
    blended = pixels * (1 - opacity) + layer[..., :3] * light[..., None]
    return blended.clip(0, 255).astype(np.uint8), layer[..., 3] > 110


class _Brush:
    """Paints a premultiplied RGBA layer, in upright units with the eyes at the origin and the mouth at (0, 1)."""

    def __init__(self, pixels: Pixels, to_pixels: Points) -> None:
        self.pixels, self.to_pixels = pixels, to_pixels
        self.layer = np.zeros((*pixels.shape[:2], 4), np.uint8)

    def stroke(self, points: Points, width: float, colour: np.ndarray, closed: bool = False) -> None:
        line = (transform(np.asarray(points), self.to_pixels) * 16).round().astype(np.int32)
        thickness = max(1, round(width * float(np.linalg.norm(self.to_pixels[:, 0]))))
        cv2.polylines(self.layer, [line], closed, [*colour.clip(0, 255).tolist(), 255], thickness, cv2.LINE_AA, 4)

    def limb(self, points: Points, width: float, colour: np.ndarray) -> None:
        """A stroke that is shaded as if it were round."""
        for narrowing, light in ((1, 0.68), (0.8, 0.88), (0.5, 1.02)):
            self.stroke(points, narrowing * width, light * colour)

    def colour_at(self, points: Points) -> np.ndarray:
        last = np.array(self.pixels.shape[1::-1]) - 1
        columns, rows = transform(points, self.to_pixels).clip(0, last).astype(int).T
        return np.median(self.pixels[rows, columns], 0)


def _direction(angle: float) -> Points:
    """0 is down."""
    return np.array([np.sin(angle), np.cos(angle)])


def _hand(brush: _Brush, rng: np.random.Generator) -> None:
    between_the_eyes = rng.normal((0, -0.15), (0.1, 0.15), (9, 2))
    skin = brush.colour_at(between_the_eyes) * rng.uniform(0.8, 1.1) * rng.normal(1, 0.025, 3)
    angle = rng.uniform(-1.6, 1.6)
    outward, across = _direction(angle), _direction(angle + np.pi / 2)
    length, width = rng.uniform(0.35, 1.05), rng.uniform(0.2, 0.28)
    knuckles = (0, 1) + outward * (length + rng.uniform(0, 0.8)) + across * rng.normal(0, 0.3)
    brush.limb(knuckles + np.outer([0.9, 4], outward), 3.2 * width, skin)
    brush.limb(knuckles + np.outer([0.35, 0.8], outward), 4.3 * width, skin)
    fan, bend = rng.uniform(0, 0.2), rng.normal(0, 0.3)
    for place in (-1.5, -0.5, 0.5, 1.5, rng.choice([-2.4, 2.4])):  # the last is the thumb
        root = knuckles + place * width * across + outward * (0.6 if abs(place) > 2 else 0.1)
        reach = length * rng.uniform(0.4, 0.6) * (0.4 if rng.random() < 0.2 else 1)
        joint = root - reach * _direction(angle - fan * place)
        brush.limb(np.array([root, joint, joint - reach * _direction(angle - fan * place + bend)]), width, skin)


def _glasses(brush: _Brush, spread: float, rng: np.random.Generator) -> None:
    """Clear glasses, or goggles with one wide lens."""
    are_goggles = rng.random() < 0.35
    colour = rng.uniform(120, 240) if rng.random() < 0.25 + 0.4 * are_goggles else rng.uniform(10, 70)
    tinted, width = colour + rng.normal(0, 12, 3), rng.uniform(0.07, 0.16) if are_goggles else rng.uniform(0.025, 0.08)
    circle = _direction(np.linspace(0, 2 * np.pi, 28, endpoint=False)).T  # type: ignore[arg-type]
    rim = np.sign(circle) * np.abs(circle) ** rng.uniform(0.4, 1) * (0.85 * spread, rng.uniform(0.25, 0.42))
    rim[:, 1] += rng.uniform(0.03, 0.15)
    if are_goggles:
        rim *= (2.5, 1.15)
        rim[:, 1] -= 0.25 * np.exp(-((rim[:, 0] / 0.22) ** 2)) * (circle[:, 1] > 0)  # the notch for the nose
        brush.stroke(rim, width, tinted, closed=True)
        return
    brush.stroke(np.array([(-0.2 * spread, 0), (0.2 * spread, 0)]), width, tinted)
    for side in (-1, 1):
        brush.stroke(rim + np.array([side * spread, 0]), width, tinted, closed=True)
        brush.stroke(np.array([(side * 1.85 * spread, 0), (side * 2.3 * spread, -0.03)]), width, tinted)


def _microphone(brush: _Brush, rng: np.random.Generator) -> None:
    outward, colour = _direction(rng.normal(0, 0.6)), rng.uniform(15, 110) + rng.normal(0, 20, 3)
    head, width = (rng.normal(0, 0.3), 1) + outward * rng.uniform(0.4, 1), rng.uniform(0.35, 0.75)
    brush.limb(head + np.outer([0, 4], outward), width * rng.uniform(0.2, 0.7), np.full(3, rng.uniform(10, 70)))
    brush.limb(head + np.outer([0, rng.uniform(0.02, 0.5)], outward), width, colour)


def _shoulder(brush: _Brush, rng: np.random.Generator) -> None:
    """The edge of someone nearer to the camera, in the colour of hair or of something else in the picture."""
    outward, width = _direction(rng.uniform(-1.9, 1.9)), rng.uniform(2, 3.5)
    colour = brush.colour_at(rng.normal((0, -1), 1, (1, 2))) if rng.random() < 0.5 else np.full(3, rng.uniform(5, 60))
    centre = (0, 0.8) + outward * (width / 2 + rng.uniform(0.1, 0.7))
    brush.stroke(centre + np.outer([0, 3], outward), width, colour)
