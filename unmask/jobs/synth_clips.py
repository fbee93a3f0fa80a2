"""What `unmask synth` does for a clip: one steady mask on each bare face."""

import shutil
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path

import numpy as np

from data_synth import head_turn
from data_synth.lighting import Lighting, measure_lighting
from unmask.faces.face import WITH_MASK, WORN_WRONGLY
from unmask.faces.finder import FaceAnalyser
from unmask.faces.outcomes import BARE
from unmask.io.files import atomic_write
from unmask.io.ownership import remove
from unmask.io.results import Record
from unmask.io.video import VideoReader
from unmask.jobs.clips import with_status, write_clip
from unmask.jobs.folders import NO_FACE, OK, Clip
from unmask.jobs.wardrobe import Wardrobe
from unmask.video.edits import EditedFrame, Progress, TrackedFace
from unmask.video.holes import face_over, is_in_front
from unmask.video.saving import EDITED, MASK, SOURCE
from unmask.video.subjects import subjects_of

FOLDERS = {EDITED: "videos", MASK: "masks", SOURCE: "clean"}
LIGHT_RATE = 0.15  # of the mask's light towards each frame's


def mask_clip(
    clip: Clip, output: Path, analyser: FaceAnalyser, min_face: float, wardrobe: Wardrobe, seed: int
) -> Record:
    """The masked clip is in videos/, and again in masked/, so that the three folders of pairs match."""

    def frames(video: VideoReader, progress: Progress) -> Generator[EditedFrame]:
        lights: dict[int, Lighting] = {}
        for moment, subjects in subjects_of(video, analyser, min_face, progress):
            pixels, mask = moment.pixels.copy(), np.zeros(moment.frame.shape, bool)
            faces = {x.track: TrackedFace(x.track, x.face, BARE) for x in subjects}
            earlier, lights = lights, {}
            for subject in sorted(subjects, key=lambda x: x.face.size):  # the nearest on top
                if subject.is_masked or not subject.is_upright or not (analysis := subject.analysis):
                    continue
                region = replace(analysis.frame, side=2 * analysis.frame.side).region(pixels.shape)
                landmarks, track = analysis.landmarks - (region[1].start, region[0].start), subject.track
                light = measure_lighting(moment.pixels[region], landmarks)
                lights[track] = earlier[track].toward(light, LIGHT_RATE) if track in earlier else light
                drawn = wardrobe.draw(pixels[region], landmarks, np.random.default_rng([seed, track]), lights[track])
                shown = drawn.hole.copy()
                for front in subjects:
                    if front.analysis and is_in_front(front, subject):
                        shown &= ~face_over(front.analysis.landmarks, region)
                np.copyto(pixels[region], drawn.pixels, where=shown[..., None])
                mask[region] |= shown
                worn = replace(subject.face, label=WITH_MASK if drawn.wear == "proper" else WORN_WRONGLY)
                details = {"style": drawn.style, "wear": drawn.wear, "yaw": round(head_turn(landmarks), 1)}
                faces[track] = TrackedFace(track, replace(worn, probabilities=None), BARE, details)
            yield EditedFrame(moment.number, moment.frame, pixels, mask, list(faces.values()))

    record = write_clip(frames, clip, output, FOLDERS, generated=False)
    faces = [{key: x for key, x in face.items() if key not in ("outcome", "left_masked")} for face in record["faces"]]
    if not record["frames_changed"]:
        for folder in FOLDERS.values():
            remove(output / folder / f"{clip.name}.mp4")
        del record["video"]
        if any(face["label"] in (WITH_MASK, WORN_WRONGLY) for face in faces):
            return with_status(record | {"faces": faces}, "already_masked", "every face already wears a mask")
        return with_status(record | {"faces": faces}, NO_FACE, f"no face of {min_face} px or more was found")
    with atomic_write(output / "masked" / f"{clip.name}.mp4") as temporary:
        shutil.copyfile(output / record["video"], temporary)
    return with_status(record | {"faces": [face for face in faces if "style" in face]}, OK)
