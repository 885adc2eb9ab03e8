import numpy as np
import pytest

from pydynnn.papers.study._swarm.data import Unavailable, electricity_rows
from pydynnn.papers.study._swarm.problems import PAPER_PROBLEMS, PAPER_TRAINERS, problem_of
from pydynnn.papers.study._swarm.tuning import RANGES
from pydynnn.study import Scenario


def numbered_rows(rows=45_312):
    X = np.arange(rows)[:, None] + np.arange(8) / 10
    return X, np.where(np.arange(rows) % 3, "UP", "DOWN").astype(object)


def test_equation_4():
    assert Scenario(window=1000, step=50, frequency=250).iterations(11_000) == 250 * 200 + 250
    assert Scenario(window=2500, step=1000, frequency=10).iterations(10_000) == 10 * 7 + 10


@pytest.mark.parametrize("bad", [{"window": 4}, {"step": 0}, {"frequency": 1.5}, {"name": 3}])
def test_a_bad_scenario_is_refused(bad):
    with pytest.raises((ValueError, TypeError), match=next(iter(bad))):
        Scenario(**{"window": 100, "step": 10, "frequency": 5} | bad)


@pytest.mark.parametrize(
    ("name", "rows", "weights", "scenarios"),
    [
        ("sea", 10_000, 21, 20),
        ("hyperplane", 11_000, 73, 16),
        ("hyperplane-balanced", 11_000, 73, 16),
        ("sphere", 11_000, 21, 16),
        ("thresholds", 11_000, 21, 16),
        ("electricity", 22_042, 49, 16),
    ],
)
def test_the_paper_s_problems(openml, name, rows, weights, scenarios):
    openml["rows"] = numbered_rows()
    problem = problem_of(name)
    assert (len(problem.y), problem.weights, len(problem.scenarios)) == (rows, weights, scenarios)
    assert (problem.scenarios["B3"].frequency, problem.scenarios["B3"].step) == (50, 500)


def test_tuning_data_has_the_same_boundaries_and_other_rows():
    study, tuning = problem_of("thresholds"), problem_of("thresholds", tuning=True)
    assert not np.allclose(study.X, tuning.X, atol=0.5)
    shares = [(problem.y.reshape(11, -1) == 0).mean(axis=1) for problem in (study, tuning)]
    np.testing.assert_allclose(*shares, atol=0.07)


def test_electricity_is_split_in_time_order(openml):
    openml["rows"] = numbered_rows()
    (study, _, origin), (tuning, _, _) = (electricity_rows(None, tuning=t) for t in (False, True))
    assert (openml["asked for"], origin) == (151, "OpenML data set 151")
    np.testing.assert_allclose(study[0] % 1, [0.1, 0.2, 0.4, 0.5, 0.6, 0.7])
    kept, held = study[:, 0].astype(int), tuning[:, 0].astype(int)
    assert len(held) == 27_552 // 5
    assert sorted([*kept, *held]) == list(range(45_312 - 27_552, 45_312))
    assert (np.diff(kept) > 0).all()
    assert (np.diff(held) > 0).all()


def test_a_failed_download_is_told_from_a_wrong_file(openml, tmp_path):
    with pytest.raises(Unavailable, match="no route"):
        problem_of("electricity")
    (tmp_path / "other.csv").write_text("a,b,class\n1,2,x\n3,4,y\n")
    with pytest.raises(ValueError, match="not the Electricity data"):
        problem_of("electricity", electricity=tmp_path / "other.csv")


def test_both_electricity_files_give_the_same_problem(data_dir):
    raw, normalised = (
        problem_of("electricity", electricity=data_dir / "electricity" / name)
        for name in ("elec2.data", "elecNorm.arff")
    )
    np.testing.assert_array_equal(raw.y, normalised.y)
    assert (np.abs(raw.X - normalised.X) > 0.02).sum() <= 3  # the raw file's gaps
    assert raw.X.std(axis=0).min() > 0.9


def test_scaling_survives_outliers_gaps_and_constants():
    X = np.random.default_rng(0).normal(5, 2, (1000, 5))
    X[0, 0], X[1, 0], X[2, 0] = 1e300, np.nan, np.inf
    X[:, 1], X[:, 2], X[:, 3] = 7, np.nan, np.arange(1000) == 3
    X[:, 4] *= 1e300
    scaled = problem_of((X, np.arange(1000) % 2), hidden=2).X
    assert scaled[:3, 0].tolist() == [5, 0, 0]
    assert scaled[3:, [0, 4]].std(axis=0) == pytest.approx(1, abs=0.05)
    assert not scaled[:, 1:3].any()
    assert scaled[3, 3] == 5


@pytest.mark.parametrize("name", PAPER_PROBLEMS)
def test_the_shipped_values_come_from_the_tuning_ranges(openml, name):
    openml["rows"] = numbered_rows()
    for trainer in map(problem_of(name).trainer, PAPER_TRAINERS):
        assert all(getattr(trainer, key, values[0]) in values for key, values in RANGES.items())
