"""A QPSO iteration beside pyswarms, and the training kernels beside this core's limit."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from pydynnn import Backprop, QuantumPSO, _core
from tools.benchmarks.common import best_seconds, each_isa, print_table
from tools.benchmarks.peak import peak_instructions

SHAPES = [(3, 4), (6, 6), (10, 6)]  # inputs and hidden units, with one output
PARTICLES, WINDOW, TRAINING_ROWS = 30, 1000, 800
ITERATIONS = 100

# Vector arithmetic instructions, as counted in csrc/papers/network/units.h.
# SSE2 has no multiply-add.
MULTIPLY_ADD = {"sse2": 2}
QUICK_SIGMOID = {"avx512": 7, "sse2": 12}
PRECISE_SIGMOID = {"sse2": 21}


def drifting(inputs: int) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """A plane that jumps every 1,000 rows. A tenth of the labels are wrong: the hard case for
    stopping an evaluation early."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2 * WINDOW, inputs))
    planes = np.repeat(rng.random((2, inputs)), WINDOW, axis=0)
    return X, ((X * planes).sum(axis=1) > 0) ^ (rng.random(len(X)) < 0.1)


def numpy_objective(X: NDArray[np.float64], y: NDArray[np.bool_], hidden: int) -> Callable:
    """The whole swarm in one float32 product, with sigmoid(z) = (1 + tanh(z / 2)) / 2 in place."""
    columns = np.vstack([X.T, np.ones(len(X))]).astype(np.float32) / 2
    targets = (2.0 * y - 1).astype(np.float32)
    units = np.empty((PARTICLES * hidden, len(X)), np.float32)
    out = np.empty((PARTICLES, 1, len(X)), np.float32)
    split = len(columns) * hidden

    def objective(positions: NDArray[np.float64]) -> NDArray[np.float32]:
        weights = positions.astype(np.float32)
        np.matmul(weights[:, :split].reshape(-1, len(columns)), columns, out=units)
        np.tanh(units, out=units)
        second = weights[:, split:-1] / 4
        np.matmul(second[:, None], units.reshape(PARTICLES, hidden, -1), out=out)
        miss = out[:, 0]
        miss += (second.sum(axis=1) + weights[:, -1] / 2)[:, None]
        np.tanh(miss, out=miss)
        miss -= targets
        return np.einsum("pr,pr->p", miss, miss) / (4 * len(X))

    return objective


def pyswarms_job(objective: _core.Objective, peer_objective: Callable, hidden: int) -> Callable:
    from pyswarms.single import GlobalBestPSO

    size = objective.dimensions
    weights = np.random.default_rng(0).normal(size=(PARTICLES, size))
    first = weights[:, : size - hidden - 1].reshape(PARTICLES, -1, hidden)
    unit_by_unit = np.hstack(
        [first.swapaxes(1, 2).reshape(PARTICLES, -1), weights[:, -hidden - 1 :]]
    )
    np.testing.assert_allclose(peer_objective(unit_by_unit), objective(weights), atol=1e-4)

    options = {"w": 0.729844, "c1": 1.49618, "c2": 1.49618}
    swarm = GlobalBestPSO(PARTICLES, size, options)

    def job() -> None:
        swarm.reset()
        swarm.optimize(peer_objective, ITERATIONS, verbose=False)

    return job


def swarm_rows() -> Iterator[list[str]]:
    for inputs, hidden in SHAPES:
        X, y = drifting(inputs)
        rows, shape = (X[:TRAINING_ROWS], y[:TRAINING_ROWS]), {"classes": 2, "hidden": hidden}
        objective = _core.Objective(*rows, **shape)
        peer = pyswarms_job(objective, numpy_objective(*rows, hidden), hidden)
        converged = _core.Training(QuantumPSO(), objective, seed=0)
        converged.run(objective, 1000)
        # Five windows of 20 iterations. Shifts, re-evaluation and the held-out error are all timed.
        drift = partial(
            _core.run_scenario, X, y, **shape, window=WINDOW, step=250, frequency=ITERATIONS // 5,
            trainer=QuantumPSO(), seeds=[0],
        )  # fmt: skip
        jobs = {
            "peer": peer,
            "still": partial(converged.run, objective, ITERATIONS),
            "drift": drift,
        }
        for isa in each_isa():
            seconds = best_seconds(jobs, rounds=12)
            yield [
                f"{inputs}-{hidden}-1",
                isa,
                *(f"{each / ITERATIONS * 1e6:.0f}" for each in seconds.values()),
                *(f"{seconds['peer'] / seconds[case]:.1f}" for case in ("still", "drift")),
            ]


def instructions(isa: str, inputs: int, hidden: int) -> tuple[int, int]:
    """Count the arithmetic for one vector of rows: to score them, and to learn from them."""
    fma, links = MULTIPLY_ADD.get(isa, 1), inputs * hidden + hidden
    scoring = fma * (links + 1) + (hidden + 1) * QUICK_SIGMOID.get(isa, 9) + 2
    forward = fma * links + (hidden + 1) * PRECISE_SIGMOID.get(isa, 14)
    backward = (hidden + 1) * (fma + 2) + (links + hidden + 1) * (3 * fma + 1)
    return scoring, forward + backward


def kernel_rows() -> Iterator[list[str]]:
    epochs = 20
    for inputs, hidden in SHAPES:
        X, y = drifting(inputs)
        shape = {"classes": 2, "hidden": hidden}
        objective = _core.Objective(X[:TRAINING_ROWS], y[:TRAINING_ROWS], **shape)
        weights = np.random.default_rng(0).normal(size=(10 * PARTICLES, objective.dimensions))
        backprop = partial(
            _core.run_scenario, X[:WINDOW], y[:WINDOW], **shape, window=WINDOW, step=1,
            frequency=epochs, trainer=Backprop(),
        )  # fmt: skip
        jobs = {
            "scoring": partial(objective, weights.astype(np.float32)),
            "laned": partial(backprop, seeds=range(_core.LANES)),
            "alone": partial(backprop, seeds=[0], laned=False),
        }
        for isa in each_isa():
            seconds = best_seconds(jobs, rounds=25)
            scoring, learning = instructions(isa, inputs, hidden)
            rate = peak_instructions(isa) * _core.active_lanes()
            scoring_limit = len(weights) * TRAINING_ROWS * scoring / rate
            epoch_limit = _core.LANES * (TRAINING_ROWS * learning + WINDOW * scoring) / rate
            yield [
                f"{inputs}-{hidden}-1",
                isa,
                f"{seconds['scoring'] / 10 * 1e6:.0f}",
                f"{scoring_limit / seconds['scoring']:.0%}",
                f"{seconds['laned'] / epochs * 1e6:.0f}",
                f"{epoch_limit * epochs / seconds['laned']:.0%}",
                f"{_core.LANES * seconds['alone'] / seconds['laned']:.1f}",
            ]


def main() -> None:
    # Importing pyswarms starts a log file in the working folder.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        times = ["pyswarms, µs", "Converged, µs", "Drifting, µs"]
        ratios = ["Ratio, converged", "Ratio, drifting"]
        print_table(["Network", "Instruction set", *times, *ratios], swarm_rows())
    scoring = ["30 whole evaluations, µs", "Of the limit"]
    laned = ["Epoch of 16 runs, µs", "Of the limit", "Ratio to one at a time"]
    print_table(["Network", "Instruction set", *scoring, *laned], kernel_rows())
