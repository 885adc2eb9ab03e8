"""JSON Lines: one object a line, whose keys may come and go."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from pydynnn.streams._columns import Cells
from pydynnn.streams._input import Input
from pydynnn.streams._options import Fix, Options, ReadError, shown
from pydynnn.streams.formats.base import BLOCK_BYTES, BLOCK_CELLS, Block, Format
from pydynnn.streams.formats.foreign import refuse_whole_json

_NESTED = {dict, list}
_START = re.compile(r'\{\s*(?:["}]|$)|\[\s*(?:\{\s*(?:"|$)|$)|\[\s*\[.*\]$')
_MANY_KEYS = 256


class JsonLines(Format):
    title = "JSON Lines"
    suffixes = (".jsonl", ".ndjson", ".json")
    adds_columns = True

    @staticmethod
    def recognises(source: Input, options: Options) -> bool:
        return bool(_START.match(source.first_line()))

    def __init__(self, source: Input, options: Options) -> None:
        super().__init__(source, options)
        self._last_keys: dict[str, int] = {}  # with the first line that ends in each
        self._whole: dict[str, bool] = {}  # by path: whether a list or object stays in one cell
        refuse_whole_json(source, options)

    def blocks(self) -> Iterator[Block]:
        self.source.sample()
        while (taken := self.source.take(BLOCK_BYTES))[0]:
            texts = {
                n: t for t, n in zip(taken[0].split("\n"), taken[1], strict=False) if t.strip()
            }
            rows: dict[int, dict[str, Any]] = {}
            names: dict[str, Any] = {}
            for line, row in zip(texts, self._rows(texts), strict=True):
                rows[line] = row
                names.update(row)
                if len(rows) * len(names) > BLOCK_CELLS or line == next(reversed(texts)):
                    yield self._block(rows, names, texts)
                    rows, names = {}, {}

    def _rows(self, texts: dict[int, str], **hooks: Any) -> list[dict[str, Any]]:
        decode, rows = json.JSONDecoder(**hooks).decode, []
        try:
            for line, text in texts.items():  # noqa: B007
                rows.append(decode(text))
                if type(rows[-1]) is not dict:
                    raise json.JSONDecodeError("Expecting an object", text, 0)
            if _NESTED.isdisjoint(map(type, chain.from_iterable(map(dict.values, rows)))):
                return rows
            self._survey(rows, "")
            return [dict(self._flatten(row, "")) for row in rows]
        except json.JSONDecodeError as error:
            cause = f"{error.msg} at character {error.colno}"
        except (RecursionError, ValueError):
            cause = "it is too deep, or a number too long"
        raise ReadError(f"line {line} is not one whole JSON object ({cause})")

    def _survey(self, containers: list[Any], prefix: str) -> None:
        """Settle, for each path that is new, whether its values stay whole."""
        nested = defaultdict(list)
        for key, item in chain.from_iterable(map(_items, containers)):
            if type(item) in _NESTED and item:
                nested[f"{prefix}{key}"].append(item)
        for path, values in nested.items():
            if path not in self._whole:
                self._whole[path] = self._stays_whole(path, values)
            if not self._whole[path]:
                self._survey(values, f"{path}.")

    def _stays_whole(self, path: str, values: list[Any]) -> bool:
        """Tags and word counts do. Vectors and records become columns, named by their paths."""
        expected = self.options.expected
        if expected and (expected.version_1 or path in expected.tags):
            return not expected.version_1
        if all(type(value) is list for value in values):
            types = set(map(type, chain.from_iterable(values))) - {type(None)}
            are_ids = path in self.options.categorical or len(set(map(len, values))) > 1
            is_known = expected is not None and f"{path}.0" in expected.features
            return not is_known and (types == {str} or (types == {int} and are_ids))
        keys = {key for value in values for key, _ in _items(value)}
        return len(keys) > max(_MANY_KEYS, 4 * sum(map(len, values)) / len(values))

    def _flatten(self, container: Any, prefix: str) -> Iterator[tuple[str, Any]]:
        for key, item in _items(container):
            if type(item) in _NESTED and not self._whole.get(f"{prefix}{key}"):
                yield from self._flatten(item, f"{prefix}{key}.")
            else:
                yield f"{prefix}{key}", item

    def _block(self, rows: dict[int, Any], names: dict[str, Any], texts: dict[int, str]) -> Block:
        def spelled(name: str) -> Cells:
            again = self._rows({line: texts[line] for line in rows}, parse_float=str)
            cells = (row.get(name) for row in again)
            return [json.dumps(cell) if type(cell) in _NESTED else cell for cell in cells]

        if not self._last_keys:
            for line, row in rows.items():
                if row:
                    self._last_keys.setdefault(next(reversed(row)), line)
        columns: dict[str, Any] = {name: [row.get(name) for row in rows.values()] for name in names}
        for name in filter(self._whole.get, names):
            columns[name] = np.fromiter(columns[name], object, len(rows))
        return Block(columns, list(rows), spelled)

    def last_column(self, names: list[str]) -> str:
        ends = [(key, line) for key, line in self._last_keys.items() if key in names]
        if len(ends) > 1:
            cause = " but ".join(f"line {line} ends with {shown(key)}" for key, line in ends[:2])
            raise ReadError(f"{cause}, so the label is in doubt", Fix("label", "COLUMN"))
        return ends[0][0] if ends else names[-1]


def _items(container: Any) -> Any:
    return container.items() if type(container) is dict else enumerate(container)
