/* Live scores over about the last thousand labels, kept as sums over blocks of them. */
#ifndef DN_SCORES_H
#define DN_SCORES_H

#include "base/state.h"

enum { DN_SCORE_BLOCKS = 21, DN_SCORE_BLOCK_LABELS = 50 };

/* For classes, `first` sums the hits and `second` the log losses. For numbers, they sum the
 * absolute and the squared errors, and the other two give the targets' variance. */
typedef struct dn_score_sums {
    double labels, first, second, mean, squared_deviations;
} dn_score_sums;

/* Zeroed, it is valid. */
typedef struct dn_scores {
    dn_score_sums blocks[DN_SCORE_BLOCKS];
    size_t newest;
} dn_scores;

void dn_scores_add_class(dn_scores *scores, bool hit, double probability);
void dn_scores_add_number(dn_scores *scores, double prediction, double target);
dn_score_sums dn_scores_total(const dn_scores *scores);
void dn_scores_serialise(dn_scores *scores, dn_state *state);

#endif
