"""Figures. Each function draws on `ax`, or on a new pyplot figure, and returns the axes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.ticker import StrMethodFormatter
from numpy.typing import ArrayLike, NDArray

from pydynnn._text import plot_label

if TYPE_CHECKING:
    from pydynnn.evaluation import Result

__all__ = ["boundary", "critical_difference", "curve", "curves", "profiles"]

_PROFILE_POINTS = 1000
_BOUNDARY_GRID = 200


def curve(result: Result, ax: Axes | None = None) -> Axes:
    """Draw the windowed accuracy of a `pydynnn.evaluate` result, its baselines and its drifts."""
    ax = _axes(ax)
    ax.plot(result.curve_rows, result.curve, label="model", zorder=3, **_lone(result.curve))
    for name, baseline in result.baselines.items():
        label = plot_label(name).replace("_", " ")
        style = {"linewidth": 0.9, "alpha": 0.7, **_lone(baseline.curve)}
        ax.plot(baseline.curve_rows, baseline.curve, label=label, **style)
    return _finish_curves(ax, result.drifts)


def curves(
    rows: ArrayLike,
    accuracies: Mapping[str, ArrayLike],
    ax: Axes | None = None,
    *,
    drifts: Sequence[int] = (),
) -> Axes:
    """Draw several learners' windowed accuracy on one stream.

    Parameters
    ----------
    rows : array_like
        The rows seen at the end of each window.
    accuracies : mapping
        For each learner, its accuracy in each window.
    drifts : sequence of int
        Rows to mark.
    """
    ax = _axes(ax)
    for name, accuracy in accuracies.items():
        ax.plot(rows, accuracy, label=plot_label(name), linewidth=1.1, **_lone(accuracy))
    return _finish_curves(ax, drifts)


def profiles(errors: Mapping[str, ArrayLike], ax: Axes | None = None) -> Axes:
    """Draw each trainer's error after every iteration, as in the profiles of `pydynnn.study.Runs`.

    A profile of more than 1,000 iterations is averaged over consecutive blocks.
    """
    ax = _axes(ax)
    for name, values in errors.items():
        profile = np.asarray(values, dtype=float)
        starts = np.arange(0, profile.size, -(-profile.size // _PROFILE_POINTS))
        sizes = np.diff(starts, append=profile.size)
        means = np.add.reduceat(profile, starts) / sizes
        ax.plot(starts + (sizes + 1) / 2, means, label=plot_label(name), linewidth=1)
    ax.set(ylabel="MSE")
    return _finish_lines(ax, "Iteration")


def critical_difference(
    scores: Mapping[str, ArrayLike],
    ax: Axes | None = None,
    *,
    alpha: float = 0.05,
    lower_is_better: bool = False,
) -> Axes:
    """Draw learners by mean rank, with a bar over each group that cannot be told apart.

    The bars follow `pydynnn.stats.wilcoxon_holm`. Nemenyi's critical difference is drawn above
    them, for scale.

    Parameters
    ----------
    scores : mapping
        For each of two or more learners, one score per stream.
    alpha : float
        The level of the tests.
    lower_is_better : bool
        Set this for a loss or an error.
    """
    from pydynnn import stats  # SciPy takes a second to load, which the other plots are spared

    ranks = stats.friedman(scores, lower_is_better=lower_is_better).ranks
    count = len(ranks)
    gap = stats.critical_difference(count, np.size(next(iter(scores.values()))), alpha=alpha)
    order = sorted(ranks, key=ranks.__getitem__)
    differing = {frozenset(p) for p, value in stats.wilcoxon_holm(scores).items() if value < alpha}
    groups = _groups(order, differing)

    ax = _axes(ax)
    ax.plot([1, 1 + gap], [-0.7, -0.7], color="0.4", marker="|", linewidth=1)
    ax.text(1, -0.85, f"Nemenyi's critical difference: {gap:.2f}", color="0.4", size="small")
    for level, group in enumerate(groups):
        span = [ranks[group[0]] - 0.03, ranks[group[-1]] + 0.03]  # so that equal ranks show a bar
        ax.plot(span, [level / 2] * 2, color="black", linewidth=4, solid_capstyle="round")
    for place, name in enumerate(reversed(order)):  # so that no stem crosses a label
        depth = len(groups) / 2 + 0.5 + place
        ax.plot([ranks[name]] * 2, [-0.3, depth], "o-", markevery=[1], color="C0", linewidth=1)
        label = f"  {plot_label(name)} ({ranks[name]:.2f})"
        ax.text(ranks[name], depth, label, va="center", backgroundcolor="none")
    title = "Mean rank (1 is best). A thick bar joins what Wilcoxon-Holm cannot tell apart."
    ax.set(xticks=range(1, count + 1), yticks=[], xlabel=title)
    ax.set(xlim=(0.8, max(count, 1 + gap) + 0.2), ylim=(len(groups) / 2 + count, -1.5))
    ax.spines[["left", "right", "top"]].set_visible(False)
    return ax


def boundary(
    predict: Callable[[NDArray[np.float64]], ArrayLike],
    X: ArrayLike,
    y: ArrayLike,
    ax: Axes | None = None,
) -> Axes:
    """Draw rows of two features by their class, over the classes that a model predicts.

    Parameters
    ----------
    predict : callable
        Maps an array of rows to their labels, as a classifier's ``predict`` does.
    X, y : array_like
        The rows, of shape (rows, 2), and their labels.
    """
    points, labels = np.asarray(X, dtype=float), np.asarray(y)
    if labels.ndim != 1 or points.shape != (labels.size, 2) or labels.size == 0:
        raise ValueError("X must have two columns, and y one label for each of its rows")
    across, up = np.linspace(np.nanmin(points, 0), np.nanmax(points, 0), _BOUNDARY_GRID).T
    grid = np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2)
    classes, codes = np.unique(np.append(labels, predict(grid)), return_inverse=True)
    colours = ListedColormap([f"C{code}" for code in range(classes.size)])
    style: dict[str, Any] = {"cmap": colours, "vmin": -0.5, "vmax": classes.size - 0.5}

    ax = _axes(ax)
    regions = codes[labels.size :].reshape(up.size, across.size)
    extent = (across[0], across[-1], up[0], up[-1])
    ax.imshow(regions, origin="lower", extent=extent, aspect="auto", alpha=0.25, **style)
    ax.scatter(points[:, 0], points[:, 1], c=codes[: labels.size], s=6, linewidths=0, **style)
    return ax


def _axes(ax: Axes | None) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt  # picks a backend, so only when asked for a figure

        return plt.subplots(figsize=(8, 4), layout="constrained")[1]
    return ax


def _lone(values: ArrayLike) -> dict[str, Any]:
    """A line of one point needs a marker to be seen."""
    return {"marker": "o"} if np.size(values) == 1 else {}


def _finish_curves(ax: Axes, drifts: Sequence[int]) -> Axes:
    if len(drifts):
        height = ax.get_xaxis_transform()
        ax.vlines(drifts, 0, 1, "0.5", ":", label="drift", transform=height, linewidth=1)
    ax.set(ylabel="Accuracy")
    return _finish_lines(ax, "Rows")


def _finish_lines(ax: Axes, xlabel: str) -> Axes:
    ax.set(xlabel=xlabel)
    ax.margins(x=0.01)
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.spines[["right", "top"]].set_visible(False)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
    return ax


def _groups(order: list[str], differing: set[frozenset[str]]) -> list[list[str]]:
    """Find the longest runs of neighbours among which no pair differs."""
    groups: list[list[str]] = []
    for start in range(len(order)):
        runs = (order[start:stop] for stop in range(len(order), start + 1, -1))
        alike = (r for r in runs if differing.isdisjoint(map(frozenset, combinations(r, 2))))
        group = next(alike, None)
        if group and not (groups and groups[-1][-1] == group[-1]):
            groups.append(group)
    return groups
