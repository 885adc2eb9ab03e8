"""Entity history: its inputs against exact sums, what it chooses, and what it is worth."""

import pickle
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

import pydynnn as dn
from pydynnn import _core, _history

HOUR, DAY = 3600, 86_400
START = datetime(2026, 1, 5, tzinfo=UTC)


def inputs(model, x):
    """The inputs that a row would get now, by name, with their logarithm undone."""
    model.predict_one(x)
    logs = np.array(_core.history_inputs(model))
    whole, fraction = np.divmod(abs(logs), 1)
    values = np.sign(logs) * (2**whole * (1 + fraction) - 1)
    return {name: values[place] for place, name in _history.input_names(model).items()}


def payments(count, cards=40, gap=DAY, seed=0):
    """Rows, with their times in seconds. A card pays about once in `gap`."""
    random = np.random.default_rng(seed)
    seconds = random.exponential(gap / cards, count).cumsum().round()
    card, other = random.integers(cards, size=count), random.random(count) < 0.1
    device = np.where(other, random.integers(8, size=count), card % 8)
    amount = np.exp(card % 5 + random.normal(0, 0.3, count))
    rows = zip(card.tolist(), device.tolist(), amount.tolist(), strict=True)
    return [{"card": f"c{c}", "device": f"d{d}", "amount": a} for c, d, a in rows], seconds.tolist()


def observed(rows, seconds, **options):
    model = dn.StreamClassifier(**options)
    for key, (x, now) in enumerate(zip(rows, seconds, strict=True)):
        model.observe(x, key, time=now)
    return model


def test_inputs_match_sums_over_the_whole_past():
    rows, seconds = payments(2400)
    model = observed(rows, seconds, entities=["card"])
    for card in ("c3", "c17", "c31"):
        own = [i for i, x in enumerate(rows) if x["card"] == card]
        ages = seconds[-1] - np.array(seconds)[own]
        device = rows[own[-1]]["device"]
        got = inputs(model, {"card": card, "device": device, "amount": 500.0})
        for name, span in (("6 hours", 6 * HOUR), ("day", DAY), ("week", 7 * DAY)):
            expected = np.exp(-ages / span).sum()
            assert got[f"card: rows in the last {name}"] == pytest.approx(expected, 0.02, 0.02)
        assert 1e9 / got["card: time since its last row"] - 1 == pytest.approx(ages[-1], 1e-3, 0.01)
        assert got["card: rows so far"] == pytest.approx(min(len(own), 64))
        # Habits are kept from the first review, at the 256th row.
        amounts = np.log1p([rows[i]["amount"] for i in own if i >= 255])
        excess = np.log1p(500) - amounts.mean()
        assert got["card: amount against its habit"] == pytest.approx(excess, abs=0.02)
        z_score = got["card: amount against its habit, in standard deviations"]
        assert z_score == pytest.approx(excess / amounts.std(), rel=0.25)
        same = min(sum(rows[i]["device"] == device for i in own if i >= 255), 31)
        share = same / (min(len(own), 64) + 1)
        assert got["card: share of its rows with this device"] == pytest.approx(share, 1e-3)
        stranger = inputs(model, {"card": card, "device": "never seen"})
        assert stranger["card: share of its rows with this device"] == 0
        assert stranger["card: new values of device in the last day"] >= 1


@pytest.mark.parametrize(("gap", "period"), [(50, "minute"), (HOUR, "hour"), (6 * DAY, "week")])
def test_time_scales_follow_the_stream(gap, period):
    model = observed(*payments(1500, gap=gap), entities=["card"])
    assert f"card: new values of device in the last {period}" in model.history_["inputs"]


def test_a_report_counts_at_once_and_predicting_counts_nothing():
    rows, seconds = payments(600)
    model = observed(rows, seconds, entities=["card"], timeout=30 * DAY, default_label="genuine")
    x, other = rows[-1], next(row for row in rows if row["card"] != rows[-1]["card"])
    saved = pickle.dumps(model)
    model.predict_one(x), model.explain_one(x)
    assert pickle.dumps(model) == saved
    model.reveal(599, "fraud", time=seconds[-1])
    assert inputs(model, x)["card: 'fraud' per row in the last day"] > 0
    assert inputs(model, other)["card: 'fraud' per row in the last day"] == 0


def test_rows_that_a_full_store_left_out_count_too():
    rows, seconds = payments(1000)
    roomy, full = (observed(rows, seconds, max_waiting=most) for most in (2000, 10))
    assert inputs(full, rows[0]) == inputs(roomy, rows[0])
    assert inputs(full, rows[0])["card: rows so far"] > 10


def test_the_time_stamp_that_advances_is_chosen():
    rows, seconds = payments(800)
    births = np.random.default_rng(0).uniform(7000, 25_000, 40)
    model, timeless = dn.StreamClassifier(), dn.StreamClassifier()
    for i, (x, now) in enumerate(zip(rows, seconds, strict=True)):
        x = x | {"born": START - timedelta(days=births[int(x["card"][1:])])}
        timeless.learn_one(x, i % 2)
        model.learn_one(x | {"paid": START + timedelta(seconds=now + i % 3 * HOUR)}, i % 2)
    assert (model.history_["clock"], model.history_["time_stamp"]) == ("time stamp", "paid")
    assert (timeless.history_["clock"], timeless.history_["time_stamp"]) == ("rows", None)
    assert "card: rows in the last hour" in model.history_["inputs"]
    for key in range(3):
        model.observe(rows[key], key, time=5.0 + key)
    assert model.history_["clock"] == "time="


def test_time_goes_on_by_the_stamp_when_calls_stop_giving_it():
    rows, seconds = payments(6000)
    stamped, timed = dn.StreamClassifier(entities=["card"]), dn.StreamClassifier(entities=["card"])
    for i, (x, now) in enumerate(zip(rows, seconds, strict=True)):
        x = x | {"paid": START + timedelta(seconds=now)}
        stamped.learn_one(x, i % 2)
        if i < 500:  # as after a backtest
            timed.observe(x, i, time=now)
            timed.reveal(i, i % 2)
        else:
            timed.learn_one(x, i % 2)
        if i in (1000, 1500):
            timed = pickle.loads(pickle.dumps(timed))
    assert timed.history_["time_stamp"] == "paid"
    for name in "card: time since its last row", "card: rows in the last hour":
        assert inputs(timed, x)[name] == pytest.approx(inputs(stamped, x)[name], rel=0.01)


def test_one_wrong_time_stamp_does_no_lasting_harm():
    rows, seconds = payments(3000)
    sound, hurt = dn.StreamClassifier(entities=["card"]), dn.StreamClassifier(entities=["card"])
    for i, (x, now) in enumerate(zip(rows, seconds, strict=True)):
        x["at"] = START + timedelta(seconds=now)
        sound.learn_one(x, i % 2)
        hurt.learn_one(x | {"at": START.replace(year=2999)} if i == 1000 else x, i % 2)
    x, name = rows[-1] | {"card": rows[1000]["card"]}, "card: rows in the last day"
    assert inputs(hurt, x)[name] == pytest.approx(inputs(sound, x)[name], 0.01)


def fraud_against_habit(count, shuffle=False):
    """An amount is fraud if it is far above its card's habit, which is too rarely seen to learn."""
    random = np.random.default_rng(1)
    card, fraud = random.integers(1500, size=count), random.random(count) < 0.03
    amount = np.exp(random.uniform(0, 12, 1500)[card] + random.normal(0, 0.2, count) + 1.2 * fraud)
    rows = [{"card": c, "amount": a} for c, a in zip(card.tolist(), amount.tolist(), strict=True)]
    return rows, (random.permutation(fraud) if shuffle else fraud).tolist()


def late_scores(model, rows, labels, delay=500):
    given = []
    for key, x in enumerate(rows):
        given.append(model.observe_proba(x, key, time=60.0 * key).get(True, 0.0))
        if key >= delay:
            model.reveal(key - delay, labels[key - delay])
    return average_precision_score(labels[len(rows) // 2 :], given[len(rows) // 2 :])


def test_history_finds_what_a_row_alone_cannot_show_and_explains_it():
    rows, labels = fraud_against_habit(20_000)
    model = dn.StreamClassifier()
    assert late_scores(model, rows, labels) > 0.7
    assert late_scores(dn.StreamClassifier(entities=[]), rows, labels) < 0.2
    x = next(x for x, y in zip(rows[::-1], labels[::-1], strict=True) if not y)
    reasons = model.explain_one(x | {"amount": 4 * x["amount"]})
    first = next(name for name in reasons if name not in x)
    assert first.startswith("card: amount against its habit")
    assert reasons[first] > 0.5


def test_no_label_leaks_into_its_own_row():
    rows, labels = fraud_against_habit(12_000, shuffle=True)
    assert late_scores(dn.StreamClassifier(entities=["card"]), rows, labels, delay=1) < 0.045


def test_a_useless_column_makes_way_for_a_useful_one():
    random = np.random.default_rng(0)
    count = 30_000
    user = random.integers(50, size=count)
    gaps, last = np.zeros(count), {}
    for i, each in enumerate(user):
        gaps[i], last[each] = i - last.get(each, 0), i
    noise = {f"noise{k}": random.integers(120, size=count) for k in range(4)}
    rows = [
        {"user": f"u{user[i]}", **{name: f"{name}-{ids[i]}" for name, ids in noise.items()}}
        for i in range(count)
    ]
    labels = gaps > 35
    model = dn.StreamClassifier().partial_fit(rows[:1000], labels[:1000])
    assert sorted(model.history_["entities"]) == list(noise)
    model.partial_fit(rows[1000:18_000], labels[1000:18_000])
    assert model.history_["entities"] == ["user"]


def test_habits_that_explain_nothing_are_left_out_until_they_do():
    random = np.random.default_rng(0)
    count = 120_000
    user, noise = random.integers(300, size=count), random.normal(size=count)
    frame = pd.DataFrame({"user": user.astype(str), "amount": np.exp(user % 13 + 0.2 * noise)})
    frame["user"] = "u" + frame["user"]
    gaps = pd.Series(range(count)).groupby(user).diff().fillna(0).to_numpy()
    labels = np.where(np.arange(count) < 30_000, gaps > 200, (gaps > 200) | (noise > 1))
    model, has_habits = dn.StreamClassifier(), []
    for start in range(0, count, 2000):
        model.partial_fit(frame[start : start + 2000], labels[start : start + 2000])
        has_habits.append(any("habit" in name for name in _history.input_names(model).values()))
    assert has_habits[0]
    assert sum(has_habits[5:15]) < 5
    assert all(has_habits[-10:])


def test_one_entity_in_two_columns():
    random = np.random.default_rng(0)
    model = dn.StreamClassifier()
    for home, away in random.integers(60, size=(1500, 2)).tolist():
        model.learn_one({"home": f"t{home}", "away": f"t{away}"}, home > away)
    assert sorted(model.history_["shared"]) == ["away", "home"]
    one, swapped = (inputs(model, {"home": a, "away": b}) for a, b in (("t1", "t2"), ("t2", "t1")))
    assert one["home as away: rows so far"] == swapped["away: rows so far"] > 0


def test_forget_erases_one_record_and_no_other():
    rows, seconds = payments(1000)
    model = observed(rows, seconds, entities=["card"])
    cards = [{"card": f"c{i}"} for i in range(40)]
    before = [inputs(model, x) for x in cards]
    for i in range(0, 40, 3):
        model.forget("card", f"c{i}")
    assert model.history_["records"] == 26
    for i, x in enumerate(cards):
        assert any(before[i].values())
        assert inputs(model, x) == (before[i] if i % 3 else dict.fromkeys(before[i], 0))


@pytest.mark.parametrize("kind", [dn.StreamClassifier, dn.StreamRegressor])
def test_a_full_table_keeps_regulars_and_goes_on_alike_after_loading(kind):
    def row(i):
        return {"card": f"regular{i // 4 % 100}" if i % 4 == 0 else f"once{i}", "amount": i % 7}

    model = kind(entities=["card"], max_bytes=4_000_000)
    model.partial_fit([row(i) for i in range(8000)], [i % 3 % 2 for i in range(8000)])
    assert model.history_["records"] == model.history_["max_records"] < 4000
    assert all(inputs(model, row(i))["card: rows so far"] >= 19 for i in range(0, 400, 4))
    copy = pickle.loads(pickle.dumps(model))
    for each in (model, copy):
        each.partial_fit([row(i) for i in range(8000, 9000)], [i % 2 for i in range(1000)])
    assert pickle.dumps(copy) == pickle.dumps(model)


def test_entities_are_checked_and_kept():
    for wrong, error in (("card", TypeError), (3, TypeError), (list("abcdefg"), ValueError)):
        with pytest.raises(error, match="entities"):
            dn.StreamClassifier(entities=wrong)
    assert dn.StreamClassifier(entities=[]).history_ == {}
    model = dn.StreamRegressor(entities=[1]).clone().partial_fit(np.eye(3), [1, 2, 3])
    assert pickle.loads(pickle.dumps(model)).history_["entities"] == [1]
    with pytest.warns(UserWarning, match="entities.*'crad'"):
        dn.StreamClassifier(entities=["crad"]).learn_one({"card": "a"}, 1)


def test_the_adapters_pass_entities():
    from pydynnn import river, sklearn

    frame = pd.DataFrame({"amount": [1.5, 2.5, 4.0], "card": [7, 8, 7]})
    fitted = sklearn.StreamClassifier(entities=[1]).fit(frame, [0, 1, 0])
    assert fitted.model_.history_["entities"] == ["card"]
    with pytest.raises(ValueError, match="entities names 'shop'"):
        sklearn.StreamRegressor(entities=["shop"]).fit(frame, [0, 1, 0])
    assert river.StreamClassifier(entities=["card"]).model.parameters["entities"] == ("card",)


def test_history_pauses_where_it_gains_nothing_and_goes_on_alike_after_loading():
    rows, _ = payments(16_000)
    labels = np.random.default_rng(0).integers(2, size=len(rows))
    model = dn.StreamClassifier().partial_fit(rows, labels)
    assert model.history_["paused"]
    copy = pickle.loads(pickle.dumps(model))
    for each in (model, copy):
        each.partial_fit(rows[:100], labels[:100])
    assert pickle.dumps(copy) == pickle.dumps(model)
    assert copy.history_["paused"]


def waits(count, useful_from):
    """From some row on, the target follows the time since the card's last payment."""
    random = np.random.default_rng(0)
    cards, noise = random.integers(200, size=count), random.normal(0, 0.3, count)
    gaps = pd.Series(np.arange(count)).groupby(cards).diff().fillna(200).to_numpy()
    rows = [
        {"card": f"c{card}", "size": size} for card, size in zip(cards, noise[::-1], strict=True)
    ]
    return rows, np.log1p(gaps / 50) * (np.arange(count) >= useful_from) + noise


def test_a_regressor_pauses_history_that_explains_nothing():
    rows, y = waits(5000, useful_from=5000)
    found, without = (dn.StreamRegressor(entities=e).partial_fit(rows, y) for e in (None, []))
    assert found.history_["paused"]
    assert found.predict(rows[:50]).tolist() == without.predict(rows[:50]).tolist()


@pytest.mark.parametrize(("useful_from", "count"), [(0, 5000), (4000, 14_000)])
def test_a_regressor_takes_up_history_that_explains_its_errors(useful_from, count):
    rows, y = waits(count, useful_from)
    assert dn.evaluate(dn.StreamRegressor(), (rows, y), warmup=count - 1000).rmse < 0.45
    assert dn.evaluate(dn.StreamRegressor(entities=[]), (rows, y), warmup=count - 1000).rmse > 0.6


@pytest.mark.parametrize("cut", [300, 2500])
def test_a_regressor_gains_features_and_is_loaded_before_and_after_it_takes_up_history(cut):
    rows, y = waits(3000, useful_from=0)
    rows = [
        x | {f"new{row // 200}": row / 7, f"kind{row // 900}": "a"} for row, x in enumerate(rows)
    ]
    model = dn.StreamRegressor().partial_fit(rows[:cut], y[:cut])
    twin = pickle.loads(pickle.dumps(model))
    first, second = (pickle.dumps(m.partial_fit(rows[cut:], y[cut:])) for m in (model, twin))
    assert first == second
    assert any("card: " in name for name in model.explain_one(rows[-1]))
