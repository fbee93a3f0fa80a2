"""Plots, as SVG whose text the browser sets, so that names in any script show."""

import io
import textwrap
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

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
_LEGEND_LETTERS = 50  # that fit across a figure
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # Okabe and Ito's, for colour blindness


@contextmanager
def _figure(height: float) -> Iterator[Figure]:
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield Figure(figsize=(5.6, height), layout="constrained")


def _svg(figure: Figure, handles: list[Any], names: Collection[str]) -> bytes:
    """The figure grows by its legend, whose long names wrap."""
    columns = 2 if max(map(len, names), default=0) <= _LEGEND_LETTERS // 2 - 5 else 1
    labels = [textwrap.fill(name, _LEGEND_LETTERS) for name in names]
    legend = figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False)
    figure.set_figheight(figure.get_figheight() + legend.get_window_extent().height / figure.dpi)
    file = io.BytesIO()
    figure.savefig(file, format="svg", metadata={"Date": None})
    return file.getvalue()


def scatter(
    points: Mapping[str, tuple[Estimate, Estimate]], x_label: str, y_label: str, muted: Collection[str] = ()
) -> bytes:
    """A marker with its intervals for each name; `muted` names are grey."""
    with _figure(3.5) as figure:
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
        return _svg(figure, handles, points)


def curves(lines: Mapping[str, tuple[ArrayLike, ArrayLike]], x_label: str, y_label: str, log: bool = False) -> bytes:
    """A line for each name, with rates up the side. On `log` axes, rates of zero are left out."""
    with _figure(3.7) as figure:
        axes, handles = figure.add_subplot(xlabel=x_label, ylabel=y_label), []
        for (x, y), colour, dashes in zip(lines.values(), cycle(_COLOURS), cycle(("-", "--", "-.", ":", "-"))):
            handles += axes.plot(x, y, dashes, color=colour)
        if log:
            for axis, scale in ((axes.xaxis, axes.set_xscale), (axes.yaxis, axes.set_yscale)):
                scale("log", nonpositive="mask")
                axis.set_major_formatter(lambda value, _: f"{100 * value:g}%")
                axis.set_minor_formatter("")
        else:
            axes.set_ylim(0, 1.02)
        axes.grid(alpha=0.25)
        return _svg(figure, handles, lines)


def histograms(panels: Mapping[str, Mapping[str, np.ndarray]], x_label: str) -> bytes:
    """A small panel for each name, with the same named samples in each."""
    with _figure(0.6 + 1.15 * -(-len(panels) // 2)) as figure:
        for number, (title, samples) in enumerate(panels.items(), 1):
            axes, handles = figure.add_subplot(-(-len(panels) // 2), 2, number, yticks=[]), []
            axes.set_title(title, fontsize=9)
            axes.tick_params(labelsize=8)
            finite = [values[np.isfinite(values)] for values in samples.values()]
            edges = np.histogram_bin_edges(np.concatenate(finite), 40)
            for values, colour in zip(finite, _COLOURS, strict=False):
                fractions = np.histogram(values, edges)[0] / max(len(values), 1)
                handles.append(axes.stairs(fractions, edges, fill=True, color=colour, alpha=0.55))
        axes.set_xlabel(x_label)
        return _svg(figure, handles, samples)
