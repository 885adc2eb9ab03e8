"""The tables, tests and figures of a comparison."""

import math
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from pydynnn import plot
from pydynnn._text import plot_label, write_csv
from pydynnn.evaluation import Result
from pydynnn.papers import stats
from pydynnn.papers.study._compare.results import Comparison
from pydynnn.papers.study._store import versions_line
from pydynnn.report.findings import SCORES, Score, merged_curve
from pydynnn.report.page import Report

_ALPHA = 0.05
_SHOWN = {
    "classification": ("accuracy", "log_loss", "balanced_accuracy", "kappa_temporal"),
    "regression": ("rmse", "mae", "r2", "interval_coverage"),
}
_REMARKS = {"kappa_temporal": ": above 0 beats repeating the last label"}
_CURVE_POINTS = 125


def write_comparison(folder: Path, comparison: Comparison) -> None:
    """Write ``results.csv``, ``recovery.csv`` and ``report.html``."""
    records, recovery = comparison.table(), comparison.recovery()
    write_csv(folder / "results.csv", records[0], (record.values() for record in records))
    header = ("stream", "learner", "seed", "drift", "rows")
    write_csv(folder / "recovery.csv", header, (record.values() for record in recovery))

    report = Report(folder, "Learners compared")
    first = next(iter(next(iter(comparison.results.values())).values()))[0]
    means, score = comparison.scores(), comparison.score
    report.text(f"Test-then-train scores, as the mean of {records[-1]['seed'] + 1} seeds.")
    for name in dict.fromkeys([score, *_SHOWN[first.task]]):
        shown, columns = SCORES[name], comparison.scores(name).values()
        rows = zip(comparison.results, *(map(shown.text, each) for each in columns), strict=True)
        report.table(["Stream", *means], rows, shown.heading + _REMARKS.get(name, ""))
    speeds = zip(comparison.results, *comparison.scores("rows_per_second").values(), strict=True)
    caption = "Rows per second, with the other runs sharing the machine"
    report.table(["Stream", *means], speeds, caption, digits=0)
    if len(means) > 1:
        _add_tests(report, means, SCORES[score])
    if recovery:
        _add_recovery(report, recovery, list(means))
    drawn = score if score in ("log_loss", "mae") else _SHOWN[first.task][0]
    report.heading(f"{SCORES[drawn].heading} over time")
    for number, (stream, learners) in enumerate(comparison.results.items(), 1):
        figure = _curves(stream, learners, drawn)
        report.figure(figure, f"curves-{number}", f"{stream}: mean of the seeds")
    report.write(versions_line())


def _add_tests(report: Report, means: dict[str, Any], score: Score) -> None:
    report.heading(f"Rank tests on {score.title}")
    if lacking := [name for name, values in means.items() if np.isnan(values).any()]:
        report.text(f"Left out, for having no {score.title} on some stream: {', '.join(lacking)}.")
        means = {name: values for name, values in means.items() if name not in lacking}
    if len(means) < 2:
        return
    streams, order = len(next(iter(means.values()))), {"lower_is_better": score.lower_is_better}
    if score.task == "regression" and score.lower_is_better:
        # Wilcoxon's test ranks differences, and each stream has a unit of its own.
        scale = np.mean(list(means.values()), axis=0)
        means = {name: values / np.where(scale, scale, 1) for name, values in means.items()}
    test, pairs = stats.friedman(means, **order), stats.wilcoxon_holm(means)
    if math.isnan(test.p_value):
        report.text("Friedman's test needs at least three learners that do not all tie.")
    else:
        report.text(f"Friedman's test: chi-square {test.statistic:.2f}, p = {test.p_value:.3g}.")
    # Even a clean sweep of n streams has p = 2 / 2**n, which Holm multiplies by the pairs.
    needed = math.floor(math.log2(2 * len(pairs) / _ALPHA)) + 1
    if streams < needed:
        report.text(
            f"Each stream is one observation. {len(means)} learners need at least {needed} "
            f"streams before any pair can differ significantly, and this comparison has {streams}."
        )
    report.table(
        ("Learner", "Against", "p", "Differs"),
        [(*pair, p_value, "yes" if p_value < _ALPHA else "no") for pair, p_value in pairs.items()],
        "Wilcoxon's signed-rank test, with Holm's correction",
        digits=4,
    )
    figure = Figure(figsize=(9, 1.6 + 0.4 * len(means)), layout="constrained")
    plot.critical_difference(means, figure.subplots(), alpha=_ALPHA, **order)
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


def _curves(stream: str, learners: dict[str, list[Result]], score: str) -> Figure:
    first = next(iter(learners.values()))[0]
    curves = {}
    for name, results in learners.items():
        # A function may give each seed another length, and such curves cannot be averaged.
        alike = [run for run in results if run.rows == first.rows and score in run.curves]
        if alike:
            curves[name] = np.mean([merged_curve(run, score, _CURVE_POINTS)[1] for run in alike], 0)
    rows = merged_curve(first, score, _CURVE_POINTS)[0]
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    ax = plot.curves(rows, curves, figure.subplots(), drifts=first.drifts, score=score)
    ax.set_title(plot_label(stream))
    return figure
