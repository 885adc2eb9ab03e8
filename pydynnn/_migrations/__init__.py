"""Brings older files up to date, so that the core knows only today's layout."""

from typing import Any

from pydynnn._format import Arrays
from pydynnn._migrations import version_1, version_2

# Each takes the dict of one version, from 1 on, and gives that of the next.
MIGRATIONS = [version_1.migrate, version_2.migrate]


def upgraded(version: int, saved: dict[str, Any]) -> tuple[dict[str, Any], Arrays]:
    """Turn what `_format.unpack` gave into today's header and arrays."""
    for migrate in MIGRATIONS[version - 1 :]:
        saved = migrate(saved)
    return {key: value for key, value in saved.items() if key != "arrays"}, saved["arrays"]
