"""Text formats that are not read, and would pass for a table if they were not known."""

import re

from pydynnn.streams._input import Input
from pydynnn.streams._options import Fix, Options, ReadError

_JUDGED_LINES, _JUDGED_CHARACTERS = 50, 2000
_EXPORT = "export its table as CSV"
_BY_FIRST_LINE = [
    (r"<!doctype html|<html\b|<table\b", "an HTML page", _EXPORT),
    (r"<\?xml\b|<[a-z][\w:]*(?: [^>]*)?>(?:$|<)", "XML", _EXPORT),
    (r"%%MatrixMarket", "a Matrix Market file", "convert it to LIBSVM"),
    (r"(?:create table|insert into) \S+ ?(?:\(|values)|-- \w+SQL .*dump", "an SQL dump", _EXPORT),
    (r"__label__\S+ ", "fastText's format", _EXPORT),
]
# A label, a weight and a tag, all optional, and then namespaces of features.
_WABBIT_LINE = re.compile(r"(?:shared|[-+\d.,:eE\s]*+(?<![eE])|[-+\d.,:\s]*+)(?:[^\s|]*+ ?)\|.*")
_WABBIT_FEATURES = re.compile(r"[^\s|\d][^\s|:]*+:[-+]?\.?\d|\d:[-+]?[\d.]+\s+\d+:")
# A list of rows under some key, or a first column that is a list or is keyed by row number.
_JSON_TABLE = re.compile(r'.*?": ?\[(?:\{"|\[[^[])|\{"[^"]*": ?(?:\{"0":.*\}|\[[^[]*\])\}$')


def refuse_foreign_text(source: Input, suffix: str) -> None:
    first = source.first_line()[:_JUDGED_CHARACTERS]
    for pattern, title, advice in _BY_FIRST_LINE:
        if re.match(pattern, first, re.IGNORECASE):
            raise ReadError(f"this is {title}, which cannot be read; {advice}")
    lines = [line[:_JUDGED_CHARACTERS] for line in source.sample()[:_JUDGED_LINES] if line.strip()]
    fits = lines and all(map(_WABBIT_LINE.fullmatch, lines))
    if fits and (suffix == ".vw" or any(map(_is_no_table_row, lines))):
        raise ReadError(
            "this is Vowpal Wabbit's format, which cannot be read; convert it to JSON Lines "
            "or LIBSVM",
            Fix("separator", "|", "if it is a table after all"),
        )


def refuse_whole_json(source: Input, options: Options) -> None:
    """Refuse a table that was saved as one JSON value, as `json.dump` and pandas do."""
    first = source.first_line()
    is_alone = not source.live and sum(map(bool, source.sample())) == 1
    if first.startswith("["):
        title = "a JSON array"
    elif first == "{" or (is_alone and options.label is not None and _JSON_TABLE.match(first)):
        title = "one JSON object"
    else:
        return
    raise ReadError(
        f"this is {title}, not JSON Lines: line {source.line} is not a JSON object that holds "
        "one row; write one a line, as jq -c '.[]' or pandas' orient='records', lines=True do"
    )


def _is_no_table_row(line: str) -> bool:
    """A table's last field is a label, and its bars have space on both sides or on neither."""
    before, _, last = line.rpartition("|")
    if _WABBIT_FEATURES.search(last) and (" " in line.strip()):
        return True
    return len(last.split()) > 1 and (before[-1:] in ("", " ") or last.startswith(" "))
