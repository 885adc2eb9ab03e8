cdef struct Lock:
    bint held
    bint wanted  # set on every poll, cleared by whoever gets the lock
    long owner


cdef bint held_by_this_thread(Lock *lock) noexcept
cdef int acquire(Lock *lock) except -1
cdef int acquire_after_others(Lock *lock) except -1
cdef void release(Lock *lock) noexcept
cdef watch_forks()
