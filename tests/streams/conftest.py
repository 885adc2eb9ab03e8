import math

import pytest

from pydynnn.streams import read
from pydynnn.streams._options import ReadError


@pytest.fixture
def rows_in(tmp_path):
    """Write a file and read it back as a list of (dict, label), with None for every gap."""

    def rows_in(content, name="data.csv", **options):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return [
            ({key: None if _is_nan(value) else value for key, value in x.items()}, y)
            for x, y in read(path, **options)
        ]

    return rows_in


def _is_nan(value):
    return isinstance(value, float) and math.isnan(value)


@pytest.fixture
def advised(rows_in):
    """Read a file that must be refused, taking the first advice of each refusal until it reads.
    Gives the options that this took, and the rows."""

    def advised(content, name="data.csv", **options):
        for attempt in range(4):
            try:
                rows = rows_in(content, name, **options)
            except ReadError as error:
                option, value, _ = error.fixes[0]
                is_list = option in ("missing", "categorical", "numeric", "date_format", "ignore")
                options[option] = [*options.get(option, []), value] if is_list else value
            else:
                assert attempt, "the file was not refused"
                return options, rows
        raise AssertionError(f"still refused with {options}")

    return advised
