"""The tables, tests and figures of a comparison."""

import math
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from pydynnn import plot, stats
from pydynnn._text import plot_label, write_csv
from pydynnn.evaluation import Result
from pydynnn.study._compare.results import Comparison
from pydynnn.study._report import Report

__all__ = ["write_comparison"]

_ALPHA = 0.05
_SHOWN = {
    "accuracy": ("Accuracy", 4),
    "balanced_accuracy": ("Balanced accuracy", 4),
    "kappa_temporal": ("Temporal kappa: above 0 beats repeating the last label", 4),
    "rows_per_second": ("Rows per second, with the other runs sharing the machine", 0),
}


def write_comparison(folder: Path, comparison: Comparison) -> None:
    """Write ``results.csv``, ``recovery.csv`` and ``report.html``."""
    records, recovery = comparison.table(), comparison.recovery()
    write_csv(folder / "results.csv", records[0], (record.values() for record in records))
    header = ("stream", "learner", "seed", "drift", "rows")
    write_csv(folder / "recovery.csv", header, (record.values() for record in recovery))

    report = Report(folder, "Learners compared")
    accuracy = comparison.scores()
    report.text(f"Test-then-train scores, as the mean of {records[-1]['seed'] + 1} seeds.")
    for score, (caption, digits) in _SHOWN.items():
        rows = zip(comparison.results, *comparison.scores(score).values(), strict=True)
        report.table(["Stream", *accuracy], rows, caption, digits=digits)
    if len(accuracy) > 1:
        _add_tests(report, accuracy, len(comparison.results))
    if recovery:
        _add_recovery(report, recovery, list(accuracy))
    report.heading("Accuracy over time")
    for number, (stream, learners) in enumerate(comparison.results.items(), 1):
        report.figure(_curves(stream, learners), f"curves-{number}", f"{stream}: mean of the seeds")
    report.write()


def _add_tests(report: Report, accuracy: dict[str, Any], streams: int) -> None:
    report.heading("Rank tests on accuracy")
    test, pairs = stats.friedman(accuracy), stats.wilcoxon_holm(accuracy)
    if math.isnan(test.p_value):
        report.text("Friedman's test needs at least three learners that do not all tie.")
    else:
        report.text(f"Friedman's test: chi-square {test.statistic:.2f}, p = {test.p_value:.3g}.")
    # Even a clean sweep of n streams has p = 2 / 2**n, which Holm multiplies by the pairs.
    needed = math.floor(math.log2(2 * len(pairs) / _ALPHA)) + 1
    if streams < needed:
        report.text(
            f"Each stream is one observation. {len(accuracy)} learners need at least {needed} "
            f"streams before any pair can differ significantly, and this comparison has {streams}."
        )
    report.table(
        ("Learner", "Against", "p", "Differs"),
        [(*pair, p_value, "yes" if p_value < _ALPHA else "no") for pair, p_value in pairs.items()],
        "Wilcoxon's signed-rank test, with Holm's correction",
        digits=4,
    )
    figure = Figure(figsize=(9, 1.6 + 0.4 * len(accuracy)), layout="constrained")
    plot.critical_difference(accuracy, figure.subplots(), alpha=_ALPHA)
    report.figure(figure, "critical-difference", "A bar joins learners that the test cannot part.")


def _add_recovery(report: Report, recovery: list[dict[str, Any]], learners: list[str]) -> None:
    report.heading("Recovery after a drift")
    counts: dict[str, dict[str, list[int | None]]] = {}
    for record in recovery:
        by_learner = counts.setdefault(record["stream"], {name: [] for name in learners})
        by_learner[record["learner"]].append(record["rows"])
    report.table(
        ["Stream", *learners],
        [[stream, *map(_recovered, by_learner.values())] for stream, by_learner in counts.items()],
        "The median rows until accuracy is within 0.02 of its level before the drift, and how "
        "often that came before the next drift; the other times count as never. A learner with "
        "less to regain gets there sooner.",
    )


def _recovered(counts: list[int | None]) -> str:
    middle = median(math.inf if count is None else count for count in counts)
    rows = "never" if math.isinf(middle) else f"{middle:,.0f}"
    return f"{rows} ({len(counts) - counts.count(None)} of {len(counts)})"


def _curves(stream: str, learners: dict[str, list[Result]]) -> Figure:
    first = next(iter(learners.values()))[0]
    # A function may give each seed another length: such curves cannot be averaged with the first.
    curves = {
        name: np.mean([result.curve for result in results if result.rows == first.rows], axis=0)
        for name, results in learners.items()
    }
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    ax = plot.curves(first.curve_rows, curves, figure.subplots(), drifts=first.drifts)
    ax.set_title(plot_label(stream))
    return figure
