"""A study's folder: the settings it was made with, and every finished task."""

import io
import json
import platform
import sqlite3
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import pydynnn
from pydynnn import _core

Outcome = dict[str, NDArray[Any]]

_DATABASE = "tasks.sqlite"
_OUTPUTS = ("settings.json", "results.csv", "report.html")


def versions() -> dict[str, str]:
    """Describe the software and the machine, for the record."""
    libraries = {name: metadata.version(name) for name in ("numpy", "scipy", "matplotlib")}
    return {
        "pydynnn": pydynnn.__version__,
        "isa": _core.active_isa(),
        "python": platform.python_version(),
        **libraries,
        "platform": platform.platform(),
    }


def versions_line() -> str:
    return f"Made with {', '.join(f'{name} {version}' for name, version in versions().items())}."


class Store:
    """Finished tasks by name, each written in one transaction, so that a kill tears none.

    Outcomes are kept as arrays without pickle: opening a folder runs no code. With no folder,
    they are kept in memory.
    """

    def __init__(self, folder: Path | None, settings: Mapping[str, object]) -> None:
        wanted = json.dumps({**settings, "version": pydynnn.__version__})
        if folder is not None:
            _claim(folder)
        self._path = ":memory:" if folder is None else folder / _DATABASE
        try:
            self._database = sqlite3.connect(self._path, isolation_level=None, timeout=60)
        except sqlite3.Error as error:
            raise OSError(f"{self._path}: {error}") from error
        try:
            self._check_settings(wanted)
            if folder is not None:
                record = {"settings": json.loads(wanted), **self._versions()}
                (folder / "settings.json").write_text(json.dumps(record, indent=2) + "\n", "utf-8")
        except BaseException:
            self.close()
            raise

    def get(self, name: str) -> Outcome | None:
        """Return a task's outcome, or None if it has not finished."""
        found = self._execute("SELECT arrays FROM tasks WHERE name = ?", name)
        return dict(np.load(io.BytesIO(found[0][0]))) if found else None

    def put(self, name: str, outcome: Outcome) -> None:
        """Keep a task's outcome. A task that finishes twice is counted once."""
        packed = io.BytesIO()
        np.savez(packed, **outcome)  # type: ignore[arg-type]
        self._execute("INSERT OR IGNORE INTO tasks VALUES (?, ?)", name, packed.getvalue())

    def close(self) -> None:
        self._database.close()

    def _check_settings(self, wanted: str) -> None:
        self._execute("CREATE TABLE IF NOT EXISTS settings (id INTEGER PRIMARY KEY, json TEXT)")
        self._execute("CREATE TABLE IF NOT EXISTS tasks (name TEXT PRIMARY KEY, arrays BLOB)")
        self._execute("INSERT OR IGNORE INTO settings VALUES (1, ?)", wanted)
        old, new = json.loads(self._execute("SELECT json FROM settings")[0][0]), json.loads(wanted)
        # Compared as text, so that a NaN equals itself.
        changed = [key for key in new | old if json.dumps(old.get(key)) != json.dumps(new.get(key))]
        if changed:
            raise ValueError(
                f"{Path(self._path).parent} was made with other settings "
                f"({', '.join(changed)}; see its settings.json): use another folder"
            )

    def _versions(self) -> dict[str, object]:
        """Keep the versions of the first run on record, beside those of any that resumed it."""
        self._execute("CREATE TABLE IF NOT EXISTS versions (json TEXT UNIQUE)")
        self._execute("INSERT OR IGNORE INTO versions VALUES (?)", json.dumps(versions()))
        kept = self._execute("SELECT json FROM versions ORDER BY rowid")
        first, *later = (json.loads(text) for (text,) in kept)
        return {"versions": first} | ({"resumed_with": later} if later else {})

    def _execute(self, statement: str, *values: object) -> list[Any]:
        try:
            return self._database.execute(statement, values).fetchall()
        except sqlite3.Error as error:  # a full disk, or a file that is not a database
            raise OSError(f"{self._path}: {error}") from error


def _claim(folder: Path) -> None:
    """Make the folder, unless a study there would overwrite someone else's files."""
    folder.mkdir(parents=True, exist_ok=True)
    if (folder / _DATABASE).exists():
        return
    for name in _OUTPUTS:
        if (folder / name).exists():
            raise ValueError(f"{folder} already holds a {name}: use another folder")
