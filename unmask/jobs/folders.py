"""A job over a folder of photos: every input accounted for, reading and writing overlapped, resumable, sharded."""

import json
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from tqdm import tqdm

from unmask.errors import UnmaskError
from unmask.io.files import atomic_write, claim_output, find_images
from unmask.io.images import Photo, read_photo
from unmask.io.results import RESULTS, Record, read_records
from unmask.parallel import Shards, prefetch_map, read_ahead

Loaded = TypeVar("Loaded")
Done = TypeVar("Done")

FORMAT = 1
SETTINGS = "run.json"
OK, NO_FACE, FAILED = "ok", "no_face", "failed"
BATCH_PIXELS = 4_000_000


@dataclass(frozen=True)
class Stages[Loaded, Done]:
    """`load` and `save` run on threads, and an UnmaskError in `load` fails that photo alone."""

    load: Callable[[str, Photo], Loaded]  # from REL and the photo
    work: Callable[[list[Loaded]], list[Done]]
    save: Callable[[str, Loaded, Done], Record]  # writes files; gives `status`, `faces` and perhaps `reason`


@dataclass(frozen=True)
class FolderOptions:
    overwrite: bool = False
    resume: bool = False
    batch_size: int = 16
    overlap: bool = True
    settings: Mapping[str, Any] | None = None  # recorded, and compared on resuming


@dataclass(frozen=True)
class Summary:
    """How many photos ended in each status."""

    statuses: Counter[str]

    @property
    def exit_status(self) -> int:
        return int(FAILED in self.statuses)

    def __str__(self) -> str:
        total, parts = self.statuses.total(), ", ".join(f"{n} {status}" for status, n in self.statuses.most_common())
        return f"{total} photo{'s' * (total != 1)}: {parts}"


def refuse_inside(source: Path, output: Path) -> None:
    if source.resolve().is_relative_to(output.resolve()):
        raise UnmaskError(f"{source} lies in the output folder {output}, where it could be overwritten")


def process_folder(input: Path, output: Path, stages: Stages[Any, Any], options: FolderOptions) -> Summary:
    """Run the stages on every picture under `input` and write results.jsonl, a line for each, sorted by name."""
    shards = Shards()
    if not isinstance(options.batch_size, int) or options.batch_size < 1:
        raise UnmaskError(f"batch_size must be a whole number above 0, not {options.batch_size}")
    refuse_inside(input, output)
    photos = find_images(input, exclude=output)
    finished = shards.on_main(lambda: begin_output(output, options))
    # Processes take whole batches, the ones that one process would form, so that even rounding is the same.
    todo = [item for item in photos.items() if item[0] not in finished]
    chunks = shards.mine(todo[at : at + options.batch_size] for at in range(0, len(todo), options.batch_size))

    def finish(batch: list[tuple[str, Any, Any]]) -> list[Record]:
        records = []
        for name, loaded, done in batch:
            failed = isinstance(loaded, UnmaskError)
            outcome = (
                {"status": FAILED, "reason": str(loaded), "faces": []} if failed else stages.save(name, loaded, done)
            )
            source = photos[name].relative_to(input).as_posix() if input.is_dir() else input.name
            records.append({"input": source, "name": name, **outcome})
        return records

    def work(batch: list[tuple[str, Any]]) -> list[tuple[str, Any, Any]]:
        good = [loaded for _, loaded in batch if not isinstance(loaded, UnmaskError)]
        done = iter(stages.work(good) if good else [])
        return [(name, loaded, None if isinstance(loaded, UnmaskError) else next(done)) for name, loaded in batch]

    workers, batches = int(options.overlap), read_ahead(_batches(chunks, stages.load), options.overlap)
    progress = tqdm(total=sum(map(len, chunks)), unit="photo", disable=None if shards.is_main else True, leave=False)
    with progress, (output / f".results-{shards.rank}.jsonl").open("a") as journal:
        for records in prefetch_map(finish, map(work, batches), 2 * workers, 1):
            for record in records:
                print(json.dumps(record), file=journal, flush=True)
                if record["status"] == FAILED:
                    tqdm.write(f"{record['input']}: {record['reason']}", sys.stderr)
            progress.update(len(records))
    shards.gather(None)  # every journal is complete
    return Summary(shards.on_main(lambda: Counter(merge_journals(output, list(photos)).values())))


def _batches(
    chunks: list[list[tuple[str, Path]]], load: Callable[[str, Photo], Any]
) -> Iterator[list[tuple[str, Any]]]:
    """Each chunk, loaded; it is split where its photos are so large that memory would grow."""
    for chunk in chunks:
        batch, pixels = list[tuple[str, Any]](), 0
        for name, path in chunk:
            try:
                photo = read_photo(path)
                pixels += photo.pixels.size // 3
                batch.append((name, load(name, photo)))
            except UnmaskError as error:
                batch.append((name, UnmaskError(str(error))))  # a copy, without the traceback's hold on pixels
            if pixels >= BATCH_PIXELS or name == chunk[-1][0]:
                yield batch
                batch, pixels = [], 0


def begin_output(output: Path, options: FolderOptions) -> set[str]:
    """Claim the output; gives the names that an earlier run finished, if resuming."""
    if continues_run(output / SETTINGS, options):
        return {name for name, status in merge_journals(output, None).items() if status != FAILED}
    for stale in journal_paths(output):
        stale.unlink()
    record_run(output / SETTINGS, options)
    return set()


def continues_run(record: Path, options: FolderOptions) -> bool:
    """Claim the folder of a run's record. True if resuming a run with these very settings, and False for a new one."""
    resuming = options.resume and record.exists()
    claim_output(record.parent, options.overwrite, resuming)  # resuming is no licence to replace another's files
    if resuming:
        before, settings = json.loads(record.read_bytes()), json.loads(_recorded(options))
        if changed := [key for key in settings | before if before.get(key) != settings.get(key)]:
            raise UnmaskError(f"cannot resume: {', '.join(changed)} changed since {record} was written")
    return resuming


def record_run(record: Path, options: FolderOptions) -> None:
    with atomic_write(record) as temporary:
        temporary.write_text(_recorded(options))


def _recorded(options: FolderOptions) -> str:
    return json.dumps({"format": FORMAT, **(options.settings or {})}, indent=2) + "\n"


def journal_paths(output: Path) -> list[Path]:
    return [*output.glob(RESULTS), *output.glob(".results-*.jsonl")]


def merge_journals(output: Path, names: Sequence[str] | None) -> dict[str, str]:
    """Fold the processes' journals into one file, and give each name's status.

    With `names` it is the finished results.jsonl; without, a hidden journal, so that no half-done run looks whole.
    """
    journals = sorted(journal_paths(output), key=lambda path: path.name not in (RESULTS, ".results-earlier.jsonl"))
    lines = {x["name"]: (x["status"], json.dumps(x)) for path in journals for x in read_records(path)}
    lines = lines if names is None else {name: lines[name] for name in names}
    target = output / (".results-earlier.jsonl" if names is None else RESULTS)
    with atomic_write(target) as temporary, temporary.open("w") as file:
        file.writelines(line + "\n" for _, line in lines.values())
    for path in [*journals, *output.rglob(".partial-*")]:
        if path != target:
            path.unlink()
    return {name: status for name, (status, _) in lines.items()}
