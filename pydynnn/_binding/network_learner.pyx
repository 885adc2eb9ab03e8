# The learner behind NetworkClassifier and NetworkRegressor, and the threads that its `fit` may use.

from cpython.pythread cimport (
    WAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_free_lock,
    PyThread_release_lock, PyThread_type_lock
)
from libc.stdint cimport uint32_t, uint64_t

from pydynnn._binding.base cimport (
    DN_OK, check, check_signals, dn_learner, dn_status, doubles, initialise, own_learner
)
from pydynnn._binding.model cimport Model
from pydynnn._binding.papers cimport (
    dn_arena, dn_arena_release, dn_arena_take, dn_examples, dn_network, dn_network_size,
    dn_objective_scratch, dn_trainer_spec, spec_of
)

from threading import Thread

import numpy as np

from pydynnn import _checks
from pydynnn._binding.plan import encode_for_fit

initialise()

cdef extern from "papers/network_learner/network_learner.h" nogil:
    enum: DN_CLASSIFY, DN_REGRESS
    ctypedef struct dn_network_learner_settings:
        int task
        size_t hidden, window, step, iterations
        double penalty
        uint64_t seed
    ctypedef void dn_work(void *job, size_t index, float *scratch) noexcept nogil
    ctypedef struct dn_thread_pool:
        void (*run)(void *context, dn_work *, void *job, size_t first, size_t last) noexcept nogil
        void *context
    dn_status dn_network_learner_create(const dn_network_learner_settings *,
                                        const dn_trainer_spec *, dn_learner **)
    const dn_network *dn_network_learner_network(const dn_learner *)
    dn_status dn_network_learner_fit(
        dn_learner *, const dn_examples *, size_t, const dn_thread_pool *, int (*)() except -1 nogil
    ) except? DN_OK  # an interruption leaves its exception set

cdef extern from * nogil:
    int __ATOMIC_RELAXED
    size_t __atomic_fetch_add(size_t *value, size_t addend, int order)

# With fewer rows x weights than this, waking a thread costs more than it saves.
cdef size_t LEAST_SHARED_WORK = 100_000

cdef enum:
    MOST_THREADS = 256

MAX_JOBS = MOST_THREADS


# Thread 0 is the caller's. The others wait on their `start`, and say `done` after each round.
cdef struct Workers:
    size_t threads
    float *scratch[MOST_THREADS]
    PyThread_type_lock start[MOST_THREADS]
    PyThread_type_lock done[MOST_THREADS]
    dn_work *task  # NULL ends the threads
    void *job
    size_t unclaimed, last


cdef void take_tasks(Workers *workers, size_t thread) noexcept nogil:
    # Evaluations stop early by differing amounts, so tasks are claimed one at a time.
    while (index := __atomic_fetch_add(&workers.unclaimed, 1, __ATOMIC_RELAXED)) < workers.last:
        workers.task(workers.job, index, workers.scratch[thread])


cdef void run_round(void *pool, dn_work *task, void *job, size_t first, size_t last) noexcept nogil:
    cdef Workers *workers = <Workers *>pool
    workers.task, workers.job, workers.unclaimed, workers.last = task, job, first, last
    for thread in range(1, workers.threads):
        PyThread_release_lock(workers.start[thread])
    take_tasks(workers, 0)
    for thread in range(1, workers.threads):
        PyThread_acquire_lock(workers.done[thread], WAIT_LOCK)


cdef PyThread_type_lock held_lock() except NULL:
    cdef PyThread_type_lock lock = PyThread_allocate_lock()
    if lock == NULL:
        raise MemoryError()
    PyThread_acquire_lock(lock, WAIT_LOCK)
    return lock


cdef class ThreadPool:
    """Rounds are handed over without the GIL, so no exception can arise in the middle of one."""

    cdef Workers workers
    cdef dn_arena arena

    def __cinit__(self, threads, size_t floats):
        self.workers.threads = _checks.whole("n_jobs", threads, 1, MAX_JOBS)
        for i in range(self.workers.threads):
            self.workers.start[i] = held_lock()
            self.workers.done[i] = held_lock()
            self.workers.scratch[i] = <float *>dn_arena_take(&self.arena, floats, sizeof(float))
        check(self.arena.status)

    def __dealloc__(self):
        dn_arena_release(&self.arena)
        for i in range(self.workers.threads):
            if self.workers.start[i] != NULL:
                PyThread_free_lock(self.workers.start[i])
            if self.workers.done[i] != NULL:
                PyThread_free_lock(self.workers.done[i])

    def serve(self, size_t thread):
        cdef Workers *workers = &self.workers
        with nogil:
            while PyThread_acquire_lock(workers.start[thread], WAIT_LOCK) and workers.task:
                take_tasks(workers, thread)
                PyThread_release_lock(workers.done[thread])


def network_learner(trainer not None, bint regression, dict parameters):
    task = DN_REGRESS if regression else DN_CLASSIFY
    cdef dn_network_learner_settings settings = parameters | {"task": task}
    cdef dn_trainer_spec spec = spec_of(trainer)
    cdef dn_learner *learner = NULL
    check(dn_network_learner_create(&settings, &spec, &learner))
    return own_learner(learner)


def fit_network(Model model not None, batch, y, const float[::1] weights, size_t iterations, jobs):
    """Fit a new model with a network learner, which no other thread can see."""
    raw, targets = encode_for_fit(model, batch, y)
    cdef dn_learner *learner = model.core.learner
    cdef const dn_network *network = dn_network_learner_network(learner)
    cdef const uint32_t[::1] labels = np.zeros(len(raw), np.uint32) if network.linear else targets
    cdef const double[::1] values = targets if network.linear else np.zeros(len(raw))
    cdef dn_examples data = [
        len(raw), learner.features, learner.classes, learner.features, doubles(raw), &labels[0],
        &values[0], &weights[0],
    ]
    if data.count * dn_network_size(network) < LEAST_SHARED_WORK:
        jobs = 1
    cdef ThreadPool pool = ThreadPool(jobs, dn_objective_scratch(network))
    cdef dn_thread_pool lent = [run_round, &pool.workers]
    threads = [Thread(target=pool.serve, args=[n], name="pydynnn-worker") for n in range(1, jobs)]
    try:
        for thread in threads:
            thread.start()
        with nogil:
            status = dn_network_learner_fit(learner, &data, iterations, &lent, check_signals)
    finally:
        pool.workers.task = NULL
        for number in range(1, jobs):
            PyThread_release_lock(pool.workers.start[number])
        for thread in filter(Thread.is_alive, threads):
            thread.join()
    check(status)
