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
from pydynnn.papers.study._identity import digest
from pydynnn.papers.study._swarm.data import electricity_rows, whole_stream
from pydynnn.papers.study._swarm.scaling import SCALINGS, scaled_columns, targets_of
from pydynnn.papers.study._swarm.scenario import Scenario, scenario_grid
from pydynnn.papers.trainers import NAMES, Trainer
from pydynnn.streams._named import BUILT_IN

Data = str | Stream | tuple[ArrayLike, ArrayLike]

PAPER_PROBLEMS = ("sea", "hyperplane", "sphere", "thresholds", "electricity")
FRIEDMAN_PROBLEMS = ("friedman-abrupt", "friedman-gradual", "friedman-recurring")
BACKPROPS = ("bp", "sbp", "rbp", "srbp")
SWARMS = ("rpso", "rapso", "cpso", "qpso")
PAPER_TRAINERS = (*BACKPROPS, *SWARMS)

_HIDDEN = {
    "sea": 4,
    "hyperplane": 6,
    "hyperplane-balanced": 6,
    "sphere": 4,
    "thresholds": 3,
    "electricity": 6,
    **dict.fromkeys(FRIEDMAN_PROBLEMS, 8),
}
_STEPS = (50, 100, 500, 1000)
_MAX_HIDDEN = 4096


@dataclass(frozen=True, eq=False)
class Problem:
    """Scaled rows in time order, the network for them, and what to run on them by default."""

    name: str
    X: NDArray[np.float32]
    y: NDArray[Any]  # class numbers from 0, or standardised targets
    classes: int | None  # None for regression
    variance: float  # of numeric targets, which takes an MSE back to their units; else 1
    hidden: int
    origin: str  # where the rows came from, with a hash of them
    scale: str | None
    drifts: tuple[int, ...] = ()
    scenarios: dict[str, Scenario] = field(default_factory=dict)

    @property
    def network(self) -> dict[str, Any]:
        """The network's shape, as the core's keywords."""
        return {"classes": self.classes, "hidden": self.hidden}

    @property
    def weights(self) -> int:
        """The paper's equation 7."""
        outputs = 1 if self.classes is None or self.classes == 2 else self.classes
        return (self.X.shape[1] + 1) * self.hidden + (self.hidden + 1) * outputs

    def trainer(self, name: str, *, batch: bool = False) -> Trainer:
        """Return the trainer as tuned for this problem and scaling, or else with its defaults.

        `batch` has no effect on a trainer that is not backpropagation.
        """
        tuned = json.loads(resources.files(__package__).joinpath("tuned.json").read_text("utf-8"))
        settings: dict[str, Any] = {"name": _checks.choice("trainer", name, NAMES)}
        if batch and name in BACKPROPS:
            settings["batch"] = True
            name += "-batch"
        return Trainer.of(settings | tuned[self.scale or "none"].get(self.name, {}).get(name, {}))

    def settings(self) -> dict[str, object]:
        return {"origin": self.origin, "rows": len(self.y), "scale": self.scale, **self.network}


def problem_of(
    data: Data,
    *,
    hidden: int | None = None,
    scale: str | None = "standard",
    task: str | None = None,
    electricity: str | PathLike[str] | None = None,
    tuning: bool = False,
) -> Problem:
    """Build a problem from its name, a stream or `(X, y)`.

    With `tuning`, a named problem has the same boundaries as in the study, but other rows.
    """
    if scale is not None and not (isinstance(scale, str) and scale in SCALINGS):
        raise ValueError(f"scale must be 'standard', 'minmax' or None, not {scale!r}")
    if electricity is not None and not (isinstance(data, str) and data == "electricity"):
        raise ValueError("an Electricity file is of use only to the problem named electricity")
    if isinstance(data, str):
        name = _checks.choice("problem", data, _HIDDEN)
        hidden = _HIDDEN[name] if hidden is None else hidden
        if name == "electricity":
            problem = _scaled(*electricity_rows(electricity, tuning=tuning), hidden, scale, task)
        else:
            problem = problem_of(
                BUILT_IN[name](seed=0, sample=int(tuning)), hidden=hidden, scale=scale, task=task
            )
        window, steps = (2500, (*_STEPS, 2500)) if name == "sea" else (1000, _STEPS)
        return replace(problem, name=name, scenarios=scenario_grid(window, steps))
    if hidden is None:
        raise TypeError("your own data needs hidden, the number of hidden units")
    if isinstance(data, Stream):
        rows = whole_stream(data)
        if task is None and getattr(data, "task", None) == "regression":
            task = "regression"
        return replace(_scaled(*rows, "a stream", hidden, scale, task), drifts=data.drifts)
    if not (isinstance(data, tuple) and len(data) == 2):
        raise TypeError("data must be a problem's name, a stream or a tuple (X, y)")
    return _scaled(*data, "arrays", hidden, scale, task)


def _scaled(
    X: ArrayLike, y: ArrayLike, origin: str, hidden: int, scale: str | None, task: str | None
) -> Problem:
    hidden = _checks.whole("hidden", hidden, 1, _MAX_HIDDEN)
    try:
        rows = np.array(X, dtype=float, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"the features must be numbers: {error}") from error
    labels = np.asarray(y)
    if rows.ndim != 2 or rows.size == 0 or labels.shape != rows.shape[:1]:
        raise ValueError("X must be a table of rows, and y must have one label for each")
    targets, classes, variance = targets_of(labels, task)
    origin += f" [{digest(rows, labels if classes is None else targets)}]"
    scaled = scaled_columns(rows, scale)
    return Problem("data", scaled, targets, classes, variance, hidden, origin, scale)
