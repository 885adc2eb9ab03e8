# A block of regular CSV lines as columns. The work is done without the GIL, beside a model's.

cimport cython
cimport numpy as cnp
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memchr, memcpy, memset

import numpy as np

from pydynnn._columns import Texts, Times

cdef extern from "row/csv.h" nogil:
    ctypedef struct dn_csv:
        const char *text
        size_t length, rows, width
        char separator, decimal
        uint32_t *starts
    bint dn_csv_split(dn_csv *csv)
    bint dn_csv_integers(const dn_csv *csv, size_t column, int64_t *values)
    bint dn_csv_numbers(const dn_csv *csv, size_t column, double *values)
    bint dn_csv_times(const dn_csv *csv, size_t column, double *seconds, double *offsets)
    size_t dn_csv_codes(
        const dn_csv *csv, size_t column, int32_t *codes, int32_t *first_rows, int32_t *slots,
        size_t mask,
    )

cnp.import_array()


def count_lines(str text not None):
    """Count newlines, several times as fast as `str.count`."""
    cdef Py_ssize_t length, count = 0
    cdef const char *at = PyUnicode_AsUTF8AndSize(text, &length)
    cdef const char *end = at + length
    with nogil:
        while (at := <const char *>memchr(at, ord("\n"), end - at)) != NULL:
            at, count = at + 1, count + 1
    return count


@cython.final
cdef class Fields:
    """The fields of `rows` lines. It raises ValueError unless each has `width` regular ones."""

    cdef dn_csv csv
    cdef cnp.ndarray text, starts

    def __init__(self, str text not None, size_t rows, size_t width, separator, decimal):
        cdef bint is_regular = False
        cdef Py_ssize_t length
        cdef const char *letters = PyUnicode_AsUTF8AndSize(text, &length)
        if 0 < rows * width <= <size_t>length < 2**31 - 64 and 0 < ord(separator) < 128:
            self.text = np.empty(length + 64, np.uint8)
            self.starts = np.empty(rows * width + 65, np.uint32)
            self.csv = dn_csv(
                self.text.data, length, rows, width, ord(separator), ord(decimal),
                <uint32_t *>self.starts.data,
            )
            with nogil:
                memcpy(<char *>self.csv.text, letters, length)
                memset(<char *>self.csv.text + length, 0, 64)
                is_regular = dn_csv_split(&self.csv)
        if not is_regular:
            raise ValueError("the lines are not regular")

    def parsed(self, size_t column):
        """Give a column as integers, floats or `Times` if all its fields are, or else as texts."""
        cdef cnp.ndarray values = np.empty(self.csv.rows), offsets = np.empty(self.csv.rows)
        cdef double *first = <double *>cnp.PyArray_DATA(values)
        cdef bint are_integers, are_numbers, are_times
        column = range(self.csv.width)[column]
        with nogil:
            are_integers = dn_csv_integers(&self.csv, column, <int64_t *>first)
            are_numbers = are_integers or dn_csv_numbers(&self.csv, column, first)
            are_times = not are_numbers and dn_csv_times(
                &self.csv, column, first, <double *>cnp.PyArray_DATA(offsets)
            )
        if are_times:
            return Times(values, None if np.isnan(offsets).all() else np.nan_to_num(offsets))
        if are_numbers:
            return values.view(np.int64) if are_integers else values
        return self.spelled(column)

    def spelled(self, size_t column):
        """Give a column as `Texts`."""
        cdef size_t code, count, length, size = 2 << int(self.csv.rows).bit_length()
        cdef int32_t[::1] codes = np.empty(self.csv.rows, np.int32), first_rows = codes.copy()
        cdef int32_t[::1] slots = np.zeros(size, np.int32)
        cdef const uint32_t *starts
        cdef const char *field
        cdef list values = []
        column = range(self.csv.width)[column]
        with nogil:
            count = dn_csv_codes(&self.csv, column, &codes[0], &first_rows[0], &slots[0], size - 1)
        for code in range(count):
            starts = self.csv.starts + first_rows[code] * self.csv.width + column
            field, length = self.csv.text + starts[0], starts[1] - starts[0] - 1
            text = PyUnicode_DecodeUTF8(field, length, NULL)
            values.append(unquoted(text) if memchr(field, ord('"'), length) else text)
        return Texts(np.asarray(codes), values)


cdef str unquoted(str text):
    inner = text[1:len(text) - 1]
    if not (text.startswith('"') and text.endswith('"')) or '"' in inner.replace('""', ""):
        raise ValueError("a field has a stray quote")
    return inner.replace('""', '"')
