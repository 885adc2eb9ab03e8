#include "pool/inputs.h"

#include <string.h>

/* The flags in a source, above its index. */
enum { ADDED = 1 << 30, TREES_ONLY = 1 << 29, INDEX = TREES_ONLY - 1 };

static size_t added_with_views(const dn_pool_base *pool) {
    return pool->shape.features - pool->row_columns;
}

dn_status dn_inputs_reserve(dn_inputs *self, size_t room) {
    const dn_status status = dn_scaler_reserve(&self->root_scaler, room);
    return status ? status : dn_scaler_reserve(&self->added_scaler, room);
}

void dn_inputs_release(dn_inputs *self) {
    dn_scaler_release(&self->root_scaler);
    dn_scaler_release(&self->added_scaler);
}

static bool init(dn_part *part) {
    (void)part;
    return true;
}

static void move(dn_part *part, dn_shape shape, dn_storage *storage) {
    dn_inputs *self = (dn_inputs *)part;
    const size_t room = dn_padded(storage->room.features);
    storage->bytes += (double)(2 * room * DN_SCALER_FEATURE_BYTES);
    DN_MOVE(storage, self->sources, storage->inputs, part->pool->inputs);
    DN_MOVE(storage, self->negative_share, room, shape.features);
    DN_MOVE(storage, self->missing_share, room, shape.features);
    DN_MOVE(storage, self->recent_mean, room, shape.features);
    DN_MOVE(storage, self->recent_deviation, room, shape.features);
}

static void grow(dn_part *part, dn_shape before, dn_shape after) {
    dn_inputs *self = (dn_inputs *)part;
    for (size_t i = before.features; i < after.features; i++)
        self->missing_share[i] = self->rows ? 1.0f : 0.0f;
    dn_scaler_grow(&self->root_scaler, after.features);
    dn_scaler_grow(&self->added_scaler, added_with_views(part->pool));
}

static void make_workspace(const dn_part *part, void *pointer, dn_storage *storage) {
    (void)part;
    dn_inputs_workspace *workspace = pointer;
    const size_t room = dn_padded(storage->room.features);
    DN_TAKE(storage, workspace->values, storage->inputs);
    DN_TAKE(storage, workspace->raw, room);
    DN_TAKE(storage, workspace->added, room);
    DN_TAKE(storage, workspace->scaled, room);
    DN_TAKE(storage, workspace->added_scaled, room);
    DN_TAKE(storage, workspace->roots, room);
    DN_TAKE(storage, workspace->signs, room);
    DN_TAKE(storage, workspace->standard, room);
}

bool dn_inputs_arrange(dn_inputs *self, dn_part *const *parts) {
    const size_t count = self->part.pool->inputs;
    memset(self->sources, 0, count * sizeof *self->sources);
    for (const dn_part *part; (part = *parts); parts++) {
        for (size_t i = 0; i < part->inputs; i++) {
            uint32_t *source = &self->sources[part->positions[i]];
            if (*source) return false;
            *source = (uint32_t)(part->input_offset + i) | ADDED |
                      (i < part->viewed_inputs ? 0 : TREES_ONLY);
        }
    }
    for (uint32_t i = 0, column = 0; i < count; i++)
        if (!self->sources[i]) self->sources[i] = column++;
    return true;
}

const double *dn_inputs_gather(const dn_inputs *self, const dn_row *row,
                               dn_inputs_workspace *workspace) {
    double *values = workspace->values;
    const dn_pool_base *pool = self->part.pool;
    if (pool->inputs == pool->row_columns) return row->raw;
    for (size_t i = 0; i < pool->inputs; i++) {
        const uint32_t source = self->sources[i];
        values[i] =
            source & ADDED ? dn_cached_input(row->row_cache[source & INDEX]) : row->raw[source];
    }
    return values;
}

/* Scales the added inputs, and puts them among the row's own. */
static void merge(const dn_inputs *self, const dn_pass *pass, dn_inputs_workspace *workspace) {
    const size_t count = self->part.pool->inputs;
    const dn_scaler *scaler = &self->added_scaler;
    for (size_t i = 0, added = 0; i < count; i++)
        if ((self->sources[i] & ~INDEX) == ADDED) workspace->added[added++] = pass->values[i];
    dn_scale(scaler->centre, scaler->factor, scaler->features, workspace->added,
             workspace->added_scaled);
    for (size_t i = 0, viewed = 0, added = 0; i < count; i++) {
        const uint32_t source = self->sources[i];
        if (source & TREES_ONLY) continue;
        workspace->raw[viewed] = pass->values[i];
        workspace->scaled[viewed++] =
            source & ADDED ? workspace->added_scaled[added++] : pass->row->scaled[source];
    }
}

static void make_views(const dn_inputs *self, dn_pass *pass, dn_inputs_workspace *workspace,
                       float *views) {
    const dn_row *row = pass->row;
    const bool merges = self->added_scaler.features;
    if (merges) merge(self, pass, workspace);
    dn_inputs_kernels_active()->view(self, merges ? workspace->raw : row->raw,
                                     merges ? workspace->scaled : row->scaled, workspace, views);
}

void dn_inputs_view(const dn_inputs *self, dn_pass *pass, dn_inputs_workspace *workspace) {
    make_views(self, pass, workspace, pass->row->feature_cache);
    pass->views = pass->row->feature_cache;
}

/* When the model's scaler starts a column afresh, so must the scaler of its square roots. */
static void follow_restarts(dn_inputs *self, const dn_scaler *leader) {
    for (size_t i = 0, viewed = 0; i < self->part.pool->inputs; i++) {
        const uint32_t source = self->sources[i];
        if (!(source & ADDED) && leader->count[source] <= 1.0)
            dn_scaler_restart(&self->root_scaler, viewed);
        viewed += !(source & TREES_ONLY);
    }
}

void dn_inputs_advance(dn_inputs *self, dn_pass *pass, dn_inputs_workspace *workspace) {
    const dn_scaler *leader = self->part.pool->learner.scaler;
    pass->values = pass->fresh ? NULL : dn_inputs_gather(self, pass->row, workspace);
    if (!pass->fresh) make_views(self, pass, workspace, NULL);
    if (leader->restarted) follow_restarts(self, leader);
    dn_inputs_kernels_active()->advance(self, workspace);
    if (self->added_scaler.features) dn_scaler_update(&self->added_scaler, workspace->added);
    pass->views = pass->row->feature_cache;
}

void dn_inputs_restore(const dn_inputs *self, dn_pass *pass, dn_inputs_workspace *workspace) {
    if (pass->compacted) make_views(self, pass, workspace, pass->row->feature_cache);
    pass->views = pass->row->feature_cache;
}

static void serialise(dn_part *part, dn_state *state) {
    dn_inputs *self = (dn_inputs *)part;
    const size_t count = part->pool->shape.features;
    dn_state_count(state, "rows", &self->rows, DN_INPUTS_SHARE_ROWS);
    dn_state_enter(state, "root_scaler");
    dn_scaler_serialise(&self->root_scaler, state);
    dn_state_leave(state);
    dn_state_enter(state, "added_scaler");
    dn_scaler_serialise(&self->added_scaler, state);
    dn_state_leave(state);
    dn_state_within(state, "negative_share", self->negative_share, count, 0.0f, 1.0f);
    dn_state_within(state, "missing_share", self->missing_share, count, 0.0f, 1.0f);
    dn_state_within(state, "recent_mean", self->recent_mean, count, -DN_VIEW_LIMIT, DN_VIEW_LIMIT);
    dn_state_within(state, "recent_deviation", self->recent_deviation, count, 0.0f, DN_VIEW_LIMIT);
}

const dn_part_kind dn_inputs_kind = {
    .name = "inputs",
    .tasks = DN_ALL_TASKS,
    .size = sizeof(dn_inputs),
    .workspace_size = sizeof(dn_inputs_workspace),
    .init = init,
    .move = move,
    .grow = grow,
    .make_workspace = make_workspace,
    .serialise = serialise,
};
