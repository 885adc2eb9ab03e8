# The label table, and the keys of rows that await a label.

cimport cython
from cpython.long cimport PyLong_AsLongLongAndOverflow
from libc.string cimport memcpy

from pydynnn._binding.values cimport PyUnicode_FromObject

from hashlib import blake2b

import numpy as np

MAX_CLASSES = MOST_CLASSES


cdef object plain_label(y):
    """Reduce a label to an exact bool, int, str or whole float."""
    if type(y) is int or type(y) is bool:
        return y
    if isinstance(y, str):
        return PyUnicode_FromObject(y)
    if isinstance(y, (bool, np.bool_)):
        return bool(y)
    if isinstance(y, (int, np.integer)):
        return int(y)
    if isinstance(y, (float, np.floating)):
        if y != y:
            raise ValueError("a label is missing (NaN)")
        if not float(y).is_integer():
            raise ValueError(
                f"the label {y} is not a whole number: the labels look continuous, "
                "and a classifier needs classes; StreamRegressor predicts numbers"
            )
        return float(y)
    if y is None:
        raise ValueError("a label is missing (None)")
    raise TypeError(f"a label must be an int, a str or a bool, not {type(y).__name__}")


@cython.final
cdef class Labels:
    """Labels numbered by first appearance. A table never changes: growing makes a new one."""

    def __init__(self, values=()):
        self.values = list(values)
        self.numbers = {label: number for number, label in enumerate(self.values)}
        self.first, self.second = [*self.values, self.numbers, self.numbers][:2]
        self.kind = type(self.values[0]) if self.values else None
        self.order = np.array([self.numbers[label] for label in sorted(self.values)], np.uint32)

    cdef object checked(self, y):
        label = plain_label(y)
        if self.kind is None or type(label) is self.kind:
            return label
        if type(label) in (int, float) and self.kind in (int, float):
            return self.kind(label)
        raise TypeError(
            f"the labels so far are of type {self.kind.__name__}, "
            f"but {label!r} is of type {type(label).__name__}"
        )

    cdef Py_ssize_t find(self, y) except -2:
        """Give a label's number, or -1 for a valid label that is new."""
        if (y is self.first) | (y is self.second):
            return y is self.second
        return self.numbers.get(y if type(y) is self.kind else self.checked(y), -1)

    cpdef Labels extended(self, labels):
        """Give a table that also holds all of `labels`; this one if it does already."""
        cdef Labels table = self
        cdef dict added = {}
        for y in labels:
            if table.find(y) >= 0:
                continue
            if table.kind is None:
                table = Labels([plain_label(y)])
                continue
            added[table.checked(y)] = None
            if len(table.values) + len(added) > MAX_CLASSES:
                raise ValueError(
                    f"there are more than {MAX_CLASSES:,} classes: "
                    "the labels look continuous, or like identifiers"
                )
        return Labels([*table.values, *added]) if added else table

    cpdef cnp.ndarray numbered(self, list labels):
        """Give the numbers of `labels`, with 2**32 - 1 for one that is new."""
        cdef cnp.ndarray numbers = np.empty(len(labels), np.uint32)
        cdef Py_ssize_t row, number
        for row in range(len(labels)):
            number = self.find(labels[row])
            (<uint32_t *>cnp.PyArray_DATA(numbers))[row] = <uint32_t>number
        return numbers

    cdef const uint32_t *sorted_numbers(self) noexcept:
        return <const uint32_t *>cnp.PyArray_DATA(self.order)


cdef dn_key as_key(key) except *:
    """Keep a 64-bit int as it is; anything else becomes a 127-bit digest."""
    cdef dn_key packed
    cdef int overflow
    cdef bytes digest
    if isinstance(key, str):
        digest = blake2b(str.encode(key, "utf-8", "surrogatepass"), digest_size=16).digest()
    elif isinstance(key, (int, np.integer)) and not isinstance(key, bool):
        packed.high = 0
        packed.low = <uint64_t>PyLong_AsLongLongAndOverflow(key, &overflow)
        if not overflow:
            return packed
        digest = blake2b(hex(key).encode(), digest_size=16, person=b"int").digest()
    else:
        raise TypeError(f"a key must be an int or a str, not {type(key).__name__}")
    memcpy(&packed, <const char *>digest, sizeof(packed))
    packed.high |= <uint64_t>1 << 63  # apart from ints, and from a batch's own keys
    return packed
