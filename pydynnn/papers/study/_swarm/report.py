"""The report of the paper's study, and that of a researcher's own experiment."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from pydynnn.papers.study._store import versions_line
from pydynnn.papers.study._swarm import figures
from pydynnn.papers.study._swarm.claims import Verdict, judge_claims
from pydynnn.papers.study._swarm.findings import Cell, Findings, best, mean_ranks
from pydynnn.papers.study._swarm.plan import Plan
from pydynnn.papers.study._swarm.problems import PAPER_TRAINERS
from pydynnn.papers.study._swarm.results import ERRORS, Results
from pydynnn.papers.study._swarm.scenario import FREQUENCIES
from pydynnn.papers.study._swarm.tuning import RANGES, SCENARIO
from pydynnn.report.page import Report

_RANK_RULE = (
    "In each scenario, every pair of trainers is compared by a two-tailed Mann-Whitney U test at "
    "the 5 % level. A trainer's rank is 1, plus 1 for each rival that is significantly better, "
    "plus 1/2 for each that cannot be told from it; so ties need not be transitive. "
    "Lower is better."
)
# The paper's figures, and the problem and scenario of each panel.
_PROFILES = {
    5: [("electricity", "D2"), ("hyperplane", "B3"), ("thresholds", "D4")],
    6: [("thresholds", "C1"), ("electricity", "A1")],
    7: [("sea", "A5"), ("sphere", "A4"), ("sea", "D1"), ("sphere", "D4")],
}
_PROFILE_CAPTION = (
    "Generalisation error over time, as the mean of all runs. Profiles of more than 1,000 "
    "iterations are averaged in blocks."
)
_PANELS_PER_FIGURE = 4


def write_paper_report(
    folder: Path, findings: Findings, verdicts: Sequence[Verdict], caveats: Sequence[str]
) -> None:
    report = Report(folder, "Swarms against backpropagation under concept drift")
    cells = findings.cells()
    runs = sum(cell.plan.runs * len(cell.runs) for cell in cells)
    report.text(
        'A replication of Rakitianskaia and Engelbrecht, "Training feedforward neural networks '
        f'with dynamic particle swarm optimisation" (2012): {len(findings.plans)} problems, '
        f"{len(cells)} scenarios, {len(PAPER_TRAINERS)} trainers and {runs:,} runs. It tests "
        "the paper's orderings, not its numbers."
    )
    for caveat in caveats:
        report.text(caveat)
    _add_verdicts(report, verdicts, judge_claims(findings.without("hyperplane")))
    _add_ranks(report, findings)
    _add_figures(report, findings)
    _add_settings(report, findings)
    report.write(versions_line())


def write_experiment_report(folder: Path, plan: Plan, results: Results) -> None:
    report = Report(folder, f"Trainers on a sliding window: {results.problem}")
    report.text(f"{plan.runs} runs of each trainer in each scenario. {_RANK_RULE}")
    header = ["Scenario", *plan.methods]
    for error, title in zip(ERRORS, ("Training error", "Generalisation error"), strict=True):
        report.heading(title)
        means = [
            [scenario, *(getattr(runs, error).mean() for runs in trainers.values())]
            for scenario, trainers in results.runs.items()
        ]
        report.table(header, means, "Collective mean MSE", digits=5)
        ranks = [[scenario, *ranks.values()] for scenario, ranks in results.ranks(error).items()]
        report.table(header, ranks, "Ranks", digits=1)
    report.heading("Profiles")
    panels = list(results.runs.items())
    for number, first in enumerate(range(0, len(panels), _PANELS_PER_FIGURE), 1):
        figure = figures.profile_figure(dict(panels[first : first + _PANELS_PER_FIGURE]))
        report.figure(figure, f"profiles-{number}", _PROFILE_CAPTION)
    report.write(versions_line())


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


def _add_ranks(report: Report, findings: Findings) -> None:
    report.heading("Ranks")
    report.text(f"{_RANK_RULE} The overall rank gives every problem the same weight.")
    groups = {problem: findings.cells(problem) for problem in findings.plans}
    overall = {
        "overall": findings.cells(),
        "without the hyperplane": findings.without("hyperplane").cells(),
    }
    for train, error in ((False, "generalisation"), (True, "training")):
        rows = [
            [name, *mean_ranks(cells, train=train).values()]
            for name, cells in (groups | overall).items()
        ]
        report.table(
            ["Problem", *PAPER_TRAINERS], rows, f"Table 6. Mean rank on {error} error", digits=2
        )
    report.table(
        ["Problem", *(f"Step {number}" for number in "12345")],
        [[p, *(_winner(findings.cells(p, steps=number)) for number in "12345")] for p in groups],
        "Table 7. The best trainer, and its mean rank, at each step size",
    )
    report.table(
        ["Problem", *(f"{letter}: {count} iterations" for letter, count in FREQUENCIES.items())],
        [[p, *(_winner(findings.cells(p, letter)) for letter in FREQUENCIES)] for p in groups],
        "Table 8. The best trainer, and its mean rank, at each frequency",
    )
    errors = [
        [p, *(np.mean([c.runs[name].generalisation_mse for c in cells]) for name in PAPER_TRAINERS)]
        for p, cells in groups.items()
    ]
    caption = "Generalisation MSE over all scenarios: a significant difference can be a small one"
    report.table(["Problem", *PAPER_TRAINERS], errors, caption, digits=4)


def _winner(cells: Sequence[Cell]) -> str:
    ranks = mean_ranks(cells)
    return f"{', '.join(best(ranks))} ({min(ranks.values()):.2f})" if ranks else ""


def _add_figures(report: Report, findings: Findings) -> None:
    report.heading("Figures")
    for number, wanted in _PROFILES.items():
        cells = [cell for problem, name in wanted for cell in findings.cells(problem, *name)]
        if cells:
            figure = figures.profile_figure(
                {f"{c.problem}, {c.scenario.name}": c.runs for c in cells}
            )
            report.figure(figure, f"figure-{number}", f"Figure {number}. {_PROFILE_CAPTION}")
    report.figure(
        figures.severity_figure(findings),
        "figure-8",
        "Figure 8. Collective mean generalisation error in each scenario. Changes get rarer from A "
        "to D, and larger from 1 to 5.",
    )
    report.figure(
        figures.boundary_figure(findings.plans["thresholds"]),
        "boundary",
        "Sliding thresholds: the classes that one run predicts (shaded) at the end of consecutive "
        "windows, under the window's rows. Every second window is half stale.",
    )


def _add_settings(report: Report, findings: Findings) -> None:
    report.heading("Settings")
    report.text(
        "Networks have logistic units and no weight penalty. Each synthetic "
        "problem is one draw of its boundaries."
    )
    header = ("Problem", "Data", "Rows", "Largest class", "Hidden", "Weights", "Window", "Steps")
    report.table(header, [tuple(_problem_row(plan)) for plan in findings.plans.values()])
    report.table(
        ["Problem", "Trainer", *RANGES],
        [
            [problem, name, *(_value(trainer, parameter) for parameter in RANGES)]
            for problem, plan in findings.plans.items()
            for name, trainer in plan.methods.items()
        ],
        f"Values found by pydynnn tune, on separate data in scenario {SCENARIO}",
    )
    seconds = [
        [
            p,
            *(
                sum(cell.runs[name].cpu_seconds for cell in findings.cells(p))
                for name in PAPER_TRAINERS
            ),
        ]
        for p in findings.plans
    ]
    caption = "CPU seconds. Online backpropagation trains up to 16 runs side by side."
    report.table(["Problem", *PAPER_TRAINERS], seconds, caption, digits=1)


def _problem_row(plan: Plan) -> Iterator[object]:
    problem, scenarios = plan.problem, plan.problem.scenarios.values()
    yield from (problem.name, problem.origin, len(problem.y))
    yield f"{np.bincount(problem.y).max() / len(problem.y):.1%}"
    yield from (problem.hidden, problem.weights, max(scenario.window for scenario in scenarios))
    yield ", ".join(dict.fromkeys(str(scenario.step) for scenario in scenarios))


def _value(trainer: object, parameter: str) -> str:
    value = getattr(trainer, parameter, "")
    return "none" if value is None else str(value)
