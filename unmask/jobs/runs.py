"""One run of a command: its claim on the output, and the settings that resuming compares."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unmask.errors import UnmaskError
from unmask.io.ownership import Output, changed_settings, claim, flatten
from unmask.parallel import Shards
from unmask.reports.writers import write_text

FORMAT = 1
SETTINGS = "run.json"
# Settings that older runs did not record: what they were then, and those that cannot be known.
IMPLIED = {
    "image_format": "png",
    "expression": "auto",
    "method.detail": True,
    "method.sigma_max": 8,
    "teacher.segmenter_weights": None,
    **{"pasted": False, "robust": [], "hariri": False, "grow": None},
}
UNKNOWN = ("device", "checksum of the input", "weights_sum")
# The samplers' defaults in 0.3.0. A run that had them goes on with today's, as it does with today's shipped weights.
FORMER = {
    "method._target_": "unmask.inpainters.diffusion.DiffusionInpainter",
    "method.draft_noise": None,
    "method.detail": None,
}


@dataclass(frozen=True)
class RunOptions:
    overwrite: bool = False
    resume: bool = False
    batch_size: int = 16
    overlap: bool = True
    settings: Mapping[str, Any] | None = None  # recorded, and compared on resuming
    videos: bool = True  # false passes over those in a folder


@dataclass(frozen=True)
class Run:
    output: Output
    settings_file: Path
    settings: dict[str, Any]

    @property
    def resuming(self) -> bool:
        return self.output.resuming

    def start(self, inputs: Iterable[Path] = (), fresh: bool = False) -> None:
        """Call just before the first write. Unless resuming, or if `fresh`, the earlier run is deleted."""
        fresh = fresh or not self.resuming
        self.output.start(fresh, inputs)
        if fresh:
            Shards().on_main(lambda: write_text(self.settings_file, json.dumps(self.settings, indent=2) + "\n"))


@contextmanager
def open_run(settings_file: Path, command: str, options: RunOptions, writes: Iterable[str] = ()) -> Iterator[Run]:
    """Claim the folder of `settings_file`, refusing to resume a run whose settings were others."""
    settings = {"format": FORMAT, **(options.settings or {})}
    resume = options.resume and Shards().on_main(settings_file.exists)
    with claim(settings_file.parent, command, options.overwrite, resume, [settings_file.name, *writes]) as output:
        if output.resuming:
            now, before = flatten(settings), flatten(json.loads(settings_file.read_bytes()))
            assumed = {key: IMPLIED.get(key, value) for key, value in now.items() if key in (*IMPLIED, *UNKNOWN)}
            if "method.sampler" in before and "weights_sum" not in before:
                before |= {key: now.get(key) for key, value in FORMER.items() if before.get(key) == value}
            if changed := changed_settings(assumed | before, now):
                raise UnmaskError(
                    f"cannot resume the run in {output.folder}: {'; '.join(changed)}. "
                    "Undo that, or replace resume=true with overwrite=true"
                )
        yield Run(output, settings_file, settings)
