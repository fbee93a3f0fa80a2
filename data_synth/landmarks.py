"""The 68-point iBUG layout, and what follows from it: the upright axes and the head turn."""

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.floating]

# Left and right are the picture's, not the person's.
JAW, LEFT_EYE, RIGHT_EYE, EYES = slice(0, 17), slice(36, 42), slice(42, 48), slice(36, 48)
CHIN, NOSE_TIP, NOSE_BASE, MOUTH_LEFT, UPPER_LIP, MOUTH_RIGHT, LOWER_LIP = 8, 30, 33, 48, 51, 54, 57

MIRRORED = np.r_[
    16:-1:-1, 26:16:-1, 27:31, 35:30:-1, 45:41:-1, 47, 46, 39:35:-1, 41, 40, 54:47:-1, 59:54:-1, 64:59:-1, 67:64:-1
]


def transform(points: Points, matrix: Points) -> Points:
    """Apply a (2, 3) affine matrix to (..., 2) points."""
    return points @ matrix[:, :2].T + matrix[:, 2]


def five_points(landmarks: Points) -> Points:
    """Eye centres, nose tip and mouth corners, as detectors give them."""
    eyes = landmarks[EYES].reshape(2, 6, 2).sum(1) / 6
    return np.concatenate([eyes, landmarks[[NOSE_TIP, MOUTH_LEFT, MOUTH_RIGHT]]])


def upright_axes(five: Points) -> Points:
    """Rows: the face's unit right and down vectors. The eye line alone would fail in profile."""
    across = five[1] - five[0]
    down = (five[3] + five[4]) / 2 - (five[0] + five[1]) / 2
    right = across + np.array([down[1], -down[0]])
    angle = np.arctan2(right[1], right[0])
    return np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def to_face_units(landmarks: Points) -> Points:
    """The (2, 3) matrix into upright units: the eyes at the origin, the chin one unit away."""
    eyes = landmarks[EYES].sum(0) / 12
    linear = upright_axes(five_points(landmarks)) / np.linalg.norm(landmarks[CHIN] - eyes)
    return np.column_stack([linear, -linear @ eyes])


def head_turn(landmarks: Points) -> float:
    """Rough yaw in degrees, positive when the nose points to the picture's right."""
    x = transform(landmarks, to_face_units(landmarks))[:, 0]
    left, right = x[1], x[15]
    offset = (x[28] - (left + right) / 2) / max((right - left) / 2, 0.05)
    # The nose's bridge stands about 1.4 half-widths in front of the jaw's ends.
    return float(np.degrees(np.arctan(offset / 1.4)))
