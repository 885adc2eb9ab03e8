"""An experiment's scenarios, trainers and seeds, cut into tasks for the runner."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np

from pydynnn import _checks
from pydynnn.papers.study._identity import by_name, describe, name_of
from pydynnn.papers.study._runner import Runner, Task
from pydynnn.papers.study._swarm.problems import PAPER_TRAINERS, Problem
from pydynnn.papers.study._swarm.results import Results, join_runs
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
class Plan:
    """Every method in every scenario of one problem, `runs` times."""

    problem: Problem
    scenarios: dict[str, Scenario]
    methods: dict[str, Method]
    runs: int
    seed: int
    penalty: float

    def settings(self) -> dict[str, object]:
        return {
            "data": self.problem.settings(),
            "scenarios": [asdict(scenario) for scenario in self.scenarios.values()],
            "trainers": {name: _settings(method) for name, method in self.methods.items()},
            "runs": self.runs,
            "seed": self.seed,
            "penalty": self.penalty,
        }

    def tasks(self, scenario: Scenario, name: str) -> dict[str, Task]:
        """Cut one method's runs into tasks. In a given run, all methods see the same splits."""
        method = self.methods[name]
        entropy = [self.seed, scenario.window, scenario.step, scenario.frequency]
        seeds = np.random.SeedSequence(entropy).generate_state(self.runs, np.uint64).tolist()
        size = scenario.iterations(len(self.problem.y)) * scenario.window * self.problem.weights
        tasks = {}
        for first in range(0, self.runs, _RUNS_PER_TASK):
            share = seeds[first : first + _RUNS_PER_TASK]
            work = partial(simulate, self.problem, scenario, method, share, self.penalty)
            key = json.dumps(
                [
                    self.problem.name,
                    self.problem.scale,
                    self.problem.hidden,
                    self.penalty,
                    scenario.name,
                    name,
                    first,
                ]
            )
            tasks[key] = Task(work, size * _evaluations(method, len(share)))
        return tasks


def plan_of(
    problem: Problem,
    scenarios: Iterable[Scenario | str] | None,
    methods: Methods | None,
    *,
    runs: int,
    seed: int,
    penalty: float = 0.0,
) -> Plan:
    """Check the arguments of `run`, and fill in the problem's defaults."""
    if isinstance(scenarios, str | Scenario) or isinstance(methods, str | Trainer):
        raise TypeError("give scenarios and trainers as lists")
    chosen = [
        _scenario(problem, s) for s in (problem.scenarios if scenarios is None else scenarios)
    ]
    if isinstance(methods, Mapping):
        named = [(str(name), _method(problem, method)) for name, method in methods.items()]
    else:
        resolved = [
            _method(problem, method) for method in (PAPER_TRAINERS if methods is None else methods)
        ]
        named = [(m.name if isinstance(m, Trainer) else name_of(m), m) for m in resolved]
    return Plan(
        problem,
        by_name("scenario", [(scenario.name, scenario) for scenario in chosen]),
        by_name("trainer", named),
        _checks.whole("runs", runs, 1, _MAX_RUNS),
        _checks.whole("seed", seed, 0, 2**64 - 1),
        _checks.real("penalty", penalty, 0),
    )


def carry_out(plans: Sequence[Plan], runner: Runner, title: str = "Training") -> list[Results]:
    """Run the plans' tasks together, and gather each plan's results."""
    cells = {
        (plan, scenario.name, name): plan.tasks(scenario, name)
        for plan in plans
        for scenario in plan.scenarios.values()
        for name in plan.methods
    }
    outcomes = runner.run({key: t for tasks in cells.values() for key, t in tasks.items()}, title)
    results = {plan: Results(plan.problem.name, {s: {} for s in plan.scenarios}) for plan in plans}
    for (plan, scenario, name), tasks in cells.items():
        results[plan].runs[scenario][name] = join_runs([outcomes.pop(key) for key in tasks])
    return list(results.values())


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
