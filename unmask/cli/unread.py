"""Refuse a setting that nothing would read."""

import re
from collections.abc import Callable, Mapping
from typing import Any, cast

from omegaconf import DictConfig, OmegaConf

from unmask.errors import UnmaskError

type Condition = tuple[Callable[[DictConfig], object], str]

_FACES: Condition = lambda cfg: cfg.faces, "with faces="
_SCENES: Condition = lambda cfg: cfg.scenes_root, "with scenes_root="
_SIZED: Condition = lambda cfg: "smallest_face" in cfg.detector, "by a detector that has it, such as detector=own"
_VERIFIER: Condition = lambda cfg: cfg.model == "verifier", "with model=verifier"
# Keys that a command reads only in some of its uses.
READ_ONLY_IF: dict[str, dict[str, Condition]] = {
    "sample": {"grow": (lambda cfg: cfg.masks is None, "without masks=, since yours are used as they are")},
    "synth": {"smallest_face": _SIZED},
    "gain": {"smallest_face": _SIZED},
    "detect": {
        "segmenter_weights": (
            lambda cfg: not re.search(r"faces\.(detector|any_roll|baselines)\.", cfg.detector._target_),
            "with a detector that does not tell how a mask is worn, such as detector=yunet",
        ),
    },
    "fit_detector": {
        "rounds": (lambda cfg: cfg.model == "boosted", "with model=boosted"),
        "c": (lambda cfg: cfg.model == "svm", "with model=svm"),
        "ridge": _VERIFIER,
        "detector_weights": _VERIFIER,
    },
    "report": {"true_masks": _FACES, "seed": _FACES},
    "label": {"classes": _SCENES, "held_out": _SCENES},
}


def refuse_unread(command: str, cfg: DictConfig, declared: DictConfig) -> None:
    """`declared` is what the command's own files give, with the groups that were chosen."""
    given, known = (cast(dict[str, Any], OmegaConf.to_container(x)) for x in (cfg, declared))
    _compare_keys(given, known, "", set(re.findall(r"\$\{(?:oc\.select:)?([\w.]+)", str(given))))
    for key, (is_read, when) in READ_ONLY_IF.get(command, {}).items():
        if given[key] != known[key] and not is_read(cfg):
            raise UnmaskError(f"{key}= is read only {when}")


def no_such_key(key: str) -> str:
    return f"there is no key '{key}'; --help lists the keys"


def _compare_keys(given: Mapping[str, Any], known: Mapping[str, Any], prefix: str, referred_to: set[str]) -> None:
    if "_target_" in known:  # its keys are arguments, and the target refuses those that it does not take
        return
    for key in known.keys() - given.keys():
        raise UnmaskError(f"{prefix}{key} cannot be deleted; leave it out to get its default")
    for key, value in given.items():
        if key not in known and f"{prefix}{key}" not in referred_to:
            raise UnmaskError(no_such_key(f"{prefix}{key}"))
        if isinstance(value, dict) and isinstance(known.get(key), dict) and key != "classes":  # whose keys are data
            _compare_keys(value, known[key], f"{prefix}{key}.", referred_to)
