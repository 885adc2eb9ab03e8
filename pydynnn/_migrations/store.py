"""Version 3's waiting rows have a header each, its clock is a median, and it estimates delays."""

from typing import Any

import numpy as np

from pydynnn._format import Arrays

_OLD_MAX_WAITING = 100_000  # the default, which gives way to today's
_REPORTED, _SUPERSEDED = 1, 16  # flags, as in csrc/store/entry.h


def step(header: dict[str, Any], arrays: Arrays) -> None:
    header["early_labels"] = []
    header["untrained"] += ["clock/", "counts/", "delays/", "silence/", "waiting/"]
    if header["parameters"].get("max_waiting") == _OLD_MAX_WAITING:
        header["parameters"] = header["parameters"] | {"max_waiting": None}
    for path in "timed_out", "waiting/expired", "waiting/replaced", "waiting/unknown":
        if path in arrays:
            arrays["counts/" + path.removeprefix("waiting/")] = arrays.pop(path)

    arrays.pop("clock/behind", None)
    set_back = arrays.pop("clock/set_back", np.zeros(1))
    if "clock/now" in arrays:
        arrays |= {"clock/latest": arrays["clock/now"], "clock/confirmed": arrays["seen"]}
    arrays["waiting/entries"] = arrays.pop("waiting/rows")
    if rows := len(arrays.get("waiting/put_at", ())):
        _fill_in_version_1(arrays, rows)
        _add_headers(arrays, rows)
        arrays["waiting/arrival"] = arrays["waiting/arrival"] - set_back
        if header["parameters"].get("default_label") is not None:
            _count_arrivals(arrays, header["parameters"]["timeout"])


def _fill_in_version_1(arrays: Arrays, rows: int) -> None:
    """Its rows had no tokens, times or answers, and all had a row cache of one size."""
    absent = {
        "row_cache_size": np.full(rows, len(arrays.get("waiting/row_cache", ())) // rows, "u8"),
        **dict.fromkeys(("field_cache_size", "token_count", "output_count"), np.zeros(rows, "u8")),
        **dict.fromkeys(("arrival", "time"), np.full(rows, np.nan)),
        "predicted_label": np.zeros(4 * rows, "u1"),
        "has_key": np.ones(rows, "u1"),
        "is_reported": np.zeros(rows, "u1"),
    }
    for name, values in absent.items():
        arrays.setdefault(f"waiting/{name}", values)


def _add_headers(arrays: Arrays, rows: int) -> None:
    reported, has_key = arrays.pop("waiting/is_reported") > 0, arrays.pop("waiting/has_key") > 0
    outcome, weight = np.zeros(rows), np.zeros(rows, "f4")
    label, value = (arrays.pop(f"waiting/reported_{n}", np.zeros(0)) for n in ("label", "value"))
    outcome[reported] = label + value  # one of the two is 0
    weight[reported] = arrays.pop("waiting/reported_weight", np.zeros(0))
    new = {
        **dict.fromkeys(("queue", "halvings", "delay_bin"), np.zeros(rows, "u1")),
        **dict.fromkeys(("given_time", "reported_after"), np.full(rows, np.nan)),
        "flags": (_REPORTED * reported + _SUPERSEDED * ~has_key).astype("u1"),
        "outcome": outcome,
        "weight": weight,
        "fingerprint": np.zeros(4 * rows, "u1"),
        "surge": np.zeros(2 * rows, "f4"),
    }
    arrays |= {f"waiting/{name}": values for name, values in new.items()}


def _count_arrivals(arrays: Arrays, timeout: float) -> None:
    """Say how old the waiting rows are, or their reports would seem to come from no rows."""
    arrivals = np.sort(arrays["waiting/arrival"])
    times = np.unique(np.quantile(arrivals, np.linspace(0, 1, 64)))
    bins = np.arange(113)
    edges = (2.0 ** (bins // 4) * (1 + bins % 4 / 4) - 1) * timeout / (2**28 - 1)
    reached = arrays["clock/now"] - (edges[:-1] + edges[1:]) / 2
    totals = np.searchsorted(arrivals, times, "right")
    rows = np.concatenate([[len(arrivals)], totals, np.interp(reached, times, totals, left=0)])
    new = {
        "points": np.array([len(times)], "u8"),
        "times": times,
        "rows": rows,
        "reports": 0 * rows,
    }
    arrays |= {f"silence/{name}": values for name, values in new.items()}
