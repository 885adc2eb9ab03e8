"""The figures of a backtest, which `pydynnn.plot` offers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray

from pydynnn import _checks
from pydynnn._axes import axes_or_new, finish_lines
from pydynnn._text import plot_label
from pydynnn.report.findings import SCORES, Findings, merged_curve


def curve(
    result: Findings, ax: Axes | None = None, *, score: str | None = None, points: int | None = None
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
    ax = axes_or_new(ax)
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
    ax = axes_or_new(ax)
    for name, accuracy in accuracies.items():
        ax.plot(rows, accuracy, label=plot_label(name), linewidth=1.1, **_lone(accuracy))
    return _finish_curves(ax, drifts, score)


def calibration(result: Findings, ax: Axes | None = None) -> Axes:
    """Draw how often something happened against the probability that a classifier gave it.

    Points on the diagonal mean that the probabilities can be taken at their word. The bars are
    95 % Wilson intervals. For a regressor, it draws a sample of targets against predictions.

    Returns
    -------
    Axes
    """
    if result.sample is not None:
        return _targets_against_predictions(result.sample, axes_or_new(ax))
    if not result.calibration:
        raise ValueError("a calibration plot needs a result with probabilities")
    rows, predicted, observed = _fields(result.calibration, "rows", "predicted", "observed")
    shrink = 1 + 1.96**2 / rows
    middle = (observed + (shrink - 1) / 2) / shrink
    reach = 1.96 * np.sqrt(observed * (1 - observed) / rows + (0.98 / rows) ** 2) / shrink
    ax = axes_or_new(ax)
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


def precision_recall(result: Findings, ax: Axes | None = None) -> Axes:
    """Draw a two-class result's precision against its recall, over the level of chance.

    Returns
    -------
    Axes
    """
    if not result.precision_recall:
        raise ValueError("a precision-recall plot needs a result with probabilities of two classes")
    recall, precision = _fields(result.precision_recall, "recall", "precision")
    ax = axes_or_new(ax)
    ax.plot(np.append(0, recall), np.append(precision[0], precision), drawstyle="steps-pre")
    ax.axhline(result.positive_rate or 0, linestyle=":", color="0.5", linewidth=1)
    ax.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1.01), ylim=(0, 1.02))
    ax.spines[["right", "top"]].set_visible(False)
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
    return finish_lines(ax, "Rows")
