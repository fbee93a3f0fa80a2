"""Train the seven mask-robust recipes from EdgeFace for equal time, and give their errors in one table.

    python benchmarks/robust_table.py data outputs/robust --minutes 30 [--edgeface FILE] [--methods identity]

Repeat the command to go on after an interruption. The minutes are the clock's, so leave the machine idle.
"""

import argparse
import json
import sys
from pathlib import Path

from unmask.cli import main as unmask
from unmask.io.trained import training_minutes
from unmask.recognition.protocols import MASKED

RECIPES = ("mtarcface", "mfcosface", "cbam-arcface", "lpd", "dcr", "ltm", "maskinv")
# Every pair of photos is used, since the sets' own lists have too few impostors for 1% FMR.
SETS = {"lfw, pasted": ("lfw", ["pasted=true"]), "lfw, worn": ("lfw", []), "mfr2": ("mfr2", [])}


def run(*arguments):
    if status := unmask(list(arguments)):
        sys.exit(status)


def cell(protocol, row):
    figures = protocol["methods"][row]
    error, interval = figures[protocol["gain_in"]]["mean"], figures.get("gain", {}).get("interval")
    text = f"{100 * error:.1f}" + " (EER)" * (protocol["gain_in"] == "eer")
    return f"{text} [{100 * interval[0]:+z.1f}, {100 * interval[1]:+z.1f}]" if interval else text


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--minutes", type=float, default=30, help="for each recipe")
    parser.add_argument("--edgeface", help="its weights; by default the hub's")
    parser.add_argument("--recipes", nargs="+", default=RECIPES)
    parser.add_argument("--methods", nargs="*", default=[], help="fills to put before each recogniser")
    parser.add_argument("--settings", nargs="*", default=[], help="for every training run, such as trainer.lr=3e-5")
    given = parser.parse_args()
    data, output = given.data, given.output
    edgeface = ["recognizer=edgeface", *[f"recognizer.weights={given.edgeface}"] * bool(given.edgeface)]
    training = [f"data.root=[{data / 'celeba/train'},{data / 'lfw-train'}]", f"trainer.minutes={given.minutes}"]
    training += ["trainer.save_every=200", "trainer.keep=1", "resume=true", *edgeface, *given.settings]
    for name in given.recipes:  # a finished run takes no step, but still refuses other settings
        run("train", f"experiment={name}", f"output={output / name}", *training)

    def gain(title, root, *settings):
        rows = [f"robust=[{','.join(str(output / x) for x in given.recipes)}]", f"methods=[{','.join(given.methods)}]"]
        places = [f"data.root={data / root}", f"output={output / title}", f"cache_dir={output / 'cache'}"]
        run("gain", *rows, *places, *edgeface, "overwrite=true", *settings)
        return json.loads((output / title / "report.json").read_text())["protocols"]["masked_probe"]

    found = [gain(title.replace(", ", "-"), root, *settings) for title, (root, settings) in SETS.items()]
    listed = gain("lfw-listed", "lfw", f"pairs={data / 'lfw/pairs.txt'}")["methods"]
    print("\nFNMR in per cent at 1% FMR. Brackets hold the 95% interval of the gain over EdgeFace, in points.\n")
    print(f"| Recogniser | Minutes | {' | '.join(SETS)} | Bare accuracy on LFW's pairs |\n{'|---' * 6}|")
    for name in (MASKED, *given.recipes):
        minutes = "" if name == MASKED else f"{training_minutes(output / name):.1f}"
        for row in (name, *(fill if name == MASKED else f"{name} after {fill}" for fill in given.methods)):
            title = row if name != MASKED else "EdgeFace" + f" after {row}" * (row != MASKED)
            cells = [
                title,
                minutes,
                *(cell(x, row) for x in found),
                f"{100 * listed[row]['bare_accuracy']['mean']:.2f}",
            ]
            print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
