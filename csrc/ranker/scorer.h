/* The learner behind StreamRanker: the log odds of a click, with their variance.
 *
 * It is the sparse linear model (pool/sparse/linear.h) on the terms of a visit's context, those of
 * a candidate, and every pair of one from each side. Each pair of sources has a prior of its own,
 * whose width is learned, so pairs that do not matter fade out.
 *
 * A shown item is one row that holds both sides. Its classes are 0 for silence and 1 for a click.
 */
#ifndef DN_SCORER_H
#define DN_SCORER_H

#include "model/learner.h"
#include "pool/sparse/terms.h"

typedef enum dn_side { DN_CANDIDATE, DN_CONTEXT, DN_UNPAIRED } dn_side;

/* The belief in some log odds. */
typedef struct dn_score {
    float mean, variance;
} dn_score;

/* `max_bytes` is 0 for no budget. */
dn_status dn_scorer_create(uint64_t seed, double max_bytes, dn_learner **learner);
uint64_t dn_scorer_seed(const dn_learner *learner);

/* Say which side a field or a dense column belongs to. Sides are not saved. A column's exact values
 * are paired only until its feature has a field, whose tokens then do that. */
void dn_scorer_set_field(dn_learner *learner, size_t field, dn_side side);
void dn_scorer_set_column(dn_learner *learner, size_t column, dn_side side, bool has_field);

/* A visit is scored by these three in turn, with rows that share one workspace. The first takes a
 * row that holds the context alone, and gives its score. The second takes each candidate alone. By
 * the end of the third, what the candidate adds to that score has been added to `score`. */
dn_score dn_scorer_begin(const dn_learner *learner, const dn_row *context);
void dn_scorer_add(const dn_learner *learner, const dn_row *candidate, dn_score *score);
void dn_scorer_end(const dn_learner *learner, void *workspace);

#endif
