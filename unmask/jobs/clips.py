"""One clip of a job over a folder: its files, its preview and its line in results.jsonl."""

from collections.abc import Mapping
from pathlib import Path

from unmask.errors import UnmaskError
from unmask.faces.outcomes import UNMASKED
from unmask.io.images import Photo
from unmask.io.results import Record
from unmask.jobs.folders import INCOMPLETE, LEFT_MASKED, NO_FACE, NO_MASK, OK, PARTS, Clip
from unmask.pipeline import Unmasker
from unmask.reports.previews import write_previews
from unmask.video.edits import EditedFrame, Editor
from unmask.video.saving import EDITED, MASK, save_clip

MOST_SPANS = 4  # that a reason names


def write_clip(edit: Editor, clip: Clip, output: Path, folders: Mapping[str, str], generated: bool) -> Record:
    """Write FOLDER/REL.mp4 for each kind of picture in `folders`. Gives what `save_clip` does."""

    def preview(frame: EditedFrame) -> None:
        views = {"before": Photo(frame.source.pixels), "after": Photo(frame.pixels)}
        write_previews(output, clip.name, views, [], generated and bool(frame.mask.any()))

    targets = {kind: output / folder / f"{clip.name}.mp4" for kind, folder in folders.items()}
    record = save_clip(edit, clip.path, targets, output / PARTS / clip.name, generated, clip.checksum, preview)
    return {"video": f"videos/{clip.name}.mp4", **record}


def unmask_clip(unmasker: Unmasker, clip: Clip, output: Path, masks: Path | None, seed: int, samples: int) -> Record:
    if samples > 1:
        raise UnmaskError("samples= is for photos; for another face in a clip, run it with another seed=")
    video = unmasker.video(clip.path, masks, seed)
    record = write_clip(video.frames, clip, output, {EDITED: "videos", MASK: "masks"}, generated=True)
    faces = record["faces"]
    notes = [
        f"face {x['track']} keeps its mask in frames {_spans(x['left_masked'])}" for x in faces if x["left_masked"]
    ]
    status = OK if record["frames_changed"] else LEFT_MASKED if notes else NO_MASK if faces else NO_FACE
    lost = [x for x in faces if x["lost"] and x["outcome"] == UNMASKED]
    notes += [f"face {x['track']} is hidden or lost in frames {_spans(x['lost'])}" for x in lost]
    notes[MOST_SPANS:] = [f"and {len(notes) - MOST_SPANS} more"] * (len(notes) > MOST_SPANS)
    why = {NO_MASK: "there is no mask to remove", NO_FACE: "no face was found"}.get(status)
    return with_status(record, status, why or "; ".join(notes))


def with_status(record: Record, status: str, reason: str = "") -> Record:
    """A file that could not all be read is `incomplete`, whatever became of the rest."""
    if problem := record.pop("problem", None):
        status, reason = INCOMPLETE, "; ".join(filter(None, (f"{problem}; {record['frames']} frames are kept", reason)))
    return {"status": status} | ({"reason": reason} if reason else {}) | record


def _spans(spans: list[list[int]]) -> str:
    shown = [f"{first}-{last}" if last > first else str(first) for first, last in spans[:MOST_SPANS]]
    return ", ".join(shown + ["..."] * (len(spans) > MOST_SPANS))
