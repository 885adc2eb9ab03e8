"""One run: a tree per batch of SEA, and at each step an ensemble chosen in several ways."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from pydynnn import _core
from pydynnn.papers.diversity import select, yule_q
from pydynnn.papers.study._runner import Outcome
from pydynnn.streams import SEA

AFTER_DRIFT = 10  # the steps for which the paper seeks diversity

# Each of the paper's two approaches gets searches of its own.
_MAIN_CHOICES = ("best-high", "best-low", "best", "last", "random")
CHOICES = (
    *_MAIN_CHOICES,
    *("last-high", "last-low", "descent", "accurate", "newest", "fresh", "fresh-accurate"),
)

_Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Trial:
    """A form of the experiment. The defaults are the paper's."""

    concept_steps: int = 50
    batch: int = 250
    sizes: tuple[int, ...] = (10,)
    leaf_rows: int = 1
    test_noise: float = 0.05
    thresholds: tuple[int, ...] = (4, 7, 4, 7)
    # Every choice just after a drift, and the main ones at every step. Otherwise only the main
    # ones, and only just after a drift.
    thorough: bool = False

    @property
    def steps(self) -> int:
        return len(self.thresholds) * self.concept_steps

    @property
    def drifts(self) -> range:
        return range(self.concept_steps, self.steps, self.concept_steps)


@dataclass(frozen=True)
class Scores:
    """The runs of one trial. `measure` is "auc" or "mean_q", and `choice` one of CHOICES."""

    trial: Trial
    outcomes: Sequence[Outcome]

    def by_step(self, measure: str, choice: str, size: int = 10) -> _Floats:
        """Give an array of (runs, steps)."""
        place = CHOICES.index(choice), self.trial.sizes.index(size)
        return np.array([outcome[measure][place] for outcome in self.outcomes])

    def by_concept(self, measure: str, choice: str, size: int = 10) -> _Floats:
        """Give an array of (drifts, runs, steps since the drift)."""
        steps = self.by_step(measure, choice, size)
        return steps.reshape(len(steps), -1, self.trial.concept_steps).swapaxes(0, 1)[1:]

    def after_drifts(self, measure: str, choice: str, size: int = 10) -> _Floats:
        """Give the means over the ten steps after each drift, as (drifts, runs)."""
        return np.nanmean(self.by_concept(measure, choice, size)[..., :AFTER_DRIFT], axis=-1)

    def as_served(self, measure: str, strategy: str, diversity: str) -> _Floats:
        """Give (runs, steps) for a strategy that hands over to the search after each drift."""
        steps = self.by_step(measure, strategy)
        searched = self.by_step(measure, f"{strategy}-{diversity}")
        for drift in self.trial.drifts:
            steps[:, drift : drift + AFTER_DRIFT] = searched[:, drift : drift + AFTER_DRIFT]
        return steps


def simulate(trial: Trial, run: int) -> dict[str, _Floats]:
    """Give `auc` and `mean_q`, each of shape (choices, sizes, steps), with NaN where unscored."""
    stream = partial(
        SEA, thresholds=trial.thresholds, block=trial.concept_steps * trial.batch, seed=run
    )
    training = stream(noise=0.05).chunks(trial.batch)
    testing = stream(noise=trial.test_noise, sample=1).chunks(trial.batch)
    random = np.random.default_rng(run)
    aucs, mean_qs = np.full((2, len(CHOICES), len(trial.sizes), trial.steps), np.nan)
    trees: list[_core.Tree] = []

    for step, ((X, y), (test_X, test_y)) in enumerate(zip(training, testing, strict=True)):
        X, test_X = np.asarray(X), np.asarray(test_X)
        trees.append(_core.Tree(X, y, 2, leaf_rows=trial.leaf_rows, seed=_seed(random)))
        concept, since_drift = divmod(step, trial.concept_steps)
        after_drift = concept > 0 and since_drift < AFTER_DRIFT
        if not (after_drift or (trial.thorough and step)):
            continue
        names = CHOICES if trial.thorough and after_drift else _MAIN_CHOICES
        both = np.concatenate([X, test_X])
        scores, test_scores = np.hsplit(np.array([t.predict_proba(both)[:, 1] for t in trees]), 2)
        correct = (scores > 0.5) == y
        q = yule_q(correct)
        past = _Past(q[:-1, :-1].copy(), correct[:-1].mean(1), auc(scores[:-1], y), since_drift)
        for place, size in enumerate(trial.sizes):
            chosen = [past.choose(name, size, _seed(random)) for name in names]
            votes = np.array([test_scores[members].mean(0) for members in chosen])
            aucs[: len(names), place, step] = auc(votes, test_y)
            mean_qs[: len(names), place, step] = [_mean_q(q, members) for members in chosen]
    return {"auc": aucs, "mean_q": mean_qs}


@dataclass
class _Past:
    """How the earlier trees do on the current training batch."""

    q: NDArray[np.float32]
    accuracy: _Floats
    auc: _Floats
    since_drift: int

    def choose(self, name: str, size: int, seed: int) -> NDArray[np.intp]:
        """Only "newest" and the fresh ensembles hold the current tree."""
        current = len(self.q)
        match name:
            case "best":
                return np.argsort(self.auc, kind="stable")[-size:]
            case "last":
                return np.arange(current)[-size:]
            case "newest":
                return np.arange(current + 1)[-size:]
            case "random":
                return np.random.default_rng(seed).permutation(current)[:size]
            case "descent":
                return select(self.q, size, seed=seed)
            case "accurate":
                return select(self.q, size, accuracy=self.accuracy, seed=seed)
            case "fresh":
                return np.arange(current - self.since_drift, current + 1)[-size:]
            case "fresh-accurate":
                fresh = self.choose("fresh", size, seed)
                if len(fresh) == size:
                    return fresh
                q, accuracy = self.q[: fresh[0], : fresh[0]], self.accuracy[: fresh[0]]
                return np.append(fresh, select(q, size - len(fresh), accuracy=accuracy, seed=seed))
        return select(self.q, size, maximise=name.endswith("low"), descents=0, seed=seed)


def auc(scores: _Floats, labels: NDArray[np.int64]) -> _Floats:
    """Give the exact AUC of each row of scores from 0 to 1; NaN if there is only one class."""
    positive = labels == 1
    pairs = positive.sum() * (~positive).sum()
    if not pairs:
        return np.full(len(scores), np.nan)
    # Adding 2 * row to the scores keeps rows apart, so one searchsorted handles all of them.
    rows = np.arange(len(scores))
    apart = scores + 2 * rows[:, None]
    positives, negatives = np.sort(apart[:, positive]), np.sort(apart[:, ~positive]).ravel()
    halves = negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
    return halves.sum(1) / (2 * pairs) - rows


def _mean_q(q: NDArray[np.float32], members: NDArray[np.intp]) -> float:
    among = q[members][:, members].astype(np.float64)
    pairs = len(members) * (len(members) - 1)
    return (among.sum() - among.trace()) / pairs if pairs else np.nan


def _seed(random: np.random.Generator) -> int:
    return int(random.integers(2**63))
