cimport cython
cimport numpy as cnp

cdef object encodable(x)


@cython.final
cdef class Encoder:
    cdef readonly str layout  # ARRAY, TABLE, DICT, or None before the first row
    cdef readonly list columns  # (name, None) for a number; (name, category) for an indicator
    cdef readonly list names
    cdef dict numbers  # name: column
    cdef dict texts  # name: {category: column}

    cdef Encoder copy(self)
    cdef Py_ssize_t width(self) noexcept
    cdef bint knows(self, name) except -1
    cdef add_column(self, name, category)
    cdef object positional_names(self, Py_ssize_t count)
    cdef object table_names(self, names)
    cdef object items_of(self, x)
    cdef bint put(self, name, value, double *raw) except -1
    cdef bint put_text(self, name, text, double *raw) except -1
    cdef bint encode(self, x, double *raw) except -1
    cdef cnp.ndarray encode_rows(self, batch, Py_ssize_t start, Py_ssize_t stop, bint until_novel)
    cdef extend(self, x)
