/* Trees as base learners. They read raw values, so they need no scaler. */
#include "base/memory.h"
#include "papers/diverse_ensemble/base_learners.h"

typedef struct forest {
    dn_members members;
    dn_tree_limits limits;
    dn_tree *trees;
    dn_fitter *fitter;
    size_t features, classes; /* what the fitter has room for */
    uint32_t *leaves;         /* scratch, per row */
} forest;

static double bytes(const dn_members *members, size_t features, size_t classes) {
    double per_row = 2 * (sizeof(dn_node) + sizeof(uint32_t)) + sizeof(dn_share);
    return (double)members->slots * (double)members->batch_rows * per_row +
           dn_fitter_bytes(members->batch_rows, dn_roomy(features), classes);
}

static dn_status grow(dn_members *members, size_t features, size_t classes) {
    forest *self = (forest *)members;
    features = dn_roomy(features);
    if (self->fitter && features == self->features && classes == self->classes) return DN_OK;
    dn_fitter *fitter;
    dn_status status = dn_fitter_create(members->batch_rows, features, classes, &fitter);
    if (status) return status;
    dn_fitter_destroy(self->fitter);
    self->fitter = fitter;
    self->features = features;
    self->classes = classes;
    return DN_OK;
}

static void fit(dn_members *members, size_t slot, const dn_examples *batch, const dn_scaler *scaler,
                dn_random *random) {
    (void)scaler;
    forest *self = (forest *)members;
    dn_tree_fit(self->fitter, batch, self->limits, random, &self->trees[slot]);
}

static void vote(const dn_members *members, size_t slot, const double *row, float *workspace,
                 double *scores) {
    (void)workspace;
    dn_tree_vote(&((const forest *)members)->trees[slot], row, scores);
}

static void judge(dn_members *members, size_t slot, const dn_examples *batch, uint8_t *correct) {
    forest *self = (forest *)members;
    const dn_tree *tree = &self->trees[slot];
    dn_tree_leaves(tree, batch->rows, batch->count, batch->stride, self->leaves);
    for (size_t row = 0; row < batch->count; row++)
        correct[row] = dn_tree_label(tree, self->leaves[row]) == batch->labels[row];
}

static void serialise_tree(dn_members *members, size_t slot, size_t features, size_t classes,
                           dn_state *state) {
    dn_tree_serialise(&((forest *)members)->trees[slot], features, classes, state);
}

static void destroy(dn_members *members) {
    forest *self = (forest *)members;
    for (size_t slot = 0; self->trees && slot < members->slots; slot++)
        dn_tree_release(&self->trees[slot]);
    dn_free(self->trees);
    dn_fitter_destroy(self->fitter);
    dn_free(self->leaves);
    dn_free(self);
}

static const dn_members_methods METHODS = {.bytes = bytes,
                                           .grow = grow,
                                           .fit = fit,
                                           .vote = vote,
                                           .judge = judge,
                                           .serialise = serialise_tree,
                                           .destroy = destroy};

dn_status dn_trees_create(size_t slots, size_t batch_rows, dn_tree_limits limits,
                          dn_members **created) {
    dn_members members = {&METHODS, slots, batch_rows};
    if (bytes(&members, 0, 0) > DN_MAX_MODEL_BYTES) return DN_TOO_LARGE;
    forest *self = DN_ALLOC(forest, 1);
    if (!self) return DN_NO_MEMORY;
    *self = (forest){.members = members,
                     .limits = limits,
                     .trees = DN_ALLOC(dn_tree, slots),
                     .leaves = DN_ALLOC(uint32_t, batch_rows)};
    dn_status status = self->trees && self->leaves ? DN_OK : DN_NO_MEMORY;
    for (size_t slot = 0; slot < slots && !status; slot++)
        status = dn_tree_init(&self->trees[slot], batch_rows);
    if (status)
        destroy(&self->members);
    else
        *created = &self->members;
    return status;
}
