/* One lock per model, which readers share.
 *
 * A reader claims a slot of its own, on its own cache line, so readers on several cores do not slow
 * each other. A writer sets LOCKED, which turns new readers away, and waits for the slots to empty.
 * Whoever must wait joins a queue, and sleeps without the GIL. A waiter may be overtaken once;
 * after that the lock is handed to it. Handing it over every time would make two busy threads trade
 * the GIL on every call.
 *
 * Call all of these with the GIL. Those that give an int give -1 with an exception set. */
#ifndef DN_LOCK_H
#define DN_LOCK_H

#include <Python.h>

#include "model/model.h"

/* What a holder has instead of a slot. */
enum { DN_EXCLUSIVE = DN_MAX_CONTEXTS };

typedef struct dn_lock dn_lock;

int dn_locks_initialise(void);
dn_lock *dn_lock_create(void);
void dn_lock_destroy(dn_lock *lock);

/* Both give a slot or DN_EXCLUSIVE, which a reader gets when no slot is free. */
int dn_lock_exclusive(dn_lock *lock);
int dn_lock_shared(dn_lock *lock);
/* A holder that will soon be back for long, such as a batch, should `hand_over`. */
void dn_lock_release(dn_lock *lock, int slot, bool hand_over);

/* The number of a context that the holder alone may use. */
size_t dn_lock_context(int slot);

/* A fork waits until every model is between calls, so that the child's copies are whole. */
void dn_locks_before_fork(void);
void dn_locks_after_fork(bool in_child);

#endif
