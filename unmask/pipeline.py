"""Photo -> faces -> holes -> fill -> paste."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import batched
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from PIL import Image

from unmask.conventions import BLANK, Mask, Pixels, to_pixels
from unmask.devices import Runtime
from unmask.errors import UnmaskError, require_type
from unmask.faces.compositing import cut_out, paste
from unmask.faces.detector import Detector
from unmask.faces.face import WITHOUT_MASK, Face
from unmask.faces.finder import FaceAnalyser, Survey
from unmask.faces.holes import Hole, given_holes, predicted_hole, without_overlap
from unmask.faces.outcomes import BARE, NO_OUTLINE, OUTSIDE_MASK, TOO_SMALL, UNMASKED, UNSURE, is_bare
from unmask.faces.transparency import opaque_where_erased, with_backdrop
from unmask.inpainters import Inpainter, load_inpainter
from unmask.io.bundle import Bundle
from unmask.io.files import VIDEO_SUFFIXES
from unmask.io.hub import Pushable
from unmask.io.images import Photo, read_mask, read_photo, write_photo
from unmask.io.images.batches import Batch
from unmask.networks.detector import DetectorNetwork
from unmask.networks.segmenter import Segmenter

if TYPE_CHECKING:
    from unmask.video.unmasking import UnmaskedVideo

MOST_SAMPLES = 64
PHOTOS_AT_ONCE = 16


@dataclass(frozen=True)
class Request:
    photo: Photo
    mask: Mask | None = None  # the user's own, in place of the predicted one
    seed: int = 0

    def __post_init__(self) -> None:
        if self.mask is not None and self.mask.shape != self.photo.pixels.shape[:2]:
            sizes = [f"{shape[1]}x{shape[0]}" for shape in (self.mask.shape, self.photo.pixels.shape)]
            raise UnmaskError("the mask is {} but the photo is {}".format(*sizes))
        if self.mask is not None and self.mask.all():
            raise UnmaskError("the mask covers the whole photo; save the hole in white on black")


@dataclass(frozen=True)
class Result:
    """An unmasked photo. The new pixels are a guess, never evidence of who someone is."""

    photo: Photo
    mask: Mask  # True wherever a pixel may have changed
    faces: list[Face] = field(default_factory=list)
    outcomes: list[str] = field(default_factory=list)  # what was done with each face
    others: list[Pixels] = field(default_factory=list)  # the further draws of `samples=`

    @property
    def disagreement(self) -> np.ndarray:
        """(H, W): the draws' standard deviation in grey levels, which shows how much is guessed."""
        deviation = np.zeros(self.mask.shape, np.float32)
        deviation[self.mask] = np.std([x[self.mask] for x in (self.photo.pixels, *self.others)], 0, np.float32).mean(1)
        return deviation

    @property
    def image(self) -> Image.Image:
        image = Image.fromarray(self.photo.planes)
        tags = {"icc_profile": self.photo.rgb_profile, "dpi": self.photo.dpi}
        image.info.update({key: value for key, value in tags.items() if value})
        return image

    @property
    def tensor(self) -> torch.Tensor:
        """(3, H, W) floats from 0 to 1."""
        return torch.tensor(self.photo.pixels).permute(2, 0, 1) / 255

    def save(self, path: str | Path) -> None:
        """Write in the format that the suffix names, with metadata that says that it is partly generated."""
        require_type("path", path, str | PathLike, "a file's name")
        write_photo(Path(path), self.photo, generated=bool(self.mask.any()))


class Fill(NamedTuple):
    """One draw of one face."""

    source: Pixels
    hidden: Mask  # every face's hole, so that a neighbour's mask is not seen either
    hole: Hole
    canvas: Pixels
    rng: np.random.Generator


class Unmasker(Pushable):
    bundle: Bundle | None = None

    def __init__(
        self,
        inpainter: Inpainter,
        analyser: FaceAnalyser | None = None,
        grow: float | None = None,
        min_face: float = 20,
        expression: str = "auto",
    ) -> None:
        """`grow` is `predicted_hole`'s; faces under `min_face` pixels are left."""
        require_type("the method", inpainter, Inpainter, "an instance of unmask.Inpainter (or use from_pretrained)")
        require_type("analyser", analyser, FaceAnalyser | None, "a FaceAnalyser")
        require_type("min_face", min_face, Real, "a number of pixels")
        require_type("expression", expression, str, "a name")
        if type(inpainter).__call__ is Inpainter.__call__:
            raise UnmaskError(f"{type(inpainter).__name__} must define __call__(images, holes, seeds)")
        analyser = analyser or FaceAnalyser()
        if grow is not None and not (isinstance(grow, int | float) and 0 <= grow <= 1):
            raise UnmaskError(f"grow must lie between 0 and 1, a fraction of the face's size, not {grow}")
        self.inpainter, self.analyser, self.grow, self.min_face = inpainter, analyser, grow, min_face
        inpainter.set_expression(expression)
        self.weights_sum = inpainter.weights_sum()  # before `prepare` rounds them for this device
        inpainter.prepare(analyser.runtime)

    @classmethod
    def from_pretrained(
        cls,
        weights: str | Path | None = None,
        method: str | Inpainter | None = None,
        device: str = "auto",
        **options: Any,
    ) -> Unmasker:
        """The shipped models, or a folder or the hub's `owner/name` that holds the method's model or a saved Unmasker.

        `method` is a name, or an `Inpainter` of your own. `options` are `detector_weights`, `segmenter_weights`,
        `grow`, `min_face`, `expression` and the method's own.
        """
        require_type("method", method, str | Inpainter | None, "a name or an instance of unmask.Inpainter")
        for key, value in (options | {"weights": weights}).items():
            if key.endswith("weights"):
                require_type(key, value, str | Path | None, "a folder or the hub's owner/name")
        saved = Bundle.find(weights) if weights else None
        if saved and method not in (None, saved.method):
            raise UnmaskError(f"{weights} was saved with the method {saved.method}, not {method}")
        start = saved or Bundle(method if isinstance(method, str) else "gan", {"weights": weights} if weights else {})
        bundle, runtime = Bundle(start.method, start.options | options), Runtime(device)
        rest = dict(bundle.options)
        detector = Detector(rest.pop("detector_weights", None), runtime=runtime)
        analyser = FaceAnalyser(detector, rest.pop("segmenter_weights", None), runtime)
        own = {key: rest.pop(key) for key in ("grow", "min_face", "expression") if key in rest}
        if isinstance(method, Inpainter):
            if rest:
                raise UnmaskError(f"an Inpainter of your own takes its settings when you make it: {', '.join(rest)}")
            return cls(method, analyser, **own)
        unmasker = cls(load_inpainter(bundle.method, **rest), analyser, **own)
        unmasker.bundle = bundle
        return unmasker

    def save_pretrained(self, target: str | Path, overwrite: bool = False) -> None:
        """Write the method's settings and every model that it runs, to a folder or `hf://owner/name`."""
        require_type("target", target, str | Path, "a folder")
        if self.bundle is None:
            raise UnmaskError("only a named method from `from_pretrained` can be saved; save the models one by one")
        # Those in memory have been folded and rounded for this machine, so they are read again.
        readers: dict[str, Any] = {"detector_weights": DetectorNetwork, "segmenter_weights": Segmenter}
        models = {key: kind.from_pretrained(self.bundle.options.get(key)) for key, kind in readers.items()}
        self.bundle.save(target, self.inpainter.models() | models, overwrite)

    def __call__(self, image: Any, mask: Any = None, seed: int = 0, samples: int = 1) -> Any:
        """Unmask a file, a PIL image, an array or a CHW tensor. A list or an NCHW tensor gives a list of results.

        A `mask` (white is the hole), one for all or one for each, replaces the predicted one. A video file gives what
        `video` does.
        """
        if isinstance(image, str | Path) and Path(image).suffix.lower() in VIDEO_SUFFIXES and samples == 1:
            return self.video(image, mask, seed)
        if not isinstance(seed, Integral) or seed < 0:
            raise UnmaskError(f"seed must be a whole number from 0, not {seed!r}")
        images = Batch.of(image, "image")
        pairs = zip(images.read(read_photo), images.masks(mask).read_given(read_mask), strict=True)
        chunks = batched((Request(photo, hole, seed) for photo, hole in pairs), PHOTOS_AT_ONCE, strict=False)
        results = [result for chunk in chunks for result in self.unmask(chunk, samples)]
        return results[0] if images.is_single else results

    def video(self, path: str | Path, mask: str | Path | None = None, seed: int = 0) -> UnmaskedVideo:
        """A clip, to `save` or iterate over. A `mask` is a video too, white on the hole."""
        from unmask.video.unmasking import UnmaskedVideo  # photos need not wait for FFmpeg and SciPy to load

        masks = None if mask is None else Path(mask)
        return UnmaskedVideo(Path(path), self.inpainter, self.analyser, self.grow, self.min_face, masks, seed)

    def check_samples(self, samples: int) -> None:
        if not isinstance(samples, int) or not 1 <= samples <= MOST_SAMPLES:
            raise UnmaskError(f"samples must be a whole number from 1 to {MOST_SAMPLES}, not {samples}")
        if samples > 1 and not self.inpainter.is_random:
            raise UnmaskError("this method gives the same face each time; for samples=, use method=diffusion")

    def unmask(self, requests: Sequence[Request], samples: int = 1) -> list[Result]:
        """Many photos at once, their faces batched together."""
        self.check_samples(samples)
        surveys = self.analyser.survey([_visible(request) for request in requests], self.min_face)
        results, work = [], defaultdict[int, list[Fill]](list)  # by the size of their crops
        for request, survey in zip(requests, surveys, strict=True):
            faces, outcomes, holes = self.plan(request, survey)
            photo, hidden = request.photo, np.zeros(request.photo.pixels.shape[:2], bool)
            for hole in holes:
                hidden[hole.region] |= hole.opacity > 0
            source = with_backdrop(photo, hidden) if holes else photo.pixels
            draws = [photo.pixels.copy() for _ in range(samples)] if holes else [photo.pixels]
            for number, hole in enumerate(holes):
                for draw, canvas in enumerate(draws):
                    rng = np.random.default_rng([request.seed, number, draw])
                    work[self.inpainter.size_for(hole.frame)].append(Fill(source, hidden, hole, canvas, rng))
            if photo.alpha is not None and request.mask is not None:
                photo = replace(photo, alpha=opaque_where_erased(photo.alpha, request.mask))
            results.append(Result(replace(photo, pixels=draws[0]), hidden, faces, outcomes, draws[1:]))
        step = self.inpainter.batch_size if self.analyser.runtime.tuned else 1
        for size, fills in work.items():
            for batch in batched(fills, step, strict=False):
                self.fill(batch, size)
        return results

    def fill(self, batch: Sequence[Fill], size: int) -> None:
        inpainter, runtime = self.inpainter, self.analyser.runtime
        cuts = [cut_out(face.source, face.hidden, face.hole.frame, size) for face in batch]
        gaps = torch.from_numpy(np.stack([gap for _, gap in cuts]))[:, None].to(runtime.device).float()
        images = runtime.images([crop for crop, _ in cuts]) * (1 - gaps)
        fills = inpainter(images, gaps, [int(face.rng.integers(2**63)) for face in batch])
        require_type(f"what {type(inpainter).__name__} gives", fills, torch.Tensor, "a tensor")
        if fills.shape != images.shape or not fills.sum().isfinite():
            raise UnmaskError(f"{type(inpainter).__name__} gave NaN or the wrong shape, {tuple(fills.shape)}")
        for face, fill in zip(batch, to_pixels(fills), strict=True):
            paste(face.canvas, fill, face.hole, face.source, face.hidden, face.rng)

    def plan(self, request: Request, survey: Survey) -> tuple[list[Face], list[str], list[Hole]]:
        """The faces, what becomes of each, and the holes to fill."""
        faces = [face for face, _ in survey]
        read = [(index, analysis) for index, (_, analysis) in enumerate(survey) if analysis]
        if request.mask is not None:
            owned = given_holes(request.mask, [analysis for _, analysis in read], self.inpainter.frame)
            filled = {read[place][0] for place, _ in owned if place is not None}
            outcomes = [UNMASKED if index in filled else OUTSIDE_MASK for index in range(len(faces))]
            return faces, outcomes, [hole for _, hole in owned]
        outcomes, holes, masked = [BARE if face.label == WITHOUT_MASK else TOO_SMALL for face in faces], [], []
        for index, analysis in read:
            seems_bare = faces[index].label == WITHOUT_MASK
            if is_bare(faces[index], analysis):
                faces[index], outcomes[index] = faces[index] if seems_bare else analysis.relabel(faces[index]), BARE
                continue
            if not analysis.is_upright:
                outcomes[index] = BARE if seems_bare else UNSURE
                continue
            hole = predicted_hole(analysis, request.photo.pixels.shape, self.grow, self.inpainter.frame)
            if hole and seems_bare:
                faces[index] = analysis.relabel(faces[index])
            outcomes[index] = UNMASKED if hole else BARE if seems_bare else NO_OUTLINE
            if hole:
                holes.append(hole)
                masked.append(analysis)
        return faces, outcomes, without_overlap(holes, masked)


def _visible(request: Request) -> Pixels:
    """With a user's mask, not even the alignment may depend on the pixels under it."""
    if request.mask is None:
        return request.photo.visible_pixels
    pixels = request.photo.visible_pixels.copy()
    pixels[request.mask] = BLANK
    return pixels
