/* Making and growing a pool. */
#include "pool/pool.h"

#include <string.h>

#include "pool/frame.h"

const dn_member *dn_pool_member(const dn_pool_base *pool, const dn_member_kind *kind) {
    EACH_MEMBER(member, line, (const dn_pool *)pool) {
        if (member->kind == kind) return member;
    }
    return NULL;
}

size_t dn_pool_features(const dn_pool_base *pool) {
    return ((const dn_pool *)pool)->model_shape.features;
}

void dn_pool_voters(const dn_pool_base *pool, float *voting) {
    memset(voting, 0, pool->columns * sizeof *voting);
    EACH_MEMBER(member, line, (const dn_pool *)pool) {
        for (size_t i = 0; i < member->columns; i++)
            voting[member->first_column + i] =
                member->awake && !member->idle && !(member->silent >> i & 1);
    }
}

static bool same_shape(dn_shape a, dn_shape b) {
    return a.features == b.features && a.classes == b.classes && a.fields == b.fields;
}

static bool is_needed(const dn_member *member, dn_shape shape) {
    return member->awake || !member->kind->needed || member->kind->needed(member, shape);
}

static size_t ids_to_ask(const dn_member *member, dn_shape shape) {
    return is_needed(member, shape) ? member->derived_ids : 0;
}

/* The model's shape as the members would see it. */
static dn_shape with_derived(const dn_pool *self, dn_shape shape) {
    dn_shape seen = shape;
    EACH_MEMBER(member, line, self) {
        for (size_t id = 0, ids = ids_to_ask(member, shape); id < ids; id++)
            seen.features += member->kind->derives(member, shape, id);
    }
    return seen;
}

/* A row's cache ends with the last thing in use, so that a sleeping member costs it nothing. */
static size_t measure_row_cache(const dn_pool *self, dn_shape shape) {
    size_t derived = with_derived(self, shape).features - shape.features, size = self->times_labels;
    if (derived) return self->base.learner.cache_per_row + derived * DN_DERIVED_CACHE;
    EACH_MEMBER(member, line, self) {
        if (member->cache.per_row && is_needed(member, shape))
            size = member->cache_offset.per_row + member->cache.per_row;
    }
    return size;
}

static size_t row_cache_size(const dn_learner *learner, dn_shape shape) {
    const dn_pool *self = (const dn_pool *)learner;
    return same_shape(shape, self->model_shape) ? self->row_cache_size
                                                : measure_row_cache(self, shape);
}

static void move_inputs(dn_pool *self, dn_storage *storage) {
    dn_inputs_move(&self->inputs, storage->room.features, storage);
    dn_derived_move(&self->derived, storage);
}

static void move_member(const dn_member *member, void *copy, dn_storage *storage) {
    memcpy(copy, member, member->kind->size);
    if (member->kind->move)
        member->kind->move(copy, member->awake ? member->pool->shape : (dn_shape){0}, storage);
}

double dn_pool_fixed_bytes(const dn_pool *self, dn_shape shape, unsigned halvings) {
    dn_pool copy = *self;
    dn_storage counter = {
        .room = dn_storage_room(with_derived(&copy, shape)), .halvings = halvings, .failed = true};
    move_inputs(&copy, &counter);
    const size_t scaled =
        counter.room.features + 2 * dn_min(copy.derived.id_count, counter.room.features);
    counter.bytes += sizeof copy + (double)scaled * 8 * sizeof(double);
    counter.bytes += (double)((2 * dn_member_kind_count + 1) * sizeof(dn_pool_entry));
    EACH_MEMBER(member, line, &copy) {
        _Alignas(64) unsigned char scratch[DN_MEMBER_MOST_BYTES];
        counter.bytes += (double)member->kind->size;
        if (!is_needed(member, shape)) continue;
        move_member(member, scratch, &counter);
        counter.bytes += (double)member->kind->workspace_size;
        if (member->kind->make_workspace && member->kind->workspace_size <= sizeof scratch)
            member->kind->make_workspace(member, scratch, &counter);
    }
    return counter.bytes;
}

const dn_member *dn_pool_table_owner(const dn_pool *self, dn_shape shape) {
    EACH_MEMBER(member, line, self) {
        if (member->kind->table_bytes && is_needed(member, shape)) return member;
    }
    return NULL;
}

static double bytes(const dn_learner *learner, dn_shape shape) {
    return dn_pool_plan_for((const dn_pool *)learner, shape).bytes;
}

static double held_bytes(const dn_learner *learner) {
    const dn_pool *self = (const dn_pool *)learner;
    const dn_member *owner = dn_pool_table_owner(self, self->model_shape);
    return dn_pool_fixed_bytes(self, self->model_shape, self->storage.halvings) +
           (owner && owner->awake ? owner->kind->held_bytes(owner) : 0.0);
}

static bool knows_token(const dn_learner *learner, uint64_t hash) {
    const dn_pool *self = (const dn_pool *)learner;
    const dn_member *owner = dn_pool_table_owner(self, self->model_shape);
    return owner && owner->kind->holds(owner, hash);
}

static bool same_size(const dn_storage *a, const dn_storage *b) {
    return same_shape(a->room, b->room) && a->halvings == b->halvings;
}

static bool must_move(const dn_pool_entry *entry, dn_shape shape, const dn_storage *wanted) {
    return entry->member && is_needed(entry->member, shape) && !same_size(&entry->storage, wanted);
}

/* Keeps the new storage or the old one, and frees what only the other holds. */
static void settle(dn_storage *own, dn_storage *moved, bool failed) {
    if (failed) {
        dn_storage_release(moved, own);
    } else {
        dn_storage_release(own, moved);
        *own = *moved;
    }
}

dn_status dn_pool_make_room(dn_pool *self, dn_shape shape, dn_shape room, unsigned halvings) {
    const dn_storage wanted = {.room = room, .halvings = halvings};
    bool moves = !same_size(&self->storage, &wanted);
    for (size_t line = 0; line < dn_member_kind_count; line++)
        moves |= must_move(&self->entries[line], shape, &wanted);
    if (!moves) return DN_OK;
    if (dn_scaler_reserve(&self->inputs.root_scaler, room.features) ||
        dn_derived_reserve(&self->derived, room))
        return DN_NO_MEMORY;
    dn_pool_entry *copies = DN_ALLOC(dn_pool_entry, dn_member_kind_count);
    if (!copies) return DN_NO_MEMORY;

    dn_pool moved = *self;
    moved.storage = wanted;
    move_inputs(&moved, &moved.storage);
    bool failed = moved.storage.failed;
    for (size_t line = 0; line < dn_member_kind_count && !failed; line++) {
        if (!must_move(&self->entries[line], shape, &wanted)) continue;
        const dn_member *member = self->entries[line].member;
        dn_pool_entry *copy = &copies[line];
        copy->storage = wanted;
        copy->member = dn_alloc(1, member->kind->size);
        if (copy->member) move_member(member, copy->member, &copy->storage);
        failed = !copy->member || copy->storage.failed;
    }

    settle(&self->storage, &moved.storage, failed);
    if (!failed) *self = moved;
    EACH_MEMBER(member, line, self) {
        if (!copies[line].member) continue;
        settle(&self->entries[line].storage, &copies[line].storage, failed);
        if (!failed) memcpy(member, copies[line].member, member->kind->size);
        dn_free(copies[line].member);
    }
    dn_free(copies);
    return failed ? DN_NO_MEMORY : DN_OK;
}

void dn_pool_list_calls(dn_pool *self) {
    size_t counts[DN_STEPS] = {0};
    float *voting = self->base.voting;
    dn_pool_voters(&self->base, voting);
    EACH_MEMBER(member, line, self) {
        const dn_member_kind *kind = member->kind;
        member->resting = member->awake && kind->rests && kind->rests(member);
        if (member->resting)
            memset(voting + member->first_column, 0, member->columns * sizeof *voting);
        const bool has[DN_STEPS] = {
            [DN_PREPARE] = kind->prepare, [DN_SKIPS_DENSE] = kind->skips_dense,
            [DN_PREDICT] = kind->predict, [DN_COMBINE] = kind->combine,
            [DN_ADVANCE] = kind->advance, [DN_REPORT] = kind->report,
            [DN_ENCODE] = kind->encode,   [DN_LEARN] = kind->learn,
        };
        for (size_t step = 0; step < DN_STEPS; step++)
            if (has[step] && member->awake && !member->idle && !member->resting)
                self->calls[step][counts[step]++] = (dn_pool_call){member, line};
    }
    for (size_t step = 0; step < DN_STEPS; step++)
        self->calls[step][counts[step]].member = NULL;
    self->base.live_columns = 4;
    for (size_t i = 0; i < self->base.columns; i++)
        if (voting[i]) self->base.live_columns = i / 4 * 4 + 4;
}

static dn_status grow(dn_learner *learner, dn_shape shape) {
    dn_pool *self = (dn_pool *)learner;
    const dn_shape before = self->base.shape, after = with_derived(self, shape);
    const dn_pool_plan plan = dn_pool_plan_for(self, shape);
    dn_status status = dn_pool_make_room(self, shape, dn_storage_room(after), plan.halvings);
    if (status != DN_OK) return status;
    self->base.table_budget = plan.table_budget;

    dn_inputs_grow(&self->inputs, shape.features);
    bool was_awake[DN_MOST_MEMBERS];
    EACH_MEMBER(member, line, self) {
        was_awake[line] = member->awake;
        member->awake = is_needed(member, shape);
        for (size_t id = 0, ids = ids_to_ask(member, shape); id < ids; id++)
            if (!self->derived.places[member->first_derived_id + id] &&
                member->kind->derives(member, shape, id))
                dn_derived_add(&self->derived, member->first_derived_id + id, shape.features);
    }
    self->base.shape = after;
    self->model_shape = shape;
    self->row_cache_size = measure_row_cache(self, shape);
    dn_pool_list_calls(self);
    EACH_MEMBER(member, line, self) {
        if (member->awake && member->kind->grow)
            member->kind->grow(member, was_awake[line] ? before : (dn_shape){0}, after);
    }
    return DN_OK;
}

static void destroy_workspace(void *pointer) {
    dn_pool_workspace *workspace = pointer;
    for (size_t line = 0; line < dn_member_kind_count; line++)
        dn_storage_release(&workspace->members[line].storage, NULL);
    dn_storage_release(&workspace->storage, NULL);
    dn_free(workspace);
}

static dn_status create_workspace(const dn_learner *learner, dn_shape shape, void **made) {
    const dn_pool *self = (const dn_pool *)learner;
    dn_pool_workspace *workspace =
        dn_alloc(1, sizeof *workspace + dn_member_kind_count * sizeof *workspace->members);
    if (!workspace) return DN_NO_MEMORY;
    const dn_shape room = workspace->storage.room = dn_storage_room(with_derived(self, shape));
    dn_inputs_make_workspace(&workspace->inputs, room.features, &workspace->storage);
    dn_derived_make_workspace(&self->derived, &workspace->derived, &workspace->storage);
    bool failed = workspace->storage.failed;
    EACH_MEMBER(member, line, self) {
        if (!member->kind->workspace_size || !is_needed(member, shape)) continue;
        dn_storage *storage = &workspace->members[line].storage;
        storage->room = room;
        void *own = workspace->members[line].own =
            dn_storage_keep(storage, 1, member->kind->workspace_size, NULL);
        if (own && member->kind->make_workspace) member->kind->make_workspace(member, own, storage);
        failed |= storage->failed;
    }
    if (failed)
        destroy_workspace(workspace);
    else
        *made = workspace;
    return failed ? DN_NO_MEMORY : DN_OK;
}

/* Gives each member its columns, its part of the caches and its ids. */
static void lay_out(dn_pool *self) {
    size_t columns = 0;
    EACH_MEMBER(member, line, self) {
        member->first_column = columns;
        columns += member->columns;
    }
    self->base.columns = (columns + 3) / 4 * 4;
    dn_cache_sizes used = {.per_class = self->base.columns, .per_row = self->times_labels};
    EACH_MEMBER(member, line, self) {
        member->cache_offset = used;
        used.per_class += member->cache.per_class;
        used.per_field += member->cache.per_field;
        used.per_row += member->cache.per_row;
        member->first_derived_id = self->derived.id_count;
        self->derived.id_count += member->derived_ids;
    }
    dn_learner *learner = &self->base.learner;
    learner->takes_tokens = dn_pool_table_owner(self, (dn_shape){.fields = 1});
    learner->cache_per_class = used.per_class;
    learner->cache_per_field = used.per_field;
    learner->cache_per_row = used.per_row;
}

dn_status dn_pool_assemble(dn_pool *self, uint64_t left_out, dn_shape shape) {
    self->inputs.use_roots = dn_pool_uses(&self->base, DN_POOL_ROOTS);
    self->inputs.use_deviations = dn_pool_uses(&self->base, DN_POOL_DEVIATIONS);
    self->derived.inputs = self->inputs;
    self->minority_share = 0.5f;
    self->base.doubt_unit = 1.0f;
    self->times_labels = dn_pool_uses(&self->base, DN_POOL_LATE_LABELS);
    if (!(self->entries = DN_ALLOC(dn_pool_entry, dn_member_kind_count))) return DN_NO_MEMORY;
    for (size_t step = 0; step < DN_STEPS; step++)
        if (!(self->calls[step] = DN_ALLOC(dn_pool_call, dn_member_kind_count + 1)))
            return DN_NO_MEMORY;
    for (size_t line = 0; line < dn_member_kind_count; line++) {
        const dn_member_kind *kind = dn_member_kinds[line];
        if (left_out >> line & 1 || !(kind->tasks >> self->base.settings.task & 1)) continue;
        if (kind->size > DN_MEMBER_MOST_BYTES) return DN_TOO_LARGE;
        dn_member *member = dn_alloc(1, kind->size);
        if (!member) return DN_NO_MEMORY;
        *member = (dn_member){.kind = kind, .pool = &self->base};
        if (!kind->init || kind->init(member))
            self->entries[line].member = member;
        else
            dn_free(member);
    }
    lay_out(self);
    if (!(self->base.voting = DN_ALLOC(float, self->base.columns))) return DN_NO_MEMORY;
    return grow(&self->base.learner, shape);
}

void dn_pool_empty(dn_pool *self) {
    for (size_t line = 0; self->entries && line < dn_member_kind_count; line++) {
        dn_storage_release(&self->entries[line].storage, NULL);
        dn_member *member = self->entries[line].member;
        if (member && member->kind->release) member->kind->release(member);
        dn_free(member);
    }
    dn_free(self->entries);
    dn_free(self->base.voting);
    for (size_t step = 0; step < DN_STEPS; step++)
        dn_free(self->calls[step]);
    dn_storage_release(&self->storage, NULL);
    dn_scaler_release(&self->inputs.root_scaler);
    dn_derived_release(&self->derived);
    *self = (dn_pool){.base = {.learner = self->base.learner, .settings = self->base.settings}};
}

static void destroy(dn_learner *learner) {
    dn_pool_empty((dn_pool *)learner);
    dn_free(learner);
}

double dn_pool_least_bytes(const dn_learner *learner) {
    return bytes(learner, (dn_shape){1, learner->task == DN_CLASSIFY ? 2 : 1, 1});
}

dn_status dn_pool_create(const dn_pool_settings *settings, dn_learner **learner) {
    static const dn_learner_methods methods = {.bytes = bytes,
                                               .held_bytes = held_bytes,
                                               .knows_token = knows_token,
                                               .grow = grow,
                                               .row_cache_size = row_cache_size,
                                               .create_workspace = create_workspace,
                                               .destroy_workspace = destroy_workspace,
                                               .predict = dn_pool_predict,
                                               .advance = dn_pool_advance,
                                               .learn = dn_pool_learn,
                                               .report = dn_pool_report,
                                               .serialise = dn_pool_serialise,
                                               .destroy = destroy};
    dn_pool *self = DN_ALLOC(dn_pool, 1);
    if (!self) return DN_NO_MEMORY;
    self->base.learner =
        (dn_learner){.methods = &methods, .task = settings->task, .cache_per_feature = DN_VIEWS};
    self->base.learner.most_bytes = settings->max_bytes;
    self->base.settings = *settings;
    if (settings->task != DN_CLASSIFY)
        self->base.settings.without |= DN_POOL_SHORTCUTS | DN_POOL_LATE_LABELS;
    dn_status status = dn_pool_assemble(self, 0, (dn_shape){0});
    if (status == DN_OK)
        *learner = &self->base.learner;
    else
        destroy(&self->base.learner);
    return status;
}
