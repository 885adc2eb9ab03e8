#include "papers/diverse_ensemble/members.h"

#include <string.h>

static bool are_trees(const dn_members *members) {
    return !members->spec.kind;
}

static size_t weights_in(const dn_members *members, size_t features, size_t classes) {
    dn_network network = dn_network_for(features, members->settings.hidden, classes);
    return dn_network_size(&network);
}

double dn_members_bytes(const dn_members *members, dn_shape shape) {
    double archive = (double)members->settings.archive, rows = (double)members->settings.batch;
    if (are_trees(members))
        return archive * rows * (2 * (sizeof(dn_node) + sizeof(uint32_t)) + sizeof(dn_share)) +
               dn_fitter_bytes(members->settings.batch, dn_roomy(shape.features), shape.classes);
    dn_trainer_needs needs = members->spec.kind->needs(members->spec.settings);
    double vectors = archive + (double)(needs.points + needs.steps + 1);
    return 4.0 * vectors * (double)weights_in(members, shape.features, shape.classes) +
           (double)shape.features * (16.0 * archive + 4.0 * rows);
}

void dn_members_allocate(dn_members *members, dn_arena *arena) {
    members->all = DN_NEW(arena, dn_member, members->settings.archive);
    members->leaves = DN_NEW(arena, uint32_t, members->settings.batch);
    for (size_t i = 0; are_trees(members) && !arena->status && i < members->settings.archive; i++)
        members->all[i].tree = dn_tree_create(arena, members->settings.batch);
}

size_t dn_members_workspace(const dn_members *members, dn_shape shape) {
    dn_network network = dn_network_for(shape.features, members->settings.hidden, shape.classes);
    return are_trees(members) ? 0 : dn_network_scratch(&network);
}

/* Fills the arrays of a member that has its shape already. */
static void store_network(const dn_members *members, dn_member *member, const double *centre,
                          const double *factor, const float *weights) {
    for (size_t feature = 0; feature < member->features; feature++) {
        member->centre[feature] = centre[feature];
        member->factor[feature] = factor[feature];
    }
    size_t size = weights_in(members, member->features, member->classes);
    memcpy(member->weights, weights, size * sizeof *weights);
}

void dn_members_grow(dn_members *members, dn_arena *arena, dn_shape shape) {
    const dn_member_settings *settings = &members->settings;
    dn_members next = *members;
    if (are_trees(members)) {
        next.fitter =
            dn_fitter_create(arena, settings->batch, dn_roomy(shape.features), shape.classes);
        if (!arena->status) *members = next;
        return;
    }
    dn_network network = dn_network_for(shape.features, settings->hidden, shape.classes);
    size_t size = dn_network_size(&network), width = dn_padded(shape.features);
    next.objective = dn_objective_create(arena, &network, settings->batch, settings->penalty);
    next.trainer = dn_trainer_create(arena, &members->spec, &network, 0);
    next.workspace = DN_NEW(arena, float, dn_network_scratch(&network));
    double *centres = DN_NEW(arena, double, (settings->archive * width));
    double *factors = DN_NEW(arena, double, (settings->archive * width));
    float *weights = DN_NEW(arena, float, (settings->archive * size));
    if (arena->status) return;
    *members = next;
    for (size_t i = 0; i < settings->archive; i++) {
        dn_member *member = &members->all[i], old = *member;
        member->centre = centres + i * width;
        member->factor = factors + i * width;
        member->weights = weights + i * size;
        if (old.weights) store_network(members, member, old.centre, old.factor, old.weights);
    }
}

void dn_member_fit(dn_members *members, dn_member *member, const dn_examples *batch,
                   const dn_scaler *scaler, dn_random *random) {
    if (are_trees(members)) {
        dn_tree_limits limits = {members->settings.depth, members->settings.leaf_rows};
        dn_tree_fit(members->fitter, batch, limits, random, &member->tree);
        return;
    }
    float *scaled = members->workspace;
    dn_objective_clear(members->objective);
    for (size_t row = 0; row < batch->count; row++) {
        const double *raw = batch->rows + row * batch->stride;
        dn_scale(scaler->centre, scaler->factor, batch->features, raw, scaled);
        dn_objective_add(members->objective, scaled, batch->labels[row], batch->weights[row]);
    }
    dn_trainer_restart(members->trainer, dn_random_bits(random));
    dn_trainer_run(members->trainer, members->objective, members->settings.iterations);
    member->features = batch->features;
    member->classes = batch->classes;
    store_network(members, member, scaler->centre, scaler->factor, members->trainer->best);
}

static const float *probabilities_of(const dn_members *members, const dn_member *member,
                                     const double *row, float *workspace) {
    dn_network shape = dn_network_for(member->features, members->settings.hidden, member->classes);
    dn_scale(member->centre, member->factor, member->features, row, workspace);
    return dn_network_probabilities(&shape, member->weights, workspace);
}

void dn_member_vote(const dn_members *members, const dn_member *member, const double *row,
                    float *workspace, double *scores) {
    if (are_trees(members)) {
        dn_tree_vote(&member->tree, row, scores);
        return;
    }
    const float *probabilities = probabilities_of(members, member, row, workspace);
    for (size_t label = 0; label < member->classes; label++)
        scores[label] += probabilities[label];
}

void dn_member_judge(dn_members *members, const dn_member *member, const dn_examples *batch,
                     uint8_t *correct) {
    if (are_trees(members)) {
        dn_tree_leaves(&member->tree, batch->rows, batch->count, batch->stride, members->leaves);
        for (size_t row = 0; row < batch->count; row++)
            correct[row] = dn_tree_label(&member->tree, members->leaves[row]) == batch->labels[row];
        return;
    }
    for (size_t row = 0; row < batch->count; row++) {
        const double *raw = batch->rows + row * batch->stride;
        const float *probabilities = probabilities_of(members, member, raw, members->workspace);
        size_t likeliest = 0;
        for (size_t label = 1; label < member->classes; label++)
            if (probabilities[label] > probabilities[likeliest]) likeliest = label;
        correct[row] = likeliest == batch->labels[row];
    }
}

void dn_member_serialise(const dn_members *members, dn_member *member, const dn_learner *learner,
                         dn_state *state) {
    dn_state_u64(state, "batch", &member->batch);
    dn_state_u64(state, "era", &member->era);
    if (are_trees(members)) {
        dn_tree_serialise(&member->tree, learner->features, learner->classes, state);
        return;
    }
    dn_state_count(state, "features", &member->features, learner->features);
    dn_state_count(state, "classes", &member->classes, learner->classes);
    dn_state_doubles(state, "centre", member->centre, member->features);
    dn_state_doubles(state, "factor", member->factor, member->features);
    size_t size = weights_in(members, member->features, member->classes);
    dn_state_floats(state, "weights", member->weights, size);
}
