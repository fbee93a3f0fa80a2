"""`unmask sample`."""

from pathlib import Path

from hydra.utils import instantiate
from omegaconf import DictConfig

from unmask.cli.building import build_analyser, folder_options
from unmask.conventions import DISCLAIMER
from unmask.jobs.sample import unmask_folder
from unmask.parallel import Shards
from unmask.pipeline import Unmasker
from unmask.reports.gallery import SAMPLE, summarise


def run(cfg: DictConfig) -> int:
    unmasker = Unmasker(instantiate(cfg.method), build_analyser(cfg), cfg.grow, cfg.min_face, cfg.expression)
    # Each kind of device draws other noise from the same seed.
    noise = {"device": unmasker.analyser.runtime.device.type} if unmasker.inpainter.is_random else {}
    options = folder_options(cfg, weights_sum=unmasker.weights_sum, **noise)
    summary = unmask_folder(unmasker, cfg.input, cfg.output, cfg.masks, cfg.seed, options, cfg.samples, cfg.format)
    if Shards().is_main:
        print(summarise(Path(cfg.output), SAMPLE))
        print(DISCLAIMER)
    return summary.exit_status
