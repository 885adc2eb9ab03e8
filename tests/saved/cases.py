"""The models that users have saved, and what each is asked once it is open again.

The release that writes the files runs this module too, so it uses only that release's interface.
`write(folder, SMALL)` made the files in version-1/cases/.
"""

import json
import math
import pickle
import random
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import NamedTuple

import numpy as np

import pydynnn as dn

TRAINERS = ("bp", "sbp", "rbp", "srbp", "rpso", "rapso", "cpso", "qpso")
DETECTORS = {
    "adwin": partial(dn.drift.ADWIN, delta=0.01),
    "ddm": dn.drift.DDM,
    "eddm": dn.drift.EDDM,
}
START = datetime(2024, 3, 1, tzinfo=UTC)
LATER_ROWS = 40


def numbers(features, classes=2, concept_rows=400):
    """Arrays with gaps, under concepts that return."""

    def make_row(rng, row):
        x = np.array([rng.random() * 2 - 1 for _ in range(features)])
        score = x[0] * (1, -1)[row // concept_rows % 2] + 0.3 * x[-1]
        x[int(rng.random() * features)] *= math.nan if rng.random() < 0.05 else 1
        return x, min(classes - 1, max(0, int((score + 1) / 2 * classes)))

    return make_row


def event(rng, row, cities=3):
    """Dicts with text and times, in which features, categories and classes keep appearing."""
    size, city = rng.random() * 10, int(rng.random() * min(cities, 1 + row // 4))
    x = {"size": size, "city": f"New town {city}", "at": START + timedelta(hours=7 * row)}
    x |= {"day": np.datetime64("2024-03-01") + row % 30, "code": str(row % 2), "ok": row % 3 == 0}
    if row > 60 and rng.random() < 0.7:
        x["age"] = None if rng.random() < 0.1 else row % 9
    return x, "late" if size > 6 else "lost" if row > 90 and city == 1 else "early"


class Case(NamedTuple):
    make: Callable
    make_row: Callable
    rows: int
    delay: int = 5  # of the labels, and so the number of waiting rows
    frame: bool = False  # the first rows come as a pandas frame
    pickled: bool = False


def network(trainer, **sizes):
    settings = {"name": trainer} | ({"particles": 6} if trainer.endswith("pso") else {})
    sizes = {"hidden": 3, "window": 70, "step": 20, "iterations": 7} | sizes
    return partial(dn.NetworkClassifier, trainer=dn.trainers.Trainer.of(settings), **sizes)


def diverse(**options):
    return partial(dn.DiverseEnsemble, **{"size": 3, "batch": 50, "archive": 6} | options)


SMALL = {
    "stream-untrained": Case(dn.StreamClassifier, event, 0),
    "stream-unlabelled": Case(dn.StreamClassifier, event, 4),
    "stream-full": Case(dn.StreamClassifier, numbers(2, concept_rows=1200), 8400),
    "stream-200": Case(dn.StreamClassifier, numbers(200), 16, 2),
    "stream-events": Case(dn.StreamClassifier, event, 130, 90, pickled=True),
    "stream-many-texts": Case(
        dn.StreamClassifier, lambda rng, row: event(rng, row + 9999, 500), 80, 70
    ),
    "stream-frame": Case(dn.StreamClassifier, event, 50, frame=True),
    "stream-balanced": Case(partial(dn.StreamClassifier, balanced=True), numbers(3, 4), 150),
    "stream-latest": Case(
        partial(dn.StreamClassifier, latest_labels=True, max_waiting=7, expire_after=9), event, 150
    ),
    **{f"network-{name}": Case(network(name), numbers(3, 3), 227) for name in TRAINERS},
    "network-events": Case(network("qpso"), event, 138, 60, pickled=True),
    "network-1100": Case(network("bp", hidden=2, window=5, step=2), numbers(1100), 12, 1),
    "diverse-young": Case(diverse(), event, 30, frame=True),
    "diverse-events": Case(diverse(detector="eddm"), event, 338, 60, pickled=True),
    "diverse-drifting": Case(diverse(detector="ddm", calm="last"), numbers(3, 3), 520),
    "diverse-bp": Case(diverse(detector=None, learner="bp", iterations=5), event, 238),
    "diverse-200": Case(diverse(batch=20), numbers(200), 70),
    "ddd-events": Case(partial(dn.DDD, detector="adwin"), event, 138, 60, pickled=True),
    "ddd-drifting": Case(partial(dn.DDD, detector="ddm"), numbers(3, concept_rows=600), 660),
}


def pairs_of(case):
    rng = random.Random(0)
    return [case.make_row(rng, row) for row in range(case.rows + LATER_ROWS)]


def key_of(row):
    return row if row % 2 else f"order-{row}"


def serve(model, case, pairs, start, stop):
    for row in range(start, stop):
        model.observe(pairs[row][0], key_of(row))
        if row >= case.delay:
            model.reveal(key_of(row - case.delay), pairs[row - case.delay][1], weight=1 + row % 2)


def trained(case):
    model, pairs = case.make(), pairs_of(case)
    if case.frame:
        import pandas as pd

        model.partial_fit(pd.DataFrame([x for x, _ in pairs[:20]]), [y for _, y in pairs[:20]])
    serve(model, case, pairs, 0, case.rows)
    return model


def answers(model, pairs):
    return {
        "counters": model.counters,
        "classes": model.classes_.tolist(),
        "features": model.feature_names_ and list(model.feature_names_),
        "probabilities": model.predict_proba([x for x, _ in pairs[-4:]]).tolist(),
    }


def distance(found, expected):
    """Give the mean absolute difference between two tables of probabilities of one shape."""
    assert np.shape(found) == np.shape(expected)
    return np.abs(np.subtract(found, expected)).mean() if np.size(found) else 0.0


def conduct(model, case):
    """Give a model's answers now, and after it has learned from its waiting rows and later ones."""
    pairs = pairs_of(case)
    now = answers(model, pairs)
    for row in range(max(0, case.rows - case.delay), case.rows):
        model.reveal(key_of(row), pairs[row][1])
    revealed = answers(model, pairs)
    serve(model, case._replace(delay=2), pairs, case.rows, len(pairs))
    return {"now": now, "revealed": revealed, "later": answers(model, pairs)}


def errors():
    rng = random.Random(0)
    return [float(rng.random() < (0.1 if row < 900 else 0.6)) for row in range(1500)]


def write(folder, cases):
    """Save every case, with the conduct of the model that was never saved."""
    record = {}
    for name, case in cases.items():
        model = trained(case)
        model.save(folder / f"{name}.model")
        if case.pickled:
            (folder / f"{name}.pickle").write_bytes(pickle.dumps(model))
        record[name] = conduct(model, case)
    detectors = {name: make() for name, make in DETECTORS.items()}
    for detector in detectors.values():
        detector.update_many(errors()[:890])
    (folder / "detectors.pickle").write_bytes(pickle.dumps(detectors))
    record["detectors"] = {name: alarms(detector) for name, detector in detectors.items()}
    lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in record.items())
    (folder / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def alarms(detector):
    return [repr(detector), detector.update_many(errors()[890:]).tolist()]
