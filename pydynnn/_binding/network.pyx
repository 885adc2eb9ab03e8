# Networks and their objective, for optimisers written in Python.

from libc.math cimport INFINITY
from libc.string cimport memcpy

from pydynnn._binding.base cimport check, floats_of, initialise

import numpy as np

from pydynnn import _checks

initialise()

MAX_HIDDEN = 10_000


cdef dn_network network_of(X, hidden, classes) except *:
    """With `classes` None, the network has one linear output and its targets are numbers."""
    hidden = _checks.whole("hidden", hidden, 1, MAX_HIDDEN)
    if classes is None:
        return dn_network_for_regression(X.shape[1], hidden)
    return dn_network_for(X.shape[1], hidden, _checks.whole("classes", classes, 1, 10_000))


cdef scaled_rows(X):
    X = np.asarray(X, dtype=np.float64)
    if X.ndim != 2 or X.size == 0:
        raise ValueError(f"X must be a table with rows and columns, not of shape {X.shape}")
    if not (np.abs(X) <= 1e6).all():
        raise ValueError("X must be scaled: every value a number between -1e6 and 1e6")
    return X.astype(np.float32, order="C")


cdef network_targets(y, rows, classes):
    y = np.asarray(y)
    if y.shape != (rows,):
        raise ValueError(f"y must hold a target for each of {rows} rows, not have shape {y.shape}")
    if classes is None:
        if not (np.abs(y) <= 1e6).all():
            raise ValueError("y must be scaled: every value a number between -1e6 and 1e6")
    elif y.dtype.kind not in "iub" or y.min() < 0 or y.max() >= classes:
        raise ValueError(f"y must hold whole numbers from 0 to {classes - 1}")
    return y.astype(np.float32)


cdef weight_vectors(weights, const dn_network *network):
    weights = np.asarray(weights, dtype=np.float32, order="C")
    size = dn_network_size(network)
    if weights.ndim not in (1, 2) or weights.shape[weights.ndim - 1] != size:
        raise ValueError(f"weights must have shape ({size},) or (n, {size}), not {weights.shape}")
    return weights


def network_outputs(weights, X, *, classes, hidden):
    """Give one network's outputs, (rows, outputs), for scaled rows."""
    X = scaled_rows(X)
    cdef dn_network network = network_of(X, hidden, classes)
    weights = weight_vectors(weights, &network)
    if weights.ndim != 1:
        raise ValueError(f"weights must be one vector, not of shape {weights.shape}")
    scratch = np.empty(dn_network_scratch(&network), np.float32)
    outputs = np.empty((len(X), network.outputs), np.float32)
    cdef size_t row, width = network.inputs * sizeof(float)
    for row in range(len(X)):
        memcpy(floats_of(scratch), floats_of(X) + row * network.inputs, width)
        found = dn_network_outputs(&network, floats_of(weights), floats_of(scratch))
        memcpy(floats_of(outputs) + row * network.outputs, found, network.outputs * sizeof(float))
    return outputs


cdef class Objective:
    """A network's mean squared error on fixed, scaled rows, plus `penalty` x sum(weights ** 2).

    Call it with one weight vector, or with a 2-D array of them. A vector holds an
    (inputs + 1, hidden) matrix and then a (hidden + 1, outputs) one, each with its biases in the
    last row. Two classes share one output, and `classes=None` gives one linear output for numeric
    targets. A vector that is not finite scores infinity.
    """

    def __cinit__(self, X, y, *, classes, hidden, penalty=0.0, sample_weight=None):
        X = scaled_rows(X)
        cdef dn_network network = network_of(X, hidden, classes)
        cdef const float[::1] targets = network_targets(y, len(X), classes)
        weights = np.array(np.ones(len(X)) if sample_weight is None else sample_weight, np.float32)
        if weights.shape != (len(X),) or not (weights > 0).all():
            raise ValueError("sample_weight must hold a positive number for each row")
        penalty = _checks.real("penalty", penalty, 0)
        check(dn_objective_create(&network, len(X), penalty, &self.objective))
        cdef size_t row
        for row in range(len(X)):
            dn_objective_add(
                self.objective, floats_of(X) + row * network.inputs, targets[row],
                floats_of(weights)[row],
            )

    def __dealloc__(self):
        dn_objective_free(self.objective)

    @property
    def dimensions(self):
        """The number of weights."""
        return dn_network_size(&self.objective.network)

    def __call__(self, weights):
        return self.score(weights, self.objective.penalty)

    def mse(self, weights):
        """Give the error without the penalty."""
        return self.score(weights, 0.0)

    cdef score(self, weights, double penalty):
        cdef dn_objective objective = self.objective[0]
        objective.penalty = penalty
        weights = weight_vectors(weights, &objective.network)
        cdef size_t size = dn_network_size(&objective.network), i
        cdef const float *vectors = floats_of(weights)
        # Scratch space of its own lets threads share one objective.
        cdef float[::1] scratch = np.empty(dn_objective_scratch(&objective.network), np.float32)
        values = np.empty(weights.size // size)
        cdef double[::1] out = values
        with nogil:
            for i in range(<size_t>out.shape[0]):
                out[i] = dn_objective_value(&objective, vectors + i * size, INFINITY, &scratch[0])
        values[~np.isfinite(weights.reshape(-1, size)).all(axis=1)] = np.inf
        return values if weights.ndim == 2 else float(values[0])
