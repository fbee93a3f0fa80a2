"""Recognition gain on lfw and mfr2: by dlib, and by EdgeFace and FaceNet, which nothing is trained against.

    PYTHONPATH=PEERS python benchmarks/gain_tables.py data outputs/gain [--edgeface FILE] [--methods gan runs/identity]

gain_judge.py says how to fill PEERS. Repeat the command to go on after an interruption.
"""

import argparse
from pathlib import Path

from gain_judge import facenet
from hydra.utils import instantiate

from unmask.cli.building import build_analyser
from unmask.cli.compose import compose_config
from unmask.cli.rows import method_rows
from unmask.networks.eum import EUM
from unmask.recognition.embedding import Embedder
from unmask.recognition.gain import MASKED_PROBE, GainOptions, measure_gain
from unmask.recognition.people import read_people
from unmask.recognition.protocols import BARE
from unmask.recognition.recognizers import dlib, edgeface
from unmask.reports.gain import gain_table, write_gain_report
from unmask.reports.markdown import table_to_markdown

# mfr2's own list has too few impostors for 1% FMR, so every pair of its photos is used.
SETS = {
    "mfr2": ("mfr2", None, False),
    "lfw-worn": ("lfw", None, False),
    "lfw-listed": ("lfw", "lfw/pairs.txt", False),
    "lfw-pasted": ("lfw", None, True),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--edgeface", help="its weights; by default the hub's")
    parser.add_argument("--methods", nargs="*", default=["gan", "identity"], help="names, or runs' folders")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    given = parser.parse_args()
    cfg = compose_config("gain", [f"methods=[{','.join(given.methods)}]"])
    methods = {name: instantiate(row.config.method) for name, row in method_rows(cfg).items()}
    analyser, judges = build_analyser(cfg), [facenet(), edgeface(given.edgeface), dlib()]
    for title in given.sets:
        root, pairs, pasted = SETS[title]
        people = read_people(given.data / root, pairs and given.data / pairs)
        options = GainOptions(eum=EUM.from_pretrained(), classical=not (pairs or pasted))
        embedder = Embedder(analyser, cache_dir=given.output, pasted=pasted)
        for gain in measure_gain(people, methods, judges, embedder, options):
            name, table = f"{title}-{gain.recognizer}", gain_table(gain, MASKED_PROBE)
            write_gain_report(given.output / name, gain, {})
            accuracy = gain.protocols[MASKED_PROBE].rows[BARE].figures["accuracy"]
            print(f"{name}: bare accuracy {accuracy:.2%}. {table.caption}\n{table_to_markdown(table)}\n", flush=True)
        if gain.classical:
            print(gain.classical)


if __name__ == "__main__":
    main()
