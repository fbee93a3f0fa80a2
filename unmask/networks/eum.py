"""The Embedding Unmasking Model (Boutros et al. 2022): it moves a masked face's embedding toward the bare one's."""

from torch import Tensor, nn
from torch.nn import functional as F

from unmask.io.stored import StoredNetwork


class EUM(StoredNetwork):
    shipped = "eum"

    def __init__(self, width: int, recognizer: str, residual: bool = False) -> None:
        """`recognizer` names the one whose embeddings it is trained on; it is useless on any other's.

        A `residual` one adds a correction that starts at zero. The paper's must first learn to copy its input, which
        a few thousand faces do not teach it.
        """
        super().__init__(width=width, recognizer=recognizer, residual=residual)
        self.recognizer, self.width, self.layers = recognizer, width, nn.Sequential()
        for _ in range(3):
            self.layers.extend([nn.Linear(width, width), nn.BatchNorm1d(width), nn.LeakyReLU(0.2)])
        self.layers.extend([nn.Linear(width, width), last := nn.BatchNorm1d(width)])
        self.residual = residual
        if residual:
            nn.init.zeros_(last.weight)

    def forward(self, embeddings: Tensor) -> Tensor:
        """Unit vectors to unit vectors."""
        output = self.layers(embeddings).float()
        return F.normalize(embeddings + output * 0.5 / self.width**0.5 if self.residual else output)
