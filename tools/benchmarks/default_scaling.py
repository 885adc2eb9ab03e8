"""How the default classifier's time and size grow with features, classes and rows."""

import pickle

import numpy as np

import pydynnn as dn
from tools.benchmarks.common import best_seconds, print_table, real_stream

SHAPES = [(8, 2), (50, 2), (500, 2), (5000, 2), (8, 40), (8, 400), (500, 40), (5000, 400)]


def saved_mb(model: dn.Classifier) -> str:
    return f"{len(pickle.dumps(model)) / 1e6:.2f}"


def shape_line(features: int, classes: int) -> list[str]:
    """Labels are random, so that no network can skip a step. The rings are full when timed."""
    rng = np.random.default_rng(0)
    X = rng.random((2100 if features <= 500 else 500, features))
    y = rng.permutation(len(X)) % classes
    model = dn.StreamClassifier().partial_fit(X, y)
    X, y = rng.random((200, features)), y[:200]
    microseconds = 1e6 * best_seconds({"": lambda: model.partial_fit(X, y)}, 3)[""] / len(y)
    each = 1e3 * microseconds / (features + classes)
    return [f"{features:,}", f"{classes}", f"{microseconds:,.1f}", f"{each:.0f}"]


def main() -> None:
    print_table(
        ["Features", "Classes", "µs a row", "ns per feature or class"],
        (shape_line(*shape) for shape in SHAPES),
    )
    X, y = real_stream("elec2")
    model, sizes = dn.StreamClassifier(), []
    for laps in (1, 21, 199):
        for _ in range(laps):
            model.partial_fit(X, y)
        sizes.append([f"{model.counters['learned']:,}", saved_mb(model)])
    print_table(["Rows of Elec2, repeated", "Saved model, MB"], sizes)
