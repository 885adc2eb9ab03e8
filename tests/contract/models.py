"""The classifiers that the contract suite runs over, at sizes that keep it quick."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import pydynnn as dn


class Entry(NamedTuple):
    make: Callable  # takes the shared parameters (seed, max_waiting, expire_after) as keywords
    recovery_rows: int  # after a change of unit, as docs/rows.md states for these parameters


MODELS = {
    "stream": Entry(dn.StreamClassifier, 100),
    "stream-options": Entry(partial(dn.StreamClassifier, balanced=True, latest_labels=True), 100),
    "diverse": Entry(partial(dn.DiverseEnsemble, size=5, batch=100, archive=8), 500),
    "diverse-qpso": Entry(
        partial(dn.DiverseEnsemble, size=3, batch=100, archive=5, learner="qpso", iterations=30),
        1000,
    ),
    "qpso": Entry(
        partial(dn.NetworkClassifier, trainer=dn.QuantumPSO(particles=15), window=200, step=20), 400
    ),
    "sbp": Entry(partial(dn.NetworkClassifier, trainer="sbp", window=200, step=70), 400),
    "ddd": Entry(dn.DDD, 1000),
}
