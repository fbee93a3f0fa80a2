"""A user's own mask pictures: cut-outs, folders of them, or MaskTheFace's masks.cfg."""

import configparser
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from data_synth import CutOut, Template
from data_synth.landmarks import Points
from unmask.errors import UnmaskError
from unmask.io.files import IMAGE_SUFFIXES, find_images, read_text
from unmask.io.images import read_photo

CONFIG = "masks.cfg"
SMALLEST = 16  # pixels each way
type _Entry = tuple[str, Path, Points | None]


def read_templates(sources: Iterable[Path]) -> tuple[dict[str, Template], list[Path]]:
    """The templates by name, and the files that they came from. NAME_left and NAME_right are NAME's side views."""
    views, files = dict[str, dict[str, CutOut]](), list[Path]()
    for source in dict.fromkeys(sources):
        config = source / CONFIG if source.is_dir() else source
        is_config = config.suffix.lower() == ".cfg" and config.is_file()
        files += [config] * is_config
        for title, path, points in _configured(config) if is_config else _pictures(source):
            name, view = _split(title)
            if view not in views.setdefault(name, {}):
                views[name][view] = _read_cut_out(path, points)
                files.append(path)
            elif path not in files:
                raise UnmaskError(f"two templates are named {title}, and one is {path}; rename either")
    for name, found in views.items():
        if "front" not in found:
            raise UnmaskError(
                f"the template {name}_{next(iter(found))} is a side view, and there is no {name} for the front"
            )
    return {name: Template(name, found) for name, found in views.items()}, files


def _split(title: str) -> tuple[str, str]:
    match = re.fullmatch(r"(.+)_(left|right)", title, re.IGNORECASE)
    return (match[1], match[2].lower()) if match else (title, "front")


def _pictures(source: Path) -> Iterator[_Entry]:
    found = find_images(source)
    if source.is_file():
        beside = (x for x in sorted(source.parent.iterdir()) if x.suffix.lower() in IMAGE_SUFFIXES)
        found = {x.stem: x for x in beside if _split(x.stem)[0] == source.stem} | found
    yield from ((title, path, None) for title, path in found.items())


def _configured(config: Path) -> list[_Entry]:
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=(";",))
    try:
        parser.read_string(read_text(config), config.name)
    except configparser.Error as error:
        raise UnmaskError(f"cannot read {config}: {' '.join(error.message.split())}") from error
    # MaskTheFace's own file has empty sections, for its modes that paste nothing.
    entries = [_entry(config, parser[title]) for title in parser.sections() if parser[title]]
    if not entries:
        raise UnmaskError(f"{config} names no template")
    return entries


def _entry(config: Path, section: configparser.SectionProxy) -> _Entry:
    place = f"[{section.name}] of {config}"
    try:
        named = section["template"].strip("'\"").replace("\\", "/")
        points = np.array([re.split(r"[,\s]+", section[f"mask_{x}"].strip("()[] ")) for x in "abcdef"], float).reshape(
            6, 2
        )
    except KeyError as error:
        raise UnmaskError(f"{place} has no {error.args[0]}") from None
    except ValueError:
        raise UnmaskError(f"{place}: each of mask_a to mask_f must be two numbers, as in 21, 97") from None
    a, b, c, d, e, f = points
    if not (np.isfinite(points).all() and a[0] < c[0] and d[0] < f[0] and b[1] < e[1]):
        raise UnmaskError(
            f"{place}: mask_a, b and c must run from left to right along the top, and d, e and f along the bottom"
        )
    # MaskTheFace's paths start from the folder above the file's.
    for folder in (config.absolute().parent.parent, config.parent):
        if (folder / named).is_file():
            return section.name, folder / named, points
    raise UnmaskError(f"{place} names {named}, which is neither in its folder nor in the one above")


def _read_cut_out(path: Path, points: Points | None) -> CutOut:
    photo = read_photo(path)
    if photo.transparent is None:
        raise UnmaskError(f"the template {path} has no transparent background; cut the mask out, and save it as PNG")
    if min((~photo.transparent).any(axis).sum() for axis in (0, 1)) < SMALLEST:
        raise UnmaskError(f"the template {path} shows no mask of {SMALLEST} px or more")
    return CutOut.of(photo.planes, points)
