"""Small seeded streams, and ways to compare models."""

import pickle

import numpy as np

from pydynnn.models import _saving


def numeric(rows, features=4, classes=2, seed=0):
    """Classes are bands of the sum of the first two features."""
    X = np.random.default_rng(seed).normal(size=(rows, features))
    score = X[:, 0] + X[:, 1]
    return X, np.searchsorted(np.quantile(score, np.arange(1, classes) / classes), score)


def messy(rows, seed=0):
    """Dicts with gaps and text, in which features, categories and classes keep appearing."""
    rng = np.random.default_rng(seed)
    for row in range(rows):
        stage = 1 + 4 * row // rows
        x = {f"n{i}": float(rng.normal()) for i in range(2 * stage) if rng.random() < 0.9}
        if rng.random() < 0.8:
            x["colour"] = f"c{rng.integers(2 * stage)}"
        if rng.random() < 0.05:
            x["n0"] = None
        yield x, "zxywv"[int(abs(x.get("n1", 0.0)) * 2) % (stage + 1)]


def state(model):
    """Everything that a model saves."""
    return pickle.dumps(model)


def learned_state(model):
    """The same, less what it knows of keys and delays, which `learn_one` never gives it."""
    header, arrays = _saving.snapshot(model)
    kept = (name for name in arrays if not name.startswith(("waiting/", "delays/")))
    return header, {name: arrays[name].tobytes() for name in kept}


def predict_then_learn(model, pairs):
    predictions = []
    for x, y in pairs:
        predictions.append(model.predict_one(x))
        model.learn_one(x, y)
    return predictions


def hits(model, X, y):
    return np.array(predict_then_learn(model, zip(X, y.tolist(), strict=True))) == y
