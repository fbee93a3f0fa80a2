"""Which picture a label belongs to."""

from collections import defaultdict
from pathlib import Path

from unmask.annotations.entry import Entry
from unmask.errors import UnmaskError
from unmask.io.files import disk_name, find_images


class Pictures:
    def __init__(self, root: Path) -> None:
        self.root, self.paths = root, find_images(root)
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        for name, path in self.paths.items():
            self._by_stem[disk_name(path.stem)].append(name)

    def has(self, stem: str) -> bool:
        return disk_name(stem) in self._by_stem

    def name_of(self, entry: Entry) -> str:
        """Among pictures of one stem, the one whose path is most like the label's, as in labels/val, images/val."""
        names = next((self._by_stem[disk_name(stem)] for stem in entry.stems if self.has(stem)), [])
        if not names:
            raise UnmaskError(f"{entry.source} labels the picture {entry.picture}, which is not in {self.root}")
        if len(names) == 1:
            return names[0]
        stated = entry.source.absolute().parent / entry.picture
        likeness = {name: _likeness(self.paths[name].absolute(), stated) for name in names}
        best, second = sorted(names, key=likeness.__getitem__, reverse=True)[:2]
        if likeness[best] == likeness[second]:
            raise UnmaskError(
                f"{entry.source} could mean {self.paths[best]} or {self.paths[second]}; name the folder of just one"
            )
        return best


def _likeness(picture: Path, stated: Path) -> tuple[int, bool, bool, int]:
    shared = len(set(picture.parent.parts) & set(stated.parent.parts))
    return shared, picture.name == stated.name, picture.stem == stated.stem, -len(picture.parts)
