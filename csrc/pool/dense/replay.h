/* The latest labelled rows, as the networks saw them, in a ring that is capped in bytes. */
#ifndef DN_POOL_REPLAY_H
#define DN_POOL_REPLAY_H

#include "pool/dense/nets.h"

enum { DN_REPLAY_MOST_ROWS = 8192 };

typedef struct dn_replay {
    size_t slots;  /* a power of two */
    size_t stride; /* floats per slot; those past the features are 0 */
    size_t count;
    size_t next; /* the slot written next */
    float *inputs;
    dn_net_tag *tags;
} dn_replay;

/* Wider rows may leave room for fewer: the newest stay. */
void dn_replay_move(dn_replay *replay, dn_shape shape, dn_storage *storage);
void dn_replay_add(dn_replay *replay, size_t features, dn_net_row row);
void dn_replay_serialise(dn_replay *replay, dn_shape shape, const dn_pool_settings *settings,
                         dn_state *state);

/* The newest row is of age 0. */
static inline size_t dn_replay_slot(const dn_replay *replay, size_t age) {
    return (replay->next - 1 - age) & (replay->slots - 1);
}

static inline dn_net_row dn_replay_row(const dn_replay *replay, size_t age) {
    size_t slot = dn_replay_slot(replay, age);
    return (dn_net_row){replay->inputs + slot * replay->stride, replay->tags + slot};
}

#endif
