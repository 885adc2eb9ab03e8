"""Weka's ARFF, with dense and sparse rows.

No library reads it as a stream and also takes dates, sparse rows and trailing commas.
"""

import re
from collections.abc import Iterator

from pydynnn.streams._input import Input
from pydynnn.streams._options import Options, ReadError, shown
from pydynnn.streams._spelling import BLANKS, Kind
from pydynnn.streams.formats import base
from pydynnn.streams.formats.base import BLOCK_BYTES, BLOCK_CELLS, Block, Declared, Format

# As in Weka, commas and white space both separate. The last choice is a quote left open.
_TOKEN = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|%.*|[^\s,{}'"][^\s,{}%]*+|[{}'"]"""
_NOT_PLAIN = (*" \t\v\f\x1c\x1d\x1e\x1f", "'", '"', "%", "{", "}", ",,", ",\n", "\n,")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_JAVA_FIELD = re.compile(r"'([^']*)'|([A-Za-z])\2*|%")
# A SimpleDateFormat letter's strptime code, when it stands once, twice, three times, or more.
_STRPTIME_CODES = {"y": "YyYY", "M": "mmbB", "E": "aaaA", "S": "??ff", "%": "%"}
_STRPTIME_CODES |= {a: 4 * code for a, code in zip("dDHhmsazZX", "djHIMSpzzz", strict=True)}


class Arff(Format):
    title = "ARFF"
    suffixes = (".arff",)

    @staticmethod
    def recognises(source: Input, options: Options) -> bool:
        return source.first_line("%").lower().startswith(("@relation", "@attribute"))

    def __init__(self, source: Input, options: Options) -> None:
        super().__init__(source, options)
        self._token = re.compile(_TOKEN)
        self._zero_row: list[str] = []  # what a sparse row means by leaving an attribute out
        names: list[str] = []
        while True:
            base.check_width(len(names))
            line, text = source.line, source.next_line()
            if text is None:
                raise ReadError("the ARFF header has no @data line")
            if text.lstrip().lower().startswith("@relation"):
                continue  # its name is free text, and of no use here
            tokens = self._tokens(text, line)
            if tokens[1:] and (len(tokens) < 3 or (tokens[2] == "{" and tokens[-1] != "}")):
                # Weka would stop here. A file that declares {5%,10%} means the % as text.
                self._token = re.compile(_TOKEN.replace("{}%]", "{}]"))
                tokens = self._tokens(text, line)
            if len(tokens) == 1 and tokens[0].lower() == "@data":
                break
            if len(tokens) > 2 and tokens[0].lower() == "@attribute":
                names.append(_unquote(tokens[1]))
                self.declared[names[-1]] = self._declare(tokens[2:], line)
            elif tokens:
                raise ReadError(f"line {line} is not an ARFF declaration: {shown(text)}")
        base.check_names(names)
        if not names:
            raise ReadError("the ARFF header declares no attribute")

    def _declare(self, tokens: list[str], line: int) -> Declared:
        kind, words = tokens[0].lower(), list(map(_unquote, tokens[1:]))
        is_number = kind.partition("[")[0] in ("numeric", "real", "integer")  # a range may follow
        levels = words[:-1] if kind == "{" and tokens[-1] == "}" else None
        self._zero_row.append(levels[0] if levels else "0" if is_number else "")
        if levels is not None or kind == "string":
            is_whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,14}", level) for level in levels or "?")
            gaps = BLANKS - set(levels or "?")  # in quotes, "?" is a value
            allowed = dict.fromkeys(map(str.strip, levels or ()))
            return Declared(Kind.CATEGORY, gaps=gaps, levels=allowed, whole=is_whole)
        if is_number or (kind == "date" and not words):
            return Declared(Kind.NUMBER if is_number else Kind.DATE, strict=True)
        if kind != "date":
            raise ReadError(f"line {line}: attributes of type {shown(kind)} cannot be read")
        pattern, title = _JAVA_FIELD.sub(_strptime_field, " ".join(words)), shown(" ".join(words))
        if "%?" in pattern:
            title = f"YYYY-MM-DD (its own {title} is not supported)"
        return Declared(Kind.DATE, date_format=(pattern,), date_title=title, strict=True)

    def blocks(self) -> Iterator[Block]:
        names, most = list(self.declared), max(1, BLOCK_CELLS // len(self.declared))
        # Where a quoted "?" is a value, only `_row` can tell it from a gap.
        marks = [*_NOT_PLAIN, *"?" * any("?" not in it.gaps for it in self.declared.values())]
        for text, lines in self.source.pieces(BLOCK_BYTES):
            if _is_plain(text, marks) and (block := base.split(text, lines, names, ",", ".")):
                yield block
                continue
            texts = list(base.numbered(text, lines).items())
            for start in range(0, len(texts), most):
                rows = {n: row for n, t in texts[start : start + most] if (row := self._row(t, n))}
                if rows:
                    columns = map(list, zip(*rows.values(), strict=True))
                    yield Block(dict(zip(names, columns, strict=True)), [*rows])

    def _tokens(self, text: str, line: int) -> list[str]:
        tokens = self._token.findall(text)
        if tokens and tokens[-1].startswith("%"):
            tokens.pop()
        if "'" in tokens or '"' in tokens:
            raise ReadError(f"line {line} has a quote that is never closed")
        return tokens

    def _row(self, text: str, line: int) -> list[str]:
        tokens, width = self._tokens(text, line), len(self.declared)
        if "{" in tokens[1:]:
            raise ReadError(f"line {line} gives its row a weight, which cannot be read")
        if tokens[:1] != ["{"]:
            if len(tokens) not in (0, width):
                raise ReadError(f"line {line} has {len(tokens)} values for {width} attributes")
            return ["" if token == "?" else _unquote(token) for token in tokens]
        if tokens[-1] != "}" or len(tokens) % 2 or "}" in tokens[:-1]:
            raise ReadError(f"line {line} is not a sparse row of the form {{index value, ...}}")
        row, seen = self._zero_row.copy(), set()
        for key, value in zip(tokens[1:-1:2], tokens[2:-1:2], strict=True):
            index = int(key) if key.isdecimal() and len(key) < 10 else width
            if index >= width or index in seen:
                raise ReadError(f"line {line}: {shown(key)} is repeated, or no attribute's index")
            seen.add(index)
            row[index] = "" if value == "?" else _unquote(value)
        return row


def _is_plain(text: str, marks: list[str]) -> bool:
    """Whether commas alone separate the values, so that `split` agrees with `_TOKEN`."""
    if text.startswith(",") or any(mark in text for mark in marks):
        return False
    return text.isascii() or not re.search(r"[^\S\n]", text)


def _unquote(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPED.get(escape[1], escape[1]), token[1:-1])


def _strptime_field(field: re.Match[str]) -> str:
    if field[1] is not None:
        return field[1].replace("%", "%%") or "'"
    return "%" + _STRPTIME_CODES.get(field[0][0], "????")[min(len(field[0]), 4) - 1]
