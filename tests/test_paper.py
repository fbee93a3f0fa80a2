"""The paper's table and figure, and reports on paper and on phones."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from unmask.cli import main
from unmask.evaluation.catalog import METRICS
from unmask.evaluation.cost import Cost, CostCounter
from unmask.evaluation.ranking import best_of
from unmask.evaluation.summary import MethodFacts
from unmask.io.images import read_pixels, write_png
from unmask.recognition.recognizers import Recognizer
from unmask.reporting import ReportOptions, locate_folders, report_folders
from unmask.reports.document import Cell, Table, count
from unmask.reports.markdown import table_to_markdown
from unmask.reports.plots import curves

LONG = "trainer.lr=0.001, task.weights.adversarial=0.05"
ROWS = {"near": 2, "50% & $x_1$": 8, LONG: 32}  # how far off each is in the hole
HOLE = np.pad(np.ones((16, 16), bool), 8)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Twelve flat pictures, each of its own grey, and their report."""
    root = tmp_path_factory.mktemp("paper")
    for number in range(12):
        truth = np.full((32, 32, 3), 10 * number, np.uint8)
        write_png(root / f"masks/{number:03}.png", HOLE)
        for offset in (0, *ROWS.values()):
            write_png(root / f"{offset}/{number:03}.png", truth + np.uint8(offset) * HOLE[..., None])
    facts = MethodFacts(dict.fromkeys(ROWS, 0.05), {"near": Cost(6_500_000, 10.04, 256)}, {LONG: 15})
    folders = locate_folders({name: root / str(x) for name, x in ROWS.items()}, root / "0", root / "masks")
    report_folders(folders, root / "out", ReportOptions(["psnr", "ssim", "mae"], show=["011", "003.jpg"], facts=facts))
    return root


def test_the_best_is_marked_by_its_paired_difference_alone():
    rng = np.random.default_rng(0)
    faces, noise = rng.normal(20, 5, 50), rng.normal(0, 1, 50)
    steady = best_of({"a": faces, "b": faces + 0.1, "c": faces - 9}, METRICS["psnr"])
    assert (steady.methods, steady.runner_up, steady.beats_runner_up) == (["b"], "a", True)
    lucky = best_of({"a": faces, "b": faces + 0.1 + noise - noise.mean()}, METRICS["psnr"])
    assert (lucky.methods, lucky.beats_runner_up, lucky.lead.mean) == (["b"], False, pytest.approx(0.1))
    assert best_of({"a": faces, "b": faces + 0.1}, METRICS["lpips"]).methods == ["a"]
    assert best_of({"a": [1.3] * 12, "b": [0.9] * 11 + [9]}, METRICS["edges"]).methods == ["b"]
    tie, few = (best_of({"a": faces[:n], "b": faces[:n] + x}, METRICS["psnr"]) for n, x in ((50, 0), (9, 5)))
    assert tie.methods == ["a", "b"] and not tie.beats_runner_up and not few.beats_runner_up
    assert best_of({"a": faces, "b": ["no value"] * 50}, METRICS["psnr"]) is None


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_a_cost_counts_what_runs(mode):
    used, network = nn.Conv2d(3, 4, 3, padding=1), nn.Linear(8, 5)
    with mode(), CostCounter() as counter:
        for _ in range(2):
            network(used(torch.zeros(1, 3, 8, 8)))
    flop = 2 * 2 * (8 * 8 * 4 * 27 + 4 * 8 * 8 * 5)
    assert counter.cost(8) == Cost(4 * 27 + 4 + 8 * 5 + 5, pytest.approx(flop / 1e9), 8)
    assert CostCounter().cost(8) is None


def test_a_cost_counts_a_samplers_gradients_too():
    network, x = nn.Linear(8, 5, bias=False).requires_grad_(False), torch.zeros(1, 8, requires_grad=True)
    with CostCounter() as counter:
        torch.autograd.grad(network(x).sum(), x)
    assert counter.flop == 2 * 2 * 8 * 5


def test_the_table_is_one_with_a_row_for_each_method(folder):
    text = (folder / "out/table.tex").read_text()
    rows = [line.split(" & ") for line in text.splitlines() if line.endswith(r"\\")]
    assert text.count(r"\begin{table") == 1 and len(rows) == 1 + len(ROWS) + 1
    assert rows[1][2] == r"\textbf{42.11}" and rows[1][4:] == ["6.5", "10.0", "50.0", r" \\"]
    assert rows[3][4:] == ["", "", "50.0", r"15.0 \\"] and "runner-up" in text


def test_the_figure_has_the_faces_asked_for_down_and_the_methods_across(folder):
    figure = read_pixels(folder / "out/figure.png")[..., 0]
    tile = figure.shape[1] // 5
    middles = figure[[-3 * tile // 2, -tile // 2]][:, tile // 2 :: tile]
    assert middles.tolist() == [[128, *(grey + x for x in ROWS.values()), grey] for grey in (110, 30)]
    assert b"/Type3" not in (folder / "out/figure.pdf").read_bytes()
    assert b"TrainedAlgorithmicMedia" in (folder / "out/figure.png").read_bytes()


def test_show_is_checked_first_and_no_examples_means_no_faces(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    command = ["report", "truth=0", "pred=2", "metrics=mae", "output=other", "overwrite=true"]
    assert main([*command, "show=[003,3]"]) == 2 and "names 3," in capsys.readouterr().err
    assert main([*command, "show=[003]"]) == 0 and Path("other/figure.pdf").exists()
    assert main([*command, "examples=0"]) == 0 and not list(Path("other").glob("figure.*"))


def test_identity_is_the_cosine_on_the_truths_alignment_and_training_against_it_does_not_win(faces, tmp_path):
    truth = faces[0][0]
    for name, pixels in {"truth": truth, "red": truth * np.uint8([1, 0, 0]), "dark": truth // 2, "same": truth}.items():
        write_png(tmp_path / name / "face.png", pixels)
        write_png(tmp_path / name / "wall.png", np.zeros((64, 64, 3), np.uint8))
    recognizer = Recognizer(lambda chips: chips.mean((1, 2)), "colour")
    options = ReportOptions(
        ["identity"], recognizer=recognizer, facts=MethodFacts(trained_against={"same": ["colour"]})
    )
    folders = locate_folders([tmp_path / name for name in ("red", "dark", "same")], tmp_path / "truth")
    summary = report_folders(folders, tmp_path / "out", options)
    red, colour = summary.methods["red"]["identity"], recognizer.chip(*faces[0]).mean((0, 1))
    assert red.mean == pytest.approx(colour[0] / np.linalg.norm(colour), abs=2e-3)
    assert red.undefined == {"no face was found in the truth": 1}
    assert summary.best["identity"].methods == ["dark"] and r"\ddagger" in (tmp_path / "out/table.tex").read_text()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on the PATH")
def test_the_tables_fit_a_two_column_article_unshrunk(folder):
    (folder / "out/paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\renewcommand\resizebox[3]{#3}"
        r"\begin{document}\input{table}\input{report}"
        r"\begin{figure*}\includegraphics{figure.pdf}\end{figure*}\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-draftmode", "paper"]
    done = subprocess.run(command, cwd=folder / "out", capture_output=True, text=True)
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_no_column_is_hidden_on_a_phone_or_on_paper(folder):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto((folder / "out/report.html").as_uri())
        for media, width in (("screen", 320), ("screen", 600), ("screen", 900), ("print", 680), ("print", 500)):
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 800})
            edges = page.eval_on_selector_all("td", "cells => cells.map(x => x.getBoundingClientRect().right)")
            assert len(edges) > 40 and max(edges) <= width, (media, width)


def test_a_long_name_stays_inside_its_plot():
    svg = curves({LONG * 2: ([0, 1], [0, 1]), "short": ([0, 1], [1, 0])}, "x", "y").decode()
    lines = [text for text in re.findall(r">([^<>]+)</text>", svg) if "=" in text]
    assert "".join(lines).replace(" ", "") == LONG.replace(" ", "") * 2 and max(map(len, lines)) <= 50


def test_brackets_match_and_one_face_is_singular():
    cells = [Cell("a"), Cell("1", "[0, 2] N = 3", mark="†"), Cell("1", "[0, 2]"), Cell("1", "N = 3")]
    row = table_to_markdown(Table("", ["", "", "", ""], [cells])).splitlines()[-1]
    assert row == "| a   | 1† (0, 2; N = 3) | 1 (0, 2) | 1 (N = 3) |"
    assert (count(1, "face"), count(1200, "face")) == ("1 face", "1,200 faces")
