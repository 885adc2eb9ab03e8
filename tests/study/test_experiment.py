import csv
import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from scipy.special import expit

from pydynnn.papers.study._swarm.problems import problem_of
from pydynnn.study import Scenario, run, tune
from pydynnn.trainers import Backprop, QuantumPSO

X = np.random.default_rng(0).normal(size=(300, 2))
Y = np.where((X[:, 0] > 0) ^ (np.arange(300) >= 150), "up", "down")
SCENARIO = Scenario(window=100, step=50, frequency=8, name="short")


def experiment(trainers, **options):
    return run((X, Y), [SCENARIO], trainers, **{"hidden": 3, "runs": 4, "jobs": 1} | options)


class HillClimber:
    def __init__(self, dimensions, rng, reach=1.0):
        self.best, self.rng, self.reach = np.zeros(dimensions), rng, reach

    def step(self, objective, changed):
        tries = self.best + self.rng.normal(0, self.reach, (20, self.best.size))
        tries[0] = self.best
        self.best = tries[objective(tries).argmin()]
        return self.best


def test_errors_are_those_of_an_80_20_split_of_each_window():
    weights, changes = np.random.default_rng(1).normal(size=13), []

    class Fixed:
        def __init__(self, dimensions, rng):
            assert dimensions == weights.size

        def step(self, objective, changed):
            changes.append(changed)
            return weights

    runs = experiment([Fixed], runs=2, penalty=0.1).runs["short"]["Fixed"]
    problem = problem_of((X, Y), hidden=3)
    first, second = weights[:9].reshape(3, 3), weights[9:]
    outputs = expit(expit(problem.X @ first[:2] + first[2]) @ second[:3] + second[3])
    squares = (outputs - problem.y) ** 2
    windows = [squares[start : start + 100].mean() for start in range(0, 201, 50)]
    mixed = 0.8 * runs.train_profile + 0.2 * runs.generalisation_profile
    np.testing.assert_allclose(mixed, np.repeat(windows, 8), atol=1e-3)
    np.testing.assert_allclose(runs.window_mse.mean(axis=1), runs.generalisation_mse, rtol=1e-5)
    assert (runs.window_mse[0] != runs.window_mse[1]).all()  # each run has splits of its own
    assert changes == ([True] + [False] * 7) * 5 * 2


def test_an_optimiser_of_one_s_own_is_ranked_beside_ours():
    idle = partial(HillClimber, reach=0)
    results = experiment({"idle": idle, "climber": HillClimber, "qpso": "qpso"}, runs=6)
    assert results.runs["short"]["idle"].train_mse == pytest.approx(0.25, abs=1e-3)
    assert results.ranks("train_mse")["short"]["idle"] == 3


def test_results_depend_on_the_seed_and_not_on_the_jobs():
    trainers = ["sbp", "cpso", HillClimber]
    alone = experiment(trainers, runs=18)
    with ThreadPoolExecutor(3) as threads:
        assert experiment(trainers, runs=18, jobs=None, executor=threads).table() == alone.table()
    assert experiment(trainers[:2], runs=18, jobs=2).table() == alone.table()[:36]
    assert experiment(["sbp"], runs=3).table() == alone.table()[:3]
    assert experiment(["sbp"], runs=3, seed=1).table() != alone.table()[:3]
    runs = alone.runs["short"]["cpso"]
    assert len(set(runs.train_mse)) == 18
    assert runs.train_profile.mean() == pytest.approx(runs.train_mse.mean(), rel=1e-5)


def test_a_folder_gets_tables_and_a_report_and_keeps_its_settings(tmp_path):
    trainers = {"=bp()": "bp", "<b>$x^$": QuantumPSO(particles=6)}
    results = experiment(trainers, out=tmp_path)
    with open(tmp_path / "results.csv", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["problem", "scenario", "trainer", "run", "train_mse", "generalisation_mse"]
    assert [row[2] for row in rows] == ["'=bp()"] * 4 + ["<b>$x^$"] * 4
    assert [float(row[5]) for row in rows] == [r["generalisation_mse"] for r in results.table()]
    assert "&lt;b&gt;$x^$" in (tmp_path / "report.html").read_text("utf-8")
    with pytest.raises(ValueError, match=r"other settings \(trainers"):
        experiment(trainers | {"<b>$x^$": QuantumPSO(particles=7)}, out=tmp_path)
    with pytest.raises(ValueError, match=r"other settings \(data"):
        run((-X, Y), [SCENARIO], trainers, hidden=3, runs=4, out=tmp_path)


class Broken(HillClimber):
    def step(self, objective, changed):
        return self.best * np.nan


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"hidden": None}, "hidden"),
        ({"data": "nowhere"}, "problem must be one of"),
        ({"data": (X, Y[1:])}, "one label for each"),
        ({"data": (np.tile(X, (4, 1)), np.arange(1200))}, "classes"),
        ({"data": (X, [None, *Y[1:]])}, "label is missing"),
        ({"data": (np.c_[Y], Y)}, "must be numbers"),
        ({"data": (X[:50], Y[:50])}, "does not fit"),
        ({"scenarios": None}, "at least one scenario"),
        ({"scenarios": SCENARIO}, "as lists"),
        ({"scenarios": [Scenario(window=5, step=1, frequency=10**9)]}, "iterations"),
        ({"trainers": ["bp", Backprop()]}, "two trainers"),
        ({"trainers": ["adam"]}, "trainer must be one of"),
        ({"trainers": [Backprop]}, "instance"),
        ({"trainers": [Broken]}, "13 finite weights"),
        ({"runs": 0}, "runs"),
        ({"penalty": np.nan}, "penalty"),
    ],
)
def test_mistakes_are_named(change, cause):
    good = {"data": (X, Y), "scenarios": [SCENARIO], "trainers": ["bp"], "hidden": 3, "jobs": 1}
    with pytest.raises((ValueError, TypeError), match=cause):
        run(**good | change)


def test_tuning_keeps_each_parameter_s_best_value_in_turn(tmp_path):
    ranges = {"learning_rate": [1e-4, 0.3, 0.01], "radius": [0.5, 2], "momentum": [0.0, 0.9]}
    options = {"hidden": 3, "runs": 4, "jobs": 1}
    tuned = tune((X, Y), SCENARIO, [Backprop(), "qpso"], ranges=ranges, out=tmp_path, **options)

    def error(trainer):
        return experiment([trainer]).runs["short"]["bp"].generalisation_mse.mean()

    first = min((Backprop(learning_rate=rate) for rate in ranges["learning_rate"]), key=error)
    second = [Backprop(learning_rate=first.learning_rate, momentum=m) for m in ranges["momentum"]]
    assert tuned["bp"] == min(second, key=error)
    assert json.loads((tmp_path / "tuned.json").read_text())["qpso"] == tuned["qpso"].to_dict()
    assert (tmp_path / "trials.csv").read_text().count("True") == 3


@pytest.mark.parametrize("ranges", [{"radius": [1]}, {"momentum": []}, {"momentum": [np.nan]}])
def test_a_bad_range_is_refused_before_any_work(tmp_path, ranges):
    with pytest.raises(ValueError, match=next(iter(ranges))):
        tune("sphere", "A4", ["bp"], ranges=ranges, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
