"""Losses on embeddings: margin softmax, ranking against centres, and the relations within a batch."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F


def cosines(embeddings: Tensor, centres: Tensor) -> Tensor:
    """(N, D) and (C, D) to (N, C), in full precision, since a scale of 64 would magnify bfloat16's rounding."""
    with torch.autocast(embeddings.device.type, enabled=False):
        return F.normalize(embeddings.float()) @ F.normalize(centres.float()).T


def margin_softmax(
    cosine: Tensor, person: Tensor, scale: float, angle_margin: Tensor | float = 0, cosine_margin: float = 0
) -> Tensor:
    """Cross-entropy with cos(theta + angle_margin) - cosine_margin for the right person.

    That is ArcFace (Deng et al. 2019) or CosFace (Wang et al. 2018); with (N, 1) random angles, ElasticFace.
    """
    angle = cosine.gather(1, person[:, None]).clamp(-1 + 1e-6, 1 - 1e-6).acos() + angle_margin
    # Past pi the cosine would rise again, and reward the worst faces for getting worse.
    right = angle.clamp(max=math.pi).cos() - F.relu(angle - math.pi) - cosine_margin
    return F.cross_entropy(scale * cosine.scatter(1, person[:, None], right), person)


def centre_ranking(cosine: Tensor, person: Tensor, margin: float) -> Tensor:
    """Each face must be nearer to its own person's centre than to the nearest other, by the margin."""
    nearest_other = cosine.scatter(1, person[:, None], -1).amax(1, keepdim=True)
    return F.relu(nearest_other - cosine.gather(1, person[:, None]) + margin).mean()


def pair_relations(embeddings: Tensor) -> Tensor:
    """(N, N) distances over their mean (Park et al. 2019)."""
    distances = ((embeddings[:, None] - embeddings).square().sum(2) + 1e-12).sqrt()
    return distances / (distances.sum() / max(1, len(embeddings) * (len(embeddings) - 1)))


def triplet_relations(embeddings: Tensor) -> Tensor:
    """(N, N, N): the cosine of the angle at the first face between the other two."""
    with torch.autocast(embeddings.device.type, enabled=False):
        directions = F.normalize(embeddings - embeddings[:, None], dim=2, eps=1e-3)
        return directions @ directions.mT
