cimport cython
from cpython.ref cimport PyObject

from pydynnn._binding.c_row cimport *
from pydynnn._binding.records cimport Reader

cdef enum:
    MOST_CHUNK_ROWS = 512

cdef enum ColumnKind:
    FLOATS, INTEGERS, TIMES, CODES, OBJECTS

# A column of the table, as pointers into its arrays.
cdef struct Column:
    ColumnKind kind
    bint is_declared  # to hold categories
    uint64_t key  # the name, as a cell has it
    int flags
    const void *cells
    const double *offsets
    PyObject *objects  # a list

# The cell in the reader's buffer that already holds a value of a dictionary-coded column.
cdef struct KnownCell:
    uint32_t read, column, cell
    int32_t code


@cython.final
cdef class Chunk:
    cdef object table, data
    cdef tuple column_names
    cdef Reader reader
    cdef dn_record_kind kind
    cdef Py_ssize_t width, count
    cdef bint has_time_index
    cdef Column *columns
    cdef uint64_t *names
    cdef KnownCell *known
    cdef uint32_t reads, known_mask
    cdef list arrays, borrowed

    cdef Py_ssize_t start, rows
    cdef dn_record records[MOST_CHUNK_ROWS]

    cdef read(self, Py_ssize_t start)
    cdef object row(self, Py_ssize_t index)
    cdef bint keep_row(self) except -1
    cdef read_numbers(self, rows)
    cdef read_rows(self, list rows)
    cdef read_sparse(self, rows, Py_ssize_t stop)
    cdef int add_coded(self, Py_ssize_t index, int32_t code) except -1
    cdef read_columns(self, Py_ssize_t stop)
