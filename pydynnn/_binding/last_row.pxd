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
    uint64_t number  # of rows kept so far; another thread may keep one while this is predicted
    const void *context  # where its prediction is, or NULL
    uint64_t prediction  # that context's count of them
    Py_ssize_t count
    PyObject *objects[MOST_KEPT_OBJECTS]  # names and values in turn


cdef inline void forget(LastRow *row) noexcept:
    row.context = NULL
    row.number += 1
    while row.count:
        row.count -= 1
        Py_XDECREF(row.objects[row.count])


cdef inline uint64_t start_keeping(LastRow *row, x) noexcept:
    """Give the row's number, or 0 if it is not to be kept. Its items are kept as they are read."""
    if not row.wanted or type(x) is not dict:
        return 0
    row.wanted = False
    forget(row)
    return row.number


cdef inline void keep_item(LastRow *row, uint64_t number, name, value) noexcept:
    """A kept row holds only types that cannot change, and that run no code of the user's when they
    are read or freed."""
    if row.number != number:
        return
    if row.count == MOST_KEPT_OBJECTS or type(name) is not str or not (
        type(value) is str or type(value) is float or type(value) is int or type(value) is bool
        or value is None or (PyDateTime_CheckExact(value) and datetime_tzinfo(value) is None)
    ):
        row.number += 1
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
