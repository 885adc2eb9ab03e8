/* The members of an ensemble: trees or networks, each fitted to one batch. A member stays as it was
 * fitted: it ignores later features, and gives later classes no vote. */
#ifndef DN_MEMBERS_H
#define DN_MEMBERS_H

#include "papers/trainers/trainer.h"
#include "papers/tree/fit.h"

typedef struct dn_member_settings {
    size_t archive, batch;     /* the most members, and the most rows to fit one to */
    size_t depth, leaf_rows;   /* of trees, as in dn_tree_limits */
    size_t hidden, iterations; /* of networks */
    double penalty;
} dn_member_settings;

typedef struct dn_member {
    uint64_t batch; /* the number of the batch that it was fitted to */
    uint64_t era;   /* how many drifts came before it */
    dn_tree tree;   /* reads raw values, so it needs no scaler */
    /* A network keeps the shape and the scaling that it was fitted with. */
    size_t features, classes;
    double *centre, *factor;
    float *weights;
} dn_member;

typedef struct dn_members {
    dn_member_settings settings;
    dn_trainer_spec spec; /* of no kind for trees */
    dn_member *all;       /* [archive]; the owner may reorder them */
    /* Scratch space. The trainer starts afresh on every batch, so none of its state is saved. */
    dn_fitter *fitter;
    uint32_t *leaves;
    dn_objective *objective;
    dn_trainer *trainer;
    float *workspace;
} dn_members;

double dn_members_bytes(const dn_members *members, dn_shape shape);
/* Allocates what no shape changes. */
void dn_members_allocate(dn_members *members, dn_arena *arena);
/* Moves the rest to a new arena, with room for this shape. If that arena fails, nothing changes. */
void dn_members_grow(dn_members *members, dn_arena *arena, dn_shape shape);
/* The floats of one thread's scratch space for a vote. */
size_t dn_members_workspace(const dn_members *members, dn_shape shape);

void dn_member_fit(dn_members *members, dn_member *member, const dn_examples *batch,
                   const dn_scaler *scaler, dn_random *random);

/* The rest take a member that was fitted, or is being loaded. */
void dn_member_vote(const dn_members *members, const dn_member *member, const double *row,
                    float *workspace, double *scores);
/* Writes 1 for each row whose likeliest class is its label, else 0. */
void dn_member_judge(dn_members *members, const dn_member *member, const dn_examples *batch,
                     uint8_t *correct);
void dn_member_serialise(const dn_members *members, dn_member *member, const dn_learner *learner,
                         dn_state *state);

/* Rounds a count of features up by at most a quarter. A stream that adds one feature at a time then
 * seldom has its rows reallocated. */
static inline size_t dn_roomy(size_t count) {
    size_t step = 1;
    while (8 * step <= count)
        step *= 2;
    return (count + step - 1) / step * step;
}

#endif
