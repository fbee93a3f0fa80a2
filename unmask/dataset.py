"""Pairs of bare and masked faces, for a training loop of your own."""

from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset
from tqdm import tqdm

from data_synth import draw_mask
from data_synth.landmarks import Points
from unmask.conventions import Mask, Pixels, seed_of
from unmask.errors import UnmaskError, require_type
from unmask.evaluation.pairing import Cases, Folders
from unmask.faces.face import WITHOUT_MASK
from unmask.faces.finder import FaceAnalyser
from unmask.faces.frame import Frame
from unmask.io.files import comparable, find_images
from unmask.io.images import read_pixels
from unmask.io.tables import warn_of
from unmask.training.data.faces import TRIPLE
from unmask.training.data.landmark_tables import read_landmark_tables

LARGEST_SIZE = 4096


class MaskedPairs(Dataset[dict[str, Tensor]]):
    """Each item has `clean` and `masked`, (3, size, size), and `mask`, (1, size, size): floats from 0 to 1.

    `root` holds clean/, masked/ and masks/, as `unmask synth` writes them; or bare faces, which get drawn masks.
    An item is the largest square of its photo that is centred on the mask; if `aligned`, the crop that an `Inpainter`
    is given. `names` says which photo each item is, and `left_out` why a photo is in none.
    """

    def __init__(self, root: str | Path, size: int = 256, aligned: bool = False, seed: int = 0) -> None:
        require_type("root", root, str | Path, "a folder")
        if not (isinstance(size, int) and 1 < size <= LARGEST_SIZE):
            raise UnmaskError(f"size must be a whole number from 2 to {LARGEST_SIZE}, not {size!r}")
        seed_of(seed, "")
        root, self.size, self.aligned, self.seed = Path(root).expanduser(), size, aligned, seed
        clean, masked, masks = (root / name for name in TRIPLE)
        self._drawn = not all(folder.is_dir() for folder in (clean, masked, masks))
        if self._drawn and clean.is_dir():
            raise UnmaskError(f"{root} has clean/ but lacks masked/ or masks/; for drawn masks, name {clean}")
        self._cases = Cases(
            Folders({}, root) if self._drawn else Folders({"masked": masked}, clean, masks, baselines=False)
        )
        self.left_out = {problem.name: problem.reason for problem in self._cases.unmatched}
        self._landmarks = self._find_landmarks(root if self._drawn else clean) if self._drawn or aligned else {}
        self.names = [name for name in self._cases.names if name not in self.left_out]
        if not self.names:
            raise UnmaskError("no photo can be used; {}: {}".format(*next(iter(self.left_out.items()))))
        warn_of(f"photos of {root} that are left out", [f"{name} ({why})" for name, why in self.left_out.items()])

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        """The same on every call. To draw new masks for an epoch, change `seed`."""
        if not hasattr(index, "__index__"):
            raise UnmaskError(f"an index must be a whole number, not {type(index).__name__}")
        name = self.names[index]
        clean, masked, hole = self._read(name)
        frame = Frame.of_landmarks(self._landmarks[name]) if self.aligned else _square_around(hole)
        # Every pixel that the mask reaches is hole, so that outside it the two pictures stay equal.
        mask = frame.crop(hole.astype(np.float32), self.size) > 1e-5
        pictures = (torch.from_numpy(frame.crop(x, self.size)).permute(2, 0, 1) / 255 for x in (clean, masked))
        return dict(zip(("clean", "masked", "mask"), (*pictures, torch.from_numpy(mask)[None].float()), strict=True))

    def _read(self, name: str) -> tuple[Pixels, Pixels, Mask]:
        case = self._cases.read(name)
        assert case.truth is not None
        if case.hole is not None:
            return case.truth, case.rows["masked"], case.hole
        drawn = draw_mask(case.truth, self._landmarks[name], np.random.default_rng(seed_of(self.seed, name)))
        return case.truth, drawn.pixels, drawn.hole

    def _find_landmarks(self, folder: Path) -> dict[str, Points]:
        """From a landmarks*.csv where there is one. Found now, so that loader workers run no network."""
        tables, analyser, found = read_landmark_tables(folder), FaceAnalyser(), {}
        for name, path in tqdm(find_images(folder).items(), "finding faces", leave=False, disable=None):
            try:
                known = tables.get(path.absolute())
                found[comparable(name)] = _bare_face(analyser, path) if known is None else known
            except UnmaskError as error:
                self.left_out[comparable(name)] = str(error)
        return found


def _bare_face(analyser: FaceAnalyser, path: Path) -> Points:
    (found,) = analyser.main_faces([read_pixels(path)])
    if found is None or not found[1].is_upright:
        raise UnmaskError("no upright face was found")
    if WITHOUT_MASK not in (found[0].label, found[1].label):
        raise UnmaskError("its face already wears a mask")
    return found[1].landmarks


def _square_around(hole: Mask) -> Frame:
    left, top, width, height = cv2.boundingRect(hole.view(np.uint8))
    shape, side = np.array(hole.shape[::-1]), min(hole.shape)
    middle = np.array([left + width // 2, top + height // 2]) if width else shape // 2
    return Frame((middle - side // 2).clip(0, shape - side) + (side - 1) / 2, side, 0)
