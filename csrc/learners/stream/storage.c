#include "learners/stream/storage.h"

#include <string.h>

/* Multiples of 8 up to 64, then four steps to each doubling. */
static size_t next_step(size_t count) {
    size_t step = 8;
    while (8 * step < count)
        step *= 2;
    return dn_max(step, (count + step - 1) / step * step);
}

dn_shape dn_storage_room(dn_shape shape) {
    return (dn_shape){next_step(shape.features), next_step(shape.classes), shape.fields};
}

void *dn_storage_take(dn_storage *storage, size_t count, size_t size, const void *old,
                      size_t kept) {
    void *array = storage->count < DN_STORAGE_ARRAYS ? dn_alloc(count, size) : NULL;
    if (!array) {
        storage->failed = true;
        return NULL;
    }
    if (kept) memcpy(array, old, kept * size);
    return storage->arrays[storage->count++] = array;
}

void dn_storage_release(dn_storage *storage) {
    while (storage->count)
        dn_free(storage->arrays[--storage->count]);
}

size_t dn_storage_rows(const dn_storage *storage, size_t budget, size_t fewest, size_t most) {
    size_t rows = most;
    while (rows > fewest && rows * storage->room.features > budget)
        rows /= 2;
    return rows;
}
