"""Rows of any kind as the matrix that a batch learner takes."""

import datetime
import math
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from pydynnn._binding.values import Timestamp, typed
from pydynnn._inputs import as_number
from pydynnn.evaluation.drivers.base import as_dict

_WORD = re.compile(r"\w+")
_EPOCH = datetime.datetime(1970, 1, 1)
_MOST_DENSE = 1000
_MOST_TOKENS = {True: 5000, False: 300}  # by whether the learner takes a sparse matrix
_FEWEST_ROWS = 3  # that a token or a category needs to get a column or a code

NUMBER, CATEGORY, TOKEN = range(3)  # an absent token is 0, and the others are missing
_CELL = np.dtype([("key", np.int64), ("value", np.float64)])


def packed_rows(rows: list[Any], are_sparse: bool) -> list[bytes]:
    """Pack each row into bytes, as cells of a key and a value.

    A key holds a hash of the feature's name and the cell's kind, so nothing grows with the names
    and the values that the stream has shown.
    """
    kind = TOKEN if are_sparse else NUMBER
    return [np.array(list(_cells(as_dict(x), kind)), _CELL).tobytes() for x in rows]


@lru_cache(1 << 14, typed=True)
def _hash(*parts: Hashable) -> int:
    return crc32(repr(parts).encode("utf-8", "surrogatepass"))


def _cells(
    row: Mapping[Hashable, Any], of_numbers: int, *path: Hashable
) -> Iterator[tuple[int, float]]:
    for name, value in row.items():
        feature = _hash(*path, name)
        if isinstance(value, str) and isinstance(parsed := typed(value), float):
            value = parsed  # a time in ISO form, or an amount
        elif isinstance(value, list | tuple | np.ndarray) and not all(map(_is_tag, value)):
            value = dict(enumerate(value))
        if type(value) is float and math.isfinite(value):
            yield feature << 2 | of_numbers, value
        elif isinstance(value, str):
            yield feature << 2 | CATEGORY, _hash(feature, value)
            if len(words := _WORD.findall(value.lower())) > 1:
                yield from ((_hash(feature, "word", word) << 2 | TOKEN, 1) for word in words)
        elif isinstance(value, Mapping):
            yield from _cells(as_dict(dict(value)), of_numbers, *path, name)
        elif isinstance(value, list | tuple | set | frozenset | np.ndarray):
            yield from ((_hash(feature, str(tag)) << 2 | TOKEN, 1) for tag in value)
        elif np.isfinite(number := as_number(value, name)):
            yield feature << 2 | of_numbers, number
            if isinstance(value, Timestamp | datetime.date | np.datetime64):
                if not isinstance(value, datetime.datetime):
                    offset = getattr(value, "offset", None) or 0
                    value = _EPOCH + datetime.timedelta(seconds=number + offset)
                for part, count in enumerate((value.hour, value.weekday(), value.month)):
                    yield _hash(feature, part) << 2 | NUMBER, count


def _is_tag(item: Any) -> bool:
    return item is None or isinstance(item, str | int | np.integer)


class Design:
    """The columns that the training rows call for. Nothing here looks at a label.

    A column's `most_categories` commonest values get codes. With 0, they are one-hot instead.

    Attributes
    ----------
    categorical : list of int
        The columns that hold categories' codes.
    """

    def __init__(self, rows: Sequence[bytes], estimator: Any, most_categories: int) -> None:
        from sklearn.utils import get_tags

        tags = get_tags(estimator).input_tags
        self._takes_categories, self._takes_sparse = most_categories > 0, tags.sparse
        _, keys, values = self._unpacked(rows)
        kinds = keys & 3
        self._dense = _commonest(keys[kinds != TOKEN], _MOST_DENSE, len(rows) // 50)
        # A number that few rows have, such as a word count, is 0 where it is absent.
        others = keys[(kinds != CATEGORY) & (_places(self._dense, keys) < 0)]
        self._tokens = _commonest(others, _MOST_TOKENS[tags.sparse], _FEWEST_ROWS)
        self.categorical = np.flatnonzero(self._dense & 3 == CATEGORY).tolist()
        self._codes = {
            column: _commonest(values[keys == self._dense[column]], most_categories, _FEWEST_ROWS)
            for column in self.categorical
        }
        self._fill = np.full(len(self._dense), np.nan)
        self._flagged = np.zeros(0, np.int64)  # columns whose gaps get an indicator
        if not tags.allow_nan:
            places = _places(self._dense, keys)
            counts, sums = (np.bincount(places + 1, w)[1:] for w in (None, values))
            self._fill, self._flagged = sums / counts, np.flatnonzero(counts < len(rows))

    def _unpacked(self, rows: Sequence[bytes]) -> tuple[NDArray[Any], ...]:
        """Give each cell's row, key and value."""
        cells = np.frombuffer(b"".join(rows), _CELL)
        keys, values = cells["key"].copy(), cells["value"].copy()
        if not self._takes_categories:
            category = keys & 3 == CATEGORY
            keys[category], values[category] = values[category].astype(np.int64) << 2 | TOKEN, 1
        sizes = np.fromiter(map(len, rows), np.int64) // _CELL.itemsize
        return np.repeat(np.arange(len(rows)), sizes), keys, values

    def matrix(self, rows: Sequence[bytes]) -> Any:
        from scipy import sparse  # slow to load, and no other evaluation needs it

        row, keys, values = self._unpacked(rows)
        dense = np.full((len(rows), len(self._dense)), np.nan)
        used = (places := _places(self._dense, keys)) >= 0
        dense[row[used], places[used]] = values[used]
        for column, known in self._codes.items():
            codes = _places(known, dense[:, column])
            dense[:, column] = np.where(codes < 0, np.nan, codes)
        gaps = np.isnan(dense)
        dense = np.hstack([np.where(gaps, self._fill, dense), gaps[:, self._flagged]])
        if not len(self._tokens):
            return dense if dense.shape[1] else np.zeros((len(rows), 1))
        used = (places := _places(self._tokens, keys)) >= 0
        shape = len(rows), len(self._tokens)
        tokens = sparse.csr_matrix((values[used], (row[used], places[used])), shape)
        if self._takes_sparse:
            return sparse.hstack([sparse.csr_matrix(dense), tokens], format="csr")
        return np.hstack([dense, tokens.toarray()])


def _commonest(keys: NDArray[Any], most: int, fewest_rows: int) -> NDArray[Any]:
    """Give up to `most` of the keys, sorted."""
    distinct, counts = np.unique(keys, return_counts=True)
    best = np.argsort(-counts, kind="stable")[:most]
    return np.sort(distinct[best[counts[best] >= fewest_rows]])


def _places(known: NDArray[Any], keys: NDArray[Any]) -> NDArray[np.int64]:
    """Give each key's place among the sorted `known`, or -1."""
    places = np.searchsorted(known, keys)
    return np.where(np.append(known, -1)[places] == keys, places, -1)
