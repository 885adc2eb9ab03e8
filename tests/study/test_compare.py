import csv
from functools import partial

import numpy as np
import pytest

import pydynnn as dn
from pydynnn.papers.study._compare.report import _recovered
from pydynnn.streams import SEA
from pydynnn.study import compare

SHORT_SEA = partial(SEA, block=200, thresholds=(4, 12))


class LastLabel:
    label = None

    def predict_one(self, x):
        return self.label

    def learn_one(self, x, y):
        self.label = y


def accuracies(learners, streams, **options):
    return [run["accuracy"] for run in compare(learners, streams, jobs=1, **options).table()]


def test_a_stream_may_be_the_path_of_a_file(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("x,y\n1,0\n2,0\n3,1\n4,1\n")
    assert accuracies([LastLabel()], {"a": path, "b": str(path)}, seeds=1) == [0.5, 0.5]


def test_a_drift_that_is_never_recovered_from_counts_in_the_median():
    assert _recovered([100, None, None]) == "never (1 of 3)"
    assert _recovered([100, 300, None]) == "300 (2 of 3)"


def test_each_run_is_an_evaluation_with_its_own_seed():
    model = dn.StreamClassifier(seed=99)
    expected = [
        dn.evaluate(dn.StreamClassifier(seed=seed), SHORT_SEA(seed=seed), delay=5).accuracy
        for seed in range(3)
    ]
    assert accuracies([model], [SHORT_SEA], delay=5) == expected
    assert model.predict_one([1, 2, 3]) is None


def test_river_s_learners_are_reseeded_inside_a_pipeline():
    forest = pytest.importorskip("river.forest")
    from river.preprocessing import StandardScaler

    def pipeline(seed):
        return StandardScaler() | forest.ARFClassifier(n_models=2, grace_period=20, seed=seed)

    rows = {"rows": SHORT_SEA().arrays()}
    expected = [dn.evaluate(pipeline(seed), rows["rows"]).accuracy for seed in range(2)]
    assert expected[0] != expected[1]
    assert accuracies({"model": pipeline(99), "function": pipeline}, rows, seeds=2) == expected * 2


def test_scikit_learn_s_learners_by_name():
    linear = pytest.importorskip("sklearn.linear_model")
    rows = SHORT_SEA(block=30)
    expected = dn.evaluate(linear.Perceptron(), rows).accuracy
    assert accuracies(["sklearn.linear_model.Perceptron"], [rows], seeds=1) == [expected]


def test_the_folder_holds_tables_tests_and_curves(tmp_path):
    learners = {"<i>last": LastLabel(), "=bp": "stream", "$x^$": dn.StreamClassifier}
    streams = {"../sea": SHORT_SEA, "pairs": list(SHORT_SEA())}
    comparison = compare(learners, streams, seeds=2, window=50, out=tmp_path, jobs=1)
    _, y = SHORT_SEA().arrays()
    assert comparison.scores()["<i>last"][1] == pytest.approx((y[1:] == y[:-1]).sum() / len(y))
    with open(tmp_path / "results.csv", newline="") as file:
        runs = list(csv.DictReader(file))
    assert [run["learner"] for run in runs[:6:2]] == ["<i>last", "'=bp", "$x^$"]
    assert (len(runs), runs[0]["log_loss"]) == (12, "")
    assert [record["drift"] for record in comparison.recovery()] == [200] * 6
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<i>" not in page
    assert all(text in page for text in ("Friedman", "Holm", "Recovery", "at least 7 streams"))
    assert page.count("<img") == 3
    with pytest.raises(ValueError, match=r"other settings \(streams"):
        compare(
            learners, streams | {"pairs": list(SHORT_SEA(seed=1))}, seeds=2, window=50, out=tmp_path
        )


@pytest.mark.parametrize(
    ("learners", "streams", "cause"),
    [
        ("stream", ["sea"], "as a list"),
        ([], ["sea"], "at least one learner"),
        (["stream", "stream"], ["sea"], "two learners"),
        (["oak"], ["sea"], "model must be one of"),
        (["os.getcwd"], ["sea"], "not a class of river or sklearn"),
        ([object()], ["sea"], "cannot learn"),
        (["stream"], ["lake"], "name must be one of"),
        (["stream"], [iter([([1], 0)])], "only once"),
        (["stream"], [(np.zeros((0, 2)), [])], "no rows"),
    ],
)
def test_mistakes_are_refused_before_any_work(tmp_path, learners, streams, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        compare(learners, streams, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
