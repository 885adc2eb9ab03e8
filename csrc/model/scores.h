/* Live scores over a sliding window of labels, kept as weighted sums over blocks of them.
 *
 * The window holds 1,000 labels. For a classifier it stretches, up to a million labels, until 300
 * of them are outside the commonest class, so that the scores of a rare class are not noise. */
#ifndef DN_SCORES_H
#define DN_SCORES_H

#include "base/state.h"

enum { DN_SCORE_BLOCKS = 6 }; /* five full ones, and one that is filling */

/* The ranking scores of two classes come from a histogram of the odds given to class 1, with four
 * bins to each doubling, from 2^-16 to 2^16. */
enum { DN_SCORE_BINS = 128 };

typedef struct dn_score_sums {
    double labels, minority_labels;  /* counts; every other field is weighted */
    double weight;                   /* of all the labels */
    double hits, log_loss;           /* a classifier's */
    double probability;              /* given to class 1 */
    double absolute, squared;        /* a regressor's errors */
    double mean, squared_deviations; /* of a regressor's targets */
    float by_odds[2][DN_SCORE_BINS]; /* the weight of the labels of class 0, and of class 1 */
} dn_score_sums;

/* Zeroed, it is valid. */
typedef struct dn_scores {
    dn_score_sums blocks[DN_SCORE_BLOCKS];
    size_t newest;
    size_t majority, lead; /* the commonest class of late, by Boyer and Moore's majority vote */
} dn_scores;

/* Scores the answer that was served for a row: `predicted`, and the probabilities of the `classes`
 * classes then known, which `label` may be beyond. The weight is above 0. */
void dn_scores_add_label(dn_scores *scores, uint32_t label, double weight, int32_t predicted,
                         const double *probabilities, size_t classes);
void dn_scores_add_target(dn_scores *scores, double target, double weight, double prediction);

/* Sums over the window. */
void dn_scores_total(const dn_scores *scores, dn_score_sums *total);
void dn_scores_serialise(dn_scores *scores, dn_state *state);

#endif
