"""Plots, as SVG whose text the browser sets, so that names in any script show."""

from __future__ import annotations

import io
import warnings
from collections.abc import Collection, Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from unmask.evaluation.statistics import Estimate

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "unmask",
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # Okabe and Ito's, for colour blindness


def scatter(
    points: Mapping[str, tuple[Estimate, Estimate]], x_label: str, y_label: str, muted: Collection[str] = ()
) -> bytes:
    """A marker with its intervals for each name; `muted` names are grey."""
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(5.6, 3.6 + 0.12 * len(points)), layout="constrained")
        axes, colours = figure.add_subplot(xlabel=x_label, ylabel=y_label), cycle(_COLOURS)
        handles = []
        for (name, (x, y)), marker in zip(points.items(), cycle("osD^vPX")):
            colour = "#777777" if name in muted else next(colours)
            across, up = np.array([[x.mean] * 2, [y.mean] * 2])
            if x.interval:
                axes.plot(x.interval, up, color=colour, linewidth=1)
            if y.interval:
                axes.plot(across, y.interval, color=colour, linewidth=1)
            handles += axes.plot(across[0], up[0], marker, color=colour, markersize=8)
        axes.margins(0.1)
        axes.grid(alpha=0.25)
        figure.legend(handles, list(points), loc="outside lower center", ncols=2, frameon=False)
        file = io.BytesIO()
        figure.savefig(file, format="svg", metadata={"Date": None})
    return file.getvalue()
