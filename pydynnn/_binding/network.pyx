# Networks on scaled rows: their objective, a trainer at work, and the swarm study's scenarios.

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from pydynnn._binding.base cimport (
    DN_OK, cbool, check, check_signals, dn_status, floats_of, initialise
)
from pydynnn._binding.papers cimport (
    dn_arena, dn_arena_release, dn_network, dn_network_size, dn_objective_scratch, dn_trainer_spec,
    spec_of
)
from pydynnn._binding.state cimport State, dn_state

import numpy as np

from pydynnn import _checks

initialise()

cdef extern from "papers/study/scenario.h" nogil:
    dn_network dn_network_for(size_t inputs, size_t hidden, size_t classes)
    size_t dn_network_scratch(const dn_network *)
    float *dn_network_outputs(const dn_network *, const float *weights, float *scratch)

    ctypedef struct dn_objective:
        pass
    dn_objective *dn_objective_create(dn_arena *, const dn_network *, size_t rows, double penalty)
    void dn_objective_add(dn_objective *, const float *x, float target, float weight)
    double dn_objective_error(const dn_objective *, const float *weights, float *scratch)
    double dn_objective_value(const dn_objective *, const float *, double bound, float *scratch)

    ctypedef struct dn_trainer:
        pass
    dn_trainer *dn_trainer_create(dn_arena *, const dn_trainer_spec *, const dn_network *, uint64_t)
    void dn_trainer_notify(dn_trainer *)
    void dn_trainer_run(dn_trainer *, dn_objective *, size_t iterations)
    void dn_trainer_serialise(dn_trainer *, dn_state *)

    enum: DN_RUN_LANES
    ctypedef struct dn_scenario:
        dn_network network
        const float *x
        const float *targets
        size_t rows, window, step, frequency
        double penalty
        dn_trainer_spec trainer
        cbool laned
        float *profiles
        float *weights
    size_t dn_scenario_windows(const dn_scenario *)
    size_t dn_training_rows(size_t window)
    void dn_scenario_split(uint64_t seed, size_t window, size_t index, uint32_t *order)
    dn_status dn_scenario_run(
        const dn_scenario *, const uint64_t *seeds, size_t runs, int (*)() except -1 nogil
    ) except? DN_OK  # an interruption leaves its exception set

MAX_HIDDEN = 10_000
LANES = DN_RUN_LANES


cdef dn_network network_of(X, hidden, classes) except *:
    """With `classes` None, the network has one linear output and its targets are numbers."""
    hidden = _checks.whole("hidden", hidden, 1, MAX_HIDDEN)
    if classes is None:
        return dn_network(X.shape[1], hidden, 1, True)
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

    cdef dn_arena arena
    cdef dn_objective *objective
    cdef dn_network network

    def __cinit__(self, X, y, *, classes, hidden, penalty=0.0, sample_weight=None):
        X = scaled_rows(X)
        self.network = network_of(X, hidden, classes)
        cdef const float[:, ::1] rows = X
        cdef const float[::1] targets = network_targets(y, len(X), classes)
        weights = np.array(np.ones(len(X)) if sample_weight is None else sample_weight, np.float32)
        if weights.shape != (len(X),) or not (weights > 0).all():
            raise ValueError("sample_weight must hold a positive number for each row")
        penalty = _checks.real("penalty", penalty, 0)
        self.objective = dn_objective_create(&self.arena, &self.network, len(X), penalty)
        check(self.arena.status)
        for row in range(len(X)):
            dn_objective_add(self.objective, &rows[row, 0], targets[row], floats_of(weights)[row])

    def __dealloc__(self):
        dn_arena_release(&self.arena)

    @property
    def dimensions(self):
        """The number of weights."""
        return dn_network_size(&self.network)

    def __call__(self, weights):
        return self.score(weights, True)

    def mse(self, weights):
        """Give the error without the penalty."""
        return self.score(weights, False)

    cdef score(self, weights, bint penalised):
        weights = weight_vectors(weights, &self.network)
        cdef size_t size = dn_network_size(&self.network), i
        cdef const float *vectors = floats_of(weights)
        # Scratch space of its own lets threads share one objective.
        cdef float[::1] scratch = np.empty(dn_objective_scratch(&self.network), np.float32)
        values = np.empty(weights.size // size)
        cdef double[::1] out = values
        with nogil:
            for i in range(<size_t>out.shape[0]):
                if penalised:
                    out[i] = dn_objective_value(self.objective, vectors, INFINITY, &scratch[0])
                else:
                    out[i] = dn_objective_error(self.objective, vectors, &scratch[0])
                vectors += size
        values[~np.isfinite(weights.reshape(-1, size)).all(axis=1)] = np.inf
        return values if weights.ndim == 2 else float(values[0])


cdef class Training:
    """A trainer whose state can be looked at, for tests and benchmarks on a single thread."""

    cdef dn_arena arena
    cdef dn_trainer *trainer
    cdef dn_network network

    def __cinit__(self, trainer not None, Objective objective not None, *, uint64_t seed):
        cdef dn_trainer_spec spec = spec_of(trainer)
        self.network = objective.network
        self.trainer = dn_trainer_create(&self.arena, &spec, &self.network, seed)
        check(self.arena.status)

    def __dealloc__(self):
        dn_arena_release(&self.arena)

    def run(self, Objective objective not None, size_t iterations):
        if <object>objective.network != <object>self.network:
            raise ValueError("the objective is that of another network")
        for _ in range(iterations):
            dn_trainer_run(self.trainer, objective.objective, 1)
            PyErr_CheckSignals()

    def notify(self):
        dn_trainer_notify(self.trainer)

    def saved(self):
        """Give the arrays that a model's file would hold."""
        cdef State saved = State()
        dn_trainer_serialise(self.trainer, &saved.state)
        return saved.arrays()


def split_window(uint64_t seed, window, size_t index):
    """Give the offsets of a window's training rows and generalisation rows, as a run has them."""
    cdef uint32_t[::1] order = np.empty(_checks.whole("window", window, 5), np.uint32)
    dn_scenario_split(seed, window, index, &order[0])
    return tuple(np.split(np.asarray(order, dtype=np.intp), [dn_training_rows(window)]))


def run_scenario(
    X, y, *, classes, hidden, window, step, frequency, trainer not None, seeds, penalty=0.0,
    snapshots=False, laned=True,
):
    """Run a scenario on scaled rows, once for each seed.

    The result has `train` and `generalisation` errors per run and iteration; with `snapshots`, also
    the best `weights` per run and window. Without `laned`, backpropagation takes one run at a time.
    """
    X = scaled_rows(X)
    cdef dn_scenario scenario
    scenario.network = network_of(X, hidden, classes)
    cdef const float[::1] targets = network_targets(y, len(X), classes)
    scenario.x, scenario.targets, scenario.rows = floats_of(X), &targets[0], len(X)
    scenario.window = _checks.whole("window", window, 5, len(X))
    scenario.step = _checks.whole("step", step, 1)
    scenario.frequency = _checks.whole("frequency", frequency, 1)
    scenario.penalty = _checks.real("penalty", penalty, 0)
    scenario.trainer, scenario.laned = spec_of(trainer), laned
    cdef const uint64_t[::1] checked_seeds = np.array(
        [_checks.whole("seed", seed, 0, 2**64 - 1) for seed in seeds], np.uint64
    )
    cdef size_t runs = len(checked_seeds), windows = dn_scenario_windows(&scenario)

    profiles = np.empty((runs, 2, windows * scenario.frequency), np.float32)
    result = {"train": profiles[:, 0], "generalisation": profiles[:, 1]}
    scenario.profiles, scenario.weights = floats_of(profiles), NULL
    if snapshots:
        result["weights"] = np.empty((runs, windows, dn_network_size(&scenario.network)), "f4")
        scenario.weights = floats_of(result["weights"])
    with nogil:
        status = dn_scenario_run(&scenario, &checked_seeds[0], runs, check_signals)
    check(status)
    return result
