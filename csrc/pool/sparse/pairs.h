/* Finding pairs of columns that matter together, such as a visitor's segment and an item's
 * category.
 *
 * A pair that is in use gives each row one more term in the linear model. Terms are too dear to
 * give one to every pair, so pairs are first put on trial, a few at a time and chosen at random.
 *
 * A trial sums the linear model's residuals in a few bins, by the hash of the pair's two values. If
 * the pair matters, a row's residual tends to have the sign of its bin's sum so far. The products
 * of the two then add up, where otherwise their sum has a mean of 0. That is a score test for a
 * random effect. A pair passes when the sum stands several standard errors above 0.
 *
 * A pair leaves again when the linear model has narrowed its prior to almost nothing. */
#ifndef DN_PAIRS_H
#define DN_PAIRS_H

#include "base/random.h"
#include "pool/sparse/terms.h"

enum { DN_MOST_TRIALS = 16, DN_TRIAL_BINS = 128 };

/* Two sources, the lower first. Zeros mean none. */
typedef struct dn_pair {
    uint32_t sources[2];
} dn_pair;

typedef struct dn_trial {
    dn_pair pair;
    float score, variance; /* the sum of the products, and of their squares */
    float information;     /* the sum of the squared residuals, which measures a trial's length */
    float bins[DN_TRIAL_BINS];
} dn_trial;

/* Zeroed, it has no pairs and runs no trials. */
typedef struct dn_pairs {
    dn_pair used[DN_MOST_PAIRS]; /* the terms of pair i have the source DN_SOURCE_PAIRS + i */
    dn_trial *trials;
    size_t trial_count;
} dn_pairs;

/* Where each source's term lies in a row's first block. Entries for absent sources are stale. */
typedef struct dn_term_places {
    uint16_t of_source[DN_MOST_SOURCES];
} dn_term_places;

/* Fills in the places for a first block, and adds the terms of the pairs in use to it. */
void dn_pairs_add_terms(const dn_pairs *pairs, dn_terms *terms, dn_term_places *places);
/* Shows the trials a row's first block and its residual, whose variance is at most about 1/4. Now
 * and then, by the count of updates, it also ends trials, starts others and changes the pairs. */
void dn_pairs_learn(dn_pairs *pairs, const dn_terms *terms, const dn_term_places *places,
                    float residual, uint64_t updates, dn_prior *priors, dn_random *random);
void dn_pairs_serialise(dn_pairs *pairs, size_t sources, dn_state *state);

#endif
