"""Version 3 keeps a history of entities. An older model starts one now."""

from typing import Any

import numpy as np

from pydynnn._format import Arrays

_INPUTS = 128
_LEAST_BUDGET = 4_000_000


def step(header: dict[str, Any], arrays: Arrays) -> None:
    header["untrained"].append("learner/entities/")
    if header["model"] != "stream_regressor" or not header["encoder"]["fields"]:
        return
    if (header["parameters"].get("max_bytes") or _LEAST_BUDGET) >= _LEAST_BUDGET:
        # Its inputs go after those that the trees already know.
        added = sum(len(array) for name, array in arrays.items() if name.endswith("/positions"))
        first = len(header["encoder"]["columns"]) + added
        arrays["learner/entities/positions"] = np.arange(first, first + _INPUTS, dtype=np.uint32)
