"""A whole `Unmasker` as one folder: the method's name and settings, and every model that it runs."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unmask.io.files import atomic_write
from unmask.io.hub import destination, locate
from unmask.io.stored import FORMAT, check_format, loading

INDEX = "unmasker.json"
FOLDERS = {
    "weights": "inpainter",
    "generator_weights": "generator",
    "detail_weights": "detail",
    "detector_weights": "detector",
    "segmenter_weights": "segmenter",
}


@dataclass(frozen=True)
class Bundle:
    method: str
    options: dict[str, Any]  # as `Unmasker.from_pretrained` takes them

    @classmethod
    def find(cls, source: str | Path) -> Bundle | None:
        """None if the source is a single model."""
        if not (locate(source, ["*.json"]) / INDEX).is_file():
            return None
        folder = locate(source, ["*.json", "*.safetensors"])
        with loading("saved Unmasker", folder):
            description = json.loads((folder / INDEX).read_bytes())
            check_format(description)
            models = {key: folder / FOLDERS[key] for key in description["models"]}
            return cls(str(description["method"]), _plain(description["options"]) | models)

    def save(self, target: str | Path, models: Mapping[str, Any], overwrite: bool = False) -> None:
        with destination(target, overwrite) as folder:
            for key, model in models.items():
                model.save_pretrained(folder / FOLDERS[key])
            description = {
                "format": FORMAT,
                "method": self.method,
                "options": _plain(self.options),
                "models": [*models],
            }
            with atomic_write(folder / INDEX) as temporary:
                temporary.write_text(json.dumps(description, indent=2) + "\n")


def _plain(options: Mapping[str, Any]) -> dict[str, Any]:
    """Numbers, the crop and the expression. Any other text could name code to run or a place to read."""
    return {
        key: value for key, value in options.items() if isinstance(value, int | float) or key in ("crop", "expression")
    }
