"""A network that saves to, and loads from, a folder of config.json and model.safetensors."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from unmask.errors import UnmaskError
from unmask.io.files import atomic_write
from unmask.io.hub import Pushable, destination, locate

FORMAT = 1
SHIPPED = Path(__file__).parents[1] / "weights"
CONFIG, WEIGHTS = "config.json", "model.safetensors"


class StoredNetwork(nn.Module, Pushable):
    """Subclasses pass on their constructor's arguments, and name the shipped folder they load by default."""

    shipped: str
    also_opens: tuple[type[StoredNetwork], ...] = ()

    def __init__(self, **config: Any) -> None:
        super().__init__()
        self.config = config

    def save_pretrained(self, target: str | Path, overwrite: bool = False) -> None:
        """Write half-precision weights and the arguments that rebuild the network, to a folder or `hf://owner/name`."""
        description = {"format": FORMAT, "architecture": type(self).__name__, "config": self.config}
        with destination(target, overwrite) as folder:
            save_half(self, folder / WEIGHTS)
            with atomic_write(folder / CONFIG) as temporary:
                temporary.write_text(json.dumps(description, indent=2, default=list) + "\n")

    @classmethod
    def from_pretrained(cls, source: str | Path | None = None, **given: Any) -> Self:
        """Load a model folder, a training run's output or the hub's `owner/name`; by default, the shipped weights.

        `given` are those of the constructor's arguments that are never stored.
        """
        folder, description, state = read_stored(source, cls)
        with loading(cls.__name__, folder), torch.random.fork_rng([]):
            classes: dict[str, Any] = {kind.__name__: kind for kind in (cls, *cls.also_opens)}
            if description["architecture"] not in classes:
                raise ValueError(f"it holds {description['architecture']}")
            network = classes[description["architecture"]](**description["config"], **given)
            network.load_state_dict(state)
        return network.eval()

    def start_from(self, source: str | Path | None) -> Self:
        """The model that a training run starts with, when its recipe has this one and `init=` names `source`."""
        return self.from_pretrained(source)


def read_stored(source: str | Path | None, kind: type[StoredNetwork]) -> tuple[Path, dict[str, Any], dict[str, Tensor]]:
    """A model's folder, its config.json and its weights."""
    folder = locate(source or SHIPPED / kind.shipped, [CONFIG, WEIGHTS])
    with loading(kind.__name__, folder):
        description = json.loads((folder / CONFIG).read_bytes())
        if "architecture" not in description:
            raise ValueError("it holds a foreign model")
        check_format(description)
        return folder, description, load_file(folder / WEIGHTS)


def save_half(network: nn.Module, path: Path) -> None:
    tensors = {
        name: (value.half() if value.is_floating_point() else value).cpu().contiguous()
        for name, value in network.state_dict().items()
    }
    if not all(value.isfinite().all() for value in tensors.values()):
        raise UnmaskError(f"the weights do not fit half precision, so {path} was not written")
    with atomic_write(path) as temporary:
        temporary.write_bytes(save(tensors))


def check_format(description: dict[str, Any]) -> None:
    if description["format"] > FORMAT:
        raise ValueError(f"its format, {description['format']}, needs a newer unmask")


@contextmanager
def loading(kind: str, folder: Path) -> Iterator[None]:
    """Turn whatever a cut or foreign model raises into one line."""
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RuntimeError, SafetensorError) as error:
        raise UnmaskError(f"cannot load a {kind} from {folder}: {' '.join(str(error).split())[:200]}") from error
