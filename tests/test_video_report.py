import csv
import json
from fractions import Fraction

import av
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from unmask.cli import main
from unmask.evaluation.flicker import Flicker
from unmask.io.images import write_png

HOLE = np.pad(np.ones((24, 24), bool), 12)


def grey(level):
    return np.repeat((np.zeros((48, 48)) + level).astype(np.uint8)[..., None], 3, 2)


def film(path, levels):
    """Lossless, in full range, so that a grey level is read as it was written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", Fraction(25), {"qp": "0"}, width=48, height=48, pix_fmt="yuvj420p")
        for level in levels:
            planes = np.vstack([grey(level)[..., 0], np.full((24, 48), 128, np.uint8)])
            file.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuvj420p")))
        file.mux(stream.encode())


def test_flicker_is_zero_for_a_fade_and_twice_the_step_for_a_blink():
    assert list(map(Flicker(), [grey(10 * n) for n in range(4)])) == [None, None, *[pytest.approx(0, abs=1e-4)] * 2]
    assert list(map(Flicker(), [grey(100), grey(107), grey(100)]))[2] == pytest.approx(14, abs=1e-4)


def test_flicker_agrees_with_scipy():
    clip = np.random.default_rng(0).integers(0, 256, (5, 48, 48))
    expected = np.abs(np.diff(gaussian_filter(clip.astype(float), (0, 1, 1)), 2, 0))[:, HOLE].mean(1)
    assert list(map(Flicker(), map(grey, clip), [HOLE] * 5, strict=True))[2:] == pytest.approx(expected, rel=1e-3)


@pytest.fixture
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a", "short"):
        film(tmp_path / f"truth/{name}.mkv", [100] * 6)
        film(tmp_path / f"masks/{name}.mp4", [255 * HOLE] * 6)
        film(tmp_path / f"steady/{name}.mp4", [110] * 6)
        film(tmp_path / f"blinking/{name}.mp4", [90, 110] * (3 if name == "a" else 2))
    return ["report", "pred=[steady,blinking]", "truth=truth", "masks=masks", "output=out"]


def test_clips_are_scored_and_one_of_another_length_is_named(tmp_path, folders, capsys):
    assert main([*folders, "metrics=[flicker,mae,psnr,fid]"]) == 1
    report = json.loads((tmp_path / "out/report.json").read_text())
    means = {row: {key: x["mean"] for key, x in keys.items()} for row, keys in report["methods"].items()}
    assert [means[row]["flicker"] for row in ("steady", "blinking", "ground truth")] == pytest.approx([0, 40, 0])
    assert means["steady"]["hole_mae"] == means["blinking"]["hole_mae"] == 10
    assert means["steady"]["psnr"] == pytest.approx(20 * np.log10(25.5))
    assert "short.mp4 ends after 4 frames" in capsys.readouterr().err
    assert list(report["missing"]) == ["fid"]
    assert "frame 5" in (tmp_path / "out/report.html").read_text()
    with (tmp_path / "out/per_clip.csv").open() as file:
        assert [row["method"] for row in csv.DictReader(file)] == ["steady", "blinking", "ground truth"]


def test_pictures_and_clips_each_get_a_report(tmp_path, folders):
    for folder, level in {"truth": 100, "steady": 103, "blinking": 104, "masks": 255 * HOLE}.items():
        write_png(tmp_path / folder / "photo.png", grey(level))
    main([*folders, "metrics=[mae]"])
    reports = [json.loads((tmp_path / x / "report.json").read_text()) for x in ("out", "out/clips")]
    assert [report["methods"]["steady"]["mae"]["mean"] for report in reports] == [3, 10]


def test_two_files_are_one_clip(tmp_path, folders):
    assert main(["report", "pred=blinking/a.mp4", "truth=truth/short.mkv", "output=out", "metrics=[flicker]"]) == 0
    assert "40.000" in (tmp_path / "out/report.md").read_text()
