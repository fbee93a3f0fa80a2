"""`unmask synth`."""

from pathlib import Path
from typing import Any, cast

from omegaconf import DictConfig, OmegaConf

from unmask.cli.building import build_analyser, folder_options
from unmask.jobs.synth import synthesize_folder
from unmask.jobs.wardrobe import Wardrobe
from unmask.parallel import Shards
from unmask.reports.gallery import SYNTH, summarise


def build_wardrobe(cfg: DictConfig) -> Wardrobe:
    plain = cast(dict[str, Any], OmegaConf.to_container(cfg, resolve=True))
    return Wardrobe.of(plain["style"], plain["wear"], plain["color"], plain["template"])


def run(cfg: DictConfig) -> int:
    wardrobe, analyser = build_wardrobe(cfg), build_analyser(cfg)
    summary = synthesize_folder(cfg.input, cfg.output, cfg.seed, wardrobe, analyser, folder_options(cfg))
    if Shards().is_main:
        print(f"The pairs are in {cfg.output}\n{summarise(Path(cfg.output), SYNTH)}")
    return summary.exit_status
