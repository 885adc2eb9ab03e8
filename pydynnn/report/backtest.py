"""What a backtest's page says, from top to bottom."""

import os
from collections.abc import Iterable, Iterator
from heapq import nlargest
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from pydynnn import _core
from pydynnn.report import figures, plots
from pydynnn.report.findings import SCORES, Findings, rare_class_summary, score_table
from pydynnn.report.page import section, short, table, tag, write_page

_MOST_CLASSES = 30
_MOST_IN_MATRIX = 12
_MOST_DRIFTS = 12
_RECALLS = (0.1, 0.25, 0.5, 0.75, 0.9, 0.99)
_CALIBRATION = {"predicted": "Predicted", "observed": "Observed"}
_FLAGGING = {"flagged": "Share flagged", "precision": "Precision", "recall": "Recall"}
_CARDS = (
    *("log_loss", "accuracy", "auc", "average_precision", "macro_f1"),
    *("rmse", "mae", "mase", "r2", "interval_coverage"),
)
_BASELINES = {
    "classification": "Majority always gives the commonest label so far, and the classes' shares "
    "so far as its probabilities. Last label repeats the latest label that is known.",
    "regression": "Mean gives the mean of the targets so far. Last target repeats the latest "
    "target that is known.",
}


def write_report(result: Findings, path: str | os.PathLike[str], title: str) -> None:
    body = _sections(result) if result.rows else [tag("p", "No row was scored.", kind="caution")]
    speed = f", at {result.rows_per_second:,.0f} rows a second" if result.rows_per_second else ""
    origin = f"{short(result.model, 400)}, evaluated by pydynnn {_core.VERSION}{speed}."
    write_page(path, title, tag("p", _protocol(result)), *body, tag("footer", tag("p", origin)))


def _sections(result: Findings) -> Iterator[Element | None]:
    yield tag("p", _verdict(result), kind="lead")
    if rare_class := rare_class_summary(result):
        yield tag("p", short(rare_class, 400), kind="lead")
    if result.log_loss is not None and not result.warmup:
        yield tag(
            "p",
            "The scores include the first rows, which the model answered before it knew the "
            "classes. Each of those adds 34.5 to the total log loss. A warm-up leaves them out.",
            kind="caution",
        )
    scores = score_table(result)
    cards = [name for name in _CARDS if name in scores and not (name == "r2" and result.mase)]
    shown = list(scores)[:3] if rare_class else cards[:4]
    yield tag("div", *(_card(result, name) for name in shown), kind="cards")
    if rare_class:
        yield _precision_recall(result)
    if result.series:
        yield _series(result)
    yield _over_time(result)
    if result.sample is None:
        yield _scores(result)
    else:
        yield tag("div", _scores(result), _targets(result), kind="pair halves")
    if result.calibration:
        yield _calibration(result)
    if result.precision_recall and not rare_class:
        yield _precision_recall(result)
    if result.classes:
        yield _classes(result)
    yield _drift(result)


def _protocol(result: Findings) -> str:
    text = f"{result.rows:,} rows scored"
    if result.warmup:
        text += f" after a warm-up of {result.warmup:,}"
    if result.rows and (end := figures.when(result, result.warmup + result.rows)):
        text += f", up to {end}"
    if result.out_of_order:
        text += f"; sorted by time, since {result.out_of_order:,} rows were out of order"
    return f"{text}; {short(result.timing, 200)}. Each row was predicted before its label was seen."


def _best_baseline(result: Findings, name: str) -> tuple[str, float] | None:
    values = {key.replace("_", " "): getattr(it, name) for key, it in result.baselines.items()}
    known = [(key, value) for key, value in values.items() if value is not None]
    choose = min if SCORES[name].lower_is_better else max
    return choose(known, key=lambda item: item[1], default=None)


def _verdict(result: Findings) -> str:
    name = next((it for it in ("rmse", "log_loss") if getattr(result, it) is not None), "accuracy")
    value, best = getattr(result, name), _best_baseline(result, name)
    if value is None or best is None:
        return "The model's predictions could not be scored."
    score, (baseline, other) = SCORES[name], best
    text = f"The model's {score.title} is {score.text(value)}"
    if score.lower_is_better and other > 0:
        gap = f"{abs(1 - value / other):.1%}".replace("%", "\N{NO-BREAK SPACE}%")
        text += f", which is {gap} {'below' if value <= other else 'above'}"
    else:
        text += ", against"
    return f"{text} the {score.text(other)} of the best simple rule, \u201c{baseline}\u201d."


def _card(result: Findings, name: str) -> Element:
    score, value = SCORES[name], getattr(result, name)
    remark, kind = "", ""
    if (best := _best_baseline(result, name)) and value is not None:
        remark = f"{best[0]}: {score.text(best[1])}"
        if value != best[1]:
            kind = "good" if (value < best[1]) == score.lower_is_better else "bad"
            remark = f"{'better' if kind == 'good' else 'worse'} than {remark}"
    elif name == "interval_coverage":
        remark = f"aim: {score.text(result.nominal_coverage)}"
    elif name in ("auc", "average_precision"):
        chance = 0.5 if name == "auc" else result.positive_rate
        remark = f"chance: {score.text(chance)}"
    parts = tag("span", score.heading), tag("b", score.text(value)), tag("small", remark, kind=kind)
    return tag("div", *parts, kind="card")


def _series(result: Findings) -> Element:
    dated = result.curve_times is not None and result.curve_times.dtype.kind == "M"
    panels = []
    for name, rows in result.series.items():
        panels += [tag("p", tag("b", short(name))), figures.bands(rows, dated)]
    return section(
        "Forecasts",
        "The end of the first few series. Dots are targets. The line and the band are the forecast "
        "and the interval from one horizon earlier. The seasonal baseline repeats the last "
        "known season.",
        *panels,
    )


def _over_time(result: Findings) -> Element:
    wanted = ("log_loss", "accuracy", "rmse", "observed", "interval_coverage", "interval_width")
    panels = [name for name in wanted if name in result.curves]
    if rare_class_summary(result):
        panels.remove("accuracy")
    return section(
        "Scores over time",
        "Each point covers the rows since the one before. A period in which the model falls behind "
        "a baseline is one in which it could not be trusted.",
        figures.over_time(result, panels),
    )


def _scores(result: Findings) -> Element:
    rows: list[list[Element | str]] = []
    for name, values in score_table(result).items():
        score, known = SCORES[name], [value for value in values if value is not None]
        best = (min if score.lower_is_better else max)(known) if len(known) > 1 else np.nan
        cells = (tag("td", score.text(value), kind="best" * (value == best)) for value in values)
        rows.append([score.heading, *cells])
    names = (name.replace("_", " ").capitalize() for name in result.baselines)
    return section(
        "Against the baselines",
        f"The baselines use no features, and wait for labels too. {_BASELINES[result.task]}",
        table(["Score", "Model", *names], rows),
    )


def _targets(result: Findings) -> Element:
    return section(
        "Targets against predictions",
        "These rows are from all over the stream. A perfect model would put them on the diagonal.",
        figures.square(plots.calibration, result, "Targets against predictions"),
    )


def _calibration(result: Findings) -> Element:
    subject = "the predicted class" if result.positive is None else _quoted(result.positive)
    rows = (
        [f"{it['low']:.3f} to {it['high']:.3f}", f"{it['rows']:,.0f}", *_shares(it, _CALIBRATION)]
        for it in result.calibration
    )
    header = ["Probability", "Rows", *_CALIBRATION.values()]
    figure = figures.square(plots.calibration, result, "Observed against predicted rates")
    return section(
        "Calibration",
        f"Rows are grouped by the probability given to {subject}. Where the points lie on the "
        "diagonal, that probability can be taken at its word. The bars are 95 % intervals.",
        tag("div", figure, table(header, rows), kind="pair"),
    )


def _precision_recall(result: Findings) -> Element:
    points = result.precision_recall
    places = np.unique(np.searchsorted([point["recall"] for point in points], _RECALLS))
    rows = ([f"{points[n]['threshold']:.4g}", *_shares(points[n], _FLAGGING)] for n in places)
    figure = figures.square(plots.precision_recall, result, "Precision against recall")
    return section(
        "Precision against recall",
        f"Flag a row when its probability of {_quoted(result.positive)} reaches a threshold. "
        "Precision is the share of flagged rows that are of that class, and recall the share of "
        "the class that is flagged. The dotted line is chance.",
        tag("div", figure, table(["Threshold", *_FLAGGING.values()], rows), kind="pair"),
    )


def _shares(record: dict[str, Any], keys: Iterable[str]) -> list[str]:
    return [f"{record[key]:.3f}" for key in keys]


def _classes(result: Findings) -> Element:
    def commonest(most: int) -> list[Any]:
        return sorted(nlargest(most, result.classes, key=result.support.__getitem__))

    text = SCORES["accuracy"].text
    scores = result.precision, result.recall, result.f1
    rows = (
        [short(label), f"{result.support[label]:,.0f}", *(text(score[label]) for score in scores)]
        for label in commonest(_MOST_CLASSES)
    )
    shown = commonest(_MOST_IN_MATRIX)
    matrix = table(
        ["True \N{DOWNWARDS ARROW} predicted \N{RIGHTWARDS ARROW}", *(short(c, 20) for c in shown)],
        ([short(true, 30), *(_confusion(result, true, said) for said in shown)] for true in shown),
        "matrix",
    )
    purpose = (
        "These count the likeliest class of each row. In the confusion matrix, a cell's shade is "
        "its share of the true class."
    )
    if len(shown) < len(result.classes):
        purpose += f" Only the commonest of the {len(result.classes):,} classes are shown."
    by_class = table(["Class", "Rows", "Precision", "Recall", "F1"], rows)
    layout = "pair" if len(shown) <= 4 else "stack"
    return section("Classes", purpose, tag("div", by_class, matrix, kind=layout))


def _confusion(result: Findings, true: Any, predicted: Any) -> Element:
    count = result.confusion[true].get(predicted, 0)
    shade = _shade(0.6 * count / max(result.support[true], 1), warm=true != predicted)
    return tag("td", f"{count:,.0f}", style=shade)


def _drift(result: Findings) -> Element:
    def listed(rows: tuple[int, ...]) -> str:
        dates = (figures.when(result, row) for row in rows[:_MOST_DRIFTS])
        texts = [f"{r:,} ({d})" if d else f"{r:,}" for r, d in zip(rows, dates, strict=False)]
        texts += [f"and {len(rows) - len(texts):,} more"] * (len(rows) > len(texts))
        return f"{'rows' if rows[1:] else 'row'} {'; '.join(texts)}"

    facts = [f"The stream is known to change at {listed(result.drifts)}."] * bool(result.drifts)
    if result.detected_drifts:
        facts.append(f"The model had signalled a drift by {listed(result.detected_drifts)}.")
    else:
        facts.append("No drift was signalled by the model.")
    if not result.feature_drift:
        return section("Drift", " ".join(facts))

    ends = np.array(result.feature_drift_rows)
    widths = np.diff(ends, prepend=result.warmup)
    highest = max(scores.max() for scores in result.feature_drift.values()) or 1
    rows: list[list[Element | str]] = []
    for name, scores in result.feature_drift.items():
        cells = (
            tag("span", style=f"flex:{width};{_shade(score / highest, warm=True)}")
            for width, score in zip(widths, scores, strict=True)
        )
        peak = ends[scores.argmax()]
        strip = tag("td", tag("div", *cells, kind="strip"))
        at = figures.when(result, peak) or f"row {peak:,}"
        rows.append([short(name), f"{scores.max():.3g}", at, strip])
    purpose = (
        "These features moved most, by the model's own comparison of their recent values with "
        "their earlier ones. That needs no labels. A darker shade is a larger move."
    )
    header = ["Feature", "Largest move", "At", "From the first row to the last"]
    return section("Drift", " ".join(facts), tag("p", purpose), table(header, rows, "features"))


def _shade(strength: float, *, warm: bool) -> str:
    return f"background:rgb({'224 110 30' if warm else '37 99 201'}/{max(strength, 0):.2f})"


def _quoted(label: Any) -> str:
    return f"\u201c{short(label)}\u201d" if isinstance(label, str) else f"class {label}"
