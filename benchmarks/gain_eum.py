"""The shipped EUM against the masked embedding on lfw, without the fills that make gain_tables.py slow.

python benchmarks/gain_eum.py data/lfw
"""

import sys
from pathlib import Path

import numpy as np
import torch

from unmask.faces.detector import Detector
from unmask.faces.finder import FaceAnalyser
from unmask.networks.eum import EUM
from unmask.recognition.embedding import Embedder, Treatment
from unmask.recognition.people import read_people
from unmask.recognition.protocols import BARE, MASKED, Sides, score_protocol
from unmask.recognition.recognizers import dlib


def main(root: Path) -> None:
    people, embedder = read_people(root), Embedder(FaceAnalyser(Detector(smallest_face=64)))
    treatments = {BARE: Treatment(False), MASKED: Treatment(True)}
    (table,) = embedder.embed(embedder.subjects(people.paths), treatments, [(dlib(), treatments)], None)
    with torch.no_grad():
        table["EUM"] = EUM.from_pretrained()(torch.from_numpy(table[MASKED])).numpy()
    everyone = np.ones(len(people.paths), bool)
    for both in (False, True):
        sides = {row: Sides(x if both else table[BARE], x, table[BARE]) for row, x in table.items()}
        protocol = score_protocol(people, sides, everyone, everyone, both, {})
        errors = ", ".join(f"{name} {row.figures[protocol.main]:.1%}" for name, row in protocol.rows.items())
        interval = "[{:+.1%}, {:+.1%}]".format(*protocol.gains["EUM"].interval)
        print(f"{'Both masked' if both else 'Masked probe'}, FNMR at 1% FMR: {errors}; gain {interval}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
