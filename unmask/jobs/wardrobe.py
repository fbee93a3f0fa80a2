"""The masks that `unmask synth` may put on a face: the user's `style`, `wear`, `color` and `template`."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import ImageColor

from data_synth import STYLES, WEARS, MaskedFace, Template, draw_mask, draw_template
from data_synth.landmarks import Points
from data_synth.lighting import Lighting
from data_synth.prints import Colour
from data_synth.render import STYLE_PROBABILITIES, WEAR_PROBABILITIES
from unmask.conventions import Pixels
from unmask.errors import UnmaskError
from unmask.io.templates import read_templates

type Mix = str | Sequence[str] | Mapping[str, float] | None
_COLOUR_FORMS = "a name such as navy, hex such as #0473e2, [R,G,B] from 0 to 255, or a list of names and hex"


@dataclass(frozen=True)
class Wardrobe:
    styles: Mapping[str, float]  # weights
    wears: Mapping[str, float]
    colours: Sequence[Colour] = ()  # none leaves each style its own
    templates: Mapping[str, Template] = field(default_factory=dict)
    files: Sequence[Path] = ()  # that the templates came from

    @classmethod
    def of(
        cls,
        style: Mix = None,
        wear: Mix = None,
        color: str | Sequence[str | int] | None = None,
        template: str | Path | Sequence[str | Path] | None = None,
    ) -> Wardrobe:
        """From the keys of `unmask synth`. A template is a style, and replaces a drawn one of the same name."""
        sources = [template] if isinstance(template, str | Path) else template or []
        templates, files = read_templates(map(Path, sources))
        usual = dict.fromkeys(templates, 1.0) or dict(zip(STYLES, STYLE_PROBABILITIES, strict=True))
        styles = usual if style is None else _weights("style", style, dict.fromkeys([*templates, *STYLES]))
        if templates and not templates.keys() & styles.keys():
            raise UnmaskError(f"style= names none of the templates, which are {', '.join(templates)}")
        wears = dict(zip(WEARS, WEAR_PROBABILITIES, strict=True)) if wear is None else _weights("wear", wear, WEARS)
        return cls(styles, wears, [] if color is None else _colours(color), templates, files)

    def draw(
        self, pixels: Pixels, landmarks: Points, rng: np.random.Generator, light: Lighting | None = None
    ) -> MaskedFace:
        """One mask. The same `rng` gives the same one whatever the face and its pose."""
        style, wear, place = _pick(self.styles, rng), _pick(self.wears, rng), rng.random()
        colour = self.colours[int(place * len(self.colours))] if self.colours else None
        if style in self.templates:
            return draw_template(pixels, landmarks, rng, self.templates[style], wear, colour, light)
        return draw_mask(pixels, landmarks, rng, style, wear, colour, light)


def _pick(weights: Mapping[str, float], rng: np.random.Generator) -> str:
    """By sorted names, since the order in which a mix was typed is no part of a run's settings."""
    names = sorted(weights)
    bounds = np.cumsum([weights[name] for name in names])
    return names[int(np.searchsorted(bounds / bounds[-1], rng.random(), "right"))]


def _weights(key: str, mix: Mix, choices: Collection[str]) -> dict[str, float]:
    if not isinstance(mix, Mapping):
        mix = Counter(map(str, mix if isinstance(mix, list | tuple) else [mix]))
    for name, weight in mix.items():
        if str(name) not in choices:
            raise UnmaskError(f"{key} must be one of {', '.join(choices)}, not {name}")
        if isinstance(weight, bool) or not isinstance(weight, int | float) or not 0 <= weight < math.inf:
            raise UnmaskError(f"the weight of {name} in {key}= must be a number of 0 or more, not {weight}")
    if not any(mix.values()):
        raise UnmaskError(f"{key}= leaves nothing to choose from; name some of {', '.join(choices)}")
    return {str(name): weight for name, weight in mix.items()}


def _colours(color: object) -> list[Colour]:
    parts = [str(part).strip() for part in (color if isinstance(color, list | tuple) else [color])]
    if levels := re.fullmatch(r"(?:rgb)?\(?(\d{1,3}),(\d{1,3}),(\d{1,3})\)?", ",".join(parts).replace(" ", "")):
        parts = ["rgb({},{},{})".format(*levels.groups())]
    try:
        colours = [
            ImageColor.getrgb(re.sub(r"^(?=[0-9a-fA-F]{6}$)| ", lambda x: "" if x[0] else "#", part)) for part in parts
        ]
    except ValueError:
        colours = []
    if not colours or any(len(colour) != 3 or max(colour) > 255 for colour in colours):
        raise UnmaskError(f"color= takes {_COLOUR_FORMS}; not {','.join(parts) or 'an empty list'}")
    return [(colour[0], colour[1], colour[2]) for colour in colours]
