"""The time for a row of raw ids, text and times, beside Vowpal Wabbit's from Python."""

import time
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from functools import partial
from typing import Any

import numpy as np

import pydynnn as dn
from tools.benchmarks._event_peers import wabbit, wabbit_labels, wabbit_lines
from tools.benchmarks._events import STREAMS, as_dicts, event_stream
from tools.benchmarks.common import print_table, steady_micros

Steps = Callable[[slice], object]


def ours(rows: Sequence[Any], labels: Sequence[Any], **options: Any) -> Steps:
    model = dn.StreamClassifier(**options)

    def steps(part: slice) -> None:
        for x, y in zip(rows[part], labels[part], strict=True):
            model.predict_one(x)
            model.learn_one(x, y)

    return steps


def theirs(lines: list[str], labelled: list[str], classes: int) -> Steps:
    """Its linear model, which is its fastest, on lines that were made beforehand."""
    workspace = wabbit(classes)

    def steps(part: slice) -> None:
        for line, with_label in zip(lines[part], labelled[part], strict=True):
            workspace.predict(line)
            workspace.learn(with_label)

    return steps


def contestants(name: str) -> tuple[int, dict[str, Callable[[], Steps]]]:
    frame, labels = event_stream(name)
    lines = wabbit_lines(frame)
    labelled = [f"{y} {line}" for y, line in zip(wabbit_labels(labels), lines, strict=True)]

    def in_frames() -> Steps:
        model = dn.StreamClassifier()
        return lambda part: model.partial_fit(frame[part], labels[part])

    return len(labels), {
        "ours": partial(ours, as_dicts(frame), labels.tolist()),
        "theirs": partial(theirs, lines, labelled, labels.max() + 1),
        "frames": in_frames,
    }


def against_wabbit(name: str) -> list[str]:
    rows, makers = contestants(name)
    micros = steady_micros(makers, rows, rounds=5, part=5000)
    ratio = micros["theirs"] / micros["ours"]
    cells = [f"{micros['ours']:.2f}", f"{micros['theirs']:.1f}", f"{ratio:.1f}x"]
    return [name, *cells, f"{micros['frames']:.2f}"]


def latencies(predict: Any, learn: Any, rows: list[Any], updates: list[Any]) -> list[int]:
    nanos, clock = [], time.perf_counter_ns
    for x, arguments in zip(rows, updates, strict=True):
        start = clock()
        predict(x)
        learn(*arguments)
        nanos.append(clock() - start)
    return nanos


def tails() -> Iterator[list[str]]:
    """Percentiles of the quietest round, and of each row's best time in five rounds. The second
    leaves out the machine's interruptions, which hit other rows each time."""
    frame, labels = event_stream("flights_late")
    rows, lines = as_dicts(frame), wabbit_lines(frame)
    pairs = list(zip(rows, labels.tolist(), strict=True))
    labelled = [(f"{y} {line}",) for y, line in zip(wabbit_labels(labels), lines, strict=True)]
    nanos: dict[str, list[list[int]]] = {"pydynnn": [], "Vowpal Wabbit": []}
    for _ in range(5):
        model, workspace = dn.StreamClassifier(), wabbit(2)
        nanos["pydynnn"].append(latencies(model.predict_one, model.learn_one, rows, pairs))
        nanos["Vowpal Wabbit"].append(
            latencies(workspace.predict, workspace.learn, lines, labelled)
        )
    for name, rounds in nanos.items():
        in_a_round = np.percentile(rounds, [50, 99, 99.9], axis=1).min(axis=1)
        own = np.percentile(np.min(rounds, axis=0), 99.9)
        yield [name, *(f"{each / 1e3:.1f}" for each in (*in_a_round, own))]


def by_names() -> list[str]:
    random = np.random.default_rng(0)

    def among(names: int) -> Callable[[], Steps]:
        rows = [{f"k{i}": 1.0 for i in keys} for keys in random.integers(names, size=(40_000, 10))]
        return partial(ours, rows, random.integers(2, size=len(rows)).tolist())

    few, many = steady_micros({"few": among(100), "many": among(40_000)}, 40_000).values()
    return [f"{few:.2f}", f"{many:.2f}", f"{many / few:.2f}x"]


def by_the_clock() -> list[str]:
    frame, labels = event_stream("flights_late")
    rows, labels = as_dicts(frame), labels.tolist()
    seconds = [row["time"].timestamp() for row in rows]

    def late(times: Sequence[Any], **options: Any) -> Steps:
        model = dn.StreamClassifier(**options)

        def steps(part: slice) -> None:
            for i in range(len(rows))[part]:
                model.observe(rows[i], i, time=times[i])
                model.reveal(i - 10, labels[i - 10], time=times[i])

        return steps

    makers = {
        "plain": partial(late, [None] * len(rows)),
        "clock": partial(late, seconds, timeout=timedelta(days=1)),
    }
    plain, clock = steady_micros(makers, len(rows)).values()
    return [f"{plain:.2f}", f"{clock:.2f}", f"{clock / plain - 1:+.1%}"]


def main() -> None:
    print_table(
        ["Predict and learn, µs", "Dicts", "Vowpal Wabbit", "Speed-up", "`partial_fit` on frames"],
        map(against_wabbit, STREAMS),
    )
    print_table(
        ["flights_late, µs a row", "Median", "99 %", "99.9 %", "99.9 %, undisturbed"], tails()
    )
    print_table(["Ten keys among 100 names, µs", "Among 40,000", "Ratio"], [by_names()])
    print_table(["Observe and reveal, µs", "With times and a time-out", "Cost"], [by_the_clock()])
