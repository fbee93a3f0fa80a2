"""YOLO: a text file for each picture, and the class names in a file nearby."""

import re
from collections.abc import Callable
from pathlib import Path

import yaml

from unmask.annotations.entry import Box, Entry, number
from unmask.errors import UnmaskError
from unmask.io.files import read_text

_NAME_FILES = ("classes.txt", "*.names", "_darknet.labels", "*.yaml", "*.yml")
_FOLDERS_ABOVE = 3  # from labels/train/ up to the set's own folder
_LABEL_ROW = re.compile(rb"^\s*\d+([ \t]+[-+.\deE]+){4}", re.MULTILINE)


def read_yolo(files: list[Path], is_picture: Callable[[str], bool], data_yaml: Path | None = None) -> list[Entry]:
    """The entries of those files that are named after a picture or hold label rows; sets ship other text too."""
    files = [path for path in files if is_picture(path.stem) or _LABEL_ROW.search(path.read_bytes())]
    chosen = _names_in(data_yaml) if data_yaml else {}
    if data_yaml and not chosen:
        raise UnmaskError(f"{data_yaml} has no `names`, so it is not a YOLO set's data.yaml")
    names = {folder: chosen or _class_names(folder) for folder in {path.parent for path in files}}
    return [_entry(path, names[path.parent]) for path in files]


def _entry(path: Path, names: dict[str, str]) -> Entry:
    boxes, classes = [], []
    for line_number, line in enumerate(read_text(path).splitlines(), 1):
        if fields := line.partition("#")[0].split():
            where = f"{path}, line {line_number}"
            boxes.append(_box([number(field, where) for field in fields[1:]], where))
            index = f"{number(fields[0], where):g}"
            classes.append(names.get(index, index))
    return Entry(path, path.stem, [path.stem], boxes, classes, relative=True)


def _box(values: list[float], where: str) -> Box:
    if len(values) not in (4, 5):  # a fifth is the confidence of a model that wrote the labels
        raise UnmaskError(f"{where}: expected 'class x_centre y_centre width height', found {len(values) + 1} fields")
    x, y, width, height = values[:4]
    if max(x, y, width, height) > 2:
        raise UnmaskError(f"{where}: YOLO boxes are fractions of the picture from 0 to 1, but these look like pixels")
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def _class_names(folder: Path) -> dict[str, str]:
    """Index to name, from the nearest file that lists them. Without one, the indices are the names."""
    for place in [folder.absolute(), *folder.absolute().parents][:_FOLDERS_ABOVE]:
        paths = (path for pattern in _NAME_FILES for path in sorted(place.glob(pattern)))
        if lists := {path: names for path in paths if not path.name.startswith(".") and (names := _names_in(path))}:
            first = next(iter(lists))
            if other := next((path for path in lists if lists[path] != lists[first]), None):
                raise UnmaskError(
                    f"{first} and {other} list different classes; give the right .yaml as the labels, or move one away"
                )
            return lists[first]
    return {}


def _names_in(path: Path) -> dict[str, str]:
    names: object = read_text(path).strip().splitlines()
    if path.suffix in (".yaml", ".yml"):
        try:
            content = yaml.load(read_text(path), yaml.BaseLoader)  # keeps a class called "no" as text
        except yaml.YAMLError as error:
            raise UnmaskError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
        names = content.get("names") if isinstance(content, dict) else None
    if isinstance(names, list):
        names = dict(enumerate(names))
    return {str(index): str(name) for index, name in names.items()} if isinstance(names, dict) else {}
