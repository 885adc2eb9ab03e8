"""Brings older files up to date, so that the core knows only today's layout."""

from collections.abc import Callable
from typing import Any

from pydynnn._format import VERSION, Arrays
from pydynnn._migrations import version_1, version_2

# Each takes the dict of the version that it is listed under, and gives that of the next.
MIGRATIONS: dict[int, Callable[[dict[str, Any]], dict[str, Any]]] = {
    1: version_1.migrate,
    2: version_2.migrate,
}


def upgraded(version: int, saved: dict[str, Any]) -> tuple[dict[str, Any], Arrays]:
    """Turn what `_format.unpack` gave into today's header and arrays."""
    for older in range(version, VERSION):
        saved = MIGRATIONS[older](saved)
    return {key: value for key, value in saved.items() if key != "arrays"}, saved["arrays"]
