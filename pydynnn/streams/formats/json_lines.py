"""JSON Lines: one object a line, whose keys may come and go."""

import json
from collections.abc import Iterator
from typing import Any

from pydynnn.streams._cells import Cell
from pydynnn.streams._input import Input
from pydynnn.streams._options import Fix, Options, ReadError, shown
from pydynnn.streams.formats.base import BLOCK_CELLS, Block, Format

_NESTED = {dict, list}


class JsonLines(Format):
    title = "JSON Lines"
    suffixes = (".jsonl", ".ndjson", ".json")
    adds_columns = True

    @staticmethod
    def recognises(source: Input) -> bool:
        return source.first_line().replace(" ", "").startswith(('{"', "{}", '[{"'))

    def __init__(self, source: Input, options: Options) -> None:
        super().__init__(source, options)
        self._last_keys: dict[str, int] = {}  # with the first line that ends in each

    def blocks(self) -> Iterator[Block]:
        self.source.sample()
        while lines := self.source.take():
            rows: dict[int, dict[str, Cell]] = {}
            names: dict[str, Cell] = {}
            for line, text in enumerate(lines, self.source.line - len(lines)):
                if text.strip():
                    row = rows[line] = _parse(text, line)
                    names.update(row)
                    if len(rows) * len(names) > BLOCK_CELLS:
                        yield self._block(rows, names)
                        rows, names = {}, {}
            if rows:
                yield self._block(rows, names)

    def _block(self, rows: dict[int, dict[str, Cell]], names: dict[str, Cell]) -> Block:
        if not self._last_keys:
            for line, row in rows.items():
                if row:
                    self._last_keys.setdefault(next(reversed(row)), line)
        return Block({name: [row.get(name) for row in rows.values()] for name in names}, list(rows))

    def last_column(self, names: list[str]) -> str:
        if len(self._last_keys) > 1:
            (key, line), (other_key, other_line) = list(self._last_keys.items())[:2]
            raise ReadError(
                f"line {line} ends with {shown(key)} but line {other_line} with "
                f"{shown(other_key)}, so the label is in doubt",
                Fix("label", "COLUMN"),
            )
        return next(iter(self._last_keys))


def _parse(text: str, line: int) -> dict[str, Cell]:
    try:
        row = json.loads(text)
        if not isinstance(row, dict):
            raise ReadError(f"line {line} is not a JSON object; each line must hold one")
        return row if _NESTED.isdisjoint(map(type, row.values())) else dict(_flatten(row, ""))
    except json.JSONDecodeError as error:
        cause = f"{error.msg} at character {error.colno}"
    except ReadError:
        raise
    except (RecursionError, ValueError):
        cause = "it is too deep, or a number too long"
    raise ReadError(f"line {line} is not one whole JSON object ({cause})")


def _flatten(value: dict[str, Any] | list[Any], prefix: str) -> Iterator[tuple[str, Cell]]:
    """Name nested values by their path: `a.b`, `a.0`."""
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if type(item) in _NESTED:
            yield from _flatten(item, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", item
