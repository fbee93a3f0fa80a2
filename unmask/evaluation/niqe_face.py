"""Face-NIQE: NIQE's features in small blocks that cover a face, each measured against a model of real faces.

NIQE pools the picture's own covariance with the model's, so a few bad blocks widen the yardstick and hide
themselves, and a fill is a few blocks. Here each block has its own distance, and scales are taken in logarithms
so that a smear lies far from real skin rather than at the edge of its range.
"""

import zipfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from unmask.conventions import Pixels
from unmask.errors import UnmaskError
from unmask.evaluation.catalog import Score
from unmask.evaluation.niqe import FEATURES, SIGNED_FEATURES, block_features
from unmask.io.files import atomic_write

SHIPPED_MODEL = Path(__file__).resolve().parents[1] / "weights/niqe_face/model.npz"

_BLOCK = 32
_MIN_BLOCKS_TO_FIT = 10 * FEATURES


class FaceNiqe:
    """Calling it gives the mean Mahalanobis distance of a picture's blocks: about 6 for faces like those fitted."""

    def __init__(self, mean: np.ndarray, covariance: np.ndarray) -> None:
        self.mean, self.covariance = mean.reshape(FEATURES), covariance.reshape(FEATURES, FEATURES)
        self._precision = np.linalg.pinv(self.covariance, hermitian=True)

    @classmethod
    def fit(cls, faces: Iterable[Pixels]) -> FaceNiqe:
        """On every block: NIQE keeps only the sharpest, which in a face are eyes and hair and never the chin."""
        count, total, products = 0, np.zeros(FEATURES), np.zeros((FEATURES, FEATURES))
        for features in map(face_features, faces):
            count += len(features)
            total += features.sum(axis=0)
            products += features.T @ features
        if count < _MIN_BLOCKS_TO_FIT:
            raise UnmaskError(f"the faces have {count} usable {_BLOCK} px blocks; fitting needs {_MIN_BLOCKS_TO_FIT}")
        mean = total / count
        return cls(mean, (products - count * np.outer(mean, mean)) / (count - 1))

    @classmethod
    def load(cls, path: Path = SHIPPED_MODEL) -> FaceNiqe:
        try:
            with np.load(path) as arrays:
                return cls(arrays["mean"], arrays["covariance"])
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise UnmaskError(f"{path} is not a model written by `unmask fit_niqe`") from error

    def save(self, path: Path) -> None:
        with atomic_write(path) as temporary, temporary.open("wb") as file:
            np.savez(file, mean=self.mean, covariance=self.covariance)

    def __call__(self, pixels: Pixels) -> Score:
        shifts = face_features(pixels) - self.mean
        if not len(shifts):
            return f"needs a {_BLOCK} px block that is not flat"
        return float(np.sqrt(np.vecdot(shifts @ self._precision, shifts)).mean())


def face_features(pixels: Pixels) -> np.ndarray:
    features = block_features(pixels, _BLOCK)
    return np.where(SIGNED_FEATURES, features, np.log(np.abs(features) + 1e-4))
