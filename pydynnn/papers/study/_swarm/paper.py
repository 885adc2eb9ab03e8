"""The whole of the paper's section 6."""

from collections.abc import Callable
from concurrent.futures import Executor
from pathlib import Path

from pydynnn.papers.study._runner import Runner
from pydynnn.papers.study._swarm.claims import Verdict, judge_claims
from pydynnn.papers.study._swarm.electricity import Unavailable
from pydynnn.papers.study._swarm.findings import Findings
from pydynnn.papers.study._swarm.plan import Plan, carry_out, plan_of
from pydynnn.papers.study._swarm.problems import PAPER_PROBLEMS, PAPER_TRAINERS, Problem, problem_of
from pydynnn.papers.study._swarm.report import write_paper_report
from pydynnn.papers.study._swarm.results import write_tables

_RUNS = 30
_QUICK_RUNS = 5  # with fewer than four, no difference can be significant
_QUICK_SCENARIOS = {
    "sea": ["A3", "A5"],
    "hyperplane": ["A4", "B3"],
    "sphere": ["A4", "D4"],
    "thresholds": ["A3", "B4"],
    "electricity": ["A3", "A4"],
}


def paper_problems(
    electricity: Path | None, scale: str | None, notify: Callable[[str], None]
) -> list[Problem]:
    """Build the paper's five problems, or say why there are only four."""
    problems = []
    for name in PAPER_PROBLEMS:
        file = electricity if name == "electricity" else None
        try:
            problems.append(problem_of(name, scale=scale, electricity=file))
        except Unavailable as error:
            notify(f"Electricity is left out: {error}.")
    return problems


def run_swarm_study(
    out: Path,
    *,
    quick: bool,
    electricity: Path | None,
    notify: Callable[[str], None],
    batch: bool = False,
    scale: str | None = "standard",
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: bool = False,
) -> list[Verdict]:
    """Run or resume the study, write its tables, figures and report, and return the verdicts."""
    plans: list[Plan] = []
    caveats = [
        "The hyperplane is drawn as the paper writes it, which puts all or nearly all points in "
        "one class. Its ranks show only who saturates an output first, so the verdicts and the "
        "overall rank are also given without it."
    ]
    omissions: list[str] = []
    for problem in paper_problems(electricity, scale, omissions.append):
        scenarios, runs = (_QUICK_SCENARIOS[problem.name], _QUICK_RUNS) if quick else (None, _RUNS)
        trainers = [problem.trainer(name, batch=batch) for name in PAPER_TRAINERS]
        plans.append(plan_of(problem, scenarios, trainers, runs=runs, seed=0))
    for omission in omissions:
        notify(omission)
    caveats += omissions
    caveats.append(
        f"Backpropagation takes a step {'once an epoch' if batch else 'after every row'}, and the "
        f"scaling of the inputs is {scale or 'none'}. The verdicts depend on both choices, which "
        "the paper does not state; pydynnn study readings compares them."
    )
    if quick:
        caveats.append(
            "This is a quick run of a few scenarios. It shows that the study works; "
            "only the full study can judge the paper."
        )
    settings = {"study": "swarm", "quick": quick} | {p.problem.name: p.settings() for p in plans}
    with Runner(out, settings, jobs=jobs, executor=executor, progress=progress) as runner:
        studied = carry_out(plans, runner)
    write_tables(out, studied)
    findings = Findings(plans, studied)
    verdicts = judge_claims(findings)
    write_paper_report(out, findings, verdicts, caveats)
    return verdicts
