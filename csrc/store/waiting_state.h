/* Saving and loading the store. A snapshot is quick to take, and is written without the lock. */
#ifndef DN_WAITING_STATE_H
#define DN_WAITING_STATE_H

#include "store/waiting.h"

typedef struct dn_waiting_item dn_waiting_item;

/* What the entries of a store must fit. */
typedef struct dn_waiting_limits {
    dn_row_shape row;
    dn_shape shape;
    size_t outputs;
    bool regresses;
    uint64_t seen;
} dn_waiting_limits;

/* The store at one moment. It has a copy of each header, and shares the rows' data. */
typedef struct dn_waiting_snapshot {
    dn_waiting_item *items;
    size_t count;
    dn_waiting_limits limits;
} dn_waiting_snapshot;

/* Writes all but the entries, and takes those, if they are wanted, into the snapshot. */
void dn_waiting_begin_saving(dn_waiting *waiting, uint64_t seen, bool with_entries,
                             dn_waiting_snapshot *snapshot, dn_state *state);
/* Writes the snapshot, and releases it. */
void dn_waiting_end_saving(dn_waiting_snapshot *snapshot, dn_state *state);
/* Fills an empty store. The context serves to check the rows. */
void dn_waiting_load(dn_waiting *waiting, uint64_t seen, dn_context *context, dn_state *state);

#endif
