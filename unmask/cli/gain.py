"""`unmask gain`."""

import sys
from pathlib import Path

from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf

from unmask.cli.building import build, build_analyser, claim_run, optional_names, optional_path
from unmask.cli.rows import method_rows, named
from unmask.conventions import seed_of
from unmask.errors import UnmaskError
from unmask.evaluation.groups import read_csv_groups
from unmask.io.files import cache_file
from unmask.io.ownership import record
from unmask.io.trained import runs_in_each, training_minutes
from unmask.networks.eum import EUM
from unmask.parallel import Shards
from unmask.recognition.bag_of_features import imagenet_trunk
from unmask.recognition.embedding import CACHE, Embedder
from unmask.recognition.gain import OWN_ROWS, GainOptions, check_row_names, measure_gain
from unmask.recognition.people import read_people
from unmask.recognition.recognizers import SCRATCH, trained
from unmask.reports.document import pixels_note
from unmask.reports.gain import gain_table, warnings, write_gain_report
from unmask.reports.gain_answer import headline
from unmask.reports.markdown import table_to_markdown
from unmask.reports.writers import PER_IMAGE, REPORT_FILES


def run(cfg: DictConfig) -> int:
    root = Path(cfg.data.root)
    people = read_people(root, optional_path(cfg.pairs), optional_path(cfg.labels), cfg.seed)
    if not isinstance(cfg.draw_masks, bool | None):
        raise UnmaskError(f"draw_masks= takes true, false or null, not '{cfg.draw_masks}'")
    if cfg.classical and people.packed:
        raise UnmaskError(f"classical=true identifies people, and {root} does not say who is who")
    groups = read_csv_groups(optional_path(cfg.groups), people.names, optional_names(cfg.by))
    rows = method_rows(cfg)
    runs = _robust_runs(cfg, [*OWN_ROWS, *rows])
    check_row_names(rows, runs)
    methods = {name: instantiate(row.config.method) for name, row in rows.items()}
    recognizer = build(cfg.recognizer, device=cfg.device)
    if recognizer.name == SCRATCH:
        raise UnmaskError("recognizer=scratch has random weights; it is only for `unmask train`")
    robust = {name: trained(folder, name, cfg.device, recognizer) for name, folder in runs.items()}
    minutes = {name: row.training_minutes for name, row in rows.items()}
    minutes |= {name: training_minutes(folder) for name, folder in runs.items()}
    eum, notes = _eum(cfg, recognizer.name)
    notes |= pixels_note({name: method.pixels for name, method in methods.items()})
    seed_of(cfg.seed, "")
    shards, output, analyser = Shards(), Path(cfg.output), build_analyser(cfg)
    hariri = imagenet_trunk() if cfg.hariri else None
    options = GainOptions(cfg.draw_masks, cfg.discard_below, cfg.classical, eum, groups, robust, hariri, cfg.grow)
    cache_dir = optional_path(cfg.cache_dir)  # what an interrupted run has done is in there
    if cache_dir:
        cache_file(CACHE, cache_dir)
    with claim_run(cfg, "gain", [*REPORT_FILES, PER_IMAGE, *[CACHE] * (cache_dir is None)]) as claimed:
        claimed.start([x for x in people.paths if isinstance(x, Path)] or [root])
        if cache_dir is None:
            shards.on_main(lambda: [record(output / name) for name in (CACHE, f"{CACHE}-journal")])
        settings = OmegaConf.to_yaml(cfg.detector, resolve=True)
        embedder = Embedder(analyser, cfg.seed, cache_dir or output, settings, cfg.pasted)
        (gain,) = measure_gain(people, methods, [recognizer], embedder, options)
        shards.on_main(lambda: write_gain_report(output, gain, notes, {x: y for x, y in minutes.items() if y}))
    if shards.is_main:
        for table in (gain_table(gain, key) for key in gain.protocols):
            print(f"{table.title}: {table.caption}\n{table_to_markdown(table)}\n")
        for name, text in warnings(gain):
            print(f"{name}: {text}", file=sys.stderr)
        print(f"{headline(gain)}\nReport: {output / 'report.html'}")
    return int(any(not problem.startswith("no face") for problem in gain.problems.values()))


def _robust_runs(cfg: DictConfig, taken: list[str]) -> dict[str, Path]:
    entries, runs = named(cfg.robust), {}
    for (label, text), found in zip(entries, runs_in_each([Path(x) for _, x in entries], taken), strict=True):
        for name, folder in found.items():
            runs[name if label is None else label if folder == Path(text) else f"{label}: {name}"] = folder
    return runs


def _eum(cfg: DictConfig, recognizer: str) -> tuple[EUM, dict[str, str]]:
    """The model, and a note if it has no row."""
    eum = EUM.from_pretrained(cfg.eum_weights)
    if eum.recognizer == recognizer:
        return eum, {}
    problem = f"The EUM was trained for {eum.recognizer}, not {recognizer}."
    if cfg.eum_weights:
        raise UnmaskError(problem)
    advice = "To add its row, run `unmask train experiment=eum` with this recognizer= and pass eum_weights=."
    return eum, {"EUM": f"{problem} {advice}"}
