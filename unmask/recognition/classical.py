"""The classical baseline: a blackened mask, robust PCA, local binary patterns, and KNN tuned by a particle swarm."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from skimage.feature import local_binary_pattern

from data_synth.landmarks import five_points
from unmask.conventions import Pixels
from unmask.errors import UnmaskError
from unmask.faces.finder import FaceAnalysis
from unmask.faces.frame import Frame
from unmask.recognition.interface import TEMPLATES

SIZE, CELL, PATTERNS = 64, 8, 59
PURSUIT_BLOCK = 400  # faces decomposed together, which keeps the time linear
PARTICLES, ROUNDS, INERTIA, PERSONAL, GLOBAL = 50, 20, 1.0, 1.5, 2.0
LARGEST_K, MOST_JUDGED = 7, 200
LEAST_PHOTOS = 3


@dataclass(frozen=True)
class Ablation:
    accuracy: dict[str, float]
    people: int
    tested: int
    k: int
    faces_per_second: float  # of robust PCA, LBP and plain KNN


def blackened(pixels: Pixels, analysis: FaceAnalysis) -> np.ndarray:
    """The aligned grey face, black on the mask's box within the face's oval."""
    frame = Frame.fitting(five_points(analysis.landmarks), TEMPLATES["arcface"] * SIZE, SIZE)
    grey, region = cv2.cvtColor(frame.crop(pixels, SIZE), cv2.COLOR_RGB2GRAY), frame.region(pixels.shape)
    mask = frame.within(region).crop(analysis.frame.uncrop(analysis.mask_probability, region), SIZE) > 0.5
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    y, x = np.ogrid[:SIZE, :SIZE]
    oval = ((x / SIZE - 0.5) / 0.42) ** 2 + ((y / SIZE - 0.52) / 0.55) ** 2 < 1
    return np.where(oval & (x >= left) & (x < left + width) & (y >= top) & (y < top + height), 0, grey)


def low_rank_part(matrix: np.ndarray, tolerance: float = 1e-4) -> np.ndarray:
    """Principal component pursuit on a wide matrix, by the inexact augmented Lagrangian method (Lin et al. 2010)."""
    weight, largest = max(matrix.shape) ** -0.5, np.linalg.norm(matrix @ matrix.T, 2) ** 0.5
    if largest == 0:
        return matrix
    dual, penalty = matrix / max(largest, np.abs(matrix).max() / weight), 1.25 / largest
    low = np.zeros_like(matrix)
    for _ in range(100):
        shifted = matrix + dual / penalty
        sparse = shifted - low
        sparse -= sparse.clip(-weight / penalty, weight / penalty)
        rest = shifted - sparse
        # Singular values are shrunk through the small Gram matrix, which is far quicker than an SVD.
        squares, vectors = np.linalg.eigh(rest @ rest.T)
        kept = (1 - 1 / (penalty * np.sqrt(squares.clip(1e-30)))).clip(0)
        low = (vectors * kept) @ vectors.T @ rest
        residual = matrix - low - sparse
        dual, penalty = dual + penalty * residual, 1.5 * penalty
        if np.linalg.norm(residual) < tolerance * np.linalg.norm(matrix):
            break
    return low


def describe(faces: np.ndarray) -> np.ndarray:
    """(N, SIZE, SIZE) grey faces to the root histograms of the patterns in each cell of their low-rank parts."""
    blocks = np.array_split(faces.reshape(len(faces), -1) / 255, -(-len(faces) // PURSUIT_BLOCK))
    low = (np.vstack([low_rank_part(block) for block in blocks]) * 255).round().clip(0, 255).astype(np.uint8)
    y, x = np.ogrid[:SIZE, :SIZE]
    first_bin, bins = (y // CELL * (SIZE // CELL) + x // CELL) * PATTERNS, (SIZE // CELL) ** 2 * PATTERNS
    patterns = (local_binary_pattern(face.reshape(SIZE, SIZE), 8, 1, "nri_uniform").astype(int) for face in low)
    return np.sqrt([np.bincount((first_bin + found).ravel(), minlength=bins) for found in patterns], dtype=np.float32)


def knn(probes: np.ndarray, known: np.ndarray, person: np.ndarray, k: int, itself: bool = False) -> np.ndarray:
    """Each probe's person by vote, ties to the nearest. With `itself`, probe i is known i and may not vote."""
    distances = (known**2).sum(1) - 2 * probes @ known.T
    if itself:
        np.fill_diagonal(distances, np.inf)
    voters = person[np.argsort(distances, axis=1, kind="stable")[:, :k]]
    votes = (voters[:, :, None] == voters[:, None]).sum(2)
    return voters[np.arange(len(voters)), votes.argmax(1)]


def swarm(fitness: Callable[[np.ndarray], float], dimensions: int, rng: np.random.Generator) -> np.ndarray:
    """The fittest position found in the unit cube."""
    positions, speeds = rng.random((PARTICLES, dimensions)), np.zeros((PARTICLES, dimensions))
    bests, scores = positions.copy(), np.full(PARTICLES, -np.inf)
    for _ in range(ROUNDS):
        now = np.array([fitness(position) for position in positions])
        bests[now > scores], scores = positions[now > scores], np.maximum(now, scores)
        pulls = rng.random((2, *positions.shape))
        speeds = INERTIA * speeds + PERSONAL * pulls[0] * (bests - positions)
        speeds = (speeds + GLOBAL * pulls[1] * (bests[scores.argmax()] - positions)).clip(-0.3, 0.3)
        positions = (positions + speeds).clip(0, 1)
    return bests[scores.argmax()]


def tune(known: np.ndarray, person: np.ndarray, with_k: bool, rng: np.random.Generator) -> tuple[np.ndarray, int]:
    """The features and k with the best leave-one-out accuracy on the known faces."""

    def decode(position: np.ndarray) -> tuple[np.ndarray, int]:
        return position[1:] > 0.5, 1 + round(position[0] * (LARGEST_K - 1)) if with_k else 1

    def fitness(position: np.ndarray) -> float:
        features, k = decode(position)
        chosen = by_feature[features].T
        return float((knn(chosen[:MOST_JUDGED], chosen, person, k, itself=True) == person[:MOST_JUDGED]).mean())

    by_feature = np.ascontiguousarray(known.T)
    return decode(swarm(fitness, 1 + known.shape[1], rng))


def ablate(faces: Sequence[np.ndarray | None], person: np.ndarray, seed: int = 0) -> Ablation:
    """Test on a quarter of each person's `blackened` faces, which the swarm never sees. None is a missed face."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(faces))
    tested = np.zeros(len(faces), bool)
    for someone in np.unique(person):
        own = order[person[order] == someone]
        tested[own[: max(1, len(own) // 4)]] = True
    order = order[np.array([face is not None for face in faces])[order]]
    if len(np.unique(person[order[~tested[order]]])) < 2:
        raise UnmaskError(f"classical=true needs two people with {LEAST_PHOTOS} or more masked photos each")
    start = time.perf_counter()
    features, is_test, truth = (
        describe(np.stack([faces[index] for index in order.tolist()])),
        tested[order],
        person[order],
    )
    known, probes = features[~is_test], features[is_test]

    def accuracy(chosen: np.ndarray | slice, k: int) -> float:
        return float(
            (knn(probes[:, chosen], known[:, chosen], truth[~is_test], k) == truth[is_test]).sum() / tested.sum()
        )

    found = {"plain KNN": accuracy(slice(None), 1)}
    speed = len(order) / (time.perf_counter() - start)
    for name, with_k in (("PSO features", False), ("PSO features and k", True)):
        chosen, k = tune(known, truth[~is_test], with_k, rng)
        found[name] = accuracy(chosen, k)
    return Ablation(found, len(np.unique(person)), int(tested.sum()), k, speed)
