"""From version 1, whose state is its fields end to end, to version 2's named arrays.

The order and the constants here describe files that exist, so they never change. Only lengths are
checked: the core checks the values, as it does for any file.
"""

import operator
from typing import Any

import numpy as np

from pydynnn._format import Arrays

_SIZES = {"u1": 1, "u4": 4, "u8": 8, "f4": 4, "f8": 8}
_INCONSISTENT = "its state is cut short or inconsistent"


class _Reader:
    """Deals the state's bytes out to arrays. A name that is used again appends."""

    def __init__(self, state: memoryview) -> None:
        self.state, self.position = state, 0
        self._arrays: dict[str, tuple[str, bytearray]] = {}

    def append(self, name: str, kind: str, content: bytes | memoryview) -> None:
        self._arrays.setdefault(name, (kind, bytearray()))[1].extend(content)

    def advance(self, size: int) -> memoryview:
        start = self.position
        if not 0 <= size <= len(self.state) - start:
            raise ValueError(_INCONSISTENT)
        self.position += size
        return self.state[start : self.position]

    def take(self, level: str, kind: str, names: str, length: int = 1) -> None:
        """Read `length` values for each of `names`, which spaces separate."""
        for name in names.split():
            self.append(level + name, kind, self.advance(length * _SIZES[kind]))

    def whole(self, name: str, kind: str = "u8") -> int:
        content = self.advance(_SIZES[kind])
        self.append(name, kind, content)
        return int.from_bytes(content, "little")

    def capacity(self, name: str, value: int) -> None:
        """Record what version 1 left unsaid."""
        self.append(name, "u8", value.to_bytes(8, "little"))

    def records(self, level: str, count: int, fields: list[tuple[str, str, int]]) -> None:
        """Read `count` records, each with every (name, kind, length) of `fields`."""
        record = np.dtype([(name, kind, (length,)) for name, kind, length in fields])
        table = np.frombuffer(self.advance(count * record.itemsize), record)
        for name, kind, _ in fields:
            self.append(level + name, kind, table[name].tobytes())

    def finish(self) -> Arrays:
        if self.position != len(self.state):
            raise ValueError(_INCONSISTENT)
        return {
            name: np.frombuffer(content, "<" + kind)
            for name, (kind, content) in self._arrays.items()
        }


def migrate(saved: dict[str, Any]) -> dict[str, Any]:
    header = {key: value for key, value in saved.items() if key != "state"}
    reader = _Reader(saved["state"])
    if "model" in header:
        _model(reader, header)
    else:
        _detector(reader, "detector/", header["detector"])
    return header | {"arrays": reader.finish()}


def _model(reader: _Reader, header: dict[str, Any]) -> None:
    kind, parameters = header["model"], header["parameters"]
    if kind not in _LEARNERS:
        raise ValueError(f"it holds an unknown model, {kind!r}")
    features, classes = len(header["columns"]), len(header["labels"])
    reader.take("", "u8", "seen learned")
    _scaler(reader, "scaler/", features)
    lags = 2 if kind == "stream" and parameters["latest_labels"] else 0
    _waiting(reader, {"ddd": 3, "diverse": 1}.get(kind, lags))
    _LEARNERS[kind](reader, parameters, features, classes)


def _scaler(reader: _Reader, level: str, features: int) -> None:
    names = "centre factor variance count latest usual_step steps strangeness"
    reader.take(level, "f8", names, features)


def _waiting(reader: _Reader, row_cache: int) -> None:
    level = "waiting/"
    reader.take(level, "u8", "expired replaced unknown")
    for _ in range(reader.whole(level + "rows")):
        features = reader.whole(level + "features")
        feature_cache = reader.whole(level + "feature_cache_size")
        class_cache = reader.whole(level + "class_cache_size")
        reader.take(level, "u8", "key_high key_low put_at")
        reader.take(level, "f8", "raw", features)
        reader.take(level, "f4", "scaled", features)
        reader.take(level, "f4", "feature_cache", feature_cache)
        reader.take(level, "f4", "class_cache", class_cache)
        reader.take(level, "f4", "row_cache", row_cache)


def _detector(reader: _Reader, level: str, detector: str | dict[str, Any]) -> None:
    name = detector if isinstance(detector, str) else detector["name"]
    if name == "adwin":
        reader.take(level, "u8", "since_check")
        reader.take(level, "f8", "mean squares")
        for _ in range(48):
            reader.take(level, "f8", "sums", reader.whole(level + "buckets"))
    elif name == "ddm":
        reader.take(level, "u8", "rows errors")
        reader.take(level, "u1", "has_lowest")
        reader.take(level, "f8", "lowest_rate lowest_spread")
    else:
        reader.take(level, "u8", "rows errors gap")
        reader.take(level, "f8", "mean squares widest")
        reader.take(level, "u1", "warning")


def _stream(reader: _Reader, parameters: dict[str, Any], features: int, classes: int) -> None:
    def network(level: str) -> None:
        reader.take(level, "f4", "from_features", features * 2 * 32)
        reader.take(level, "f4", "from_labels", classes * 2 * 32 * bool(lagged))
        reader.take(level, "f4", "bias", 32)
        reader.take(level, "f4", "to_classes", classes * 32)

    def rows_within(budget: int, fewest: int, most: int) -> int:
        while most > fewest and most * room > budget:
            most //= 2
        return most

    lagged, step = parameters["latest_labels"], 8
    while 8 * step < features:
        step *= 2
    room = max(step, -(-features // step) * step)

    reader.take("learner/", "u8", "seed random updates")
    reader.take("learner/", "f4", "mean_weight")
    reader.take("learner/", "u4", "latest_labels", 2)
    reader.take("learner/", "f4", "class_mass", classes)
    reader.take("learner/inputs/", "u8", "rows")
    _scaler(reader, "learner/inputs/root_scaler/", features)
    names = "negative_share missing_share recent_mean recent_deviation"
    reader.take("learner/inputs/", "f4", names, features)

    reader.capacity("learner/networks/units", 32)
    for name in ("quick", "nimble", "steady", "averaged"):
        network(f"learner/networks/{name}/")
    _neighbours(reader, "learner/short_neighbours/", 128, 2 * features)
    capacity = rows_within(2**17, 256, 2048 if room > 8 else 1024)
    _neighbours(reader, "learner/long_neighbours/", capacity, features)
    reader.capacity("learner/vote/capacity", 8)
    reader.take("learner/vote/", "f4", "weights", 8)
    reader.take("learner/vote/", "f4", "gradient_energy")

    level = "learner/networks/archive/"
    reader.capacity(level + "capacity", 8)
    reader.take(level, "f4", "evidence")
    reader.take(level, "u8", "concept_rows suspect_rows trial_rows")
    archived = reader.whole(level + "count")
    reader.take(level, "u1", "last_is_present")
    reader.take(level, "f4", "leads", archived)
    for _ in range(archived):
        network(level)

    level = "learner/networks/replay/"
    reader.capacity(level + "capacity", rows_within(2**20, 64, 8192))
    fields = [
        ("inputs", "f4", 2 * features),
        ("latest_labels", "u4", 2),
        ("labels", "u4", 1),
        ("weights", "f4", 1),
        ("energies", "f4", 1),
    ]
    reader.records(level, reader.whole(level + "count"), fields)


def _neighbours(reader: _Reader, level: str, capacity: int, dimensions: int) -> None:
    reader.capacity(level + "capacity", capacity)
    reader.capacity(level + "block", 128)
    count = reader.whole(level + "count")
    reader.take(level, "u8", "next")
    reader.take(level, "f4", "relevance", dimensions)
    reader.take(level, "f4", "weights", count)
    reader.take(level, "u4", "labels", count)
    reader.take(level, "u1", "points", count * ((dimensions + 1) // 2) * 4)


def _weights_in(inputs: int, parameters: dict[str, Any], classes: int) -> int:
    hidden = operator.index(parameters["hidden"])
    return (inputs + 1) * hidden + (hidden + 1) * (classes if classes > 2 else 1)


def _network(reader: _Reader, parameters: dict[str, Any], features: int, classes: int) -> None:
    unit = 1
    while features > 64 and 16 * unit <= features:
        unit *= 2
    inputs = -(-features // unit) * unit
    size = _weights_in(inputs, parameters, classes)

    level = "learner/history/"
    reader.capacity(level + "capacity", parameters["window"])
    rows = reader.whole(level + "rows")
    reader.take(level, "u8", "next")
    reader.take(level, "u4", "labels", rows)
    reader.take(level, "f4", "weights", rows)
    reader.take(level, "f8", "raw", rows * inputs)

    level = "learner/objective/"
    reader.capacity(level + "block", 64)
    rows = reader.whole(level + "rows")
    reader.take(level, "f8", "penalty total_weight")
    reader.take(level, "u4", "order", rows)
    reader.take(level, "f4", "columns", rows * (inputs + 2))

    level, trainer = "learner/trainer/", parameters["trainer"]
    points, steps, scores = 1, 1, 2
    if trainer["name"].endswith("pso"):
        steps = scores = operator.index(trainer["particles"])
        points = 2 * steps
    reader.take(level, "f4", "best", size)
    reader.take(level, "f4", "points", points * size)
    reader.take(level, "f4", "steps", steps * size)
    reader.take(level, "f8", "best_value")
    reader.take(level, "f8", "scores", scores)
    reader.take(level, "u8", "random iterations")
    reader.take(level, "u1", "responding")
    reader.take(level, "u8", "slice")

    reader.take("learner/", "f8", "scaling served_scaling", 2 * inputs)
    reader.take("learner/", "f4", "served_weights", size)
    reader.take("learner/calibration/", "f8", "power curvature weight")
    reader.take("learner/", "u8", "rows loosening until_shift owed_slices")


def _diverse(reader: _Reader, parameters: dict[str, Any], features: int, _classes: int) -> None:
    reader.take("learner/", "u8", "random")
    batches = reader.whole("learner/batches")
    reader.take("learner/", "u8", "drifts diverse_left since_drift")
    if parameters["detector"] is not None:
        _detector(reader, "learner/detector/", parameters["detector"])

    level = "learner/batch/"
    reader.capacity(level + "capacity", parameters["batch"])
    filled = reader.whole(level + "filled")
    rows = parameters["batch"] if batches else filled
    reader.take(level, "u4", "labels", rows)
    reader.take(level, "f4", "weights", rows)
    reader.take(level, "f8", "raw", rows * features)

    level = "learner/archive/"
    for _ in range(reader.whole(level + "count")):
        reader.take(level, "u8", "batch era")
        if parameters["learner"] == "tree":
            _tree(reader, level)
        else:
            inputs, classes = reader.whole(level + "features"), reader.whole(level + "classes")
            reader.take(level, "f8", "centre factor", inputs)
            reader.take(level, "f4", "weights", _weights_in(inputs, parameters, classes))
    reader.take("learner/", "u4", "serving", reader.whole("learner/serving_count"))


def _tree(reader: _Reader, level: str) -> None:
    for _ in range(reader.whole(level + "node_count")):
        shares = reader.whole(level + "share_count")
        if not shares:
            reader.take(level, "f8", "threshold")
            reader.take(level, "u4", "feature left")
            reader.take(level, "u1", "missing_right")
        for _ in range(shares):
            reader.take(level, "u4", "share_label")
            reader.take(level, "f4", "share_fraction")


def _ddd(reader: _Reader, parameters: dict[str, Any], features: int, classes: int) -> None:
    reader.take("learner/", "u8", "random")
    drifting = reader.whole("learner/drifting", "u1")
    reader.take("learner/", "u8", "rows")
    reader.take("learner/", "u8", "right", 3)
    _detector(reader, "learner/detector/", parameters["detector"])
    for bag in ("new_low", "old_low", "old_high", "new_high"):
        if drifting or bag.startswith("new"):
            reader.take(f"learner/{bag}/", "f4", "first_layer", (1 + features) * 16 * 16)
            reader.take(f"learner/{bag}/", "f4", "second_layer", classes * (1 + 16) * 16)


_LEARNERS = {"stream": _stream, "network": _network, "diverse": _diverse, "ddd": _ddd}
