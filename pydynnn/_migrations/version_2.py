"""From version 2 to version 3, in one step for each part of a model.

A step changes the header and the dict of arrays in place. For a part that old files lack, it adds
the part's path, such as "learner/history/", to `header["untrained"]`. Loading then takes each array
that is missing under that path from an untrained model of the same shape.
"""

from typing import Any

import numpy as np

from pydynnn._format import Arrays
from pydynnn._migrations import pool, store

_UNTRAINED = ("admission/", "scores/", "served/", "feature_drift/", "intervals/")
_CALENDAR = ("hour", "weekday")
_FLOATS_A_FIELD = 36
_OLD_SCORES = ("labels", "first", "second", "mean", "squared_deviations")
# The old ladder's shares of misses, and the new one's levels above the median.
_MISSES = np.array([0.95, 0.8, 0.65, 0.5, 0.35, 0.2, 0.1, 0.05, 0.025, 0.01, 0.003, 0.001])
_TAILS = np.array([0.325, 0.175, 0.1, 0.05, 0.025, 0.0125, 0.005, 0.0015, 0.0005])


def migrate(saved: dict[str, Any]) -> dict[str, Any]:
    if "model" not in saved:  # a drift detector, whose layout is the same
        return saved
    header, arrays = saved | {"untrained": list(_UNTRAINED)}, dict(saved["arrays"])
    if not any(path.startswith("screen/") for path in arrays):
        header["untrained"] += ["screen/"]
    if header["model"] == "ddd":  # it did not count its drifts
        arrays["learner/drifts"] = np.zeros(1, np.uint64)
    for step in STEPS:
        step(header, arrays)
    return header | {"arrays": arrays}


def _encoder(header: dict[str, Any], arrays: Arrays) -> None:
    """Gather the encoder's part of the header, and record how each column has been read."""
    had_tokens = header.pop("tokens", False)
    header.pop("first_format", None)
    columns, fields = header.pop("columns"), header.pop("fields", [])
    if had_tokens:
        columns = [[name, [part] if part in _CALENDAR else part] for name, part in columns]

    # Names may be lists, which no set can hold, so they are compared by their reprs.
    texts = [name for name, kind in fields if kind == "text"]
    texts += [name for name, part in columns if isinstance(part, str | int)]
    with_text = {repr(name): name for name in texts}
    counts = zip(columns, arrays.get("scaler/count", ()), strict=True)
    with_numbers = {repr(name) for (name, part), count in counts if part is None and count > 0}
    tags = [name for name, kind in fields if kind == "tags" and name != ["pydynnn", "tokens"]]
    header["encoder"] = {
        "layout": header.pop("layout"),
        "names": header.pop("names", []),
        "columns": columns,
        "fields": fields,
        "with_text": [*with_text.values(), *tags],
        # Earlier releases took every str as a category, such as "3.5" and "true".
        "as_written": [name for key, name in with_text.items() if key not in with_numbers],
        "folds": not had_tokens,
    }


def _monitoring(header: dict[str, Any], arrays: Arrays) -> None:
    """Bring the live scores and the feature drift up to date."""
    if "feature_drift/fields" in arrays:  # version 2 watched only the first 64
        lacking = max(0, len(header["encoder"]["fields"]) - 64) * _FLOATS_A_FIELD
        arrays["feature_drift/fields"] = np.pad(arrays["feature_drift/fields"], (0, lacking))
    if "scores/labels" in arrays:
        _spread_scores(arrays, regresses=header["model"].endswith("regressor"))


def _spread_scores(arrays: Arrays, regresses: bool) -> None:
    """Total the 21 old blocks of 50 labels, and spread that evenly over five new ones."""
    labels, first, second, means, deviations = (arrays.pop(f"scores/{n}") for n in _OLD_SCORES)
    newest = int(arrays["scores/newest"][0]) % len(labels)
    del arrays["scores/capacity"]
    share = np.ones(len(labels))
    share[(newest + 1) % len(labels)] = 1 - labels[newest] / 50
    count = share @ labels
    mean = share @ (labels * means) / (count or 1)
    totals = dict.fromkeys(("labels", "minority_labels", "weight"), count)
    totals["absolute" if regresses else "hits"] = share @ first
    totals["squared" if regresses else "log_loss"] = share @ second
    totals["squared_deviations"] = share @ (deviations + labels * (means - mean) ** 2)
    full = np.append(np.ones(5), 0)
    arrays |= {f"scores/{name}": full * total / 5 for name, total in totals.items()}
    arrays |= {"scores/mean": full * mean, "scores/newest": np.array([5], np.uint64)}


def _intervals(header: dict[str, Any], arrays: Arrays) -> None:
    """Give a regressor's intervals a quantile for each side."""
    if "intervals/offsets" not in arrays:
        return
    arrays["intervals/negative_for"] = arrays.pop("intervals/seen_negative").astype("u8") * 100_000
    old = np.maximum.accumulate(np.log(-np.log(_MISSES)) + arrays["intervals/offsets"])
    multiples = np.exp(np.interp(-2 * _TAILS, -_MISSES, old))
    upper = np.arcsinh(4 * multiples) - np.arcsinh(-4 * np.log(2 * _TAILS))
    arrays["intervals/offsets"] = np.concatenate([-upper[::-1], [0], upper]).astype(np.float32)


# The store's is last, since it reads the sizes of the waiting rows.
STEPS = [_encoder, pool.step, _monitoring, _intervals, store.step]
