import json
from pathlib import Path

import numpy as np
import pytest
from skimage import data

from unmask.cli import main
from unmask.io.images import write_png


@pytest.fixture(autouse=True)
def faces(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    portrait = data.astronaut()[:256, 96:352]
    write_png(Path("faces/a.png"), portrait)
    write_png(Path("faces/b.png"), portrait[:, ::-1].copy())
    Path("mine/method").mkdir(parents=True)
    Path("mine/method/own.yaml").write_text("_target_: unmask.inpainters.flat.FlatInpainter\n")


def compare(*arguments):
    status = main(["report", "faces=faces", "metrics=[psnr,iou]", "output=out", "--config-dir", "mine", *arguments])
    return status, json.loads(Path("out/report.json").read_text())


def test_bare_faces_and_methods_become_a_timed_report():
    write_png(Path("faces/wall.png"), np.zeros((64, 64, 3), np.uint8))
    status, report = compare("methods=[flat,own]")
    assert (status, report["n"], [problem["name"] for problem in report["problems"]]) == (1, 2, ["wall"])
    assert list(report["methods"]) == ["flat", "own", "masked input", "flat fill"]
    assert list(report["seconds_per_face"]) == ["flat", "own"]
    assert report["differences"]["own"]["hole_psnr"]["mean"] == 0
    assert report["differences"]["masked input"]["hole_psnr"]["mean"] != 0
    assert "true masks" in report["conventions"]["Masks"] and "iou" in report["missing"]
    assert sum(group["n"] for group in report["breakdown"]["mask type"].values()) == 2


def test_predicted_masks_are_scored_and_old_pairs_never_are(capsys):
    status, report = compare("methods=flat", "true_masks=false")
    assert status == 0 and 0.3 < report["methods"]["flat"]["iou"]["mean"] < 1
    Path("faces/b.png").unlink()
    assert compare("methods=flat", "overwrite=true")[0] == 2
    assert "earlier run" in capsys.readouterr().err
