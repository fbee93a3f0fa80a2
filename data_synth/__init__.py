"""Drawn face masks: (face, landmarks, rng) -> masked face and its exact mask."""

from data_synth.compositing import MaskedFace
from data_synth.landmarks import head_turn
from data_synth.render import draw_mask, draw_outline
from data_synth.shapes import STYLES, WEARS
from data_synth.templates import CutOut, Template, draw_template

__all__ = [
    "STYLES",
    "WEARS",
    "CutOut",
    "MaskedFace",
    "Template",
    "draw_mask",
    "draw_outline",
    "draw_template",
    "head_turn",
]
