"""The tables and the report of any experiment on a sliding window."""

from collections.abc import Iterator
from pathlib import Path

from pydynnn._text import write_csv
from pydynnn.papers.study._store import versions_line
from pydynnn.papers.study._swarm.cells import Cells
from pydynnn.papers.study._swarm.figures import PROFILE_CAPTION, profile_figure
from pydynnn.papers.study._swarm.results import ERRORS
from pydynnn.report.page import Report

RANK_RULE = (
    "In each scenario, every pair of trainers is compared by a two-tailed Mann-Whitney U test at "
    "the 5 % level. A trainer's rank is 1, plus 1 for each rival that is significantly better, "
    "plus 1/2 for each that cannot be told from it; so ties need not be transitive. "
    "Lower is better."
)
_PANELS_PER_FIGURE = 4


def write_tables(folder: Path, cells: Cells) -> None:
    """Write ``results.csv`` and ``ranks.csv``."""
    records = [record for cell in cells for record in cell.results.table()]
    write_csv(folder / "results.csv", records[0], map(dict.values, records))
    header = ["problem", "scenario", "trainer", "train_rank", "generalisation_rank", *ERRORS]
    write_csv(folder / "ranks.csv", header + [f"{e}_std" for e in ERRORS], _rank_rows(cells))


def _rank_rows(cells: Cells) -> Iterator[tuple[object, ...]]:
    for cell in cells:
        for trainer, runs in cell.found.items():
            ranks = (cell.ranks[error][trainer] for error in ERRORS)
            errors = [getattr(runs, error) for error in ERRORS]
            means = (float(each.mean()) for each in errors)
            spreads = (float(each.std(ddof=1) if cell.runs > 1 else "nan") for each in errors)
            yield cell.problem.name, cell.scenario.name, trainer, *ranks, *means, *spreads


def write_experiment(folder: Path, cells: Cells) -> None:
    """Write the tables and ``report.html`` of a researcher's own experiment."""
    write_tables(folder, cells)
    report = Report(folder, f"Trainers on a sliding window: {cells[0].problem.name}")
    report.text(f"{cells[0].runs} runs of each trainer in each scenario. {RANK_RULE}")
    header = ["Scenario", *cells[0].methods]
    for error, title in zip(ERRORS, ("Training error", "Generalisation error"), strict=True):
        report.heading(title)
        means = (
            [cell.scenario.name, *(getattr(runs, error).mean() for runs in cell.found.values())]
            for cell in cells
        )
        report.table(header, means, "Collective mean MSE", digits=5)
        ranks = ([cell.scenario.name, *cell.ranks[error].values()] for cell in cells)
        report.table(header, ranks, "Ranks", digits=1)
    report.heading("Profiles")
    for number, first in enumerate(range(0, len(cells), _PANELS_PER_FIGURE), 1):
        figure = profile_figure(cells[first : first + _PANELS_PER_FIGURE], with_problems=False)
        report.figure(figure, f"profiles-{number}", PROFILE_CAPTION)
    report.write(versions_line())
