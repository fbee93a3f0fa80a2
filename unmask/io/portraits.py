"""Public-domain portraits that installed packages ship: Eileen Collins (NASA) and Grace Hopper (US Navy)."""

import cv2
import skimage.data

from unmask.conventions import Pixels
from unmask.io.extras import package_folder
from unmask.io.images import read_pixels


def portraits() -> dict[str, Pixels]:
    """Each is 256 px square."""
    collins = skimage.data.astronaut()
    hopper = read_pixels(package_folder("matplotlib") / "mpl-data/sample_data/grace_hopper.jpg")
    return {
        "collins": collins[:256, 96:352].copy(),
        "hopper": cv2.resize(hopper[20:440, 55:475], (256, 256), interpolation=cv2.INTER_AREA),
    }
