"""Descriptions of data and code for a study's settings, so that a change in either is noticed."""

import hashlib
import inspect
import re
from contextlib import suppress
from functools import partial
from typing import Any

from numpy.typing import NDArray

__all__ = ["describe", "digest"]


def digest(*arrays: NDArray[Any]) -> str:
    """Return a short hash of the arrays' shapes and values."""
    hashed = hashlib.sha256()
    for array in arrays:
        hashed.update(repr(array.shape).encode())
        hashed.update(repr(array.tolist()).encode() if array.dtype.hasobject else array.tobytes())
    return hashed.hexdigest()[:16]


def describe(thing: object) -> str:
    """Describe an object by its repr, and a function or class by its name and its source's hash.

    Source that cannot be found, and whatever the source refers to, goes unnoticed.
    """
    if isinstance(thing, partial):
        arguments = [*map(describe, thing.args)]
        arguments += [f"{name}={describe(value)}" for name, value in thing.keywords.items()]
        return f"{describe(thing.func)}({', '.join(arguments)})"
    if inspect.isclass(thing) or inspect.isfunction(thing):
        with suppress(OSError, TypeError):
            source = inspect.getsource(thing).encode()
            return f"{thing.__qualname__} [{hashlib.sha256(source).hexdigest()[:16]}]"
    return " ".join(re.sub(r" at 0x[0-9a-fA-F]+", "", repr(thing)).split())
