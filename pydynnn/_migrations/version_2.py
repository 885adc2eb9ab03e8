"""From version 2 to version 3, in one step for each part of a model.

A step changes the header and the dict of arrays in place. For a part that old files lack, it adds
the part's path, such as "learner/history/", to `header["untrained"]`. Loading then takes each array
that is missing under that path from an untrained model of the same shape.
"""

from collections.abc import Callable
from typing import Any

from pydynnn._format import Arrays
from pydynnn._migrations import (
    encoder,
    forecasts,
    history,
    monitoring,
    sparse_table,
    stages,
    store,
    trees,
)

STEPS: list[Callable[[dict[str, Any], Arrays], None]] = [
    stages.step,
    trees.step,
    encoder.step,
    history.step,
    monitoring.step,
    sparse_table.step,
    forecasts.step,
    store.step,  # last, since it reads the sizes of the waiting rows
]


def migrate(saved: dict[str, Any]) -> dict[str, Any]:
    if "model" not in saved:  # a drift detector, whose layout is the same
        return saved
    header: dict[str, Any] = {key: value for key, value in saved.items() if key != "arrays"} | {
        "untrained": []
    }
    arrays = dict(saved["arrays"])
    for step in STEPS:
        step(header, arrays)
    return header | {"arrays": arrays}
