"""A network that saves to, and loads from, a folder of config.json and model.safetensors."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn

from unmask.errors import UnmaskError
from unmask.files import atomic_write

FORMAT = 1
SHIPPED = Path(__file__).parents[1] / "weights"
CONFIG, WEIGHTS = "config.json", "model.safetensors"


class StoredNetwork(nn.Module):
    """Subclasses pass on their constructor's arguments, and name the shipped folder they load by default."""

    shipped: str

    def __init__(self, **config: Any) -> None:
        super().__init__()
        self.config = config

    def save_pretrained(self, folder: str | Path) -> None:
        """Write half-precision weights and the arguments that rebuild the network."""
        tensors = {
            name: (value.half() if value.is_floating_point() else value).cpu().contiguous()
            for name, value in self.state_dict().items()
        }
        if not all(value.isfinite().all() for value in tensors.values()):
            raise UnmaskError(f"the weights do not fit half precision, so {folder} was not written")
        with atomic_write(Path(folder, WEIGHTS)) as temporary:
            temporary.write_bytes(save(tensors))
        description = {"format": FORMAT, "architecture": type(self).__name__, "config": self.config}
        with atomic_write(Path(folder, CONFIG)) as temporary:
            temporary.write_text(json.dumps(description, indent=2, default=list) + "\n")

    @classmethod
    def from_pretrained(cls, source: str | Path | None = None) -> Self:
        """Load a model folder, a training run's output or `hf://owner/name`; by default, the shipped weights."""
        folder = _locate(source or SHIPPED / cls.shipped)
        try:
            description = json.loads((folder / CONFIG).read_bytes())
            if description.get("architecture") != cls.__name__:
                raise ValueError(f"it holds {description.get('architecture', 'a foreign model')}")
            if description["format"] > FORMAT:
                raise ValueError(f"its format, {description['format']}, needs a newer unmask")
            with torch.random.fork_rng([]):
                network = cls(**description["config"])
            network.load_state_dict(load_file(folder / WEIGHTS))
        except (OSError, ValueError, KeyError, TypeError, AttributeError, RuntimeError, SafetensorError) as error:
            reason = " ".join(str(error).split())[:200]
            raise UnmaskError(f"cannot load a {cls.__name__} from {folder}: {reason}") from error
        return network.eval()


def _locate(source: str | Path) -> Path:
    if str(source).startswith("hf://"):
        from huggingface_hub import snapshot_download

        return Path(snapshot_download(str(source).removeprefix("hf://"), allow_patterns=[CONFIG, WEIGHTS]))
    folder = Path(source)
    return folder / "model" if (folder / "model" / CONFIG).exists() else folder
