"""Brings the live scores and the feature drift from version 2 to 3. `threshold` starts empty."""

from typing import Any

import numpy as np

from pydynnn._format import Arrays

_FLOATS_A_FIELD = 36
_OLD_SCORES = ("labels", "first", "second", "mean", "squared_deviations")


def step(header: dict[str, Any], arrays: Arrays) -> None:
    header["untrained"] += ["scores/", "served/", "feature_drift/"]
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
