/* The base learners of an ensemble: a fixed number of slots, each holding a model that was fitted
 * to one batch. A model stays as it was fitted: it ignores later features, and gives later classes
 * no vote. */
#ifndef DN_BASE_LEARNERS_H
#define DN_BASE_LEARNERS_H

#include "model/learner.h"
#include "papers/trainers/trainer.h"
#include "papers/tree/fit.h"

typedef struct dn_members dn_members;

typedef struct dn_members_methods {
    /* These two have the same meaning as in dn_learner_methods. */
    double (*bytes)(const dn_members *members, size_t features, size_t classes);
    dn_status (*grow)(dn_members *members, size_t features, size_t classes);
    /* Optional: one thread's scratch space for a vote, to be freed by dn_free. NULL on failure. */
    float *(*create_workspace)(const dn_members *members, size_t features, size_t classes);

    void (*fit)(dn_members *members, size_t slot, const dn_examples *batch, const dn_scaler *scaler,
                dn_random *random);

    /* The rest take a slot that was fitted, or is being loaded. */
    void (*vote)(const dn_members *members, size_t slot, const double *row, float *workspace,
                 double *scores);
    /* Writes 1 for each row whose likeliest class is its label, else 0. */
    void (*judge)(dn_members *members, size_t slot, const dn_examples *batch, uint8_t *correct);
    void (*serialise)(dn_members *members, size_t slot, size_t features, size_t classes,
                      dn_state *state);

    void (*destroy)(dn_members *members);
} dn_members_methods;

struct dn_members {
    const dn_members_methods *methods;
    size_t slots, batch_rows;
};

typedef struct dn_network_recipe {
    dn_trainer_spec trainer;
    size_t hidden, iterations;
    double penalty;
} dn_network_recipe;

dn_status dn_trees_create(size_t slots, size_t batch_rows, dn_tree_limits limits,
                          dn_members **created);
dn_status dn_networks_create(size_t slots, size_t batch_rows, const dn_network_recipe *recipe,
                             dn_members **created);

/* Rounds a count of features up by at most a quarter. A stream that adds one feature at a time then
 * seldom has its rows reallocated. */
static inline size_t dn_roomy(size_t count) {
    size_t step = 1;
    while (8 * step <= count)
        step *= 2;
    return (count + step - 1) / step * step;
}

#endif
