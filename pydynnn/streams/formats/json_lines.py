"""JSON Lines: one object a line, whose keys may come and go."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from pydynnn.streams._input import Input
from pydynnn.streams._options import Fix, Options, ReadError, shown
from pydynnn.streams.formats.base import BLOCK_BYTES, BLOCK_CELLS, Block, Cells, Format, numbered

_NESTED = {dict, list}
_MOST_DEPTH, _SPARE_KEYS = 32, 32
_START = re.compile(r'\{\s*(?:["}]|$)|\[\s*(?:\{\s*(?:"|$)|$)|\[\s*\[.*\]$')
# A list of rows under some key, or a first column that is a list or is keyed by row number.
_WHOLE_TABLE = re.compile(r'.*?": ?\[(?:\{"|\[[^[])|\{"[^"]*": ?(?:\{"0":.*\}|\[[^[]*\])\}$')


class JsonLines(Format):
    title = "JSON Lines"
    suffixes = (".jsonl", ".ndjson", ".json")
    adds_columns = True
    gaps = frozenset({""})

    @staticmethod
    def recognises(source: Input, options: Options) -> bool:
        return bool(_START.match(source.first_line()))

    def __init__(self, source: Input, options: Options) -> None:
        super().__init__(source, options)
        self._last_keys: dict[str, int] = {}  # with the first line that ends in each
        first, is_alone = source.first_line(), sum(map(bool, source.sample())) == 1
        is_table = is_alone and options.label is not None and _WHOLE_TABLE.match(first)
        if (is_table and not source.live) or first == "{" or first.startswith("["):
            raise ReadError(
                f"this is {'a JSON array' if first[0] == '[' else 'one JSON object'}, not JSON "
                f"Lines: line {source.line} is not a JSON object that holds one row; write one a "
                "line, as jq -c '.[]' or pandas' orient='records', lines=True do"
            )

    def blocks(self) -> Iterator[Block]:
        for text, lines in self.source.pieces(BLOCK_BYTES):
            texts, rows, names = numbered(text, lines), {}, set[str]()
            for line, row in zip(texts, self._rows(texts), strict=True):
                rows[line] = row
                names.update(row)
                if len(rows) * len(names) > BLOCK_CELLS or line == next(reversed(texts)):
                    yield self._block(rows, texts)
                    rows, names = {}, set()

    def _rows(self, texts: dict[int, str], **hooks: Any) -> list[dict[str, Any]]:
        decode, rows = json.JSONDecoder(**hooks).decode, []
        try:
            for line, text in texts.items():  # noqa: B007
                rows.append(decode(text))
                if type(rows[-1]) is not dict:
                    raise json.JSONDecodeError("Expecting an object", text, 0)
            return rows
        except json.JSONDecodeError as error:
            cause = f"{error.msg} at character {error.colno}"
        except (RecursionError, ValueError):
            cause = "it is too deep, or a number too long"
        raise ReadError(f"line {line} is not one whole JSON object ({cause})")

    def _block(self, rows: dict[int, Any], texts: dict[int, str]) -> Block:
        def spelled(name: str) -> Cells:
            again = self._rows({line: texts[line] for line in rows}, parse_float=str)
            cells = dict(_columns(again, "")).get(name, ())
            cells = cells.tolist() if isinstance(cells, np.ndarray) else cells
            return [json.dumps(cell) if type(cell) in _NESTED else cell for cell in cells]

        for line, row in () if self._last_keys else rows.items():
            if row:
                self._last_keys.setdefault(next(reversed(row)), line)
        return Block(dict(_columns([*rows.values()], "")), list(rows), spelled)

    def last_column(self, names: list[str]) -> str:
        ends = [(key, line) for key, line in self._last_keys.items() if key in names]
        if len(ends) > 1:
            cause = " but ".join(f"line {line} ends with {shown(key)}" for key, line in ends[:2])
            raise ReadError(f"{cause}, so the label is in doubt", Fix("label", "COLUMN"))
        return ends[0][0] if ends else names[-1]


def _columns(objects: list[dict[str, Any]], prefix: str, depth: int = 0) -> Iterator[Any]:
    """Yield each key's name and cells. Nested objects with mostly the same keys become columns
    such as "user.age", which options can name. A model reads the others whole, to the same end."""
    for key in dict.fromkeys(chain.from_iterable(objects)):
        cells = [each.get(key) for each in objects]
        types = set(map(type, cells)) - {type(None)}
        if types == {dict} and depth < _MOST_DEPTH:
            inner = [cell or {} for cell in cells]
            sizes = list(map(len, inner))
            if len(set().union(*inner)) <= 4 * sum(sizes) / len(sizes) + _SPARE_KEYS:
                yield from _columns(inner, f"{prefix}{key}.", depth + 1)
                continue
        are_numbers = types and types <= {int, float}
        if are_numbers and max(map(abs, filter(None, cells)), default=0) < 2**53:
            yield prefix + key, np.array(cells, float if None in cells else None)
        else:
            yield prefix + key, np.fromiter(cells, object, len(cells)) if types & _NESTED else cells
