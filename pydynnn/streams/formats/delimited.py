"""CSV and its relatives. Arrow splits regular blocks, and Python's `csv` takes the odd ones."""

import csv
from collections.abc import Iterator

import numpy as np

from pydynnn._columns import Texts, cells_of
from pydynnn.streams._cells import Kind, looks_like
from pydynnn.streams._columns import Cells
from pydynnn.streams._input import Input
from pydynnn.streams._options import Fix, Options, ReadError, shown
from pydynnn.streams.formats.base import BLOCK_BYTES, Block, Format, check_names
from pydynnn.streams.formats.dialect import Record, is_comment
from pydynnn.streams.formats.layout import find_layout

_SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}


class Delimited(Format):
    title = "CSV"
    suffixes = (".csv", ".tsv")

    def __init__(self, source: Input, options: Options) -> None:
        super().__init__(source, options)
        self._dialect, self._top, header, self._width, self.decimal, notes = find_layout(
            source, options
        )
        self.named = bool(header)
        source.skip(self._top.line - source.line)
        self._header = [name.casefold() for name in header if name]
        self._header_words = set(self._header)
        self._names = [
            name or f"column{n}" for n, name in enumerate(header or [""] * self._width, 1)
        ]
        self._names[0] = self._names[0].removeprefix("# ")  # as numpy.savetxt writes a header
        check_names(self._names)
        # pandas and R write their row index first, and give it no name.
        self._first_column = 1 if self.named and not header[0] and self._width > 1 else 0
        separator = self._dialect.separator
        self.notes = [
            f"separated by {_SEPARATOR_NAMES.get(separator, shown(separator))}",
            f"header on line {self._top.line}" if self.named else "no header",
            *notes,
            *["unnamed row index ignored"] * self._first_column,
        ]
        if self.named:
            self._parse(self._dialect.plain(f"{source.next_line()}\n"), self._top.line)

    def blocks(self) -> Iterator[Block]:
        # Each column has a cost for each block, so wider files get larger ones.
        size = BLOCK_BYTES * min(1 + self._width // 6, 4) + 64 * self._width
        while (taken := self.source.take(size))[0]:
            text, lines = self._dialect.plain(taken[0]), list[int]()
            columns = self._split_regular(text, len(taken[1]))
            if columns is None:
                rows = list(filter(self._is_row, self._parse(text, taken[1].start)))
                lines = [row.line for row in rows]
                columns = list(map(list, zip(*(row.cells for row in rows), strict=False)))
            if named := list(zip(self._names, columns, strict=False)):
                yield Block(dict(named[self._first_column :]), lines or taken[1])

    def _split_regular(self, text: str, count: int) -> list[Cells] | None:
        """Split lines that are all ordinary rows; else return None."""
        width, dialect, first = self._width, self._dialect, text[: text.index("\n")]
        if dialect.is_spaced(text):
            return None
        # A repeated header must fail to parse as a number, or stay text for the check below.
        if self.named and looks_like(self._names[-1]) is not Kind.CATEGORY:
            self.plain.pop(self._names[-1], None)
        spare = 0 if '"' in first else min(first.count(dialect.separator) + 1 - width, width)
        columns = self.tokenize(text, count, dialect.separator, self._names + [""] * spare)
        if columns is None or any(any(cells.values) for cells in columns[width:]):
            return None
        end = columns[width - 1]
        words = {cell.strip().casefold() for cell in end.values} if isinstance(end, Texts) else {}
        may_be_empty = "" in words if words else np.isnan(cells_of(end)).any()
        if may_be_empty and self._dialect.has_empty_row(text):
            return None
        is_open = isinstance(columns[-1], Texts) and columns[-1].values[-1].endswith("\n")
        return None if is_open or not self._header_words.isdisjoint(words) else columns

    def _parse(self, text: str, first_line: int) -> list[Record]:
        """Parse the lines just taken, and any more that their last quoted field runs on to."""
        lines = text.split("\n")[:-1]
        count, records, start = len(lines), [], 0

        def feed() -> Iterator[str]:
            yield from lines[:count]
            while (more := self.source.next_line()) is not None:
                lines.append(more)
                yield more

        parser = self._dialect.reader(feed(), self._dialect.is_spaced(text))
        try:
            while start < count:
                records.append(Record(first_line + start, cells := next(parser)))
                if parser.line_num > start + 1 or (cells and cells[-1].endswith("\n")):
                    self._check_quotes(lines[start : parser.line_num], first_line + start)
                start = parser.line_num
        except csv.Error as error:
            cause = f"has a quote that is never closed, or a huge field ({error})"
            raise ReadError(f"line {first_line + start} {cause}") from None
        return records

    def _check_quotes(self, spanned: list[str], line: int) -> None:
        """A stray quote must not swallow rows. Many programs never quote TSV, so two can, too."""
        list(self._dialect.reader(spanned, spaced=True, strict=True))
        tabs = {text.count("\t") for text in spanned if text}
        if self._dialect.separator == "\t" and tabs == {self._width - 1}:
            raise ReadError(
                f"line {line} has a quote that closes on line {line + len(spanned) - 1}, although "
                "each line looks like a row; remove the quotes, or write the file with quoting"
            )

    def _is_row(self, record: Record) -> bool:
        """Pass over empty lines, comments and the header of a joined file. Check the rest."""
        (line, cells), width = record, self._width
        if not any(map(str.strip, cells)):
            self.empty_rows += len(cells) > 1
            return False
        is_uneven = len(cells) < width or any(map(str.strip, cells[width:]))
        if is_uneven or cells[width - 1].strip().casefold() in self._header_words:
            words = [cell.strip().casefold() for cell in cells if cell.strip()]
            if words == self._header or (is_uneven and is_comment(cells, width)):
                return False
            if is_uneven:
                raise self._uneven(line, cells)
            if set(words) == self._header_words:
                raise ReadError(f"line {line} is another header, with the columns in a new order")
        return True

    def _uneven(self, line: int, cells: list[str]) -> ReadError:
        top, separator, fixes = self._top, self._dialect.separator, []
        if separator == "\t" and len(" ".join(cells).split()) == len(" ".join(top.cells).split()):
            fixes.append(Fix("separator", " ", "if any run of tabs or spaces is one separator"))
        elif line <= top.line + 2:
            fixes.append(Fix("skip", line - 1, "if the table starts there"))
            fixes.append(Fix("separator", "CHARACTER", f"if it is not {shown(separator)}"))
        fields = f"{len(cells)} field{'s' * (len(cells) != 1)}"
        return ReadError(f"line {line} has {fields}, but line {top.line} has {self._width}", *fixes)
