import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from skimage import data

from unmask.cli import main
from unmask.io.files import CONFIG_DIR
from unmask.io.images import read_pixels, write_png
from unmask.networks.prior import Prior


@pytest.fixture(autouse=True)
def portraits(tmp_path, monkeypatch):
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


def test_runs_and_sweeps_are_rows_and_a_retrained_run_is_run_again(face_tree):
    train = ["train", "experiment=coarse-smoke", f"data.root={face_tree}", "data.cache_dir=cache", "trainer.steps=1"]
    assert main([*train, "--multirun", "trainer.lr=0.001,0.1", "output=sweep"]) == 0
    shutil.copytree("sweep/0", "runs/café (1)")
    names, methods = ["flat", "café (1)", "trainer.lr=0.001", "trainer.lr=0.1"], "methods=[flat,runs/café (1),sweep]"
    first = compare(methods)[1]
    assert list(first["seconds_per_face"]) == names and list(first["training_minutes"]) == names[1:]
    assert list(first["costs"]) == names[1:] and first["costs"][names[1]]["gflop"] > 0
    assert first["methods"][names[1]] == first["methods"][names[2]] != first["methods"][names[3]]

    shutil.copytree("sweep/1/model", "runs/café (1)/model", dirs_exist_ok=True)
    second = compare(methods, "resume=true")[1]
    assert second["methods"][names[1]] == first["methods"][names[3]]
    assert [second["seconds_per_face"][x] == first["seconds_per_face"][x] for x in names] == [True, False, True, True]


def test_ready_holes_are_used_and_what_lies_in_them_is_not_seen():
    hole = np.zeros((256, 256), bool)
    hole[125:175, 90:170] = True
    write_png(Path("faces/b.png"), np.where(hole[..., None], np.uint8(255), read_pixels("faces/a.png")))
    for name in "ab":
        write_png(Path(f"holes/{name}.png"), hole)
    status, report = compare("methods={Ours/GAN:gan}", "masks=holes")
    assert (status, list(report["methods"]), report["hole_share"]) == (0, ["Ours/GAN", "flat fill"], hole.mean())
    assert np.array_equal(*map(read_pixels, Path("out/methods").glob("*/images/*.png")))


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
