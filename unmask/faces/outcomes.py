"""What can become of a face, in a photo or in a frame of a clip."""

from unmask.faces.face import WITHOUT_MASK, Face
from unmask.faces.finder import FaceAnalysis

UNMASKED, BARE, TOO_SMALL, NO_OUTLINE, OUTSIDE_MASK = "unmasked", "bare", "too_small", "no_outline", "outside_mask"
UNSURE = "unsure"  # of which way is up, or that it is a face at all
LEFT_ON = (TOO_SMALL, NO_OUTLINE, UNSURE)


def is_bare(face: Face, analysis: FaceAnalysis) -> bool:
    """The segmenter looks closer than the detector; it needs to be surer only to overrule "bare"."""
    return analysis.bare_probability > (0.1 if face.label == WITHOUT_MASK else 0.5)
