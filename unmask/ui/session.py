"""An opened photo as the browser sees it: files in a private folder, and their description."""

import shutil
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any

import cv2

from unmask.errors import UnmaskError
from unmask.io.images import Photo, encode_thumbnail, read_photo, write_png
from unmask.reports.gallery import masks_left_on
from unmask.reports.previews import close_up, square_around
from unmask.ui.corrections import Stroke
from unmask.ui.progress import Progress
from unmask.ui.workbench import Choices, Corrected, Workbench

THUMBNAIL_SIDE = 192


class Session:
    """Its folder holds photo.png, mask.png, and a numbered folder for each run."""

    def __init__(self, bench: Workbench, upload: Path, name: str, progress: Progress) -> None:
        """`name` is the uploaded file's, as the user knows it."""
        self.bench, self.folder, self.runs = bench, upload.parent, 0
        with progress.following("Finding the masks"):
            try:
                photo = read_photo(upload)
            except UnmaskError as error:
                raise UnmaskError(str(error).replace(str(upload), name)) from error
            upload.unlink()
            self.opened = bench.open(PurePath(name).stem, photo)
            write_png(self.folder / "photo.png", photo)
            write_png(self.folder / "mask.png", self.opened.mask)

    def describe(self) -> dict[str, Any]:
        opened = self.opened
        height, width = opened.mask.shape
        faces = {"faces": [square_around(face.box) for face in opened.faces], "masks": len(opened.holes)}
        return {"name": opened.name, "width": width, "height": height, **faces, **_left_masked(opened.corrected([]))}

    def unmask(self, strokes: Sequence[Stroke], choices: Choices, progress: Progress) -> dict[str, Any]:
        progress.report("Preparing")
        corrected, names = self.opened.corrected(strokes), []
        folder, square = self.folder / str(self.runs + 1), _largest_fill(corrected)
        shutil.rmtree(folder, ignore_errors=True)  # what a cancelled run left
        for name, photo in self.bench.unmask(corrected, choices, progress):
            write_png(folder / f"{name}.png", photo, generated=True)
            thumbnail = Photo(close_up(photo, square, THUMBNAIL_SIDE), icc_profile=photo.rgb_profile)
            (folder / f"{name}.jpg").write_bytes(encode_thumbnail(thumbnail, generated=True))
            names.append(name)
        write_png(folder / "mask.png", corrected.mask)
        progress.report("Done", 1)
        self.runs += 1
        # The run before this one stays, since the page still shows it if the user cancelled just now.
        shutil.rmtree(self.folder / str(self.runs - 2), ignore_errors=True)
        return {"run": self.runs, "names": names, **_left_masked(corrected)}

    def save(self, run: int) -> Path:
        if not (files := sorted(self.folder.glob(f"{run}/*.png"))):
            raise UnmaskError("these results are gone; press Unmask again")
        return self.bench.save(self.opened.name, files)


def _left_masked(corrected: Corrected) -> dict[str, Any]:
    reasons = corrected.left_masked()
    return {"left": list(reasons), "warning": masks_left_on(reasons.values())}


def _largest_fill(corrected: Corrected) -> tuple[int, int, int]:
    """The square that the thumbnails show."""
    opened = corrected.opened
    filled = [opened.faces[x] for x in (*opened.holes, *(x.face for x in corrected.touch_ups)) if x is not None]
    if filled:
        return square_around(max(filled, key=lambda face: face.size).box)
    left, top, width, height = cv2.boundingRect(corrected.mask.view("uint8"))
    return square_around([left, top, left + width, top + height])
