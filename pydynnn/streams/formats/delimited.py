"""CSV and its relatives. Regular blocks are split in C, and Python's `csv` takes the odd ones."""

import csv
from collections.abc import Iterable, Iterator

from pydynnn._columns import Texts
from pydynnn.streams._input import Input
from pydynnn.streams._options import Fix, Options, ReadError, shown
from pydynnn.streams._spelling import MEASURES, looks_like
from pydynnn.streams.formats.base import BLOCK_BYTES, Block, Declared, Format, check_names, split
from pydynnn.streams.formats.dialect import Record, is_comment
from pydynnn.streams.formats.layout import Layout

_SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}
_FEW_VALUES = 1000


class Delimited(Format):
    title = "CSV"
    suffixes = (".csv", ".tsv")

    def __init__(self, source: Input, options: Options) -> None:
        super().__init__(source, options)
        self._layout = layout = Layout(source, options)
        self._dialect, self._width, header = layout.dialect, layout.width, layout.header
        self.decimal, self.named, self._short_rows = layout.decimal, bool(header), 0
        source.skip(layout.top.line - source.line)
        self._header, self._titles = _words(header), list(map(_words, layout.titles))
        self._header_words = {*layout.header_words, *_words(layout.header_words)}
        # A later line with so many of them is a header too.
        self._enough_words = max((len(layout.header_words) + 1) // 2, 1)
        self._names = [it or f"column{n}" for n, it in enumerate(header or [""] * self._width, 1)]
        self._names[0] = self._names[0].removeprefix("# ")  # as numpy.savetxt writes a header
        # pandas and R write their row index first, and give it no name. Only times are kept.
        self._first_column = int(self.named and not header[0] and self._width > 1)
        if self._first_column and layout.starts_with_times and "time" not in header:
            self._first_column, self._names[0] = 0, "time"
            self.declared["time"] = Declared(is_time=True)
        check_names(self._names)
        separator = self._dialect.separator
        self.notes = [
            f"separated by {_SEPARATOR_NAMES.get(separator, shown(separator))}",
            f"header on line {layout.top.line}" if self.named else "no header",
            *["title skipped"] * bool(self._titles),
            *["single quotes"] * self._dialect.single_quotes,
            *["decimal commas"] * bool(self.decimal),
            *["unnamed row index ignored"] * self._first_column,
        ]
        self._header_line = self._dialect.plain(f"{source.next_line()}\n") if self.named else "\0"
        if self.named:
            self._parse(self._header_line, layout.top.line)

    def blocks(self) -> Iterator[Block]:
        # Each column has a cost for each block, so wider files get larger ones.
        size = BLOCK_BYTES * min(1 + self._width // 6, 4) + 64 * self._width
        for given, lines in self.source.pieces(size):
            text = self._dialect.plain(given)
            if (block := self._split_regular(text, lines)) is None:
                rows = self._rows(self._parse(text, lines.start))
                columns = map(list, zip(*(row.cells for row in rows), strict=False))
                block = Block(dict(zip(self._names, columns, strict=False)), [n for n, _ in rows])
            if block.positions:
                names = self._names[self._first_column :]
                yield block._replace(columns={name: block.columns[name] for name in names})

    def _split_regular(self, text: str, lines: range) -> Block | None:
        """Split lines that are all ordinary rows, or give None."""
        separator, first = self._dialect.separator, text[: text.index("\n")]
        if not self._header_words and self._header_line in text:
            return None
        # Lines may end in a separator. No real column has a NUL in its name.
        spare = ["\0"] * (first.count(separator) == self._width and first.endswith(separator))
        decimal = self.options.decimal or self.decimal or "."
        block = split(text, lines, self._names + spare, separator, decimal)
        if block is None or any(getattr(block.columns[n], "values", 0) != [""] for n in spare):
            return None
        texts = {n: cells.values for n, cells in block.columns.items() if isinstance(cells, Texts)}
        # A column that was parsed holds no header, unless its name is a number or blank.
        pairs = zip(self._names, self._layout.header, strict=False)
        if not all(name in texts or looks_like(cell) in (None, *MEASURES) for name, cell in pairs):
            return block
        words = (each if len(each) > _FEW_VALUES else _words(each) for each in texts.values())
        with_names = sum(not self._header_words.isdisjoint(each) for each in words)
        return block if with_names < self._enough_words else None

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

    def _rows(self, records: list[Record]) -> list[Record]:
        """Pass over empty lines, comments, and the titles and headers of files that were joined.
        Fill up short rows, and note the first line that is no row."""
        rows: list[Record] = []
        for line, cells in records:
            words = _words(cells)
            if not words:
                self.empty_rows += len(cells) > 1
            elif words == self._header:
                for _ in self._titles:  # which may differ, as "May" and "June" do
                    del rows[len(rows) - bool(rows and len(_words(rows[-1].cells)) == 1) :]
            elif self._is_other_header(words):
                change = "in a new order" if set(words) == set(self._header) else "named otherwise"
                error = ReadError(f"line {line} is another header, with the columns {change}")
                self.problem = self.problem or error
            elif words not in self._titles and not is_comment(cells, self._width):
                rows.append(Record(line, cells))
        self._short_rows += sum(len(cells) < self._width for _, cells in rows)
        for line, cells in rows:
            if any(map(str.strip, cells[self._width :])) or not self._is_whole(cells):
                self.problem = self.problem or self._uneven(line, cells)
                cells.clear()
            cells += [""] * (self._width - len(cells))
        if self.problem and not rows:
            raise self.problem
        return rows

    def _is_other_header(self, words: list[str]) -> bool:
        if len(self._header_words.intersection(words)) < max(self._enough_words, 2):
            return False
        are_names = (word in self._header or looks_like(word) not in MEASURES for word in words)
        return len(set(words)) == len(words) and all(are_names)

    def _is_whole(self, cells: list[str]) -> bool:
        """Some programs leave out empty fields at the end of a line. A row that has lost another
        field shows it by a word among the numbers, or a number among the words."""
        if len(cells) >= self._width:
            return True
        kinds, measures = [looks_like(cell.strip()) for cell in cells], self._layout.measures
        fits = all((k in MEASURES) == (n in measures) for n, k in enumerate(kinds) if k)
        lacks_words = kinds[-1] in MEASURES and max(measures, default=0) < len(cells)
        is_likely = self._short_rows > 1 or (lacks_words and self.options.label != -1)
        return self.named and fits and is_likely and len(cells) > 1

    def _uneven(self, line: int, cells: list[str]) -> ReadError:
        top, separator, fixes = self._layout.top, self._dialect.separator, []
        if separator == "\t" and len(" ".join(cells).split()) == len(" ".join(top.cells).split()):
            fixes.append(Fix("separator", " ", "if any run of tabs or spaces is one separator"))
        elif line <= top.line + 2:
            fixes.append(Fix("skip", line - 1, "if the table starts there"))
            fixes.append(Fix("separator", "CHARACTER", f"if it is not {shown(separator)}"))
        fields = f"{len(cells)} field{'s' * (len(cells) != 1)}"
        return ReadError(f"line {line} has {fields}, but line {top.line} has {self._width}", *fixes)


def _words(cells: Iterable[str]) -> list[str]:
    return [word for cell in cells if (word := cell.strip().casefold())]
