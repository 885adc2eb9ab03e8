"""Models with what format 2 added, and what each is asked once it is open again.

`python -m tests.saved.version_2 FOLDER` wrote the files in version-2/. Never rewrite them.
"""

import json
import pickle
import random
import sys
from datetime import timedelta
from functools import partial
from pathlib import Path

import pydynnn as dn
from tests.saved.cases import START, Case, event, key_of, network, numbers, pairs_of

METADATA = {"offset": "17-0"}
HOUR = timedelta(hours=1)


def order(rng, row):
    """Ids, text, tags, nesting, a time and an error code."""
    user, item = rng.randrange(40), rng.choice(["red scarf", "blue coat", "靴下"])
    x = {"user": user, "title": item, "tags": rng.sample("abcd", 2), "at": START + row * HOUR}
    x["basket"] = {"total": -9999 if row % 23 == 22 else rng.random() * 50}
    return x, int(user % 4 == 0 or (item == "blue coat" and rng.random() < 0.5))


def priced(rng, row):
    x, label = order(rng, row)
    return x, 100 + 30 * label + row / 10 + random.Random(row).gauss(0, 3)


def small(kind, **options):
    return partial(kind, categorical=["user"], **options)


CASES = {
    "events": Case(small(dn.StreamClassifier), order, 200, pickled=True),
    "events-budget": Case(small(dn.StreamClassifier, max_bytes=256_000), order, 600, 20),
    "events-timeout": Case(
        small(dn.StreamClassifier, timeout=12 * HOUR, default_label=0, balanced=True), order, 150
    ),
    "late-labels": Case(dn.StreamClassifier, numbers(3, 3), 300, 30),
    "regressor": Case(small(dn.StreamRegressor), priced, 300, pickled=True),
    "regressor-untrained": Case(small(dn.StreamRegressor), priced, 0),
    "network-regressor": Case(
        partial(dn.NetworkRegressor, trainer=dn.Backprop(batch=True), hidden=3, window=40),
        lambda rng, row: (numbers(3)(rng, row)[0], 5.0 + row % 7),
        127,
    ),
    **{f"network-{n}": Case(network(n), numbers(3, 3), 227) for n in ("apso", "ga", "hybrid")},
    "diverse": Case(partial(dn.DiverseEnsemble, size=3, batch=50), event, 138),
    "ddd": Case(dn.DDD, numbers(3), 138),
}


def serve(model, case, pairs, start, stop):
    for row in range(start, stop):
        model.observe(pairs[row][0], key_of(row), time=START + row * HOUR)
        if row >= case.delay:
            model.reveal(key_of(row - case.delay), pairs[row - case.delay][1])


def answers(model, pairs):
    rows = [x for x, _ in pairs[-4:]]
    if isinstance(model, dn.Regressor):
        outputs = [*model.predict(rows), *model.predict_interval(rows).ravel()]
    else:
        outputs = model.predict_proba(rows).ravel().tolist()
    return {"counters": model.counters, "metrics": model.metrics, "outputs": outputs}


def conduct(model, case):
    """Give a model's answers now, and after it has learned its waiting rows and a few more."""
    pairs = pairs_of(case)
    now = answers(model, pairs)
    serve(model, case, pairs, case.rows, len(pairs))
    return {"now": now, "later": answers(model, pairs)}


def write(folder, cases):
    lines = []
    for name, case in cases.items():
        model = case.make()
        serve(model, case, pairs_of(case), 0, case.rows)
        model.save(folder / f"{name}.model", metadata=METADATA)
        if case.pickled:
            (folder / f"{name}.pickle").write_bytes(pickle.dumps(model))
        lines.append(f"{json.dumps(name)}: {json.dumps(conduct(model, case))}")
    (folder / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    write(Path(sys.argv[1]), CASES)
