/* The latest labelled rows, raw, so that they can be scaled afresh at every shift. */
#ifndef DN_WINDOW_H
#define DN_WINDOW_H

#include "base/state.h"
#include "model/target.h"

typedef struct dn_window {
    size_t capacity, width;
    size_t rows, next; /* `next` is the place to write: the oldest row's, once all are taken */
    double *raw;       /* [capacity][width]; NaN for missing */
    uint32_t *labels;  /* a classifier's targets, else NULL */
    double *values;    /* a regressor's targets, else NULL */
    float *weights;    /* positive */
} dn_window;

/* An empty window, or with `narrower` a copy in which the new columns are missing. Release it even
 * after a failure. */
dn_status dn_window_create(dn_window *window, dn_task task, size_t capacity, size_t width,
                           const dn_window *narrower);
void dn_window_release(dn_window *window);
void dn_window_serialise(dn_window *window, size_t classes, dn_state *state);

/* `raw` has `features` values, at most `width`. */
void dn_window_add(dn_window *window, const double *raw, size_t features, dn_target target);

/* One row's target, from arrays such as a window's. */
static inline dn_target dn_target_at(const uint32_t *labels, const double *values,
                                     const float *weights, size_t row) {
    return (dn_target){.value = values ? values[row] : 0.0,
                       .label = labels ? labels[row] : 0,
                       .weight = weights[row]};
}

#endif
