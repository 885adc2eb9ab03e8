#include "pool/dense/replay.h"

#include <float.h>
#include <string.h>

#include "pool/inputs.h"

enum { BUDGET_FEATURES = 1 << 20, FEWEST_ROWS = 64 }; /* 8 MiB */

void dn_replay_move(dn_replay *replay, dn_shape shape, dn_storage *storage) {
    const dn_replay old = *replay;
    replay->slots = dn_storage_rows(storage, BUDGET_FEATURES, FEWEST_ROWS, DN_REPLAY_MOST_ROWS);
    replay->stride = storage->room.features * DN_NET_VIEWS;
    replay->count = replay->next = 0;
    DN_TAKE(storage, replay->inputs, replay->slots * replay->stride);
    DN_TAKE(storage, replay->tags, replay->slots);
    if (storage->failed) return;
    for (size_t age = dn_min(old.count, replay->slots); age--;)
        dn_replay_add(replay, shape.features, dn_replay_row(&old, age));
}

void dn_replay_add(dn_replay *replay, size_t features, dn_net_row row) {
    memcpy(replay->inputs + replay->next * replay->stride, row.inputs,
           features * DN_NET_VIEWS * sizeof(float));
    replay->tags[replay->next] = *row.tag;
    replay->next = (replay->next + 1) & (replay->slots - 1);
    replay->count = dn_min(replay->count + 1, replay->slots);
}

/* Rows go newest first, so where the ring stands is no part of the state. */
void dn_replay_serialise(dn_replay *replay, dn_shape shape, const dn_pool_settings *settings,
                         dn_state *state) {
    const size_t labels_in_tags = settings->latest_labels ? shape.classes : 0;
    dn_state_capacity(state, "capacity", replay->slots);
    dn_state_count(state, "count", &replay->count, replay->slots);
    for (size_t age = 0; age < replay->count && state->status == DN_OK; age++) {
        size_t slot = dn_replay_slot(replay, age);
        dn_net_tag *tag = &replay->tags[slot];
        dn_state_within(state, "inputs", replay->inputs + slot * replay->stride,
                        shape.features * DN_NET_VIEWS, -DN_VIEW_LIMIT, DN_VIEW_LIMIT);
        dn_state_indices(state, "latest_labels", tag->latest, DN_NET_LAGS, labels_in_tags + 1);
        dn_outcomes_serialise(settings->task, &tag->outcome, 1, shape.classes, state);
        dn_state_within(state, "weights", &tag->weight, 1, 0.0f, DN_RELATIVE_WEIGHT_LIMIT);
        dn_state_within(state, "energies", &tag->energy, 1, 0.0f, FLT_MAX);
    }
}
