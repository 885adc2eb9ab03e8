/* Many rows and late labels through a model in one call, for as long as none needs the caller. */
#ifndef DN_BATCH_H
#define DN_BATCH_H

#include "model/model.h"

/* The number of a class that the model lacks. */
#define DN_NEW_CLASS UINT32_MAX

typedef enum dn_action { DN_PREDICT, DN_LEARN, DN_OBSERVE } dn_action;

/* Labels, in arrays of one length. A classifier's are class numbers, and a regressor's `values`. */
typedef struct dn_targets {
    const uint32_t *classes;
    const double *values;
    const float *weights; /* or NULL, for 1 */
} dn_targets;

typedef struct dn_batch {
    dn_action action;
    size_t rows;
    const dn_record *records;
    dn_targets targets;  /* DN_LEARN: per row. DN_OBSERVE: per reveal. */
    const double *times; /* per row, or NULL */
    uint64_t first_key;  /* DN_OBSERVE: row i waits under first_key + i */

    /* Reveal i is made just before row before[i] - first_row, which may be the one past the last.
     */
    size_t reveals;
    int64_t first_row;
    const int64_t *before;
    const uint64_t *keys;
    const double *reveal_times; /* or NULL */

    /* What was predicted before each row was learned. Each may be NULL. */
    int32_t *classes;
    double *probabilities; /* [row][stride] */
    size_t stride;
    double *values, *bounds; /* [row] and [row][2] */
    double coverage;
    double *quantiles; /* [row][level] */
    const double *levels;
    size_t level_count;

    size_t row, reveal; /* the next of each */
} dn_batch;

/* Goes on until the end, or until a row or a reveal is refused, draws a warning or needs the model
 * to grow. After a failure, the rows before it stand. */
dn_status dn_batch_run(dn_model *model, dn_context *context, dn_batch *batch);

/* Whether the next step is a reveal. */
static inline bool dn_batch_is_at_reveal(const dn_batch *batch) {
    return batch->reveal < batch->reveals &&
           batch->before[batch->reveal] - batch->first_row <= (int64_t)batch->row;
}

/* Writes what the context predicted as the result of the next row. */
void dn_batch_record(const dn_model *model, const dn_context *context, const dn_batch *batch);

#endif
