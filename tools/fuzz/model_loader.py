"""Fuzz `pydynnn.load` with files of both versions whose checksum is good and whose content is not.

    tools/checks/sanitized.sh python -m tools.fuzz.model_loader --seconds 600

A file must be refused with ValueError, or give a model that goes on working. The file that is being
tried is kept as --keep, so that a crash can be repeated.
"""

import argparse
import copy
import hashlib
import json
import pickle
import random
import struct
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import pydynnn as dn
from pydynnn import _format
from pydynnn.models import _saving
from tests.contract.models import MODELS
from tests.contract.rows import messy
from tests.saved import cases

ODD_WHOLE = [0, 1, 2, 3, 7, 8, 15, 16, 63, 64, 255, 2**16, 2**31 - 1, 2**32 - 1, 2**63, 2**64 - 1]
ODD_REAL = [0, -1, 1, 1e-42, 1e9, 3e38, -3e38, 1e308, -1e308, 1e-320, np.inf, -np.inf, np.nan]
ODD_WORDS = [
    *(struct.pack("<I", word) for word in ODD_WHOLE if word < 2**32),
    *(struct.pack("<f", value) for value in (-1, 3e38, -3e38, 1e-42, np.inf)),
    *(struct.pack("<d", value) for value in (-1, 1e308, -1e308, 1e-320, np.nan)),
    b"\xff" * 8,
]
ODD_JSON = [None, True, -1, 0, 1, 2, 17, 10**4, 2**31, 2**64, 0.5, 1e300, "", "qpso", [], {}, [[]]]

Pairs = list[tuple[Any, Any]]


class Seed(NamedTuple):
    version: int
    saved: dict[str, Any]  # as `unpack` gives it
    pairs: Pairs  # rows that suit the model
    keys: list[Any]  # some that wait


def events(rows: int) -> Pairs:
    """Rows with categories, words, tags, times and an error code."""
    rng, pairs = random.Random(0), []
    for row in range(rows):
        x, y = cases.event(rng, row, cities=200)
        x |= {"tags": [f"t{rng.randrange(9)}", "new"], "level": rng.choice([row, row, 123456])}
        pairs.append((x, y))
    return pairs


def recipes() -> Iterator[tuple[Callable[[], Any], Pairs]]:
    mixed, timed = list(messy(700)), events(700)
    for entry in MODELS.values():
        yield entry.make, mixed
    timeout = {"timeout": timedelta(hours=20), "default_label": "early"}
    yield partial(dn.StreamClassifier, **timeout), timed
    yield partial(dn.StreamClassifier, max_bytes=300_000), timed
    yield partial(dn.DDD, **timeout), timed
    for trainer in ("apso", "ga", "hybrid", dn.Backprop(batch=True)):
        yield partial(dn.NetworkClassifier, trainer=trainer, window=70, hidden=3), mixed
    for make in (dn.StreamRegressor, partial(dn.NetworkRegressor, window=70, hidden=3)):
        yield make, [(x, x["size"] * 3) for x, _ in timed]
        yield make, [(x, x.get("n1", 0.0)) for x, _ in mixed]


def seeds() -> list[Seed]:
    """Today's models at several ages, and the released files as they are and migrated."""
    found = []
    for make, pairs in recipes():
        model = make()
        for row, (x, _) in enumerate(pairs):
            if row in (0, 9, 130, 613):
                found.append(Seed(*_format.unpack(model.to_bytes()), pairs, [row - 1, row - 4]))
            model.observe(x, row, **({"time": x["at"]} if "at" in x else {}))
            if row >= 5:
                model.reveal(row - 5, pairs[row - 5][1])
    for name, case in cases.SMALL.items():
        content = (Path(cases.__file__).parent / f"version-1/cases/{name}.model").read_bytes()
        use = cases.pairs_of(case)[-300:], [cases.key_of(case.rows - age) for age in (1, 2, 5)]
        found += [Seed(*_format.unpack(content), *use)] * 2
        found.append(Seed(*_format.unpack(_saving.decode(content).to_bytes()), *use))
    return found


def mutate_array(rng: random.Random, array: Any) -> Any:
    array, kind = array.copy(), rng.random()
    if kind < 0.08 or not array.size:
        return np.resize(array, max(0, array.size + rng.choice((-8, -1, 1, 8))))
    place = rng.choice((0, array.size - 1, rng.randrange(array.size), rng.randrange(array.size)))
    places = slice(None) if kind < 0.25 else slice(place, place + 1)
    if kind > 0.9:
        array[places] = array[rng.randrange(array.size)]
    elif array.dtype.kind == "f":
        array[places] = rng.choice((*ODD_REAL, -array[place], array[place] * 1000))
    else:
        near = int(array[place]) + rng.choice((-1, 1, 2, 16))
        array[places] = rng.choice((near, rng.choice(ODD_WHOLE))) % 256**array.itemsize
    return array


def mutate_arrays(rng: random.Random, arrays: _format.Arrays) -> _format.Arrays:
    arrays = dict(arrays)
    for _ in range(rng.choice((1, 1, 1, 2, 4))):
        name = rng.choice(list(arrays) or [""])
        if rng.random() < 0.1:  # a whole level is absent, as in an older file
            level = "/".join(name.split("/")[: rng.randint(1, 4)])
            arrays = {path: array for path, array in arrays.items() if not path.startswith(level)}
        elif name:
            arrays[name] = mutate_array(rng, arrays[name])
    return arrays


def mutate_bytes(rng: random.Random, state: bytes) -> bytes:
    data, values = bytearray(state), np.frombuffer(state, np.uint8)
    counts = np.flatnonzero((values[:-3] > 0) & (values[2:-1] == 0) & (values[3:] == 0))
    for _ in range(rng.choice((1, 1, 1, 2, 8))):
        anywhere = not counts.size or rng.random() < 0.5
        place = rng.randrange(len(state)) if anywhere else counts[rng.randrange(counts.size)]
        place, kind = min(place, len(data) - 1), rng.random()
        if kind < 0.5:
            word = rng.choice(ODD_WORDS)
            data[place : place + len(word)] = word
        elif kind < 0.95:
            data[place] = (data[place] + rng.choice((1, -1, 16, rng.randrange(256)))) % 256
        else:
            data[place : place + rng.randrange(9)] = rng.randbytes(1 + rng.randrange(9))
    return bytes(data)


def mutate_header(rng: random.Random, header: Any) -> Any:
    header = node = copy.deepcopy(header)
    while True:
        key = rng.choice(list(node)) if isinstance(node, dict) else rng.randrange(len(node))
        if isinstance(node[key], dict | list) and node[key] and rng.random() < 0.9:
            node = node[key]
        elif rng.random() < 0.1:
            del node[key]
            return header
        else:
            node[key] = rng.choice(ODD_JSON)
            return header


def mutant(rng: random.Random, version: int, saved: dict[str, Any]) -> bytes:
    header = dict(saved)
    state = header.pop("state" if version == 1 else "arrays")
    if rng.random() < 0.15:
        header = mutate_header(rng, header)
    else:
        state = (mutate_bytes if version == 1 else mutate_arrays)(rng, state)
    if version > 1:
        return _format.pack(header, dict(state))
    text = json.dumps(header).encode()
    body = struct.pack("<8sIQQ", _format.MAGIC, 1, len(text), len(state)) + text + state
    return body + hashlib.sha256(body).digest()


def exercise(model: Any, seed: Seed, rng: random.Random) -> None:
    x, y = seed.pairs[-1]
    for key in seed.keys:
        model.reveal(key, y)
    _ = model.metrics, model.feature_drift(), model.explain_one(x)
    if model.parameters["timeout"] is not None:
        now = x.get("at", cases.START) if isinstance(x, dict) else cases.START
        model.advance(now + timedelta(days=rng.randrange(3)))
    model.observe(x, "key")
    model.partial_fit(*zip(*seed.pairs[-rng.choice((3, 3, 30, 30, 300)) :], strict=True))
    if isinstance(model, dn.Classifier):
        assert abs(sum(model.predict_proba_one(x).values()) - 1) < 1e-9
    else:
        model.predict_interval_one(x)
    content = model.to_bytes()
    try:
        _saving.decode(content)
    except ValueError as error:
        raise AssertionError("a model saved what it cannot load") from error


def try_model(content: bytes, seed: Seed, rng: random.Random) -> str:
    try:
        model = _saving.decode(content)
    except ValueError:
        return "refused"
    try:
        exercise(model, seed, rng)
    except (ValueError, TypeError):  # its labels or columns are now other ones, or it overflowed
        return "loaded, then refused a call"
    return "loaded and worked"


def try_detector(rng: random.Random) -> str:
    detector = rng.choice(list(cases.DETECTORS.values()))()
    detector.update_many(cases.errors()[: rng.randrange(1500)])
    try:
        detector.__setstate__(mutant(rng, *_format.unpack(detector.__getstate__())))
        detector.update_many(cases.errors())
        pickle.dumps(detector)
    except ValueError:
        return "refused"
    return "loaded and worked"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600, help="of CPU time")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="where to write each file before it is tried")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    rng, files, outcomes = random.Random(arguments.seed), seeds(), Counter[str]()
    end = time.process_time() + arguments.seconds
    while time.process_time() < end:
        if rng.random() < 0.02:
            outcomes[f"detector: {try_detector(rng)}"] += 1
            continue
        seed = rng.choice(files)
        content = mutant(rng, seed.version, seed.saved)
        if arguments.keep:
            arguments.keep.write_bytes(content)
        outcomes[f"version {seed.version}: {try_model(content, seed, rng)}"] += 1
    print(f"{outcomes.total():,} files and no crash")
    for outcome, count in sorted(outcomes.items()):
        print(f"{count:9,} {outcome}")


if __name__ == "__main__":
    main()
