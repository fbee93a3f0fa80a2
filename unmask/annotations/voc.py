"""Pascal VOC: an XML file for each picture."""

from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree

from unmask.annotations.entry import Entry, number
from unmask.errors import UnmaskError


def read_voc(files: list[Path]) -> list[Entry]:
    """The entries of those files that are VOC annotations."""
    trees = ((path, _parse(path)) for path in files)
    return [_entry(path, tree) for path, tree in trees if tree.tag == "annotation"]


def _parse(path: Path) -> ElementTree.Element:
    content = path.read_bytes().lstrip()
    if not content:
        raise UnmaskError(f"{path} is empty; write <annotation/> in it for a picture without faces, or delete it")
    try:
        return ElementTree.fromstring(content)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise UnmaskError(f"{path} is not valid XML: {error}") from error


def _entry(path: Path, tree: ElementTree.Element) -> Entry:
    boxes, classes = [], []
    for index, item in enumerate(tree.findall("object"), 1):
        x0, y0, x1, y1 = (
            number(item.findtext(f"bndbox/{tag}", ""), f"{path}, <{tag}> of object {index}")
            for tag in ("xmin", "ymin", "xmax", "ymax")
        )
        boxes.append((x0, y0, x1, y1))
        classes.append(item.findtext("name", ""))
    width, height = (number(tree.findtext(f"size/{tag}") or 0, f"{path}, <{tag}>") for tag in ("width", "height"))
    # <filename> goes stale when a set is renamed, so the label file's own name comes first.
    stated = PureWindowsPath(tree.findtext("filename", "").strip())
    return Entry(path, path.stem + stated.suffix, [path.stem, stated.stem], boxes, classes, (width, height))
