"""Data sets made ready for a network: the paper's five, and anyone's own."""

import json
from dataclasses import dataclass, field, replace
from importlib import resources
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pydynnn import _checks
from pydynnn._rows import Stream
from pydynnn.streams._named import BUILT_IN
from pydynnn.study._data import whole_stream
from pydynnn.study._identity import digest
from pydynnn.study._swarm.electricity import electricity_rows
from pydynnn.study._swarm.scenario import Scenario, scenario_grid
from pydynnn.trainers import NAMES, Trainer

__all__ = ["PAPER_PROBLEMS", "PAPER_TRAINERS", "Data", "Problem", "problem_of"]

Data = str | Stream | tuple[ArrayLike, ArrayLike]

PAPER_PROBLEMS = ("sea", "hyperplane", "sphere", "thresholds", "electricity")
PAPER_TRAINERS = ("bp", "sbp", "rbp", "srbp", "rpso", "rapso", "cpso", "qpso")

_HIDDEN = {
    "sea": 4,
    "hyperplane": 6,
    "hyperplane-balanced": 6,
    "sphere": 4,
    "thresholds": 3,
    "electricity": 6,
}
_STEPS = (50, 100, 500, 1000)
_MAX_HIDDEN = 4096
_MAX_CLASSES = 1000
_CLIP = 5.0
_CENTRAL = (0.005, 0.995)


@dataclass(frozen=True, eq=False)
class Problem:
    """Scaled rows in time order, the network for them, and what to run on them by default."""

    name: str
    X: NDArray[np.float32]
    y: NDArray[np.intp]  # class numbers from 0
    classes: int
    hidden: int
    origin: str  # where the rows came from, with a hash of them
    drifts: tuple[int, ...] = ()
    scenarios: dict[str, Scenario] = field(default_factory=dict)

    @property
    def network(self) -> dict[str, Any]:
        """The network's shape, as the core's keywords."""
        return {"classes": self.classes, "hidden": self.hidden}

    @property
    def weights(self) -> int:
        """The paper's equation 7."""
        outputs = 1 if self.classes == 2 else self.classes
        return (self.X.shape[1] + 1) * self.hidden + (self.hidden + 1) * outputs

    def trainer(self, name: str) -> Trainer:
        """Return the trainer with its values tuned for this problem, or else its defaults."""
        tuned = json.loads(resources.files(__package__).joinpath("tuned.json").read_text("utf-8"))
        return Trainer.of(
            tuned.get(self.name, {}).get(_checks.choice("trainer", name, NAMES), name)
        )

    def settings(self) -> dict[str, object]:
        return {"origin": self.origin, "rows": len(self.y), **self.network}


def problem_of(
    data: Data,
    *,
    hidden: int | None = None,
    electricity: str | PathLike[str] | None = None,
    tuning: bool = False,
) -> Problem:
    """Build a problem from its name, a stream or `(X, y)`.

    With `tuning`, a named problem has the same boundaries as in the study, but other rows.
    """
    if electricity is not None and not (isinstance(data, str) and data == "electricity"):
        raise ValueError("an Electricity file is of use only to the problem named electricity")
    if isinstance(data, str):
        name = _checks.choice("problem", data, _HIDDEN)
        hidden = _HIDDEN[name] if hidden is None else hidden
        if name == "electricity":
            problem = _scaled(*electricity_rows(electricity, tuning=tuning), hidden)
        else:
            problem = problem_of(BUILT_IN[name](seed=0, sample=int(tuning)), hidden=hidden)
        window, steps = (2500, (*_STEPS, 2500)) if name == "sea" else (1000, _STEPS)
        return replace(problem, name=name, scenarios=scenario_grid(window, steps))
    if hidden is None:
        raise TypeError("your own data needs hidden, the number of hidden units")
    if isinstance(data, Stream):
        return replace(_scaled(*whole_stream(data), "a stream", hidden), drifts=data.drifts)
    if not (isinstance(data, tuple) and len(data) == 2):
        raise TypeError("data must be a problem's name, a stream or a tuple (X, y)")
    return _scaled(*data, "arrays", hidden)


def _scaled(X: ArrayLike, y: ArrayLike, origin: str, hidden: int) -> Problem:
    hidden = _checks.whole("hidden", hidden, 1, _MAX_HIDDEN)
    try:
        rows = np.array(X, dtype=float, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"the features must be numbers: {error}") from error
    labels = np.asarray(y)
    if rows.ndim != 2 or rows.size == 0 or labels.shape != rows.shape[:1]:
        raise ValueError("X must be a table of rows, and y must have one label for each")
    if any(label is None or label != label for label in labels.tolist()):
        raise ValueError("a label is missing")
    classes, codes = np.unique(labels, return_inverse=True)
    if classes.size > _MAX_CLASSES:
        raise ValueError(f"expected at most {_MAX_CLASSES:,} classes, not {classes.size:,}")
    count = max(classes.size, 2)  # the paper's hyperplane seldom shows its second class
    scaled = np.column_stack([_standardised(column) for column in rows.T]).astype(np.float32)
    return Problem("data", scaled, codes, count, hidden, f"{origin} [{digest(rows, codes)}]")


def _standardised(column: NDArray[Any]) -> NDArray[Any]:
    """Scale a column to mean 0 and deviation 1, measured so that outliers cannot flatten it."""
    known = np.isfinite(column)
    values = column[known]
    if values.size == 0 or values.min() == values.max():
        return np.zeros_like(column)
    low, high = np.quantile(values, _CENTRAL)
    # A flag that is rarely set has no spread in its central part.
    central = values.clip(low, high) if low < high else values
    size = np.abs(central).max()  # dividing by it first keeps the squares finite
    central = central / size
    with np.errstate(over="ignore"):
        scaled = (column / size - central.mean()) / central.std()
    return np.where(known, scaled.clip(-_CLIP, _CLIP), 0)
