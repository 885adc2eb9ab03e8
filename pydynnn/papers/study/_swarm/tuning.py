"""The paper's tuning procedure (section 6.1.2): one parameter at a time."""

import inspect
import json
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import fields, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from pydynnn._text import write_csv
from pydynnn.papers.study._identity import describe, name_of
from pydynnn.papers.study._runner import Runner
from pydynnn.papers.study._swarm.cells import Cell, Cells, Methods, cells_of
from pydynnn.papers.study._swarm.problems import PAPER_TRAINERS, Data, problem_of
from pydynnn.papers.study._swarm.scenario import Scenario
from pydynnn.papers.study._swarm.simulation import Method
from pydynnn.papers.trainers import Trainer

SCENARIO = "B3"

# In the order of tuning. Each trainer is tuned over those that it has.
RANGES: dict[str, tuple[Any, ...]] = {
    "learning_rate": (0.01, 0.03, 0.1, 0.3, 1.0, 3.0),
    "momentum": (0.0, 0.1, 0.3, 0.5, 0.7, 0.9),
    "max_velocity": (0.1, 0.25, 0.5, 1.0, 2.0, None),
    "initial_range": (0.1, 0.3, 1.0, 2.0, 3.0, 5.0),
    "ratio": (0.1, 0.25, 0.4, 0.5, 0.75, 0.9),
    "charge": (0.03, 0.1, 0.3, 1.0, 3.0, 10.0),
    "radius": (0.1, 0.25, 0.5, 1.0, 2.0, 5.0),
    "particles": (10, 15, 20, 30),
}
# A batch epoch takes one step, so its range has as many values but lies higher.
BATCH_RATES = (0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
_BATCH_START = 3.0
# Where the search starts. Stated here, so that it does not move with the trainers' own defaults.
_START: dict[str, Any] = {
    "learning_rate": 0.1,
    "momentum": 0.5,
    "max_velocity": 1.0,
    "initial_range": 1.0,
    "ratio": 0.5,
    "charge": 0.3,
    "radius": 1.0,
    "particles": 30,
}


def tune(
    data: Data,
    scenario: Scenario | str = SCENARIO,
    trainers: Methods = PAPER_TRAINERS,
    *,
    ranges: Mapping[str, Sequence[Any]] | None = None,
    hidden: int | None = None,
    scale: str | None = "standard",
    task: str | None = None,
    runs: int = 30,
    penalty: float = 0.0,
    seed: int = 0,
    electricity: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Tune trainers one parameter at a time, for the lowest mean generalisation error.

    Each parameter is tried at every value of its range while the others stay fixed, and then keeps
    its best value. All candidates get the same seeds. The options not described here are those
    of `run`.

    Parameters
    ----------
    data : str, stream or (X, y)
        A named problem is tuned on other rows than `run` uses. Hold back your own data yourself.
    scenario : Scenario or str
        The one scenario to tune on.
    trainers : list or mapping
        Where each search starts, as for `run`. A name starts from the middle of the default ranges.
        An optimiser of your own takes its parameters as keywords, and needs `ranges`.
    ranges : mapping, optional
        The values to try for each parameter, in the order of tuning. A trainer skips the
        parameters that it does not have.
    out : path, optional
        A folder for ``tuned.json``, ``trials.csv`` and ``settings.json``, and to resume from.

    Returns
    -------
    dict
        The tuned trainers by name, ready for `run`. An optimiser of your own comes back as a
        `functools.partial`, whose ``keywords`` are the chosen values.

    Examples
    --------
    >>> ranges = {"learning_rate": [1e-6, 0.3]}
    >>> tune("sphere", "A4", ["bp"], ranges=ranges, runs=3, jobs=1)["bp"].learning_rate
    0.3
    """
    if isinstance(trainers, str | Trainer) or callable(trainers):
        raise TypeError("give trainers as a list")
    problem = problem_of(
        data, hidden=hidden, scale=scale, task=task, electricity=electricity, tuning=True
    )
    starts: Methods = (
        {label: starting_point(method) for label, method in trainers.items()}
        if isinstance(trainers, Mapping)
        else [starting_point(method) for method in trainers]
    )
    cells = cells_of(problem, [scenario], starts, runs, seed, penalty)
    searches, best, trials = _searches(cells[0], ranges), dict(cells[0].methods), []
    described = {
        parameter: {label: [*map(describe, values)] for label, values in search.items()}
        for parameter, search in searches.items()
    }
    settings = cells.settings()[0] | {"ranges": described}
    with Runner(out, settings, jobs=jobs, executor=executor, progress=progress) as runner:
        for parameter, search in searches.items():
            candidates = {
                label: [_varied(best[label], parameter, value) for value in values]
                for label, values in search.items()
            }
            # Tasks are named after all the values, so the last parameter's winner is not run again.
            methods = {describe(each): each for some in candidates.values() for each in some}
            trial = Cells([replace(cells[0], methods=methods)]).run(runner, f"Tuning {parameter}")
            for label, some in candidates.items():
                errors = [trial[0].found[describe(c)].generalisation_mse.mean() for c in some]
                chosen = errors.index(min(errors))
                best[label] = some[chosen]
                for i, value in enumerate(search[label]):
                    trials.append((label, parameter, value, float(errors[i]), i == chosen))
    if out is not None:
        header = ("trainer", "parameter", "value", "generalisation_mse", "chosen")
        write_csv(Path(out, "trials.csv"), header, trials)
        tuned = {label: _record(method) for label, method in best.items()}
        text = json.dumps(tuned, indent=2, default=describe)
        Path(out, "tuned.json").write_text(text + "\n", "utf-8")
    return best


def starting_point(method: str | Method, *, batch: bool = False) -> Method:
    """Turn a name into the trainer from which its search starts. Anything else passes through."""
    if not isinstance(method, str):
        return method
    trainer = Trainer.of(method)
    values = _START | ({"batch": True, "learning_rate": _BATCH_START} if batch else {})
    return replace(trainer, **{name: v for name, v in values.items() if _has(trainer, name)})


def _has(method: Method, parameter: str) -> bool:
    if isinstance(method, Trainer):
        return any(field.name == parameter for field in fields(method))
    try:
        inspect.signature(method).bind_partial("dimensions", "rng", **{parameter: None})
    except TypeError:
        return False
    return True


def _varied(method: Method, parameter: str, value: Any) -> Method:
    changed = {parameter: value}
    return replace(method, **changed) if isinstance(method, Trainer) else partial(method, **changed)


def _record(method: Method) -> dict[str, Any]:
    if isinstance(method, Trainer):
        return method.to_dict()
    return {"optimiser": name_of(method), **getattr(method, "keywords", {})}


def _searches(
    cell: Cell, ranges: Mapping[str, Sequence[Any]] | None
) -> dict[str, dict[str, list[Any]]]:
    """List the values to try, by parameter and trainer. Refuse a bad range before any work."""
    if ranges is None and not all(isinstance(m, Trainer) for m in cell.methods.values()):
        raise ValueError("an optimiser of your own needs ranges: {parameter: values to try}")
    searches: dict[str, dict[str, list[Any]]] = {}
    for parameter, values in (RANGES if ranges is None else ranges).items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise TypeError(f"the range of {parameter!r} must be a list of values, not {values!r}")
        given = [value.item() if isinstance(value, np.generic) else value for value in values]
        for label, method in cell.methods.items():
            if not (given and _has(method, parameter)):
                continue
            is_batch_rate = parameter == "learning_rate" and getattr(method, "batch", False)
            tried = list(BATCH_RATES) if ranges is None and is_batch_rate else given
            _try_out(cell, label, parameter, tried)
            searches.setdefault(parameter, {})[label] = [*{describe(v): v for v in tried}.values()]
        if ranges is not None and parameter not in searches:
            raise ValueError(f"no trainer has a parameter {parameter!r}, or its range is empty")
    return searches


def _try_out(cell: Cell, label: str, parameter: str, values: list[Any]) -> None:
    for value in values:
        try:
            candidate = _varied(cell.methods[label], parameter, value)
            if not isinstance(candidate, Trainer):
                candidate(cell.problem.weights, np.random.default_rng(0))
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(
                f"{label} refuses {value!r} in the range of {parameter!r}: {error}"
            ) from error
