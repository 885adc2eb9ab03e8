/* The arrays of one owner, which are freed together.
 *
 * After a failure every request gives NULL. So a constructor takes an arena and asks for all that
 * it needs, and the arena's owner checks `status` once, before it uses anything. */
#ifndef DN_ARENA_H
#define DN_ARENA_H

#include "base/memory.h"
#include "base/status.h"

typedef struct dn_arena_entry {
    void *array;
    struct dn_arena_entry *earlier;
} dn_arena_entry;

/* All zeros is an empty arena. */
typedef struct dn_arena {
    dn_arena_entry *latest;
    dn_status status; /* the first failure */
} dn_arena;

/* An array as from dn_alloc, or NULL. */
static inline void *dn_arena_take(dn_arena *arena, size_t count, size_t size) {
    if (!arena->status && count > DN_MAX_ARRAY_BYTES / size) arena->status = DN_TOO_LARGE;
    if (arena->status) return NULL;
    dn_arena_entry *entry = DN_ALLOC(dn_arena_entry, 1);
    if (entry) {
        *entry = (dn_arena_entry){dn_alloc(count, size), arena->latest};
        arena->latest = entry;
    }
    if (!entry || !entry->array) arena->status = DN_NO_MEMORY;
    return entry ? entry->array : NULL;
}

#define DN_NEW(arena, type, count) ((type *)dn_arena_take((arena), (count), sizeof(type)))

/* Frees every array, and returns the status. */
static inline dn_status dn_arena_release(dn_arena *arena) {
    for (dn_arena_entry *entry; (entry = arena->latest); dn_free(entry)) {
        arena->latest = entry->earlier;
        dn_free(entry->array);
    }
    return arena->status;
}

#endif
