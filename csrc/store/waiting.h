/* Rows that await their labels: a hash table by key, threaded on a list by age. */
#ifndef DN_WAITING_H
#define DN_WAITING_H

#include <stdbool.h>
#include <stdint.h>

#include "model/learner.h"

#define DN_MAX_WAITING_BYTES ((size_t)1 << 30)

/* The binding turns ints and strs into keys of one size, so a long key costs no more to keep. */
typedef struct dn_key {
    uint64_t high, low;
} dn_key;

/* A row as it was observed. It never changes while it waits, so a snapshot can share it. */
typedef struct dn_kept {
    size_t owners, capacity; /* the store and snapshots; bytes of `memory` */
    dn_key key;
    uint64_t put_at; /* in rows seen */
    double arrival;  /* as dn_clock_elapsed gave it */
    double time;     /* as in dn_row */
    dn_row_shape shape;
    size_t tokens, outputs;
    int32_t label;   /* the class that was predicted */
    double memory[]; /* the prediction's outputs, and then the packed row */
} dn_kept;

/* What has become of a row since. */
typedef struct dn_wait {
    dn_kept *kept;
    dn_target target;
    bool is_reported; /* `target` holds its label, and it is held until its time-out */
    bool has_key;     /* a reveal can still find it */
} dn_wait;

typedef struct dn_waiting_slot dn_waiting_slot;

typedef struct dn_waiting {
    size_t most_rows;
    uint64_t most_age; /* in rows seen since */

    size_t rows, reported, bytes;
    uint64_t expired, replaced, unknown;

    /* Slots are linked by index. Slot 0 holds no row: it ends every chain, and closes the list. */
    dn_waiting_slot *slots;
    uint32_t *buckets; /* as many as slots, a power of two */
    size_t capacity;
    uint32_t first_free;
} dn_waiting;

dn_status dn_waiting_create(dn_waiting *waiting, size_t most_rows, uint64_t most_age);
void dn_waiting_release(dn_waiting *waiting);
size_t dn_waiting_bytes(const dn_waiting *waiting);

dn_row dn_kept_row(const dn_kept *kept);

/* Gives memory for the next dn_waiting_put to be filled in, or NULL. Nothing else changes. */
dn_kept *dn_waiting_reserve(dn_waiting *waiting, dn_row_shape shape, size_t tokens, size_t outputs);
/* Replaces a row under the same key; else drops the oldest rows until there is room. */
void dn_waiting_put(dn_waiting *waiting);
void dn_waiting_expire(dn_waiting *waiting, uint64_t seen);

/* These two give NULL for none. The result is valid until the store changes. */
dn_wait *dn_waiting_find(const dn_waiting *waiting, dn_key key);
dn_wait *dn_waiting_oldest(const dn_waiting *waiting);

/* The row stays, but its key is free again. With a `target`, it counts as reported. */
void dn_waiting_close(dn_waiting *waiting, dn_wait *wait, const dn_target *target);
void dn_waiting_drop(dn_waiting *waiting, dn_wait *wait);

/* The store at one moment. Taking it copies no row, and it needs no lock afterwards. */
typedef struct dn_waiting_snapshot {
    dn_wait *waits;
    size_t rows;
    uint64_t expired, replaced, unknown;
} dn_waiting_snapshot;

/* What the rows of a store must fit. */
typedef struct dn_waiting_limits {
    dn_row_shape row;
    dn_shape shape;
    size_t outputs;
    uint64_t seen;
} dn_waiting_limits;

dn_status dn_waiting_take_snapshot(const dn_waiting *waiting, bool with_rows,
                                   dn_waiting_snapshot *snapshot);
/* Saves a snapshot, and releases it. */
void dn_waiting_save(dn_waiting_snapshot *snapshot, dn_waiting_limits limits, dn_state *state);
void dn_waiting_load(dn_waiting *waiting, dn_waiting_limits limits, dn_state *state);

#endif
