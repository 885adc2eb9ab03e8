#include "model/waiting.h"

#include <string.h>

#include "base/memory.h"
#include "base/random.h"

struct dn_waiting_slot {
    dn_key key;
    uint64_t put_at;
    dn_row_shape shape;
    void *memory; /* dn_row_bytes(shape) long; a free slot keeps it for the next row */
    uint32_t older, newer;
    uint32_t next; /* in its bucket, or among the free slots */
};

static uint32_t oldest(const dn_waiting *waiting) {
    return waiting->slots[0].newer;
}

/* The link that points at the key's slot, or the 0 that ends its bucket. */
static uint32_t *link_to(const dn_waiting *waiting, dn_key key) {
    uint64_t hash = dn_scramble(key.low + dn_scramble(key.high));
    uint32_t *link = &waiting->buckets[hash & (waiting->capacity - 1)];
    while (*link && memcmp(&waiting->slots[*link].key, &key, sizeof key))
        link = &waiting->slots[*link].next;
    return link;
}

static void enter_bucket(dn_waiting *waiting, uint32_t index) {
    waiting->slots[index].next = 0;
    *link_to(waiting, waiting->slots[index].key) = index;
}

/* Only called when no slot is free. */
static dn_status double_capacity(dn_waiting *waiting) {
    size_t before = waiting->capacity, capacity = dn_max(2 * before, 2);
    dn_waiting_slot *slots = DN_ALLOC(dn_waiting_slot, capacity);
    uint32_t *buckets = DN_ALLOC(uint32_t, capacity);
    if (!slots || !buckets) {
        dn_free(slots);
        dn_free(buckets);
        return DN_NO_MEMORY;
    }
    if (before) memcpy(slots, waiting->slots, before * sizeof *slots);
    dn_free(waiting->slots);
    dn_free(waiting->buckets);
    waiting->slots = slots;
    waiting->buckets = buckets;
    waiting->capacity = capacity;
    for (uint32_t index = 1; index < before; index++)
        enter_bucket(waiting, index);
    for (uint32_t index = (uint32_t)capacity - 1; index >= dn_max(before, 1); index--) {
        slots[index].next = waiting->first_free;
        waiting->first_free = index;
    }
    return DN_OK;
}

dn_status dn_waiting_create(dn_waiting *waiting, size_t most_rows, uint64_t most_age) {
    *waiting = (dn_waiting){.most_rows = most_rows, .most_age = most_age};
    return double_capacity(waiting);
}

void dn_waiting_release(dn_waiting *waiting) {
    for (size_t index = 0; index < waiting->capacity; index++)
        dn_free(waiting->slots[index].memory);
    dn_free(waiting->slots);
    dn_free(waiting->buckets);
}

dn_status dn_waiting_reserve(dn_waiting *waiting, dn_row_shape shape) {
    if (!waiting->first_free && double_capacity(waiting)) return DN_NO_MEMORY;
    dn_waiting_slot *slot = &waiting->slots[waiting->first_free];
    if (!slot->memory || dn_row_bytes(slot->shape) != dn_row_bytes(shape)) {
        void *memory = dn_alloc(dn_row_bytes(shape), 1);
        if (!memory) return DN_NO_MEMORY;
        dn_free(slot->memory);
        slot->memory = memory;
    }
    slot->shape = shape;
    return DN_OK;
}

static uint32_t claim_reserved(dn_waiting *waiting) {
    uint32_t index = waiting->first_free;
    waiting->first_free = waiting->slots[index].next;
    return index;
}

static void append(dn_waiting *waiting, uint32_t index) {
    dn_waiting_slot *slots = waiting->slots;
    enter_bucket(waiting, index);
    slots[index].older = slots[0].older;
    slots[index].newer = 0;
    slots[slots[0].older].newer = index;
    slots[0].older = index;
    waiting->rows++;
    waiting->bytes += dn_row_bytes(slots[index].shape);
}

static void drop(dn_waiting *waiting, uint32_t index) {
    dn_waiting_slot *slots = waiting->slots, *slot = &slots[index];
    *link_to(waiting, slot->key) = slot->next;
    slots[slot->older].newer = slot->newer;
    slots[slot->newer].older = slot->older;
    slot->next = waiting->first_free;
    waiting->first_free = index;
    waiting->rows--;
    waiting->bytes -= dn_row_bytes(slot->shape);
}

static bool has_room(const dn_waiting *waiting, dn_row_shape shape) {
    return waiting->rows < waiting->most_rows &&
           waiting->bytes + dn_row_bytes(shape) <= DN_MAX_WAITING_BYTES;
}

void dn_waiting_put(dn_waiting *waiting, dn_key key, uint64_t now, const dn_row *row,
                    dn_row_shape shape) {
    uint32_t index = claim_reserved(waiting), twin = *link_to(waiting, key);
    if (twin) {
        drop(waiting, twin);
        waiting->replaced++;
    }
    while (waiting->rows && !has_room(waiting, shape)) {
        uint32_t dropped = oldest(waiting);
        drop(waiting, dropped);
        waiting->expired++;
        /* When one wide row pushes out many narrow ones, their memory must go too. */
        if (!has_room(waiting, shape)) {
            dn_free(waiting->slots[dropped].memory);
            waiting->slots[dropped].memory = NULL;
        }
    }
    dn_waiting_slot *slot = &waiting->slots[index];
    slot->key = key;
    slot->put_at = now;
    dn_row packed = dn_row_packed(slot->memory, shape);
    dn_row_copy(row, shape, shape, &packed);
    append(waiting, index);
}

void dn_waiting_expire(dn_waiting *waiting, uint64_t now) {
    while (waiting->rows && now - waiting->slots[oldest(waiting)].put_at > waiting->most_age) {
        drop(waiting, oldest(waiting));
        waiting->expired++;
    }
}

bool dn_waiting_has(const dn_waiting *waiting, dn_key key) {
    return *link_to(waiting, key) != 0;
}

bool dn_waiting_take(dn_waiting *waiting, dn_key key, dn_row_shape shape, dn_row *row) {
    uint32_t index = *link_to(waiting, key);
    if (!index) {
        waiting->unknown++;
        return false;
    }
    const dn_waiting_slot *slot = &waiting->slots[index];
    dn_row packed = dn_row_packed(slot->memory, slot->shape);
    dn_row_copy(&packed, slot->shape, shape, row);
    drop(waiting, index);
    return true;
}

static bool serialise_shape(dn_row_shape *shape, dn_row_shape largest, dn_state *state) {
    shape->row_cache = largest.row_cache;
    return dn_state_count(state, "features", &shape->features, largest.features) &&
           dn_state_count(state, "feature_cache_size", &shape->feature_cache,
                          largest.feature_cache) &&
           dn_state_count(state, "class_cache_size", &shape->class_cache, largest.class_cache);
}

static bool serialise_slot(dn_waiting_slot *slot, uint64_t now, dn_state *state) {
    dn_state_u64(state, "key_high", &slot->key.high);
    dn_state_u64(state, "key_low", &slot->key.low);
    dn_state_u64(state, "put_at", &slot->put_at);
    dn_row packed = dn_row_packed(slot->memory, slot->shape);
    dn_row_serialise(&packed, slot->shape, state);
    return dn_state_require(state, slot->put_at <= now);
}

/* Rows are written oldest first; loading puts them back through fresh slots. */
void dn_waiting_serialise(dn_waiting *waiting, dn_row_shape shape, uint64_t now, dn_state *state) {
    dn_state_u64(state, "expired", &waiting->expired);
    dn_state_u64(state, "replaced", &waiting->replaced);
    dn_state_u64(state, "unknown", &waiting->unknown);
    size_t rows = waiting->rows;
    if (!dn_state_count(state, "rows", &rows, waiting->most_rows)) return;

    if (!state->loading) {
        for (uint32_t index = oldest(waiting); index; index = waiting->slots[index].newer) {
            serialise_shape(&waiting->slots[index].shape, shape, state);
            serialise_slot(&waiting->slots[index], now, state);
        }
        return;
    }
    while (waiting->rows < rows) {
        dn_row_shape saved;
        if (!serialise_shape(&saved, shape, state) ||
            !dn_state_require(state, has_room(waiting, saved)) ||
            !dn_state_check(state, dn_waiting_reserve(waiting, saved)))
            return;
        dn_waiting_slot *slot = &waiting->slots[waiting->first_free];
        if (!serialise_slot(slot, now, state) ||
            !dn_state_require(state, !dn_waiting_has(waiting, slot->key)))
            return;
        append(waiting, claim_reserved(waiting));
    }
}
