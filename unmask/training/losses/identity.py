"""Recognisers must find the filled face near the bare one."""

import re
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unmask.errors import UnmaskError
from unmask.recognition.interface import Recognizer
from unmask.recognition.recognizers import differentiable
from unmask.training.losses.fill import Fill


class Identity(nn.Module):
    """Measured from the mean face; otherwise the safest fill is everyone's, which tells no one apart."""

    seen: Tensor

    def __init__(self, recognizers: Recognizer | str | Sequence[Recognizer | str] = "dlib") -> None:
        """With several recognisers, the loss is the mean of theirs."""
        super().__init__()
        listed = [recognizers] if isinstance(recognizers, Recognizer | str) else recognizers
        chosen = [differentiable(recognizer) for recognizer in listed or ()]
        # Each mean is kept under its recogniser's name, so that `init=` never hands it to another.
        self.recognizers = {re.sub(r"\W", "_", f"centre_{x.name}"): x for x in chosen}
        if not chosen or len(self.recognizers) < len(chosen):
            raise UnmaskError("the identity loss needs one or more recognisers, each with its own name")
        self.recognizer_names = {name for recognizer in chosen for name in recognizer.lineage}
        self.register_buffer("seen", torch.zeros(()))
        for name, recognizer in self.recognizers.items():
            self.register_buffer(name, torch.zeros(recognizer.width))

    def forward(self, fill: Fill) -> Tensor:
        learning, similarities = torch.is_grad_enabled(), []  # validation leaves the means alone
        if learning:
            self.seen += 1
        for name, recognizer in self.recognizers.items():
            bare, filled = (recognizer.embed(x, fill.batch["points"]) for x in (fill.truth, fill.result))
            centre = self.get_buffer(name)
            if learning:
                centre.lerp_(bare.mean(0), (1 / self.seen).clamp(min=0.002))
            similarities.append(F.cosine_similarity(bare - centre, filled - centre).mean())
        return 1 - torch.stack(similarities).mean()
