from pydynnn._binding.base cimport cbool, dn_status

cdef extern from "base/state.h" nogil:
    ctypedef struct dn_state:
        unsigned char *bytes
        size_t size, position
        cbool loading
        dn_status status
