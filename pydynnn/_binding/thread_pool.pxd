cimport cython
from cpython.pythread cimport PyThread_type_lock

cdef extern from "papers/network/objective.h" nogil:
    ctypedef void dn_work(void *job, size_t index, float *scratch) noexcept nogil
    ctypedef struct dn_thread_pool:
        void (*run)(
            void *context, dn_work *task, void *job, size_t first, size_t last
        ) noexcept nogil
        void *context

cdef enum:
    MOST_THREADS = 256


# Thread 0 is the caller's. The others wait on their `start`, and say `done` after each round.
cdef struct Workers:
    size_t threads
    float *scratch[MOST_THREADS]
    PyThread_type_lock start[MOST_THREADS]
    PyThread_type_lock done[MOST_THREADS]
    PyThread_type_lock claiming  # guards `unclaimed`
    dn_work *task  # NULL ends the threads
    void *job
    size_t unclaimed, last


@cython.final
cdef class ThreadPool:
    cdef Workers workers
    cdef dn_thread_pool core
    cdef list threads

    cdef start(self)
    cdef stop(self)
