"""The papers' figures, which `pydynnn.plot` makes public."""

from collections.abc import Callable, Mapping
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from numpy.typing import ArrayLike, NDArray

from pydynnn._axes import axes_or_new, finish_lines
from pydynnn._text import plot_label

_PROFILE_POINTS = 1000
_BOUNDARY_GRID = 200


def profiles(errors: Mapping[str, ArrayLike], ax: Axes | None = None) -> Axes:
    """Draw each trainer's error after every iteration, as in the profiles of `pydynnn.study.Runs`.

    A profile of more than 1,000 iterations is averaged over consecutive blocks.
    """
    ax = axes_or_new(ax)
    for name, values in errors.items():
        profile = np.asarray(values, dtype=float)
        starts = np.arange(0, profile.size, -(-profile.size // _PROFILE_POINTS))
        sizes = np.diff(starts, append=profile.size)
        means = np.add.reduceat(profile, starts) / sizes
        ax.plot(starts + (sizes + 1) / 2, means, label=plot_label(name), linewidth=1)
    ax.set(ylabel="MSE")
    return finish_lines(ax, "Iteration")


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
    from pydynnn.papers import stats  # not at the top, since SciPy takes a second to load

    ranks = stats.friedman(scores, lower_is_better=lower_is_better).ranks
    count = len(ranks)
    gap = stats.critical_difference(count, np.size(next(iter(scores.values()))), alpha=alpha)
    order = sorted(ranks, key=ranks.__getitem__)
    differing = {frozenset(p) for p, value in stats.wilcoxon_holm(scores).items() if value < alpha}
    groups = _groups(order, differing)

    ax = axes_or_new(ax)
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

    ax = axes_or_new(ax)
    regions = codes[labels.size :].reshape(up.size, across.size)
    extent = (across[0], across[-1], up[0], up[-1])
    ax.imshow(regions, origin="lower", extent=extent, aspect="auto", alpha=0.25, **style)
    ax.scatter(points[:, 0], points[:, 1], c=codes[: labels.size], s=6, linewidths=0, **style)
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
