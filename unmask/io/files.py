"""Finding inputs, and writing outputs without losing anything."""

import os
import shutil
import unicodedata
import uuid
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from unmask.errors import UnmaskError
from unmask.io.ledger import HOME, Ledger, ledger_for, partial_path
from unmask.io.unrecorded import MARKERS

_PACKAGE = Path(__file__).resolve().parents[1]
CONFIG_DIR = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"  # installed, or a checkout
IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".heic", ".heif", ".hif", ".avif"}
    | {".tif", ".tiff", ".bmp", ".gif", ".ppm", ".pgm", ".jp2"}
)
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".flv", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts"}
    | {".3gp", ".ogv", ".h264", ".mjpeg"}
)
_JUNK_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN"})


def find_images(root: Path) -> dict[str, Path]:
    """The pictures in a file or folder tree, sorted, leaving out hidden files and what our runs wrote in subfolders.

    Each key is the relative path without its last suffix. Files that would share a key, on any disk, keep
    their suffix (`a.jpg`, `a.png`), and get a number if that is not enough (`A.jpg`, `a.jpg-2`).
    """
    root = Path(root)
    if root.is_file():
        return {root.stem: root}
    if not (found := _named(root, _files(root, IMAGE_SUFFIXES))):
        raise UnmaskError(f"there are no pictures in {root}, hidden ones and outputs of unmask aside")
    return found


def find_media(root: Path) -> tuple[dict[str, Path], dict[str, Path]]:
    """The pictures, as `find_images` names them, and the videos; either may be empty.

    A video keeps its suffix where a picture has its name, as the two halves of a Live Photo do.
    """
    if root.is_file():
        return ({}, {root.stem: root}) if root.suffix.lower() in VIDEO_SUFFIXES else ({root.stem: root}, {})
    files = _files(root, IMAGE_SUFFIXES | VIDEO_SUFFIXES)
    pictures = _named(root, [file for file in files if _suffix(file) in IMAGE_SUFFIXES])
    return pictures, _named(root, [file for file in files if _suffix(file) in VIDEO_SUFFIXES], pictures)


def _files(root: Path, suffixes: Collection[str]) -> list[str]:
    if not root.is_dir():
        raise UnmaskError(f"there is no file or folder {root}")
    return sorted(file for file in _walk(str(root), "", frozenset(), set()) if _suffix(file) in suffixes)


def _suffix(file: str) -> str:
    return file[file.rfind(".") :].lower()


def _named(root: Path, files: list[str], reserved: Collection[str] = ()) -> dict[str, Path]:
    stems = [file.rpartition(".")[0] for file in files]
    uses = Counter(map(disk_name, [*stems, *reserved]))
    taken = {name for name, count in uses.items() if count == 1} | set(map(disk_name, reserved))
    found = {}
    for file, name in zip(files, stems, strict=True):
        if uses[disk_name(name)] > 1:
            name, number = file, 1
            while disk_name(name) in taken:
                number += 1
                name = f"{file}-{number}"
            taken.add(disk_name(name))
        found[name] = root / file
    return found


def read_text(path: Path) -> str:
    """A text file that a user wrote: UTF-8, with or without a byte-order mark, and any line ends."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UnmaskError(f"{path} is not UTF-8 text; save it as UTF-8") from error


def cache_folder(chosen: str | Path | None = None) -> Path:
    """The folder chosen, or ours in the user's cache. Whatever holds faces goes in a `cache_file`."""
    from huggingface_hub import cached_assets_path

    folder = Path(chosen or cached_assets_path("unmask"))
    folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder


def cache_file(name: str, folder: str | Path | None = None) -> Path:
    """A file in the cache that its owner alone can read, since faces are personal data."""
    path = cache_folder(folder) / name
    path.touch(0o600)
    path.chmod(0o600)  # one that an earlier release made
    return path


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside `path`, with its suffix; what is written there becomes `path` only on success.

    In a claimed output folder the file is recorded, and someone else's is never replaced: see `ownership`.
    """
    path = Path(path)
    if ledger := ledger_for(path):
        ledger.add(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = partial_path(path) if ledger else path.with_name(f".partial-{uuid.uuid4().hex}{path.suffix}")
    try:
        yield temporary
        temporary.replace(path)
    except BaseException:
        if temporary.is_dir():
            shutil.rmtree(temporary)
        elif temporary.exists():
            temporary.unlink()
        raise


def _walk(folder: str, prefix: str, closed: frozenset[str], outputs: set[str]) -> Iterator[str]:
    """Relative file names, without `outputs`. Links are followed, except into `closed`: the folders that we are in."""
    closed |= {os.path.realpath(folder)}
    with os.scandir(folder) as scan:
        entries = list(scan)
    if prefix and any(entry.name == HOME or entry.name in MARKERS for entry in entries):
        ledger = Ledger(Path(folder))
        with suppress(PermissionError):  # another user's record
            ledger.read()
        outputs |= {prefix + name for name in ledger.names}
    for entry in entries:
        if entry.name.startswith(".") or entry.name in _JUNK_FOLDERS or prefix + entry.name in outputs:
            continue
        if os.path.isdir(entry):  # noqa: PTH112 (DirEntry.is_dir raises on a link to itself)
            if os.path.realpath(entry) not in closed:
                yield from _walk(entry.path, f"{prefix}{entry.name}/", closed, outputs)
        else:
            yield prefix + entry.name


def comparable(name: str) -> str:
    """macOS spells accents apart from their letters, so a copied folder may differ from its source."""
    return unicodedata.normalize("NFC", name)


def disk_name(name: str) -> str:
    """The name as macOS and Windows compare it."""
    return comparable(name).casefold()
