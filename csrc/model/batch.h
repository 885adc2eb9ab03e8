/* Many rows through a classifier in one call, none of which makes it grow. */
#ifndef DN_BATCH_H
#define DN_BATCH_H

#include "model/model.h"

/* The `high` of the keys under which a batch keeps rows. No caller's key has it. */
#define DN_BATCH_KEYS 1

typedef struct dn_batch {
    size_t rows;
    const double *raw;      /* [row][feature] */
    const uint32_t *labels; /* or NULL, to learn nothing */
    const float *weights;   /* or NULL, for 1 */

    /* With a delay, each row is observed under the key `first_key + row`, and its entry in `labels`
     * belongs to the row `delay` keys before it. */
    uint64_t delay, first_key;

    /* What was predicted before the row was learned. Optional; the second needs the first. */
    int32_t *predictions;
    double *probabilities; /* [row][class] */
} dn_batch;

/* Only observing can fail, and then the rows before it stand. */
dn_status dn_batch_run(dn_model *model, const dn_batch *batch);

#endif
