/* Networks as base learners. Each keeps the shape and the scaling that it was fitted with. The
 * trainer starts afresh on every batch, so none of its state is saved. */
#include <string.h>

#include "base/memory.h"
#include "papers/diverse_ensemble/base_learners.h"

typedef struct member {
    size_t features, classes;
    double *centre, *factor;
    float *weights;
} member;

/* All that is replaced when the shape grows. */
typedef struct storage {
    member *slots;
    dn_objective *objective;
    dn_trainer *trainer;
    float *workspace; /* for fitting and judging */
} storage;

typedef struct networks {
    dn_members members;
    dn_network_recipe recipe;
    storage held;
} networks;

static dn_network shape_of(const networks *self, size_t features, size_t classes) {
    return dn_network_for(features, self->recipe.hidden, classes);
}

static size_t weights_in(const networks *self, size_t features, size_t classes) {
    dn_network shape = shape_of(self, features, classes);
    return dn_network_size(&shape);
}

static double bytes(const dn_members *members, size_t features, size_t classes) {
    const networks *self = (const networks *)members;
    const dn_trainer_spec *spec = &self->recipe.trainer;
    dn_trainer_needs needs = spec->kind->needs(spec->settings);
    double vectors = (double)(members->slots + needs.points + needs.steps + 1);
    return 4.0 * vectors * (double)weights_in(self, features, classes) +
           (double)features * (16.0 * (double)members->slots + 4.0 * (double)members->batch_rows);
}

static float *create_workspace(const dn_members *members, size_t features, size_t classes) {
    dn_network shape = shape_of((const networks *)members, features, classes);
    return DN_ALLOC(float, dn_network_scratch(&shape));
}

static void release(storage *held, size_t slots) {
    for (size_t slot = 0; held->slots && slot < slots; slot++) {
        dn_free(held->slots[slot].centre);
        dn_free(held->slots[slot].factor);
        dn_free(held->slots[slot].weights);
    }
    dn_free(held->slots);
    dn_objective_free(held->objective);
    dn_trainer_free(held->trainer);
    dn_free(held->workspace);
}

static dn_status allocate(const networks *self, size_t features, size_t classes, storage *held) {
    dn_network shape = shape_of(self, features, classes);
    if (!(held->slots = DN_ALLOC(member, self->members.slots)) ||
        !(held->workspace = create_workspace(&self->members, features, classes)))
        return DN_NO_MEMORY;
    for (member *slot = held->slots; slot < held->slots + self->members.slots; slot++)
        if (!(slot->centre = DN_ALLOC(double, dn_padded(features))) ||
            !(slot->factor = DN_ALLOC(double, dn_padded(features))) ||
            !(slot->weights = DN_ALLOC(float, dn_network_size(&shape))))
            return DN_NO_MEMORY;
    dn_status status = dn_objective_create(&shape, self->members.batch_rows, self->recipe.penalty,
                                           &held->objective);
    return status ? status : dn_trainer_create(&self->recipe.trainer, &shape, 0, &held->trainer);
}

static void fill_slot(const networks *self, member source, member *slot) {
    slot->features = source.features;
    slot->classes = source.classes;
    for (size_t feature = 0; feature < source.features; feature++) {
        slot->centre[feature] = source.centre[feature];
        slot->factor[feature] = source.factor[feature];
    }
    memcpy(slot->weights, source.weights,
           weights_in(self, source.features, source.classes) * sizeof *slot->weights);
}

static dn_status grow(dn_members *members, size_t features, size_t classes) {
    networks *self = (networks *)members;
    storage wider = {0};
    dn_status status = allocate(self, features, classes, &wider);
    for (size_t slot = 0; !status && self->held.slots && slot < members->slots; slot++)
        fill_slot(self, self->held.slots[slot], &wider.slots[slot]);
    release(status ? &wider : &self->held, members->slots);
    if (!status) self->held = wider;
    return status;
}

static void fit(dn_members *members, size_t slot, const dn_examples *batch, const dn_scaler *scaler,
                dn_random *random) {
    networks *self = (networks *)members;
    storage *held = &self->held;
    float *scaled = held->workspace;
    dn_objective_clear(held->objective);
    for (size_t row = 0; row < batch->count; row++) {
        dn_scale(scaler->centre, scaler->factor, batch->features, batch->rows + row * batch->stride,
                 scaled);
        dn_objective_add(held->objective, scaled, batch->labels[row], batch->weights[row]);
    }
    dn_trainer_restart(held->trainer, dn_random_bits(random));
    dn_trainer_run(held->trainer, held->objective, self->recipe.iterations);
    member fitted = {batch->features, batch->classes, scaler->centre, scaler->factor,
                     held->trainer->best};
    fill_slot(self, fitted, &held->slots[slot]);
}

static const float *probabilities_of(const networks *self, const member *model, const double *row,
                                     float *workspace) {
    dn_network shape = shape_of(self, model->features, model->classes);
    dn_scale(model->centre, model->factor, model->features, row, workspace);
    return dn_network_probabilities(&shape, model->weights, workspace);
}

static void vote(const dn_members *members, size_t slot, const double *row, float *workspace,
                 double *scores) {
    const networks *self = (const networks *)members;
    const member *model = &self->held.slots[slot];
    const float *probabilities = probabilities_of(self, model, row, workspace);
    for (size_t label = 0; label < model->classes; label++)
        scores[label] += probabilities[label];
}

static void judge(dn_members *members, size_t slot, const dn_examples *batch, uint8_t *correct) {
    networks *self = (networks *)members;
    const member *model = &self->held.slots[slot];
    for (size_t row = 0; row < batch->count; row++) {
        const float *probabilities =
            probabilities_of(self, model, batch->rows + row * batch->stride, self->held.workspace);
        size_t likeliest = 0;
        for (size_t label = 1; label < model->classes; label++)
            if (probabilities[label] > probabilities[likeliest]) likeliest = label;
        correct[row] = likeliest == batch->labels[row];
    }
}

static void serialise_network(dn_members *members, size_t slot, size_t features, size_t classes,
                              dn_state *state) {
    networks *self = (networks *)members;
    member *model = &self->held.slots[slot];
    dn_state_count(state, "features", &model->features, features);
    dn_state_count(state, "classes", &model->classes, classes);
    dn_state_doubles(state, "centre", model->centre, model->features);
    dn_state_doubles(state, "factor", model->factor, model->features);
    dn_state_floats(state, "weights", model->weights,
                    weights_in(self, model->features, model->classes));
}

static void destroy(dn_members *members) {
    release(&((networks *)members)->held, members->slots);
    dn_free(members);
}

static const dn_members_methods METHODS = {.bytes = bytes,
                                           .grow = grow,
                                           .create_workspace = create_workspace,
                                           .fit = fit,
                                           .vote = vote,
                                           .judge = judge,
                                           .serialise = serialise_network,
                                           .destroy = destroy};

dn_status dn_networks_create(size_t slots, size_t batch_rows, const dn_network_recipe *recipe,
                             dn_members **created) {
    networks *self = DN_ALLOC(networks, 1);
    if (!self) return DN_NO_MEMORY;
    *self = (networks){.members = {&METHODS, slots, batch_rows}, .recipe = *recipe};
    *created = &self->members;
    return DN_OK;
}
