"""Streams of labelled rows: generators with known drifts, and files."""

from pydynnn._rows import Stream
from pydynnn._table import Table
from pydynnn.streams._file import read
from pydynnn.streams._synthetic import SEA, Friedman, Hyperplane, Sphere, Thresholds

__all__ = ["SEA", "Friedman", "Hyperplane", "Sphere", "Stream", "Table", "Thresholds", "read"]
