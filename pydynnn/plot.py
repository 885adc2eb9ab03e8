"""Figures. Each function draws on `ax`, or on a new pyplot figure, and returns the axes."""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.ticker import StrMethodFormatter
from numpy.typing import ArrayLike, NDArray

from pydynnn import _checks
from pydynnn._text import plot_label
from pydynnn.evaluation.result import SCORES, Result, merged_curve

__all__ = [
    "boundary",
    "calibration",
    "critical_difference",
    "curve",
    "curves",
    "precision_recall",
    "profiles",
]

_PROFILE_POINTS = 1000
_BOUNDARY_GRID = 200


def curve(
    result: Result, ax: Axes | None = None, *, score: str | None = None, points: int | None = None
) -> Axes:
    """Draw a score of a `pydynnn.evaluate` result over time, with its baselines and its drifts.

    Parameters
    ----------
    score : str, optional
        A key of ``result.curves``. By default the accuracy, or a regressor's RMSE.
    points : int, optional
        Merge neighbouring windows until at most this many remain, for a calmer line.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import pydynnn as dn
    >>> result = dn.evaluate(dn.StreamClassifier(), dn.streams.SEA(rows=2000), warmup=100)
    >>> curve(result, score="log_loss").get_ylabel()
    'Log loss'
    """
    default = "accuracy" if result.task == "classification" else "rmse"
    score = _checks.choice("score", score or default, result.curves or [default])
    if points is not None:
        points = _checks.whole("points", points, 1)
    ax = _axes(ax)
    rows, values = merged_curve(result, score, points)
    ax.plot(rows, values, label="model", zorder=3, **_lone(values))
    for name, baseline in result.baselines.items():
        if score in baseline.curves or score == default:
            rows, values = merged_curve(baseline, score, points)
            style = {"linewidth": 0.9, "alpha": 0.7, **_lone(values)}
            ax.plot(rows, values, label=plot_label(name).replace("_", " "), **style)
    if result.detected_drifts:
        top = [1] * len(result.detected_drifts)
        marks: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "clip_on": False}
        ax.scatter(
            result.detected_drifts, top, 18, "C3", marker="v", label="drift signalled", **marks
        )
    return _finish_curves(ax, result.drifts, score)


def curves(
    rows: ArrayLike,
    accuracies: Mapping[str, ArrayLike],
    ax: Axes | None = None,
    *,
    drifts: Sequence[int] = (),
    score: str = "accuracy",
) -> Axes:
    """Draw several learners' windowed accuracy, or another score, on one stream.

    Parameters
    ----------
    rows : array_like
        The rows seen at the end of each window.
    accuracies : mapping
        For each learner, its score in each window.
    drifts : sequence of int
        Rows to mark.
    score : str
        The score's name, for the axis.

    Returns
    -------
    Axes
    """
    ax = _axes(ax)
    for name, accuracy in accuracies.items():
        ax.plot(rows, accuracy, label=plot_label(name), linewidth=1.1, **_lone(accuracy))
    return _finish_curves(ax, drifts, score)


def calibration(result: Result, ax: Axes | None = None) -> Axes:
    """Draw how often something happened against the probability that a classifier gave it.

    Points on the diagonal mean that the probabilities can be taken at their word. The bars are
    95 % Wilson intervals. For a regressor, it draws a sample of targets against predictions.

    Returns
    -------
    Axes
    """
    if result.sample is not None:
        return _targets_against_predictions(result.sample, _axes(ax))
    if not result.calibration:
        raise ValueError("a calibration plot needs a result with probabilities")
    rows, predicted, observed = _fields(result.calibration, "rows", "predicted", "observed")
    shrink = 1 + 1.96**2 / rows
    middle = (observed + (shrink - 1) / 2) / shrink
    reach = 1.96 * np.sqrt(observed * (1 - observed) / rows + (0.98 / rows) ** 2) / shrink
    ax = _axes(ax)
    top = min(1.12 * max(predicted.max(), (middle + reach).max()), 1.02)
    ax.plot([0, top], [0, top], ":", color="0.5", linewidth=1)
    ax.vlines(predicted, middle - reach, middle + reach, "C0", linewidth=1, alpha=0.5)
    ax.plot(predicted, observed, "o-", color="C0", markersize=4)
    of_top = result.positive is None
    ax.set(xlabel="Probability of the predicted class" if of_top else "Predicted probability")
    ax.set(ylabel="Share right" if of_top else "Observed rate", xlim=(0, top), ylim=(0, top))
    ax.spines[["right", "top"]].set_visible(False)
    return ax


def _targets_against_predictions(sample: NDArray[np.float64], ax: Axes) -> Axes:
    targets, predictions = sample.T
    ax.scatter(predictions, targets, s=8, alpha=0.35, linewidths=0)
    ends = [min(ax.get_xlim()[0], ax.get_ylim()[0]), max(ax.get_xlim()[1], ax.get_ylim()[1])]
    ax.plot(ends, ends, ":", color="0.4", linewidth=1)
    ax.set(xlabel="Prediction", ylabel="Target", xlim=ends, ylim=ends)
    ax.spines[["right", "top"]].set_visible(False)
    return ax


def precision_recall(result: Result, ax: Axes | None = None) -> Axes:
    """Draw a two-class result's precision against its recall, over the level of chance.

    Returns
    -------
    Axes
    """
    if not result.precision_recall:
        raise ValueError("a precision-recall plot needs a result with probabilities of two classes")
    recall, precision = _fields(result.precision_recall, "recall", "precision")
    ax = _axes(ax)
    ax.plot(np.append(0, recall), np.append(precision[0], precision), drawstyle="steps-pre")
    chance = result.support[result.positive] / result.rows
    ax.axhline(chance, linestyle=":", color="0.5", linewidth=1)
    ax.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1.01), ylim=(0, 1.02))
    ax.spines[["right", "top"]].set_visible(False)
    return ax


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


def _fields(records: Sequence[Mapping[str, float]], *names: str) -> NDArray[np.float64]:
    return np.array([[record[name] for record in records] for name in names])


def _finish_curves(ax: Axes, drifts: Sequence[int], score: str) -> Axes:
    values = np.concatenate([[], *(line.get_ydata() for line in ax.lines)])
    if score == "log_loss" and len(values):
        # A class's first row costs 34.5, which would flatten the rest of the line.
        top = 2 * np.quantile(values, 0.95, method="lower")
        if 0 < top < values.max():
            ax.set(ylim=(0, top))
    if len(drifts):
        height = ax.get_xaxis_transform()
        ax.vlines(drifts, 0, 1, "0.5", ":", label="drift", transform=height, linewidth=1)
    ax.set(ylabel=SCORES[score].heading if score in SCORES else plot_label(score).capitalize())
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
