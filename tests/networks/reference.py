"""The network and its error in float64 NumPy, and small problems to try them on."""

import numpy as np
from scipy.special import expit

from pydynnn import _core


def outputs(weights, X, hidden, linear=False):
    weights, split = np.asarray(weights, np.float64), (X.shape[1] + 1) * hidden
    first, second = weights[:split].reshape(-1, hidden), weights[split:].reshape(hidden + 1, -1)
    sums = expit(X @ first[:-1] + first[-1]) @ second[:-1] + second[-1]
    return sums if linear else expit(sums)


def mse(weights, X, y, hidden, sample_weight=None):
    """Float targets are numbers for a linear output, and any others are classes."""
    out = outputs(weights, X, hidden, linear=y.dtype.kind == "f")
    targets = y[:, None] if out.shape[1] == 1 else np.eye(out.shape[1])[y]
    return np.average(((out - targets) ** 2).mean(axis=1), weights=sample_weight)


def finite_differences(function, at):
    at = np.asarray(at, np.float64)
    return np.array([function(at + h) - function(at - h) for h in 1e-6 * np.eye(len(at))]) / 2e-6


def random_rows(rows, inputs, classes, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, inputs)).astype(np.float32).astype(np.float64)
    return X, rng.normal(size=rows) if classes is None else rng.integers(classes, size=rows)


def half_plane(rows=100, *, flipped=False, inputs=2, hidden=3, **options):
    X, _ = random_rows(rows, inputs, 2)
    return _core.Objective(X, (X.sum(axis=1) > 0) != flipped, classes=2, hidden=hidden, **options)


class Training(_core.Training):
    def state(self):
        """Give the saved arrays, with a row for each vector."""
        arrays = self.saved()
        size = len(arrays["best"])
        vectors = {
            name: arrays.get(name, np.empty(0)).reshape(-1, size) for name in ("points", "steps")
        }
        return arrays | vectors | {name: arrays[name].item() for name in ("random", "best_value")}
