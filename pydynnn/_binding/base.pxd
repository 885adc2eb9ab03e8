cimport numpy as cnp

cdef extern from "<stdbool.h>":
    ctypedef bint cbool "bool"

cdef extern from "base/status.h" nogil:
    ctypedef enum dn_status:
        DN_OK, DN_NO_MEMORY, DN_TOO_LARGE, DN_CORRUPT

cdef extern from "base/memory.h" nogil:
    void *dn_alloc(size_t count, size_t size)
    void dn_free(void *memory)

cdef extern from "simd/isa.h" nogil:
    ctypedef enum dn_isa:
        DN_ISA_COUNT
    ctypedef struct dn_isa_kernels:
        int lanes
    dn_isa *dn_isa_choice
    cbool dn_isa_supported(dn_isa isa)
    dn_isa dn_isa_best()
    const char *dn_isa_name(dn_isa isa)
    const dn_isa_kernels *dn_isa_kernels_active()

cdef extern from "model/learner.h" nogil:
    ctypedef enum dn_task:
        DN_CLASSIFY, DN_REGRESS
    ctypedef struct dn_learner_methods:
        void (*destroy)(dn_learner *learner) noexcept nogil
        void *create_workspace
    ctypedef struct dn_learner:
        const dn_learner_methods *methods
        dn_task task
        cbool takes_tokens
        size_t features, classes, fields, drifts

cdef dn_isa chosen_isa


cdef inline int initialise() except -1:
    """Every module that calls the core starts with this. Each links a copy of the code that it
    needs, and all copies follow the one choice of instruction set."""
    global dn_isa_choice
    dn_isa_choice = &chosen_isa
    return cnp.import_array()


cdef inline int check(dn_status status) except -1:
    if status == DN_NO_MEMORY:
        raise MemoryError("there is not enough memory for a model of this size")
    if status == DN_TOO_LARGE:
        raise ValueError(
            "the model would pass its memory limit: use fewer features, classes or stored rows"
        )
    if status == DN_CORRUPT:
        raise ValueError("the model's state is cut short or inconsistent")
    return 0


cdef inline double *doubles(cnp.ndarray array) noexcept:
    return <double *>cnp.PyArray_DATA(array)


cdef inline float *floats_of(array) noexcept:
    return <float *>cnp.PyArray_DATA(array)


cdef int check_signals() except -1 nogil


cdef class Learner:
    cdef dn_learner *learner


cdef Learner own_learner(dn_learner *learner)
