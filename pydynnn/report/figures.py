"""The report's figures. They hold none of the user's text, which a browser draws far better."""

from collections.abc import Callable
from typing import Any
from xml.etree.ElementTree import Element

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from pydynnn.report import plots
from pydynnn.report.findings import SCORES, Findings, merged_curve
from pydynnn.report.page import image

_POINTS = 100
_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": "cycler(color=['2563c9', 'e08a1e', '8a94a3', 'b3261e'])",
    "axes.edgecolor": "#aab2bd",
    "axes.grid": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#edf0f4",
    "axes.axisbelow": True,
    "axes.labelcolor": "#1b2430",
    "xtick.color": "#5b6676",
    "ytick.color": "#5b6676",
    "font.size": 9,
    "svg.fonttype": "path",
    "svg.hashsalt": "report",  # the same result gives the same page
    "text.usetex": False,
}


def square(draw: Callable[[Findings, Axes], Axes], result: Findings, description: str) -> Element:
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(4.8, 3.7), layout="constrained")
        draw(result, figure.subplots())
        return image(figure, description)


def over_time(result: Findings, scores: list[str]) -> Element:
    """Draw each score in a panel of its own. "observed" stands for both of the means."""
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(10, 0.5 + 1.9 * len(scores)), layout="constrained")
        panels = figure.subplots(len(scores), sharex=True, squeeze=False)[:, 0]
        for ax, score in zip(panels, scores, strict=True):
            if score == "observed":
                _means(result, ax)
            else:
                plots.curve(result, ax, score=score, points=_POINTS)
            if score == "interval_coverage" and result.nominal_coverage:
                ax.axhline(result.nominal_coverage, linestyle=":", color="0.4", linewidth=1)
            if ax is not panels[-1]:
                ax.set(xlabel="")
        if result.curve_times is not None and result.curve_times.dtype.kind == "M":
            panels[-1].xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
            panels[-1].xaxis.set_major_formatter(lambda row, _: f"{row:,.0f}\n{when(result, row)}")
        figure.align_ylabels()
        titles = (SCORES[score].title if score in SCORES else "means" for score in scores)
        return image(figure, f"Over time: {', '.join(titles)}")


def bands(rows: NDArray[np.float64], dated: bool) -> Element:
    """Draw one of a result's `series`."""
    times, targets, predictions, low, high = rows.T
    times = times.astype("datetime64[s]") if dated else times
    with matplotlib.rc_context(_STYLE | {"date.converter": "concise"}):
        figure = Figure(figsize=(10, 1.9), layout="constrained")
        ax = figure.subplots()
        ax.fill_between(times, low, high, alpha=0.18, linewidth=0)
        ax.plot(times, predictions, "C0", linewidth=1.1)
        ax.plot(times, targets, ".", color="#1b2430", markersize=4)
        ax.margins(x=0.01)
        ax.spines[["right", "top"]].set_visible(False)
        return image(figure, "Targets, forecasts and intervals of one series")


def when(result: Findings, row: float) -> str:
    """Give a row's date, with the time of day in a short stream, or "" if there are no dates."""
    times = result.curve_times
    if times is None or times.dtype.kind != "M":
        return ""
    second = np.interp(row, result.curve_rows, times.astype(np.int64))
    unit: Any = "D" if np.ptp(times) > np.timedelta64(14, "D") else "m"
    return str(np.datetime64(int(second), "s").astype(f"datetime64[{unit}]")).replace("T", " ")


def _means(result: Findings, ax: Axes) -> None:
    rows, predicted = merged_curve(result, "predicted", _POINTS)
    means = {"predicted": predicted, "observed": merged_curve(result, "observed", _POINTS)[1]}
    title = "positive rate" if result.task == "classification" else "mean target"
    plots.curves(rows, means, ax, drifts=result.drifts, score=title)
