"""What a backtest found, and how its scores are named and ordered for people."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

RARE = 0.1  # for a class with a smaller share of the rows, accuracy says little


class Score(NamedTuple):
    """A score's name for people, the task that has it, and which way is better."""

    title: str
    task: str
    lower_is_better: bool = False

    @property
    def heading(self) -> str:
        return self.title[0].upper() + self.title[1:]

    def text(self, value: float | None) -> str:
        """Spell a value. One in the target's unit may be of any size."""
        if value is None or math.isnan(value):
            return "-"
        if self.task == "classification" or not self.lower_is_better:
            return f"{value:.4f}" if abs(value) < 1e5 else f"{value:.3g}"
        return f"{value:,.0f}" if 1e4 <= value < 1e12 else f"{value:#.5g}"


SCORES = {
    "accuracy": Score("accuracy", "classification"),
    "balanced_accuracy": Score("balanced accuracy", "classification"),
    "macro_f1": Score("macro F1", "classification"),
    "kappa": Score("kappa", "classification"),
    "kappa_temporal": Score("temporal kappa", "classification"),
    "log_loss": Score("log loss", "classification", True),
    "calibration_error": Score("calibration error", "classification", True),
    "auc": Score("AUC", "classification"),
    "average_precision": Score("average precision", "classification"),
    "rmse": Score("RMSE", "regression", True),
    "mae": Score("MAE", "regression", True),
    "mase": Score("MASE", "regression", True),
    "r2": Score("R\N{SUPERSCRIPT TWO}", "regression"),
    "interval_coverage": Score("interval coverage", "regression"),
    "interval_width": Score("interval width", "regression", True),
    "pinball_loss": Score("pinball loss", "regression", True),
}

_FIRST_FOR_RARE = ("average_precision", "auc", "log_loss")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Findings:
    """The scores of one pass over a stream. One that is undefined, or of the other task, is None.

    A row with no prediction counts as wrong. Rows of the warm-up count in no score. With
    weights, a row counts as its weight everywhere but in `rows`, `warmup` and `curve_rows`.

    Attributes
    ----------
    task : {"classification", "regression"}
    rows, warmup : int
        How many rows were scored, and how many came before them.
    delay : int
        How many rows late the labels came. It is 0 where they came by the clock.
    timing : str
        When the labels came, in words.
    out_of_order : int
        How many rows came after one with a later time, and were sorted into place.
    model : str
        The model's repr.
    accuracy, balanced_accuracy, macro_f1, kappa : float or None
        As scikit-learn defines them.
    kappa_temporal : float or None
        The share of the errors of repeating the last known label that the model avoids.
    log_loss : float or None
        In nats. A probability counts as at least 1e-15, as for a class not yet seen.
    calibration_error : float or None
        The mean gap between the top probability and the accuracy, over ten bins of the former.
    auc, average_precision : float or None
        For two classes, of which `positive` is the one sought. Exact up to 250,000 rows; beyond,
        `auc_binned` is True.
    positive_rate, predicted_rate : float or None
        The share of rows of that class, and the mean probability that the model gave it.
    classes : tuple
        The labels that occurred or were predicted, sorted.
    support, precision, recall, f1 : dict
        For each class, its rows and its scores.
    confusion : dict
        ``confusion[true][predicted]`` counts rows, and leaves zeros out. See `confusion_matrix`.
    calibration : tuple of dict
        Up to ten groups of ``rows`` with probabilities from ``low`` to ``high``, with their mean
        as ``predicted`` and the ``observed`` rate. The probability is that of `positive`, or for
        more classes that of the predicted one.
    precision_recall : tuple of dict
        For up to 200 values of ``threshold``, the share of rows ``flagged`` by a probability at
        least that high, and their ``precision`` and ``recall``.
    rmse, mae, r2 : float or None
        As scikit-learn defines them.
    interval_coverage, interval_width : float or None
        The share of targets inside the intervals, which aim at `nominal_coverage`, and the mean
        width of those that are finite.
    pinball_loss : float or None
        The mean over both ends of those finite intervals, as quantiles.
    mase : float or None
        With a horizon: each series' MAE over its mean absolute change in one season, averaged over
        the series. It takes no weights.
    series : dict of ndarray
        With a horizon: the end of up to four series, as seconds, target, prediction, low, high.
    sample : ndarray or None
        A regressor's target and prediction, for up to 1,000 rows from all over the stream.
    rows_per_second : float or None
        Over the time spent in the model, without reading and scoring.
    counters : dict
        How far the counters of a pydynnn model rose, such as ``learned`` and ``timed_out``.
    curve_rows, curve : ndarray
        The stream's row count at the end of each window, and the accuracy or RMSE within it.
    curves : dict of ndarray
        Each score within those windows, and the means of what was ``observed`` and ``predicted``.
    curve_times : ndarray or None
        The time at the end of each window: datetime64, or the numbers that were given.
    drifts, detected_drifts : tuple of int
        The stream's known drift positions, and the rows by which the model had signalled one.
    feature_drift : dict of ndarray
        For the ten features that moved most, the highest score that the model's `feature_drift`
        gave up to each of `feature_drift_rows`, since the one before.
    baselines : dict of str to Result
        ``majority`` and ``last_label``, or ``mean`` and ``last_target``, with labels just as late.
        A horizon adds ``seasonal``.
    """

    task: str = "classification"
    rows: int
    warmup: int = 0
    delay: int
    timing: str = ""
    out_of_order: int = 0
    model: str = ""
    accuracy: float | None = None
    balanced_accuracy: float | None = None
    macro_f1: float | None = None
    kappa: float | None = None
    kappa_temporal: float | None = None
    log_loss: float | None = None
    calibration_error: float | None = None
    auc: float | None = None
    auc_binned: bool = False
    average_precision: float | None = None
    positive: Any = None
    positive_rate: float | None = None
    predicted_rate: float | None = None
    classes: tuple[Any, ...] = ()
    support: dict[Any, float] = field(default_factory=dict)
    precision: dict[Any, float | None] = field(default_factory=dict)
    recall: dict[Any, float | None] = field(default_factory=dict)
    f1: dict[Any, float | None] = field(default_factory=dict)
    confusion: dict[Any, dict[Any, float]] = field(default_factory=dict)
    calibration: tuple[dict[str, Any], ...] = ()
    precision_recall: tuple[dict[str, Any], ...] = ()
    rmse: float | None = None
    mae: float | None = None
    r2: float | None = None
    nominal_coverage: float | None = None
    interval_coverage: float | None = None
    interval_width: float | None = None
    pinball_loss: float | None = None
    mase: float | None = None
    series: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    sample: NDArray[np.float64] | None = None
    rows_per_second: float | None = None
    counters: dict[str, int] = field(default_factory=dict)
    curve_rows: NDArray[np.int64]
    curve: NDArray[np.float64]
    curves: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    curve_times: NDArray[Any] | None = None
    drifts: tuple[int, ...]
    detected_drifts: tuple[int, ...] = ()
    feature_drift_rows: tuple[int, ...] = ()
    feature_drift: dict[Hashable, NDArray[np.float64]] = field(default_factory=dict)
    baselines: dict[str, Self] = field(default_factory=dict)

    @property
    def confusion_matrix(self) -> NDArray[Any]:
        """Rows by true class and columns by predicted class, both in the order of `classes`."""
        place = {label: number for number, label in enumerate(self.classes)}
        matrix = np.zeros((len(place), len(place)))
        for true, counts in self.confusion.items():
            matrix[place[true], [place[label] for label in counts]] = list(counts.values())
        return matrix if np.any(matrix % 1) else matrix.astype(np.int64)


def merged_curve(
    result: Findings, score: str, points: int | None
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Give a curve's rows and values, with windows merged until at most `points` remain."""
    rows, values = result.curve_rows, result.curves.get(score, result.curve)
    if points is None or len(rows) <= points:
        return rows, values
    step = -(-len(rows) // points)
    starts = np.arange(0, len(rows) - step // 2, step)  # a short last window joins its neighbour
    sizes, power = np.diff(rows, prepend=result.warmup), 2 if score == "rmse" else 1
    means = np.add.reduceat(sizes * values**power, starts) / np.add.reduceat(sizes, starts)
    return rows[np.append(starts[1:], len(rows)) - 1], means ** (1 / power)


def score_table(result: Findings) -> dict[str, list[float | None]]:
    """Give each score that the model has, followed by those of its baselines. The scores that
    matter most come first."""
    always = "accuracy" if result.task == "classification" else "rmse"
    return {
        name: [getattr(each, name) for each in (result, *result.baselines.values())]
        for name in (*_FIRST_FOR_RARE * bool(rare_class_summary(result)), *SCORES)
        if getattr(result, name) is not None or name == always
    }


def rare_class_summary(result: Findings) -> str:
    """If the class sought is rare, say how common it is, and what it takes to find half of it."""
    if not 0 < (result.positive_rate or 0) < RARE:
        return ""
    half = next(point for point in result.precision_recall if point["recall"] >= 0.5)
    shares = result.positive_rate, result.predicted_rate, half["flagged"], half["recall"]
    actual, predicted, flagged, recall = (f"{100 * (share or 0):.3g} %" for share in shares)
    return (
        f"Class {result.positive!r} is {actual} of the rows, and the model expected {predicted}. "
        f"The {flagged} of rows with a probability of at least {half['threshold']:.3g} hold "
        f"{recall} of it, at a precision of {half['precision']:.3f}."
    )
