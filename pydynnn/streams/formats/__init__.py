"""The file formats. A new one is a `Format` in a file of its own, listed here."""

import re
from pathlib import PurePath

from pydynnn.streams._input import Input
from pydynnn.streams._options import Fix, Options, ReadError
from pydynnn.streams._packing import SUFFIXES
from pydynnn.streams.formats import arff, arrow, delimited, json_lines, libsvm
from pydynnn.streams.formats.base import Format

# Binary formats come first, since the others decode the source to recognise it.
FORMATS: dict[str, type[Format]] = {
    "parquet": arrow.Parquet,
    "feather": arrow.Feather,
    "arff": arff.Arff,
    "jsonl": json_lines.JsonLines,
    "libsvm": libsvm.Libsvm,
    "csv": delimited.Delimited,
}
# The first lines of text formats that are not read, and would otherwise pass for a table.
_FOREIGN = {
    "an HTML page": r"<!doctype html|<html\b|<table\b",
    "XML": r"<\?xml\b|<[a-z][\w:]*(?: [^>]*)?>(?:$|<)",
    "a Matrix Market file": r"%%MatrixMarket",
    "an SQL dump": r"(?:create table|insert into) \S+ ?(?:\(|values)|-- \w+SQL .*dump",
    "fastText's format": r"__label__\S+ ",
    # A label, a weight and a tag, and after the last bar several features, or one with a value.
    "Vowpal Wabbit's format": r"(?=.*\s)(?:shared|[-+\d.,:\s]*+)[^\s|]*+ ?(?:\|[^|]*)*?"
    r"(?:(?<!\S)\|\S+ +\S+|\| \S+ \S+|\|[^|]*(?:[a-z]| \d+):[-+]?\.?\d)[^|]*$",
}


def detect(source: Input, name: str, options: Options) -> type[Format]:
    """Choose by content, then by the file's name. Anything else is delimited text."""
    if options.format:
        return FORMATS[options.format]
    path = PurePath(name.lower())
    suffix = (path.with_suffix("") if path.suffix in SUFFIXES else path).suffix
    if found := next((f for f in FORMATS.values() if f.recognises(source, options)), None):
        return found
    for title, pattern in _FOREIGN.items():
        if options.separator is None and re.match(pattern, source.first_line()[:2000], re.I):
            cause = f"this is {title}, which cannot be read; convert it to CSV or JSON Lines"
            raise ReadError(cause, Fix("separator", "CHARACTER", "if it is a table after all"))
    return next((f for f in FORMATS.values() if suffix in f.suffixes), delimited.Delimited)
