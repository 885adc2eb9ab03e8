"""Learning from ids, text and times."""

import copy
import pickle
import re
import sys
from datetime import datetime, timedelta
from itertools import groupby

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit

import pydynnn as dn
from pydynnn import _core
from pydynnn.models import _saving
from tests.pool.state import Reader, without
from tools.benchmarks import _events


def accuracy(model, rows, labels, last=1000, **options):
    return dn.evaluate(model, (rows, labels), warmup=len(rows) - last, **options).accuracy


def users(rows, count, classes=2, seed=0):
    rng = np.random.default_rng(seed)
    ids, noise = rng.integers(count, size=rows), rng.normal(size=rows)
    dicts = [{"user": f"u{i}", "noise": n} for i, n in zip(ids, noise.tolist(), strict=True)]
    return dicts, rng.integers(classes, size=count)[ids]


def test_one_of_five_thousand_ids_sets_the_class(isa):
    assert accuracy(without(), *users(40_000, 5000), last=5000) > 0.97


@pytest.mark.parametrize("classes", [3, 9, 70])
def test_ids_set_one_of_many_classes(isa, classes):
    assert accuracy(without(), *users(6000, 200, classes)) > 0.9


def test_two_ids_act_together_with_no_effect_of_their_own(isa):
    a, b = np.random.default_rng(0).integers(20, size=(2, 12_000))
    rows = [{"a": f"a{i}", "b": f"b{j}"} for i, j in zip(a, b, strict=True)]
    assert accuracy(without("row_term", "pairs"), rows, (a + b) % 2) > 0.95
    assert accuracy(without("row_term", "embeddings", "pairs"), rows, (a + b) % 2) < 0.6


def test_the_linear_member_matches_a_kalman_step_in_numpy(isa):
    """Two updates of the bias and one category, which start from their priors. Neither class is
    rare, so effects drift at their full pace."""
    model = without("number_terms", "row_term")
    labels = [0, 1]
    for label in labels:
        model.learn_one({"shop": "web"}, label)
    values = np.outer([3.0, 1.0], [0.3, 0.1, 0.1, 0.03])
    mean, certainty = np.zeros((2, 2, 4))
    for age, label in enumerate(labels):
        kept = 1 / (1 + np.array([1e-6, 5e-5, 2e-3, 1e-2]) * age)
        mean, certainty = kept * mean, kept**2 * certainty
        variance = (values**2 * (1 - certainty)).sum()
        p = 1 / (1 + np.exp(-(values * mean).sum() / np.sqrt(1 + 0.1 * variance)))
        reach, damping = values * (1 - certainty), 1 + p * (1 - p) * variance
        mean += reach * (label - p) / damping
        certainty += reach**2 * p * (1 - p) / damping
    saved = model._snapshot()[2]
    assert_allclose(saved["learner/sparse/table/means"].reshape(2, 4), mean, atol=1e-5)
    assert_allclose(saved["learner/sparse/table/certainties"].reshape(2, 4), certainty, atol=1e-5)


@pytest.mark.parametrize("rates", [(0.02, 0.98), (0.01, 0.4)])
def test_learning_from_a_sample_of_rows_leaves_the_linear_member_unbiased(rates):
    rng = np.random.default_rng(0)
    shop = np.arange(100_000) % 2
    labels = rng.random(len(shop)) < np.take(rates, shop)
    labels[0] = False
    rows, model, scores = [{"shop": "a"}, {"shop": "b"}] * 1000, without("entities"), []
    for part in np.split(labels, 50):
        saved = Reader(model.partial_fit(rows, part)._snapshot()[2]) / "learner/sparse"
        scales, means = saved["scales"].reshape(-1, 4), saved["table/means"].reshape(-1, 4)
        scores.append(3 * scales[0] @ means[0] + means[1:] @ scales[13])  # the bias, and the shop
    assert_allclose(np.mean(scores[10:], 0), logit(rates), atol=0.25)


def test_every_instruction_set_gives_nearly_the_same_probabilities():
    (rows, labels), answers, before = users(300, 30, 3), [], _core.active_isa()
    try:
        for isa in _core.supported_isas():
            _core.use_isa(isa)
            answers.append(
                without("networks", "short_neighbours", "long_neighbours")
                .partial_fit(rows, labels)
                .predict_proba(rows)
            )
    finally:
        _core.use_isa(before)
    for answer in answers:
        assert_allclose(answer, answers[0], atol=1e-3)


@pytest.mark.parametrize("delay", [0, 100])
def test_a_label_cannot_leak_into_its_own_row(delay):
    labels = np.random.default_rng(0).integers(2, size=10_000)
    rows = [{"id": f"u{i}", "title": f"order n{i} of m{i}"} for i in range(len(labels))]
    loss = dn.evaluate(without(), (rows, labels), delay=delay, warmup=1000).log_loss
    assert abs(1 - loss / np.log(2)) < 0.01


def test_ids_that_change_their_meaning_are_learned_again_and_counted_as_one_drift():
    rows, labels = users(12_000, 100)
    model = without().partial_fit(rows[:8000], labels[:8000])
    before = model.n_drifts_
    assert accuracy(model, rows[8000:], 1 - labels[8000:], last=3000) > 0.97
    assert (before, model.n_drifts_) == (0, 1)


@pytest.mark.parametrize(
    "words",
    [
        lambda key, other: f"The {other} was {key}, really.",
        lambda key, other: f"https://example.org/{other}/{key}?page=2",
        lambda key, other: f"Очень {key.upper() if len(other) % 2 else key} {other}",
        lambda key, other: f"这个{'好' if key == 'good' else '坏'}东西{other}",
        lambda key, other: [key, other],
        lambda key, other: {key, other},
        lambda key, other: {"inner": {key: 1, other: 2}},
    ],
)
def test_one_word_or_tag_among_ever_new_ones_sets_the_class(words):
    labels = np.random.default_rng(0).integers(2, size=2000)
    rows = [{"x": words(["bad", "good"][y], f"w{i}")} for i, y in enumerate(labels)]
    assert accuracy(without(), rows, labels) > 0.97


@pytest.mark.parametrize(
    "rule", [lambda t: t.hour in (3, 4, 17), lambda t: t.weekday() > 4, lambda t: t.month % 2]
)
def test_the_calendar_sets_the_class(rule):
    hours = np.random.default_rng(0).integers(24 * 365 * 60, size=4000).tolist()
    times = [datetime(1960, 1, 1) + timedelta(hours=hour) for hour in hours]
    assert accuracy(without(), [{"at": t} for t in times], [bool(rule(t)) for t in times]) > 0.98


def test_a_row_of_stray_keys_does_no_harm():
    rows, labels = users(3000, 50)
    model = without().partial_fit(rows[:2000], labels[:2000])
    model.learn_one(rows[0] | {f"stray {i}": 1.0 for i in range(20_000)}, 0)
    assert model.feature_names_ == ("noise", "user")
    assert accuracy(model, rows[2000:], labels[2000:]) > 0.98


@pytest.mark.parametrize("kind", [dn.StreamClassifier, dn.StreamRegressor])
def test_a_budget_holds_however_many_ids_come_and_frequent_ones_survive(kind):
    rows, labels = users(30_000, 40)
    rows = [row | {"session": f"s{i}"} for i, row in enumerate(rows)]
    model = kind(max_bytes=300_000).partial_fit(rows, labels)
    assert max(len(pickle.dumps(model)), sys.getsizeof(model)) < 300_000
    assert np.mean(np.round(model.predict(rows[:500])) == labels[:500]) > 0.97
    twin = copy.deepcopy(model)
    for each in model, twin:
        each.partial_fit(rows[:2000], labels[:2000])
    assert twin.to_bytes() == model.to_bytes()


@pytest.mark.parametrize("kind", [dn.StreamClassifier, dn.StreamRegressor])
def test_a_budget_that_is_too_small_is_refused_with_the_least_that_does(kind):
    def least(action):
        with pytest.raises(ValueError, match="max_bytes must be at least") as refusal:
            action()
        return int(re.search(r"at least ([\d_]+)", str(refusal.value))[1])

    wide = np.ones((2, 300))
    model = kind(max_bytes=least(lambda: kind(max_bytes=1000)))
    enough = least(lambda: model.partial_fit(wide, [0, 1]))
    assert model.counters["seen"] == 0
    assert least(lambda: kind(max_bytes=enough - 1).partial_fit(wide, [0, 1])) == enough
    assert kind(max_bytes=enough).partial_fit(wide, [0, 1]).counters["learned"] == 2


def test_without_a_budget_a_small_model_is_small():
    assert len(without().partial_fit(*users(100, 10)).to_bytes()) < 100_000


@pytest.mark.parametrize(
    ("name", "most"), [("flights_late", 0.504), ("football", 0.94), ("sms_spam", 0.044)]
)
@pytest.mark.usefixtures("data_dir")
def test_it_keeps_its_log_loss_on_real_streams(name, most):
    frame, labels = _events.event_stream(name)
    assert dn.evaluate(without(), (frame, labels), delay=100, warmup=1100).log_loss < most


@pytest.mark.usefixtures("data_dir")
def test_a_small_budget_costs_little_on_a_real_stream():
    stream = _events.event_stream("hotel_cancel")
    small, free = (
        dn.evaluate(dn.StreamClassifier(max_bytes=budget), stream, delay=100, warmup=1100).log_loss
        for budget in (256_000, None)
    )
    assert small < 1.06 * free


def test_a_full_archive_shrinks_when_the_rows_outgrow_a_budget():
    def archived(model):
        _, arrays = _saving.snapshot(model)
        return arrays["learner/networks/archive/count"].item()

    X = np.random.default_rng(0).normal(size=(12_000, 8))
    y = X[np.arange(len(X)), np.arange(len(X)) // 1500] > 0
    rows = [dict(enumerate(x)) for x in X.tolist()]
    model = dn.StreamClassifier(max_bytes=450_000).partial_fit(rows, y)
    assert archived(model) > 4
    model.learn_one(rows[0] | {f"more {i}": 1.0 for i in range(30)}, y[0])
    assert archived(model) == 4
    twin = copy.deepcopy(model)
    assert twin.partial_fit(rows, y).to_bytes() == model.partial_fit(rows, y).to_bytes()


def test_dense_members_that_earn_nothing_are_skipped_and_are_tried_again():
    rows, labels = users(22_000, 50)
    model, resting = without(), []
    for start in range(0, len(rows), 500):
        model.partial_fit(rows[start : start + 500], labels[start : start + 500])
        _, arrays = _saving.snapshot(model)
        resting += [array.item() for path, array in arrays.items() if path.endswith("/skips_dense")]
    assert [flag for flag, _ in groupby(resting)] == [0, 1, 0, 1]
    assert sum(resting) > 0.8 * len(resting)
