"""The ensemble that recalls a diverse set of past models after a drift."""

from collections.abc import Mapping
from typing import Any

from pydynnn import _checks, _core
from pydynnn._rows import Label
from pydynnn.drift import Detector
from pydynnn.models.base import Classifier, Duration, Names
from pydynnn.papers.trainers import NAMES, Trainer

__all__ = ["DiverseEnsemble"]


class DiverseEnsemble(Classifier, saved_as="diverse"):
    """An archive of models, one per batch of rows, of which a few vote.

    In calm times the voters are the best on the latest batch, or the newest. For some batches
    after a drift they are a set that is both diverse, by Yule's Q, and accurate on the rows since
    the drift, less any that lag far behind the best of them. A concept that returns is thus
    recalled, not learned again.

    The call that completes a batch fits its model and chooses the voters, so it takes far longer
    than the others. Until the first batch is complete, a model of the rows so far stands in.

    Parameters
    ----------
    size : int
        The number of voters, at most. The newest model is always one of them.
    batch : int
        The number of rows that each model is fitted to.
    archive : int
        The number of models kept. When it is full, the period between two drifts that holds the
        most loses its oldest.
    calm : {"best", "last"}
        Who votes in calm times. "last" is several times cheaper, and relies on the detector.
    detector : str, pydynnn.drift.Detector or None
        Watches the errors: "adwin", "ddm", "eddm", or a detector whose settings are copied.
        With None, only `signal_drift` tells of a drift.
    diverse_batches : int
        For how many batches after a drift the voters are a diverse set.
    accuracy_weight : float
        How much mean Q one unit of the voters' mean accuracy is worth. 0 seeks diversity alone,
        and drops no laggard.
    learner : str or Trainer
        "tree", or the trainer of a network: a name such as "bp" or "qpso", or an instance.
    depth, leaf_rows : int
        For trees: the most splits from root to leaf, and the fewest rows in a leaf, counted by
        their weights.
    hidden, iterations : int
        For networks: the hidden units, and the trainer's iterations on each batch.
    penalty : float
        For networks: the cost of the sum of squared weights.
    seed, max_waiting, expire_after
        As for every `Classifier`.

    Examples
    --------
    >>> model = DiverseEnsemble(batch=20)
    >>> for x in range(100):
    ...     model.learn_one([x % 10], "high" if x % 10 > 4 else "low")
    >>> model.predict_one([8]), model.members_
    ('high', (0, 1, 2, 3, 4))
    """

    def __init__(
        self,
        *,
        size: int = 10,
        batch: int = 250,
        archive: int = 100,
        calm: str = "best",
        detector: str | Mapping[str, Any] | Detector | None = "adwin",
        diverse_batches: int = 10,
        accuracy_weight: float = 10.0,
        learner: str | Mapping[str, Any] | Trainer = "tree",
        depth: int = 32,
        leaf_rows: int = 2,
        hidden: int = 8,
        iterations: int = 100,
        penalty: float = 1e-5,
        categorical: Names = None,
        timeout: Duration = None,
        default_label: Label | None = None,
        seed: int | None = 0,
        max_waiting: int | None = None,
        expire_after: int | None = None,
    ) -> None:
        watcher = None if detector is None else Detector._of(detector)
        if isinstance(learner, str):
            _checks.choice("learner", learner, ("tree", *NAMES))
        trainer = None if learner == "tree" else Trainer.of(learner)
        size = _checks.whole("size", size, 1, 1000)
        parameters = {
            "size": size,
            "batch": _checks.whole("batch", batch, 1, 1_000_000),
            "archive": _checks.whole("archive", archive, size, 100_000),
            "calm": _checks.choice("calm", calm, ("best", "last")),
            "detector": None if watcher is None else watcher._as_parameter(detector),
            "diverse_batches": _checks.whole("diverse_batches", diverse_batches, 0),
            "accuracy_weight": _checks.real("accuracy_weight", accuracy_weight, 0, 1e6),
            "learner": learner if trainer is None or learner == trainer.name else trainer.to_dict(),
            "depth": _checks.whole("depth", depth, 1, 1000),
            "leaf_rows": _checks.whole("leaf_rows", leaf_rows, 1),
            "hidden": _checks.whole("hidden", hidden, 1, 10_000),
            "iterations": _checks.whole("iterations", iterations, 1, 100_000),
            "penalty": _checks.real("penalty", penalty, 0, 1),
        }
        settings = parameters | {"best_when_calm": calm == "best", "seed": _checks.seed(seed)}
        self._start(_core.ensemble_learner(settings, watcher, trainer), locals() | parameters)

    def signal_drift(self) -> None:
        """Say that the rows learned from now on follow a new concept. It counts in `n_drifts_`.

        The voters change once a quarter of a batch of those rows has come.
        """
        _core.ensemble_signal_drift(self)

    @property
    def members_(self) -> tuple[int, ...]:
        """The batches, counted from 0, whose models vote now."""
        return tuple(sorted(_core.ensemble_members(self)))
