"""Text formats that are not read, and would otherwise pass for a table."""

import re

from pydynnn.streams._input import Input
from pydynnn.streams._options import Fix, ReadError

_BY_FIRST_LINE = {
    "an HTML page": r"<!doctype html|<html\b|<table\b",
    "XML": r"<\?xml\b|<[a-z][\w:]*(?: [^>]*)?>(?:$|<)",
    "a Matrix Market file": r"%%MatrixMarket",
    "an SQL dump": r"(?:create table|insert into) \S+ ?(?:\(|values)|-- \w+SQL .*dump",
    "fastText's format": r"__label__\S+ ",
    # A label, a weight and a tag, and after the last bar several features, or one with a value.
    "Vowpal Wabbit's format": r"(?=.*\s)(?:shared|[-+\d.,:\s]*+)[^\s|]*+ ?(?:\|[^|]*)*?"
    r"(?:(?<!\S)\|\S+ +\S+|\| \S+ \S+|\|[^|]*(?:[a-z]| \d+):[-+]?\.?\d)[^|]*$",
}


def refuse_foreign_text(source: Input) -> None:
    for title, pattern in _BY_FIRST_LINE.items():
        if re.match(pattern, source.first_line()[:2000], re.IGNORECASE):
            cause = f"this is {title}, which cannot be read; convert it to CSV or JSON Lines"
            raise ReadError(cause, Fix("separator", "CHARACTER", "if it is a table after all"))
