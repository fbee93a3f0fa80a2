"""The layouts of training photos: from parsing maps that come with them, or else from the parser."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from unmask.conventions import Pixels
from unmask.devices import Runtime
from unmask.errors import UnmaskError
from unmask.faces.frame import Frame
from unmask.io.files import find_images
from unmask.io.images import read_pixels
from unmask.networks.dinov2 import Dinov2Tokens
from unmask.networks.layouts import UNKNOWN, Part
from unmask.networks.parser import SIZE, Parser

Labeller = Callable[[Pixels, Frame], np.ndarray]

# CelebAMask-HQ's 19 labels. A hat counts as hair, an earring as ear and a necklace as neck.
_LABELS = (
    "BACKGROUND SKIN NOSE GLASSES EYE EYE BROW BROW EAR EAR MOUTH UPPER_LIP LOWER_LIP HAIR HAIR EAR NECK NECK CLOTHES"
)
CELEBAMASK_PARTS = np.array([Part[name] for name in _LABELS.split()], np.uint8)


def find_parsing_maps(root: Path) -> dict[str, Path]:
    """The maps in the folder ROOT-parsing, under their photos' names."""
    folder = Path(f"{root.absolute()}-parsing")
    return find_images(folder) if folder.is_dir() else {}


def read_parsing_map(path: Path, pixels: Pixels) -> np.ndarray:
    """The (H, W) parts of a photo, from a map of CelebAMask-HQ's labels at any scale."""
    levels = read_pixels(path)
    if levels.max() >= len(CELEBAMASK_PARTS) or np.ptp(levels, axis=2).any():
        raise UnmaskError(f"{path} is not a grey picture of CelebAMask-HQ's labels, 0 to 18")
    parts = cv2.resize(CELEBAMASK_PARTS[levels[..., 0]], pixels.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return with_teeth(parts, pixels)


def with_teeth(parts: np.ndarray, pixels: Pixels) -> np.ndarray:
    """Inside the mouth, teeth are what is about as green as the lower lip or more; gums and tongue are red."""
    inside, lip = np.isin(parts, (Part.MOUTH, Part.TEETH)), parts == Part.LOWER_LIP
    if not (inside.any() and lip.any()):
        return parts
    green = cv2.GaussianBlur(pixels[..., 1], (0, 0), np.sqrt(lip.sum()) / 25)
    parts[inside] = np.where(green[inside] > 0.8 * np.median(green[lip]), Part.TEETH, Part.MOUTH)
    return parts


def load_labeller(weights: Path) -> Labeller:
    """From a photo and a face's frame to the photo's (H, W) parts, which are unknown outside that frame."""
    runtime = Runtime()
    parser, tokens = runtime.prepare(Parser.from_pretrained(weights)), runtime.prepare(Dinov2Tokens())

    def label(pixels: Pixels, frame: Frame) -> np.ndarray:
        images = runtime.images([frame.crop(pixels, SIZE, sharp=True)])
        with runtime.inference():
            logits = parser(images, tokens(images))[0].permute(1, 2, 0).contiguous().cpu().numpy()
        parts = cv2.resize(logits, (SIZE, SIZE)).argmax(2).astype(np.uint8)
        flags = cv2.WARP_INVERSE_MAP | cv2.INTER_NEAREST
        parts = cv2.warpAffine(parts, frame.matrix(SIZE), pixels.shape[1::-1], flags=flags, borderValue=(UNKNOWN,))
        return with_teeth(parts, pixels)

    return label
