import pickle

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

import pydynnn as dn
from pydynnn import DiverseEnsemble

BATCH = 100


def concepts(features, batches=15, seed=0):
    """For each entry in turn, the class is the sign of that feature, with 5 % noise."""
    rng = np.random.default_rng(seed)
    deciding = np.repeat(features, np.multiply(batches, BATCH))
    X = rng.normal(size=(len(deciding), 3))
    return X, (X[np.arange(len(X)), deciding] > 0) ^ (rng.random(len(X)) < 0.05)


def curve(rows, **options):
    return dn.evaluate(DiverseEnsemble(batch=BATCH, **options), rows, window=BATCH).curve


def test_last_is_the_mean_vote_of_a_scikit_learn_tree_per_batch():
    X, y = concepts([0, 1], batches=4)
    weights = np.random.default_rng(0).uniform(1, 2, len(y))
    options = {"size": 3, "calm": "last", "detector": None, "depth": 1, "leaf_rows": 1}
    model = DiverseEnsemble(batch=BATCH, **options).partial_fit(X, y, sample_weight=weights)
    votes = sum(
        DecisionTreeClassifier(max_depth=1).fit(X[rows], y[rows], weights[rows]).predict_proba(X)
        for rows in np.split(np.arange(len(y)), 8)[-3:]
    )
    assert model.members_ == (5, 6, 7)
    np.testing.assert_allclose(model.predict_proba(X), (votes + 0.1) / 3.2, atol=1e-6)


def test_best_chooses_the_newest_and_the_most_accurate():
    model = DiverseEnsemble(size=4, batch=BATCH, detector=None)
    model.partial_fit(*concepts([0, 1, 0], batches=[3, 5, 1]))
    assert model.members_ == (0, 1, 2, 8)


def test_its_own_detector_recalls_a_concept_sooner_than_last_or_best():
    leads = []
    for seed in range(5):
        rows = concepts([0, 1, 0], seed=seed)
        own, last, best = (
            curve(rows, **options)[30:40].mean()
            for options in ({}, {"calm": "last", "detector": None}, {"detector": None})
        )
        leads.append((own - last, own - best))
    assert (np.mean(leads, axis=0) > (0.1, 0.005)).all()


@pytest.mark.parametrize("detector", ["adwin", "ddm", "eddm", dn.drift.ADWIN(delta=1e-4)])
def test_any_detector_triggers_the_recall(detector):
    assert curve(concepts([0, 1, 0]), calm="last", detector=detector)[32:35].mean() > 0.8


def test_a_detector_is_given_by_its_settings_which_are_saved():
    rows = concepts([0, 1])
    deaf = DiverseEnsemble(batch=BATCH, detector=dn.drift.ADWIN(clock=10**6))
    assert pickle.loads(pickle.dumps(deaf)).partial_fit(*rows).n_drifts_ == 0
    assert DiverseEnsemble(batch=BATCH).partial_fit(*rows).n_drifts_ == 1


def test_the_caller_can_signal_a_drift_and_calm_returns():
    model = DiverseEnsemble(size=4, batch=BATCH, calm="last", detector=None, diverse_batches=2)
    model.partial_fit(*concepts([0, 1], batches=5))
    model.signal_drift()
    X, y = concepts([0], batches=3, seed=1)
    assert model.partial_fit(X[:24], y[:24]).members_ == (6, 7, 8, 9)
    assert model.partial_fit(X[24:25], y[24:25]).members_[2] < 5
    assert model.partial_fit(X[25:200], y[25:200]).members_[0] < 5
    assert model.partial_fit(X[200:], y[200:]).members_ == (9, 10, 11, 12)
    assert model.n_drifts_ == 1


def test_without_the_accuracy_term_members_of_other_concepts_are_chosen():
    def concepts_chosen(weight):
        model = DiverseEnsemble(size=4, batch=BATCH, accuracy_weight=weight, diverse_batches=99)
        model.signal_drift()
        model.partial_fit(*concepts([0, 1, 2, 0], batches=[5, 5, 5, 1]))
        return {batch // 5 for batch in model.members_[:-1]}

    assert concepts_chosen(1000) == {0}
    assert len(concepts_chosen(0)) > 1


def test_stale_members_do_not_outvote_the_first_of_a_new_concept():
    model = DiverseEnsemble(batch=BATCH).partial_fit(*concepts([0, 1], batches=[15, 3]))
    assert model.members_ == (15, 16, 17)


def test_a_long_concept_does_not_push_an_old_one_out_of_a_small_archive():
    rows = concepts([0, 1, 0], batches=[15, 200, 5])
    assert curve(rows, size=5, archive=16)[216:218].mean() > 0.88


def test_the_saved_size_is_flat_once_the_archive_is_full():
    model, rows = DiverseEnsemble(batch=20, archive=20), concepts([0, 1])
    sizes = [len(pickle.dumps(model.partial_fit(*rows))) for _ in range(30)]
    assert max(sizes) < 1.3 * min(sizes)


def test_an_archive_beyond_the_shortlist_still_recalls_its_oldest():
    model = DiverseEnsemble(batch=BATCH, archive=400, calm="last")
    model.partial_fit(*concepts([0, 1, 0], batches=[12, 330, 2]))
    assert sum(batch < 12 for batch in model.members_) >= 8


@pytest.mark.parametrize(("size", "archive", "batch"), [(1, 1, 1), (1, 5, 3), (4, 4, 2), (3, 4, 1)])
def test_the_smallest_shapes_work(size, archive, batch):
    model = DiverseEnsemble(size=size, archive=archive, batch=batch)
    model.signal_drift()
    model.partial_fit(*concepts([0], batches=3))
    assert len(set(model.members_)) == size
    assert model.members_[-1] == 300 // batch - 1


@pytest.mark.parametrize("learner", ["tree", "bp", "qpso"])
def test_a_small_pool_a_one_class_batch_and_a_class_that_older_members_never_saw(learner):
    X = np.random.default_rng(0).normal(size=(800, 2))
    model = DiverseEnsemble(batch=BATCH, learner=learner)
    model.learn_one(X[0], "low")
    assert model.predict_one(X[1]) == "low"
    model.partial_fit(X[1:200], ["low"] * 199)
    model.signal_drift()
    y = np.select([X[:, 0] < -0.5, X[:, 0] > 0.5], ["low", "high"], "middle")
    model.partial_fit(X[200:], y[200:])
    assert model.members_[-1] == 7
    assert (model.predict(X) == y).mean() > 0.85
    assert model.predict_proba(X).min() > 0


def test_it_predicts_before_the_first_batch_is_full():
    X, y = concepts([0], batches=2)
    assert (DiverseEnsemble().partial_fit(X[:70], y[:70]).predict(X) == y).mean() > 0.85


@pytest.mark.parametrize("trainer", ["bp", "sbp", "rbp", "srbp", "rpso", "rapso", "cpso", "qpso"])
def test_networks_of_every_trainer_recall_a_concept(trainer):
    rows = concepts([0, 1, 0], batches=[6, 6, 3])
    assert curve(rows, size=5, calm="last", learner=trainer, iterations=40)[13:].mean() > 0.8


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"size": 0}, "size"),
        ({"size": 20, "archive": 10}, "archive"),
        ({"calm": "worst"}, "calm"),
        ({"detector": "kswin"}, "detector"),
        ({"learner": "forest"}, "learner must be one of tree, bp"),
        ({"accuracy_weight": np.nan}, "accuracy_weight"),
        ({"batch": 1_000_000, "archive": 100_000}, "memory limit"),
        ({"batch": 1_000_000, "archive": 100_000, "learner": "bp"}, "memory limit"),
    ],
)
def test_bad_parameters_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        DiverseEnsemble(**options)
