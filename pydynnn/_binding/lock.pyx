# One lock per model, built on the GIL.
#
# Taking a free lock sets a flag, so a call pays next to nothing for it. A thread that finds it
# taken polls. No operating-system lock is involved, so none can be left held in a forked child; and
# a fork waits until every model is between calls or stretches, so the child's copies are whole.

from cpython.pythread cimport PyThread_get_thread_ident

import os
from time import sleep

cdef double POLL_SECONDS = 5e-5
cdef int MOST_POLLS_GIVEN_AWAY = 200

cdef Py_ssize_t locks_held = 0
cdef list forking_threads = []
cdef bint watching_forks = False

cdef bint held_by_this_thread(Lock *lock) noexcept:
    return lock.held and lock.owner == PyThread_get_thread_ident()


cdef int acquire(Lock *lock) except -1:
    global locks_held
    # A thread that waits to fork may run a signal handler, which must not wait for that fork.
    while lock.held or (forking_threads and PyThread_get_thread_ident() not in forking_threads):
        if held_by_this_thread(lock):
            raise RuntimeError("a model cannot be used from inside one of its own calls")
        lock.wanted = True
        sleep(POLL_SECONDS)
    lock[0] = Lock(held=True, wanted=False, owner=PyThread_get_thread_ident())
    locks_held += 1
    return 0


cdef int acquire_after_others(Lock *lock) except -1:
    """For long holders, which would otherwise take the lock back before a poller wakes."""
    for _ in range(MOST_POLLS_GIVEN_AWAY):
        if lock.held or not lock.wanted:
            break
        sleep(POLL_SECONDS)
    return acquire(lock)


cdef void release(Lock *lock) noexcept:
    global locks_held
    lock.held = False
    locks_held -= 1


cdef wait_for_all_locks():
    try:
        while locks_held:
            sleep(POLL_SECONDS)
    except BaseException:
        wait_for_all_locks()  # Python forks whatever a handler raises, Ctrl-C included
        raise


def _before_fork():
    forking_threads.append(PyThread_get_thread_ident())
    wait_for_all_locks()


def _after_fork_in_parent():
    forking_threads.remove(PyThread_get_thread_ident())


def _after_fork_in_child():
    forking_threads.clear()


cdef watch_forks():
    """Called when a model is made, so that importing the package touches no global state."""
    global watching_forks
    if not watching_forks and hasattr(os, "register_at_fork"):
        watching_forks = True
        os.register_at_fork(
            before=_before_fork,
            after_in_parent=_after_fork_in_parent,
            after_in_child=_after_fork_in_child,
        )
