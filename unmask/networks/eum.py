"""The Embedding Unmasking Model (Boutros et al. 2022): it moves a masked face's embedding toward the bare one's."""

from torch import Tensor, nn
from torch.nn import functional as F

from unmask.io.stored import StoredNetwork


class EUM(StoredNetwork):
    shipped = "eum"

    def __init__(self, width: int, recognizer: str) -> None:
        """`recognizer` names the one whose embeddings it is trained on; it is useless on any other's."""
        super().__init__(width=width, recognizer=recognizer)
        self.recognizer, self.width, self.layers = recognizer, width, nn.Sequential()
        for _ in range(3):
            self.layers.extend([nn.Linear(width, width), nn.BatchNorm1d(width), nn.LeakyReLU(0.2)])
        self.layers.extend([nn.Linear(width, width), nn.BatchNorm1d(width)])

    def forward(self, embeddings: Tensor) -> Tensor:
        """Unit vectors to unit vectors."""
        return F.normalize(self.layers(embeddings).float())
