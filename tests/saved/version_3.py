"""Models with what format 3 added: history, trees, forecasts, compact rows, silence and a ranker.

`python -m tests.saved.version_3 FOLDER` wrote the files in version-3/. Never rewrite them.
"""

import json
import math
import random
import sys
from functools import partial
from pathlib import Path

import pydynnn as dn
from tests.saved import version_2
from tests.saved.cases import Case
from tests.saved.version_2 import HOUR, order, small


def payment(rng, row):
    """An amount far above its card's habit is fraud."""
    card, fraud = rng.randrange(30), rng.random() < 0.1
    return {"card": f"c{card}", "amount": (card + 1) * (3 if fraud else 1)}, int(fraud)


def sales(rng, row):
    return {}, 50 + 20 * math.sin(row * math.tau / 24) + rng.gauss(0, 2)


CASES = {
    "entities": Case(partial(dn.StreamClassifier, entities=["card"]), payment, 700),
    "compact-rows": Case(partial(dn.StreamClassifier, max_bytes=256_000), payment, 1100, 1050),
    "silence": Case(
        small(dn.StreamClassifier, timeout=99 * HOUR, default_label=0, max_bytes=256_000),
        order,
        300,
    ),
    "forecasts": Case(partial(dn.StreamRegressor, horizon=24 * HOUR), sales, 200, 1, pickled=True),
    **{name: version_2.CASES[name] for name in ("network-regressor", "diverse", "ddd")},
}

ITEMS = [{"item": name} for name in "abcd"]


def scores(ranker):
    """Give the scores of one visit's items."""
    shown = ranker.rank({"segment": "s1"}, ITEMS, key="asked", time=1000, k=len(ITEMS))
    return [choice.score for choice in sorted(shown, key=lambda choice: choice.index)]


def write_ranker(folder):
    ranker, rng = dn.StreamRanker(timeout=20), random.Random(0)
    for visit in range(1000):
        index = ranker.rank({"segment": f"s{visit % 2}"}, ITEMS, key=visit, time=visit)[0].index
        if rng.random() < (0.6 if index == visit % 2 else 0.1):
            ranker.reveal(visit, index, time=visit)
    ranker.save(folder / "ranker.model")
    record = {"counters": ranker.counters, "scores": scores(ranker)}
    (folder / "ranker.json").write_text(json.dumps(record) + "\n")


if __name__ == "__main__":
    version_2.write(Path(sys.argv[1]), CASES)
    write_ranker(Path(sys.argv[1]))
