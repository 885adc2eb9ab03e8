/* Saving and loading a pool. Each part has a level of its own name. */
#include "pool/assembly.h"

static bool resize(dn_pool *self, size_t index, size_t halvings, dn_state *state) {
    dn_part *part = self->parts[index];
    if (halvings == self->storages[index].halvings || state->status != DN_OK) return true;
    const dn_status status =
        dn_pool_move(self, index, index + 1, self->model_shape, (unsigned)halvings);
    if (!status && part->kind->grow) part->kind->grow(part, self->base.shape, self->base.shape);
    return dn_state_check(state, status);
}

/* Another release may have shared a budget out differently. So a part is loaded into buffers of
 * the saved size, and then moves back into those of today's plan. */
static void serialise_part(dn_pool *self, size_t index, dn_state *state) {
    dn_part *part = self->parts[index];
    const size_t planned = self->storages[index].halvings;
    size_t halvings = planned;
    if (self->base.settings.max_bytes)
        dn_state_count(state, "halvings", &halvings, DN_MOST_HALVINGS);
    if (!resize(self, index, halvings, state)) return;
    dn_state_indices(state, "positions", part->positions, part->inputs, self->base.inputs);
    part->kind->serialise(part, state);
    resize(self, index, planned, state);
}

void dn_pool_serialise(dn_learner *learner, dn_state *state) {
    dn_pool *self = (dn_pool *)learner;
    dn_state_u64(state, "seed", &self->base.settings.seed);
    dn_state_u64(state, "updates", &self->base.updates);
    dn_state_within(state, "mean_weight", &self->mean_weight, 1, 0.0f, 2 * DN_MAX_WEIGHT);
    dn_state_within(state, "delay", &self->delay, 1, 0.0f, 64.0f);
    dn_state_within(state, "lag", &self->base.lag, 1, 0.0f, 1e30f);
    dn_state_u64(state, "rows", &self->rows);
    dn_state_bool(state, "late", &self->base.late);
    dn_state_u64(state, "drifts", &learner->drifts);
    dn_state_u64(state, "alarmed_at", &self->alarmed_at);
    for (size_t i = 0; i < self->count; i++) {
        if (!self->parts[i]->present) continue;
        dn_state_enter(state, self->parts[i]->kind->name);
        serialise_part(self, i, state);
        dn_state_leave(state);
    }
    if (!state->loading || state->status != DN_OK) return;
    dn_state_require(state, dn_inputs_arrange(self->inputs, self->parts));
    self->base.doubt_unit = self->combiner->doubt_unit;
    dn_pool_list_active(self);
}
