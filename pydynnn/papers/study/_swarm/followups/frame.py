"""What the follow-up studies share: their options, their scenarios and their outputs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from pydynnn._text import write_csv
from pydynnn.papers.study._runner import Runner
from pydynnn.papers.study._store import versions_line
from pydynnn.papers.study._swarm.findings import Cell, mean_ranks
from pydynnn.papers.study._swarm.paper import paper_problems
from pydynnn.papers.study._swarm.plan import Plan
from pydynnn.papers.study._swarm.problems import Problem
from pydynnn.papers.study._swarm.results import Results
from pydynnn.report.page import Report

_RUNS = 16  # backpropagation trains this many side by side
_QUICK_RUNS = 4  # with fewer, no difference can be significant
# Every frequency and every step occurs, in an eighth of the iterations of all sixteen scenarios.
_SCENARIOS = ("A1", "A4", "B3", "C2", "C3", "D4")
_QUICK_SCENARIOS = ("A4",)


class Table(NamedTuple):
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    digits: int = 2

    def markdown(self) -> str:
        rows = [
            [f"{cell:.{self.digits}f}" if isinstance(cell, float) else str(cell) for cell in row]
            for row in (self.header, ["---"] * len(self.header), *self.rows)
        ]
        return "\n".join([self.caption, "", *(f"| {' | '.join(row)} |" for row in rows), ""])


@dataclass(frozen=True)
class Setup:
    """How one study is to run."""

    out: Path
    quick: bool = False
    requested_runs: int | None = None
    electricity: Path | None = None
    notify: Callable[[str], None] = print
    workers: Mapping[str, Any] = field(default_factory=dict)  # the runner's keywords

    @property
    def runs(self) -> int:
        usual = _QUICK_RUNS if self.quick else _RUNS
        return usual if self.requested_runs is None else self.requested_runs

    def scenarios(self, names: Sequence[str] = _SCENARIOS) -> Sequence[str]:
        return _QUICK_SCENARIOS if self.quick else names

    def paper_problems(self, scale: str | None = "standard") -> list[Problem]:
        return paper_problems(self.electricity, scale, self.notify)

    def runner(self, study: str, plans: Sequence[Plan]) -> Runner:
        settings = {"study": study, "quick": self.quick, "plans": [p.settings() for p in plans]}
        return Runner(self.out, settings, **self.workers)


def rank_error(cells: Sequence[Cell]) -> float:
    """Give the largest standard error of a mean rank, with each scenario as one observation."""
    if len(cells) < 2:
        return float("nan")
    ranks = np.array([[cell.ranks[name] for name in mean_ranks(cells)] for cell in cells])
    return float(ranks.std(axis=0, ddof=1).max() / np.sqrt(len(cells)))


def write_outputs(
    setup: Setup,
    title: str,
    method: str,
    tables: Sequence[Table],
    studied: Sequence[tuple[Plan, Results]],
    figure: tuple[Figure, str, str] | None = None,
) -> None:
    """Write every run to ``results.csv``, and the tables and a figure to ``report.html``."""
    records = list(_records(studied))
    write_csv(setup.out / "results.csv", records[0], (record.values() for record in records))
    report = Report(setup.out, title)
    report.text(f"{method} Each trainer has {setup.runs} runs in each scenario.")
    if setup.quick:
        report.text("This is a quick run. It shows that the study works, and settles nothing.")
    if figure is not None:
        report.figure(*figure)
    for table in tables:
        report.table(table.header, table.rows, table.caption, digits=table.digits)
    report.write(versions_line())


def _records(studied: Sequence[tuple[Plan, Results]]) -> Iterator[dict[str, Any]]:
    for plan, results in studied:
        problem = plan.problem
        setting = {"scale": problem.scale or "none", "hidden": problem.hidden}
        for record in results.table():
            yield setting | {"penalty": plan.penalty} | record
