"""What a mask is made of: colour, print and relief over its own (u, v) coordinates."""

import string
from dataclasses import dataclass

import cv2
import numpy as np

TEXTURE_SIZE = 128

WHITE, BLACK, BLUE, GREY = (236, 236, 238), (30, 30, 34), (140, 190, 228), (140, 142, 148)
PALETTES = {
    "surgical": [BLUE, BLUE, (175, 208, 232), (105, 170, 215), (140, 205, 195), WHITE, WHITE, (232, 190, 200), BLACK],
    "cup": [WHITE, WHITE, WHITE, (225, 222, 210), (95, 180, 175), GREY],
    "fold": [WHITE, WHITE, WHITE, (215, 222, 235), BLACK, GREY],
    "cloth": [BLACK, BLACK, (18, 18, 20), (35, 45, 80), (70, 72, 78), GREY, WHITE],
    "gaiter": [BLACK, (35, 45, 80), (85, 90, 60), GREY],
}


@dataclass(frozen=True)
class Fabric:
    albedo: np.ndarray  # (H, W, 3) float32, 0 to 255
    relief: np.ndarray  # (H, W) float32 height, in face units
    strap_colour: np.ndarray


def smooth_noise(rng: np.random.Generator, cells: tuple[int, int], size: tuple[int, int]) -> np.ndarray:
    return cv2.resize(rng.standard_normal(cells, np.float32), size[::-1], interpolation=cv2.INTER_CUBIC)


def _any_colour(rng: np.random.Generator) -> tuple[float, ...]:
    colour = rng.uniform(15, 240, 3)
    return tuple(colour.mean() + (colour - colour.mean()) * rng.uniform(0.4, 1))


def _print_pattern(texture: np.ndarray, rng: np.random.Generator) -> None:
    inks = [_any_colour(rng), WHITE if rng.random() < 0.6 else BLACK, _any_colour(rng)]
    kind, period = rng.choice(["dots", "stripes", "checks", "patches", "motifs"]), int(rng.integers(6, 20))
    y, x = np.ogrid[:TEXTURE_SIZE, :TEXTURE_SIZE]
    if kind == "dots":
        stagger = y // period % 2 * period // 2
        texture[np.hypot((x + stagger) % period - period / 2, y % period - period / 2) < period / 4] = inks[1]
    elif kind == "stripes":
        angle = rng.uniform(0, np.pi)
        texture[(x * np.cos(angle) + y * np.sin(angle)) % period < period * rng.uniform(0.2, 0.5)] = inks[1]
    elif kind == "checks":
        weight = (0.4 * (x % period < period / 2) + 0.4 * (y % period < period / 2))[..., None]
        texture[:] = texture * (1 - weight) + weight * inks[1]
    elif kind == "patches":
        for ink in inks:
            texture[smooth_noise(rng, (160 // period,) * 2, texture.shape[:2]) > 0.6] = ink
    else:
        for index, (left, top, wide, high) in enumerate(rng.integers(0, TEXTURE_SIZE, (900 // period, 4)).tolist()):
            axes = (1 + wide * period // 300, 1 + high * period // 300)
            cv2.ellipse(texture, (left, top), axes, wide * 3, 0, 360, inks[index % 3], -1, cv2.LINE_AA)


def _print_label(texture: np.ndarray, scale: float, rng: np.random.Generator) -> None:
    ink = WHITE if texture.mean() < 110 else (70, 70, 85) if rng.random() < 0.7 else _any_colour(rng)
    left, top = int(rng.integers(15, 75)), int(rng.integers(50, 90))
    for line in range(rng.integers(1, 3)):
        text = "".join(rng.choice(list(string.ascii_uppercase + string.digits), rng.integers(2, 6)))
        cv2.putText(texture, text, (left, top + int(line * 30 * scale)), 0, scale, ink, 1, cv2.LINE_AA)


def _add_valve(texture: np.ndarray, relief: np.ndarray, centre: tuple[int, int], rng: np.random.Generator) -> None:
    radius, colour = int(rng.integers(10, 15)), [WHITE, BLACK, GREY, (225, 190, 60)][rng.integers(4)]
    shaded = tuple(0.55 * channel for channel in colour)
    cv2.circle(texture, centre, radius + 1, shaded, -1, cv2.LINE_AA)
    cv2.circle(texture, centre, radius, colour, -1, cv2.LINE_AA)
    for row in range(centre[1], centre[1] + radius - 3, 3):
        cv2.line(texture, (centre[0] - radius // 2, row), (centre[0] + radius // 2, row), shaded)
    cv2.circle(relief, centre, radius, 0.03, -1)


def weave(style: str, rng: np.random.Generator) -> Fabric:
    """One mask's texture: u runs across the columns from ear to ear, v down the rows from nose to chin."""
    size, soft = (TEXTURE_SIZE, TEXTURE_SIZE), style in ("cloth", "gaiter")
    colour = np.array(PALETTES[style][rng.integers(len(PALETTES[style]))], float)
    colour = colour * rng.uniform(0.9, 1.05) + rng.normal(0, 2.5, 3)
    if rng.random() < (0.45 if soft else 0.07):
        colour = np.array(_any_colour(rng))
    texture = np.full((*size, 3), colour.clip(0, 255), np.uint8)
    u = np.linspace(-1, 1, TEXTURE_SIZE, dtype=np.float32)[None]
    v = np.linspace(0, 1, TEXTURE_SIZE, dtype=np.float32)[:, None]
    creased = {"surgical": 0.004, "cup": 0.0005, "fold": 0.002, "cloth": 0.004, "gaiter": 0.012}[style]
    # Creases run toward the ears, where the straps pull.
    relief = smooth_noise(rng, (13, 4), size) * (creased * rng.uniform(0.4, 1.4)) * (0.5 + np.abs(u))
    relief += smooth_noise(rng, (7, 7), size) * creased
    shade = 1 + smooth_noise(rng, (64, 64), size) * rng.uniform(0.003, 0.03 if soft else 0.012)

    if rng.random() < (0.4 if soft else 0.04):
        _print_pattern(texture, rng)
    elif rng.random() < (0.6 if style in ("cup", "fold") else 0.15):
        _print_label(texture, rng.uniform(0.3, 0.7) if soft else rng.uniform(0.22, 0.35), rng)
    if style == "surgical" or (style == "cloth" and rng.random() < 0.25):
        phase = (v - rng.uniform(0.15, 0.3) + 0.015 * smooth_noise(rng, (4, 5), size)) * rng.uniform(4, 5.5)
        pleat = np.where((phase > 0) & (phase < 3), phase % 1, 1).astype(np.float32)
        relief += rng.uniform(0.006, 0.016) * pleat
        shade *= 1 - rng.uniform(0.05, 0.22) * (1 - pleat) ** 4
    if style == "fold" or (style == "cloth" and rng.random() < 0.6):
        relief -= rng.uniform(0.03, 0.14) * np.abs(u)
        shade *= 1 - 0.12 * (np.abs(u) < 0.015)
    if style != "gaiter":
        inset = np.minimum(np.minimum(v, 1 - v), (1 - np.abs(u)) / 2)
        dashes = (np.arange(TEXTURE_SIZE)[None] // 2 + np.arange(TEXTURE_SIZE)[:, None] // 2) % 2
        shade *= 1 - rng.uniform(0.03, 0.16) * dashes * (np.abs(inset - 0.075) < 0.008)
        if rng.random() < (0.65 if style == "surgical" else 0.15):
            hem = inset < rng.uniform(0.03, 0.055)
            texture[hem] = 0.3 * texture[hem] + 0.7 * np.array(
                _any_colour(rng) if soft else WHITE if colour.mean() > 90 else colour
            )
    if style in ("cup", "fold") and rng.random() < 0.5:
        cv2.line(texture, (44, 10), (84, 10), (rng.uniform(120, 200),) * 3, 4, cv2.LINE_AA)
    if rng.random() < {"cup": 0.45, "fold": 0.3, "cloth": 0.08}.get(style, 0):
        _add_valve(texture, relief, (64 if style == "cup" else int(rng.choice([32, 96])), 68), rng)

    strap = [WHITE, colour, BLACK, (225, 195, 70), _any_colour(rng)]
    probabilities = [0.2, 0.6, 0.15, 0, 0.05] if soft or colour.mean() < 90 else [0.7, 0.1, 0.02, 0.08, 0.1]
    albedo = (texture * shade[..., None]).astype(np.float32)
    return Fabric(
        albedo, cv2.GaussianBlur(relief, (0, 0), 0.8), np.array(strap[rng.choice(5, p=probabilities)], np.float32)
    )
