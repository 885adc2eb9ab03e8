/* Saving and loading a pool. */
#include "pool/frame.h"

/* Makes the pool anew without the parts that a file lacks. The caches and workspaces that were
 * made for the whole pool are large enough. */
static bool leave_out_absent(dn_pool *self, dn_state *state) {
    uint64_t absent = 0;
    EACH_MEMBER(member, line, self) {
        if (member->kind->name && !dn_state_has(state, member->kind->name))
            absent |= (uint64_t)1 << line;
    }
    const unsigned without = self->base.settings.without;
    if (!dn_state_has(state, "shortcuts")) self->base.settings.without |= DN_POOL_SHORTCUTS;
    if (!dn_state_has(state, "steady_weights"))
        self->base.settings.without |= DN_POOL_STEADY_WEIGHTS;
    if (!dn_state_has(state, "delay")) self->base.settings.without |= DN_POOL_LATE_LABELS;
    if (!absent && without == self->base.settings.without) return true;
    const dn_shape shape = self->model_shape;
    dn_pool_empty(self);
    return dn_state_check(state, dn_pool_assemble(self, absent, shape));
}

/* Another build may share a budget out a step differently. A file keeps its own buffers' sizes. */
static bool serialise_halvings(dn_pool *self, dn_state *state) {
    const size_t planned = self->storage.halvings;
    size_t halvings = planned;
    dn_state_count(state, "halvings", &halvings, planned + 1);
    if (!dn_state_require(state, halvings + 1 >= planned)) return false;
    return halvings == planned ||
           dn_state_check(state, dn_pool_make_room(self, self->model_shape, self->storage.room,
                                                   (unsigned)halvings));
}

void dn_pool_serialise(dn_learner *learner, dn_state *state) {
    dn_pool *self = (dn_pool *)learner;
    if (state->loading && !leave_out_absent(self, state)) return;
    if (self->base.settings.max_bytes && !serialise_halvings(self, state)) return;
    dn_state_u64(state, "seed", &self->base.settings.seed);
    dn_state_u64(state, "updates", &self->base.updates);
    dn_state_within(state, "mean_weight", &self->mean_weight, 1, 0.0f, 2 * DN_MAX_WEIGHT);
    if (dn_pool_uses(&self->base, DN_POOL_SHORTCUTS)) {
        dn_state_enter(state, "shortcuts");
        dn_state_indices(state, "commonest", &self->commonest, 1, self->base.shape.classes + 1);
        dn_state_within(state, "minority_share", &self->minority_share, 1, 1e-5f, 1.0f);
        dn_state_leave(state);
        self->base.doubt_unit = dn_pool_doubt_unit(self);
    }
    if (dn_pool_uses(&self->base, DN_POOL_STEADY_WEIGHTS))
        dn_state_capacity(state, "steady_weights", true);
    if (self->times_labels) {
        dn_state_within(state, "delay", &self->delay, 1, 0.0f, DN_MOST_DELAY);
        dn_state_count(state, "next_stamp", &self->next_stamp, DN_STAMPS - 1);
        dn_state_bool(state, "late", &self->base.late);
        if (state->loading) dn_pool_list_calls(self);
    }
    if (dn_state_has(state, "drifts")) {
        dn_state_u64(state, "drifts", &learner->drifts);
        dn_state_u64(state, "alarmed_at", &self->alarmed_at);
    }
    dn_state_enter(state, "inputs");
    dn_inputs_serialise(&self->inputs, state);
    dn_state_leave(state);
    if (self->derived.count) {
        dn_state_enter(state, "derived");
        dn_derived_serialise(&self->derived, self->model_shape.features, state);
        dn_state_leave(state);
    }
    EACH_MEMBER(member, line, self) {
        const dn_member_kind *kind = member->kind;
        if (kind->name) { /* a sleeping member too must leave a trace */
            dn_state_enter(state, kind->name);
            dn_state_capacity(state, "awake", member->awake);
        }
        if (member->awake && kind->serialise) kind->serialise(member, state);
        if (kind->name) dn_state_leave(state);
    }
}
