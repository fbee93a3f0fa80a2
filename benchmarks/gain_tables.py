"""Recognition gain on lfw and mfr2, by dlib and by FaceNet, which nothing is trained against (see gain_judge.py).

PYTHONPATH=PEERS python benchmarks/gain_tables.py data outputs/gain [METHOD ...]
"""

import sys
from pathlib import Path

from gain_judge import facenet

from unmask.cli.building import build_analyser
from unmask.cli.compose import compose_config
from unmask.inpainters import load_inpainter
from unmask.networks.eum import EUM
from unmask.recognition.embedding import Embedder
from unmask.recognition.gain import MASKED_PROBE, GainOptions, measure_gain
from unmask.recognition.people import read_people
from unmask.recognition.protocols import BARE
from unmask.recognition.recognizers import dlib
from unmask.reports.gain import gain_table, write_gain_report
from unmask.reports.markdown import table_to_markdown


def main(data: Path, output: Path, names: list[str]) -> None:
    embedder = Embedder(build_analyser(compose_config("gain")), cache_dir=output)
    methods = {name: load_inpainter(name) for name in names}
    # mfr2's own list has too few impostors for 1% FMR, so every pair of its photos is used.
    for title, pairs in (("mfr2", None), ("lfw", data / "lfw/pairs.txt"), ("lfw", None)):
        options = GainOptions(eum=EUM.from_pretrained(), classical=pairs is None)
        for gain in measure_gain(read_people(data / title, pairs), methods, [dlib(), facenet()], embedder, options):
            name, table = f"{title}-{'listed' if pairs else 'all'}-{gain.recognizer}", gain_table(gain, MASKED_PROBE)
            write_gain_report(output / name, gain, {})
            accuracy = gain.protocols[MASKED_PROBE].rows[BARE].figures["accuracy"]
            print(f"{name}: bare accuracy {accuracy:.2%}. {table.caption}\n{table_to_markdown(table)}\n", flush=True)
        if gain.classical:
            print(gain.classical)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:] or ["gan", "identity"])
