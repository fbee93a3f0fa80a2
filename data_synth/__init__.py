"""Drawn face masks: (face, landmarks, rng) -> masked face and its exact mask."""

from data_synth.landmarks import head_turn
from data_synth.render import MaskedFace, draw_mask, draw_outline
from data_synth.shapes import STYLES, WEARS

__all__ = ["STYLES", "WEARS", "MaskedFace", "draw_mask", "draw_outline", "head_turn"]
