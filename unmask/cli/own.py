"""`method=own` takes its network from the run that trained it."""

from pathlib import Path

from omegaconf import DictConfig, OmegaConf

from unmask.cli.paths import escape_all
from unmask.training.recipes import trained_network


def name_own_network(cfg: DictConfig, config_dir: Path) -> None:
    """Fill in a `method.network` that was left null."""
    weights = OmegaConf.select(cfg, "method.weights")
    is_unnamed = weights and "network" in cfg.method and cfg.method.network is None
    if is_unnamed and (network := trained_network(Path(str(weights)), config_dir)):
        cfg.method.network = escape_all(network) | {"_convert_": "all"}
