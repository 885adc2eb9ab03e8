"""The claims of the paper's section 6.4, each broken into checks that the results can fail."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from statistics import fmean
from typing import NamedTuple

import numpy as np
import scipy.stats

from pydynnn.papers.stats import mann_whitney_ranks
from pydynnn.papers.study._swarm.cells import Cells
from pydynnn.papers.study._swarm.problems import BACKPROPS, PAPER_PROBLEMS, SWARMS
from pydynnn.papers.study._swarm.results import ERRORS

_TRACKING_BACKPROPS = ("bp", "sbp")  # those that keep their weights at a change
_TRACKING_SWARMS = ("rpso", "cpso", "qpso")


class Check(NamedTuple):
    statement: str
    passed: bool | None = None  # None: the runs that it needs were not made
    evidence: str = "Not run."


@dataclass(frozen=True)
class Verdict:
    """A claim holds if all its checks pass, and fails if none does."""

    claim: str
    checks: tuple[Check, ...]

    @property
    def word(self) -> str:
        outcomes = {check.passed for check in self.checks} - {None}
        if len(outcomes) == 1:
            return "holds" if outcomes.pop() else "fails"
        return "partly holds" if outcomes else "untested"

    @property
    def tally(self) -> str:
        outcomes = [check.passed for check in self.checks]
        untested = outcomes.count(None)
        tally = f"{outcomes.count(True)} of {len(outcomes) - untested} checks pass"
        return f"{tally}; {untested} could not be made" if untested else tally


def judge_claims(cells: Cells) -> list[Verdict]:
    return [Verdict(claim, tuple(checks(cells))) for claim, checks in _CLAIMS.items()]


def _swarms_lead(cells: Cells) -> Iterator[Check]:
    for swarm in _TRACKING_SWARMS:
        statement = f"{swarm.upper()} outranks all four backpropagation variants"
        yield _ahead(statement, cells, [swarm], BACKPROPS)


def _restarting_loses(cells: Cells) -> Iterator[Check]:
    others = [name for name in (*BACKPROPS, *SWARMS) if name != "rbp"]
    yield _ahead("RBP is last", cells, others, ["rbp"])
    yield _ahead("RAPSO is the worst swarm", cells, _TRACKING_SWARMS, ["rapso"])
    yield _ahead("SRBP outranks RBP", cells, ["srbp"], ["rbp"])
    problems = cells.by_problem()
    trails = [p for p in problems if _ahead("", problems[p], _TRACKING_BACKPROPS, ["srbp"]).passed]
    yield Check(
        "SRBP trails BP and SBP on most problems",
        len(trails) > len(problems) / 2,
        f"It trails both on {len(trails)} of {len(problems)}: {', '.join(trails) or 'none'}.",
    )


def _memory_suits_the_problem(cells: Cells) -> Iterator[Check]:
    yield _first("RPSO is first on thresholds", cells.where("thresholds"), ["rpso"])
    for problem in ("electricity", "hyperplane"):
        statement = f"CPSO and QPSO outrank RPSO on {problem}"
        yield _ahead(statement, cells.where(problem), ["cpso", "qpso"], ["rpso"])


def _severity_decides(cells: Cells) -> Iterator[Check]:
    problems = [problem for problem in PAPER_PROBLEMS if problem != "sphere"]
    for problem in problems:
        statement = f"A swarm is first on {problem} under small, rare changes (C1, C2, D1, D2)"
        yield _first(statement, cells.where(problem, "CD", "12"), SWARMS)
    for problem in problems:
        statement = f"Backpropagation is first on {problem} under large, frequent ones (A3 to B5)"
        yield _first(statement, cells.where(problem, "AB", "345"), BACKPROPS)
    yield _first("RPSO is first on the sphere at A", cells.where("sphere", "A"), ["rpso"])
    yield _first("SBP is first on the sphere at B to D", cells.where("sphere", "BCD"), ["sbp"])


def _swarms_over_exploit(cells: Cells) -> Iterator[Check]:
    """Compare with two controls: RAPSO, which restarts at each change, and SBP, the winner."""
    cells = cells.where("sphere", "D", "4")
    for control, swarm in product(("rapso", "sbp"), _TRACKING_SWARMS):
        statement = (
            f"After the first change, {swarm.upper()} ends its windows significantly worse than "
            f"{control.upper()}"
        )
        if not cells:
            yield Check(statement)
            continue
        final = {name: cells[0].found[name].final_mse for name in (swarm, control)}
        later = {name: errors[:, 1:].mean(axis=1) for name, errors in final.items()}
        worst = 1 + final[swarm][:, 1:].mean(axis=0).argmax()
        yield Check(
            statement,
            mann_whitney_ranks(later)[swarm] == len(later),
            "Mean error at the end of a window: "
            f"{_listed({name: errors.mean() for name, errors in later.items()}, 4)}. "
            f"At the end of window {worst + 1}, its worst: "
            f"{_listed({name: errors[:, worst].mean() for name, errors in final.items()}, 4)}.",
        )


def _backprop_is_steadier(cells: Cells) -> Iterator[Check]:
    for severity, fixed in (("frequency", 1), ("step", 0)):
        statement = f"On most problems, the {severity} moves BP's and SBP's error less"
        ranges = {p: _ranges(own, fixed) for p, own in cells.by_problem().items()}
        ranges = {problem: widths for problem, widths in ranges.items() if widths}
        if not ranges:
            yield Check(statement)
            continue
        steadier = sum(backprop < swarm for backprop, swarm in ranges.values())
        figures = "; ".join(f"{p} {b:.4f} against {s:.4f}" for p, (b, s) in ranges.items())
        yield Check(
            statement,
            steadier > len(ranges) / 2,
            f"True on {steadier} of {len(ranges)}. Range of the mean error, BP and SBP against "
            f"RPSO, CPSO and QPSO: {figures}.",
        )
    yield _stale_rows(cells)


def _ranges(cells: Cells, fixed: int) -> tuple[float, ...]:
    """Return each family's range of errors among scenarios whose names agree at `fixed`."""
    groups: dict[str, Cells] = {}
    for cell in cells:
        groups.setdefault(cell.scenario.name[fixed], Cells()).append(cell)
    varying = [group for group in groups.values() if len(group) > 1]
    if not varying:
        return ()
    return tuple(
        fmean(
            np.ptp([cell.found[name].generalisation_mse.mean() for cell in group])
            for group in varying
            for name in family
        )
        for family in (_TRACKING_BACKPROPS, _TRACKING_SWARMS)
    )


def _stale_rows(cells: Cells) -> Check:
    statement = "In windows that hold stale rows, RPSO, CPSO and QPSO outrank BP and SBP on average"
    ranked = Cells()
    for cell in cells:
        problem, window = cell.problem, cell.scenario.window
        stale = [
            any(start < drift < start + window for drift in problem.drifts)
            for start in cell.scenario.starts(len(problem.y))
        ]
        if any(stale):
            found = {
                name: replace(runs, generalisation_mse=runs.window_mse[:, stale].mean(axis=1))
                for name, runs in cell.found.items()
            }
            ranked.append(replace(cell, found=found))
    if not ranked:
        return Check(statement)
    ranks = ranked.mean_ranks()
    swarms, backprops = ({n: ranks[n] for n in f} for f in (_TRACKING_SWARMS, _TRACKING_BACKPROPS))
    return Check(
        statement,
        fmean(swarms.values()) < fmean(backprops.values()),
        f"Mean ranks on the windows that straddle a known drift, in {len(ranked)} scenarios: "
        f"{_listed(swarms | backprops)}.",
    )


def _rbp_overfits(cells: Cells) -> Iterator[Check]:
    train, held_out = (cells.mean_ranks(error)["rbp"] for error in ERRORS)
    pairs = [[cell.ranks[error]["rbp"] for error in ERRORS] for cell in cells]
    better, worse = sum(a < b for a, b in pairs), sum(a > b for a, b in pairs)
    p_value = scipy.stats.binomtest(better, better + worse).pvalue if better + worse else 1.0
    yield Check(
        "RBP's training rank is the better one, on average and in significantly more scenarios",
        bool(train < held_out and better > worse and p_value < 0.05),
        f"Mean rank {train:.2f} on training error and {held_out:.2f} on generalisation error. "
        f"It is better in {better} scenarios and worse in {worse} (sign test, p = {p_value:.2g}).",
    )


def _ahead(statement: str, cells: Cells, winners: Sequence[str], losers: Sequence[str]) -> Check:
    """Check that every winner has a better mean rank than every loser."""
    if not cells:
        return Check(statement)
    ranks = cells.mean_ranks()
    passed = max(ranks[name] for name in winners) < min(ranks[name] for name in losers)
    return Check(
        statement, passed, f"Mean ranks: {_listed({n: ranks[n] for n in (*winners, *losers)})}."
    )


def _first(statement: str, cells: Cells, expected: Sequence[str]) -> Check:
    """Check that the best mean rank belongs to `expected` alone."""
    if not cells:
        return Check(statement)
    passed = set(cells.best()) <= set(expected)
    return Check(statement, passed, f"Mean ranks: {_listed(cells.mean_ranks())}.")


def _listed(values: dict[str, float], digits: int = 2) -> str:
    ordered = sorted(values.items(), key=lambda item: item[1])
    return ", ".join(f"{name.upper()} {value:.{digits}f}" for name, value in ordered)


_CLAIMS: dict[str, Callable[[Cells], Iterator[Check]]] = {
    "RPSO, CPSO and QPSO each outrank all four backpropagation variants overall.": _swarms_lead,
    "RBP is last, and RAPSO is the worst swarm. SRBP beats RBP, and mostly trails BP and SBP.": (
        _restarting_loses
    ),
    "RPSO is first on sliding thresholds. CPSO and QPSO beat RPSO on electricity and the "
    "hyperplane.": _memory_suits_the_problem,
    "Swarms win under small, rare changes, and backpropagation under large, frequent ones. On the "
    "sphere, RPSO wins at frequency A and SBP at the others.": _severity_decides,
    "On the sphere in D4 the swarms over-exploit, and fail after the next change.": (
        _swarms_over_exploit
    ),
    "Backpropagation is less sensitive to both severities; swarms cope better with stale rows.": (
        _backprop_is_steadier
    ),
    "RBP ranks better on training error than on generalisation error.": _rbp_overfits,
}
