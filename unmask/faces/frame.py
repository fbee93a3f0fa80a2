"""Square, upright crops of a face, and the way back into the photo."""

from dataclasses import dataclass

import cv2
import numpy as np

from data_synth.landmarks import Points, five_points, to_face_units, transform, upright_axes
from unmask.conventions import Mask
from unmask.faces.face import Face

Region = tuple[slice, slice]


@dataclass(frozen=True)
class Frame:
    centre: Points
    side: float
    angle: float  # radians, clockwise on screen

    @classmethod
    def of_detection(cls, face: Face) -> Frame:
        """The segmenter's view: loose enough for ears, straps and a mask on the chin."""
        right, down = upright_axes(face.points)
        centre = (face.box[:2] + face.box[2:]) / 2 + 0.12 * face.size * down
        return cls(centre, 1.5 * face.size, float(np.arctan2(right[1], right[0])))

    @classmethod
    def of_landmarks(cls, landmarks: Points) -> Frame:
        """The inpainters' view: from the forehead to the neck, both ears in."""
        to_units = to_face_units(landmarks)
        x = transform(landmarks, to_units)[:, 0]
        centre = transform(np.array([(x.min() + x.max()) / 2, 0.45]), cv2.invertAffineTransform(to_units))
        side = max(2.1, 1.6 * float(np.ptp(x))) / np.linalg.norm(to_units[0, :2])
        return cls(centre, float(side), float(np.arctan2(to_units[0, 1], to_units[0, 0])))

    @classmethod
    def of_ffhq(cls, landmarks: Points) -> Frame:
        """The crop of CelebA-HQ and FFHQ (Karras et al. 2018, appendix C)."""
        five = five_points(landmarks)
        eyes, right = five[:2].mean(0), upright_axes(five)[0]
        down = five[3:].mean(0) - eyes
        side = max(4 * np.hypot(*(five[1] - five[0])), 3.6 * np.hypot(*down))
        return cls(eyes + 0.1 * down, float(side), float(np.arctan2(right[1], right[0])))

    @classmethod
    def fitting(cls, points: Points, template: Points, size: int) -> Frame:
        """The frame whose crop of this size has the points nearest to the template's."""
        target, source = ((x - x.mean(0)) @ (1, 1j) for x in (points, template))
        turn = np.vdot(source, target) / np.vdot(source, source)  # a similarity is one complex factor
        centre = points.mean(0) @ (1, 1j) + turn * (((size - 1) / 2 - template.mean(0)) @ (1, 1j))
        return cls(np.array([centre.real, centre.imag]), float(abs(turn) * size), float(np.angle(turn)))

    def jittered(self, rng: np.random.Generator, amount: float) -> Frame:
        """Moved, scaled and turned by about `amount` of the side."""
        shift, zoom, turn = rng.normal(0, amount, 2), rng.normal(0, 1.5 * amount), rng.normal(0, 2.5 * amount)
        return Frame(self.centre + shift * self.side, self.side * float(np.exp(zoom)), self.angle + turn)

    def matrix(self, size: int) -> Points:
        """From the photo's pixels to those of a crop of this size."""
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        linear = np.array([[cos, sin], [-sin, cos]]) * (size / self.side)
        return np.column_stack([linear, (size - 1) / 2 - linear @ self.centre])

    def region(self, shape: tuple[int, ...]) -> Region:
        """The rows and columns of a photo that the frame touches; never empty."""
        reach = self.side / 2 * (abs(np.cos(self.angle)) + abs(np.sin(self.angle))) + 2
        limit = np.array(shape[1::-1])
        low = np.clip(self.centre - reach, 0, limit - 1).astype(int)
        high = np.clip(self.centre + reach + 1, low + 1, limit).astype(int)
        return slice(low[1], high[1]), slice(low[0], high[0])

    def within(self, region: Region) -> Frame:
        """The same frame in a region's own coordinates."""
        return Frame(self.centre - (region[1].start, region[0].start), self.side, self.angle)

    def crop(self, picture: np.ndarray, size: int, sharp: bool = False) -> np.ndarray:
        region = self.region(picture.shape)
        picture, matrix = picture[region], self.within(region).matrix(size)
        if self.side > 1.4 * size:  # shrink by area first, since warping alone would alias
            old = np.array(picture.shape[1::-1])
            new = np.maximum(np.round(old * size / self.side), 1).astype(int)
            picture = cv2.resize(picture, new.tolist(), interpolation=cv2.INTER_AREA)
            matrix = matrix @ np.vstack([np.column_stack([np.diag(old / new), (old / new - 1) / 2]), (0, 0, 1)])
        return cv2.warpAffine(
            picture, matrix, (size, size), flags=_interpolation(sharp), borderMode=cv2.BORDER_REPLICATE
        )

    def inside(self, shape: tuple[int, ...], size: int) -> Mask:
        """Which pixels of a crop lie in the photo."""
        rows, columns = self.region(shape)
        left, top, right, bottom = columns.start, rows.start, columns.stop - 1, rows.stop - 1
        box = np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float)
        corners = transform(box, self.matrix(size))
        return cv2.fillConvexPoly(np.zeros((size, size), np.uint8), corners.round().astype(np.int32), (1,)) > 0

    def uncrop(
        self, crop: np.ndarray, region: Region, border: int = cv2.BORDER_CONSTANT, sharp: bool = False
    ) -> np.ndarray:
        """The crop laid back over a region of the photo."""
        size = len(crop)
        if size > 1.4 * self.side:
            size = max(round(self.side), 1)
            crop = cv2.resize(crop, (size, size), interpolation=cv2.INTER_AREA)
        rows, columns = region
        shape = (columns.stop - columns.start, rows.stop - rows.start)
        flags = cv2.WARP_INVERSE_MAP | _interpolation(sharp)
        return cv2.warpAffine(crop, self.within(region).matrix(size), shape, flags=flags, borderMode=border)


def _interpolation(sharp: bool) -> int:
    return cv2.INTER_CUBIC if sharp else cv2.INTER_LINEAR
