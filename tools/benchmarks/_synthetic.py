"""Streams from River's generators. No point is used twice, not even when a concept comes back."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from river.datasets import synth

from tools.benchmarks._peers import Data, cached

# Each takes the number of a concept, from 0 to 2, and a seed.
GENERATORS: dict[str, Callable[[int, int], Any]] = {
    "SEA": lambda concept, seed: synth.SEA(variant=(0, 2, 3)[concept], noise=0.1, seed=seed),
    "Agrawal": lambda concept, seed: synth.Agrawal(
        classification_function=(1, 3, 6)[concept], perturbation=0.05, seed=seed
    ),
    "LED": lambda concept, seed: synth.LEDDrift(
        seed=seed,
        noise_percentage=0.1,
        irrelevant_features=True,
        n_drift_features=(0, 3, 7)[concept],
    ),
    "RBF": lambda _, seed: synth.RandomRBF(seed_model=seed, seed_sample=seed + 1000, n_classes=4),
    "Hyperplane": lambda _, seed: synth.Hyperplane(seed=seed, n_drift_features=0),
}

CONCEPT_ROWS = 4000
GRADUAL_ROWS = 1000
# The row at which each new concept takes over: for the gradual one, the middle of the change.
DRIFTS = {
    "abrupt": CONCEPT_ROWS,
    "gradual": 2 * CONCEPT_ROWS + GRADUAL_ROWS // 2,
    "recurring": 3 * CONCEPT_ROWS,
}


def _sources(name: str, seed: int) -> list[Iterator[Any]]:
    return [iter(GENERATORS[name](concept, 10 * seed + concept)) for concept in range(3)]


def _as_arrays(rows: list[Any]) -> Data:
    X = np.array([[x[name] for name in sorted(x)] for x, _ in rows], dtype=float)
    return X, np.array([int(y) for _, y in rows])


def _following(name: str, seed: int, concepts: Any) -> Data:
    sources = _sources(name, seed)
    return _as_arrays([next(sources[concept]) for concept in concepts])


def drifting(name: str, seed: int) -> Data:
    """A first concept, an abrupt second, a gradual third, and then the first again."""
    concepts = np.repeat([0, 1, 2, 0], CONCEPT_ROWS)
    still_old = np.random.default_rng(seed).random(GRADUAL_ROWS) > np.linspace(0, 1, GRADUAL_ROWS)
    concepts[2 * CONCEPT_ROWS + np.flatnonzero(still_old)] = 1
    return cached(f"drifting {name} {seed}", lambda: _following(name, seed, concepts))


def cycling(name: str, seed: int) -> Data:
    """Three concepts of 1,500 rows, three times over."""
    concepts = np.tile(np.repeat([0, 1, 2], 1500), 3)
    return cached(f"cycling {name} {seed}", lambda: _following(name, seed, concepts))


def rare(name: str, seed: int) -> Data:
    """Class 1 in 1 % of 20,000 rows, against all others. The concept changes halfway."""

    def draw() -> Data:
        sources = _sources(name, seed)
        positive = np.random.default_rng(seed).random(20_000) < 0.01
        rows = [
            (next(x for x, y in sources[row // 10_000] if (y == 1) == wanted), wanted)
            for row, wanted in enumerate(positive)
        ]
        return _as_arrays(rows)

    return cached(f"rare {name} {seed}", draw)
