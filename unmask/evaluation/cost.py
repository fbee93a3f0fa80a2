"""What a fill costs, counted from the operations that really run."""

from dataclasses import dataclass
from typing import Any

from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.flop_counter import flop_registry

COST_CONVENTION = (
    "Counted while one face is filled, without finding it: the parameters that take part, and two FLOP for each "
    "multiply-add of every convolution, matrix product and attention, over all network calls. Fourier transforms and "
    "pointwise steps are not counted, nor is anything that runs outside PyTorch."
)


@dataclass(frozen=True)
class Cost:
    parameters: int
    gflop: float
    size: int  # the side of the face that was filled


class CostCounter(TorchDispatchMode):
    """PyTorch's own `FlopCounterMode` sees no parameters, and its hooks break a sampler that takes gradients."""

    def __init__(self) -> None:
        super().__init__()
        self.flop, self._sizes = 0, dict[int, int]()

    def cost(self, size: int) -> Cost | None:
        """None if no network ran in PyTorch."""
        return Cost(sum(self._sizes.values()), self.flop / 1e9, size) if self._sizes else None

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, formula = kwargs or {}, flop_registry.get(func.overloadpacket)
        self._sizes |= {id(x): x.numel() for x in tree_leaves((args, kwargs)) if isinstance(x, nn.Parameter)}
        if formula is None:
            with self:  # under inference_mode, conv2d and linear arrive whole
                if (result := func.decompose(*args, **kwargs)) is not NotImplemented:
                    return result
        result = func(*args, **kwargs)
        self.flop += formula(*args, **kwargs, out_val=result) if formula else 0
        return result
