"""`unmask train`."""

import logging
import re
from typing import Any, cast

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import InstantiationException
from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf

from unmask.cli.compose import Job
from unmask.cli.mistakes import describe_mistake
from unmask.cli.paths import escape_all
from unmask.errors import UnmaskError
from unmask.io.ownership import flatten
from unmask.jobs.train import train
from unmask.parallel import Shards
from unmask.training.recipes import Config, Request


def run(job: Job) -> int:
    is_main, output = Shards().is_main, job.cfg.output
    logging.basicConfig(format="%(message)s")
    logging.getLogger("unmask").setLevel(logging.INFO if is_main else logging.ERROR)
    outcome = train(_request(job), build)
    if is_main:
        print(f"Step {outcome.step}: the model is in {output}/model")
        if not outcome.finished:
            print(f"To go on, repeat the command with output={output} resume=true")
    return 128 + outcome.signal if outcome.signal else 0


def plain(cfg: DictConfig, resolve: bool = True) -> Config:
    return cast(Config, OmegaConf.to_container(cfg, resolve=resolve))


def build(node: Config, *args: Any, **kwargs: Any) -> Any:
    """Instantiate a resolved config. A mistake becomes an `UnmaskError`, which the main process passes to the rest."""
    try:
        return instantiate(escape_all(node), *args, _convert_="all", **kwargs)
    except InstantiationException as error:
        if mistake := describe_mistake(error, "train"):
            raise UnmaskError(mistake) from error
        raise


def _request(job: Job) -> Request:
    keys, choices = list[str](), {}
    for setting in job.settings:
        value = OverridesParser.create().parse_override(setting.override).value()
        if setting.is_group:
            choices[setting.key] = str(value)
        else:
            keys += flatten({setting.key: value})
    texts = flatten(plain(job.cfg, resolve=False))
    links = {key: found[1] for key, text in texts.items() if (found := re.fullmatch(r"\$\{(\w[\w.]*)}", str(text)))}
    return Request(plain(job.cfg), tuple(keys), choices, links)
