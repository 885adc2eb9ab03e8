# Whole scenarios of the swarm study.

cimport numpy as cnp
from libc.stdint cimport uint32_t, uint64_t

from pydynnn._binding.base cimport (
    DN_OK, cbool, check, check_signals, dn_status, floats_of, initialise
)
from pydynnn._binding.network cimport (
    dn_network, dn_network_size, network_of, network_targets, scaled_rows
)
from pydynnn._binding.trainers cimport dn_trainer_spec, read_trainer

import numpy as np

from pydynnn import _checks

initialise()

cdef extern from "papers/study/scenario.h" nogil:
    enum:
        DN_RUN_LANES
    ctypedef struct dn_scenario:
        dn_network network
        const float *x
        const float *targets
        size_t rows, window, step, frequency
        double penalty
        dn_trainer_spec trainer
        cbool laned
    ctypedef struct dn_errors
    ctypedef struct dn_scenario_results:
        dn_errors *means
        float *profiles
        float *weights
    size_t dn_scenario_windows(const dn_scenario *scenario)
    size_t dn_training_rows(size_t window)
    void dn_scenario_split(uint64_t seed, size_t window, size_t index, uint32_t *order)
    dn_status dn_scenario_run(
        const dn_scenario *scenario, const uint64_t *seeds, size_t runs,
        int (*interrupted)() except -1 nogil, const dn_scenario_results *results,
    ) except? DN_OK  # an interruption leaves its exception set

LANES = DN_RUN_LANES


def split_window(uint64_t seed, window, size_t index):
    """Give the offsets of a window's training rows and generalisation rows, as a run has them."""
    cdef uint32_t[::1] order = np.empty(_checks.whole("window", window, 5), np.uint32)
    dn_scenario_split(seed, window, index, &order[0])
    return tuple(np.split(np.asarray(order, dtype=np.intp), [dn_training_rows(window)]))


def run_scenario(
    X, y, *, classes, hidden, window, step, frequency, trainer, seeds, penalty=0.0, profile=False,
    snapshots=False, laned=True,
):
    """Run a scenario on scaled rows, once for each seed.

    The result has `train_mse` and `generalisation_mse` per run; with `profile`, `train_profile`
    and `generalisation_profile` per run and iteration; with `snapshots`, the best `weights` per
    run and window. Without `laned`, backpropagation takes one run at a time.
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
    scenario.laned = laned
    read_trainer(trainer, &scenario.trainer)
    cdef const uint64_t[::1] checked_seeds = np.array(
        [_checks.whole("seed", seed, 0, 2**64 - 1) for seed in seeds], np.uint64
    )
    cdef size_t runs = len(checked_seeds), windows = dn_scenario_windows(&scenario)

    means = np.empty((runs, 2))
    result = {"train_mse": means[:, 0], "generalisation_mse": means[:, 1]}
    cdef dn_scenario_results results = [<dn_errors *>cnp.PyArray_DATA(means), NULL, NULL]
    if profile:
        profiles = np.empty((runs, 2, windows * scenario.frequency), np.float32)
        result.update(train_profile=profiles[:, 0], generalisation_profile=profiles[:, 1])
        results.profiles = floats_of(profiles)
    if snapshots:
        size = dn_network_size(&scenario.network)
        result["weights"] = np.empty((runs, windows, size), np.float32)
        results.weights = floats_of(result["weights"])

    cdef dn_status status
    with nogil:
        status = dn_scenario_run(&scenario, &checked_seeds[0], runs, check_signals, &results)
    check(status)
    return result
