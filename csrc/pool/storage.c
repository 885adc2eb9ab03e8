#include "pool/storage.h"

#include <string.h>

enum { FEWEST_HALVED_ROWS = 128, ALLOCATOR_BYTES = 64 };

/* Multiples of 8 up to 64, then four steps to each doubling. */
static size_t next_step(size_t count) {
    size_t step = 8;
    while (8 * step < count)
        step *= 2;
    return dn_max(step, (count + step - 1) / step * step);
}

dn_storage dn_storage_for(dn_shape shape, size_t inputs, unsigned halvings) {
    const dn_shape room = {next_step(shape.features), next_step(shape.classes),
                           shape.fields ? next_step(shape.fields) : 0};
    return (dn_storage){.room = room, .inputs = next_step(inputs), .halvings = halvings};
}

bool dn_storage_same_size(const dn_storage *a, const dn_storage *b) {
    return !memcmp(&a->room, &b->room, sizeof a->room) && a->inputs == b->inputs &&
           a->halvings == b->halvings;
}

static void *hold(dn_storage *storage, size_t count, size_t size, void *old,
                  void *(*allocate)(size_t, size_t)) {
    storage->bytes += (double)count * (double)size + ALLOCATOR_BYTES;
    void *array = NULL;
    if (!storage->failed && storage->count < DN_STORAGE_ARRAYS)
        array = old ? old : allocate(count, size);
    if (array)
        storage->arrays[storage->count++] = array;
    else
        storage->failed = true;
    return array;
}

void *dn_storage_keep(dn_storage *storage, size_t count, size_t size, void *old) {
    return hold(storage, count, size, old, dn_alloc);
}

void *dn_storage_unset(dn_storage *storage, size_t count, size_t size) {
    return hold(storage, count, size, NULL, dn_alloc_unset);
}

void *dn_storage_take(dn_storage *storage, size_t count, size_t size, const void *old,
                      size_t kept) {
    void *array = dn_storage_keep(storage, count, size, NULL);
    if (array && old && kept) memcpy(array, old, kept * size);
    return array;
}

static bool holds(const dn_storage *storage, const void *array) {
    for (size_t i = 0; storage && i < storage->count; i++)
        if (storage->arrays[i] == array) return true;
    return false;
}

void dn_storage_release(dn_storage *storage, const dn_storage *heir) {
    while (storage->count) {
        void *array = storage->arrays[--storage->count];
        if (!holds(heir, array)) dn_free(array);
    }
}

size_t dn_storage_rows(const dn_storage *storage, size_t budget, size_t fewest, size_t most) {
    size_t rows = most;
    while (rows > fewest && rows * storage->room.features > budget)
        rows /= 2;
    return dn_max(rows >> storage->halvings, dn_min(fewest, FEWEST_HALVED_ROWS));
}
