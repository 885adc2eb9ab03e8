#include "pool/inputs.h"

#include <string.h>

/* The flags in a source, above its index. */
enum { ADDED = 1 << 30, TREES_ONLY = 1 << 29, INDEX = TREES_ONLY - 1 };

#define EACH_SET(set, self)                                                                        \
    for (dn_view_statistics *set = &(self)->live; set;                                             \
         set = set == &(self)->live ? &(self)->lagging : NULL)

dn_status dn_inputs_reserve(dn_inputs *self, size_t room) {
    EACH_SET(set, self) {
        if (dn_scaler_reserve(&set->scaler, room) || dn_scaler_reserve(&set->root_scaler, room))
            return DN_NO_MEMORY;
    }
    return DN_OK;
}

void dn_inputs_release(dn_inputs *self) {
    EACH_SET(set, self) {
        dn_scaler_release(&set->scaler);
        dn_scaler_release(&set->root_scaler);
    }
}

static bool init(dn_part *part) {
    (void)part;
    return true;
}

static void move(dn_part *part, dn_shape shape, dn_storage *storage) {
    dn_inputs *self = (dn_inputs *)part;
    const size_t room = dn_padded(storage->room.features);
    storage->bytes += (double)(4 * room * DN_SCALER_FEATURE_BYTES);
    DN_MOVE(storage, self->sources, storage->inputs, part->pool->inputs);
    DN_MOVE(storage, self->runs, storage->inputs, part->pool->inputs);
    EACH_SET(set, self) {
        DN_MOVE(storage, set->negative_share, room, shape.features);
        DN_MOVE(storage, set->missing_share, room, shape.features);
        DN_MOVE(storage, set->recent_mean, room, shape.features);
        DN_MOVE(storage, set->recent_deviation, room, shape.features);
    }
}

static void grow(dn_part *part, dn_shape before, dn_shape after) {
    dn_inputs *self = (dn_inputs *)part;
    EACH_SET(set, self) {
        for (size_t i = before.features; i < after.features; i++)
            set->missing_share[i] = set->rows ? 1.0f : 0.0f;
        dn_scaler_grow(&set->root_scaler, after.features);
    }
    dn_scaler_grow(&self->live.scaler, after.features - part->pool->row_columns);
    dn_scaler_grow(&self->lagging.scaler, after.features);
}

static void make_workspace(const dn_part *part, void *pointer, dn_storage *storage) {
    (void)part;
    dn_inputs_workspace *workspace = pointer;
    const size_t room = dn_padded(storage->room.features);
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
    for (size_t i = count; i--;) {
        const bool goes_on = i + 1 < count && self->sources[i + 1] == self->sources[i] + 1;
        self->runs[i] = goes_on ? self->runs[i + 1] + 1 : 1;
    }
    return true;
}

void dn_inputs_gather(const dn_pass *pass, size_t count, double *values) {
    const dn_inputs *self = pass->inputs;
    for (size_t i = 0; i < count; i += self->runs[i]) {
        const size_t source = self->sources[i] & INDEX, run = dn_min(self->runs[i], count - i);
        if (self->sources[i] & ADDED)
            dn_inputs_kernels_active()->uncache(pass->row->row_cache + source, run, values + i);
        else
            memcpy(values + i, pass->row->raw + source, run * sizeof *values);
    }
}

/* Loops over the sources of the inputs that have views. */
#define EACH_VIEWED(source, self)                                                                  \
    for (const uint32_t *source = (self)->sources;                                                 \
         source < (self)->sources + (self)->part.pool->inputs;                                     \
         source += *source & TREES_ONLY ? (self)->runs[source - (self)->sources] : 1)              \
        if (!(*source & TREES_ONLY))

static void gather_viewed(const dn_inputs *self, const dn_row *row, double *values) {
    EACH_VIEWED(source, self) {
        *values++ =
            *source & ADDED ? dn_cached_input(row->row_cache[*source & INDEX]) : row->raw[*source];
    }
}

/* Scales the added inputs, and puts them among the row's own. */
static void merge(const dn_inputs *self, const dn_row *row, dn_inputs_workspace *workspace) {
    const dn_scaler *scaler = &self->live.scaler;
    const double *raw = workspace->raw;
    double *added = workspace->added;
    gather_viewed(self, row, workspace->raw);
    EACH_VIEWED(source, self) {
        if (*source & ADDED) *added++ = *raw;
        raw++;
    }
    dn_scale(scaler->centre, scaler->factor, scaler->features, workspace->added,
             workspace->added_scaled);
    float *scaled = workspace->scaled, *added_scaled = workspace->added_scaled;
    EACH_VIEWED(source, self) {
        *scaled++ = *source & ADDED ? *added_scaled++ : row->scaled[*source];
    }
}

static void make_views(const dn_inputs *self, dn_pass *pass, dn_inputs_workspace *workspace,
                       float *views) {
    const dn_row *row = pass->row;
    const bool merges = self->live.scaler.features;
    if (merges) merge(self, row, workspace);
    dn_inputs_kernels_active()->view(&self->live, merges ? workspace->raw : row->raw,
                                     merges ? workspace->scaled : row->scaled, workspace, views);
}

void dn_inputs_view(const dn_inputs *self, dn_pass *pass, dn_inputs_workspace *workspace) {
    make_views(self, pass, workspace, pass->row->feature_cache);
    pass->views = pass->row->feature_cache;
}

/* When the model's scaler starts a column afresh, so must the scaler of its square roots. */
static void follow_restarts(dn_inputs *self, const dn_scaler *leader) {
    size_t viewed = 0;
    EACH_VIEWED(source, self) {
        if (!(*source & ADDED) && leader->count[*source] <= 1.0)
            dn_scaler_restart(&self->live.root_scaler, viewed);
        viewed++;
    }
}

void dn_inputs_advance(dn_inputs *self, dn_pass *pass, dn_inputs_workspace *workspace) {
    const dn_scaler *leader = self->part.pool->learner.scaler;
    if (!pass->fresh) make_views(self, pass, workspace, NULL);
    if (leader->restarted) follow_restarts(self, leader);
    dn_inputs_kernels_active()->advance(&self->live, workspace);
    if (self->live.scaler.features) dn_scaler_update(&self->live.scaler, workspace->added);
    pass->views = pass->row->feature_cache;
}

void dn_inputs_restore(dn_inputs *self, dn_pass *pass, dn_inputs_workspace *workspace) {
    pass->views = pass->row->feature_cache;
    if (!pass->compacted) return;
    dn_view_statistics *lagging = &self->lagging;
    dn_scaler *scaler = &lagging->scaler;
    gather_viewed(self, pass->row, workspace->raw);
    dn_scale(scaler->centre, scaler->factor, scaler->features, workspace->raw, workspace->scaled);
    dn_inputs_kernels_active()->view(lagging, workspace->raw, workspace->scaled, workspace,
                                     pass->row->feature_cache);
    dn_inputs_kernels_active()->advance(lagging, workspace);
    dn_scaler_update(scaler, workspace->raw);
}

static void serialise_set(dn_view_statistics *set, dn_state *state) {
    const size_t count = set->root_scaler.features;
    dn_state_enter(state, "root_scaler");
    dn_scaler_serialise(&set->root_scaler, state);
    dn_state_leave(state);
    dn_state_enter(state, "scaler");
    dn_scaler_serialise(&set->scaler, state);
    dn_state_leave(state);
    dn_state_within(state, "negative_share", set->negative_share, count, 0.0f, 1.0f);
    dn_state_within(state, "missing_share", set->missing_share, count, 0.0f, 1.0f);
    dn_state_within(state, "recent_mean", set->recent_mean, count, -DN_VIEW_LIMIT, DN_VIEW_LIMIT);
    dn_state_within(state, "recent_deviation", set->recent_deviation, count, 0.0f, DN_VIEW_LIMIT);
}

static void serialise(dn_part *part, dn_state *state) {
    dn_inputs *self = (dn_inputs *)part;
    dn_state_count(state, "rows", &self->live.rows, DN_INPUTS_SHARE_ROWS);
    serialise_set(&self->live, state);
    dn_state_enter(state, "lagging");
    dn_state_count(state, "rows", &self->lagging.rows, DN_INPUTS_SHARE_ROWS);
    if (self->lagging.rows) serialise_set(&self->lagging, state);
    dn_state_leave(state);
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
