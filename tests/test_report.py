import csv
import json
import re
import shutil
from html.parser import HTMLParser
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data

from unmask.cli import main
from unmask.conventions import DISCLAIMER
from unmask.errors import UnmaskError
from unmask.evaluation.groups import read_csv_groups
from unmask.evaluation.pairing import name_methods
from unmask.io import registry
from unmask.io.images import write_png
from unmask.reports import latex, markdown

NAMES = [f"person/{n}" for n in range(12)]
HOLE = np.zeros((64, 64), bool)
HOLE[32:, 16:48] = True
BOTH = ["truth=clean", "pred=[near,far]", "masks=masks"]


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    """Twelve truths, and results that are off in the hole by exactly 2, 8 and 32 levels."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.cached_assets_path", lambda _: tmp_path / "cache")
    monkeypatch.delenv(registry.WEIGHTS_DIR_VARIABLE, raising=False)
    portrait = cv2.resize(data.astronaut(), (128, 128)) // 2
    for n, name in enumerate(NAMES):
        truth = portrait[n : n + 64, 24:88]
        for folder, offset in (("clean", 0), ("near", 2), ("far", 8), ("masked", 32)):
            write_png(Path(folder, f"{name}.png"), truth + np.uint8(offset) * HOLE[..., None])
        write_png(Path("masks", f"{name}.png"), HOLE)


def report(*arguments, status=0, metrics="[psnr,mae]"):
    assert main(["report", "output=out", f"metrics={metrics}", *arguments]) == status
    return json.loads(Path("out/report.json").read_text(), parse_constant=pytest.fail)


def per_image():
    with Path("out/per_image.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_figures_are_the_closed_forms_and_every_file_states_its_terms():
    result = report(*BOTH, "masked=masked", metrics="[hole_psnr,ssim,mae,niqe_face]")
    methods = result["methods"]
    assert list(methods) == ["near", "far", "masked input", "flat fill", "ground truth"]
    assert methods["near"]["hole_psnr"]["mean"] == pytest.approx(20 * np.log10(255 / 2))
    assert methods["near"]["psnr"]["mean"] == pytest.approx(20 * np.log10(255 / 2) + 10 * np.log10(4))
    assert methods["masked input"]["hole_mae"] == {"mean": 32, "n": 12, "interval": [32, 32], "undefined": {}}
    assert result["differences"]["far"]["hole_mae"]["mean"] == 6
    assert list(methods["ground truth"]) == ["niqe_face"]
    assert [row["mae"] for row in per_image() if row["method"] == "far"] == ["2.0"] * 12
    for suffix in ("html", "md", "tex"):
        text = Path(f"out/report.{suffix}").read_text()
        assert all(fact in text for fact in ("N = 12", "42.11", "sigma 1.5", "SHA-256", "torchmetrics", DISCLAIMER))
    sources = re.findall(r'(?:src|href)="([^"]{5})', Path("out/report.html").read_text())
    assert set(sources) == {"data:"} and len(sources) == 1 + 1 + 6 * 5  # icon, plot, faces


def test_suffixes_do_not_matter_and_bad_files_are_named():
    Image.open("near/person/0.png").save("near/person/0.BMP")
    Path("near/person/0.png").unlink()
    Path("near/person/1.png").rename("near/stray.png")
    Path("far/person/2.png").write_text("broken")
    write_png(Path("far/person/3.png"), np.zeros((32, 48, 3), np.uint8))
    write_png(Path("masks/person/4.png"), HOLE[:10])
    result = report(*BOTH, status=1)
    reasons = {problem["name"]: problem["reason"] for problem in result["problems"]}
    expected = {"person/1": "missing from near", "stray": "extra", "person/2": "not a picture"}
    expected |= {"person/3": "48x32", "person/4": "64x10"}
    assert reasons.keys() == expected.keys() and all(expected[name] in reasons[name] for name in reasons)
    assert all(name in Path("out/report.html").read_text() for name in reasons)
    assert result["n"] == result["methods"]["near"]["psnr"]["n"] == result["methods"]["far"]["psnr"]["n"] == 8


def test_identical_pictures_empty_masks_and_tiny_pictures_get_reasons():
    for folder in ("clean", "masks"):
        write_png(Path(folder, "person/0.png"), np.zeros((4, 4, 3), np.uint8))
    scores = report("truth=clean", "pred=clean", "masks=masks", metrics="[psnr,ssim,mae,niqe_face]")["methods"]["clean"]
    assert scores["psnr"]["mean"] is None and scores["psnr"]["undefined"] == {"identical to the truth, so infinite": 12}
    assert scores["ssim"]["mean"] == pytest.approx(1) and scores["ssim"]["n"] == 11
    assert scores["hole_mae"]["undefined"] == {"the mask is empty": 1}
    assert per_image()[0]["psnr"] == "inf" and "ssim: smaller than" in per_image()[0]["notes"]


def test_without_weights_or_truth_the_report_is_written_and_says_what_is_missing():
    result = report("pred=near", "real=clean", metrics="[psnr,fid,niqe_face]")
    assert list(result["methods"]["near"]) == ["niqe_face"]
    assert result["missing"]["psnr"] == "needs truth=" and "weights_dir=" in result["missing"]["fid"]
    assert "Missing: FID" in Path("out/report.html").read_text()
    assert report("pred=near", "real=clean", "overwrite=true", metrics="fid")["missing"].keys() == {"fid"}


def test_set_distances_use_the_truth_or_any_folder(monkeypatch):
    """With mean colour for features, a shift of s levels in a quarter of the picture is 3 (s / 4)^2 away."""
    monkeypatch.setattr(registry, "fetch", lambda *_: Path())
    monkeypatch.setattr("unmask.evaluation.scorer.InceptionFeatures", lambda *_: lambda batch: np.mean(batch, (1, 2)))
    methods = report("truth=clean", "pred=far", metrics="[fid,kid]")["methods"]
    assert list(methods) == ["far"] and methods["far"]["fid"]["mean"] == pytest.approx(12, abs=1e-4)
    methods = report("truth=clean", "pred=far", "real=masked", "overwrite=true", metrics="[fid]")["methods"]
    assert [row["fid"]["mean"] for row in methods.values()] == pytest.approx([108, 192], abs=1e-4)


def test_the_manuals_python_example():
    from unmask.reporting import ReportOptions, locate_folders, report_folders

    found = locate_folders([Path("near")], truth=Path("clean"), masks=Path("masks"))
    summary = report_folders(found, Path("out"), ReportOptions(metrics=["mae"]))
    assert summary.methods["near"]["hole_mae"].mean == 2


def test_rows_take_the_names_given():
    Path("far").rename("far: 1,5 ${x}")
    result = report("truth=clean", "pred={Ours (1.5, full): near, '2024.10':far: 1,5 ${x}}", "masks=masks")
    assert list(result["methods"]) == ["Ours (1.5, full)", "2024.10", "flat fill"]
    assert result["differences"]["2024.10"]["hole_mae"]["mean"] == 6


def test_a_crop_scores_the_square_around_the_hole(monkeypatch):
    """The hole is itself that square here, so the whole of the crop is off by 8 levels."""
    monkeypatch.setattr(registry, "fetch", lambda *_: Path())
    monkeypatch.setattr("unmask.evaluation.scorer.InceptionFeatures", lambda *_: lambda batch: np.mean(batch, (1, 2)))
    write_png(Path("masks/person/0.png"), np.zeros_like(HOLE))
    result = report(*BOTH, "crop=hole", metrics="[mae,fid,edges]", status=1)
    far = {key: estimate["mean"] for key, estimate in result["methods"]["far"].items()}
    assert (far["mae"], far["hole_mae"], far["fid"]) == pytest.approx((8, 8, 3 * 8**2), rel=1e-2)
    assert far["edges"] == pytest.approx(1, abs=1e-3) and result["methods"]["flat fill"]["edges"]["mean"] < 0.01
    assert result["n"] == 11 and "empty" in result["problems"][0]["reason"]
    assert "Crop FID" in Path("out/report.md").read_text()


def test_outputs_of_sample_and_synth_are_understood():
    shutil.copytree("near", "run/images")
    Path("run/results.jsonl").touch()
    for name in NAMES:
        write_png(Path("run/masks", f"{name}.png"), HOLE & (np.arange(64) < 32))
    faces = [{"style": ("cloth", "cup")[n % 2], "wear": "proper", "yaw": -4.0 * n} for n in range(12)]
    lines = [json.dumps({"name": name, "faces": [face]}) for name, face in zip(NAMES, faces, strict=True)]
    Path("results.jsonl").write_text("\n".join([*lines, '{"name": "cut by a ki']))
    result = report("truth=clean", "pred=run", metrics="[psnr,iou,dice]")
    assert list(result["methods"]) == ["run", "masked input", "flat fill"]
    assert [result["methods"]["run"][key]["mean"] for key in ("iou", "dice")] == pytest.approx([1 / 2, 2 / 3])
    assert [group["n"] for group in result["breakdown"]["head turn"].values()] == [4, 4, 4]
    assert list(result["breakdown"]["mask type"]) == ["cloth", "cup"]


def test_names_stay_text():
    name, method = "=1+1 <b>&$x_%|", "<i>a_b|$c^"
    Path("far").rename(method)
    for folder in ("clean", method):
        shutil.copy(f"{folder}/person/0.png", f"{folder}/{name}.png")
    Path("groups.csv").write_text(f"file,<u>\n{name}.jpg,@<s>\n")
    report("truth=clean", f"pred={method}", "groups=groups.csv", "examples=4", metrics="[psnr,niqe_face]")
    parser, tags = HTMLParser(), []
    parser.handle_starttag = lambda tag, _: tags.append(tag)
    parser.feed(Path("out/report.html").read_text())
    assert not {"i", "u", "s", "b"} & set(tags)
    assert (per_image()[0]["name"], per_image()[0]["by <u>"]) == (f"'{name}", "'@<s>")
    assert r"\textless{}i\textgreater{}a\_b\textbar{}\$c\textasciicircum{} &" in Path("out/report.tex").read_text()
    assert r"| \<i\>a\_b\|\$c^ " in Path("out/report.md").read_text()
    assert latex.escape("\\x{}\n[%") == r"\textbackslash{}x\{\} {[}\%"
    assert markdown.escape("![a](b)\n*c*") == r"!\[a\](b) \*c\*"


@pytest.mark.parametrize(
    "text",
    [
        "name,site\nx/a,north\nx/b,south\n",
        "\ufeffsite;File\r\nnorth;x\\a.JPG\r\n\r\nsouth;x\\b.png\r\n;\r\n",
        '"name", "site"\n"x/a", "north"\n"./x/b", south \n',
        "name\tsite\nx/a\tnorth\nx/b\tsouth\nx/unknown\teast",
    ],
)
def test_group_tables_as_people_save_them(text):
    Path("groups.csv").write_bytes(text.encode())
    assert read_csv_groups(Path("groups.csv"), ["x/a", "x/b"]) == {"site": {"x/a": "north", "x/b": "south"}}


def test_many_valued_numbers_become_quartiles():
    Path("groups.csv").write_text("name,age\n" + "".join(f"p{n},{n}\n" for n in range(20)))
    ages = read_csv_groups(Path("groups.csv"), [f"p{n}" for n in range(20)])["age"]
    assert sorted(set(ages.values())) == ["Q1: 0 to 4", "Q2: 5 to 9", "Q3: 10 to 14", "Q4: 15 to 19"]


def test_folders_of_one_name_are_told_apart():
    assert list(name_methods([Path("a/images"), Path("b/images"), Path("b/c")])) == ["a/images", "b/images", "c"]
    with pytest.raises(UnmaskError, match="twice"):
        name_methods([Path("a"), Path("./a")])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["truth=clean"], "pred="),
        (["faces=clean"], "methods="),
        (["faces=clean", "methods=[flat]", "truth=clean"], "either"),
        (["faces=clean", "methods=[flat,gna]"], "no method/gna"),
        (["pred=near", "metrics=[psnr,pnsr]"], "no metric pnsr"),
        (["pred=near", "metrics=[psnr]"], "needs truth="),
        (["pred=near/person", "truth=clean"], "same relative name"),
        (["pred=near", "output=far"], "not empty"),
        (["pred=near", "by=age"], "groups="),
        (["pred=near", "device=gpu"], "device"),
        (["pred=[near,far]", "pred_masks=masks"], "one for each"),
        (["pred={a:near}", "pred_masks={b:masks}"], "rows of pred= are a"),
        (["pred={a:near,a:far}"], "name of its own"),
        (["pred=ours:near", "pred=theirs:far"], "put quotes round"),
        (["pred={near}"], "name of its own"),
        (["pred={flat fill:near}"], "another name"),
        (["pred=near", "crop=hole"], "needs masks="),
        (["pred=near", "masks=masks", "crop=face"], "hole or null"),
        (["pred=near", "masks=masks", "crop=hole", "real=clean"], "no holes"),
        (["faces=clean", "methods=[near]"], "neither a trained model nor a sweep"),
        (["faces=clean", "methods=[runs/a]"], "no folder runs/a"),
        (["faces=clean", "methods=[flat]", "masks=masks", "true_masks=false"], "stay bare"),
    ],
)
def test_mistakes(capsys, arguments, words):
    assert main(["report", *arguments]) == 2
    assert words in capsys.readouterr().err


def test_a_model_fitted_by_the_user_is_used_and_named():
    write_png(Path("faces/portrait.png"), cv2.resize(data.astronaut(), (800, 800)))
    assert main(["fit_niqe", "data.root=[faces,clean]", "output=mine"]) == 0
    result = report("pred=near", "niqe_face_path=mine/model.npz", metrics="niqe_face")
    assert registry.sha256(Path("mine/model.npz"))[:12] in result["weights"]["niqe_face"]


def test_two_processes_write_the_same_report_as_one(two_processes, tmp_path):
    Path("far/person/5.png").write_text("broken")
    report(*BOTH, metrics="[psnr,ssim,niqe_face]", status=1)
    ranks = two_processes("-m", "unmask", "report", *BOTH, "metrics=[psnr,ssim,niqe_face]", cwd=tmp_path, check=False)
    assert [rank.returncode for rank in ranks] == [1, 1], ranks
    (folder,) = Path("outputs").iterdir()
    for name in ("report.json", "per_image.csv"):
        assert (folder / name).read_text() == Path("out", name).read_text()


def test_a_group_is_one_however_it_is_spelt(tmp_path):
    table = tmp_path / "groups.csv"
    table.write_text("sep=;\nname;site;age\na;North;40\nb;north;40,0\n")
    assert read_csv_groups(table, ["a", "b"]) == {"site": {"a": "North", "b": "North"}, "age": {"a": "40", "b": "40"}}
    table.write_text("Photo,,Values\nname,site,age\na,north,40\n")
    with pytest.raises(UnmaskError, match="line 1 alone"):
        read_csv_groups(table, ["a"])
