/* One visit's candidates on their way through a model whose learner is a scorer. */
#ifndef DN_VISIT_H
#define DN_VISIT_H

#include "model/model.h"
#include "ranker/policy.h"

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

#endif
