import math

import pytest

from pydynnn.streams import read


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
