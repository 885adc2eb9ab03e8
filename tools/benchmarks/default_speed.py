"""`predict_one` plus `learn_one` on Elec2, called row by row from Python.

Learners take turns at chunks of the stream, so that a busy spell hits them all alike.
"""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import pydynnn as dn
from pydynnn import _core
from tools.benchmarks import _peers
from tools.benchmarks.common import ablated, best_seconds, each_isa, print_table, real_stream
from tools.benchmarks.peak import LANES, peak_instructions

STRETCH_ROWS = 4000
FOREST = "River adaptive random forest"
OURS = "`StreamClassifier()`, array rows"


class Entry(NamedTuple):
    model: Any
    rows: Sequence[Any]
    isa: str = _core.active_isa()


class Timing(NamedTuple):
    mean: float  # in CPU microseconds
    each: NDArray[np.float64]  # by the wall clock, which is the finer one


def race(entries: dict[str, Entry], labels: list[int]) -> dict[str, Timing]:
    seconds = dict.fromkeys(entries, 0.0)
    each: dict[str, list[int]] = {name: [] for name in entries}
    clock, before = time.perf_counter_ns, _core.active_isa()
    for start in range(0, len(labels), STRETCH_ROWS):
        part = slice(start, start + STRETCH_ROWS)
        for name, (model, rows, isa) in entries.items():
            _core.use_isa(isa)
            pairs = list(zip(rows[part], labels[part], strict=False))
            began, ticks = time.process_time(), [clock()]
            for x, y in pairs:
                model.predict_one(x)
                model.learn_one(x, y)
                ticks.append(clock())
            seconds[name] += time.process_time() - began
            each[name].extend(np.diff(ticks))
    _core.use_isa(before)
    return {
        name: Timing(1e6 * seconds[name] / len(each[name]), np.array(each[name]) / 1e3)
        for name in entries
    }


def elec2_timings() -> dict[str, Timing]:
    X, y = real_stream("elec2")
    arrays, dicts = list(X), [dict(enumerate(row)) for row in X.tolist()]
    named = [{f"x{i}": value for i, value in row.items()} for row in dicts]
    entries = {
        OURS: Entry(dn.StreamClassifier(), arrays),
        "`StreamClassifier()`, dicts": Entry(dn.StreamClassifier(), named),
        **{
            f"`StreamClassifier()`, array rows, {isa}": Entry(dn.StreamClassifier(), arrays, isa)
            for isa in reversed(_core.supported_isas()[:-1])
        },
        FOREST: Entry(_peers.river_forest(), named),
        "River Hoeffding tree": Entry(_peers.hoeffding_tree(), named),
        "Vowpal Wabbit `--nn 10`": Entry(
            _peers.VowpalNetwork(2), [_peers.VowpalNetwork.text(row) for row in dicts]
        ),
        "scikit-learn `MLPClassifier`, first 2,000 rows": Entry(
            _peers.SklearnNetwork((X, y)), arrays[:2000]
        ),
    }
    return race(entries, y.tolist())


def vector_instructions(isa: str, features: int = 8, classes: int = 2) -> float:
    """Count the arithmetic of an Elec2 row, without loads, stores and the archive's trials."""
    lanes, multiply_add = LANES.get(isa, 4), 2 if isa == "sse2" else 1
    short_slots, long_slots, units, inputs = 128, 1024, 32, 2 * features
    per_pair, per_slot = 5 if isa == "sse2" else 4, 5
    pairs = short_slots * features + long_slots * features / 2
    search = (per_pair * pairs + per_slot * (short_slots + long_slots)) / lanes
    forward, backward = 7 * (inputs + classes), 6 * (inputs + 2 * classes)
    networks = multiply_add * (forward + backward) * units / lanes
    statistics = (2 * 65 * 2 + 60) * max(features / lanes, 0.5)  # two scalers, in doubles
    softmaxes_and_vote = 130 * classes
    return search + networks + statistics + softmaxes_and_vote


def limit_line(isa: str, X: NDArray[np.float64], y: NDArray[np.int64]) -> list[str]:
    """The count is of a row's whole work, so it is set against a model that skips none of it."""
    jobs = {
        "whole": lambda: ablated(dn.StreamClassifier, "easy_rows")().partial_fit(X, y),
        "default": lambda: dn.StreamClassifier().partial_fit(X, y),
    }
    whole, default = (1e6 * seconds / len(y) for seconds in best_seconds(jobs).values())
    instructions = vector_instructions(isa)
    limit = 1e6 * instructions / peak_instructions(isa)
    figures = [f"{limit:.2f}", f"{whole:.2f}", f"{limit / whole:.0%}", f"{default:.2f}"]
    return [isa, f"{instructions:,.0f}", *figures]


def main() -> None:
    timings = elec2_timings()
    print_table(
        ["Learner", "Mean, µs", "Times the forest's speed", "Median, µs", "99.9th percentile, µs"],
        (
            [
                name,
                f"{mean:.1f}",
                f"{timings[FOREST].mean / mean:.3g}",
                *(f"{value:.1f}" for value in np.percentile(each, [50, 99.9])),
            ]
            for name, (mean, each) in timings.items()
        ),
    )
    X, y = real_stream("elec2")
    print_table(
        [
            "In `partial_fit`",
            "Vector instructions",
            "Limit, µs",
            "With no shortcuts, µs",
            "Share of peak",
            "Default, µs",
        ],
        (limit_line(isa, X, y) for isa in each_isa()),
    )
