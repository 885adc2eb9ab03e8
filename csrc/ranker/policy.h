/* How a ranker chooses what to show, and with what probability.
 *
 * A candidate's weight rises with its score plus some standard deviations of that score. Positions
 * are filled from the top, each by a draw in proportion to the weights of the candidates that are
 * left (the Plackett-Luce model).
 *
 * How many standard deviations is drawn for each visit. Most visits add one. A few add many, and so
 * try new items even against a strong favourite. A very few ignore the scores, so that every
 * probability has a floor and a log can judge any other policy. */
#ifndef DN_POLICY_H
#define DN_POLICY_H

#include "base/random.h"
#include "ranker/scorer.h"

enum { DN_MOST_CANDIDATES = 10000, DN_MOST_SHOWN = 100 };

/* Fills `shown` positions, at least 1 and at most `count` and DN_MOST_SHOWN. It draws a candidate's
 * index for each, or without `random` takes the distinct indices given. Then it writes the
 * probability that each is drawn for its position, whatever comes above it. `weights` is scratch
 * space for `count` values. */
void dn_policy_choose(const dn_score *scores, size_t count, size_t shown, dn_random *random,
                      double *weights, uint32_t *indices, double *probabilities);

#endif
