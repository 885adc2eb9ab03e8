"""What the commands of the swarm study and its follow-ups share."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from pydynnn._text import write_csv
from pydynnn.papers.study._runner import Runner
from pydynnn.papers.study._store import versions_line
from pydynnn.papers.study._swarm.cells import Cells
from pydynnn.papers.study._swarm.data import Unavailable
from pydynnn.papers.study._swarm.problems import PAPER_PROBLEMS, Problem, problem_of
from pydynnn.report.page import Report

_RUNS = 16  # backpropagation trains this many side by side
_QUICK_RUNS = 4  # with fewer, no difference can be significant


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

    name: str
    out: Path
    quick: bool
    requested_runs: int | None
    electricity: Path | None
    notify: Callable[[str], None]
    workers: Mapping[str, Any]  # the runner's keywords
    omissions: list[str] = field(default_factory=list)

    @property
    def runs(self) -> int:
        usual = _QUICK_RUNS if self.quick else _RUNS
        return usual if self.requested_runs is None else self.requested_runs

    def paper_problems(self, scale: str | None = "standard") -> Iterator[Problem]:
        """Build the paper's five problems, or say once why there are only four."""
        for name in PAPER_PROBLEMS:
            file = self.electricity if name == "electricity" else None
            try:
                yield problem_of(name, scale=scale, electricity=file)
            except Unavailable as error:
                if not self.omissions:
                    self.omissions.append(f"Electricity is left out: {error}.")
                    self.notify(self.omissions[0])

    def runner(self, cells: Cells) -> Runner:
        settings = {"study": self.name, "quick": self.quick, "problems": cells.settings()}
        return Runner(self.out, settings, **self.workers)

    def run(self, cells: Cells) -> Cells:
        with self.runner(cells) as runner:
            return cells.run(runner)

    def write(
        self,
        title: str,
        method: str,
        cells: Cells,
        tables: Sequence[Table],
        figure: tuple[Figure, str, str] | None = None,
    ) -> str:
        """Write a follow-up's ``results.csv`` and ``report.html``, and return its tables."""
        records = [
            {"scale": c.problem.scale or "none", "hidden": c.problem.hidden, "penalty": c.penalty}
            | record
            for c in cells
            for record in c.results.table()
        ]
        write_csv(self.out / "results.csv", records[0], map(dict.values, records))
        report = Report(self.out, title)
        report.text(f"{method} Each trainer has {self.runs} runs in each scenario.")
        if self.quick:
            report.text("This is a quick run. It shows that the study works, and settles nothing.")
        if figure is not None:
            report.figure(*figure)
        for table in tables:
            report.table(table.header, table.rows, table.caption, digits=table.digits)
        report.write(versions_line())
        return "\n".join(table.markdown() for table in tables)
