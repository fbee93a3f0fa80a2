"""A job over a folder of photos and clips: every input accounted for, overlapped, resumable, sharded."""

import errno
import hashlib
import json
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from tqdm import tqdm

from unmask.errors import UnmaskError
from unmask.io.files import disk_name, find_images, find_media
from unmask.io.images import Photo, read_photo
from unmask.io.ownership import remove
from unmask.io.results import RESULTS, Record, read_records
from unmask.jobs.journals import PATTERNS, merge_journals, open_journal, read_journals, write_line
from unmask.jobs.runs import SETTINGS, Run, RunOptions, open_run
from unmask.parallel import Shards, prefetch_map, read_ahead

OK, NO_FACE, FAILED = "ok", "no_face", "failed"
NO_MASK, LEFT_MASKED, INCOMPLETE = "no_mask", "left_masked", "incomplete"
PARTS = ".parts"  # a folder in it for each unfinished clip
BATCH_PIXELS = 4_000_000
# Errors that are one file name's fault, unlike a full disk.
_BAD_NAME = (errno.ENAMETOOLONG, errno.EISDIR, errno.ENOTDIR, errno.EEXIST, errno.EINVAL, errno.EILSEQ)


@dataclass(frozen=True)
class Summary:
    """How many photos ended in each status."""

    statuses: Counter[str]

    @property
    def exit_status(self) -> int:
        return int(FAILED in self.statuses or INCOMPLETE in self.statuses)

    def __str__(self) -> str:
        total, parts = self.statuses.total(), ", ".join(f"{n} {status}" for status, n in self.statuses.most_common())
        return f"{total} photo{'s' * (total != 1)}: {parts}"


class Clip(NamedTuple):
    name: str  # REL
    path: Path
    checksum: str | None


@dataclass(frozen=True)
class FolderJob[Loaded, Done]:
    """`load` and `save` run on threads, and an UnmaskError in either fails that photo alone.

    A photo's files are KIND/REL.SUFFIX, or lie in samples/REL/.
    """

    command: str
    load: Callable[[str, Photo], Loaded]  # from REL and the photo
    work: Callable[[list[Loaded]], list[Done]]
    save: Callable[[str, Loaded, Done], Record]  # writes files; gives `status`, `faces` and perhaps `reason`
    suffixes: Sequence[str]  # that `save` puts after REL
    also_reads: Callable[[str], list[Path]] = lambda _: []  # beside the photo
    finish: Callable[[Summary], None] = lambda _: None  # on the main process, once results.jsonl is whole
    finish_writes: Sequence[str] = ()
    workers: int = 0  # threads that `work` may run on at once; with 0 it stays on the caller's
    is_outdated: Callable[[Record], bool] = lambda _: False  # an earlier release's result that would not match today's
    clip: Callable[[Clip], Record] | None = None  # does all of a video, as `save` ends a photo; None passes them over


@dataclass
class _Item:
    name: str
    checksum: str | None = None
    loaded: Any = None
    done: Any = None
    problem: str | None = None


def refuse_inside(source: Path, output: Path) -> None:
    if source.resolve().is_relative_to(output.resolve()):
        raise UnmaskError(f"{source} lies in the output folder {output}, where it could be overwritten")


def checksum(paths: Sequence[Path]) -> str | None:
    """The SHA-256 of the files, one after another; None if one cannot be read."""
    digest = hashlib.sha256()
    with suppress(OSError):
        for path in paths:
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        return digest.hexdigest()
    return None


def process_folder(input: Path, output: Path, job: FolderJob[Any, Any], options: RunOptions) -> Summary:
    """Run the job on every picture and clip under `input` and write results.jsonl, a line for each, sorted by name."""
    shards, size = Shards(), options.batch_size
    if not isinstance(size, int) or size < 1:
        raise UnmaskError(f"batch_size must be a whole number above 0, not {size}")
    refuse_inside(input, output)
    photos, clips = shards.on_main(lambda: _find(input, bool(job.clip) and options.videos))
    inputs = dict(sorted((photos | clips).items(), key=lambda x: x[1].as_posix()))
    sources = {name: [path, *job.also_reads(name)] for name, path in inputs.items()}

    def work(batch: list[_Item]) -> list[_Item]:
        good = [item for item in batch if item.problem is None]
        for item, done in zip(good, job.work([x.loaded for x in good]) if good else [], strict=True):
            item.done = done
        return batch

    def line(name: str, outcome: Record, sha256: str | None) -> Record:
        source = inputs[name].relative_to(input).as_posix() if input.is_dir() else input.name
        return {"input": source, "name": name, **outcome, "sha256": sha256}

    def save(item: _Item) -> Record:
        saving = partial(job.save, item.name, item.loaded, item.done)
        return line(item.name, _failed(item.problem) if item.problem else _attempt(saving), item.checksum)

    def do_clip(name: str) -> Record:
        assert job.clip
        clip = Clip(name, clips[name], checksum(sources[name]))
        return line(name, _attempt(partial(job.clip, clip)), clip.checksum)

    with open_run(output / SETTINGS, job.command, options, [*PATTERNS, *job.finish_writes]) as run:
        finished = shards.on_main(lambda: _still_valid(run, job, sources) if run.resuming else set())
        # Processes take whole batches, the ones that one process would form, so that even rounding is the same.
        todo = [name for name in photos if name not in finished]
        chunks = shards.mine(todo[at : at + size] for at in range(0, len(todo), size))
        loaded = read_ahead(_batches(chunks, sources, job), options.overlap)
        worked = prefetch_map(work, loaded, job.workers * options.overlap, 1)
        worked_first = iter(list(islice(worked, 1)))  # so that a model which cannot run costs no earlier results
        run.start(chain.from_iterable(sources.values()))
        if run.resuming:
            shards.on_main(lambda: _keep_only(run, finished, clips))

        hidden = None if shards.is_main else True
        my_clips = shards.mine(name for name in clips if name not in finished)
        total, unit = sum(map(len, chunks)) + len(my_clips), "file" if clips else "photo"
        progress = tqdm(total=total, unit=unit, disable=hidden, leave=False)
        saved = prefetch_map(lambda batch: [*map(save, batch)], chain(worked_first, worked), 2 * options.overlap, 1)
        with progress, open_journal(output, shards.rank) as journal:
            for record in chain(chain.from_iterable(saved), map(do_clip, my_clips)):
                write_line(journal, record)
                if record["status"] in (FAILED, INCOMPLETE):
                    tqdm.write(f"{record['input']}: {record['reason']}", sys.stderr)
                progress.update()
        shards.gather(None)  # every journal is complete
        return shards.on_main(lambda: _finish(run, job, list(inputs)))


def _find(input: Path, with_clips: bool) -> tuple[dict[str, Path], dict[str, Path]]:
    found = find_media(input) if with_clips else (find_images(input), {})
    if not any(found):
        raise UnmaskError(f"there are no pictures or videos in {input}, hidden ones and outputs of unmask aside")
    return found


def _batches(
    chunks: list[list[str]], sources: Mapping[str, list[Path]], job: FolderJob[Any, Any]
) -> Iterator[list[_Item]]:
    """Each chunk, loaded; it is split where its photos are so large that memory would grow."""
    folders = {disk_name(str(parent)) for name in sources for parent in PurePosixPath(name).parents}
    for chunk in chunks:
        batch, pixels = list[_Item](), 0
        for name in chunk:
            batch.append(item := _Item(name, checksum(sources[name])))
            try:
                # Settled here, or the order of writing would decide whether the photo or the whole folder fails.
                for taken in (name + suffix for suffix in job.suffixes if disk_name(name + suffix) in folders):
                    raise UnmaskError(f"its result and the folder {taken} would have one name; rename either")
                photo = read_photo(sources[name][0])
                pixels += photo.pixels.size // 3
                item.loaded = job.load(name, photo)
            except UnmaskError as error:
                item.problem = str(error)
            if pixels >= BATCH_PIXELS or name == chunk[-1]:
                yield batch
                batch, pixels = [], 0


def _attempt(write: Callable[[], Record]) -> Record:
    try:
        return write()
    except UnmaskError as error:
        return _failed(str(error))
    except OSError as error:
        if error.errno not in _BAD_NAME:
            raise
        return _failed(f"its result cannot be written under this name: {error.strerror}")


def _failed(problem: str) -> Record:
    return {"status": FAILED, "reason": problem, "faces": []}


def _still_valid(run: Run, job: FolderJob[Any, Any], sources: Mapping[str, list[Path]]) -> set[str]:
    """The photos that the earlier run finished, and that have not changed since."""
    began = run.settings_file.stat().st_mtime

    def is_unchanged(record: Record) -> bool:
        paths = sources[record["name"]]
        if "sha256" in record:
            return record["sha256"] == checksum(paths)
        return all(path.exists() and path.stat().st_mtime <= began for path in paths)  # 0.3.0 kept no checksums

    records = map(json.loads, read_journals(run.output.folder).values())
    done = (x for x in records if x["status"] != FAILED and x["name"] in sources and is_unchanged(x))
    is_outdated = {x["name"]: job.is_outdated(x) for x in done}
    if len(is_outdated) == len(sources) or not any(is_outdated.values()):  # nothing new will stand beside the old
        return set(is_outdated)
    count = sum(is_outdated.values())
    tqdm.write(f"{count} of the results are from an earlier release, and are made again to match the rest", sys.stderr)
    return {name for name, is_old in is_outdated.items() if not is_old}


def _keep_only(run: Run, names: Collection[str], clips: Collection[str]) -> None:
    merge_journals(run.output.folder, sorted(names))
    _remove_results(run, keep=names, unfinished=clips)


def _remove_results(run: Run, keep: Collection[str], unfinished: Collection[str] = ()) -> None:
    """Delete the files of every other input, but for what the `unfinished` clips go on from."""
    for file in run.output.files():
        kind, *parts = file.parts
        name = "/".join(parts[:-1] if kind in ("samples", PARTS) else [*parts[:-1], file.stem])
        if parts and name not in keep and not (kind in (PARTS, "previews") and name in unfinished):
            remove(run.output.folder / file)


def _finish(run: Run, job: FolderJob[Any, Any], names: list[str]) -> Summary:
    run.output.ledger.read()  # with what the other processes wrote
    merge_journals(run.output.folder, names, finished=True)
    statuses = {record["name"]: record["status"] for record in read_records(run.output.folder / RESULTS)}
    _remove_results(run, keep={name for name, status in statuses.items() if status != FAILED})
    summary = Summary(Counter(statuses.values()))
    job.finish(summary)
    return summary
