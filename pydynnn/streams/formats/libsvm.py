"""LIBSVM and SVMlight: a label, and then `index:value` for each feature that is not zero."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from pydynnn._table import Sparse, as_table
from pydynnn.streams._input import Input
from pydynnn.streams._options import Fix, Options, ReadError, shown
from pydynnn.streams.formats.base import BLOCK_BYTES, Block, Format, numbered

_NUMBER = r"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?|nan|inf)"
_ROW = re.compile(
    rf"\s*+(?:([^\s:#]++)(?:\s++|$))?(?:qid:\d++(?:\s++|$))?((?:\d{{1,15}}:{_NUMBER}(?:\s++|$))*+)",
    re.IGNORECASE | re.ASCII,
)
_LABELS = re.compile(rf"{_NUMBER}(?:,\d+)*")
_CLOCK = re.compile(r"\s*(?:\d\d?:\d\d\s*)*")
_JUDGED_LINES = 50


class Libsvm(Format):
    title = "LIBSVM"
    suffixes = (".svm", ".libsvm", ".svmlight")
    adds_columns = is_sparse = True

    @staticmethod
    def recognises(source: Input, options: Options) -> bool:
        """Most lines must fit, so that a bad one is reported as such. "1 12:30" is a table."""
        if options.separator or not _ROW.fullmatch(source.first_line("#").partition("#")[0]):
            return False
        uncommented = (line.partition("#")[0] for line in source.sample())
        lines = list(islice(filter(str.strip, uncommented), _JUDGED_LINES))
        rows = list(filter(None, map(_ROW.fullmatch, lines)))
        are_numbered = all(_LABELS.fullmatch(row[1] or "0") for row in rows)
        return 2 * len(rows) > len(lines) and any(
            row[2].count(":") > (not are_numbered) and not _CLOCK.fullmatch(row[2]) for row in rows
        )

    def __init__(self, source: Input, options: Options) -> None:
        super().__init__(source, options)
        named = options.ignore + options.categorical + options.numeric + options.keep
        if odd := {*named, *options.times, *options.weights} - {"label"}:
            raise ReadError(f"LIBSVM has no columns but 'label', so there is no {shown(min(odd))}")
        if options.label not in (None, -1, 0, "1", "label"):
            raise ReadError(f"LIBSVM's label comes first on each line, not in {options.label!r}")

    def blocks(self) -> Iterator[Block]:
        self.source.sample()
        for text, lines in self.source.pieces(BLOCK_BYTES):
            texts = numbered(re.sub("#.*", "", text), lines)
            if rows := {line: _row(text, line) for line, text in texts.items()}:
                labels, features = zip(*rows.values(), strict=True)
                table = as_table(self._sparse(features, [*rows]))
                yield Block({"label": list(labels)}, [*rows], sparse=table)

    def _sparse(self, features: tuple[str, ...], lines: list[int]) -> Sparse:
        counts = [text.count(":") for text in features]
        numbers = np.array(" ".join(features).replace(":", " ").split(), np.float64)
        indices, values = numbers[::2].astype(np.int64), numbers[1::2].copy()
        rows = np.repeat(np.arange(len(counts)), counts)
        if np.any((np.diff(indices) <= 0) & (np.diff(rows) == 0)):
            order = np.lexsort((indices, rows))
            indices, values = indices[order], values[order]
            if (twice := np.flatnonzero((np.diff(indices) == 0) & (np.diff(rows) == 0))).size:
                raise ReadError(f"line {lines[rows[twice[0]]]} has index {indices[twice[0]]} twice")
        gaps = [float(text) for text in self.options.missing if re.fullmatch(_NUMBER, text)]
        values[np.isin(values, gaps)] = np.nan
        return Sparse(np.append(0, np.cumsum(counts)), indices, values)


def _row(text: str, line: int) -> tuple[str, str]:
    row = _ROW.fullmatch(text)
    if row is None:
        start = _ROW.match(text)
        odd = re.split(r"\s", text[start.end() if start else 0 :], maxsplit=1, flags=re.ASCII)[0]
        cause = f"line {line}: {shown(odd)} is not LIBSVM's index:value"
        raise ReadError(cause, Fix("format", "csv", "if this is a table"))
    if "," in (row[1] or ""):
        raise ReadError(f"line {line} has several labels ({shown(row[1])}); a row can have one")
    return row[1] or "", row[2]
