"""The pixels round one mask: polygons and textured meshes go onto them, and they go into the photo."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from data_synth.curves import Curve, to_points
from data_synth.landmarks import Points

LARGEST_UNIT = 384  # pixels from eyes to chin; a larger face's canvas is enlarged at the end
SMALLEST = 16  # pixels each way, even for a face outside the photo: OpenCV takes a tiny picture for a scalar
MARGIN = 0.12  # for blur and shadow


@dataclass(frozen=True)
class Canvas:
    region: tuple[slice, slice]  # of the photo; never empty
    size: tuple[int, int]  # rows and columns
    zoom: float  # canvas pixels to one of the photo's
    axis: complex  # the face's unit vector to the right, in canvas pixels
    origin: complex

    @classmethod
    def around(cls, points: Curve, to_units: Points, shape: tuple[int, ...]) -> Canvas:
        """For points in upright units, in a photo of this shape."""
        back = cv2.invertAffineTransform(to_units)
        axis, origin = complex(*back[:, 0]), complex(*back[:, 2])
        shrink, placed = math.ceil(abs(axis) / LARGEST_UNIT), points * axis + origin
        margin, spans = MARGIN * abs(axis) + 3, []
        for values, limit in ((placed.imag, shape[0]), (placed.real, shape[1])):
            start = int(min(max(float(values.min()) - margin, 0), max(limit - SMALLEST, 0)))
            spans.append(slice(start, int(min(max(float(values.max()) + margin, start + SMALLEST), limit))))
        rows, columns = (max(math.ceil((span.stop - span.start) / shrink), SMALLEST) for span in spans)
        origin = (origin - complex(spans[1].start, spans[0].start) + 0.5 + 0.5j) / shrink - (0.5 + 0.5j)
        return cls((spans[0], spans[1]), (rows, columns), 1 / shrink, axis / shrink, origin)

    @property
    def unit(self) -> float:
        return abs(self.axis)

    def place(self, points: Curve) -> Curve:
        return points * self.axis + self.origin

    def view(self, pixels: np.ndarray) -> np.ndarray:
        """What the photo has under the canvas."""
        return cv2.resize(pixels[self.region], self.size[::-1])

    def enlarged(self, layer: np.ndarray) -> np.ndarray:
        """A layer on the region's own pixels."""
        if self.zoom < 1:
            layer = cv2.resize(layer, None, fx=1 / self.zoom, fy=1 / self.zoom)
        rows, columns = (span.stop - span.start for span in self.region)
        return layer[:rows, :columns]

    def fill(self, polygons: Sequence[Curve], factor: int | None = None) -> np.ndarray:
        """uint8 coverage. It is supersampled, since OpenCV's own anti-aliasing fattens a cord and makes it crawl."""
        factor = factor or (4 if self.unit < 150 else 2)
        fine = np.zeros((factor * self.size[0], factor * self.size[1]), np.uint8)
        for polygon in polygons:
            cv2.fillPoly(
                fine, [_fixed_point((self.place(polygon) + 0.5 + 0.5j) * factor - (0.5 + 0.5j))], (255,), shift=4
            )
        for _ in range(factor // 2):
            fine = cv2.resize(fine, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return fine

    def texture(self, picture: np.ndarray, mesh: Curve, texels: Curve) -> np.ndarray:
        """The picture stretched so that its `texels` lie on the nodes of `mesh`, and run on a little past its edge."""
        nodes = self.place(mesh)
        # Filling rows and columns of cells takes far fewer calls than filling each cell.
        corners = _fixed_point(nodes)
        row, column = (self._strips(lines) for lines in (corners, corners.swapaxes(0, 1)))
        cell = row.astype(np.intp) * (mesh.shape[1] - 1) + column

        # Within a cell the map is affine: texel = a x + b y + c.
        (centre, right, down), (texel, texel_right, texel_down) = _cells(nodes), _cells(texels)
        area = right.real * down.imag - right.imag * down.real
        inverse = area / (area**2 + (2e-5 * self.unit**2) ** 2)  # a cell seen edge-on gets one texel
        a = (texel_right * down.imag - texel_down * right.imag) * inverse
        b = (texel_down * right.real - texel_right * down.real) * inverse
        table = np.array([a, b, texel - a * centre.real - b * centre.imag]).reshape(3, -1)
        y, x = (np.arange(side, dtype=np.float32) for side in self.size)
        maps = [
            a.take(cell) * x + b.take(cell) * y[:, None] + c.take(cell)
            for a, b, c in np.array([table.real, table.imag], np.float32)
        ]
        return cv2.remap(picture, maps[0], maps[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def _strips(self, lines: np.ndarray) -> np.ndarray:
        """For each pixel, the number of the line that it lies just after."""
        strips = np.zeros(self.size, np.uint8)
        for number, polygon in enumerate(np.hstack([lines[:-1], lines[1:, ::-1]]).copy(), 1):
            cv2.fillPoly(strips, [polygon], (number,), shift=4)
        beside = cv2.dilate(strips, np.ones((5, 5), np.uint8))
        return cv2.subtract(cv2.copyTo(strips, strips, beside), 1)  # type: ignore[call-overload]


def _fixed_point(points: Curve) -> np.ndarray:
    return np.rint(to_points(points) * 16).astype(np.int32)


def _cells(nodes: Curve) -> tuple[Curve, Curve, Curve]:
    """Each cell's centre, and its extent along a row and down a column."""
    a, b, c, d = nodes[:-1, :-1], nodes[:-1, 1:], nodes[1:, :-1], nodes[1:, 1:]
    return (a + b + c + d) / 4, (b - a + d - c) / 2, (c - a + d - b) / 2
