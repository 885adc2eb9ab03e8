#include "lock.h"

#include <stdatomic.h>

#include "base/memory.h"

enum { LOCKED = 1, HAS_WAITERS = 2, CACHE_LINE = 64 };

#ifdef Py_GIL_DISABLED
enum { SPINS = 4000 }; /* a few microseconds: about one call */
#else
enum { SPINS = 0 };
#endif

typedef struct waiter {
    PyThread_type_lock wake;
    bool overtaken, handed_over;
    struct waiter *next;
} waiter;

struct dn_lock {
    struct {
        _Alignas(CACHE_LINE) atomic_int busy;
    } slots[DN_MAX_CONTEXTS];
    atomic_int state, slots_used;
    atomic_bool draining; /* the writer sleeps on `drained` until a reader leaves */
    PyThread_type_lock drained;
    _Atomic(const void *) owner;

    bool held_for_fork;
    int borrowed; /* calls that the forking thread makes meanwhile, from its hooks */

    /* Under `guard`. */
    waiter *first, *last;
    dn_lock *newer, *older;
    bool abandoned; /* destroyed during a fork */
};

/* Held for a few instructions, and never across a wait or a release of the GIL. */
static PyThread_type_lock guard;
static dn_lock *newest;
static const void *forking_thread;
static PyThread_type_lock fork_turn;

/* The slot that this thread had last. Its address also names the thread. */
static _Thread_local int usual_slot;

static void sleep_on(PyThread_type_lock signal) {
    PyThreadState *thread = PyEval_SaveThread();
    PyThread_acquire_lock(signal, WAIT_LOCK);
    PyEval_RestoreThread(thread);
}

static PyThread_type_lock new_signal(void) {
    PyThread_type_lock signal = PyThread_allocate_lock();
    if (signal)
        PyThread_acquire_lock(signal, WAIT_LOCK);
    else
        PyErr_NoMemory();
    return signal;
}

int dn_locks_initialise(void) {
    guard = PyThread_allocate_lock();
    fork_turn = PyThread_allocate_lock();
    if (guard && fork_turn) return 0;
    PyErr_NoMemory();
    return -1;
}

dn_lock *dn_lock_create(void) {
    dn_lock *lock = DN_ALLOC(dn_lock, 1);
    if (!lock || !(lock->drained = new_signal())) {
        dn_free(lock);
        return (dn_lock *)PyErr_NoMemory();
    }
    PyThread_acquire_lock(guard, WAIT_LOCK);
    lock->older = newest;
    if (newest) newest->newer = lock;
    newest = lock;
    if (forking_thread) {
        lock->state = LOCKED;
        lock->owner = forking_thread;
        lock->held_for_fork = true;
    }
    PyThread_release_lock(guard);
    return lock;
}

static void unlink_and_free(dn_lock *lock) {
    *(lock->newer ? &lock->newer->older : &newest) = lock->older;
    if (lock->older) lock->older->newer = lock->newer;
    PyThread_free_lock(lock->drained);
    dn_free(lock);
}

void dn_lock_destroy(dn_lock *lock) {
    if (!lock) return;
    PyThread_acquire_lock(guard, WAIT_LOCK);
    if (forking_thread)
        lock->abandoned = true;
    else
        unlink_and_free(lock);
    PyThread_release_lock(guard);
}

/* The queue. */

static bool try_lock(dn_lock *lock) {
    return !(atomic_fetch_or(&lock->state, LOCKED) & LOCKED);
}

/* Joins the queue, unless the lock has become free. */
static bool enqueue(dn_lock *lock, waiter *self) {
    PyThread_acquire_lock(guard, WAIT_LOCK);
    int state = lock->state;
    bool queued =
        state & LOCKED && atomic_compare_exchange_strong(&lock->state, &state, state | HAS_WAITERS);
    if (queued) {
        waiter **link = self->overtaken || !lock->first ? &lock->first : &lock->last->next;
        self->next = *link;
        *link = self;
        if (!self->next) lock->last = self;
    }
    PyThread_release_lock(guard);
    return queued;
}

static int wait_for_turn(dn_lock *lock) {
    for (int spin = 0; spin < SPINS; spin++)
        if (!lock->state && try_lock(lock)) return 0;
    waiter self = {.wake = new_signal()};
    if (!self.wake) return -1;
    while (!self.handed_over && !try_lock(lock)) {
        if (!enqueue(lock, &self)) continue;
        sleep_on(self.wake);
        self.overtaken = true;
    }
    PyThread_free_lock(self.wake);
    return 0;
}

/* Takes the lock from writers and new readers; readers that are in may still be at work. */
static inline int take(dn_lock *lock) {
    if (!try_lock(lock)) {
        if (lock->owner == &usual_slot) {
            if (lock->held_for_fork && !lock->borrowed++) return 0;
            lock->borrowed -= lock->held_for_fork;
            PyErr_SetString(PyExc_RuntimeError,
                            "a model cannot be used from inside one of its own calls");
            return -1;
        }
        if (wait_for_turn(lock)) return -1;
    }
    atomic_store_explicit(&lock->owner, &usual_slot, memory_order_relaxed);
    return 0;
}

static void wake_next(dn_lock *lock, bool hand_over) {
    waiter *next = lock->first;
    lock->first = next->next;
    next->handed_over = hand_over || next->overtaken;
    lock->state = (next->handed_over ? LOCKED : 0) | (lock->first ? HAS_WAITERS : 0);
    PyThread_release_lock(next->wake);
}

/* Says whether that was all; else wake_next must follow, under `guard`. */
static inline bool try_give_back(dn_lock *lock) {
    atomic_store_explicit(&lock->owner, NULL, memory_order_relaxed);
    return atomic_compare_exchange_strong(&lock->state, &(int){LOCKED}, 0);
}

static inline void give_back(dn_lock *lock, bool hand_over) {
    if (lock->borrowed) {
        lock->borrowed--;
    } else if (!try_give_back(lock)) {
        PyThread_acquire_lock(guard, WAIT_LOCK);
        wake_next(lock, hand_over);
        PyThread_release_lock(guard);
    }
}

/* The readers' slots. */

static inline void drain(dn_lock *lock) {
    for (int slot = 0, spins = 0; slot < lock->slots_used; slot++) {
        while (lock->slots[slot].busy) {
            if (spins++ < SPINS) continue;
            lock->draining = true;
            /* A reader that has cleared the flag has given the signal, which must be taken. */
            if (lock->slots[slot].busy || !atomic_exchange(&lock->draining, false))
                sleep_on(lock->drained);
        }
    }
}

static inline int claim_slot(dn_lock *lock) {
    for (int tried = 0; tried < DN_MAX_CONTEXTS; tried++) {
        int slot = (usual_slot + tried) % DN_MAX_CONTEXTS;
        if (atomic_exchange(&lock->slots[slot].busy, 1)) continue;
        int used = lock->slots_used;
        while (used <= slot && !atomic_compare_exchange_weak(&lock->slots_used, &used, slot + 1))
            continue;
        return usual_slot = slot;
    }
    return DN_EXCLUSIVE;
}

static inline void leave_slot(dn_lock *lock, int slot) {
    lock->slots[slot].busy = 0;
    if (lock->draining && atomic_exchange(&lock->draining, false))
        PyThread_release_lock(lock->drained);
}

int dn_lock_exclusive(dn_lock *lock) {
    if (take(lock)) return -1;
    drain(lock);
    return DN_EXCLUSIVE;
}

int dn_lock_shared(dn_lock *lock) {
    int slot = claim_slot(lock);
    if (slot != DN_EXCLUSIVE) {
        if (!(lock->state & LOCKED)) return slot;
        leave_slot(lock, slot);
    }
    if (take(lock)) return -1;
    slot = claim_slot(lock);
    if (slot == DN_EXCLUSIVE)
        drain(lock);
    else
        give_back(lock, false);
    return slot;
}

void dn_lock_release(dn_lock *lock, int slot, bool hand_over) {
    if (slot == DN_EXCLUSIVE)
        give_back(lock, hand_over);
    else
        leave_slot(lock, slot);
}

size_t dn_lock_context(int slot) {
    return (size_t)(slot == DN_EXCLUSIVE ? usual_slot : slot);
}

/* Forks. While one is under way no lock is freed, and a new one starts out held for it. */

static _Thread_local int forks_entered; /* a hook or a signal handler may fork again */

void dn_locks_before_fork(void) {
    if (forks_entered++) return;
    if (!PyThread_acquire_lock(fork_turn, NOWAIT_LOCK)) sleep_on(fork_turn);
    PyThread_acquire_lock(guard, WAIT_LOCK);
    forking_thread = &usual_slot;
    dn_lock *lock = newest;
    PyThread_release_lock(guard);
    for (; lock; lock = lock->older) {
        if (dn_lock_exclusive(lock) < 0)
            PyErr_Clear(); /* this thread holds it already, and will go on in both processes */
        else
            lock->held_for_fork = true;
    }
}

void dn_locks_after_fork(bool in_child) {
    if (!forks_entered || --forks_entered) return;
    PyThread_acquire_lock(guard, WAIT_LOCK);
    forking_thread = NULL;
    for (dn_lock *lock = newest, *older; lock; lock = older) {
        older = lock->older;
        if (in_child) { /* the waiters' threads are gone */
            lock->first = NULL;
            lock->state &= LOCKED;
        }
        if (lock->held_for_fork) {
            lock->held_for_fork = false;
            if (!try_give_back(lock)) wake_next(lock, true);
        }
        if (lock->abandoned) unlink_and_free(lock);
    }
    PyThread_release_lock(guard);
    PyThread_release_lock(fork_turn);
}
