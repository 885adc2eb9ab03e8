/* The latest labelled rows, raw, so that they can be scaled afresh at every shift. */
#ifndef DN_HISTORY_H
#define DN_HISTORY_H

#include "base/state.h"
#include "model/target.h"

typedef struct dn_history {
    size_t capacity, width;
    size_t rows, next; /* `next` is the place to write: the oldest row's, once all are taken */
    double *raw;       /* [capacity][width]; NaN for missing */
    uint32_t *labels;  /* a classifier's targets, else NULL */
    double *values;    /* a regressor's targets, else NULL */
    float *weights;    /* positive */
} dn_history;

/* An empty history, or with `narrower` a copy in which the new columns are missing. Release it even
 * after a failure. */
dn_status dn_history_create(dn_history *history, dn_task task, size_t capacity, size_t width,
                            const dn_history *narrower);
void dn_history_release(dn_history *history);
void dn_history_serialise(dn_history *history, size_t classes, dn_state *state);

/* `raw` has `features` values, at most `width`. */
void dn_history_add(dn_history *history, const double *raw, size_t features, dn_target target);

/* One row's target, from arrays such as a history's. */
static inline dn_target dn_target_at(const uint32_t *labels, const double *values,
                                     const float *weights, size_t row) {
    return (dn_target){.value = values ? values[row] : 0.0,
                       .label = labels ? labels[row] : 0,
                       .weight = weights[row]};
}

#endif
