#include "pool/neighbours.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "pool/vote.h"

enum {
    BLOCK = DN_NEIGHBOUR_BLOCK,
    BUDGET_FEATURES = 1 << 17, /* 256 KiB of levels, which stay in the second-level cache */
    FEW_FEATURES = 8,          /* half as many rows fill a space this small */
    RARE_SHARE = 2,            /* rare classes keep at most 1 / this of the slots between them */
    MOST_RARE_ROWS = 64,
    MOST_SKIPS = 32,
    EAGER_UPDATES = 1000,
    SPARING_EVERY = 3,
    SURVEY_EVERY = 16, /* a full search, to learn how old the nearest rows are */
    RECENT_PART = 8,
};

/* How far back a search reaches, as a share of the ring for each unit of doubt. */
#define LEAST_REACH_PER_DOUBT 1.2f
#define REACH_PER_DOUBT 12.0f /* more, if all votes have lately gone to old rows */
#define SURVEYS 32.0f

/* Shortcuts leave fewer rows to teach the relevance, so each teaches more. */
#define RELEVANCE_RATE 0.03f
#define SHORTCUT_RELEVANCE_RATE 0.05f
#define SPARING_RELEVANCE_RATE 0.1f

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

void dn_neighbours_move(dn_member *member, dn_shape shape, dn_storage *storage) {
    dn_neighbours *self = (dn_neighbours *)member;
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

void dn_neighbours_make_workspace(const dn_member *member, void *workspace, dn_storage *storage) {
    dn_search *search = workspace;
    size_t room = dn_padded(dimensions_of((const dn_neighbours *)member, storage->room.features));
    DN_TAKE(storage, search->query, room);
    DN_TAKE(storage, search->hit, room);
    DN_TAKE(storage, search->miss, room);
}

void dn_neighbours_grow(dn_member *member, dn_shape before, dn_shape after) {
    (void)before;
    dn_neighbours *self = (dn_neighbours *)member;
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

void dn_neighbours_serialise(dn_member *member, dn_state *state) {
    dn_neighbours *self = (dn_neighbours *)member;
    const dn_pool_base *pool = member->pool;
    if (self->design.name) dn_state_enter(state, self->design.name);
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
    if (dn_pool_uses(pool, DN_POOL_SHORTCUTS))
        dn_state_within(state, "recent_share", &self->recent_share, 1, 0.0f, 1.0f);
    if (self->design.name) dn_state_leave(state);
    if (!state->loading || state->status != DN_OK) return;

    for (size_t slot = 0; self->design.keeps_rare_rows && slot < self->count; slot++)
        self->class_counts[self->outcomes[slot].label]++;
    dn_neighbours_kernels_active()->round_relevance(self);
}

/* In a wide model the long ring is short too, and the short one has nothing to add. */
static bool is_left_out(const dn_neighbours *self) {
    return self->design.sees_deviations && dn_pool_is_wide(self->member.pool);
}

/* Where the members before it agree, a search seldom changes the answer. And in a stream whose
 * nearest rows are mostly recent, the old ones seldom do. */
static float choose_reach(const dn_neighbours *self, float doubt) {
    if (doubt < self->design.least_doubt) return 0.0f;
    if (self->member.pool->updates % SURVEY_EVERY == 0) return (float)self->slots;
    const float old_share = 1.0f - self->recent_share;
    return 1.0f +
           doubt * (REACH_PER_DOUBT * old_share * old_share * old_share + LEAST_REACH_PER_DOUBT) *
               (float)self->slots;
}

static void survey(dn_neighbours *self, const dn_search *search) {
    float recent = 0.0f;
    for (size_t i = 0; i < DN_NEIGHBOUR_VOTERS; i++)
        if (((self->next - 1 - search->voters[i]) & (self->slots - 1)) < self->slots / RECENT_PART)
            recent += search->votes[i];
    self->recent_share += (fminf(recent, 1.0f) - self->recent_share) / SURVEYS;
}

/* How many of the newest rows a row is compared with. Its cache keeps that for `learn`. */
static size_t reach_of(const dn_neighbours *self, const dn_row *row) {
    if (!self->member.cache.per_row) return self->slots;
    const float rows = *dn_row_cache(&self->member, row); /* it may come from a file */
    return rows <= 0.0f                ? 0
           : rows < (float)self->slots ? ((size_t)rows / BLOCK + 1) * BLOCK
                                       : self->slots;
}

void dn_neighbours_predict(const dn_member *member, const dn_pass *pass, void *workspace) {
    const dn_neighbours *self = (const dn_neighbours *)member;
    dn_search *search = workspace;
    if (is_left_out(self)) return;
    if (member->cache.per_row)
        *dn_row_cache(member, pass->row) = choose_reach(self, dn_vote_doubt(member, pass->row));
    const size_t reach = reach_of(self, pass->row);
    dn_neighbours_kernels_active()->find(self, pass->views, reach, search);
    if (!reach) return;
    const dn_task task = member->pool->settings.task;
    const size_t stride = dn_class_stride(member);
    float *outputs = dn_columns(member, pass->row);
    if (member->cache.per_row && self->count && member->pool->shape.classes <= 4) {
        dn_neighbours_kernels_active()->tally(search, member->pool->shape.classes, outputs, stride);
        return;
    }
    for (size_t c = 0; c < member->pool->shape.classes; c++)
        outputs[c * stride] = 0.0f;
    for (size_t i = 0; i < DN_NEIGHBOUR_VOTERS && self->count; i++)
        dn_loss_add_share(task, search->outcomes[i], search->votes[i], outputs, stride);
}

static void pass_over_rare_rows(dn_neighbours *self, size_t classes, uint32_t label) {
    for (int skips = 0; skips < MOST_SKIPS && self->count == self->slots; skips++) {
        uint32_t occupant = self->outcomes[self->next].label;
        size_t rows = self->class_counts[occupant];
        if (rows > MOST_RARE_ROWS || rows * RARE_SHARE * classes > self->slots || occupant == label)
            return;
        self->next = (self->next + 1) & (self->slots - 1);
    }
}

void dn_neighbours_learn(dn_member *member, const dn_pass *pass, const dn_update *update,
                         void *workspace) {
    const dn_neighbours_kernels *kernels = dn_neighbours_kernels_active();
    const dn_pool_base *pool = member->pool;
    dn_neighbours *self = (dn_neighbours *)member;
    dn_search *search = workspace;
    if (is_left_out(self)) return;
    /* A late label needs a search of its own, so in a large ring only some teach the relevance. */
    const bool sparing = pool->late && self->slots > BLOCK;
    const bool passed_over =
        sparing && pool->updates > EAGER_UPDATES && pool->updates % SPARING_EVERY;
    /* Leaving easy rows out of a large ring also makes it reach further back. */
    if (update->easy && self->slots > BLOCK) return;
    const size_t reach = passed_over || update->easy ? 0 : reach_of(self, pass->row);
    if (!pass->fresh) kernels->find(self, pass->views, reach, search);
    if (member->cache.per_row && self->slots > BLOCK && reach == self->slots &&
        self->count == self->slots)
        survey(self, search);
    const bool skips_rows = member->cache.per_row && pool->doubt_unit >= DN_RARE_UNIT;
    const float rate = sparing      ? SPARING_RELEVANCE_RATE
                       : skips_rows ? SHORTCUT_RELEVANCE_RATE
                                    : RELEVANCE_RATE;
    if (reach && self->design.learns_relevance && self->count && self->dimensions)
        kernels->learn_relevance(self, search, update->outcome.label, rate);
    if (self->design.keeps_rare_rows)
        pass_over_rare_rows(self, pool->shape.classes, update->outcome.label);
    dn_neighbours_store(self, search->query, sizeof(dn_pair), update->outcome, update->weight);
}

void dn_neighbours_init(dn_member *member, dn_neighbours_design design) {
    const dn_pool_base *pool = member->pool;
    const bool has_classes = pool->settings.task == DN_CLASSIFY;
    design.learns_relevance = has_classes && dn_pool_uses(pool, DN_POOL_RELEVANCE);
    design.keeps_rare_rows &= has_classes && dn_pool_uses(pool, DN_POOL_RARE_ROWS);
    ((dn_neighbours *)member)->design = design;
    member->columns = 1;
    member->cache.per_row = dn_pool_uses(pool, DN_POOL_SHORTCUTS);
}

static bool init_short(dn_member *member) {
    dn_neighbours_init(member, (dn_neighbours_design){.name = "short_neighbours",
                                                      .sees_deviations = true,
                                                      .fewest_slots = 128,
                                                      .most_slots = 128,
                                                      .ageing = 0.2f,
                                                      .squarings = 3,
                                                      .least_doubt = 0.015f});
    member->idle = !dn_pool_uses(member->pool, DN_POOL_SHORT_NEIGHBOURS);
    return true;
}

static bool init_long(dn_member *member) {
    dn_neighbours_init(member, (dn_neighbours_design){.name = "long_neighbours",
                                                      .fewest_slots = 256,
                                                      .most_slots = DN_NEIGHBOUR_MOST_SLOTS,
                                                      .ageing = 0.03f,
                                                      .squarings = 2,
                                                      .keeps_rare_rows = true,
                                                      .least_doubt = 0.04f});
    member->idle = !dn_pool_uses(member->pool, DN_POOL_LONG_NEIGHBOURS);
    return true;
}

const dn_member_kind dn_short_neighbours = {DN_NEIGHBOURS_METHODS, .init = init_short};
const dn_member_kind dn_long_neighbours = {DN_NEIGHBOURS_METHODS, .init = init_long};
