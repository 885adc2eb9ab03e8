/* The arrays of a pool, taken and released together.
 *
 * To grow, the pool copies its own struct, has every part move into a new storage, and keeps the
 * copy only if all of them could. So a part's `move` function never changes or frees an old array.
 */
#ifndef DN_POOL_STORAGE_H
#define DN_POOL_STORAGE_H

#include "base/memory.h"
#include "base/state.h"
#include "model/learner.h"

enum { DN_STORAGE_ARRAYS = 96 };

typedef struct dn_storage {
    dn_shape room; /* what the arrays are sized for */
    void *arrays[DN_STORAGE_ARRAYS];
    size_t count;
    bool failed;
} dn_storage;

/* Room comes in steps, so that growth is amortised. It follows from the shape alone, because the
 * number of rows that a part keeps follows from it. */
dn_shape dn_storage_room(dn_shape shape);

/* A zeroed array of `count` values that starts with the first `kept` of `old`. On failure it is
 * NULL, and `failed` is set. */
void *dn_storage_take(dn_storage *storage, size_t count, size_t size, const void *old, size_t kept);
void dn_storage_release(dn_storage *storage);

#define DN_MOVE(storage, array, count, kept)                                                       \
    ((array) = dn_storage_take((storage), (count), sizeof *(array), (array), (kept)))

/* The largest power of two from `fewest` to `most` whose rows hold at most `budget` features. */
size_t dn_storage_rows(const dn_storage *storage, size_t budget, size_t fewest, size_t most);

#endif
