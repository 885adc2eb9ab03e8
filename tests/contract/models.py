"""The classifiers that the contract suite runs over, at sizes that keep it quick."""

from collections.abc import Callable
from typing import NamedTuple


class Entry(NamedTuple):
    make: Callable  # takes the shared parameters (seed, max_waiting, expire_after) as keywords
    recovery_rows: int  # after a change of unit, as docs/embedding.md states for these parameters


MODELS = {}
