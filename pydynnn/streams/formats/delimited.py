"""CSV and its relatives, with any separator."""

import csv
from collections.abc import Iterator, Sequence

from pydynnn.streams._cells import Kind, looks_like
from pydynnn.streams._columns import Cells
from pydynnn.streams._input import Input
from pydynnn.streams._options import Fix, Options, ReadError, shown
from pydynnn.streams.formats.base import Block, Format, check_names, split_plain
from pydynnn.streams.formats.layout import Layout, Record, find_layout, is_comment, reader

_SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}


class Delimited(Format):
    title = "CSV"
    suffixes = (".csv", ".tsv")

    def __init__(self, source: Input, options: Options) -> None:
        super().__init__(source, options)
        layout = self._layout = self._find_layout()
        self.named = layout.header is not None
        self.decimal = layout.decimal
        source.skip(layout.first_line - source.line)
        header = layout.header or [""] * layout.width
        self._names = [name or f"column{number}" for number, name in enumerate(header, 1)]
        self._names[0] = self._names[0].removeprefix("# ")  # as numpy.savetxt writes a header
        check_names(self._names)
        # pandas and R write their row index first, and give it no name.
        self._first_column = 1 if self.named and not header[0] and layout.width > 1 else 0
        self._header_words = {name.casefold() for name in header if name}
        if self.named:
            self._parse(source.take(1))

        separator = _SEPARATOR_NAMES.get(layout.separator, shown(layout.separator))
        self.notes.append(f"separated by {separator}")
        self.notes.append(f"header on line {layout.first_line}" if self.named else "no header")
        if layout.has_title:
            self.notes.append("title skipped")
        if self._first_column:
            self.notes.append("unnamed row index ignored")
        if self.decimal:
            self.notes.append("decimal commas")

    def _find_layout(self) -> Layout:
        lines, ended = self.source.sample(), False
        while True:
            wait = not ended and len(lines) < 100_000
            if layout := find_layout(lines, self.source.line, self.options, wait):
                return layout
            more = self.source.ahead(len(lines) + 1)
            lines, ended = more, len(more) == len(lines)

    def blocks(self) -> Iterator[Block]:
        while lines := self.source.take():
            positions: Sequence[int] = range(self.source.line - len(lines), self.source.line)
            columns: Sequence[Cells] | None = self._split_plain(lines)
            if columns is None:
                rows = [row for row in self._parse(lines) if self._is_row(row)]
                if not rows:
                    continue
                positions = [row.line for row in rows]
                columns = list(zip(*(row.cells for row in rows), strict=False))
            named = list(zip(self._names, columns, strict=False))
            yield Block(dict(named[self._first_column :]), positions)

    def _split_plain(self, lines: list[str]) -> list[Cells] | None:
        """Split lines that are all ordinary rows without quotes; else return None."""
        separator, width = self._layout.separator, self._layout.width
        if separator == " " or '"' in "".join(lines):
            return None
        spare = [False] * (lines[0].count(separator) + 1 - width)
        numeric = [name in self.plain for name in self._names]
        # A repeated header must fail to parse as a number, or stay text for the check below.
        numeric[-1] &= looks_like(self._names[-1]) is Kind.CATEGORY
        columns = split_plain(lines, separator, numeric + spare)
        if columns is None or any(map(any, columns[width:])):
            return None
        if isinstance(columns[width - 1], list):
            words = {str(cell).strip().casefold() for cell in set(columns[width - 1])}
            has_empty_row = "" in words and not all(
                line.replace(separator, "").strip() for line in lines
            )
            if has_empty_row or not self._header_words.isdisjoint(words):
                return None
        return columns

    def _parse(self, lines: list[str]) -> list[Record]:
        """Parse the lines just taken, and any more that their last quoted field runs on to."""
        first_line, count = self.source.line - len(lines), len(lines)

        def feed() -> Iterator[str]:
            yield from lines[:count]
            while more := self.source.take(1):
                lines.extend(more)
                yield from more

        parser = reader(feed(), self._layout.separator)
        records, start = [], 0
        try:
            for cells in parser:
                if parser.line_num > start + 1 or (cells and cells[-1].endswith("\n")):
                    # The lenient parser lets a stray quote swallow the rows after it.
                    spanned = lines[start : parser.line_num]
                    list(reader(spanned, self._layout.separator, True))
                    self._check_not_rows(spanned, first_line + start)
                records.append(Record(first_line + start, cells))
                start = parser.line_num
                if start >= count:
                    break
        except csv.Error as error:
            raise ReadError(
                f"line {first_line + start} has a quote that is never closed, or a huge field "
                f"({error})"
            ) from None
        return records

    def _check_not_rows(self, spanned: list[str], line: int) -> None:
        """Many programs never quote TSV, so two quotes in its text can pass for one long field."""
        tabs = {text.count("\t") for text in spanned if text}
        if self._layout.separator == "\t" and tabs == {self._layout.width - 1}:
            raise ReadError(
                f"line {line} has a quote that closes on line {line + len(spanned) - 1}, although "
                "each line looks like a row; remove the quotes, or write the file with quoting"
            )

    def _is_row(self, record: Record) -> bool:
        """Pass over empty lines, comments and the header of a joined file. Check the rest."""
        line, cells = record
        width = self._layout.width
        if not any(map(str.strip, cells)):
            self.empty_rows += len(cells) > 1
            return False
        if len(cells) != width and (len(cells) < width or any(map(str.strip, cells[width:]))):
            if is_comment(cells, width):
                return False
            if self._repeats_header(cells):
                return False
            raise self._uneven(line, len(cells))
        if cells[width - 1].strip().casefold() in self._header_words:
            words = {cell.strip().casefold() for cell in cells} - {""}
            if words == self._header_words and not self._repeats_header(cells):
                raise ReadError(f"line {line} is another header, with the columns in a new order")
            return words != self._header_words
        return True

    def _repeats_header(self, cells: list[str]) -> bool:
        header = [name.casefold() for name in self._layout.header or () if name]
        return header == [cell.strip().casefold() for cell in cells if cell.strip()]

    def _uneven(self, line: int, fields: int) -> ReadError:
        layout = self._layout
        cause = (
            f"line {line} has {fields} field{'s' * (fields != 1)}, "
            f"but line {layout.first_line} has {layout.width}"
        )
        if line > layout.first_line + 2:
            return ReadError(cause)
        return ReadError(
            cause,
            Fix("skip", line - 1, "if the table starts there"),
            Fix("separator", "CHARACTER", f"if it is not {shown(layout.separator)}"),
        )
