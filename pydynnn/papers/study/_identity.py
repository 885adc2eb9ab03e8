"""Names for a study's data and code, and descriptions by which a change in either is noticed."""

import hashlib
import inspect
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from os import PathLike
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

_Named = TypeVar("_Named")


def name_of(thing: object) -> str:
    """Return a default label for a learner, a stream or a trainer."""
    if isinstance(thing, partial):
        return name_of(thing.func)
    if isinstance(thing, str | PathLike):
        return str(thing)
    return getattr(thing, "__name__", type(thing).__name__)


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


def describe(thing: object, _within: tuple[int, ...] = ()) -> str:
    """Describe an object by its repr, and a function or class by its name and a hash of its code.

    The hash covers defaults, closures and class attributes, but no global that the code refers to.
    """
    if id(thing) in _within:  # as in a method that calls super(), or a recursive closure
        return "..."
    inner = partial(describe, _within=(*_within, id(thing)))
    if isinstance(thing, partial):
        arguments = [*map(inner, thing.args)]
        arguments += [f"{name}={inner(value)}" for name, value in thing.keywords.items()]
        return f"{inner(thing.func)}({', '.join(arguments)})"
    if inspect.isclass(thing) or inspect.isfunction(thing) or inspect.iscode(thing):
        hashed = hashlib.sha256("\n".join(map(inner, _parts(thing))).encode()).hexdigest()[:16]
        return f"{getattr(thing, '__qualname__', 'code')} [{hashed}]"
    if isinstance(thing, set | frozenset):  # whose order changes from process to process
        return f"{{{', '.join(sorted(map(inner, thing)))}}}"
    if isinstance(thing, np.ndarray):  # whose repr leaves values out
        return f"array [{digest(thing)}]"
    text = repr(thing)
    if text == object.__repr__(thing):  # which says nothing of its parameters
        text = f"{inner(type(thing))} {getattr(thing, '__dict__', '')}"
    return " ".join(re.sub(r" at 0x[0-9a-fA-F]+", "", text).split())


def _parts(thing: Any) -> Iterator[object]:
    """Yield what to hash. It uses bytecode, since a notebook's source may be missing or newer."""
    if inspect.iscode(thing):
        yield from (thing.co_code, thing.co_names, *thing.co_consts)
    elif inspect.isfunction(thing):
        yield from (thing.__code__, *(thing.__defaults__ or ()), thing.__kwdefaults__)
        yield from inspect.getclosurevars(thing).nonlocals.values()
    else:
        for base in thing.__mro__[:-1]:
            for name, member in vars(base).items():
                member = getattr(member, "__func__", None) or getattr(member, "fget", member)
                if inspect.isfunction(member) or not name.startswith(("__", "_abc_")):
                    yield from (name, member)
