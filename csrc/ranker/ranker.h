/* The core of StreamRanker. scorer.c is its learner, and policy.c chooses what to show. */
#ifndef DN_RANKER_H
#define DN_RANKER_H

#include "model/model.h"
#include "pool/sparse/terms.h"

enum { DN_MOST_CANDIDATES = 10000, DN_MOST_SHOWN = 100 };

typedef enum dn_side { DN_CANDIDATE, DN_CONTEXT, DN_UNPAIRED } dn_side;

/* The belief in some log odds. */
typedef struct dn_score {
    float mean, variance;
} dn_score;

/* `max_bytes` is 0 for no budget. */
dn_status dn_scorer_create(uint64_t seed, double max_bytes, dn_learner **learner);

/* Say which side a field or a dense column belongs to. Sides are not saved. A column's exact values
 * are paired only until its feature has a field, whose tokens then do that. */
void dn_scorer_set_field(dn_learner *learner, size_t field, dn_side side);
void dn_scorer_set_column(dn_learner *learner, size_t column, dn_side side, bool has_field);

typedef struct dn_visit {
    size_t count, shown;
    double time; /* in seconds, or NaN */

    /* What is shown, by position. */
    uint32_t indices[DN_MOST_SHOWN];
    double chances[DN_MOST_SHOWN]; /* of a click, at the top position */
    double probabilities[DN_MOST_SHOWN];
} dn_visit;

/* Scores the candidates, which follow the context in `records`, and fills in what is shown. With a
 * key it draws the indices, and with NULL it takes those that the visit holds. It changes nothing
 * in the model. */
dn_status dn_visit_rank(const dn_model *model, dn_context *context, const dn_record *records,
                        const dn_key *key, dn_visit *visit);

/* The key of the row for one candidate of a visit. */
static inline dn_key dn_visit_item_key(dn_key key, uint64_t index) {
    return (dn_key){dn_hash_pair(key.high, index) | (uint64_t)1 << 63,
                    key.low ^ dn_scramble(index)};
}

/* Fills `shown` positions, at least 1 and at most `count` and DN_MOST_SHOWN. It draws a candidate's
 * index for each, or without `random` takes the distinct indices given. Then it writes the
 * probability that each is drawn for its position, whatever comes above it. `weights` is scratch
 * space for `count` values. */
void dn_policy_choose(const dn_score *scores, size_t count, size_t shown, dn_random *random,
                      double *weights, uint32_t *indices, double *probabilities);

#endif
