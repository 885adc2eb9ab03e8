from libc.stdint cimport uint32_t

from pydynnn._binding.base cimport cbool, dn_status

cdef extern from "base/state.h" nogil:
    enum: DN_STATE_PATH
    ctypedef enum dn_state_type:
        DN_NO_ARRAY, DN_U8, DN_U32, DN_U64, DN_F32, DN_F64
    ctypedef struct dn_state_entry:
        dn_state_type type
        size_t used
    ctypedef struct dn_state:
        cbool loading
        dn_status status
        char failed_at[DN_STATE_PATH]
        dn_state_entry *entries
        uint32_t count
    cbool dn_state_offer(dn_state *, const char *path, dn_state_type, const void *, size_t size)
    cbool dn_state_finish(dn_state *)
    void dn_state_path(const dn_state *, uint32_t entry, char *path)
    void *dn_state_take(dn_state *, uint32_t entry)
    void dn_state_release(dn_state *)


cdef class State:
    cdef dn_state state
    cdef list lent  # the arrays that a loading state points into

    cdef dict arrays(self)
    cdef int finish(self) except -1
