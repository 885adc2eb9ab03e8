"""Finding the header and the width of delimited text from its first lines."""

import csv
import re
from itertools import chain, pairwise, repeat, zip_longest
from string import ascii_lowercase

from pydynnn.streams._input import Input
from pydynnn.streams._options import Fix, Options, ReadError, shown
from pydynnn.streams._spelling import GROUPED, MEASURES, Kind, looks_like, signed
from pydynnn.streams.formats import dialect as dialects
from pydynnn.streams.formats.base import check_width
from pydynnn.streams.formats.dialect import JUDGED_ROWS, Dialect, Record, usual_width

_EXCEL_HINT = re.compile(r' *"?sep=([^"])"? *')
# A number with a comma that cannot be a thousands mark, and one that may have a decimal point.
_DECIMAL_COMMA = re.compile(
    r"[-+]?(?:\d+,(?:\d\d?|\d{4,})|(?:0|\d{4,}|\d+(?:[. ]\d{3})+),\d+)(?:[eE][-+]?\d+)?"
)
_DECIMAL_POINT = re.compile(r"[-+]?\d*\.\d+(?:[eE][-+]?\d+)?")
_PERIOD = re.compile(r"(?:19|20)\d\d(?:-0[1-9]|-1[0-2]|Q[1-4])")  # as pandas writes one
_JUDGED_CHARACTERS = 40_000
_MOST_WAITED_LINES, _MOST_WAITED_SIZE = 100_000, 1 << 22


class Layout:
    """What the first lines show.

    Attributes
    ----------
    top : Record
        The header or, without one, the first row.
    header, titles : list
        The header's cells, if there is one, and the cells of each line above it.
    header_words : set
        The names that are words, and are not also values.
    measures : set
        The places of the columns that hold numbers or dates.
    """

    def __init__(self, source: Input, options: Options) -> None:
        self.dialect, records = _sample(source, options)
        if not records:
            is_huge = len(source.first_line()) > csv.field_size_limit()
            raise ReadError("the first line has a huge field" if is_huge else "there are no rows")
        titles = 0 if options.header is False else _count_titles(records)
        self.titles, (top, *body) = [cells for _, cells in records[:titles]], records[titles:]
        check_width(len(top.cells) // 2)  # early, since judging so many is slow
        rows = [row.cells for row in body if row.cells != top.cells]
        header = [""] * _has_row_names(top.cells, rows, '"' in source.first_line()) + top.cells
        if not _is_header(top, header, rows, options):
            if titles:
                cause = f"line {records[0].line} looks like a title: {shown(records[0].cells[0])}"
                raise ReadError(cause, Fix("skip", top.line - 1, "if it is one"))
            header, rows = [], [*rows, top.cells]
        elif options.header is None and rows and not any(map(_is_measure, rows[0])):
            _check_second_line(Record(top.line, header), body[0].line, rows, options)
        # A separator at the end of each line makes no column.
        first, width = header or top.cells, len(header or top.cells)
        least = len(options.expected.features) if options.expected and not header else 1
        while width > least and not any(any(row[width - 1 : width]) for row in (first, *rows)):
            width -= 1
        self.top, self.header, self.width = top, header[:width], width
        separator = self.dialect.separator
        self.decimal = None if options.decimal else _decimal_mark([top, *body], separator)
        columns = enumerate(zip_longest(*rows[:JUDGED_ROWS], fillvalue=""))
        self.measures = {n for n, cells in columns if _holds_measures(cells)}
        cell = max((row[0] for row in rows[:JUDGED_ROWS] if looks_like(row[0])), default="")
        self.starts_with_times = looks_like(cell) is Kind.DATE or bool(_PERIOD.fullmatch(cell))
        pairs = zip(header, chain(zip_longest(*rows), repeat(())), strict=False)
        rare = (name for name, cells in pairs if cells.count(name) < 3)
        self.header_words = {name for name in rare if looks_like(name) is Kind.CATEGORY}


def _sample(source: Input, options: Options) -> tuple[Dialect, list[Record]]:
    """Split the first lines, and wait for more while they show only titles and a header."""
    lines = source.sample()
    while True:
        size = sum(map(len, lines)) + 1
        judged = lines[: max(JUDGED_ROWS, _JUDGED_CHARACTERS * len(lines) // size)]
        hint = _EXCEL_HINT.fullmatch(judged[0]) if judged else None
        judged = judged[bool(hint) :]
        dialect = dialects.find_dialect(judged, options.separator or (hint[1] if hint else None))
        records = dialect.records(judged, source.line + bool(hint))
        usual = usual_width(records)[0]
        records = [record for record in records if not dialects.is_comment(record.cells, usual)]
        is_plenty = len(lines) > _MOST_WAITED_LINES or (size > _MOST_WAITED_SIZE and lines[1:])
        if is_plenty or _shows_a_row(records, options):
            return dialect, records
        had, lines = len(lines), source.ahead(len(lines) + 1 if source.live else 2 * len(lines))
        if len(lines) == had:
            return dialect, records


def _is_measure(cell: str) -> bool:
    return looks_like(cell) in MEASURES


def _holds_measures(column: tuple[str, ...]) -> bool:
    """Whether most of a column's first different cells are numbers or dates."""
    kinds = list(filter(None, map(looks_like, set(column[:JUDGED_ROWS]))))
    return 2 * sum(map(kinds.count, MEASURES)) > len(kinds)


def _shows_a_row(records: list[Record], options: Options) -> bool:
    """Whether a pipe has sent something that needs an answer, or only titles and a header."""
    if not records:
        return False
    last = records[-1].cells
    if options.header is False or len(records) > JUDGED_ROWS or any(map(_is_measure, last)):
        return True
    follows_its_like = len(records) > 1 and len(last) == len(records[-2].cells)
    if options.expected:
        return follows_its_like or options.expected.is_header(last) is False
    # A few lines of words alone do not show whether the first is a header.
    return follows_its_like and options.header is True


def _count_titles(records: list[Record]) -> int:
    filled = [len(cells) - cells.count("") for _, cells in records]
    fullest, usual = max(filled), usual_width(records)[0]
    for index, (_, cells) in enumerate(records):
        is_short = filled[index] == 1 or (len(cells) < usual and 2 * filled[index] <= fullest)
        if not (is_short and fullest > 1 and looks_like(cells[0]) is Kind.CATEGORY):
            return index
    return 0


def _compare(
    cells: list[str], rows: list[list[str]], options: Options
) -> tuple[list[str], int, int, int]:
    """Give a record's numbers, and count its words: those above a column of numbers, those that
    come again in their column, and those that do not although the words below them repeat."""
    numbers = [cell for cell in cells if _is_measure(cell)]
    above_numbers = old_words = new_words = 0
    columns = chain(zip_longest(*rows, fillvalue=""), repeat(()))
    for cell, column in zip(cells, columns, strict=False):
        if cell in options.missing or looks_like(cell) in (None, *MEASURES):
            continue
        if cell in column:
            old_words += 1
        elif _holds_measures(column):
            above_numbers += 1
        elif numbers:  # such a record is seldom a header, so it takes more to call a word new
            new_words += 5 * len(set(column)) < len(column)
        else:
            new_words += len(set(column)) < max(len(column), 5)
    return numbers, above_numbers, old_words, new_words


def _is_header(top: Record, cells: list[str], rows: list[list[str]], options: Options) -> bool:
    """Decide by how the first record differs from the rest, or refuse to guess."""
    if options.header is not None:
        return options.header
    known = options.expected and options.expected.is_header(cells)
    if known or (known is False and len(rows) < JUDGED_ROWS):  # more rows show it better
        return bool(known)
    numbers, above_numbers, old_words, new_words = _compare(cells, rows, options)
    if not numbers and (above_numbers or not old_words):
        return "?" not in cells
    are_letters = len(cells) > 2 and ",".join(cells).lower() in ",".join(ascii_lowercase)
    if _counts_up(numbers, rows):
        if above_numbers:
            return True
    elif numbers:
        if not above_numbers and (not new_words or old_words > 2 * new_words):
            return False
    elif old_words == sum(looks_like(cell) is not None for cell in cells) and not are_letters:
        return False
    raise ReadError(
        f"line {top.line} could be a header or a row",
        Fix("header", True, "if it names the columns"),
        Fix("header", False, "if it is a row"),
    )


def _counts_up(numbers: list[str], rows: list[list[str]]) -> bool:
    """Whether numbers run like column names: 0, 1, 2, or years."""
    if len(numbers) < 2 or not all(text.isdecimal() and len(text) < 9 for text in numbers):
        return False
    values = [int(text) for text in numbers]
    if any(second != first + 1 for first, second in pairwise(values)):
        return False
    below = (cell for row in rows[:3] for cell in row if looks_like(cell) is Kind.NUMBER)
    stands_out = any("." in cell.removesuffix(".0") for cell in below)
    return stands_out or 1900 < values[0] < 2100 or (values[0] == 0 and len(values) > 2)


def _has_row_names(header: list[str], rows: list[list[str]], is_quoted: bool) -> bool:
    """R's write.table names the rows in a column that its header leaves out."""
    rows = rows[:JUDGED_ROWS]
    names = [row[0] for row in rows if len(row) == len(header) + 1]
    if len(set(names)) < len(rows) or not any(row[-1] for row in rows):
        return False
    if all(name.isdecimal() and len(name) < 19 for name in names):
        return is_quoted or all(int(first) < int(second) for first, second in pairwise(names))
    return is_quoted or not any(looks_like(name) is Kind.NUMBER for name in names)


def _check_second_line(header: Record, line: int, rows: list[list[str]], options: Options) -> None:
    """Refuse real names below a row of group names or a wide title, and a row of units."""
    cells, start = rows[0], f"lines {header.line} and {line} both look like headers"
    _, above_numbers, old_words, new_words = _compare(cells, rows[1:], options)
    pairs = zip(header.cells[1:], cells[1:], strict=False)
    has_holes = any(name and not above for above, name in pairs)
    all_new = above_numbers + new_words == len(cells)
    if not old_words and (has_holes or (all_new and len(rows) > JUDGED_ROWS)):
        skip = Fix("skip", line - 1, "if the second is the one")
        raise ReadError(start, skip, Fix("header", True, "if the first is"))
    if not old_words and above_numbers > 1 and len(set(cells)) > 1:
        skip = Fix("skip", line - 1, "if it has the names")
        raise ReadError(f"{start}; remove the second if it gives units", *[skip] * all_new)


def _decimal_mark(records: list[Record], separator: str) -> str | None:
    """Return a comma if the cells plainly use one. Semicolons make "1.234" suspect."""
    cells = {signed(cell) for _, row in records if separator != "," for cell in row}
    if any(map(_DECIMAL_COMMA.fullmatch, cells)) and not any(map(_DECIMAL_POINT.fullmatch, cells)):
        return ","
    pointed = {cell for cell in cells if "." in cell and looks_like(cell) is Kind.NUMBER}
    if separator == ";" and pointed and all(map(GROUPED[","].fullmatch, pointed)):
        for column in zip(*(record.cells for record in records), strict=False):
            doubt = next((cell for cell in column if cell in pointed and "," not in cell), None)
            if doubt and any(map(str.isdecimal, column)):
                line = records[column.index(doubt)].line
                raise ReadError(
                    f"line {line}: the point in {shown(doubt)} could mark decimals or thousands",
                    Fix("decimal", ".", "for decimals"),
                    Fix("decimal", ",", "for thousands"),
                )
    return None
