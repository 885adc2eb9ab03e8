# Threads that share out a swarm's particles for the length of one call.

cimport cython
from cpython.pythread cimport (
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_free_lock,
    PyThread_release_lock,
)

from pydynnn._binding.base cimport dn_alloc, dn_free

from pydynnn import _checks

MAX_JOBS = MOST_THREADS


cdef void take_tasks(Workers *workers, size_t thread) noexcept nogil:
    # Evaluations stop early by differing amounts, so tasks are claimed one at a time.
    cdef size_t index
    while True:
        PyThread_acquire_lock(workers.claiming, WAIT_LOCK)
        index = workers.unclaimed
        workers.unclaimed += 1
        PyThread_release_lock(workers.claiming)
        if index >= workers.last:
            return
        workers.task(workers.job, index, workers.scratch[thread])


cdef void run_round(
    void *context, dn_work *task, void *job, size_t first, size_t last
) noexcept nogil:
    cdef Workers *workers = <Workers *>context
    cdef size_t thread
    workers.task, workers.job, workers.unclaimed, workers.last = task, job, first, last
    for thread in range(1, workers.threads):
        PyThread_release_lock(workers.start[thread])
    take_tasks(workers, 0)
    for thread in range(1, workers.threads):
        PyThread_acquire_lock(workers.done[thread], WAIT_LOCK)


cdef PyThread_type_lock new_lock(bint held) except NULL:
    cdef PyThread_type_lock lock = PyThread_allocate_lock()
    if lock == NULL:
        raise MemoryError()
    if held:
        PyThread_acquire_lock(lock, WAIT_LOCK)
    return lock


@cython.final
cdef class ThreadPool:
    """Rounds are handed over without the GIL, so no exception can arise in the middle of one."""

    def __cinit__(self, threads, size_t scratch):
        self.core.run, self.core.context = run_round, &self.workers
        self.threads = []
        self.workers.threads = _checks.whole("n_jobs", threads, 1, MAX_JOBS)
        self.workers.claiming = new_lock(False)
        for thread in range(self.workers.threads):
            self.workers.start[thread] = new_lock(True)
            self.workers.done[thread] = new_lock(True)
            self.workers.scratch[thread] = <float *>dn_alloc(scratch, sizeof(float))
            if self.workers.scratch[thread] == NULL:
                raise MemoryError()

    def __dealloc__(self):
        if self.workers.claiming != NULL:
            PyThread_free_lock(self.workers.claiming)
        for thread in range(self.workers.threads):
            dn_free(self.workers.scratch[thread])
            if self.workers.start[thread] != NULL:
                PyThread_free_lock(self.workers.start[thread])
            if self.workers.done[thread] != NULL:
                PyThread_free_lock(self.workers.done[thread])

    def serve(self, size_t thread):
        cdef Workers *workers = &self.workers
        with nogil:
            while PyThread_acquire_lock(workers.start[thread], WAIT_LOCK) and workers.task:
                take_tasks(workers, thread)
                PyThread_release_lock(workers.done[thread])

    cdef start(self):
        from threading import Thread

        for number in range(1, self.workers.threads):
            thread = Thread(target=self.serve, args=(number,), name="pydynnn-worker")
            thread.start()
            self.threads.append(thread)

    cdef stop(self):
        self.workers.task = NULL
        for number in range(1, self.workers.threads):
            PyThread_release_lock(self.workers.start[number])
        for thread in self.threads:
            thread.join()
