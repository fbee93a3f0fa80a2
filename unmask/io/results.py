"""results.jsonl: a line for each input of a job."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Record = dict[str, Any]
RESULTS = "results.jsonl"


def read_records(path: Path) -> Iterator[Record]:
    """The lines of a results file, without a last one that a kill has cut."""
    with path.open("rb") as file:
        yield from (json.loads(line) for line in file if line.endswith(b"\n"))
