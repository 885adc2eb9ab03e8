"""The paper's tuning procedure (section 6.1.2): one parameter at a time."""

import json
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

from pydynnn._text import write_csv
from pydynnn.study._runner import Runner
from pydynnn.study._swarm.plan import Plan, carry_out, plan_of
from pydynnn.study._swarm.problems import Data, problem_of
from pydynnn.study._swarm.scenario import Scenario
from pydynnn.trainers import NAMES, Trainer

__all__ = ["RANGES", "SCENARIO", "tune"]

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
    trainers: Iterable[Trainer | str] = NAMES,
    *,
    ranges: Mapping[str, Sequence[Any]] | None = None,
    hidden: int | None = None,
    runs: int = 30,
    penalty: float = 0.0,
    seed: int = 0,
    electricity: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: bool = False,
) -> dict[str, Trainer]:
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
    trainers : list of Trainer or str
        Where each search starts. A name starts from the middle of the default ranges. For an
        optimiser of your own, give its candidate settings to `run` instead.
    ranges : mapping, optional
        The values to try for each parameter, in the order of tuning. A trainer skips the
        parameters that it does not have.
    out : path, optional
        A folder for ``tuned.json``, ``trials.csv`` and ``settings.json``, and to resume from.

    Returns
    -------
    dict
        The tuned trainers by name, ready for `run`.

    Examples
    --------
    >>> ranges = {"learning_rate": [1e-6, 0.3]}
    >>> tune("sphere", "A4", ["bp"], ranges=ranges, runs=3, jobs=1)["bp"].learning_rate
    0.3
    """
    if isinstance(trainers, str | Trainer):
        raise TypeError("give trainers as a list")
    problem = problem_of(data, hidden=hidden, electricity=electricity, tuning=True)
    starts = [_start(trainer) for trainer in trainers]
    plan = plan_of(problem, [scenario], starts, runs=runs, seed=seed, penalty=penalty)
    ranges = RANGES if ranges is None else _checked(ranges, starts)
    best = {trainer.name: trainer for trainer in starts}
    trials = []
    settings = plan.settings() | {"ranges": ranges}
    with Runner(out, settings, jobs=jobs, executor=executor, progress=progress) as runner:
        for parameter, values in ranges.items():
            candidates = [
                c for trainer in best.values() for c in _varied(trainer, parameter, values)
            ]
            errors = _errors(plan, candidates, runner, f"Tuning {parameter}")
            for name in {candidate.name for candidate in candidates}:
                best[name] = min((c for c in candidates if c.name == name), key=errors.__getitem__)
            trials += [
                (c.name, parameter, getattr(c, parameter), errors[c], c == best[c.name])
                for c in candidates
            ]
    if out is not None:
        header = ("trainer", "parameter", "value", "generalisation_mse", "chosen")
        write_csv(Path(out, "trials.csv"), header, trials)
        tuned = {name: trainer.to_dict() for name, trainer in best.items()}
        Path(out, "tuned.json").write_text(json.dumps(tuned, indent=2) + "\n", "utf-8")
    return best


def _start(trainer: Trainer | str) -> Trainer:
    start = Trainer.of(trainer)
    if isinstance(trainer, str):
        return replace(start, **{name: v for name, v in _START.items() if _has(start, name)})
    return start


def _has(trainer: Trainer, parameter: str) -> bool:
    return any(field.name == parameter for field in fields(trainer))


def _varied(trainer: Trainer, parameter: str, values: Iterable[Any]) -> list[Trainer]:
    if not _has(trainer, parameter):
        return []
    return [replace(trainer, **{parameter: value}) for value in values]


def _checked(ranges: Mapping[str, Sequence[Any]], starts: list[Trainer]) -> dict[str, Any]:
    """Refuse a bad range before any work is done, and return the rest as plain values."""
    checked = {}
    for parameter, values in ranges.items():
        candidates = [c for trainer in starts for c in _varied(trainer, parameter, values)]
        if not candidates:
            raise ValueError(f"no trainer has a parameter {parameter!r}, or its range is empty")
        checked[parameter] = tuple(dict.fromkeys(c.to_dict()[parameter] for c in candidates))
    return checked


def _errors(
    plan: Plan, candidates: list[Trainer], runner: Runner, title: str
) -> dict[Trainer, float]:
    # Tasks are named after all the values, so the last parameter's winner is not run again.
    trial = replace(plan, methods={repr(candidate): candidate for candidate in candidates})
    (runs,) = carry_out([trial], runner, title)[0].runs.values()
    return {c: float(runs[repr(c)].generalisation_mse.mean()) for c in candidates}
