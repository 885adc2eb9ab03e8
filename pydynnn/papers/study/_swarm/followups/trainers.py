"""The three newer trainers, with their defaults, against the paper's eight as tuned."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil
from statistics import fmean

from pydynnn import _core
from pydynnn.papers.stats import mann_whitney_ranks
from pydynnn.papers.study._swarm.findings import Cell, Findings, mean_ranks
from pydynnn.papers.study._swarm.followups.frame import Setup, Table, rank_error, write_outputs
from pydynnn.papers.study._swarm.plan import Plan, carry_out, plan_of
from pydynnn.papers.study._swarm.problems import BACKPROPS, problem_of
from pydynnn.papers.study._swarm.results import Results
from pydynnn.papers.trainers import NAMES
from pydynnn.streams import SEA
from pydynnn.streams._named import BUILT_IN

_SHORT_SCENARIOS = ("A4", "B3", "D4")
_RIVALS = ("sbp", "rpso", "apso")
# No default was chosen on these boundaries.
_OTHER_SEEDS = (11, 12)
_OTHER_THRESHOLDS = (12.0, 6.0, 10.0, 4.5)


def run(setup: Setup) -> list[Table]:
    paper = [
        plan_of(problem, setup.scenarios(), NAMES, runs=setup.runs, seed=0)
        for problem in setup.paper_problems()
    ]
    others = list(_other_boundaries(setup))
    with setup.runner("trainers", paper + others) as runner:
        on_paper, on_others = (
            carry_out(paper, runner),
            carry_out(others, runner, "Other boundaries"),
        )
        findings = Findings(paper, on_paper)
        timed = [
            (cell, rival)
            for cell in findings.without("hyperplane").cells()
            for rival in _RIVALS
            if cell.scenario.name in _SHORT_SCENARIOS
        ]
        longer = [_given_equal_time(cell, rival) for cell, rival in timed]
        on_longer = carry_out(longer, runner, "Equal time")
    tables = [
        rank_table("Mean rank on generalisation error, on the paper's problems.", findings),
        rank_table("The same on other boundaries.", Findings(others, on_others)),
        _equal_time_table(timed, on_longer),
    ]
    method = (
        "The paper's trainers are tuned for each of its problems; apso, ga and hybrid have their "
        f"defaults. The scenarios are {', '.join(setup.scenarios())}; on other boundaries and at "
        f"equal time they are {', '.join(setup.scenarios(_SHORT_SCENARIOS))}."
    )
    studied = list(zip(paper + others + longer, on_paper + on_others + on_longer, strict=True))
    write_outputs(setup, "Beyond the swarm paper's trainers", method, tables, studied)
    return tables


def rank_table(caption: str, findings: Findings) -> Table:
    groups = {problem: findings.cells(problem) for problem in findings.plans}
    groups["overall"] = findings.cells()
    rows = [[name, *mean_ranks(cells).values()] for name, cells in groups.items()]
    caption += f" An overall rank's standard error is at most {rank_error(findings.cells()):.2f}."
    return Table(caption, ["Problem", *mean_ranks(findings.cells())], rows)


def _other_boundaries(setup: Setup) -> Iterator[Plan]:
    """Plan new draws of the synthetic problems, for the trainers as tuned on the usual draw."""
    draws = [("sea", 11, SEA(thresholds=_OTHER_THRESHOLDS, seed=11))] + [
        (name, seed, BUILT_IN[name](seed=seed))
        for name in ("hyperplane-balanced", "sphere", "thresholds")
        for seed in _OTHER_SEEDS
    ]
    for name, seed, stream in draws:
        usual = problem_of(name)
        drawn = problem_of(stream, hidden=usual.hidden)
        problem = replace(drawn, name=f"{name} {seed}", scenarios=usual.scenarios)
        methods = {trainer: usual.trainer(trainer) for trainer in NAMES}
        yield plan_of(problem, setup.scenarios(_SHORT_SCENARIOS), methods, runs=setup.runs, seed=0)


def _time_ratio(cell: Cell, rival: str) -> float:
    """Give the hybrid's time over a rival's. Both are stored, so a resumed study gets the same."""
    return _seconds_a_run(cell, "hybrid") / _seconds_a_run(cell, rival)


def _seconds_a_run(cell: Cell, name: str) -> float:
    """Backpropagation is charged as if its lanes were full, since empty ones cost the same."""
    lanes = _core.LANES if name in BACKPROPS else 1
    return max(cell.runs[name].cpu_seconds, 1e-3) / (ceil(cell.plan.runs / lanes) * lanes)


def _given_equal_time(cell: Cell, rival: str) -> Plan:
    frequency = max(1, round(cell.scenario.frequency * _time_ratio(cell, rival)))
    scenario = replace(
        cell.scenario, frequency=frequency, name=f"{cell.scenario.name} F{frequency}"
    )
    return replace(
        cell.plan, scenarios={scenario.name: scenario}, methods={rival: cell.plan.methods[rival]}
    )


def _equal_time_table(timed: Sequence[tuple[Cell, str]], longer: Sequence[Results]) -> Table:
    rows = []
    for rival in _RIVALS:
        ratios, ranks, errors = [], [], []
        for (cell, name), results in zip(timed, longer, strict=True):
            if name == rival:
                (runs,) = results.runs.values()
                ours, theirs = cell.runs["hybrid"].generalisation_mse, runs[name].generalisation_mse
                ratios.append(_time_ratio(cell, rival))
                ranks.append(mann_whitney_ranks({"hybrid": ours, rival: theirs})["hybrid"])
                errors.append(float(ours.mean() / theirs.mean()))
        outcomes = " / ".join(str(ranks.count(rank)) for rank in (1, 1.5, 2))
        rows.append([rival, fmean(ratios), outcomes, fmean(errors)])
    caption = (
        "Equal CPU time, without the hyperplane: each rival gets the iterations that fit in the "
        "hybrid's time. Backpropagation trains 16 runs side by side, and is charged a sixteenth."
    )
    header = ["Rival", "Iterations for one", "Hybrid wins / ties / loses", "Mean ratio of errors"]
    return Table(caption, header, rows)
