"""CelebA's own split, which keeps its test people out of training."""

import re
from pathlib import Path

from unmask.io.files import read_text

TRAIN, VALIDATION, TEST = range(3)


def read_partition(root: Path) -> dict[str, int]:
    """By each photo's stem, from a `list_eval_partition` in `root`, up to two folders above it, or in their Eval/."""
    folders = [folder / name for folder in (root, *root.absolute().parents[:2]) for name in ("", "Eval")]
    tables = (folder / f"list_eval_partition.{suffix}" for folder in folders for suffix in ("txt", "csv"))
    table = next(filter(Path.is_file, tables), None)
    rows = re.findall(r"(\w+)\.\w+\"?[\s,;]+([012])\b", read_text(table)) if table else []
    return {stem: int(part) for stem, part in rows}
