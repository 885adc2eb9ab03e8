"""StreamRanker, on small made-up worlds whose true click rates are known."""

import copy
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pydynnn as dn

# The chance of a click, by segment and item.
RATES = np.array([[0.5, 0.3, 0.1, 0.2], [0.1, 0.3, 0.5, 0.2], [0.2, 0.3, 0.1, 0.6]])
ITEMS = [{"item": f"i{item}", "price": 1.5 + item} for item in range(4)]
ATTENTION = np.array([1.0, 0.5, 0.25])  # by position


def context_of(segment):
    return {"segment": f"s{segment}"}


def serve(ranker, visits, *, start=0, k=1, rates=RATES, items=ITEMS):
    """Play visits, and give their log."""
    rng, log = np.random.default_rng(start), []
    for visit in range(start, start + visits):
        segment = rng.integers(len(rates))
        shown = ranker.rank(context_of(segment), items, key=visit, time=visit, k=k)
        indices = [item.index for item in shown]
        chances = rates[segment, indices] * ATTENTION[:k]
        clicked = [i for i, chance in zip(indices, chances, strict=True) if rng.random() < chance]
        for index in clicked:
            assert ranker.reveal(visit, index, time=visit)
        log.append((context_of(segment), items, shown, clicked))
    return log


def uniform_log(visits, k, seed=0):
    rng, log = np.random.default_rng(seed), []
    for segment in rng.integers(3, size=visits):
        indices = rng.permutation(4)[:k]
        clicked = indices[rng.random(k) < RATES[segment, indices] * ATTENTION[:k]]
        log.append((context_of(segment), ITEMS, [(i, 0.25) for i in indices], clicked))
    return log


def scores(ranker, context, items=ITEMS):
    shown = copy.deepcopy(ranker).rank(context, items, key="probe", time=1e5, k=len(items))
    return np.array([item.score for item in sorted(shown)])


def marginals(ranker, context, items, k):
    """Give the probability of each item, by position. A rotation covers each pair once."""
    table = np.empty((k, len(items)))
    for shift in range(len(items)):
        indices = [(shift + position) % len(items) for position in range(k)]
        table[range(k), indices] = ranker._replay(context, items, indices, scored=True)
    return table


@pytest.fixture(scope="module")
def trained():
    ranker = dn.StreamRanker(timeout=5)
    return ranker, serve(ranker, 4000)


def test_it_finds_the_best_item_of_each_segment_and_explores_less_as_it_learns(trained):
    def best_share(log):
        return np.mean([s[0].index == RATES[int(c["segment"][1])].argmax() for c, _, s, _ in log])

    log = trained[1]
    early, late = (
        [shown[0].probability for _, _, shown, _ in part] for part in (log[:50], log[-500:])
    )
    assert best_share(log[-1000:]) > 0.9
    assert np.mean(early) + 0.1 < np.mean(late)


def test_a_new_item_is_tried_and_wins_if_it_is_better(trained):
    rates = np.column_stack([RATES, [0.9] * 3])
    items = [*ITEMS, {"item": "new", "price": 3.0}]
    log = serve(copy.deepcopy(trained[0]), 2000, start=4000, rates=rates, items=items)
    assert np.mean([shown[0].index == 4 for _, _, shown, _ in log[-500:]]) > 0.9


def test_the_probabilities_of_all_positions_match_a_sum_over_every_order():
    """Items that were shown alike are about equally uncertain, so one set of weights serves."""
    log = [(None, [f"i{i}"], [0], []) for i in range(4)] * 5
    ranker = dn.StreamRanker().warm_up(log)
    table = marginals(ranker, None, [f"i{i}" for i in range(4)], 4)
    weights, expected = table[0] - 0.003 / 4, np.zeros((4, 4))
    for order in permutations(range(4)):
        own = weights[list(order)]
        expected[range(4), order] += np.prod(own / np.cumsum(own[::-1])[::-1])
    assert np.ptp(weights) > 0.05
    assert_allclose(table, 0.997 * expected + 0.003 / 4, atol=1e-3)


@pytest.mark.parametrize(("count", "k"), [(30, 2), (60, 40)])
def test_the_probabilities_of_each_position_sum_to_one(count, k):
    items = [{"price": price} for price in np.linspace(1, 5, count).tolist()]
    ranker = dn.StreamRanker().warm_up(uniform_log(300, 1))
    assert_allclose(marginals(ranker, context_of(0), items, k).sum(axis=1), 1, rtol=1e-4)


def test_items_are_drawn_as_often_as_their_probabilities_say():
    ranker = dn.StreamRanker(timeout=1e6).warm_up(uniform_log(12, 1))
    counts, said, draws = np.zeros((3, 4)), np.zeros((3, 4)), 4000
    for visit in range(draws):
        shown = ranker.rank(context_of(0), ITEMS, key=visit, time=0, k=3)
        for position, item in enumerate(shown):
            counts[position, item.index] += 1
        said += marginals(ranker, context_of(0), ITEMS, 3)
    assert np.all(np.abs(counts - said) < 4 * np.sqrt(said))


def test_a_shown_item_comes_with_the_probability_of_its_position(trained):
    ranker = copy.deepcopy(trained[0])
    table = marginals(ranker, context_of(1), ITEMS, 3)
    shown = ranker.rank(context_of(1), ITEMS, key="next", time=4000, k=3)
    expected = [table[position, item.index] for position, item in enumerate(shown)]
    assert_allclose([item.probability for item in shown], expected, rtol=1e-6)


def test_an_item_that_was_mostly_shown_low_is_not_blamed_for_it():
    rng, log = np.random.default_rng(0), []
    for _ in range(4000):
        order = np.array([0, 1] if rng.random() < 0.85 else [1, 0])
        clicked = order[rng.random(2) < np.array([0.2, 0.3])[order] * [1, 0.25]]
        log.append((None, ["worse", "better"], order.tolist(), clicked))
    ranker = dn.StreamRanker().warm_up(log)
    assert_allclose(scores(ranker, None, ["worse", "better"]), [0.2, 0.3], atol=0.06)


def test_only_shown_items_are_learned_and_silence_is_no_click():
    ranker = dn.StreamRanker(timeout=10)
    for visit in range(200):
        ranker.rank(context_of(0), ITEMS, key=visit, time=visit, k=2)
    ranker.advance(300)
    assert (ranker.counters["learned"], ranker.counters["timed_out"]) == (400, 400)
    assert scores(ranker, context_of(0)).max() < 0.05


@pytest.mark.parametrize("words", [3, 150])
def test_scoring_the_sides_apart_agrees_with_the_prediction_for_the_whole_row(words):
    """The live log loss is that of the whole row."""
    rng = np.random.default_rng(0)

    def side():
        text = " ".join(f"w{word}" for word in rng.permutation(200)[:words])
        return {"text": text, "size": rng.normal(), "kind": f"k{rng.integers(3)}"}

    ranker = dn.StreamRanker(timeout=10)
    ranker.warm_up([(side(), [side()], [0], [0][: visit % 2]) for visit in range(30)])
    before = ranker.metrics
    (shown,) = ranker.rank(side(), [side() for _ in range(40)], key=0, time=0)
    ranker.advance(100)
    after = ranker.metrics
    loss = after["log_loss"] * after["labels"] - before["log_loss"] * before["labels"]
    assert loss == pytest.approx(-np.log(1 - shown.score), rel=0.03)


def test_both_sides_may_use_one_name_and_numbers_of_the_context_count():
    rng, items = np.random.default_rng(0), [{"size": -1.5}, {"size": 1.5}]
    log = [
        ({"size": size}, items, [index], [index][: (size > 0) == index])
        for size, index in zip(rng.normal(size=600).tolist(), [0, 1] * 300, strict=True)
    ]
    ranker = dn.StreamRanker().warm_up(log)
    assert_allclose(scores(ranker, {"size": -1.0}, items), [1, 0], atol=0.15)
    assert_allclose(scores(ranker, {"size": 1.0}, items), [0, 1], atol=0.15)


@pytest.mark.parametrize("first", [0, 1001, 10**7, 10**18])
def test_a_few_whole_numbers_serve_as_ids_on_both_sides(first):
    ids = [first + i for i in range(4)]
    log = [({"shop": ids[i]}, ids, [j], [j][: j == (2, 0, 3, 1)[i]]) for i, j in np.ndindex(4, 4)]
    ranker = dn.StreamRanker().warm_up(log * 40)
    best = [scores(ranker, {"shop": shop}, ids) for shop in ids]
    assert_allclose(best, np.eye(4)[[2, 0, 3, 1]], atol=0.2)


@pytest.mark.parametrize("k", [1, 3])
def test_estimates_from_a_log_hold_the_true_value(trained, k):
    ranker, saved = trained[0], trained[0].to_bytes()
    tables = [marginals(ranker, context_of(segment), ITEMS, k) for segment in range(3)]
    truth = np.mean([ATTENTION[:k] @ tables[segment] @ RATES[segment] for segment in range(3)])
    found = [ranker.estimate(uniform_log(150, k, seed), coverage=0.8) for seed in range(40)]
    assert 0.65 <= np.mean([each.low < truth < each.high for each in found]) <= 0.95
    assert np.mean([each.value for each in found]) == pytest.approx(truth, abs=0.04)
    assert ranker.to_bytes() == saved


def test_a_log_with_no_click_still_has_an_interval():
    log = [(None, ["a", "b"], [(0, 0.5)], [])] * 100
    found = dn.StreamRanker().estimate(log)
    assert found == pytest.approx((0, 0, 3.8415 / 103.8415, 100), abs=1e-4)  # Wilson's


def test_a_seed_repeats_the_choices_also_across_saving(tmp_path):
    ranker, twin, other = (dn.StreamRanker(timeout=5, seed=seed) for seed in (1, 1, 2))
    assert serve(ranker, 100, k=2) == serve(twin, 100, k=2) != serve(other, 100, k=2)
    ranker.save(tmp_path / "ranker.model")
    copies = dn.load(tmp_path / "ranker.model"), pickle.loads(pickle.dumps(ranker))
    log = serve(ranker, 200, start=100, k=2)
    for each in copies:
        assert serve(each, 200, start=100, k=2) == log
        assert each.to_bytes() == ranker.to_bytes()
    assert pickle.loads(pickle.dumps(log)) == log


def test_parameters_survive_a_clone():
    ranker = dn.StreamRanker(timeout=60, categorical=["user"], max_bytes=400_000)
    assert ranker.clone().parameters == ranker.parameters
    ranker.rank({"user": 7}, [{"user": 8}], key=0, time=0)
    assert ranker._tables()[0].columns == []


def test_a_budget_holds_however_many_ids_come():
    ranker = dn.StreamRanker(max_bytes=400_000)
    ranker.warm_up([({"user": f"u{i}"}, [f"i{i}"], [0], []) for i in range(5000)])
    assert max(sys.getsizeof(ranker), len(pickle.dumps(ranker))) < 400_000


def test_forgetting_a_user_erases_their_tastes_and_no_others():
    log = [
        ({"user": f"u{user}"}, ITEMS, [item], [item][: item == user])
        for user in range(4)
        for item in range(4)
    ]
    ranker = dn.StreamRanker().warm_up(log * 30)
    kept = scores(ranker, {"user": "u2"})
    assert scores(ranker, {"user": "u1"})[1] > 0.8
    ranker.forget("user", "u1")
    assert_allclose(scores(ranker, {"user": "u1"}), scores(ranker, {"user": "stranger"}))
    assert_allclose(scores(ranker, {"user": "u2"}), kept)
    with pytest.raises(ValueError, match="no feature 'name'"):
        ranker.forget("name", "u1")


def test_a_repeated_visit_counts_once_and_a_discarded_item_not_at_all():
    ranker = dn.StreamRanker(timeout=10)
    ranker.rank({}, list("abcdef"), key="first", time=0)
    shown, again = (ranker.rank({}, list("abcdef"), key="visit", time=1, k=2) for _ in range(2))
    assert [item.index for item in again] == [item.index for item in shown]
    assert ranker.discard("visit", shown[1].index)
    ranker.advance(20)
    assert (ranker.counters["learned"], ranker.counters["duplicates"]) == (2, 2)


def test_scores_allow_for_clicks_that_are_still_to_come():
    rng, ranker, clicks, said = np.random.default_rng(0), dn.StreamRanker(timeout=2000), {}, []
    for visit in range(6000):
        said.append(ranker.rank(None, ["only"], key=visit, time=visit)[0].score)
        if rng.random() < 0.3:
            clicks.setdefault(visit + min(int(rng.lognormal(4, 1.5)), 1900), []).append(visit)
        for clicked in clicks.pop(visit, []):
            ranker.reveal(clicked, 0, time=visit)
    assert np.mean(said[3000:]) == pytest.approx(0.3, abs=0.03)


def test_threads_may_rank_at_once():
    ranker = dn.StreamRanker(timeout=1e6)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda start: serve(ranker, 100, start=start), range(0, 400, 100)))
    assert ranker.counters["seen"] == 400


def test_few_or_equal_candidates_give_the_obvious_result():
    ranker = dn.StreamRanker()
    assert ranker.rank({}, [], key=0, time=0) == []
    assert ranker.rank({}, ["only"], key=1, time=0) == [(0, 0.5, 1.0)]
    shown = ranker.rank({}, ["same"] * 3, key=2, time=0, k=500)
    assert sorted(item.index for item in shown) == [0, 1, 2]
    assert_allclose([item.probability for item in shown], 1 / 3, rtol=1e-4)
    assert not ranker.reveal(1, 2)
    assert not ranker.reveal("never ranked", 0)
    assert ranker.reveal(1, 0)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda r: r.rank({}, ITEMS, key=1, time=9, k=0), ValueError, "k must be"),
        (lambda r: r.rank({}, ITEMS, key=1, time=9, k=1.5), TypeError, "k must be"),
        (lambda r: r.rank({}, range(200), key=1, time=9, k=101), ValueError, "at most 100"),
        (lambda r: r.rank({}, range(10**9), key=1, time=9), ValueError, "10,000 candidates"),
        (lambda r: r.rank({}, ITEMS[0], key=1, time=9), TypeError, "list of dicts"),
        (lambda r: r.rank({}, [*ITEMS, None], key=1, time=9), TypeError, "a candidate must"),
        (lambda r: r.rank({}, [*ITEMS, {"a": object()}], key=1, time=9), TypeError, "'a'"),
        (lambda r: r.rank({}, [{"context": 1}], key=1, time=9), ValueError, "may not have"),
        (lambda r: r.rank([1, 2], ITEMS, key=1, time=9), TypeError, "context must"),
        (lambda r: r.rank({}, ITEMS, key=None, time=9), TypeError, "a key must"),
        (lambda r: r.rank({}, ITEMS, key=1, time=1e15), ValueError, "milliseconds"),
        (lambda r: r.reveal(0, -1), ValueError, "index must be"),
        (lambda r: r.reveal(0, True), TypeError, "index must be"),
        (
            lambda r: r.warm_up([({}, ITEMS, [0], []), ({}, ITEMS, [4], [])]),
            ValueError,
            "a shown index",
        ),
        (lambda r: r.warm_up([({}, ITEMS, [0, 0], [])]), ValueError, "each of them once"),
        (lambda r: r.warm_up([({}, ITEMS, [0], [1])]), ValueError, "not shown"),
        (lambda r: r.warm_up([({}, ITEMS, [0], [False])]), TypeError, "list the indices"),
        (lambda r: r.estimate([({}, ITEMS, [0], [])]), TypeError, "probability"),
        (lambda r: r.estimate([({}, ITEMS, [(0, 0.0)], [])]), ValueError, "logged probability"),
        (lambda r: r.estimate([]), ValueError, "no item"),
        (lambda r: r.learn_one({"a": 1}, True), TypeError, "visits, not rows"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(call, error, message):
    ranker = dn.StreamRanker()
    serve(ranker, 3)
    before = ranker.to_bytes()
    with pytest.raises(error, match=message):
        call(ranker)
    assert ranker.to_bytes() == before
