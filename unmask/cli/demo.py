"""`unmask demo`."""

from functools import partial
from pathlib import Path

import numpy as np
from omegaconf import DictConfig

from unmask.cli.building import claim_run
from unmask.conventions import DISCLAIMER, seed_of
from unmask.faces.finder import FaceAnalyser
from unmask.inpainters import load_inpainter
from unmask.io.images import read_pixels, write_png
from unmask.io.portraits import portraits
from unmask.jobs.compare import Comparison, Method, compare_methods
from unmask.jobs.report import ReportOptions

NO_DOWNLOAD = ("psnr", "ssim", "mae", "niqe_face", "iou")


def run(cfg: DictConfig) -> None:
    output, faces, analyser = Path(cfg.output), portraits(), FaceAnalyser()
    report = output / "report"
    methods = {name: Method(partial(load_inpainter, name)) for name in ("gan", "coarse")}
    options = ReportOptions(metrics=NO_DOWNLOAD, examples=1)
    seed_of(cfg.seed, "")
    with claim_run(
        cfg, "demo", ["demo.png", "portraits/*.png", "report/report.*", "report/figure.*", "report/table.tex"]
    ) as claimed:
        claimed.start(fresh=True)
        for name, pixels in faces.items():
            write_png(output / "portraits" / f"{name}.png", pixels)
        comparison = Comparison(output / "portraits", methods, true_masks=False, seed=cfg.seed)
        compare_methods(comparison, report, analyser, options)
        columns = ("pairs/masked", "methods/gan/images", "pairs/clean")
        rows = [np.hstack([read_pixels(report / column / f"{name}.png") for column in columns]) for name in faces]
        write_png(output / "demo.png", np.vstack(rows), generated=True)
    print(f"Masked, unmasked and the original: {output / 'demo.png'}\nScores: {report / 'report.html'}\n{DISCLAIMER}")
