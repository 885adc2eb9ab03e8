"""Names for a study's data and code, and descriptions by which a change in either is noticed."""

import hashlib
import inspect
import re
from collections import Counter
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from numpy.typing import NDArray

__all__ = ["by_name", "describe", "digest", "name_of"]

_Named = TypeVar("_Named")


def name_of(thing: object) -> str:
    """Return the label of something that was given none."""
    if isinstance(thing, partial):
        return name_of(thing.func)
    return thing if isinstance(thing, str) else getattr(thing, "__name__", type(thing).__name__)


def by_name(kind: str, named: list[tuple[str, _Named]]) -> dict[str, _Named]:
    """Make a dict of at least one thing, and refuse a name that is used twice."""
    if not named:
        raise ValueError(f"give at least one {kind}")
    for name, count in Counter(name for name, _ in named).items():
        if count > 1:
            raise ValueError(f"two {kind}s are called {name!r}: give each a name of its own")
    return dict(named)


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
    text = repr(thing)
    if text == object.__repr__(thing):  # which says nothing of its parameters
        text = f"{describe(type(thing))} {getattr(thing, '__dict__', '')}"
    return " ".join(re.sub(r" at 0x[0-9a-fA-F]+", "", text).split())
