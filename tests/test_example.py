import json
import shutil
from pathlib import Path

from unmask.cli import main
from unmask.io.images import read_mask, read_pixels, write_png


def test_a_method_outside_the_repository_joins_sample_report_and_gain(tmp_path, monkeypatch, face_tree, masked):
    shutil.copytree(Path(__file__).parents[1] / "examples/own_method", tmp_path / "mine")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "mine")
    write_png(Path("a.png"), masked[0].pixels)
    own = ["--config-dir", "mine/conf"]

    assert main(["sample", *own, "input=a.png", "method=telea", "method.radius=2", "output=s"]) == 0
    changed = (read_pixels("s/images/a.png") != masked[0].pixels).any(2)
    assert changed[masked[0].hole].mean() > 0.9 and not changed[~read_mask("s/masks/a.png")].any()

    assert main(["report", *own, f"faces={face_tree}/p0", "methods=[telea]", "metrics=[psnr]", "output=r"]) == 0
    rows = json.loads(Path("r/report.json").read_text())["methods"]
    assert rows["telea"]["hole_psnr"]["mean"] > rows["masked input"]["hole_psnr"]["mean"]

    assert main(["gain", *own, f"data.root={face_tree}", "methods=[telea]", "cache_dir=c", "output=g"]) == 0
    assert 0 <= json.loads(Path("g/report.json").read_text())["methods"]["telea"]["eer"]["mean"] <= 1
