# The functions are linked into model.pyx alone. Other modules lock through a Model's methods.

cdef extern from "lock.h":
    enum: DN_EXCLUSIVE
    ctypedef struct dn_lock
    int dn_locks_initialise() except -1
    dn_lock *dn_lock_create() except NULL
    void dn_lock_destroy(dn_lock *lock)
    int dn_lock_exclusive(dn_lock *lock) except -1
    int dn_lock_shared(dn_lock *lock) except -1
    void dn_lock_release(dn_lock *lock, int slot, bint hand_over)
    size_t dn_lock_context(int slot)
    void dn_locks_before_fork()
    void dn_locks_after_fork(bint in_child)
