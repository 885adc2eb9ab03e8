/* The arrays of one part, or of one thread's workspaces, taken and released together.
 *
 * To grow, the pool copies each part's struct, has the copy move into a new storage, and keeps the
 * copies only if all of them could. So a `move` function never changes or frees an old array, and
 * touches no new one once `failed` is set. To count bytes without allocating, the pool passes a
 * storage that starts out failed. */
#ifndef DN_POOL_STORAGE_H
#define DN_POOL_STORAGE_H

#include "base/memory.h"
#include "base/state.h"
#include "model/learner.h"

enum { DN_STORAGE_ARRAYS = 72 };

typedef struct dn_storage {
    dn_shape room;     /* what the arrays are sized for */
    size_t inputs;     /* room for all inputs, those for trees only included */
    unsigned halvings; /* of the buffers of rows, so that they fit a budget */
    void *arrays[DN_STORAGE_ARRAYS];
    size_t count;
    double bytes; /* asked for, even after a failure */
    bool failed;
} dn_storage;

/* An empty storage with room for a shape. Room comes in steps, so that growth is amortised. It
 * follows from the shape alone, because the number of rows that a member keeps follows from it. */
dn_storage dn_storage_for(dn_shape shape, size_t inputs, unsigned halvings);
bool dn_storage_same_size(const dn_storage *a, const dn_storage *b);

/* A zeroed array of `count` values that starts with the first `kept` of `old`. On failure it is
 * NULL, and `failed` is set. */
void *dn_storage_take(dn_storage *storage, size_t count, size_t size, const void *old, size_t kept);
/* `old` itself, which already holds `count` values, or a zeroed array if `old` is NULL. */
void *dn_storage_keep(dn_storage *storage, size_t count, size_t size, void *old);
/* A new array that is not zeroed: see dn_alloc_unset. */
void *dn_storage_unset(dn_storage *storage, size_t count, size_t size);
/* Frees the arrays, except those that `heir` holds too. `heir` may be NULL. */
void dn_storage_release(dn_storage *storage, const dn_storage *heir);

#define DN_MOVE(storage, array, count, kept)                                                       \
    ((array) = dn_storage_take((storage), (count), sizeof *(array), (array), (kept)))
#define DN_TAKE(storage, array, count) DN_MOVE(storage, array, count, 0)
#define DN_KEEP(storage, array, count)                                                             \
    ((array) = dn_storage_keep((storage), (count), sizeof *(array), (array)))

/* The largest power of two from `fewest` to `most` whose rows hold at most `budget` features. The
 * storage's halvings then lower it, down to a floor. */
size_t dn_storage_rows(const dn_storage *storage, size_t budget, size_t fewest, size_t most);

#endif
