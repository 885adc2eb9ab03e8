"""What each part of the default classifier earns. One seed, so 0.1 of a point is noise."""

import numpy as np

import pydynnn as dn
from tools.benchmarks import _synthetic
from tools.benchmarks._peers import Data
from tools.benchmarks.common import STREAMS, ablated, print_table, real_stream

MEANINGS = {
    "deviations": "the recent-mean inputs",
    "roots": "square roots",
    "replay": "replay",
    "averaging": "the averaged network",
    "short_neighbours": "the short ring of neighbours",
    "long_neighbours": "the long ring of neighbours",
    "relevance": "learned distances",
    "rare_rows": "keeping rare classes' rows",
    "learned_vote": "learning the vote",
    "forgetting": "forgetting after an alarm",
    "recall": "the archive",
    "networks": "all networks",
    "shortcuts": "skipping work on easy rows",
    "late_neighbours": "the ring for late labels",
    "propagation": "label propagation",
    "discriminant": "discriminant analysis",
}


def main() -> None:
    real = [real_stream(name) for name in STREAMS]
    drifting, cycling, rare = (
        [make(name, 0) for name in _synthetic.GENERATORS]
        for make in (_synthetic.drifting, _synthetic.cycling, _synthetic.rare)
    )

    def line(name: str, *parts: str) -> list[str]:
        kind = ablated(dn.StreamClassifier, *parts)

        def scores(streams: list[Data], score: str = "accuracy", delay: int = 0) -> list[float]:
            return [getattr(dn.evaluate(kind(), data, delay=delay), score) for data in streams]

        at_once = scores(real)
        columns = [
            at_once,
            at_once[STREAMS.index("elec2")],
            scores(real, delay=100),
            scores(drifting),
            scores(cycling),
            scores(rare, "balanced_accuracy"),
        ]
        return [name, *(f"{100 * np.mean(column):.2f}" for column in columns)]

    variants = [
        ("Nothing",),
        *((meaning.capitalize(), part) for part, meaning in MEANINGS.items()),
        ("Both rings", "short_neighbours", "long_neighbours"),
    ]
    print_table(
        ["Without", "Real", "Elec2", "Real, late", "Drifting", "Cycling", "Rare, balanced"],
        (line(*variant) for variant in variants),
    )
