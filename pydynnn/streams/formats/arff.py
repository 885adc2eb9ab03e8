"""Weka's ARFF, with dense and sparse rows.

No library reads it as a stream and also takes dates, sparse rows and trailing commas.
"""

import re
from collections.abc import Iterator, Sequence

from pydynnn.streams._cells import Kind
from pydynnn.streams._columns import Cells, Declared
from pydynnn.streams._input import Input
from pydynnn.streams._options import MAX_COLUMNS, Options, ReadError, listed, shown
from pydynnn.streams.formats.base import BLOCK_CELLS, Block, Format, check_names, split_plain

# As in Weka, commas and white space both separate. The last choice is a quote left open.
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|%.*|[^\s,{}'"][^\s,{}]*+|[{}'"]""")
_NOT_PLAIN = (" ", "\t", "'", '"', "%", "{", ",,")
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_JAVA_FIELD = re.compile(r"'([^']*)'|([A-Za-z])\2*|%")
_STRPTIME_FIELDS = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "EEEE": "%A", "EEE": "%a", "a": "%p"},
    **{"SSS": "%f", "Z": "%z", "X": "%z", "XX": "%z", "XXX": "%z", "%": "%%"},
    **{
        letter * count: f"%{code}"
        for letter, code in zip("MdHhms", "mdHIMS", strict=True)
        for count in (1, 2)
    },
}


class Arff(Format):
    title = "ARFF"
    suffixes = (".arff",)

    @staticmethod
    def recognises(source: Input) -> bool:
        if source.first_line().startswith(("%", "@")):
            return source.first_line("%").lower().startswith(("@relation", "@attribute"))
        return False

    def __init__(self, source: Input, options: Options) -> None:
        super().__init__(source, options)
        names: list[str] = []
        while len(names) <= MAX_COLUMNS:
            line = source.line
            if not (lines := source.take(1)):
                raise ReadError("the ARFF header has no @data line")
            if lines[0].lstrip().lower().startswith("@relation"):
                continue  # its name is free text, and of no use here
            tokens = _tokens(lines[0], line)
            keyword = tokens[0].lower() if tokens else ""
            if keyword == "@data" and len(tokens) == 1:
                break
            if keyword == "@attribute" and len(tokens) > 2:
                names.append(_unquote(tokens[1]))
                self.declared[names[-1]] = _declaration(tokens[2:], line)
            elif tokens:
                raise ReadError(f"line {line} is not an ARFF declaration: {shown(lines[0])}")
        check_names(names)
        if not names:
            raise ReadError("the ARFF header declares no attribute")
        self._zero_row = [_zero(declared) for declared in self.declared.values()]
        self._levels = {
            name: {*declared.levels, "?", *options.missing}
            for name, declared in self.declared.items()
            if declared.levels
        }

    def blocks(self) -> Iterator[Block]:
        while lines := self.source.take(max(1, BLOCK_CELLS // len(self.declared))):
            positions: Sequence[int] = range(self.source.line - len(lines), self.source.line)
            columns: Sequence[Cells] | None = self._split_plain(lines)
            if columns is None:
                rows = {
                    line: self._row(tokens, line)
                    for line, text in zip(positions, lines, strict=True)
                    if (tokens := _tokens(text, line))
                }
                if not rows:
                    continue
                positions, columns = list(rows), list(zip(*rows.values(), strict=True))
            named = dict(zip(self.declared, columns, strict=True))
            for name, levels in self._levels.items():
                if not levels.issuperset(named[name]):
                    raise self._undeclared(name, named[name], positions)
            yield Block(named, positions)

    def _split_plain(self, lines: list[str]) -> list[Cells] | None:
        text = f",{','.join(lines)},"
        if any(mark in text for mark in _NOT_PLAIN):
            return None
        numeric = [name in self.plain and name not in self._levels for name in self.declared]
        return split_plain(lines, ",", numeric)

    def _row(self, tokens: list[str], line: int) -> list[str]:
        if "{" in tokens[1:]:
            raise ReadError(f"line {line} gives its row a weight, which cannot be read")
        if tokens[0] == "{":
            return self._sparse_row(tokens, line)
        if len(tokens) != len(self.declared):
            raise ReadError(
                f"line {line} has {len(tokens)} values, "
                f"but the header declares {len(self.declared)} attributes"
            )
        return list(map(_unquote, tokens))

    def _sparse_row(self, tokens: list[str], line: int) -> list[str]:
        if tokens[-1] != "}" or len(tokens) % 2 or "}" in tokens[:-1]:
            raise ReadError(f"line {line} is not a sparse row of the form {{index value, ...}}")
        row, seen = self._zero_row.copy(), set()
        for text, value in zip(tokens[1:-1:2], tokens[2:-1:2], strict=True):
            index = int(text) if text.isdecimal() and len(text) < 10 else len(row)
            if index >= len(row) or index in seen:
                raise ReadError(
                    f"line {line}: {shown(text)} is repeated, or is no attribute's index"
                )
            seen.add(index)
            row[index] = _unquote(value)
        return row

    def _undeclared(self, name: str, cells: Cells, positions: Sequence[int]) -> ReadError:
        index = next(i for i, cell in enumerate(cells) if cell not in self._levels[name])
        return ReadError(
            f"line {positions[index]}: {shown(cells[index])} is not among the values that the "
            f"header declares for {shown(name)} ({listed(self.declared[name].levels, 6)})"
        )


def _tokens(text: str, line: int) -> list[str]:
    tokens = _TOKEN.findall(text)
    if tokens and tokens[-1].startswith("%"):
        tokens.pop()
    if "'" in tokens or '"' in tokens:
        raise ReadError(f"line {line} has a quote that is never closed")
    return tokens


def _unquote(token: str) -> str:
    if token[0] not in "'\"":
        return token
    if "\\" not in token:
        return token[1:-1]
    return _ESCAPE.sub(lambda escape: _ESCAPED.get(escape[1], escape[1]), token[1:-1])


def _declaration(tokens: list[str], line: int) -> Declared:
    kind = tokens[0].lower()
    if kind == "{" and tokens[-1] == "}":
        return Declared(Kind.CATEGORY, levels=tuple(map(_unquote, tokens[1:-1])))
    if kind.partition("[")[0] in ("numeric", "real", "integer"):  # a range may follow
        return Declared(Kind.NUMBER)
    if kind == "string":
        return Declared(Kind.CATEGORY)
    if kind == "date":
        java_pattern = " ".join(map(_unquote, tokens[1:]))
        return Declared(Kind.DATE, date_format=_strptime_pattern(java_pattern))
    raise ReadError(f"line {line}: attributes of type {shown(' '.join(tokens))} cannot be read")


def _strptime_pattern(java_pattern: str) -> str | None:
    """Translate a SimpleDateFormat pattern. Without one, dates must be in ISO form."""

    def translate(field: re.Match[str]) -> str:
        return _STRPTIME_FIELDS[field[0]] if field[1] is None else field[1].replace("%", "%%")

    try:
        return _JAVA_FIELD.sub(translate, java_pattern) or None
    except KeyError:
        return None


def _zero(declared: Declared) -> str:
    """What a sparse row means by leaving an attribute out. Strings and dates become gaps."""
    if declared.levels:
        return declared.levels[0]
    return "0" if declared.kind is Kind.NUMBER else "?"
