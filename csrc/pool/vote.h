/* A classifier's vote: a softmax of the members' log-probabilities, each times a learned weight.
 *
 * The weights follow the gradient of the vote's own log loss. They need not sum to 1, so they set
 * how sure the vote is as well as who is heard, and that calibrates it. */
#ifndef DN_POOL_VOTE_H
#define DN_POOL_VOTE_H

#include "pool/member.h"
#include "simd/isa.h"

/* A log-probability here is log(1 + probability / floor). The floor limits what one member can
 * veto. A class that came after the row was seen has 0. */
#define DN_VOTE_FLOOR_TIMES_CLASSES 0.006f
#define DN_VOTE_MOST_WEIGHT 8.0f

typedef struct dn_vote {
    dn_member member;
    float *weights;        /* per column */
    float gradient_energy; /* its recent mean, by which steps are normalised */
} dn_vote;

typedef struct dn_vote_workspace {
    float *probabilities; /* per class */
    float *gradient;      /* per column */
} dn_vote_workspace;

/* The probability behind a log-probability. */
float dn_vote_probability(float logarithm, size_t classes);

/* For a member's `predict`: writes the average of the members before it to its column, where it may
 * stay, and returns the probability that this average denies its likeliest class, in the pool's
 * unit of doubt. */
float dn_vote_doubt(const dn_member *member, const dn_row *row);

/* `columns` is a row's class cache. */
typedef struct dn_vote_kernels {
    /* Writes `share` times the sum of the columns before `own` to that one, and returns the largest
     * such value. */
    float (*average)(const dn_pool_base *pool, float *columns, size_t own, float share);
    /* Turns probabilities into log-probabilities, in place. */
    void (*take_logarithms)(const dn_vote *vote, float *columns);
    void (*mix)(const dn_vote *vote, const float *columns, dn_vote_workspace *workspace);
    /* Follows a `mix` of the same columns. */
    void (*learn)(dn_vote *vote, const float *columns, const dn_update *update,
                  dn_vote_workspace *workspace);
} dn_vote_kernels;
DN_DECLARE_KERNELS(dn_vote_kernels)

#endif
