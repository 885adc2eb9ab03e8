"""The default classifier beside River's forest under synthetic drift, and with a rare class.

The forest takes some minutes the first time; its results are cached.
"""

import numpy as np
from numpy.typing import NDArray

import pydynnn as dn
from tools.benchmarks import _synthetic
from tools.benchmarks._peers import forest_result
from tools.benchmarks.common import print_table

SEEDS = range(3)
WINDOW = 100  # rows to a point of the curves that `evaluate` gives for these streams
TOLERANCE = 0.02


def recovery(curves: list[NDArray[np.float64]], drift: int) -> list[int]:
    """Count each learner's rows until it nears the accuracy at which the weakest one settles."""
    end = (drift // _synthetic.CONCEPT_ROWS + 1) * _synthetic.CONCEPT_ROWS
    after = [curve[drift // WINDOW : end // WINDOW] for curve in curves]
    bar = min(curve[len(curve) // 2 :].mean() for curve in after) - TOLERANCE
    return [WINDOW * (1 + int(np.argmax(curve >= bar))) for curve in after]


def drift_line(name: str) -> list[str]:
    ours, forest = [], []
    for seed in SEEDS:
        data = _synthetic.drifting(name, seed)
        ours.append(dn.evaluate(dn.StreamClassifier(seed=seed), data).curve)
        forest.append(forest_result(f"drifting {name}", data, seed).curve)
    curves = [np.mean(ours, axis=0), np.mean(forest, axis=0)]
    return [
        name,
        " / ".join(f"{100 * curve.mean():.1f}" for curve in curves),
        *(" / ".join(map(str, recovery(curves, row))) for row in _synthetic.DRIFTS.values()),
    ]


def rare_line(name: str) -> list[str]:
    runs = []
    for seed in SEEDS:
        data = _synthetic.rare(name, seed)
        results = [
            dn.evaluate(dn.StreamClassifier(seed=seed), data),
            dn.evaluate(dn.StreamClassifier(seed=seed, balanced=True), data),
            forest_result(f"rare {name}", data, seed),
        ]
        runs.append([[r.auc for r in results], [r.balanced_accuracy for r in results]])
    scores = np.array(runs, dtype=float).mean(axis=0)
    return [name, *(" / ".join(f"{value:.3f}" for value in score) for score in scores)]


def main() -> None:
    print_table(
        ["Ours / forest", "Accuracy, %", *(f"Rows to recover, {k}" for k in _synthetic.DRIFTS)],
        map(drift_line, _synthetic.GENERATORS),
    )
    print_table(
        ["Default / `balanced=True` / forest", "AUC", "Balanced accuracy"],
        map(rare_line, _synthetic.GENERATORS),
    )
