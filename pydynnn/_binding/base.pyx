# What every module of the binding uses: statuses, the choice of instruction set, and learners.

from cpython.exc cimport PyErr_CheckSignals

cdef extern from *:
    const char *DN_VERSION

VERSION = DN_VERSION.decode()

chosen_isa = dn_isa_best()
initialise()


cdef int check_signals() except -1 nogil:
    with gil:
        return PyErr_CheckSignals()


cdef class Learner:
    """Owns a C learner until a `Model` takes it. Each model's factory function returns one."""

    def __dealloc__(self):
        if self.learner != NULL:
            self.learner.methods.destroy(self.learner)


cdef Learner own_learner(dn_learner *learner):
    cdef Learner owner = Learner.__new__(Learner)
    owner.learner = learner
    return owner


def supported_isas():
    """Name the instruction sets that this CPU runs, slowest first."""
    return [
        dn_isa_name(<dn_isa>isa).decode()
        for isa in range(<int>DN_ISA_COUNT)
        if dn_isa_supported(<dn_isa>isa)
    ]


def active_isa():
    return dn_isa_name(chosen_isa).decode()


def active_lanes():
    return dn_isa_kernels_active().lanes


def use_isa(name):
    """Force an instruction set, for tests and benchmarks. No other thread may be in the core."""
    global chosen_isa
    supported = supported_isas()
    if name not in supported:
        raise ValueError(f"this CPU runs {', '.join(supported)}, not {name!r}")
    chosen_isa = <dn_isa><int>supported.index(name)
