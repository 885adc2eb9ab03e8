# What every part of the binding uses: NumPy, statuses, and the choice of instruction set.

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

import numpy as np

cnp.import_array()

cdef extern from *:
    const char *DN_VERSION

cdef extern from "<stdbool.h>":
    ctypedef bint cbool "bool"

cdef extern from "base/status.h" nogil:
    ctypedef enum dn_status:
        DN_OK, DN_NO_MEMORY, DN_TOO_LARGE, DN_CORRUPT

cdef extern from "base/memory.h" nogil:
    void *dn_alloc(size_t count, size_t size)
    void dn_free(void *memory)

cdef extern from "base/state.h" nogil:
    ctypedef struct dn_state:
        unsigned char *bytes
        size_t size, position
        cbool loading
        dn_status status

cdef extern from "simd/isa.h" nogil:
    ctypedef enum dn_isa:
        DN_ISA_COUNT
    ctypedef struct dn_isa_kernels:
        int lanes
    dn_isa dn_isa_active
    cbool dn_isa_supported(dn_isa isa)
    dn_isa dn_isa_best()
    const char *dn_isa_name(dn_isa isa)
    const dn_isa_kernels *dn_isa_kernels_active()

VERSION = DN_VERSION.decode()

dn_isa_active = dn_isa_best()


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


def supported_isas():
    """Name the instruction sets that this CPU runs, slowest first."""
    return [
        dn_isa_name(<dn_isa>isa).decode()
        for isa in range(<int>DN_ISA_COUNT)
        if dn_isa_supported(<dn_isa>isa)
    ]


def active_isa():
    return dn_isa_name(dn_isa_active).decode()


def active_lanes():
    return dn_isa_kernels_active().lanes


def use_isa(name):
    """Force an instruction set, for tests and benchmarks. No other thread may be in the core."""
    global dn_isa_active
    supported = supported_isas()
    if name not in supported:
        raise ValueError(f"this CPU runs {', '.join(supported)}, not {name!r}")
    dn_isa_active = <dn_isa><int>supported.index(name)
