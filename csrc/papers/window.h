/* Labelled rows as they came, unscaled: a view of some, and a ring of the latest. */
#ifndef DN_WINDOW_H
#define DN_WINDOW_H

#include "base/arena.h"
#include "model/learner.h"

typedef struct dn_examples {
    size_t count, features, classes;
    size_t stride;          /* values from one row to the next */
    const double *rows;     /* within the range of a float, or NaN for missing */
    const uint32_t *labels; /* a classifier's targets, below `classes` */
    const double *values;   /* a regressor's targets */
    const float *weights;
} dn_examples;

typedef struct dn_window {
    size_t capacity, width;
    size_t rows, next; /* `next` is the place to write: the oldest row's, once all are taken */
    double *raw;       /* [capacity][width]; NaN for missing, and past the learner's features */
    uint32_t *labels;
    double *values;
    float *weights; /* positive */
} dn_window;

/* A copy of `narrower` in which the new columns are missing. All zeros is an empty window. */
dn_window dn_window_widened(dn_arena *arena, const dn_window *narrower, size_t capacity,
                            size_t width);
/* The owner has serialised `rows` and `next`. The columns past `features` are left out. */
void dn_window_serialise(dn_window *window, const dn_learner *learner, size_t features,
                         dn_state *state);

/* `raw` has `features` values, at most `width`. */
void dn_window_add(dn_window *window, const double *raw, size_t features, dn_target target);
/* The rows in `count` places from `first` on. */
dn_examples dn_window_rows(const dn_window *window, const dn_learner *learner, size_t first,
                           size_t count);

#endif
