"""The verdicts, on invented results whose orderings are known."""

from types import SimpleNamespace

import numpy as np
import pytest

from pydynnn.papers.study._swarm.cells import Cell, Cells
from pydynnn.papers.study._swarm.claims import judge_claims
from pydynnn.papers.study._swarm.scenario import scenario_grid
from pydynnn.study import Runs

SCENARIOS = scenario_grid(10, (5, 10, 15, 20))
NOISE = np.linspace(0, 0.01, 6)


def as_the_paper_says(problem, scenario, trainer):
    """Return a level of error that bears out every claim."""
    frequency, step = scenario
    level = {"cpso": 1, "qpso": 2, "rpso": 3, "sbp": 4, "bp": 5, "rapso": 6, "srbp": 7, "rbp": 8}
    if problem == "thresholds" or (problem, frequency) == ("sphere", "A"):
        level["rpso"] = 0
    if problem == "sphere":
        level["sbp"] = 4 if frequency == "A" else 0
    elif frequency in "AB" and step in "34":
        level |= {"cpso": 4.2, "qpso": 4.4, "rpso": 4.1 if problem == "sea" else 4.6}
    return level[trainer]


def findings(problems, sign=1):
    cells = Cells()
    for name in problems:
        problem = SimpleNamespace(name=name, y=np.zeros(50), drifts=(25,))
        for label, scenario in SCENARIOS.items():
            cells.append(Cell(problem, scenario, {}, len(NOISE), found=cell(name, label, sign)))
    return cells


def cell(problem, scenario, sign):
    runs = {}
    for trainer in ("bp", "sbp", "rbp", "srbp", "rpso", "rapso", "cpso", "qpso"):
        error = sign * as_the_paper_says(problem, scenario, trainer) + NOISE
        windows = np.outer(error, np.ones(len(SCENARIOS[scenario].starts(50))))
        train = error - sign * 9 * (trainer == "rbp")
        final = windows + sign * 9 * (trainer in ("rpso", "cpso", "qpso"))
        runs[trainer] = Runs(train, error, None, None, windows, final, 0.0)
    return runs


@pytest.fixture(autouse=True)
def plain_ranks(monkeypatch):
    """The levels lie far apart, so sorting gives what thousands of U tests would."""

    def ranks(errors):
        order = sorted(errors, key=lambda name: np.mean(errors[name]))
        return {name: order.index(name) + 1.0 for name in errors}

    monkeypatch.setattr("pydynnn.papers.stats.mann_whitney_ranks", ranks)
    monkeypatch.setattr("pydynnn.papers.study._swarm.claims.mann_whitney_ranks", ranks)


PROBLEMS = ("sea", "hyperplane", "sphere", "thresholds", "electricity")


def test_every_claim_can_hold():
    assert [verdict.word for verdict in judge_claims(findings(PROBLEMS))] == ["holds"] * 7


def test_the_opposite_orderings_fail():
    words = [verdict.word for verdict in judge_claims(findings(PROBLEMS, sign=-1))]
    # RBP now wins everywhere, as claim 4 wants under large changes; ranges have no sign.
    assert words == ["fails", "fails", "fails", "partly holds", "fails", "partly holds", "fails"]


def test_a_missing_problem_leaves_its_checks_unmade():
    verdicts = judge_claims(findings(["thresholds"]))
    assert verdicts[2].tally == "1 of 1 checks pass; 2 could not be made"
    assert verdicts[4].word == "untested"


def test_problems_weigh_the_same_however_many_scenarios_they_have():
    cells = Cells(
        SimpleNamespace(problem=SimpleNamespace(name=p), ranks={"generalisation_mse": {"bp": r}})
        for p, r in zip("aab", (1, 1, 4), strict=True)
    )
    assert cells.mean_ranks() == {"bp": 2.5}


def test_a_problem_can_be_left_out_of_the_verdicts():
    rest = [problem for problem in PROBLEMS if problem != "hyperplane"]
    assert judge_claims(findings(PROBLEMS).without("hyperplane")) == judge_claims(findings(rest))
