"""What an edit of a clip gives for each frame, and the record of it that results.jsonl and resuming need."""

import io
import json
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from unmask.conventions import Mask, Pixels
from unmask.faces.face import Face
from unmask.faces.outcomes import BARE, LEFT_ON, OUTSIDE_MASK, UNMASKED
from unmask.io.files import atomic_write
from unmask.io.results import Record
from unmask.io.video import VideoReader
from unmask.io.yuv import YuvFrame

FORMAT = 1
MOVED = 0.1  # the fraction of its size by which a box moves before it is recorded again
_BY_WEIGHT = (BARE, OUTSIDE_MASK, *LEFT_ON, UNMASKED)  # a track's outcome is the last of these that any frame had


@dataclass(frozen=True)
class TrackedFace:
    track: int
    face: Face
    outcome: str
    details: Record = field(default_factory=dict)


@dataclass(frozen=True)
class EditedFrame:
    number: int
    source: YuvFrame
    pixels: Pixels
    mask: Mask  # True wherever a pixel may have changed
    faces: list[TrackedFace]

    @property
    def seconds(self) -> float:
        return self.source.seconds


@dataclass
class Progress:
    """How far a clip has come. The frames before number `frames` are in it."""

    fingerprint: str | None = None  # of the inputs
    frames: int = 0
    changed: int = 0  # frames
    seconds: float = 0
    most_faces: int = -1  # in the frame of the preview
    parts: list[float] = field(default_factory=list)  # the seconds at which each starts
    tracks: list[Record] = field(default_factory=list)  # by their numbers
    present: dict[int, Face] = field(default_factory=dict)  # in the next frame
    memories: dict[int, dict[str, np.ndarray]] = field(default_factory=dict)  # the editor's, for each track

    def add(self, frame: EditedFrame) -> None:
        self.frames, self.seconds = frame.number + 1, frame.seconds + frame.source.duration
        self.changed += bool(frame.mask.any())
        for found in frame.faces:
            if found.track == len(self.tracks):
                spans: Record = {"frames": [frame.number] * 2, "boxes": [], "left_masked": [], "lost": []}
                self.tracks.append({"track": found.track, **found.face.record(), "outcome": BARE, **spans})
            _extend(self.tracks[found.track], frame.number, found)

    def save(self, path: Path, upcoming: EditedFrame) -> None:
        """Tracks that have not yet been in a frame are left out, since resuming numbers them afresh."""
        present = {x.track: x.face.record() for x in upcoming.faces if x.track < len(self.tracks)}
        memories = {track: memory for track, memory in self.memories.items() if track < len(self.tracks)}
        plain = {key: value for key, value in vars(self).items() if key != "memories"} | {"present": present}
        arrays = {f"{track}/{key}": x for track, memory in memories.items() for key, x in memory.items()}
        np.savez(file := io.BytesIO(), allow_pickle=False, json=json.dumps([FORMAT, plain]).encode(), **arrays)
        with atomic_write(path) as temporary:
            temporary.write_bytes(file.getvalue())

    @classmethod
    def load(cls, path: Path, fingerprint: str | None) -> Progress:
        """What was saved from the same inputs, or else the start."""
        if not path.is_file():
            return cls(fingerprint)
        with np.load(path) as stored:
            version, plain = json.loads(stored["json"].item())
            if version != FORMAT or plain["fingerprint"] != fingerprint:
                return cls(fingerprint)
            progress = cls(**plain)
            for track, _, key in (name.partition("/") for name in stored.files if name != "json"):
                progress.memories.setdefault(int(track), {})[key] = stored[f"{track}/{key}"]
        progress.present = {
            int(track): Face(np.array(x["box"]), np.array(x["landmarks"]), x["score"], x["label"])
            for track, x in plain["present"].items()
        }
        return progress


type Editor = Callable[[VideoReader, Progress], Generator[EditedFrame]]  # gives the frames from `progress.frames` on


def _extend(track: Record, number: int, found: TrackedFace) -> None:
    """Spans are [first, last], and boxes [frame, x0, y0, x1, y1]."""
    is_back = number > track["frames"][1] + 1
    if is_back and found.outcome != BARE:
        track["lost"].append([track["frames"][1] + 1, number - 1])
    track["frames"][1] = number
    if found.outcome in LEFT_ON:
        if track["left_masked"] and track["left_masked"][-1][1] == number - 1:
            track["left_masked"][-1][1] = number
        else:
            track["left_masked"].append([number, number])
    track["outcome"] = max(track["outcome"], found.outcome, key=_BY_WEIGHT.index)
    track |= {key: value for key, value in found.details.items() if key not in track}
    boxes = track["boxes"]
    if not boxes or is_back or np.abs(found.face.box - boxes[-1][1:]).max() > MOVED * found.face.size:
        boxes.append([number, *found.face.box.round().astype(int).tolist()])
