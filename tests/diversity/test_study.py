import csv
from itertools import product

import numpy as np
from sklearn.metrics import roc_auc_score

from pydynnn.papers.study._diversity.paper import diversity
from pydynnn.papers.study._diversity.simulation import CHOICES, Trial, auc, simulate


def test_auc_is_exact_with_ties():
    rng = np.random.default_rng(0)
    scores, labels = rng.integers(0, 11, (20, 250)) / 10, rng.integers(0, 2, 250)
    np.testing.assert_allclose(auc(scores, labels), [roc_auc_score(labels, row) for row in scores])
    assert np.isnan(auc(scores, np.ones(250, int))).all()


def test_test_labels_choose_nothing():
    noisy, clean = (simulate(Trial(concept_steps=12, test_noise=n), run=0) for n in (0.05, 0))
    np.testing.assert_array_equal(noisy["mean_q"], clean["mean_q"])
    best = CHOICES.index("best")
    assert np.nanmean(clean["auc"][best]) > np.nanmean(noisy["auc"][best]) + 0.05


def test_the_quick_study_writes_the_papers_tables_and_figures(tmp_path):
    report = diversity(tmp_path, quick=True, jobs=1).read_text("utf-8")
    assert report.count("data:image/png") == 4
    assert "0.932 ± 0.008" in report
    assert ">nan" not in report

    with open(tmp_path / "results.csv", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["strategy", "drift", "diversity", "run", "auc", "mean_q"]
    scores = {tuple(row[:4]): np.array(row[4:], float) for row in rows}
    assert len(scores) == len(rows) == 2 * 3 * 2 * 3
    for strategy, drift, run in product(("best", "last"), "123", "012"):
        auc_lead, q_lead = (
            scores[strategy, drift, "high", run] - scores[strategy, drift, "low", run]
        )
        assert q_lead < 0
        assert auc_lead > 0 or drift == "2"
