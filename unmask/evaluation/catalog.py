"""Every metric's name, needs and convention, stated once."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from unmask.errors import UnmaskError

Score = float | str  # a value, or the reason why there is none
HOLE = "hole_"
MASKED_INPUT, FLAT_FILL, TRUTH = NOT_METHODS = "masked input", "flat fill", "ground truth"  # a report's own rows


class Kind(Enum):
    """What a metric compares a result with; the value is the setting that supplies it."""

    FULL_REFERENCE = "truth="
    EDGES = "truth= and masks="
    IDENTITY = "truth= with faces in it"
    NO_REFERENCE = "nothing"
    DISTRIBUTION = "truth= or real="
    OVERLAP = "masks= and pred_masks="
    TIME = "videos"


@dataclass(frozen=True)
class Metric:
    label: str
    kind: Kind
    higher_is_better: bool
    digits: int
    convention: str
    weights: str | None = None  # its entry in the registry
    ideal: float | None = None  # for a ratio, which is best at this value and is summarised by its median

    @property
    def median(self) -> bool:
        return self.ideal is not None


METRICS = {
    "psnr": Metric(
        "PSNR",
        Kind.FULL_REFERENCE,
        True,
        2,
        "dB over the three channels, peak 255. Where only the hole changes, whole-image PSNR is hole PSNR minus "
        "10 log10(hole fraction), so a looser crop raises it for free.",
    ),
    "ssim": Metric(
        "SSIM",
        Kind.FULL_REFERENCE,
        True,
        4,
        "11 px Gaussian window, sigma 1.5, population covariance, mean of the channels, 5 px border dropped, "
        "no downsampling. The hole value is the mean over windows centred in the hole.",
    ),
    "mae": Metric("MAE", Kind.FULL_REFERENCE, False, 2, "Mean absolute error in levels of 0 to 255."),
    "lpips": Metric(
        "LPIPS-VGG",
        Kind.FULL_REFERENCE,
        False,
        4,
        "Version 0.1 on VGG16, inputs in [-1, 1] at their own size. The hole value is the mean of the spatial map "
        "over the hole. Not comparable with LPIPS-Alex.",
        "vgg16",
    ),
    "edges": Metric(
        "Edge ratio",
        Kind.EDGES,
        True,
        3,
        "At the picture's own size, in grey, after a Gaussian of 1 px: the 95th percentile of the gradient's length "
        "in the hole (eroded by 4 px), result over truth. The median over pictures; 1 is as crisp as the real face.",
        ideal=1,
    ),
    "flicker": Metric(
        "Flicker",
        Kind.TIME,
        False,
        3,
        "The mean size of the second difference in time, in grey levels after a Gaussian of 1 px, inside the true "
        "mask (else the predicted one, else everywhere). Motion adds to it and blur lowers it, so read it beside the "
        "truth's and the edge ratio.",
    ),
    "fid": Metric(
        "FID",
        Kind.DISTRIBUTION,
        False,
        2,
        "2,048 pooled Inception features, TensorFlow 1's bilinear resize to 299 px, matrix root by symmetric "
        "eigendecomposition in float64. Biased at small N by an amount that depends on the method: compare only at "
        "equal N, and read KID beside it.",
        "inception",
    ),
    "kid": Metric(
        "KID",
        Kind.DISTRIBUTION,
        False,
        4,
        "Squared MMD with the cubic kernel on FID's features, over all images rather than subsets, not scaled. "
        "It can be below zero, above all when results share pixels with the set they are compared with.",
        "inception",
    ),
    "fd_dinov2": Metric(
        "FD-DINOv2",
        Kind.DISTRIBUTION,
        False,
        1,
        "FID's formula on the class token of DINOv2 ViT-S/14, antialiased bicubic resize to 224 px. "
        "Not comparable with figures from ViT-L/14.",
        "dinov2",
    ),
    "niqe": Metric(
        "NIQE",
        Kind.NO_REFERENCE,
        False,
        2,
        "On MATLAB's rounded grey, in whole 96 px blocks from the top left, so at 256 px it never sees the chin. "
        "Blocks of one flat tone are left out.",
        "niqe",
    ),
    "niqe_face": Metric(
        "Face-NIQE",
        Kind.NO_REFERENCE,
        False,
        2,
        "NIQE's features, scales in logarithms, in 32 px blocks that cover the whole picture: the mean of each "
        "block's Mahalanobis distance from a model fitted on faces. Not comparable with NIQE.",
    ),
    "brisque": Metric(
        "BRISQUE", Kind.NO_REFERENCE, False, 2, "piq's features with the authors' regressor from LIVE.", "brisque"
    ),
    "identity": Metric(
        "Identity",
        Kind.IDENTITY,
        True,
        3,
        "The cosine between a recogniser's embeddings of the result and of the truth, both aligned by the landmarks of "
        "the truth's main face. Comparable only under one recogniser, and strangers need not score near 0: read it "
        "against the masked input's. Whether a fill helps recognition is for unmask gain to say.",
    ),
    "iou": Metric("IoU", Kind.OVERLAP, True, 3, "Predicted against true mask; 1 when both are empty."),
    "dice": Metric("Dice", Kind.OVERLAP, True, 3, "Predicted against true mask; 1 when both are empty."),
}


def metric_of(key: str) -> Metric:
    """The metric behind a result key such as `psnr` or `hole_psnr`."""
    return METRICS[key.removeprefix(HOLE)]


def label_of(key: str, crop: bool = False) -> str:
    """With `crop`, the metrics that would see the whole picture see the square around the hole."""
    metric = metric_of(key)
    is_cropped = crop and metric.kind in (Kind.FULL_REFERENCE, Kind.NO_REFERENCE, Kind.DISTRIBUTION)
    return ("Hole " if key.startswith(HOLE) else "Crop " * is_cropped) + metric.label


def read_metric_names(names: Sequence[str]) -> list[str]:
    """Known names in the catalog's order. `psnr` and `hole_psnr` each ask for both."""
    asked = {str(name).lower().removeprefix(HOLE) for name in names}
    if not asked or not asked <= set(METRICS):
        problem = f"there is no metric {', '.join(sorted(asked - set(METRICS)))}" if asked else "metrics= is empty"
        raise UnmaskError(f"{problem}; choose from {', '.join(METRICS)}")
    return [name for name in METRICS if name in asked]
