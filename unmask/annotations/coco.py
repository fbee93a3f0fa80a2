"""COCO: a JSON file for a whole set of pictures."""

import json
from pathlib import Path, PureWindowsPath
from typing import Any

from unmask.annotations.entry import Entry, number
from unmask.errors import UnmaskError


def read_coco(files: list[Path]) -> list[Entry]:
    """The entries of those files that are COCO annotations."""
    entries = []
    for path in files:
        try:
            content = json.loads(path.read_bytes())
        except ValueError as error:
            raise UnmaskError(f"{path} is not valid JSON: {error}") from error
        if isinstance(content, dict) and "images" in content and "annotations" in content:
            try:
                entries += _entries(path, content)
            except KeyError as error:
                raise UnmaskError(f"{path} lacks the COCO field {error}") from error
            except (TypeError, ValueError, AttributeError) as error:
                raise UnmaskError(f"{path} is not laid out as COCO: {error}") from error
    return entries


def _entries(path: Path, content: dict[str, Any]) -> list[Entry]:
    names = {str(category["id"]): str(category["name"]) for category in content["categories"]}
    entries: dict[str, Entry] = {}
    for image in content["images"]:
        if str(image["id"]) in entries:
            raise UnmaskError(f"{path} gives the id {image['id']} to two images")
        file = PureWindowsPath(image["file_name"])  # splits at either kind of slash
        width, height = (number(image.get(side) or 0, f"{path}, {side} of {file.name}") for side in ("width", "height"))
        entries[str(image["id"])] = Entry(path, file.as_posix(), [file.stem], [], [], (width, height))
    for index, annotation in enumerate(content["annotations"], 1):
        where = f"{path}, annotation {annotation.get('id', index)}"
        if annotation.get("iscrowd") in (1, "1"):  # a region of many faces is no face's box
            continue
        entry, category = entries.get(str(annotation["image_id"])), str(annotation["category_id"])
        if entry is None:
            raise UnmaskError(f"{where}: no image has the id {annotation['image_id']}")
        if len(annotation["bbox"]) != 4:
            raise UnmaskError(f"{where}: bbox must be [x, y, width, height], not {annotation['bbox']}")
        x, y, width, height = (number(value, where) for value in annotation["bbox"])
        entry.boxes.append((x, y, x + width, y + height))
        entry.classes.append(names.get(category, category))
    return list(entries.values())
