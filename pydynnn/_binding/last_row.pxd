# The keys and values of the dict that was predicted last. If `learn_one` then gets the very same
# objects, and none of them can change, it need not read the row again. The GIL guards it.

from cpython.datetime cimport PyDateTime_CheckExact, datetime_tzinfo
from cpython.dict cimport PyDict_Next
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF, Py_XDECREF
from libc.stdint cimport uint64_t

cdef extern from *:
    """
    #ifdef Py_GIL_DISABLED
    #define DN_HAS_GIL 0
    #else
    #define DN_HAS_GIL 1
    #endif
    """
    const bint DN_HAS_GIL

cdef enum:
    MOST_KEPT_OBJECTS = 128

cdef struct LastRow:
    bint wanted  # the last call was `learn_one`, so a model that only predicts keeps nothing
    bint in_use  # by a call that may let go of the GIL
    bint spoilt  # the row has too many values, or one that can change
    const void *context  # where its prediction is, or NULL
    uint64_t prediction  # that context's count of them
    Py_ssize_t count
    PyObject *objects[MOST_KEPT_OBJECTS]


cdef inline void forget(LastRow *row) noexcept:
    row.context, row.spoilt = NULL, False
    while row.count:
        row.count -= 1
        Py_XDECREF(row.objects[row.count])


cdef inline void keep(LastRow *row, name, value) noexcept:
    """Only types that run no code of the user's when they are read or freed."""
    cdef bint is_fixed = (
        type(value) is str or type(value) is float or type(value) is int or type(value) is bool
        or value is None or (PyDateTime_CheckExact(value) and datetime_tzinfo(value) is None)
    )
    if not is_fixed or type(name) is not str or row.count == MOST_KEPT_OBJECTS:
        row.spoilt = True
        return
    Py_INCREF(name)
    Py_INCREF(value)
    row.objects[row.count], row.objects[row.count + 1] = <PyObject *>name, <PyObject *>value
    row.count += 2


cdef inline bint is_kept(const LastRow *row, x) noexcept:
    cdef Py_ssize_t index, position = 0
    cdef PyObject *name
    cdef PyObject *value
    if row.context == NULL or type(x) is not dict or 2 * len(<dict>x) != row.count:
        return False
    for index in range(0, row.count, 2):
        PyDict_Next(x, &position, &name, &value)
        if name != row.objects[index] or value != row.objects[index + 1]:
            return False
    return True
