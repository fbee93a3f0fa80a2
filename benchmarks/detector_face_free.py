"""Make pictures without faces, for the detector to train on and to measure its false alarms.

    apt-get download tuxpaint-stamps-default mate-backgrounds pysiogame lomiri-wallpapers-{16,20}.04
    for f in *.deb; do dpkg -x $f debs; done
    python benchmarks/detector_face_free.py debs/usr/share data/face-free

They are photos of animals and objects laid on nature photos or a plain colour, and crops of those photos.
scikit-image's text and texture samples join the measured half. Drawings on other wallpapers join the training half,
but for a third of them, which validate.
"""

import sys
import zlib
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

SUBJECTS = ("animals", "clothes", "food", "hobbies", "household", "medical", "plants", "sports", "town", "vehicles")
SAMPLES = "brick cat clock coffee coins grass gravel hubble_deep_field immunohistochemistry moon page rocket text"
DRAWINGS = ("animals", "construction", "food", "fruit_n_veg", "nature", "transport")
HALVES = ("train", "measure")


def crop(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    side = min(photo.size) * rng.uniform(0.3, 1)
    left, top = rng.random(2) * (np.array(photo.size) - side)
    return photo.resize((320, 320), box=(left, top, left + side, top + side))


def lay(stamp: Image.Image, photos: list[Image.Image], rng: np.random.Generator) -> Image.Image:
    plain = Image.new("RGB", (320, 320), (int(rng.integers(120, 256)),) * 3)
    picture = crop(photos[rng.integers(len(photos))], rng) if rng.random() < 0.7 else plain
    stamp.thumbnail((320, 320))
    picture.paste(stamp, (160 - stamp.width // 2, 160 - stamp.height // 2), stamp)
    return picture


def add_drawings(share: Path, output: Path, rng: np.random.Generator) -> None:
    art = share / "games/pysiogame/res/images/art4apps"
    drawings = sorted(path for kind in DRAWINGS for path in (art / kind).iterdir())
    (output / "validation").mkdir()
    for third, part in enumerate(("validation", "train", "train")):
        photos = [Image.open(x).convert("RGB").reduce(3) for x in sorted(share.glob("backgrounds/*_by_*"))[third::3]]
        for index in range(90):
            crop(photos[index % len(photos)], rng).save(output / part / f"wall-{third}-{index}.jpg", quality=92)
        for path in drawings[third::3]:
            picture = lay(Image.open(path).convert("RGBA"), photos, rng)
            picture.save(output / part / f"drawn-{path.parent.name}-{path.stem}.jpg", quality=92)


def main(share: Path, output: Path) -> None:
    rng = np.random.default_rng(0)
    stamps = sorted(path for kind in SUBJECTS for path in (share / "tuxpaint/stamps" / kind).rglob("*.png"))
    stamps = [path for path in stamps if "cartoon" not in path.parts and "mirror" not in path.stem]
    for number, half in enumerate(HALVES):
        (output / half).mkdir(parents=True)
        photos = [Image.open(x).reduce(2) for x in sorted((share / "backgrounds/mate/nature").glob("*.jpg"))[number::2]]
        for index in range(30):
            crop(photos[index % len(photos)], rng).save(output / half / f"nature-{index}.jpg", quality=92)
        for path in (path for path in stamps if zlib.crc32(path.stem[:4].encode()) % 2 == number):
            picture = lay(Image.open(path).convert("RGBA"), photos, rng)
            picture.save(output / half / f"{path.parent.name}-{path.stem}.jpg", quality=92)
    for name in SAMPLES.split():
        Image.fromarray(getattr(data, name)()).save(output / "measure" / f"sample-{name}.png")
    add_drawings(share, output, rng)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
