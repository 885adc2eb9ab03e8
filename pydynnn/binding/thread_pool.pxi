# Threads that share out a swarm's particles for the length of one call.

from cpython.pythread cimport (
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_free_lock,
    PyThread_release_lock,
    PyThread_type_lock,
)

cdef extern from "algorithms/network/objective.h" nogil:
    ctypedef void dn_work(void *job, size_t index, float *scratch) noexcept nogil
    ctypedef struct dn_thread_pool:
        void (*run)(
            void *context, dn_work *task, void *job, size_t first, size_t last
        ) noexcept nogil
        void *context

cdef enum:
    MOST_THREADS = 256

MAX_JOBS = MOST_THREADS


# Thread 0 is the caller's. The others wait on their `start`, and say `done` after each round.
cdef struct Roster:
    size_t threads
    float *scratch[MOST_THREADS]
    PyThread_type_lock start[MOST_THREADS]
    PyThread_type_lock done[MOST_THREADS]
    PyThread_type_lock claiming  # guards `unclaimed`
    dn_work *task  # NULL sends the threads home
    void *job
    size_t unclaimed, last


cdef void take_tasks(Roster *roster, size_t thread) noexcept nogil:
    # Evaluations stop early by differing amounts, so tasks are claimed one at a time.
    cdef size_t index
    while True:
        PyThread_acquire_lock(roster.claiming, WAIT_LOCK)
        index = roster.unclaimed
        roster.unclaimed += 1
        PyThread_release_lock(roster.claiming)
        if index >= roster.last:
            return
        roster.task(roster.job, index, roster.scratch[thread])


cdef void run_round(
    void *context, dn_work *task, void *job, size_t first, size_t last
) noexcept nogil:
    cdef Roster *roster = <Roster *>context
    cdef size_t thread
    roster.task, roster.job, roster.unclaimed, roster.last = task, job, first, last
    for thread in range(1, roster.threads):
        PyThread_release_lock(roster.start[thread])
    take_tasks(roster, 0)
    for thread in range(1, roster.threads):
        PyThread_acquire_lock(roster.done[thread], WAIT_LOCK)


cdef PyThread_type_lock new_lock(bint held) except NULL:
    cdef PyThread_type_lock lock = PyThread_allocate_lock()
    if lock == NULL:
        raise MemoryError()
    if held:
        PyThread_acquire_lock(lock, WAIT_LOCK)
    return lock


@cython.final
cdef class Crew:
    """Rounds are handed over without the GIL, so no exception can arise in the middle of one."""

    cdef Roster roster
    cdef dn_thread_pool crew
    cdef list threads

    def __cinit__(self, threads, size_t scratch):
        self.crew.run, self.crew.context = run_round, &self.roster
        self.threads = []
        self.roster.threads = _checks.whole("n_jobs", threads, 1, MAX_JOBS)
        self.roster.claiming = new_lock(False)
        for thread in range(self.roster.threads):
            self.roster.start[thread] = new_lock(True)
            self.roster.done[thread] = new_lock(True)
            self.roster.scratch[thread] = <float *>dn_alloc(scratch, sizeof(float))
            if self.roster.scratch[thread] == NULL:
                raise MemoryError()

    def __dealloc__(self):
        if self.roster.claiming != NULL:
            PyThread_free_lock(self.roster.claiming)
        for thread in range(self.roster.threads):
            dn_free(self.roster.scratch[thread])
            if self.roster.start[thread] != NULL:
                PyThread_free_lock(self.roster.start[thread])
            if self.roster.done[thread] != NULL:
                PyThread_free_lock(self.roster.done[thread])

    def serve(self, size_t thread):
        with nogil:
            while PyThread_acquire_lock(self.roster.start[thread], WAIT_LOCK) and self.roster.task:
                take_tasks(&self.roster, thread)
                PyThread_release_lock(self.roster.done[thread])

    cdef summon(self):
        from threading import Thread

        for number in range(1, self.roster.threads):
            thread = Thread(target=self.serve, args=(number,), name="pydynnn-crew")
            thread.start()
            self.threads.append(thread)

    cdef dismiss(self):
        self.roster.task = NULL
        for number in range(1, self.roster.threads):
            PyThread_release_lock(self.roster.start[number])
        for thread in self.threads:
            thread.join()
