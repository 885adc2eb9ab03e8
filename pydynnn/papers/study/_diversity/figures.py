"""The equivalents of the paper's Figures 1 to 3, and the recovery after each drift."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from pydynnn.papers.study._diversity.simulation import AFTER_DRIFT, Scores

_MARGIN = 5  # calm steps shown on either side of a drift's ten
_SHADE = "0.92"


def whole_run_figure(paper: Scores) -> Figure:
    """Draw the AUC at every step, had each choice served throughout."""
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    ax = figure.subplots()
    lines = {
        "best-high": ("high diversity", "-"),
        "best-low": ("low diversity", "-"),
        "best": ("plain BEST", "--"),
        "last": ("plain LAST", ":"),
    }
    for choice, (label, style) in lines.items():
        ax.plot(paper.by_step("auc", choice).mean(0), style, label=label, linewidth=1.3)
    for drift in paper.trial.drifts:
        ax.axvspan(drift - 0.5, drift + AFTER_DRIFT - 0.5, color=_SHADE, zorder=0)
    ax.set(xlabel="Time step (shaded: the ten after a drift)", ylabel="AUC")
    figure.legend(loc="outside upper center", ncols=len(lines), frameon=False)
    return figure


def strategy_figure(paper: Scores, strategy: str) -> Figure:
    """Draw AUC and mean Q around each drift, with `strategy` serving in the calm steps."""
    figure = Figure(figsize=(10, 5), layout="constrained")
    axes = figure.subplots(2, len(paper.trial.drifts), sharex="col", sharey="row")
    for row, (measure, label) in zip(axes, (("auc", "AUC"), ("mean_q", "Mean Q")), strict=True):
        row[0].set_ylabel(label)
        for ax, drift in zip(row, paper.trial.drifts, strict=True):
            steps = np.arange(drift - _MARGIN, drift + AFTER_DRIFT + _MARGIN)
            ax.axvspan(drift - 0.5, drift + AFTER_DRIFT - 0.5, color=_SHADE, zorder=0)
            ax.set_xticks(steps[::_MARGIN])
            for diversity in ("high", "low"):
                values = paper.as_served(measure, strategy, diversity).mean(0)[steps]
                ax.plot(steps, values, "o-", markersize=3, label=f"{diversity} diversity")
    for number, (top, bottom) in enumerate(axes.T, 1):
        top.set_title(f"Drift {number}")
        bottom.set_xlabel("Time step")
    handles = axes[0, 0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside upper center", ncols=2, frameon=False)
    return figure


def recovery_figure(paper: Scores, labels: Mapping[str, str]) -> Figure:
    """Draw the AUC of the labelled choices over the ten steps after each drift."""
    figure = Figure(figsize=(10, 4), layout="constrained")
    axes = figure.subplots(1, len(paper.trial.drifts))
    for drift, ax in enumerate(axes):
        for choice, label in labels.items():
            values = paper.by_concept("auc", choice)[drift].mean(0)[:AFTER_DRIFT]
            ax.plot(values, "o-", markersize=3, linewidth=1.2, label=label)
        ax.set(title=f"Drift {drift + 1}", xlabel="Steps since the drift")
    axes[0].set_ylabel("AUC")
    handles = axes[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside upper center", ncols=3, frameon=False)
    return figure
