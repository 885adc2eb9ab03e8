"""The file formats. A new one is a `Format` in a file of its own, listed here."""

from pathlib import PurePath

from pydynnn.streams._input import Input
from pydynnn.streams.formats.arff import Arff
from pydynnn.streams.formats.base import Format
from pydynnn.streams.formats.delimited import Delimited
from pydynnn.streams.formats.json_lines import JsonLines
from pydynnn.streams.formats.parquet import Parquet

# Binary formats come first, since the others decode the source to recognise it.
FORMATS: dict[str, type[Format]] = {
    "parquet": Parquet,
    "arff": Arff,
    "jsonl": JsonLines,
    "csv": Delimited,
}


def detect(source: Input, name: str) -> type[Format]:
    """Choose by content, then by the file's name. Anything else is delimited text."""
    suffix = PurePath(name.lower().removesuffix(".gz")).suffix
    by_name = (format for format in FORMATS.values() if suffix in format.suffixes)
    by_content = (format for format in FORMATS.values() if format.recognises(source))
    return next(by_content, None) or next(by_name, Delimited)
