"""How delimited text marks its fields: the separator and the quotes."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from pydynnn.streams._spelling import MEASURES, looks_like

JUDGED_ROWS = 50  # enough to tell numbers from words

_SEPARATORS = "\t;,|"  # ties go to the first, since commas are common inside the others' fields
_JUDGED_CELLS = 1000


class Record(NamedTuple):
    line: int
    cells: list[str]


class Dialect(NamedTuple):
    separator: str
    single_quotes: bool = False

    def plain(self, text: str) -> str:
        """Rewrite runs of white space and single quotes as ordinary CSV, line for line."""
        if self.single_quotes:
            text = self._single_quoted().sub(_double_quoted, text)
        if self.separator == " " and '"' in text:
            return re.sub(r'("[^"\n]*")|[ \t]+', lambda run: run[1] or " ", text)
        if self.separator == " ":
            return re.sub(r"(?m)^ | $", "", re.sub(r"[ \t]{2,}|\t", " ", text))
        return text

    def _single_quoted(self) -> re.Pattern[str]:
        ends = re.escape(self.separator.replace(" ", " \t")) + r"\n"
        return re.compile(rf"(?<![^{ends}]) ?'((?:[^'\\\n]|\\.|'')*+)' ?(?![^{ends}])")

    def is_spaced(self, text: str) -> bool:
        """Whether spaces stand before an opening quote."""
        start = rf'(?:^|[\n{re.escape(self.separator)}]) +"'
        return (
            '"' in text if self.separator == " " else bool(' "' in text and re.search(start, text))
        )

    def reader(self, lines: Iterable[str], spaced: bool, strict: bool = False) -> Any:
        ended = (line + "\n" for line in lines)
        return csv.reader(ended, delimiter=self.separator, skipinitialspace=spaced, strict=strict)

    def records(self, lines: list[str], first_line: int) -> list[Record]:
        """Split a sample into stripped cells, less empty rows. A fault is reported later."""
        records, start = [], 0
        parser = self.reader(self.plain("\n".join(lines)).split("\n"), spaced=True)
        with suppress(csv.Error):
            for cells in parser:
                if any(cells := list(map(str.strip, cells))):
                    records.append(Record(first_line + start, cells))
                start = parser.line_num
        return records


def _double_quoted(field: re.Match[str]) -> str:
    text = re.sub(r"""\\(['"%\\])|'(')""", lambda escape: escape[1] or escape[2], field[1])
    start, end = (" " * field[0][index].isspace() for index in (0, -1))
    return f'''{start}"{text.replace('"', '""')}"{end}'''


def find_dialect(lines: list[str], separator: str | None) -> Dialect:
    lines = [line for line in lines if line.strip() and not line.startswith("# ")][:JUDGED_ROWS]

    def with_quotes(separator: str) -> Dialect:
        field = Dialect(separator)._single_quoted()
        is_common = 10 * sum(bool(field.search(line)) for line in lines if "'" in line) > len(lines)
        return Dialect(separator, is_common and not any(f'{separator}"' in line for line in lines))

    def merit(dialect: Dialect) -> tuple[float, int]:
        is_used = any(dialect.separator in line for line in lines)
        records = dialect.records(lines, 1) if is_used else []
        width, share = usual_width(records)
        cells = (cell for _, cells in records[-3:] for cell in cells[:_JUDGED_CELLS])
        return (share, sum(looks_like(cell) in MEASURES for cell in cells)) if width > 1 else (0, 0)

    if separator:
        return with_quotes(separator)
    merits = {dialect: merit(dialect) for dialect in map(with_quotes, _SEPARATORS)}
    best = max(merits, key=merits.__getitem__)
    return best if merits[best][0] else with_quotes(" " if merit(with_quotes(" "))[1] > 1 else ",")


def usual_width(records: list[Record]) -> tuple[int, float]:
    """The commonest number of fields, and the share of the records that have it."""
    widths = Counter(len(cells) for _, cells in records if not cells[0].startswith("#"))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    return width, widths[width] / max(1, widths.total())


def is_comment(cells: list[str], width: int) -> bool:
    return cells[0].startswith("#") and len(cells) != width
