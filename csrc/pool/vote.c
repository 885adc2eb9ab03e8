#include "pool/vote.h"

#include <float.h>
#include <math.h>

#include "base/random.h"

#define SURE_DOUBT 0.035f
enum { EAGER_UPDATES = 500 }; /* before which no row is easy */

float dn_vote_probability(float logarithm, size_t classes) {
    float probability = (expf(logarithm) - 1.0f) * DN_VOTE_FLOOR_TIMES_CLASSES / (float)classes;
    return probability < 1.0f ? probability : 1.0f;
}

float dn_vote_doubt(const dn_member *member, const dn_row *row) {
    const dn_pool_base *pool = member->pool;
    float voters = 0.0f;
    for (size_t i = 0; i < member->first_column; i++)
        voters += pool->voting[i];
    if (!voters) return 1.0f;
    const float likeliest = dn_vote_kernels_active()->average(pool, row->class_cache,
                                                              member->first_column, 1.0f / voters);
    return (1.0f - likeliest) / pool->doubt_unit;
}

/* With shortcuts, a row keeps 1 + the class of which the vote was all but sure, or 0. */
static bool init(dn_member *member) {
    member->cache.per_row = dn_pool_uses(member->pool, DN_POOL_SHORTCUTS);
    return true;
}

static void move(dn_member *member, dn_shape shape, dn_storage *storage) {
    (void)shape;
    dn_vote *self = (dn_vote *)member;
    DN_KEEP(storage, self->weights, member->pool->columns);
}

/* The members start with equal weights. One that wakes later must earn its own. */
static void grow(dn_member *member, dn_shape before, dn_shape after) {
    (void)before, (void)after;
    dn_vote *self = (dn_vote *)member;
    const size_t columns = member->pool->columns;
    if (member->pool->updates) return;
    dn_pool_voters(member->pool, self->weights);
    float voters = 0.0f;
    for (size_t i = 0; i < columns; i++)
        voters += member->pool->voting[i];
    for (size_t i = 0; i < columns; i++)
        if (self->weights[i] && voters) self->weights[i] = 1.0f / voters;
}

static void make_workspace(const dn_member *member, void *pointer, dn_storage *storage) {
    dn_vote_workspace *workspace = pointer;
    DN_TAKE(storage, workspace->probabilities, storage->room.classes);
    DN_TAKE(storage, workspace->gradient, member->pool->columns);
}

static void combine(const dn_member *member, const dn_pass *pass, void *pointer) {
    const dn_vote_kernels *kernels = dn_vote_kernels_active();
    const dn_vote *self = (const dn_vote *)member;
    dn_vote_workspace *workspace = pointer;
    const float sure = 1.0f - SURE_DOUBT * member->pool->doubt_unit;
    kernels->take_logarithms(self, pass->row->class_cache);
    kernels->mix(self, pass->row->class_cache, workspace);
    for (size_t c = 0; c < member->pool->shape.classes; c++) {
        pass->prediction[c] = workspace->probabilities[c];
        if (member->cache.per_row && workspace->probabilities[c] > sure)
            *dn_row_cache(member, pass->row) = (float)(c + 1);
    }
}

static void encode(const dn_member *member, const dn_row *row, dn_update *update) {
    const uint64_t updates = member->pool->updates;
    if (!member->cache.per_row || updates < EAGER_UPDATES) return;
    if (*dn_row_cache(member, row) != (float)(update->outcome.label + 1)) return;
    update->sampled = dn_scramble(updates) % DN_EASY_EVERY == 0;
    update->easy = !update->sampled;
}

/* A row whose class came after it says nothing about who to believe. */
static bool knew_class(const dn_member *member, const dn_row *row, uint32_t label) {
    for (size_t i = 0; i < member->pool->live_columns; i++)
        if (row->class_cache[label * dn_class_stride(member) + i]) return true;
    return false;
}

/* Members are judged on what they said when the row came, however late its label is. */
static void learn(dn_member *member, const dn_pass *pass, const dn_update *update,
                  void *workspace) {
    const dn_vote_kernels *kernels = dn_vote_kernels_active();
    dn_vote *self = (dn_vote *)member;
    if (update->easy || !dn_pool_uses(member->pool, DN_POOL_LEARNED_VOTE)) return;
    if (member->pool->late && !knew_class(member, pass->row, update->outcome.label)) return;
    if (!pass->fresh) kernels->mix(self, pass->row->class_cache, workspace);
    kernels->learn(self, pass->row->class_cache, update, workspace);
}

static void serialise(dn_member *member, dn_state *state) {
    dn_vote *self = (dn_vote *)member;
    dn_state_enter(state, "vote");
    dn_state_capacity(state, "capacity", member->pool->columns);
    dn_state_within(state, "weights", self->weights, member->pool->columns, 0.0f,
                    DN_VOTE_MOST_WEIGHT);
    dn_state_within(state, "gradient_energy", &self->gradient_energy, 1, 0.0f, FLT_MAX);
    dn_state_leave(state);
}

const dn_member_kind dn_class_vote = {
    .tasks = 1 << DN_CLASSIFY,
    .size = sizeof(dn_vote),
    .workspace_size = sizeof(dn_vote_workspace),
    .dense = true,
    .init = init,
    .move = move,
    .grow = grow,
    .make_workspace = make_workspace,
    .combine = combine,
    .encode = encode,
    .learn = learn,
    .serialise = serialise,
};
