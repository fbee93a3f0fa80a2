"""What the page says of each method."""

_EXPLANATIONS = {
    "gan": "The default: the sharpest face, and always the same one. The only one that takes an expression.",
    "diffusion": "Another face in each draw, which shows how much is guessed. Softer.",
    "coarse": "The average of the faces that would fit: blurred, and the quickest.",
    "identity": "Tuned to suit a face recogniser, not the eye.",
    "ddnm": "A published diffusion sampler (Wang et al. 2023). Slow.",
    "ddrm": "A published diffusion sampler (Kawar et al. 2022), in few steps.",
    "repaint": "A published diffusion sampler (Lugmayr et al. 2022). Very slow.",
    "copaint": "A published diffusion sampler (Zhang et al. 2023). The slowest.",
    "flat": "One colour: the baseline that any method must beat.",
}


def explain(method: str) -> str:
    """Variants such as `ddnm-quick` share their sampler's words."""
    return _EXPLANATIONS.get(method.removesuffix("-quick").removesuffix("-tt"), f"As sample method={method} runs it.")
