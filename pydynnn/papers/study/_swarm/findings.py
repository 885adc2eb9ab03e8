"""The ranked results of the paper's study, in the slices that its tables and claims need."""

from collections.abc import Container, Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from statistics import fmean

from pydynnn.papers.study._swarm.plan import Plan
from pydynnn.papers.study._swarm.results import Results, Runs
from pydynnn.papers.study._swarm.scenario import Scenario


@dataclass(frozen=True, eq=False)
class Cell:
    """One scenario of one problem. The dicts are keyed by trainer."""

    plan: Plan
    scenario: Scenario  # named as in the paper: a frequency's letter, then a step's number
    runs: dict[str, Runs]
    ranks: dict[str, float]  # on generalisation error
    train_ranks: dict[str, float]

    @property
    def problem(self) -> str:
        return self.plan.problem.name


class Findings:
    """Every cell of a study, which may lack problems and scenarios."""

    def __init__(self, plans: Sequence[Plan], studied: Sequence[Results]) -> None:
        self.plans = {plan.problem.name: plan for plan in plans}
        self._cells = []
        for plan, results in zip(plans, studied, strict=True):
            ranks, train_ranks = results.ranks(), results.ranks("train_mse")
            self._cells += [
                Cell(plan, scenario, results.runs[name], ranks[name], train_ranks[name])
                for name, scenario in plan.scenarios.items()
            ]

    def without(self, problem: str) -> "Findings":
        rest = copy(self)
        rest.plans = {name: plan for name, plan in self.plans.items() if name != problem}
        rest._cells = [cell for cell in self._cells if cell.problem != problem]
        return rest

    def cells(
        self,
        problem: str | None = None,
        frequencies: Container[str] = "ABCD",
        steps: Container[str] = "12345",
    ) -> list[Cell]:
        """Select by problem, by the frequency's letter and by the step's number."""
        return [
            cell
            for cell in self._cells
            if problem in (None, cell.problem)
            and cell.scenario.name[0] in frequencies
            and cell.scenario.name[1] in steps
        ]


def mean_ranks(cells: Sequence[Cell], *, train: bool = False) -> dict[str, float]:
    """Average within each problem and then over the problems, so that all weigh the same."""
    by_problem: dict[str, list[dict[str, float]]] = {}
    for cell in cells:
        by_problem.setdefault(cell.problem, []).append(cell.train_ranks if train else cell.ranks)
    return _mean(map(_mean, by_problem.values()))


def best(ranks: dict[str, float]) -> list[str]:
    """Return the trainers that share the lowest rank."""
    return [name for name, rank in ranks.items() if rank == min(ranks.values())]


def _mean(rankings: Iterable[dict[str, float]]) -> dict[str, float]:
    rankings = list(rankings)
    names = rankings[0] if rankings else {}
    # Rounded, so that equal ranks stay equal.
    return {name: round(fmean(ranks[name] for ranks in rankings), 9) for name in names}
