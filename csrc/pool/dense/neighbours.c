#include "pool/dense/neighbours.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK = DN_NEIGHBOUR_BLOCK,
    BUDGET_FEATURES = 1 << 17, /* 256 KiB of levels, which stay in the second-level cache */
    FEW_FEATURES = 8,          /* with no more than this, half as many rows are enough */
    RARE_SHARE = 2,            /* rare classes keep at most 1 / this of the slots between them */
    MOST_RARE_ROWS = 64,
    MOST_SKIPS = 32,
    EAGER_UPDATES = 1000,
    SPARING_EVERY = 3,
};

/* How far back a search reaches, as a share of the ring for each unit of doubt. */
#define REACH_PER_DOUBT 2.0f
#define LATE_REACH_PER_DOUBT 6.0f /* further, since even the newest labelled rows are old */
#define RELEVANCE_RATE 0.035f

static size_t dimensions_of(const dn_neighbours *self, size_t features) {
    if (self->design.most_features) features = dn_min(features, self->design.most_features);
    return self->design.sees_deviations ? 2 * features : features;
}

void dn_neighbours_store(dn_neighbours *self, const void *point, size_t stride, dn_outcome outcome,
                         float weight) {
    const size_t slot = self->next, pairs = dn_neighbours_pairs(self);
    dn_pair *place = dn_neighbours_point(self, slot);
    for (size_t i = 0; i < pairs; i++)
        memcpy(place + i * BLOCK, (const char *)point + i * stride, sizeof *place);
    if (self->design.keeps_rare_rows) {
        if (slot < self->count) self->class_counts[self->outcomes[slot].label]--;
        self->class_counts[outcome.label]++;
    }
    if (slot == self->count) self->count++;
    self->outcomes[slot] = outcome;
    self->weights[slot] = weight;
    self->next = (slot + 1) & (self->slots - 1);
}

void dn_neighbours_move(dn_part *part, dn_shape shape, dn_storage *storage) {
    dn_neighbours *self = (dn_neighbours *)part;
    const dn_neighbours old = *self;
    const dn_neighbours_design *design = &self->design;
    size_t useful =
        storage->room.features > FEW_FEATURES ? design->most_slots : design->most_slots / 2;
    size_t slots = dn_storage_rows(storage, BUDGET_FEATURES, design->fewest_slots,
                                   dn_max(useful, design->fewest_slots));
    size_t room = dimensions_of(self, storage->room.features);
    DN_TAKE(storage, self->points, slots * room / 2);
    DN_TAKE(storage, self->outcomes, slots);
    DN_TAKE(storage, self->weights, slots);
    DN_TAKE(storage, self->class_counts, storage->room.classes);
    DN_TAKE(storage, self->age_factors, 2 * slots);
    DN_MOVE(storage, self->relevance, dn_padded(room), dimensions_of(self, shape.features));
    DN_TAKE(storage, self->whole_relevance, dn_padded(room));
    if (storage->failed) return;

    self->slots = slots;
    self->pair_room = room / 2;
    self->count = self->next = 0;
    for (size_t i = 0; i < slots; i++)
        self->age_factors[i] = self->age_factors[slots + i] =
            powf(1.0f + (float)(slots - 1 - i) / 10.0f, design->ageing);
    for (size_t age = dn_min(old.count, slots); age--;) {
        size_t slot = (old.next - 1 - age) & (old.slots - 1);
        dn_neighbours_store(self, dn_neighbours_point(&old, slot), sizeof(dn_pair[BLOCK]),
                            old.outcomes[slot], old.weights[slot]);
    }
}

void dn_neighbours_make_workspace(const dn_part *part, void *workspace, dn_storage *storage) {
    dn_search *search = workspace;
    size_t room = dn_padded(dimensions_of((const dn_neighbours *)part, storage->room.features));
    DN_TAKE(storage, search->query, room);
    DN_TAKE(storage, search->hit, room);
    DN_TAKE(storage, search->miss, room);
}

void dn_neighbours_grow(dn_part *part, dn_shape before, dn_shape after) {
    (void)before;
    dn_neighbours *self = (dn_neighbours *)part;
    while (self->dimensions < dimensions_of(self, after.features))
        self->relevance[self->dimensions++] = 1.0f;
    dn_neighbours_kernels_active()->round_relevance(self);
}

static void serialise_pairs(dn_state *state, dn_pair *pairs, size_t count) {
    if (!dn_state_bytes(state, "points", pairs, count * sizeof *pairs) || !state->loading) return;
    bool within = true;
    for (size_t i = 0; i < count; i++)
        for (int half = 0; half < 2; half++)
            within &= abs(pairs[i].half[half]) <= DN_NEIGHBOUR_REACH;
    dn_state_require(state, within);
}

void dn_neighbours_serialise(dn_part *part, dn_state *state) {
    dn_neighbours *self = (dn_neighbours *)part;
    const dn_pool_base *pool = part->pool;
    dn_state_capacity(state, "capacity", self->slots);
    dn_state_capacity(state, "block", BLOCK);
    dn_state_count(state, "count", &self->count, self->slots);
    dn_state_count(state, "next", &self->next, self->slots - 1);
    dn_state_require(state, self->count == self->slots || self->next == self->count);
    dn_state_within(state, "relevance", self->relevance, self->dimensions, 1e-9f, 1e9f);
    dn_state_within(state, "weights", self->weights, self->count, 1.0f / DN_RELATIVE_WEIGHT_LIMIT,
                    DN_RELATIVE_WEIGHT_LIMIT);
    dn_outcomes_serialise(pool->settings.task, self->outcomes, self->count, pool->shape.classes,
                          state);
    for (size_t first = 0; first < self->count; first += BLOCK)
        for (size_t i = 0; i < dn_neighbours_pairs(self); i++)
            serialise_pairs(state, dn_neighbours_point(self, first) + i * BLOCK,
                            dn_min(BLOCK, self->count - first));
    if (!state->loading || state->status != DN_OK) return;

    for (size_t slot = 0; self->design.keeps_rare_rows && slot < self->count; slot++)
        self->class_counts[self->outcomes[slot].label]++;
    dn_neighbours_kernels_active()->round_relevance(self);
}

/* In a wide model the long ring is short too, and the short one has nothing to add. */
static bool is_left_out(const dn_neighbours *self) {
    return self->design.sees_deviations && dn_pool_is_wide(self->part.pool);
}

/* Writes the sum of the earlier dense members' probabilities to the part's first column. Returns 1
 * minus the largest share of their `total`, in the pool's `doubt_unit`. */
static float poll_earlier_members(const dn_part *part, const dn_row *row, float *total) {
    const dn_pool_base *pool = part->pool;
    const size_t stride = dn_class_stride(part), count = part->first_column - 1;
    float *columns = row->class_cache + 1, all = 1e-9f, largest = 0.0f;
    for (size_t c = pool->shape.classes; c--; columns += stride) {
        float sum = count < 4 ? 0.0f : (columns[0] + columns[1]) + (columns[2] + columns[3]);
        for (size_t i = count < 4 ? 0 : 4; i < count; i++)
            sum += columns[i];
        all += columns[count] = sum;
        largest = sum > largest ? sum : largest;
    }
    *total = all;
    return (all - largest) / (all * pool->doubt_unit + 1e-20f);
}

/* How many of the newest rows to search. It is fewer where the earlier members agree. */
static float choose_reach(const dn_neighbours *self, float doubt) {
    if (!dn_pool_uses(self->part.pool, DN_POOL_EASY_ROWS)) return (float)self->slots;
    if (doubt < self->design.least_doubt) return 0.0f;
    const float share = doubt * (self->part.pool->late ? LATE_REACH_PER_DOUBT : REACH_PER_DOUBT);
    return dn_at_most(1.0f + share * (float)self->slots, (float)self->slots);
}

/* How many of the newest rows a row is compared with. Its cache keeps that for `learn`. */
static size_t reach_of(const dn_neighbours *self, const dn_row *row) {
    const float rows = *dn_row_cache(&self->part, row); /* it may come from a file */
    return rows <= 0.0f                ? 0
           : rows < (float)self->slots ? ((size_t)rows / BLOCK + 1) * BLOCK
                                       : self->slots;
}

void dn_neighbours_predict(const dn_part *part, const dn_pass *pass, void *workspace) {
    const dn_neighbours *self = (const dn_neighbours *)part;
    dn_search *search = workspace;
    if (is_left_out(self)) return;
    float total;
    *dn_row_cache(part, pass->row) =
        choose_reach(self, poll_earlier_members(part, pass->row, &total));
    const size_t reach = reach_of(self, pass->row);
    dn_neighbours_kernels_active()->find(self, pass->views, reach, search);
    const size_t stride = dn_class_stride(part);
    float *outputs = dn_columns(part, pass->row);
    if (!reach) { /* it repeats the others' mean */
        for (size_t c = 0; c < part->pool->shape.classes; c++)
            outputs[c * stride] *= 1.0f / total;
        return;
    }
    if (self->count && part->pool->shape.classes <= 4) {
        dn_neighbours_kernels_active()->tally(search, part->pool->shape.classes, outputs, stride);
        return;
    }
    for (size_t c = 0; c < part->pool->shape.classes; c++)
        outputs[c * stride] = 0.0f;
    for (size_t i = 0; i < DN_NEIGHBOUR_VOTERS && self->count; i++)
        outputs[search->outcomes[i].label * stride] += search->votes[i];
}

/* Moves the write position past rows of rare classes, so that they are not overwritten. */
static void pass_over_rare_rows(dn_neighbours *self, size_t classes, uint32_t label) {
    for (int skips = 0; skips < MOST_SKIPS && self->count == self->slots; skips++) {
        uint32_t occupant = self->outcomes[self->next].label;
        size_t rows = self->class_counts[occupant];
        if (rows > MOST_RARE_ROWS || rows * RARE_SHARE * classes > self->slots || occupant == label)
            return;
        self->next = (self->next + 1) & (self->slots - 1);
    }
}

bool dn_neighbours_learn(dn_part *part, const dn_pass *pass, const dn_update *update,
                         void *workspace) {
    const dn_neighbours_kernels *kernels = dn_neighbours_kernels_active();
    const dn_pool_base *pool = part->pool;
    dn_neighbours *self = (dn_neighbours *)part;
    dn_search *search = workspace;
    if (is_left_out(self)) return false;
    /* A late label needs a search of its own, so a large ring learns its relevance from few, in
     * longer steps. */
    const size_t every = pool->late && self->slots > BLOCK ? SPARING_EVERY : 1;
    const bool passed_over = pool->updates > EAGER_UPDATES && pool->updates % every;
    /* Leaving easy rows out of a large ring also makes it reach further back. */
    if (update->easy && self->slots > BLOCK) return false;
    const size_t reach = passed_over || update->easy ? 0 : reach_of(self, pass->row);
    if (!pass->fresh) kernels->find(self, pass->views, reach, search);
    if (reach && self->count && self->dimensions)
        kernels->learn_relevance(self, search, update->outcome.label,
                                 RELEVANCE_RATE * (float)every);
    if (self->design.keeps_rare_rows)
        pass_over_rare_rows(self, pool->shape.classes, update->outcome.label);
    dn_neighbours_store(self, search->query, sizeof(dn_pair), update->outcome, update->weight);
    return false;
}

static bool init_short(dn_part *part) {
    ((dn_neighbours *)part)->design = (dn_neighbours_design){.sees_deviations = true,
                                                             .fewest_slots = 128,
                                                             .most_slots = 128,
                                                             .ageing = 0.2f,
                                                             .squarings = 3,
                                                             .least_doubt = 0.03f};
    part->columns = part->row_floats = 1;
    return true;
}

static bool init_long(dn_part *part) {
    ((dn_neighbours *)part)->design = (dn_neighbours_design){.fewest_slots = 256,
                                                             .most_slots = DN_NEIGHBOUR_MOST_SLOTS,
                                                             .ageing = 0.03f,
                                                             .squarings = 2,
                                                             .keeps_rare_rows = true,
                                                             .least_doubt = 0.08f};
    part->columns = part->row_floats = 1;
    return true;
}

const dn_member_kind dn_short_neighbours = {
    .part = {.name = "short_neighbours",
             .tasks = 1 << DN_CLASSIFY,
             .size = sizeof(dn_neighbours),
             .workspace_size = sizeof(dn_search),
             .init = init_short,
             .move = dn_neighbours_move,
             .grow = dn_neighbours_grow,
             .make_workspace = dn_neighbours_make_workspace,
             .serialise = dn_neighbours_serialise},
    .predict = dn_neighbours_predict,
    .learn = dn_neighbours_learn,
};

const dn_member_kind dn_long_neighbours = {
    .part = {.name = "long_neighbours",
             .tasks = 1 << DN_CLASSIFY,
             .size = sizeof(dn_neighbours),
             .workspace_size = sizeof(dn_search),
             .init = init_long,
             .move = dn_neighbours_move,
             .grow = dn_neighbours_grow,
             .make_workspace = dn_neighbours_make_workspace,
             .serialise = dn_neighbours_serialise},
    .predict = dn_neighbours_predict,
    .learn = dn_neighbours_learn,
};
