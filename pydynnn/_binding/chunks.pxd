cimport cython
from libc.stdint cimport uint64_t

from pydynnn._binding.records cimport Reader, dn_cell, dn_record, dn_record_kind

cdef enum:
    MOST_CHUNK_ROWS = 512


@cython.final
cdef class Chunk:
    cdef object batch
    cdef Reader reader
    cdef dn_record_kind kind
    cdef dn_cell *named_cells
    cdef uint64_t *names
    cdef list borrowed

    cdef Py_ssize_t start, rows
    cdef dn_record records[MOST_CHUNK_ROWS]

    cdef read(self, Py_ssize_t start, Py_ssize_t most)
    cdef bint keep_row(self) except -1
    cdef read_numbers(self, rows)
    cdef read_rows(self, list rows)
    cdef read_sparse(self, rows)
    cdef read_columns(self, rows)
