"""An experiment as a list of cells, each some trainers in one scenario of one problem."""

import json
from collections.abc import Container, Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from itertools import groupby
from statistics import fmean

import numpy as np

from pydynnn import _checks
from pydynnn.papers.study._identity import by_name, describe, name_of
from pydynnn.papers.study._runner import Runner, Task
from pydynnn.papers.study._swarm.problems import PAPER_TRAINERS, Problem
from pydynnn.papers.study._swarm.results import ERRORS, Results, Runs, join_runs
from pydynnn.papers.study._swarm.scenario import Scenario
from pydynnn.papers.study._swarm.simulation import Method, simulate
from pydynnn.papers.trainers import Backprop, Trainer

Methods = Mapping[str, str | Method] | Iterable[str | Method]

_RUNS_PER_TASK = 16  # backpropagation trains this many side by side
_MAX_RUNS = 100_000
_MAX_ITERATIONS = 20_000_000  # of one run: a task holds 128 bytes of profile for each
_EPOCH_COST = 100  # an online epoch of a whole task, in evaluations of one particle
_BATCH_COST = 6  # a batch epoch of one run


@dataclass(frozen=True, eq=False)
class Cell:
    """Every method, `runs` times. The dicts are keyed by the methods' labels."""

    problem: Problem
    scenario: Scenario
    methods: dict[str, Method]
    runs: int
    seed: int = 0
    penalty: float = 0.0
    found: dict[str, Runs] = field(default_factory=dict)  # once it has run

    @property
    def results(self) -> Results:
        return Results(self.problem.name, {self.scenario.name: self.found})

    @cached_property
    def ranks(self) -> dict[str, dict[str, float]]:
        """The methods' ranks on each of `ERRORS`."""
        return {error: self.results.ranks(error)[self.scenario.name] for error in ERRORS}

    def tasks(self, label: str) -> dict[str, Task]:
        """Cut one method's runs into tasks. In a given run, all methods see the same splits."""
        problem, scenario, method = self.problem, self.scenario, self.methods[label]
        entropy = [self.seed, scenario.window, scenario.step, scenario.frequency]
        seeds = np.random.SeedSequence(entropy).generate_state(self.runs, np.uint64).tolist()
        size = scenario.iterations(len(problem.y)) * scenario.window * problem.weights
        name = [problem.name, problem.scale, problem.hidden, self.penalty, scenario.name, label]
        tasks = {}
        for first in range(0, self.runs, _RUNS_PER_TASK):
            share = seeds[first : first + _RUNS_PER_TASK]
            work = partial(simulate, problem, scenario, method, share, self.penalty)
            tasks[json.dumps([*name, first])] = Task(work, size * _evaluations(method, len(share)))
        return tasks


class Cells(list[Cell]):
    """The cells of one problem are adjacent, and differ only in their scenarios."""

    def settings(self) -> list[dict[str, object]]:
        """Give all that decides the results, for each problem."""
        return [
            {
                "data": first.problem.settings(),
                "scenarios": [asdict(cell.scenario) for cell in (first, *others)],
                "trainers": {name: _settings(method) for name, method in first.methods.items()},
                "runs": first.runs,
                "seed": first.seed,
                "penalty": first.penalty,
            }
            for _, (first, *others) in groupby(self, lambda cell: cell.problem)
        ]

    def run(self, runner: Runner, title: str = "Training") -> "Cells":
        """Run all tasks together, and return the cells with what was found."""
        parts = {(cell, label): cell.tasks(label) for cell in self for label in cell.methods}
        done = runner.run({key: t for tasks in parts.values() for key, t in tasks.items()}, title)
        found = {part: join_runs([done.pop(key) for key in tasks]) for part, tasks in parts.items()}
        return Cells(replace(c, found={name: found[c, name] for name in c.methods}) for c in self)

    def where(
        self, problem: str, frequencies: Container[str] = "ABCD", steps: Container[str] = "12345"
    ) -> "Cells":
        """Select among the paper's scenarios, by a frequency's letter and a step's number."""
        named = ((cell, cell.scenario.name) for cell in self if cell.problem.name == problem)
        return Cells(cell for cell, name in named if name[0] in frequencies and name[1] in steps)

    def without(self, problem: str) -> "Cells":
        return Cells(cell for cell in self if cell.problem.name != problem)

    def by_problem(self) -> dict[str, "Cells"]:
        names = dict.fromkeys(cell.problem.name for cell in self)
        return {name: Cells(cell for cell in self if cell.problem.name == name) for name in names}

    def mean_ranks(self, error: str = "generalisation_mse") -> dict[str, float]:
        """Average within each problem and then over the problems, so that all weigh the same."""
        return _mean([_mean([c.ranks[error] for c in own]) for own in self.by_problem().values()])

    def best(self) -> list[str]:
        """Return the trainers that share the lowest mean rank."""
        ranks = self.mean_ranks()
        return [name for name, rank in ranks.items() if rank == min(ranks.values())]


def cells_of(
    problem: Problem,
    scenarios: Iterable[Scenario | str] | None,
    methods: Methods | None,
    runs: int,
    seed: int = 0,
    penalty: float = 0.0,
) -> Cells:
    """Check the arguments of `run`, and fill in the problem's defaults."""
    if isinstance(scenarios, str | Scenario) or isinstance(methods, str | Trainer):
        raise TypeError("give scenarios and trainers as lists")
    given = [_scenario(problem, s) for s in (problem.scenarios if scenarios is None else scenarios)]
    chosen = by_name("scenario", [(scenario.name, scenario) for scenario in given])
    if isinstance(methods, Mapping):
        named = [(str(name), _method(problem, method)) for name, method in methods.items()]
    else:
        resolved = [_method(problem, m) for m in (PAPER_TRAINERS if methods is None else methods)]
        named = [(m.name if isinstance(m, Trainer) else name_of(m), m) for m in resolved]
    labelled = by_name("trainer", named)
    runs = _checks.whole("runs", runs, 1, _MAX_RUNS)
    seed, penalty = _checks.whole("seed", seed, 0, 2**64 - 1), _checks.real("penalty", penalty, 0)
    return Cells(Cell(problem, each, labelled, runs, seed, penalty) for each in chosen.values())


def _mean(rankings: list[dict[str, float]]) -> dict[str, float]:
    # Rounded, so that equal ranks stay equal.
    return {name: round(fmean(ranks[name] for ranks in rankings), 9) for name in rankings[0]}


def _evaluations(method: Method, runs: int) -> int:
    """Estimate the cost of one iteration of a task."""
    if isinstance(method, Backprop):
        return _BATCH_COST * runs if method.batch else _EPOCH_COST
    return getattr(method, "particles", _EPOCH_COST) * runs


def _scenario(problem: Problem, scenario: Scenario | str) -> Scenario:
    if isinstance(scenario, str) and problem.scenarios:
        scenario = problem.scenarios[_checks.choice("scenario", scenario, problem.scenarios)]
    if not isinstance(scenario, Scenario):
        raise TypeError(f"expected a Scenario, not {scenario!r}")
    _checks.whole("a run's iterations", scenario.iterations(len(problem.y)), 1, _MAX_ITERATIONS)
    return scenario


def _method(problem: Problem, method: str | Method) -> Method:
    if isinstance(method, str):
        return problem.trainer(method)
    if isinstance(method, Mapping):
        return Trainer.of(method)
    if Trainer in getattr(method, "__mro__", ()):
        raise TypeError(f"give an instance, {name_of(method)}(), not the class")
    if not (isinstance(method, Trainer) or callable(method)):
        raise TypeError(f"expected a trainer, its name or an optimiser's class, not {method!r}")
    return method


def _settings(method: Method) -> object:
    return method.to_dict() if isinstance(method, Trainer) else describe(method)
