"""Reads a StreamClassifier's saved state, so that tests can redo its arithmetic in float64."""

from types import SimpleNamespace

import numpy as np

import pydynnn as dn

UNITS, BLOCK = 32, 128
SCALER = ("centre", "factor", "variance", "count", "latest", "usual_step", "steps", "strangeness")


def without(*parts, **parameters):
    class Ablated(dn.StreamClassifier):
        _without = parts

    return Ablated(**parameters)


class Reader:
    """The arrays under one path."""

    def __init__(self, arrays, path=""):
        self.arrays, self.path = arrays, path

    def __truediv__(self, level):
        return Reader(self.arrays, f"{self.path}{level}/")

    def __getitem__(self, name):
        values = self.arrays.get(self.path + name, np.empty(0, np.uint8))
        return values.astype(float) if values.dtype.kind == "f" else values

    def one(self, name):
        return self[name].item()

    def scaler(self):
        return SimpleNamespace(**{name: self[name] for name in SCALER})

    def net(self, classes, lags):
        return {
            "from_features": self["from_features"].reshape(-1, UNITS),
            "from_labels": self["from_labels"].reshape(classes, lags, UNITS),
            "bias": self["bias"],
            "to_classes": self["to_classes"].reshape(classes, UNITS),
        }

    def ring(self, dimensions):
        ring = SimpleNamespace(
            next=self.one("next"),
            **{name: self[name] for name in ("relevance", "weights", "labels")},
        )
        pairs, values = (dimensions + 1) // 2, self["points"].view("<i2")
        blocks = [
            values[first : first + BLOCK * pairs * 2].reshape(pairs, -1, 2)
            for first in range(0, len(values), BLOCK * pairs * 2 or 1)
        ]
        joined = np.concatenate(blocks, axis=1) if blocks else np.zeros((dimensions, 0, 2))
        ring.points = np.hstack(list(joined))[:, :dimensions] / 2048
        return ring


def read(model):
    """The model's labels first came in the order 0, 1, 2..."""
    encoder, labels, arrays = model._snapshot()
    features, classes = len(encoder.columns), len(labels.values)
    lags = 2 * model.parameters["latest_labels"]
    state, learner = SimpleNamespace(features=features, classes=classes), Reader(arrays) / "learner"
    inputs, combiner, archive = (
        learner / "inputs",
        learner / "combiner",
        learner / "networks/archive",
    )
    state.scaler = (Reader(arrays) / "scaler").scaler()
    state.updates, state.mean_weight = learner.one("updates"), learner.one("mean_weight")
    state.latest = [int(label) - 1 for label in learner["networks/latest_labels"] if label]
    state.class_mass, state.rows = learner["balance/class_mass"], inputs.one("rows")
    state.root_scaler = (inputs / "root_scaler").scaler()
    state.negative, state.missing = inputs["negative_share"], inputs["missing_share"]
    state.mean, state.spread = inputs["recent_mean"], inputs["recent_deviation"]
    state.nets = [
        (learner / "networks" / name).net(classes, lags)
        for name in ("quick", "nimble", "steady", "averaged")
        if "learner/networks/units" in arrays
    ]
    if "learner/short_neighbours/next" in arrays:
        state.short = (learner / "short_neighbours").ring(2 * features)
        state.long = (learner / "long_neighbours").ring(features)
    # The combiner's weights: of the base rates, the networks, then each ring.
    parts = "combiner", "networks", "short_neighbours", "long_neighbours"
    state.weights = np.concatenate([combiner[f"all/{part}"] for part in parts])
    state.weights = np.delete(state.weights, 1)  # the sparse model's base rates
    covariance = combiner["all/covariance"]
    state.covariance = covariance.reshape(round(len(covariance) ** 0.5), -1)[:-1, :-1]
    state.base_rates = combiner["base_rates"]
    if state.nets:
        state.concept_rows, state.archived = archive.one("concept_rows"), archive.one("count")
    return state
