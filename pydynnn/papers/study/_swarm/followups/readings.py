"""The paper's claims under each reading of two choices that it never states."""

from collections.abc import Sequence
from dataclasses import replace

from pydynnn.papers.study._swarm.claims import judge_claims
from pydynnn.papers.study._swarm.findings import Findings, mean_ranks
from pydynnn.papers.study._swarm.followups.frame import Setup, Table, rank_error, write_outputs
from pydynnn.papers.study._swarm.plan import Plan, carry_out, plan_of
from pydynnn.papers.study._swarm.problems import BACKPROPS, PAPER_TRAINERS, SWARMS, Problem
from pydynnn.papers.study._swarm.results import Results

_SCALES = ("standard", "minmax", None)


def run(setup: Setup) -> list[Table]:
    plans = [_plan(setup, problem) for scale in _SCALES for problem in setup.paper_problems(scale)]
    with setup.runner("readings", plans) as runner:
        studied = list(zip(plans, carry_out(plans, runner), strict=True))
    readings = {
        f"{updates}, {scale or 'none'}": _findings(studied, scale, batch=updates == "batch")
        for updates in ("online", "batch")
        for scale in _SCALES
    }
    tables = [_ranks(readings), _verdicts(readings), _by_problem(readings)]
    method = (
        "Backpropagation takes a step after every row (online) or once an epoch (batch), on inputs "
        "that are standardised, mapped to the range from 0 to 1, or left as they are. Each trainer "
        f"was tuned for each reading. The scenarios are {', '.join(setup.scenarios())}."
    )
    write_outputs(setup, "What the swarm paper's verdict depends on", method, tables, studied)
    return tables


def _plan(setup: Setup, problem: Problem) -> Plan:
    """Plan both kinds of update at once, since they share the swarms' runs."""
    methods = {name: problem.trainer(name) for name in PAPER_TRAINERS}
    methods |= {f"{name}-batch": problem.trainer(name, batch=True) for name in BACKPROPS}
    return plan_of(problem, setup.scenarios(), methods, runs=setup.runs, seed=0)


def _findings(
    studied: Sequence[tuple[Plan, Results]], scale: str | None, *, batch: bool
) -> Findings:
    labels = {n: f"{n}-batch" if batch and n in BACKPROPS else n for n in PAPER_TRAINERS}
    plans, kept = [], []
    for plan, results in studied:
        if plan.problem.scale == scale:
            plans.append(replace(plan, methods={n: plan.methods[k] for n, k in labels.items()}))
            runs = {s: {n: r[k] for n, k in labels.items()} for s, r in results.runs.items()}
            kept.append(Results(results.problem, runs))
    return Findings(plans, kept)


def _contests(findings: Findings, problem: str | None = None) -> str:
    """Count the wins, ties and losses of the best backpropagation against the best swarm."""
    leads = [
        min(cell.ranks[name] for name in SWARMS) - min(cell.ranks[name] for name in BACKPROPS)
        for cell in findings.cells(problem)
    ]
    return f"{sum(d > 0 for d in leads)} / {leads.count(0)} / {sum(d < 0 for d in leads)}"


def _ranks(readings: dict[str, Findings]) -> Table:
    rows = [
        [name, *mean_ranks(found.cells()).values(), rank_error(found.cells()), _contests(found)]
        for name, found in readings.items()
    ]
    header = ["Reading", *PAPER_TRAINERS, "Largest standard error", "Wins / ties / losses"]
    caption = (
        "Mean rank on generalisation error. The last column counts scenarios, for the best "
        "backpropagation against the best swarm."
    )
    return Table(caption, header, rows)


def _verdicts(readings: dict[str, Findings]) -> Table:
    by_claim = zip(*map(judge_claims, readings.values()), strict=True)
    rows = [
        [verdicts[0].claim, *(f"{verdict.word} ({verdict.tally})" for verdict in verdicts)]
        for verdicts in by_claim
    ]
    return Table("The verdict on each claim, under each reading.", ["Claim", *readings], rows)


def _by_problem(readings: dict[str, Findings]) -> Table:
    problems = list(next(iter(readings.values())).plans)
    rows = [[name, *(_contests(found, p) for p in problems)] for name, found in readings.items()]
    caption = "Wins / ties / losses of the best backpropagation against the best swarm, by problem."
    return Table(caption, ["Reading", *problems], rows)
