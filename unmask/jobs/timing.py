"""Running one method over a folder, with its time and cost; a run that has finished is not repeated."""

import json
import time
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np

from unmask.errors import UnmaskError
from unmask.evaluation.cost import Cost, CostCounter
from unmask.evaluation.pairing import Cases, Folders
from unmask.io.images import Photo
from unmask.jobs.runs import RunOptions
from unmask.jobs.sample import unmask_folder
from unmask.parallel import Shards
from unmask.pipeline import Fill, Request, Unmasker
from unmask.reports.writers import write_json

SECONDS = ".seconds.json"  # written once a method has finished, with what it ran on


@dataclass(frozen=True)
class Timed:
    seconds: float
    cost: Cost | None


def run_timed(
    unmasker: Unmasker, source: Path, masks: Path | None, output: Path, seed: int, ran_on: dict[str, str | None]
) -> Timed:
    """`ran_on` tells its inputs and weights from others. One that was cut short starts again, to be timed whole."""
    shards = Shards()
    if finished := shards.on_main(partial(_finished, output / SECONDS, ran_on)):
        return finished
    cost = _first_face(unmasker, Cases(Folders({"photo": source}, masks=masks, baselines=False)))
    shards.gather(None)
    start = time.perf_counter()
    unmask_folder(unmasker, source, output, masks, seed, RunOptions(overwrite=True, videos=False))
    timed = shards.broadcast(Timed(time.perf_counter() - start, cost))
    shards.on_main(partial(write_json, output / SECONDS, ran_on | asdict(timed)))
    return timed


def _finished(record: Path, ran_on: dict[str, str | None]) -> Timed | None:
    """0.3.0 kept the time alone, which cannot show that the weights are the same."""
    kept = json.loads(record.read_bytes()) if record.exists() else None
    if not isinstance(kept, dict) or any(kept.get(key) != value for key, value in ran_on.items()):
        return None
    return Timed(kept["seconds"], kept["cost"] and Cost(**kept["cost"]))


def _first_face(unmasker: Unmasker, cases: Cases) -> Cost | None:
    """Count one fill. It also loads every network, which would otherwise add to the first method's time."""
    for name in cases.names:
        try:
            case = cases.read(name)
            request = Request(Photo(pixels := case.rows["photo"]), case.hole)
        except UnmaskError:  # the run itself will name it
            continue
        for hole in unmasker.plan(request, unmasker.analyser.survey([pixels], unmasker.min_face)[0])[2]:
            hidden, size = np.zeros(pixels.shape[:2], bool), unmasker.inpainter.size_for(hole.frame)
            hidden[hole.region] = hole.opacity > 0
            with CostCounter() as counter:
                unmasker.fill([Fill(pixels, hidden, hole, pixels.copy(), np.random.default_rng(0))], size)
            return counter.cost(size)
    return None
