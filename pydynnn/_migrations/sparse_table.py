"""The sparse models' state, from version 2 to version 3.

The priors became one array in the order of their sources, the table took a budget of bytes in place
of a count of slots, and the search for pairs is new. Every old term keeps its embedding.
"""

from typing import Any

import numpy as np

from pydynnn._format import Arrays

PATH = "learner/sparse/"
_FIRST_PRIOR = {"scales": [0.3, 0.1, 0.1, 0.03], "scale_energies": [1.0] * 4}
_PER_FIELD, _PER_COLUMN, _PAIRS, _MOST_COLUMNS = 5, 3, 6, 64


def step(header: dict[str, Any], arrays: Arrays) -> None:
    if f"{PATH}table/capacity" not in arrays:
        return
    del arrays[f"{PATH}table/capacity"]
    arrays[f"{PATH}table/budget"] = np.zeros(1)
    arrays[f"{PATH}table/spare_embeddings"] = np.zeros(1, np.uint64)
    arrays[f"{PATH}table/hand"] = np.zeros(1, np.uint64)
    if f"{PATH}table/hashes" in arrays:
        count = len(arrays[f"{PATH}table/hashes"])
        arrays[f"{PATH}table/embedded"] = np.ones(count, np.uint8)
        arrays[f"{PATH}table/parents"] = np.zeros(count, np.uint32)
    header["untrained"].append(f"{PATH}pairs/")

    columns = min(len(header["encoder"]["columns"]), _MOST_COLUMNS)
    for name, first in _FIRST_PRIOR.items():
        old = arrays[PATH + name].reshape(-1, 4)
        constant, by_column, by_field = np.split(old, [_PER_COLUMN, _PER_COLUMN * (1 + columns)])
        by_field = by_field.reshape(-1, _PER_FIELD, 4)  # the first is for tokens without a field
        fields = len(by_field) - 1
        features = np.tile(first, (max(fields, columns), _PER_FIELD + _PER_COLUMN, 1))
        features[:fields, :_PER_FIELD] = by_field[1:]
        features[:columns, _PER_FIELD:] = by_column.reshape(-1, _PER_COLUMN, 4)
        parts = constant[:2], np.tile(first, (_PAIRS, 1)), by_field[0], features
        arrays[PATH + name] = np.concatenate([part.ravel() for part in parts], dtype=np.float32)
