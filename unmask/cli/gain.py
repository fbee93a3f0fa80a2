"""`unmask gain`."""

import sys
from pathlib import Path

from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf

from unmask.cli.building import build, build_analyser, claim_run, optional_names, optional_path, sample_configs
from unmask.conventions import seed_of
from unmask.errors import UnmaskError
from unmask.evaluation.groups import read_csv_groups
from unmask.io.files import cache_file
from unmask.io.ownership import record
from unmask.networks.eum import EUM
from unmask.parallel import Shards
from unmask.recognition.embedding import CACHE, Embedder
from unmask.recognition.gain import GainOptions, measure_gain
from unmask.recognition.people import read_people
from unmask.reports.document import pixels_note
from unmask.reports.gain import gain_table, warnings, write_gain_report
from unmask.reports.markdown import table_to_markdown
from unmask.reports.writers import PER_IMAGE, REPORT_FILES


def run(cfg: DictConfig) -> int:
    people = read_people(Path(cfg.data.root), optional_path(cfg.pairs), optional_path(cfg.labels), cfg.seed)
    if not isinstance(cfg.draw_masks, bool | None):
        raise UnmaskError(f"draw_masks= takes true, false or null, not '{cfg.draw_masks}'")
    groups = read_csv_groups(optional_path(cfg.groups), people.names, optional_names(cfg.by))
    methods = {name: instantiate(sample.method) for name, sample in sample_configs(cfg).items()}
    recognizer, eum = build(cfg.recognizer, device=cfg.device), EUM.from_pretrained(cfg.eum_weights)
    notes = pixels_note({name: method.pixels for name, method in methods.items()})
    if eum.recognizer != recognizer.name:
        notes["EUM"] = f"The EUM was trained for {eum.recognizer}, not {recognizer.name}."
        if cfg.eum_weights:
            raise UnmaskError(notes["EUM"])
        notes["EUM"] += (
            " To add its row, run `unmask train experiment=eum` with this recognizer= and pass eum_weights=."
        )
    seed_of(cfg.seed, "")
    shards, output, analyser = Shards(), Path(cfg.output), build_analyser(cfg)
    options = GainOptions(cfg.draw_masks, cfg.discard_below, cfg.classical, eum, groups)
    cache_dir = optional_path(cfg.cache_dir)  # what an interrupted run has done is in there
    if cache_dir:
        cache_file(CACHE, cache_dir)
    with claim_run(cfg, "gain", [*REPORT_FILES, PER_IMAGE, *[CACHE] * (cache_dir is None)]) as claimed:
        claimed.start(people.paths)
        if cache_dir is None:
            shards.on_main(lambda: [record(output / name) for name in (CACHE, f"{CACHE}-journal")])
        embedder = Embedder(analyser, cfg.seed, cache_dir or output, OmegaConf.to_yaml(cfg.detector, resolve=True))
        (gain,) = measure_gain(people, methods, [recognizer], embedder, options)
        shards.on_main(lambda: write_gain_report(output, gain, notes))
    if shards.is_main:
        for table in (gain_table(gain, key) for key in gain.protocols):
            print(f"{table.title}: {table.caption}\n{table_to_markdown(table)}\n")
        for name, text in warnings(gain):
            print(f"{name}: {text}", file=sys.stderr)
        print(f"Report: {output / 'report.html'}")
    return int(any(not problem.startswith("no face") for problem in gain.problems.values()))
