"""Raw rows into `StreamClassifier`, beside LightGBM with hand-made history of each entity."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, log_loss

import pydynnn as dn
from tools.benchmarks._feature_store import DAY, HOUR, Floats, Replay, lightgbm_with_history
from tools.benchmarks.common import data_dir, print_table

# Each stream's entity columns, which only LightGBM is told, and the delay of its labels.
STREAMS = {
    "bitcoin_trust": (["rated", "rater"], 0),
    "ci_builds": (["project"], HOUR),
    "grocery_return": (["household"], 3 * DAY),
}


def public_stream(name: str) -> Replay:
    frame = pd.read_parquet(data_dir() / "clocked" / f"{name}.parquet")
    labels = frame.pop("label").to_numpy(np.int64)
    seconds = (frame["time"] - frame["time"][0]).dt.total_seconds().to_numpy()
    entities, delay = STREAMS[name]
    return Replay(frame, labels, seconds, seconds + delay, entities)


def payments(rows: int = 250_000, cards: int = 3000, days: int = 90, seed: int = 0) -> Replay:
    """Made-up payments, in which no column alone tells fraud.

    A thief makes a few quick payments, mostly on a device that is new to the card and above its
    usual amount. Owners also pay in runs, splash out and borrow devices. Fraud is reported after
    about three days, and two weeks of silence mean genuine.
    """
    random = np.random.default_rng(seed)
    level, own_device = random.normal(3.5, 1, cards), random.integers(100, size=cards)

    def visits(count: int, length: float, pace: float, odd: float, fraud: int) -> pd.DataFrame:
        visit = np.repeat(np.arange(count), 1 + random.poisson(length - 1, count))
        card, size = random.integers(cards, size=count)[visit], len(visit)
        borrowed, splashes = (random.random((2, count)) < odd)[:, visit]
        waits = pd.Series(random.exponential(pace, size)).groupby(visit).cumsum().to_numpy()
        device = np.where(borrowed, random.integers(100, size=count)[visit], own_device[card])
        return pd.DataFrame(
            {
                "seconds": random.uniform(0, days * DAY, count)[visit] + waits,
                "card": card.astype(str),
                "shop": random.integers(500, size=size).astype(str),
                "device": device.astype(str),
                "amount": np.exp(random.normal(level[card] + 1.2 * splashes, 0.5)).round(2),
                "label": fraud,
            }
        )

    parts = [visits(int(rows / 1.3), 1.3, HOUR, 0.02, 0), visits(rows // 800, 4, 900, 0.6, 1)]
    frame = pd.concat(parts).sort_values("seconds", ignore_index=True)
    for name in ("card", "shop", "device"):
        frame[name] = name[0] + frame[name]
    seconds, labels = frame.pop("seconds").to_numpy().round(), frame.pop("label").to_numpy()
    frame["time"] = pd.to_datetime(seconds + 1.7e9, unit="s")
    delays = np.minimum(random.lognormal(np.log(3 * DAY), 0.7, len(frame)), 13 * DAY)
    known_at = seconds + np.where(labels, delays, 14 * DAY)
    return Replay(frame, labels, seconds, known_at, ["card", "shop"], timeout=14 * DAY)


def ours(replay: Replay, **options: Any) -> Floats:
    if replay.timeout:
        options |= {"timeout": replay.timeout, "default_label": 0}
    model = dn.StreamClassifier(**options)
    labels, known_at = replay.labels.tolist(), replay.known_at.tolist()
    order = np.argsort(replay.known_at, kind="stable")[::-1].tolist()
    due, given = [row for row in order if labels[row] or not replay.timeout], []
    rows = zip(replay.frame.to_dict("records"), replay.seconds.tolist(), strict=True)
    for key, (x, now) in enumerate(rows):
        while due and due[-1] < key and known_at[due[-1]] <= now:
            row = due.pop()
            model.reveal(row, labels[row], time=known_at[row])
        given.append(model.observe_proba(x, key, time=now).get(1, 0.0))
    return np.array(given)


def run(replay: Replay, learner: Callable[[Replay], Floats]) -> tuple[float, float, float]:
    """Give the skill, the average precision and the CPU microseconds a row."""
    start = time.process_time()
    given = learner(replay)[replay.first_scored :].clip(1e-4, 1 - 1e-4)
    micros = (time.process_time() - start) * 1e6 / len(replay.labels)
    labels = replay.labels[replay.first_scored :]
    skill = 1 - log_loss(labels, given) / log_loss(labels, np.full(len(labels), labels.mean()))
    return 100 * skill, average_precision_score(labels, given), micros


def compare() -> Iterator[list[str]]:
    for name in ("made-up payments", *STREAMS):
        replay = public_stream(name) if name in STREAMS else payments()
        peers = [partial(lightgbm_with_history, with_ids=ids) for ids in (False, True)]
        results = [run(replay, partial(ours, entities=choice)) for choice in (None, [])]
        results.append(max(run(replay, peer) for peer in peers))
        yield [name, *("{:.1f} / {:.3f} / {:.0f}".format(*result) for result in results)]


def main() -> None:
    learners = ["Defaults", "`entities=[]`", "LightGBM with history"]
    print_table(["Skill / average precision / µs a row", *learners], compare())
