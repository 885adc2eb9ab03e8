"""The default classifier on the eight real streams, as the mean of three seeds."""

from collections.abc import Iterable
from typing import Any

import numpy as np

import pydynnn as dn
from tools.benchmarks._peers import QUOTED, QUOTED_LATE_FOREST
from tools.benchmarks.common import STREAMS, print_table, real_stream

SEEDS = range(3)


def line(name: str, figures: Iterable[float], digits: int = 1) -> list[str]:
    values = list(figures)
    return [name, *(f"{value:.{digits}f}" for value in [*values, np.mean(values)])]


def main() -> None:
    streams = [real_stream(name) for name in STREAMS]

    def run(delay: int = 0, **options: Any) -> list[list[dn.Result]]:
        return [
            [
                dn.evaluate(dn.StreamClassifier(seed=seed, **options), data, delay=delay)
                for seed in SEEDS
            ]
            for data in streams
        ]

    def mean(results: list[list[dn.Result]], score: str = "accuracy", unit: int = 100) -> Any:
        return unit * np.mean([[getattr(r, score) for r in runs] for runs in results], axis=1)

    at_once, late, with_labels = run(), run(delay=100), run(latest_labels=True)
    last_label = [[runs[0].baselines["last_label"]] for runs in at_once]
    header = [*(name.removesuffix("_gradual") for name in STREAMS), "Mean"]
    print_table(
        ["Accuracy, %", *header],
        [
            line("**`StreamClassifier()`**", mean(at_once)),
            *(line(f"{name} †", figures) for name, (figures, _) in QUOTED.items()),
            line("Best of these †", np.max([figures for figures, _ in QUOTED.values()], axis=0)),
        ],
    )
    print_table(
        ["Labels 100 rows late", *header],
        [
            line("**`StreamClassifier()`**", mean(late)),
            line("River adaptive random forest †", QUOTED_LATE_FOREST),
        ],
    )
    print_table(
        ["With earlier labels", *header],
        [
            line("`latest_labels=True`", mean(with_labels)),
            line("Repeat the last label", mean(last_label)),
        ],
    )
    print_table(
        ["Probabilities", *header],
        [
            line("Log loss", mean(at_once, "log_loss", 1), 3),
            line("Calibration error, %", mean(at_once, "calibration_error")),
            line("Log loss, late", mean(late, "log_loss", 1), 3),
            line("Calibration error, late, %", mean(late, "calibration_error")),
        ],
    )
    print("† Quoted from an earlier run, not measured in this one.")
