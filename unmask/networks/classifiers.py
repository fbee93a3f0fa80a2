"""Classical classifiers of feature vectors, held as tensors so that they are stored with no pickle."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unmask.io.stored import StoredNetwork


class FeatureClassifier(StoredNetwork):
    """(N, inputs) features, of the kind that its config names, to (N, classes) margins."""


class BoostedStumps(FeatureClassifier):
    """For each class, a weighted vote of one-split trees (AdaBoost, Freund and Schapire 1997)."""

    columns: Tensor
    thresholds: Tensor
    votes: Tensor
    bias: Tensor

    def __init__(self, features: str, classes: int, rounds: int) -> None:
        super().__init__(features=features, classes=classes, rounds=rounds)
        self.register_buffer("columns", torch.zeros(classes, rounds, dtype=torch.int64))
        self.register_buffer("thresholds", torch.zeros(classes, rounds))
        self.register_buffer("votes", torch.zeros(classes, rounds))  # what a feature above its threshold adds
        self.register_buffer("bias", torch.zeros(classes))

    def forward(self, vectors: Tensor) -> Tensor:
        return ((vectors[:, self.columns] > self.thresholds) * self.votes).sum(2) + self.bias


class LinearSvm(FeatureClassifier):
    """For each class, a linear support vector machine against the rest."""

    def __init__(self, features: str, classes: int, inputs: int) -> None:
        super().__init__(features=features, classes=classes, inputs=inputs)
        self.planes = nn.Linear(inputs, classes)

    def forward(self, vectors: Tensor) -> Tensor:
        return self.planes(vectors)


class BroadLearner(FeatureClassifier):
    """Random feature nodes, random enhancement nodes on those, and a linear readout of both (Chen and Liu 2018)."""

    def __init__(self, features: str, classes: int, inputs: int, mapped: int = 400, enhanced: int = 1200) -> None:
        super().__init__(features=features, classes=classes, inputs=inputs, mapped=mapped, enhanced=enhanced)
        self.mapped, self.enhanced = nn.Linear(inputs, mapped), nn.Linear(mapped, enhanced)
        nn.init.uniform_(self.enhanced.bias, -1, 1)  # near 0, every node would be an odd function
        self.readout = nn.Linear(mapped + enhanced, classes)

    def nodes(self, vectors: Tensor) -> Tensor:
        mapped = self.mapped(vectors)
        mapped = F.layer_norm(mapped, mapped.shape[1:])
        return torch.cat([mapped, self.enhanced(2 * mapped).tanh()], 1)

    def forward(self, vectors: Tensor) -> Tensor:
        return self.readout(self.nodes(vectors))


FeatureClassifier.also_opens = (BoostedStumps, LinearSvm, BroadLearner)
