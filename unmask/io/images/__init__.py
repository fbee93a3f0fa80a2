"""The only place that reads and writes pictures."""

from unmask.io.images.decoding import ImageSource
from unmask.io.images.masks import read_mask
from unmask.io.images.photo import Photo
from unmask.io.images.png import encode_png
from unmask.io.images.reading import read_photo, read_pixels
from unmask.io.images.writing import encode_thumbnail, own_suffix, write_photo, write_png

__all__ = [
    "ImageSource",
    "Photo",
    "encode_png",
    "encode_thumbnail",
    "own_suffix",
    "read_mask",
    "read_photo",
    "read_pixels",
    "write_photo",
    "write_png",
]
