"""The whole of the paper's section 6, and its report."""

from collections.abc import Iterator, Sequence

import numpy as np

from pydynnn.papers.study._store import versions_line
from pydynnn.papers.study._swarm import figures
from pydynnn.papers.study._swarm.cells import Cells, cells_of
from pydynnn.papers.study._swarm.claims import Verdict, judge_claims
from pydynnn.papers.study._swarm.problems import PAPER_TRAINERS, Problem
from pydynnn.papers.study._swarm.report import RANK_RULE, write_tables
from pydynnn.papers.study._swarm.scenario import FREQUENCIES
from pydynnn.papers.study._swarm.setup import Setup
from pydynnn.papers.study._swarm.tuning import RANGES, SCENARIO
from pydynnn.report.page import Report

_RUNS = 30
_QUICK_RUNS = 5  # with fewer than four, no difference can be significant
_QUICK_SCENARIOS = {
    "sea": ["A3", "A5"],
    "hyperplane": ["A4", "B3"],
    "sphere": ["A4", "D4"],
    "thresholds": ["A3", "B4"],
    "electricity": ["A3", "A4"],
}
# The paper's figures, and the problem and scenario of each panel.
_PROFILES = {
    5: [("electricity", "D2"), ("hyperplane", "B3"), ("thresholds", "D4")],
    6: [("thresholds", "C1"), ("electricity", "A1")],
    7: [("sea", "A5"), ("sphere", "A4"), ("sea", "D1"), ("sphere", "D4")],
}


def swarm(setup: Setup, batch: bool, scale: str | None) -> str:
    """Run or resume the study, write its tables, figures and report, and return the verdicts."""
    cells, runs = Cells(), _QUICK_RUNS if setup.quick else _RUNS
    for problem in setup.paper_problems(scale):
        scenarios = _QUICK_SCENARIOS[problem.name] if setup.quick else None
        trainers = [problem.trainer(name, batch=batch) for name in PAPER_TRAINERS]
        cells += cells_of(problem, scenarios, trainers, runs)
    cells = setup.run(cells)
    write_tables(setup.out, cells)
    verdicts = judge_claims(cells)

    report = Report(setup.out, "Swarms against backpropagation under concept drift")
    report.text(
        'A replication of Rakitianskaia and Engelbrecht, "Training feedforward neural networks '
        f'with dynamic particle swarm optimisation" (2012): {len(cells.by_problem())} problems, '
        f"{len(cells)} scenarios, {len(PAPER_TRAINERS)} trainers and "
        f"{len(cells) * len(PAPER_TRAINERS) * runs:,} runs. It tests "
        "the paper's orderings, not its numbers."
    )
    report.text(
        "The hyperplane is drawn as the paper writes it, which puts all or nearly all points in "
        "one class. Its ranks show only who saturates an output first, so the verdicts and the "
        "overall rank are also given without it."
    )
    for omission in setup.omissions:
        report.text(omission)
    report.text(
        f"Backpropagation takes a step {'once an epoch' if batch else 'after every row'}, and the "
        f"scaling of the inputs is {scale or 'none'}. The verdicts depend on both choices, which "
        "the paper does not state; pydynnn study readings compares them."
    )
    if setup.quick:
        report.text(
            "This is a quick run of a few scenarios. It shows that the study works; "
            "only the full study can judge the paper."
        )
    _add_verdicts(report, verdicts, judge_claims(cells.without("hyperplane")))
    _add_ranks(report, cells)
    _add_figures(report, cells)
    _add_settings(report, cells.by_problem())
    report.write(versions_line())
    return "\n".join(
        f"{number}. {verdict.claim}\n   {verdict.word.capitalize()}: {verdict.tally}."
        for number, verdict in enumerate(verdicts, 1)
    )


def _add_verdicts(report: Report, verdicts: Sequence[Verdict], without: Sequence[Verdict]) -> None:
    report.heading("Verdicts")
    report.text("A claim holds if all its checks pass, and fails if none does.")
    for number, (verdict, other) in enumerate(zip(verdicts, without, strict=True), 1):
        report.heading(f"{number}. {verdict.claim}", level=3)
        aside = f"Without the hyperplane: {other.word} ({other.tally})."
        report.verdict(verdict.word, f"{verdict.tally}. {aside}")
        answers = {True: "yes", False: "no", None: None}
        rows = [(c.statement, answers[c.passed], c.evidence) for c in verdict.checks]
        report.table(("Check", "Passes", "Evidence"), rows)


def _add_ranks(report: Report, cells: Cells) -> None:
    report.heading("Ranks")
    report.text(f"{RANK_RULE} The overall rank gives every problem the same weight.")
    problems, header = cells.by_problem(), ["Problem", *PAPER_TRAINERS]
    groups = problems | {"overall": cells, "without the hyperplane": cells.without("hyperplane")}
    for error, kind in (("generalisation_mse", "generalisation"), ("train_mse", "training")):
        ranks = ([name, *own.mean_ranks(error).values()] for name, own in groups.items())
        report.table(header, ranks, f"Table 6. Mean rank on {kind} error", digits=2)
    report.table(
        ["Problem", *(f"Step {number}" for number in "12345")],
        [[p, *(_winner(cells.where(p, steps=number)) for number in "12345")] for p in problems],
        "Table 7. The best trainer, and its mean rank, at each step size",
    )
    report.table(
        ["Problem", *(f"{letter}: {count} iterations" for letter, count in FREQUENCIES.items())],
        [[p, *(_winner(cells.where(p, letter)) for letter in FREQUENCIES)] for p in problems],
        "Table 8. The best trainer, and its mean rank, at each frequency",
    )
    errors = [
        [p, *(np.mean([c.found[name].generalisation_mse for c in own]) for name in PAPER_TRAINERS)]
        for p, own in problems.items()
    ]
    caption = "Generalisation MSE over all scenarios: a significant difference can be a small one"
    report.table(header, errors, caption, digits=4)


def _winner(cells: Cells) -> str:
    return f"{', '.join(cells.best())} ({min(cells.mean_ranks().values()):.2f})" if cells else ""


def _add_figures(report: Report, cells: Cells) -> None:
    report.heading("Figures")
    for number, wanted in _PROFILES.items():
        if panels := [cell for problem, name in wanted for cell in cells.where(problem, *name)]:
            caption = f"Figure {number}. {figures.PROFILE_CAPTION}"
            report.figure(figures.profile_figure(panels), f"figure-{number}", caption)
    report.figure(
        figures.severity_figure(cells),
        "figure-8",
        "Figure 8. Collective mean generalisation error in each scenario. Changes get rarer from A "
        "to D, and larger from 1 to 5.",
    )
    report.figure(
        figures.boundary_figure(cells.where("thresholds")[0].problem),
        "boundary",
        "Sliding thresholds: the classes that one run predicts (shaded) at the end of consecutive "
        "windows, under the window's rows. Every second window is half stale.",
    )


def _add_settings(report: Report, problems: dict[str, Cells]) -> None:
    report.heading("Settings")
    report.text(
        "Networks have logistic units and no weight penalty. Each synthetic "
        "problem is one draw of its boundaries."
    )
    header = ("Problem", "Data", "Rows", "Largest class", "Hidden", "Weights", "Window", "Steps")
    report.table(header, [_problem_row(cells[0].problem) for cells in problems.values()])
    values = [
        [problem, name, *(str(getattr(trainer, key, "")).lower() for key in RANGES)]
        for problem, cells in problems.items()
        for name, trainer in cells[0].methods.items()
    ]
    caption = f"Values found by pydynnn tune, on separate data in scenario {SCENARIO}"
    report.table(["Problem", "Trainer", *RANGES], values, caption)
    seconds = [
        [problem, *(sum(cell.found[name].cpu_seconds for cell in cells) for name in PAPER_TRAINERS)]
        for problem, cells in problems.items()
    ]
    caption = "CPU seconds. Online backpropagation trains up to 16 runs side by side."
    report.table(["Problem", *PAPER_TRAINERS], seconds, caption, digits=1)


def _problem_row(problem: Problem) -> Iterator[object]:
    scenarios = problem.scenarios.values()
    yield from (problem.name, problem.origin, len(problem.y))
    yield f"{np.bincount(problem.y).max() / len(problem.y):.1%}"
    yield from (problem.hidden, problem.weights, max(scenario.window for scenario in scenarios))
    yield ", ".join(dict.fromkeys(str(scenario.step) for scenario in scenarios))
