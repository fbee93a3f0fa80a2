"""What index.html costs: a photo's small pictures, and the pages of 10,000 photos. CPU time, on one thread."""

import json
import tempfile
import time
from pathlib import Path

import cv2

from unmask.io.images import Photo
from unmask.io.portraits import portraits
from unmask.reports.gallery import SAMPLE, write_gallery
from unmask.reports.previews import write_previews

PHOTOS, REPEATS = 10_000, 200

if __name__ == "__main__":
    cv2.setNumThreads(1)
    photo = Photo(next(iter(portraits().values())))
    with tempfile.TemporaryDirectory() as scratch:
        folder, start = Path(scratch), time.process_time()
        for number in range(REPEATS):
            views = write_previews(folder, str(number), {"before": photo, "after": photo}, [[64, 50, 192, 210]])
        print(f"A portrait's pictures: {(time.process_time() - start) / REPEATS * 1000:.1f} ms")

        line = {"status": "ok", "faces": [{"outcome": "unmasked"}], **views}
        lines = (json.dumps(line | {"input": f"{n}.jpg", "name": str(n)}) + "\n" for n in range(PHOTOS))
        (folder / "results.jsonl").write_text("".join(lines))
        start = time.process_time()
        write_gallery(folder, SAMPLE)
        sizes = [path.stat().st_size for path in folder.rglob("*.html")]
        print(f"{PHOTOS:,} photos: {time.process_time() - start:.1f} s, {len(sizes)} pages, at most {max(sizes):,} B")
