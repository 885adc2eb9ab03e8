/* One thread's scratch space in a model: the row in hand, and what was predicted for it. */
#ifndef DN_CONTEXT_H
#define DN_CONTEXT_H

#include "model/learner.h"
#include "row/encode.h"
#include "store/clock.h"

#define DN_NO_CLASS (-1)

/* How far the recent reports ran above those expected when a row was predicted; see surge.h. */
typedef struct dn_surge {
    float size;    /* the logarithm of their ratio */
    float applied; /* what was added to the log odds of a report */
} dn_surge;

typedef struct dn_context {
    /* The row that was encoded last, and the one that `row` was made from. If the two are equal and
     * the model has not changed, a prediction is not repeated. */
    dn_encoded encoded, presented;

    dn_time time; /* as the caller gave it with that row */

    dn_row row;
    dn_row_shape shape;
    double *prediction; /* probabilities by class number, or see DN_REGRESSION_OUTPUTS */
    size_t outputs;     /* how many of those the model had when it predicted */
    int32_t label;      /* the likeliest class */
    dn_surge surge;

    uint64_t predictions; /* asked of it so far */
    /* The model's counts of growths and of changes; 0 for never. */
    uint64_t shaped_at, predicted_at;
} dn_context;

dn_row_shape dn_row_shape_at(const dn_learner *learner, dn_shape shape);

static inline dn_shape dn_shape_of(const dn_learner *learner) {
    return (dn_shape){learner->features, learner->classes, learner->fields};
}

/* What a prediction holds. A model that has met no label has none. */
static inline size_t dn_outputs_at(const dn_learner *learner, dn_shape shape) {
    return learner->task == DN_REGRESS && shape.classes ? DN_REGRESSION_OUTPUTS : shape.classes;
}

/* Sets dn_row.hidden_input for the predictions to come. */
static inline void dn_context_hide_input(dn_context *context, size_t number) {
    context->row.hidden_input = number;
    context->predicted_at = 0;
}

/* Makes the row, the workspace and the prediction of a zeroed context, all or nothing. */
dn_status dn_context_create(const dn_learner *learner, dn_shape shape, dn_context *context);
/* Swaps those for the ones of `larger`, which it releases. The row and the prediction stay. */
void dn_context_widen(const dn_learner *learner, dn_context *context, dn_context *larger);
void dn_context_release(const dn_learner *learner, dn_context *context);

#endif
