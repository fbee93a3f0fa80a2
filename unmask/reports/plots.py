"""Plots, as SVG whose text the browser sets, so that names in any script show."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from unmask.evaluation.statistics import Estimate

type Line = tuple[np.ndarray, np.ndarray]

_BEHIND: list[dict[str, Any]] = [{"color": "#cccccc", "linewidth": 4}, {"color": "#444444", "linestyle": ":"}]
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


def _wrapped(name: str, width: int) -> str:
    return textwrap.fill(name, width, max_lines=4, placeholder=" …")


def _most_lines(labels: Collection[str]) -> int:
    return max(label.count("\n") + 1 for label in labels)


def _svg(figure: Figure, handles: list[Any], names: Collection[str], columns: int = 2) -> bytes:
    """The figure grows by its legend, whose long names wrap."""
    columns = columns if max(map(len, names), default=0) <= _LEGEND_LETTERS // 2 - 5 else 1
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


def curves(lines: Mapping[str, tuple[ArrayLike, ArrayLike]], x_label: str, y_label: str) -> bytes:
    """A line for each name, with rates up the side."""
    with _figure(3.7) as figure:
        axes, handles = figure.add_subplot(xlabel=x_label, ylabel=y_label, ylim=(0, 1.02)), []
        for (x, y), colour, dashes in zip(lines.values(), cycle(_COLOURS), cycle(("-", "--", "-.", ":", "-"))):
            handles += axes.plot(x, y, dashes, color=colour)
        axes.grid(alpha=0.25)
        return _svg(figure, handles, lines)


def intervals(
    rows: Mapping[str, Estimate], kinds: Mapping[str, str], colours: Mapping[str, str], x_label: str
) -> bytes:
    """A point and its interval for each name, one below the other, in per cent, and in the colour of its kind."""
    labels = [_wrapped(name, 34) for name in rows]
    with _figure(0.8 + len(rows) * (0.12 + 0.16 * _most_lines(labels))) as figure:
        axes, handles = figure.add_subplot(xlabel=x_label), {}
        for place, (name, estimate) in enumerate(rows.items()):
            colour = colours[kinds[name]]
            if estimate.interval:
                axes.plot(estimate.interval, (place, place), color=colour, linewidth=2)
            (handles[kinds[name]],) = axes.plot(estimate.mean or 0, place, "o", color=colour)
        axes.axvline(0, color="black", linewidth=1)
        axes.set_yticks(range(len(rows)), labels, fontsize=9)
        axes.set_ylim(len(rows) - 0.5, -0.5)
        axes.xaxis.set_major_formatter(_percent)
        axes.grid(alpha=0.25)
        return _svg(figure, list(handles.values()), handles, columns=3)


def curve_panels(
    lines: Mapping[str, Line],
    colours: Mapping[str, str],
    behind: Mapping[str, Line],
    labels: tuple[str, str],
    log: bool,
) -> bytes:
    """A panel for each of the `lines`, so that none hides another, each over the same one or two grey lines.

    Rates go up the side. With `log`, they go along the bottom too, and both axes are logarithmic down to a mark for 0.
    """
    with _panels(lines, labels, shared=log) as (figure, panels):
        for name, axes in panels.items():
            handles = [axes.plot(*line, **style)[0] for line, style in zip(behind.values(), _BEHIND, strict=False)]
            axes.plot(*lines[name], color=colours[name], linewidth=1.5)
            axes.grid(alpha=0.25)
            if not log:
                _zoom(axes, [lines[name], *behind.values()])
        if log:
            across, up = (np.concatenate(values) for values in zip(*lines.values(), *behind.values(), strict=True))
            _log_rates(axes.xaxis, axes.set_xscale, axes.set_xlim, across)
            _log_rates(axes.yaxis, axes.set_yscale, axes.set_ylim, up)
        return _svg(figure, handles, behind)


def _zoom(axes: Axes, lines: list[Line]) -> None:
    """From the lowest rate to 100%, so that one bad row does not flatten the other panels."""
    span = max(0.05, *(1 - rates.min() for _, rates in lines))
    axes.set(ylim=(1 - 1.06 * span, 1 + 0.06 * span), xticks=[1, *range(5, int(lines[0][0].max()) + 1, 5)])
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(_percent)


def _log_rates(
    axis: Axis, set_scale: Callable[..., None], set_limits: Callable[..., object], rates: np.ndarray
) -> None:
    decades = max(1, math.floor(-np.log10(rates[rates > 1e-9].min(initial=1)) + 1e-9))
    set_scale("symlog", linthresh=10.0**-decades, linscale=0.6 + 0.1 * decades)
    set_limits(-0.25 * 10.0**-decades, 1.2)
    axis.set_ticks([0, *10.0 ** np.arange(0, -decades - 1, -1 - decades // 4)])
    axis.set_major_formatter(_percent)
    axis.minorticks_off()


def _percent(value: float, _: object) -> str:
    return f"{round(100 * value, 9):zg}"


def histograms(samples: Mapping[str, Mapping[str, np.ndarray]], colours: Mapping[str, str], x_label: str) -> bytes:
    """A panel for each name, with two named samples: the first a line in the name's colour, the second filled grey."""
    with _panels(samples, (x_label, ""), shared=False) as (figure, panels):
        for name, axes in panels.items():
            finite = [values[np.isfinite(values)] for values in samples[name].values()]
            edges = np.histogram_bin_edges(np.concatenate(finite), 30)
            first, second = (np.histogram(values, edges)[0] / max(len(values), 1) for values in finite)
            filled = axes.stairs(second, edges, fill=True, color="#cccccc")
            axes.stairs(first, edges, color=colours[name], linewidth=1.5)
            axes.set_yticks([])
        return _svg(figure, [Line2D([], [], color="black"), filled], samples[name])


@contextmanager
def _panels(
    names: Collection[str], labels: tuple[str, str], shared: bool = True
) -> Iterator[tuple[Figure, dict[str, Axes]]]:
    titles, columns = [_wrapped(name, 22) for name in names], min(3, len(names))
    rows = math.ceil(len(names) / columns)
    with _figure(0.4 + rows * (1.35 + 0.15 * _most_lines(titles))) as figure:
        grid = list(figure.subplots(rows, columns, sharex=shared, sharey=shared, squeeze=False).flat)
        for axes, title in zip(grid, titles, strict=False):
            axes.set_title(title, fontsize=9)
            axes.tick_params(labelsize=8, labelbottom=True)
        for axes in grid[len(names) :]:
            axes.remove()
        grid[len(names) - 1 - (len(names) - 1) % columns].set_xlabel(labels[0], fontsize=9)
        figure.supylabel(labels[1], fontsize=9)
        yield figure, dict(zip(names, grid, strict=False))
