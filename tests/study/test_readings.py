"""Scalings, numeric targets, tuning an optimiser of one's own, and the follow-up studies."""

import csv
import json
import sys

import numpy as np
import pytest
from sklearn.preprocessing import minmax_scale

import pydynnn as dn
from pydynnn.cli import main
from pydynnn.papers.study._swarm.problems import problem_of
from pydynnn.study import Scenario, run, tune

SCENARIO = Scenario(window=200, step=200, frequency=20, name="s")
X = np.random.default_rng(0).normal(3, 2, (600, 2))
SMALL = {"hidden": 3, "runs": 4, "jobs": 1}


def read(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def errors(data, trainer="bp", **options):
    return (
        run(data, [SCENARIO], {"t": trainer}, **SMALL, **options).runs["s"]["t"].generalisation_mse
    )


def test_min_max_is_scikit_learns_and_none_leaves_the_rows_alone():
    y = X[:, 0] > 3
    np.testing.assert_allclose(
        problem_of((X, y), hidden=2, scale="minmax").X, minmax_scale(X), atol=1e-6
    )
    np.testing.assert_allclose(
        errors((X, y), scale="minmax"), errors((minmax_scale(X), y), scale=None)
    )
    gaps = np.array([[1, 7, np.nan], [np.nan, 7, np.nan], [5, 7, np.inf]])
    assert problem_of((gaps, [0, 1, 0]), hidden=2, scale=None).X.T.tolist() == [
        [1, 3, 5],
        [7] * 3,
        [0] * 3,
    ]
    assert problem_of((gaps, [0, 1, 0]), hidden=2, scale="minmax").X.T.tolist() == [
        [0, 0.5, 1],
        [0] * 3,
        [0] * 3,
    ]


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ((X, X[:, 0] > 3), {"scale": "robust"}, "scale must be"),
        ((X * 1e9, X[:, 0] > 3), {"scale": None}, "scale=None"),
        ((X, X[:, 0]), {"task": "ranking"}, "task must be"),
        ((X, X[:, 0].astype(str)), {"task": "regression"}, "not text"),
        ((X, np.append(X[1:, 0], np.inf)), {}, "every target"),
        ((np.tile(X, (2, 1)), np.arange(1200)), {}, "task='regression'"),
    ],
)
def test_bad_data_and_options_are_refused(data, options, cause):
    with pytest.raises(ValueError, match=cause):
        errors(data, **options)


class Climber:
    def __init__(self, dimensions, rng, step_size=0.1):
        if step_size <= 0:
            raise ValueError("step_size must be positive")
        self.rng, self.step_size, self.best = rng, step_size, np.zeros(dimensions)

    def step(self, objective, changed):
        tried = np.vstack(
            [self.best, self.rng.normal(self.best, self.step_size, (20, len(self.best)))]
        )
        self.best = tried[objective(tried).argmin()]
        return self.best


@pytest.mark.parametrize("trainer", ["bp", "hybrid", Climber])
def test_numeric_targets_are_learned_and_scored_in_their_own_units(trainer):
    y = X[:, 0] - X[:, 1]
    found = errors((X, y), trainer)
    assert found.mean() < 0.5 * y.var()
    np.testing.assert_allclose(errors((X, 1024 * y), trainer), 1024**2 * found, rtol=1e-4)


def test_few_floats_are_classes_unless_the_task_says_otherwise():
    stars = np.round(X[:, 0]).clip(1, 5) / 2
    assert problem_of((X, stars), hidden=2).classes == 5
    assert problem_of((X, stars), hidden=2, task="regression").classes is None
    assert problem_of(dn.streams.Friedman(rows=10), hidden=2).classes is None


def test_ranks_have_standard_deviations(tmp_path):
    found = errors((X, X[:, 0] > 3), out=tmp_path)
    (row,) = read(tmp_path / "ranks.csv")
    assert float(row["generalisation_mse_std"]) == pytest.approx(found.std(ddof=1))


def test_tune_takes_an_optimiser_and_run_takes_the_result(tmp_path):
    data, ranges = (X, X[:, 0] > 3), {"step_size": [1e-6, 0.5, 1e-3], "momentum": [0.5]}
    tuned = tune(data, SCENARIO, [Climber, "bp"], ranges=ranges, out=tmp_path, **SMALL)
    assert tuned["Climber"].keywords == {"step_size": 0.5}
    assert json.loads((tmp_path / "tuned.json").read_text())["Climber"]["step_size"] == 0.5
    trial = read(tmp_path / "trials.csv")[1]
    assert errors(data, tuned["Climber"]).mean() == float(trial["generalisation_mse"])


@pytest.mark.parametrize(
    ("trainer", "ranges", "cause"),
    [
        (Climber, None, "needs ranges"),
        (Climber, {"step_size": [1, -1]}, "-1 in the range of 'step_size'.*positive"),
        (Climber, {"stride": [1]}, "no trainer has a parameter 'stride'"),
        ("hybrid", {"decay": [2000]}, "range of 'decay'.*at least 0 and at most 1000"),
    ],
)
def test_a_bad_range_is_named_before_any_work(tmp_path, trainer, ranges, cause):
    with pytest.raises(ValueError, match=cause):
        tune((X, X[:, 0] > 3), SCENARIO, [trainer], ranges=ranges, out=tmp_path / "out", **SMALL)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("study", "cells", "shown"),
    [
        ("readings", 3 * 4 * 12, "| batch, minmax |"),
        ("trainers", (4 + 7) * 11 + 3 * 3, "| thresholds 12 |"),
        ("regression", 3 * 11, "| friedman-gradual |"),
        ("overfitting", 8 * 12, "| hybrid, decay=0 |"),
    ],
)
def test_a_follow_up_study_runs_and_resumes(
    openml, monkeypatch, capsys, tmp_path, study, cells, shown
):
    def command():
        arguments = [
            "study",
            study,
            "--quick",
            "--runs",
            "2",
            "--jobs",
            "1",
            "--out",
            str(tmp_path),
        ]
        monkeypatch.setattr(sys, "argv", ["pydynnn", *arguments])
        with pytest.raises(SystemExit, match="0"):
            main()
        return capsys.readouterr().out

    printed = command()
    assert shown in printed
    assert len(read(tmp_path / "results.csv")) == 2 * cells
    if study == "trainers":  # the one whose plan depends on what it measured
        assert command() == printed
