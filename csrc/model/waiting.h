/* Rows that await their labels: a hash table by key, threaded on a list by age. */
#ifndef DN_WAITING_H
#define DN_WAITING_H

#include <stdbool.h>
#include <stdint.h>

#include "model/row.h"

#define DN_MAX_WAITING_BYTES ((size_t)1 << 30)

/* The binding turns ints and strs into keys of one size, so a long key costs no more to keep. */
typedef struct dn_key {
    uint64_t high, low;
} dn_key;

typedef struct dn_waiting_slot dn_waiting_slot;

typedef struct dn_waiting {
    size_t most_rows;
    uint64_t most_age; /* in rows seen since */

    size_t rows, bytes;
    uint64_t expired, replaced, unknown;

    /* Slots are linked by index. Slot 0 holds no row: it ends every chain, and closes the list. */
    dn_waiting_slot *slots;
    uint32_t *buckets; /* as many as slots, a power of two */
    size_t capacity;
    uint32_t first_free;
} dn_waiting;

dn_status dn_waiting_create(dn_waiting *waiting, size_t most_rows, uint64_t most_age);
void dn_waiting_release(dn_waiting *waiting);

/* Takes the memory for the next dn_waiting_put, and changes nothing else. */
dn_status dn_waiting_reserve(dn_waiting *waiting, dn_row_shape shape);
/* Replaces a row under the same key; else drops the oldest rows until there is room. */
void dn_waiting_put(dn_waiting *waiting, dn_key key, uint64_t now, const dn_row *row,
                    dn_row_shape shape);
void dn_waiting_expire(dn_waiting *waiting, uint64_t now);

bool dn_waiting_has(const dn_waiting *waiting, dn_key key);
/* Removes a row and copies it out at `shape`. An unknown key is counted, and gives false. */
bool dn_waiting_take(dn_waiting *waiting, dn_key key, dn_row_shape shape, dn_row *row);

/* No row is larger than `shape`, or was put later than `now`. */
void dn_waiting_serialise(dn_waiting *waiting, dn_row_shape shape, uint64_t now, dn_state *state);

#endif
