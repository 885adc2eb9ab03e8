"""The file formats. A new one is a `Format` in a file of its own, listed here."""

from pathlib import PurePath

from pydynnn.streams._input import Input
from pydynnn.streams._options import Options
from pydynnn.streams._packing import SUFFIXES
from pydynnn.streams.formats import arff, arrow, delimited, json_lines, libsvm
from pydynnn.streams.formats.base import Format
from pydynnn.streams.formats.foreign import refuse_foreign_text

# Binary formats come first, since the others decode the source to recognise it.
FORMATS: dict[str, type[Format]] = {
    "parquet": arrow.Parquet,
    "feather": arrow.Feather,
    "arff": arff.Arff,
    "jsonl": json_lines.JsonLines,
    "libsvm": libsvm.Libsvm,
    "csv": delimited.Delimited,
}


def detect(source: Input, name: str, options: Options) -> type[Format]:
    """Choose by content, then by the file's name. Anything else is delimited text."""
    if options.format:
        return FORMATS[options.format]
    path = PurePath(name.lower())
    suffix = (path.with_suffix("") if path.suffix in SUFFIXES else path).suffix
    if found := next((f for f in FORMATS.values() if f.recognises(source, options)), None):
        return found
    if options.separator is None:
        refuse_foreign_text(source)
    return next((f for f in FORMATS.values() if suffix in f.suffixes), delimited.Delimited)
