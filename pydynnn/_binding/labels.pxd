cimport cython
cimport numpy as cnp
from libc.stdint cimport uint32_t, uint64_t

cdef extern from "store/waiting.h" nogil:
    ctypedef struct dn_key:
        uint64_t high, low

cdef enum:
    MOST_CLASSES = 2000


@cython.final
cdef class Labels:
    cdef readonly list values
    cdef readonly cnp.ndarray order  # the numbers as their labels sort
    cdef dict numbers
    cdef object first, second  # labels that `find` knows by identity, or else no label
    cdef object kind  # the type of every label

    cdef object checked(self, y)
    cdef Py_ssize_t find(self, y) except -2
    cpdef Labels extended(self, labels)
    cpdef cnp.ndarray numbered(self, list labels)
    cdef const uint32_t *sorted_numbers(self) noexcept


cdef object plain_label(y)
cdef dn_key as_key(key) except *
