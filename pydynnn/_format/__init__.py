"""The format of saved models and detectors, as docs/model-file.md describes it."""

from pydynnn._format.container import (
    MAGIC,
    VERSION,
    Arrays,
    distrusting_header,
    pack,
    unpack,
    write,
)
from pydynnn._format.migrations import upgraded

__all__ = [
    "MAGIC",
    "VERSION",
    "Arrays",
    "distrusting_header",
    "pack",
    "unpack",
    "upgraded",
    "write",
]
