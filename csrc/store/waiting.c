#include "store/waiting.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"

/* No row has more: the binding's limits on keys, tags and text keep it below. */
enum { MOST_TOKENS = 1 << 24 };

struct dn_waiting_slot {
    dn_wait wait; /* a free slot keeps `kept` for the next row, unless a snapshot has it */
    dn_key key;
    uint32_t older, newer;
    uint32_t next; /* in its bucket, or among the free slots */
};

static size_t bytes_for(dn_row_shape shape, size_t tokens, size_t outputs) {
    return outputs * sizeof(double) + dn_row_bytes(shape, tokens);
}

static size_t bytes_of(const dn_kept *kept) {
    return bytes_for(kept->shape, kept->tokens, kept->outputs);
}

static void disown(dn_kept *kept) {
    if (kept && !__atomic_sub_fetch(&kept->owners, 1, __ATOMIC_ACQ_REL)) dn_free(kept);
}

dn_row dn_kept_row(const dn_kept *kept) {
    dn_row row = dn_row_packed((double *)kept->memory + kept->outputs, kept->shape, kept->tokens);
    row.time = kept->time;
    return row;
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
    if (!waiting->slots[index].wait.has_key) return;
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
        disown(waiting->slots[index].wait.kept);
    dn_free(waiting->slots);
    dn_free(waiting->buckets);
}

size_t dn_waiting_bytes(const dn_waiting *waiting) {
    return waiting->bytes + waiting->rows * sizeof(dn_kept) +
           waiting->capacity * (sizeof(dn_waiting_slot) + sizeof(uint32_t));
}

dn_kept *dn_waiting_reserve(dn_waiting *waiting, dn_row_shape shape, size_t tokens,
                            size_t outputs) {
    if (!waiting->first_free && double_capacity(waiting)) return NULL;
    dn_wait *wait = &waiting->slots[waiting->first_free].wait;
    size_t bytes = bytes_for(shape, tokens, outputs);
    if (!wait->kept || wait->kept->capacity < bytes || wait->kept->capacity > 2 * bytes + 256) {
        dn_kept *kept = dn_alloc(sizeof(dn_kept) + bytes, 1);
        if (!kept) return NULL;
        disown(wait->kept);
        wait->kept = kept;
        kept->owners = 1;
        kept->capacity = bytes;
    }
    wait->kept->shape = shape;
    wait->kept->tokens = tokens;
    wait->kept->outputs = outputs;
    *wait = (dn_wait){.kept = wait->kept, .has_key = true};
    return wait->kept;
}

static uint32_t claim_reserved(dn_waiting *waiting) {
    uint32_t index = waiting->first_free;
    waiting->first_free = waiting->slots[index].next;
    waiting->slots[index].key = waiting->slots[index].wait.kept->key;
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
    waiting->reported += slots[index].wait.is_reported;
    waiting->bytes += bytes_of(slots[index].wait.kept);
}

dn_wait *dn_waiting_find(const dn_waiting *waiting, dn_key key) {
    uint32_t index = *link_to(waiting, key);
    return index ? &waiting->slots[index].wait : NULL;
}

dn_wait *dn_waiting_oldest(const dn_waiting *waiting) {
    return waiting->rows ? &waiting->slots[waiting->slots[0].newer].wait : NULL;
}

void dn_waiting_close(dn_waiting *waiting, dn_wait *wait, const dn_target *target) {
    dn_waiting_slot *slot = (dn_waiting_slot *)wait;
    if (wait->has_key) *link_to(waiting, slot->key) = slot->next;
    wait->has_key = false;
    if (!target) return;
    wait->target = *target;
    wait->is_reported = true;
    waiting->reported++;
}

void dn_waiting_drop(dn_waiting *waiting, dn_wait *wait) {
    dn_waiting_slot *slots = waiting->slots, *slot = (dn_waiting_slot *)wait;
    dn_waiting_close(waiting, wait, NULL);
    slots[slot->older].newer = slot->newer;
    slots[slot->newer].older = slot->older;
    slot->next = waiting->first_free;
    waiting->first_free = (uint32_t)(slot - slots);
    waiting->rows--;
    waiting->reported -= wait->is_reported;
    waiting->bytes -= bytes_of(wait->kept);
    /* Large rows are let go too, or free slots could hold far more than the limit on bytes. */
    if (__atomic_load_n(&wait->kept->owners, __ATOMIC_ACQUIRE) > 1 || wait->kept->capacity > 8192) {
        disown(wait->kept);
        wait->kept = NULL;
    }
}

static bool has_room(const dn_waiting *waiting, size_t bytes) {
    return waiting->rows < waiting->most_rows && waiting->bytes + bytes <= DN_MAX_WAITING_BYTES;
}

void dn_waiting_put(dn_waiting *waiting) {
    uint32_t index = claim_reserved(waiting);
    dn_wait *twin = dn_waiting_find(waiting, waiting->slots[index].key);
    if (twin) {
        dn_waiting_drop(waiting, twin);
        waiting->replaced++;
    }
    while (waiting->rows && !has_room(waiting, bytes_of(waiting->slots[index].wait.kept))) {
        dn_waiting_drop(waiting, dn_waiting_oldest(waiting));
        waiting->expired++;
    }
    append(waiting, index);
}

void dn_waiting_expire(dn_waiting *waiting, uint64_t seen) {
    if (seen <= waiting->most_age) return;
    while (waiting->rows && seen - dn_waiting_oldest(waiting)->kept->put_at > waiting->most_age) {
        dn_waiting_drop(waiting, dn_waiting_oldest(waiting));
        waiting->expired++;
    }
}

/* Saving and loading. Rows go oldest first. Those of version 1 have only the first few fields. */

typedef struct sizes {
    dn_row_shape shape;
    size_t tokens, outputs;
} sizes;

static bool serialise_sizes(sizes *row, const dn_waiting_limits *most, dn_state *state) {
    dn_row_shape *shape = &row->shape;
    dn_state_count(state, "features", &shape->features, most->row.features);
    dn_state_count(state, "feature_cache_size", &shape->feature_cache, most->row.feature_cache);
    dn_state_count(state, "class_cache_size", &shape->class_cache, most->row.class_cache);
    if (dn_state_has(state, "row_cache_size")) {
        dn_state_count(state, "row_cache_size", &shape->row_cache, most->row.row_cache);
        dn_state_count(state, "field_cache_size", &shape->field_cache, most->row.field_cache);
        dn_state_count(state, "token_count", &row->tokens, MOST_TOKENS);
        dn_state_count(state, "output_count", &row->outputs, most->outputs);
    }
    return dn_state_require(state, true);
}

static void serialise_outcome(dn_wait *wait, const dn_waiting_limits *most, dn_state *state) {
    dn_state_bool(state, "has_key", &wait->has_key);
    if (!dn_state_bool(state, "is_reported", &wait->is_reported) || !wait->is_reported) return;
    dn_state_indices(state, "reported_label", &wait->target.label, 1, most->shape.classes);
    dn_state_doubles(state, "reported_value", &wait->target.value, 1);
    dn_state_within(state, "reported_weight", &wait->target.weight, 1, 0.0f, DN_MAX_WEIGHT);
    dn_state_require(state, !wait->has_key && fabs(wait->target.value) <= DN_RAW_LIMIT);
}

/* Saving writes nothing to `kept`, which other threads may be reading. */
static bool serialise_wait(dn_wait *wait, const dn_waiting_limits *most, dn_state *state) {
    dn_kept *kept = wait->kept;
    dn_state_u64(state, "key_high", &kept->key.high);
    dn_state_u64(state, "key_low", &kept->key.low);
    dn_state_u64(state, "put_at", &kept->put_at);
    dn_row row = dn_kept_row(kept);
    dn_row_serialise(&row, kept->shape, most->shape.fields, state);
    if (dn_state_has(state, "has_key")) {
        dn_state_reals(state, "arrival", &kept->arrival, 1);
        dn_state_reals(state, "time", &kept->time, 1);
        dn_state_bytes(state, "predicted_label", &kept->label, sizeof kept->label);
        dn_state_doubles(state, "prediction", kept->memory, kept->outputs);
        serialise_outcome(wait, most, state);
    }
    bool whole = most->outputs == most->shape.classes || kept->outputs != 1;
    return dn_state_require(state,
                            kept->put_at <= most->seen && !(fabs(kept->time) > 1e15) && whole);
}

dn_status dn_waiting_take_snapshot(const dn_waiting *waiting, bool with_rows,
                                   dn_waiting_snapshot *snapshot) {
    *snapshot = (dn_waiting_snapshot){.waits = DN_ALLOC(dn_wait, with_rows ? waiting->rows : 0),
                                      .expired = waiting->expired,
                                      .replaced = waiting->replaced,
                                      .unknown = waiting->unknown};
    if (!snapshot->waits) return DN_NO_MEMORY;
    const dn_waiting_slot *slots = waiting->slots;
    for (uint32_t index = slots[0].newer; with_rows && index; index = slots[index].newer) {
        snapshot->waits[snapshot->rows++] = slots[index].wait;
        __atomic_add_fetch(&slots[index].wait.kept->owners, 1, __ATOMIC_RELAXED);
    }
    return DN_OK;
}

void dn_waiting_save(dn_waiting_snapshot *snapshot, dn_waiting_limits limits, dn_state *state) {
    dn_state_u64(state, "expired", &snapshot->expired);
    dn_state_u64(state, "replaced", &snapshot->replaced);
    dn_state_u64(state, "unknown", &snapshot->unknown);
    dn_state_count(state, "rows", &snapshot->rows, SIZE_MAX);
    for (size_t i = 0; i < snapshot->rows; i++) {
        dn_kept *kept = snapshot->waits[i].kept;
        serialise_sizes(&(sizes){kept->shape, kept->tokens, kept->outputs}, &limits, state);
        serialise_wait(&snapshot->waits[i], &limits, state);
        disown(kept);
    }
    dn_free(snapshot->waits);
}

void dn_waiting_load(dn_waiting *waiting, dn_waiting_limits limits, dn_state *state) {
    dn_state_u64(state, "expired", &waiting->expired);
    dn_state_u64(state, "replaced", &waiting->replaced);
    dn_state_u64(state, "unknown", &waiting->unknown);
    size_t rows = 0;
    dn_state_count(state, "rows", &rows, waiting->most_rows);
    while (waiting->rows < rows) {
        sizes row = {.shape.row_cache = limits.row.row_cache};
        if (!serialise_sizes(&row, &limits, state) ||
            !dn_state_require(state,
                              has_room(waiting, bytes_for(row.shape, row.tokens, row.outputs))))
            return;
        dn_kept *kept = dn_waiting_reserve(waiting, row.shape, row.tokens, row.outputs);
        if (!dn_state_check(state, kept ? DN_OK : DN_NO_MEMORY)) return;
        kept->arrival = kept->time = NAN;
        dn_wait *wait = &waiting->slots[waiting->first_free].wait;
        if (!serialise_wait(wait, &limits, state) ||
            !dn_state_require(state, !wait->has_key || !dn_waiting_find(waiting, kept->key)))
            return;
        append(waiting, claim_reserved(waiting));
    }
}
