"""`unmask synth`."""

from pathlib import Path

from omegaconf import DictConfig

from unmask.cli.building import build_analyser, folder_options
from unmask.jobs.synth import synthesize_folder
from unmask.parallel import Shards
from unmask.reports.gallery import SYNTH, summarise


def run(cfg: DictConfig) -> int:
    analyser = build_analyser(cfg)
    summary = synthesize_folder(cfg.input, cfg.output, cfg.seed, cfg.style, cfg.wear, analyser, folder_options(cfg))
    if Shards().is_main:
        print(f"The pairs are in {cfg.output}\n{summarise(Path(cfg.output), SYNTH)}")
    return summary.exit_status
