"""Finding the separator, the header and the width of delimited text from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from string import ascii_lowercase
from typing import Any, NamedTuple

from pydynnn.streams._cells import Kind, could_be_thousands, has_decimal_commas, looks_like
from pydynnn.streams._options import Expected, Fix, Options, ReadError, shown

_SEPARATORS = "\t;,|"  # ties go to the first, since commas are common inside the others' fields
_EXCEL_HINT = re.compile(r'"?sep=(.)"?')
_LIBSVM_ROW = re.compile(r"\S+(?: +\d+:[^\s:]+){2,}\s*")
_MEASURES = (Kind.NUMBER, Kind.DATE)
_JUDGED_ROWS = 50  # enough to tell numbers from words
_JUDGED_CHARACTERS = 100_000


class Record(NamedTuple):
    line: int
    cells: list[str]


class Layout(NamedTuple):
    separator: str
    first_line: int  # of the header or, without one, of the first row
    header: list[str] | None
    width: int
    decimal: str | None
    has_title: bool


def reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    """The one CSV dialect. `lines` have no line ends."""
    ended = (line + "\n" for line in lines)
    return csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=strict)


def find_layout(lines: list[str], first_line: int, options: Options, wait: bool) -> Layout | None:
    """Judge a sample. With `wait`, return None when another line is needed to tell."""
    lines = lines[
        : max(_JUDGED_ROWS, _JUDGED_CHARACTERS * len(lines) // (sum(map(len, lines)) + 1))
    ]
    hint = _EXCEL_HINT.fullmatch(lines[0].strip(" ")) if lines else None
    if hint and hint[1] != '"':
        lines, first_line = lines[1:], first_line + 1
    separator = options.separator or (hint and hint[1].strip('"')) or _find_separator(lines)
    records = _records(lines, first_line, separator)
    usual = _usual_width(records)[0]
    records = [record for record in records if not is_comment(record.cells, usual)]
    if wait and not _shows_a_row(records, options):
        return None
    if not records:
        raise ReadError("there are no rows")

    titles = 0 if options.header is False else _count_titles(records, usual)
    top, *body = records[titles:]
    rows = [row.cells for row in body if row.cells != top.cells]
    has_header = _is_header(top, rows, options) if options.header is None else options.header
    if titles and not has_header:
        raise ReadError(
            f"line {records[0].line} looks like a title: {shown(records[0].cells[0])}",
            Fix("skip", top.line - 1, "if it is one"),
        )
    header = top.cells if has_header else None
    if header is None:
        rows.append(top.cells)
    elif _lacks_name_of_row_numbers(header, rows):
        header = ["", *header]
    elif options.header is None and rows and _is_second_header(header, rows, options):
        raise ReadError(
            f"lines {top.line} and {body[0].line} both look like headers",
            Fix("skip", body[0].line - 1, "if the second is the one"),
            Fix("header", True, "if the first is"),
        )

    width = _width(header, top.cells, rows, options)
    decimal = None if options.decimal else _decimal_mark(records[titles:], separator)
    return Layout(separator, top.line, header and header[:width], width, decimal, titles > 0)


def is_comment(cells: list[str], width: int) -> bool:
    return cells[0].startswith("#") and len(cells) != width


def _records(lines: list[str], first_line: int, separator: str) -> list[Record]:
    records, start = [], 0
    parser = reader(lines, separator)
    try:
        for cells in parser:
            if any(cells := [cell.strip() for cell in cells]):
                records.append(Record(first_line + start, cells))
            start = parser.line_num
    except csv.Error as error:
        if not records:
            raise ReadError(f"line {first_line + start}: {error}") from None
    return records  # a later fault is reported when the reader gets there


def _usual_width(records: list[Record]) -> tuple[int, float]:
    """The commonest number of fields, and the share of the records that have it."""
    widths = Counter(len(cells) for _, cells in records if not cells[0].startswith("#"))
    if not widths:
        return 0, 0.0
    width = max(widths, key=lambda width: (widths[width], width))
    return width, widths[width] / widths.total()


def _find_separator(lines: list[str]) -> str:
    lines = [line for line in lines if line.strip() and not line.startswith("# ")][:_JUDGED_ROWS]

    def merit(separator: str) -> tuple[float, int]:
        if not any(separator in line for line in lines):
            return 0.0, 0
        try:
            records = _records(lines, 1, separator)
        except ReadError:
            return 0.0, 0
        width, share = _usual_width(records)
        if width < 2:
            return 0.0, 0
        return share, sum(_is_measure(cell) for _, cells in records[-3:] for cell in cells)

    merits = {separator: merit(separator) for separator in _SEPARATORS}
    best = max(merits, key=merits.__getitem__)
    if merits[best][0] > 0:
        return best
    if lines and all(map(_LIBSVM_ROW.fullmatch, lines)):
        raise ReadError("this is LIBSVM's index:value format, which cannot be read")
    return " " if merit(" ")[1] > 1 else ","


def _is_measure(cell: str) -> bool:
    return looks_like(cell) in _MEASURES


def _shows_a_row(records: list[Record], options: Options) -> bool:
    """Whether a pipe has sent something that needs an answer, or only titles and a header."""
    if not records:
        return False
    last = records[-1].cells
    if options.header is False or len(records) > _JUDGED_ROWS or any(map(_is_measure, last)):
        return True
    follows_its_like = len(records) > 1 and len(last) == len(records[-2].cells)
    if options.expected:
        return follows_its_like or _holds_known_categories(last, options.expected)
    # A few lines of words alone do not show whether the first is a header.
    return follows_its_like and options.header is True


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _count_titles(records: list[Record], usual: int) -> int:
    fullest = max(_filled(cells) for _, cells in records)
    for index, (_, cells) in enumerate(records):
        is_short = _filled(cells) == 1 or (len(cells) < usual and 2 * _filled(cells) <= fullest)
        if not (is_short and fullest > 1 and looks_like(cells[0]) is Kind.CATEGORY):
            return index
    return 0


class _Evidence(NamedTuple):
    """How the cells of one record compare with the columns below them."""

    numbers: list[str]
    above_numbers: int  # words above a column of numbers
    old_words: int  # words that come again in their column
    new_words: int  # words that do not, although the words below them repeat


def _compare(cells: list[str], rows: list[list[str]], options: Options) -> _Evidence:
    numbers = [cell for cell in cells if _is_measure(cell)]
    above_numbers = old_words = new_words = 0
    for index, cell in enumerate(cells):
        if cell in options.missing or looks_like(cell) in (None, *_MEASURES):
            continue
        column = [row[index] for row in rows if index < len(row)]
        if cell in column:
            old_words += 1
        elif _is_mostly_measures(column):
            above_numbers += 1
        elif numbers:  # such a record is seldom a header, so it takes more to call a word new
            new_words += 5 * len(set(column)) < len(column)
        else:
            new_words += len(set(column)) < max(len(column), 5)
    return _Evidence(numbers, above_numbers, old_words, new_words)


def _is_header(top: Record, rows: list[list[str]], options: Options) -> bool:
    """Decide by how the first record differs from the rest, or refuse to guess."""
    if options.expected and _names_features(top.cells, options.expected.features):
        return True
    if options.expected and _holds_known_categories(top.cells, options.expected):
        return False
    cells = ["", *top.cells] if _lacks_name_of_row_numbers(top.cells, rows) else top.cells
    numbers, above_numbers, old_words, new_words = _compare(cells, rows, options)
    if not numbers and not old_words:
        return "?" not in cells
    if _counts_up(numbers, rows) and not old_words:
        if above_numbers:
            return True
    elif numbers:
        if not above_numbers and (old_words or not new_words):
            return False
    elif not above_numbers and _is_row_of_words(cells, old_words):
        return False
    raise ReadError(
        f"line {top.line} could be a header or a row",
        Fix("header", True, "if it names the columns"),
        Fix("header", False, "if it is a row"),
    )


def _names_features(cells: list[str], features: Iterable[object]) -> bool:
    names = {name.casefold() for name in features if isinstance(name, str)}
    found = names.intersection(cell.casefold() for cell in cells)
    return 2 * len(found) > len(names) and (found == names or not all(map(_is_measure, found)))


def _holds_known_categories(cells: list[str], expected: Expected) -> bool:
    """Whether most cells are values that the model has met in the features at their places."""
    pairs = zip(cells, expected.features, strict=False)
    known = sum(cell in expected.categories.get(feature, ()) for cell, feature in pairs)
    return 2 * known > len(expected.features)


def _is_row_of_words(cells: list[str], old_words: int) -> bool:
    """One word that comes again proves little: "text,spam" may head a column of spam and ham."""
    is_alphabet = len(cells) > 2 and ",".join(cells).lower() in ",".join(ascii_lowercase)
    return not is_alphabet and old_words == sum(looks_like(cell) is not None for cell in cells)


def _is_mostly_measures(column: list[str]) -> bool:
    kinds = [kind for kind in map(looks_like, column[:_JUDGED_ROWS]) if kind]
    return 2 * sum(kind in _MEASURES for kind in kinds) > len(kinds)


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


def _lacks_name_of_row_numbers(header: list[str], rows: list[list[str]]) -> bool:
    """R's write.table numbers the rows in a column that its header leaves out."""
    return any(row[-1] for row in rows) and all(
        len(row) == len(header) + 1 and row[0] == str(number)
        for number, row in enumerate(rows[:_JUDGED_ROWS], 1)
    )


def _is_second_header(header: list[str], rows: list[list[str]], options: Options) -> bool:
    """Whether the real names come below a row of group names, or a title as wide as the table."""
    cells = rows[0]
    evidence = _compare(cells, rows[1:], options)
    if evidence.numbers or evidence.old_words:
        return False
    has_holes = any(name and not above for above, name in zip(header[1:], cells[1:], strict=False))
    all_new = evidence.above_numbers + evidence.new_words == len(cells)
    return has_holes or (all_new and (evidence.above_numbers > 1 or len(rows) > _JUDGED_ROWS))


def _decimal_mark(records: list[Record], separator: str) -> str | None:
    """Return a comma if the cells plainly use one. Semicolons make "1.234" suspect."""
    cells = {cell for record in records for cell in record.cells}
    if separator != "," and has_decimal_commas(cells):
        return ","
    pointed = [cell for cell in cells if "." in cell and looks_like(cell) is Kind.NUMBER]
    if separator == ";" and pointed and all(map(could_be_thousands, pointed)):
        for column in zip(*(record.cells for record in records), strict=False):
            if any(map(str.isdecimal, column)) and (
                doubts := list(filter(could_be_thousands, column))
            ):
                raise ReadError(
                    f"line {records[column.index(doubts[0])].line}: the point in "
                    f"{shown(doubts[0])} could mark decimals or thousands",
                    Fix("decimal", ".", "for decimals"),
                    Fix("decimal", ",", "for thousands"),
                )
    return None


def _width(
    header: list[str] | None, top: list[str], rows: list[list[str]], options: Options
) -> int:
    """The number of columns, less those that are only a separator at the end of each line."""
    first = header or top
    least = len(options.expected.features) if options.expected and not header else 1
    width = len(first)
    while width > least and not first[width - 1]:
        if any(len(row) >= width and row[width - 1] for row in rows):
            break
        width -= 1
    return width
