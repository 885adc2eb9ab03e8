"""Reads a StreamClassifier's saved state, so that tests can redo its arithmetic in float64."""

from types import SimpleNamespace

import numpy as np

import pydynnn as dn

UNITS, BLOCK, SEATS = 32, 128, 8
SCALER = ("centre", "factor", "variance", "count", "latest", "usual_step", "steps", "strangeness")


def without(*parts, **parameters):
    class Ablated(dn.StreamClassifier):
        _without = parts

    return Ablated(**parameters)


class Reader:
    def __init__(self, content):
        self.content, self.position = content, 0

    def array(self, dtype, *shape):
        values = np.frombuffer(self.content, dtype, int(np.prod(shape)), self.position)
        self.position += values.nbytes
        return values.reshape(shape)

    def floats(self, *shape):
        return self.array("<f4", *shape).astype(float)

    def whole(self):
        return int(self.array("<u8"))

    def scaler(self, features):
        return SimpleNamespace(**{name: self.array("<f8", features) for name in SCALER})

    def net(self, features, classes, lags):
        return {
            "from_features": self.floats(2 * features, UNITS),
            "from_labels": self.floats(classes, lags, UNITS),
            "bias": self.floats(UNITS),
            "to_classes": self.floats(classes, UNITS),
        }

    def memory(self, dimensions):
        count, next_slot = self.whole(), self.whole()
        memory = SimpleNamespace(
            next=next_slot,
            relevance=self.floats(dimensions),
            weights=self.floats(count),
            labels=self.array("<u4", count),
        )
        blocks = [
            self.array("<i2", (dimensions + 1) // 2, min(BLOCK, count - first), 2)
            for first in range(0, count, BLOCK)
        ]
        pairs = np.concatenate(blocks, axis=1) if blocks else np.zeros((dimensions, 0, 2))
        memory.points = np.hstack(list(pairs))[:, :dimensions] / 2048
        return memory


def read(model):
    """The model has no waiting rows, and its labels first came in the order 0, 1, 2..."""
    encoder, labels, content = model._snapshot()
    features, classes = len(encoder.columns), len(labels.values)
    lags = 2 * model.parameters["latest_labels"]
    reader, state = Reader(content), SimpleNamespace(features=features, classes=classes)
    reader.array("<u8", 2)
    state.scaler = reader.scaler(features)
    reader.array("<u8", 4 + 2)  # the waiting rows' counters; the seed and the generator
    state.lessons, state.mean_weight = reader.whole(), reader.floats()
    state.latest = [int(label) - 1 for label in reader.array("<u4", 2) if label]
    state.class_mass, state.rows = reader.floats(classes), reader.whole()
    state.root_scaler = reader.scaler(features)
    state.negative, state.missing, state.mean, state.spread = reader.floats(4, features)
    state.nets = [reader.net(features, classes, lags) for _ in range(4)]
    state.short, state.long = reader.memory(2 * features), reader.memory(features)
    state.trust, state.gradient_energy = reader.floats(SEATS), reader.floats()
    state.evidence, state.concept_rows = reader.floats(), reader.whole()
    reader.array("<u8", 2)
    state.archived = reader.whole()
    return state
