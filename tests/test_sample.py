import json
import re
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms

from unmask.cli import main
from unmask.io.images import read_mask, read_pixels, write_png
from unmask.io.results import read_records
from unmask.pipeline import Unmasker


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch, masked):
    monkeypatch.chdir(tmp_path)
    for number in range(5):
        write_png(Path(f"in/{number}.png"), masked[number % 2].pixels[number:].copy())


def results(folder="out"):
    return {record["input"]: record for record in read_records(Path(folder, "results.jsonl"))}


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_photos_as_people_save_them_are_all_unmasked(masked):
    image, root = Image.fromarray(masked[0].pixels), Path("Bob's café, (2024.10) [x]")
    root.mkdir()
    exif = Image.Exif()
    exif[0x0112], exif.get_ifd(0x8825)[1] = 6, "N"
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    image.rotate(90).save(root / "turned.JPG", exif=exif, icc_profile=profile)
    for mode, name in [("L", "grey.png"), ("P", "a.b.gif"), ("RGBA", "alpha.png"), ("CMYK", "alpha.tif")]:
        image.convert(mode).save(root / name)
    for kind, name in [("WEBP", "写真 (1).webp"), ("HEIF", "<b>.heic"), ("PNG", "wrong.jpg")]:
        image.save(root / name, kind)
    cv2.imwrite("deep.png", masked[0].pixels[..., ::-1] * np.uint16(257))
    shutil.move("deep.png", root)
    assert main(["sample", f"input={root}", "output=out"]) == 0
    assert [record["status"] for record in results().values()] == ["ok"] * 9
    for name, record in results().items():
        mask, after = read_mask(f"out/masks/{record['name']}.png"), read_pixels(f"out/images/{record['name']}.png")
        assert mask[masked[0].solid].mean() > 0.95 and (after[~mask] == read_pixels(root / name)[~mask]).all()
    with Image.open("out/images/turned.png") as result:
        assert result.info["icc_profile"] == profile and not result.getexif()
        assert "TrainedAlgorithmicMedia" in result.info["XML:com.adobe.xmp"] and "guess" in result.info["Disclaimer"]
    page = Path("out/index.html").read_text()
    assert "&lt;b&gt;.heic" in page and "<b>.heic" not in page and "never evidence" in page


def test_format_same_writes_each_photos_own_and_report_finds_it(masked):
    for number in range(2):
        Image.fromarray(masked[number].pixels).save(f"in/photo {number}.jpg", quality=70)
    assert main(["sample", "input=in", "output=out", "format=same", "method=flat"]) == 0
    with Image.open("in/photo 0.jpg") as before, Image.open("out/images/photo 0.jpg") as after:
        assert after.quantization == before.quantization
    assert Path("out/images/0.png").exists() and 'href="images/photo%200.jpg"' in Path("out/index.html").read_text()
    assert main(["report", "pred=out", "truth=in", "metrics=[psnr]", "output=report"]) == 0
    assert json.loads(Path("report/report.json").read_text())["n"] == 7


def test_every_input_is_accounted_for_around_a_broken_one(faces, capsys):
    Path("in/cut.png").write_bytes(Path("in/0.png").read_bytes()[:900])
    write_png(Path("in/bare.png"), faces[0][0])
    write_png(Path("in/wall.png"), np.zeros((40, 40, 3), np.uint8))
    assert main(["sample", "input=in", "output=out", "method=coarse"]) == 1
    statuses = {name: record["status"] for name, record in results().items()}
    assert statuses == {f"{n}.png": "ok" for n in range(5)} | {
        "cut.png": "failed",
        "bare.png": "no_mask",
        "wall.png": "no_face",
    }
    assert "cut.png" in capsys.readouterr().err and not Path("out/images/cut.png").exists()


def test_a_face_left_as_too_small_is_reported(capsys):
    assert main(["sample", "input=in/0.png", "output=out", "min_face=500"]) == 0
    assert results()["0.png"]["status"] == "left_masked" and "too small" in capsys.readouterr().out


def test_a_missing_or_wrongly_sized_mask_fails_its_photo_alone(masked):
    for number in (0, 1):
        write_png(Path(f"masks/{number}.png"), masked[0].hole)
    assert main(["sample", "input=in", "masks=masks", "output=out", "method=flat"]) == 1
    assert (read_mask("out/masks/0.png") == masked[0].hole).all()
    assert "256x255" in results()["1.png"]["reason"] and "no mask named 2" in results()["2.png"]["reason"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["input=nowhere"], "no file or folder"),
        (["input=in", "output=in", "overwrite=true"], "could be overwritten"),
        (["input=in/0.png", "output=taken"], "not empty"),
        (["input=in/0.png", "output=taken", "resume=true"], "not empty"),
        (["input=in", "method=gna"], "choose from"),
        (["input=in", "method.weights=in"], "cannot load a Generator"),
        (["input=in", "sed=1"], "no key 'sed'"),
        (["input=in", "format=jpg"], "png or same"),
        (["input=in", "seed=-1"], "seed must be"),
        (["input=in", "grow=-1"], "grow must"),
        (["input=in", "grow=5%"], "grow must"),
    ],
)
def test_a_mistake_gets_one_line_and_harms_nothing(arguments, message, capsys):
    shutil.copytree("in", "taken")
    before = contents(".")
    assert main(["sample", *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and contents(".") == before


def test_an_interrupted_run_resumes_to_the_same_files(monkeypatch):
    command, calls, unmask = ["sample", "input=in", "batch_size=1"], [], Unmasker.unmask
    assert main([*command, "output=whole"]) == 0

    def interrupted(self, requests, samples):
        calls.append(requests)
        if len(calls) == 5:
            raise KeyboardInterrupt
        return unmask(self, requests)

    monkeypatch.setattr(Unmasker, "unmask", interrupted)
    assert main([*command, "output=out"]) == 130 and not Path("out/results.jsonl").exists()
    assert main([*command, "output=out", "resume=true", "seed=1"]) == 2
    assert main([*command, "output=out", "resume=true"]) == 0
    assert len(calls) < 10 and contents("out") == contents("whole")


def test_two_processes_write_what_one_does(two_processes):
    command = ["sample", "input=in", "batch_size=2"]
    two_processes("-m", "unmask", *command, "output=two", cwd=Path.cwd())
    assert main([*command, "output=one"]) == 0
    assert list(results("two")) == list(results("one")) and contents("two").keys() == contents("one").keys()
    for number in range(5):
        one, two = (read_pixels(f"{folder}/images/{number}.png").astype(int) for folder in ("one", "two"))
        assert np.abs(one - two).mean() < 0.05  # the number of threads changes the rounding


def test_synth_writes_exact_pairs_that_depend_on_the_seed_alone(faces):
    shutil.copytree("in", "mixed", ignore=shutil.ignore_patterns("[1-4].png"))
    write_png(Path("mixed/bare.png"), faces[1][0])
    write_png(Path("mixed/wall.png"), np.zeros((40, 40, 3), np.uint8))
    for arguments in (["mixed", "output=out"], ["mixed/bare.png", "output=alone"], ["mixed", "output=other", "seed=1"]):
        assert main(["synth", f"input={arguments[0]}", *arguments[1:]]) == 0
    assert [record["status"] for record in results().values()] == ["already_masked", "ok", "no_face"]
    assert re.findall("<h3>(.*)</h3>", Path("out/index.html").read_text()) == ["wall.png", "0.png", "bare.png"]
    clean, drawn, mask = (
        read_pixels("out/clean/bare.png"),
        read_pixels("out/masked/bare.png"),
        read_mask("out/masks/bare.png"),
    )
    assert (clean == faces[1][0]).all() and (clean[~mask] == drawn[~mask]).all() and 0.05 < mask.mean() < 0.4
    assert np.abs(read_pixels("alone/masked/bare.png") - drawn.astype(int)).mean() < 0.05
    assert (read_pixels("other/masked/bare.png") != drawn).mean() > 0.05


def test_the_demo_ends_in_a_picture_and_a_report(capsys):
    assert main(["demo", "output=out"]) == 0
    assert "out/demo.png" in capsys.readouterr().out and read_pixels("out/demo.png").shape == (512, 768, 3)
    scores = json.loads(Path("out/report/report.json").read_text())["methods"]
    assert scores["gan"]["hole_psnr"]["mean"] > scores["flat fill"]["hole_psnr"]["mean"] + 2
