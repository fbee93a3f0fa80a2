import json
from pathlib import Path

import numpy as np
import pytest
from skimage import data

from unmask.cli import main
from unmask.io.files import CONFIG_DIR
from unmask.io.images import read_pixels, write_png
from unmask.networks.prior import Prior


@pytest.fixture(autouse=True)
def faces(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    portrait = data.astronaut()[:256, 96:352]
    write_png(Path("faces/a.png"), portrait)
    write_png(Path("faces/b.png"), portrait[:, ::-1].copy())
    Path("mine/method").mkdir(parents=True)
    Path("mine/method/plain.yaml").write_text("_target_: unmask.inpainters.flat.FlatInpainter\n")


def compare(*arguments):
    status = main(["report", "faces=faces", "metrics=[psnr,iou]", "output=out", "--config-dir", "mine", *arguments])
    return status, json.loads(Path("out/report.json").read_text())


def test_bare_faces_and_methods_become_a_timed_report():
    write_png(Path("faces/wall.png"), np.zeros((64, 64, 3), np.uint8))
    status, report = compare("methods=[flat,plain]")
    assert (status, report["n"], [problem["name"] for problem in report["problems"]]) == (1, 2, ["wall"])
    assert list(report["methods"]) == ["flat", "plain", "masked input", "flat fill"]
    assert list(report["seconds_per_face"]) == ["flat", "plain"]
    assert report["differences"]["plain"]["hole_psnr"]["mean"] == 0
    assert report["differences"]["masked input"]["hole_psnr"]["mean"] != 0
    assert "true masks" in report["conventions"]["Masks"] and "iou" in report["missing"]
    assert sum(group["n"] for group in report["breakdown"]["mask type"].values()) == 2


def test_the_report_says_whose_pixels_each_sampler_gave():
    own = (CONFIG_DIR / "method/ddrm-quick.yaml").read_text().replace("draft_noise: ", "draft_noise: 0 # ")
    Path("mine/method/raw.yaml").write_text(own)
    size = Prior.from_pretrained().size
    for more in ([], ["resume=true"]):
        assert compare("methods=[flat,diffusion,raw]", *more)[1]["conventions"]["Pixels"] == (
            f"diffusion: the generator's, after the sampler's {size} px draw. raw: the sampler's own, at {size} px."
        )


def test_predicted_masks_are_scored_and_old_pairs_never_are():
    status, report = compare("methods=flat", "true_masks=false")
    assert status == 0 and 0.3 < report["methods"]["flat"]["iou"]["mean"] < 1
    Path("faces/b.png").unlink()
    status, report = compare("methods=plain", "overwrite=true")
    assert (status, report["n"]) == (0, 1) and not Path("out/methods/flat").exists()


def test_the_pairs_are_those_that_synth_draws():
    compare("methods=flat", "seed=3")
    assert main(["synth", "input=faces", "seed=3", "output=pairs"]) == 0
    for name in ("masked/a.png", "masked/b.png", "masks/a.png"):
        assert Path("pairs", name).read_bytes() == Path("out/pairs", name).read_bytes()


def test_resuming_runs_a_finished_method_again_on_a_changed_photo():
    compare("methods=flat")
    write_png(Path("faces/b.png"), data.astronaut()[:240, 96:352])
    status, report = compare("methods=flat", "resume=true")
    assert (status, report["n"]) == (0, 2) and len(read_pixels("out/methods/flat/images/b.png")) == 240


@pytest.mark.parametrize(
    "arguments",
    [
        ["faces=faces", "methods=flat", "metrics=[pnsr]"],
        ["faces=faces", "methods=flat", "groups=absent.csv"],
        ["pred=out/methods/flat", "truth=out/pairs/clean", "metrics=[psnr]"],
        ["pred=absent"],
    ],
)
def test_a_report_that_cannot_start_or_would_delete_its_input_leaves_the_earlier_one(arguments):
    compare("methods=flat")
    before = set(Path("out").rglob("*"))
    assert main(["report", *arguments, "output=out", "overwrite=true"]) == 2
    assert set(Path("out").rglob("*")) == before
