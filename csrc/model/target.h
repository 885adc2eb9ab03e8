/* What a model predicts: one of some classes, or a number. Each has its loss. */
#ifndef DN_TARGET_H
#define DN_TARGET_H

#include <stdint.h>

#include "base/state.h"

typedef enum dn_task { DN_CLASSIFY, DN_REGRESS } dn_task;

/* Sample weights lie in (0, DN_MAX_WEIGHT]: a row of weight 0 never reaches a learner. */
#define DN_MAX_WEIGHT 1e6

/* The outcome of one row. */
typedef struct dn_target {
    double value;   /* DN_REGRESS: within DN_RAW_LIMIT, in the user's units */
    uint32_t label; /* DN_CLASSIFY: classes are numbered in order of first appearance */
    float weight;
} dn_target;

/* A classifier's prediction is a score per class. A regressor's is these two, both finite and in
 * the user's units. The scale is the absolute error expected on this row; intervals are multiples
 * of it. */
enum { DN_PREDICTED_VALUE, DN_PREDICTED_SCALE, DN_REGRESSION_OUTPUTS };

/* A target as a learner's parts see it. Their outputs are a probability per class under the log
 * loss of a softmax, or one scaled number under Huber's loss. The functions below are all that a
 * part need know of the difference; in them, one output lies `stride` floats from the next. */
typedef union dn_outcome {
    uint32_t label;
    float value; /* scaled to about unit variance; within DN_OUTCOME_LIMIT */
} dn_outcome;

#define DN_OUTCOME_LIMIT 1e4f
#define DN_HUBER_BEND 4.0f /* larger errors pull no harder */

/* Whether a model's raw scores go through a softmax to become its outputs. */
static inline bool dn_loss_has_softmax(dn_task task) {
    return task == DN_CLASSIFY;
}

/* The loss's negative gradient in the raw score behind output number `index`. */
static inline float dn_loss_residual(dn_task task, dn_outcome outcome, size_t index, float output) {
    if (task == DN_CLASSIFY) return (float)(index == outcome.label) - output;
    float error = outcome.value - output;
    return error > DN_HUBER_BEND ? DN_HUBER_BEND : error > -DN_HUBER_BEND ? error : -DN_HUBER_BEND;
}

/* How well the outputs foretold the outcome, from 0 to 1. */
static inline float dn_loss_likelihood(dn_task task, dn_outcome outcome, const float *outputs,
                                       size_t stride) {
    if (task == DN_CLASSIFY) return outputs[outcome.label * stride];
    float error = outcome.value - outputs[0];
    return 1.0f / (1.0f + error * error);
}

static inline bool dn_outcomes_serialise(dn_task task, dn_outcome *outcomes, size_t count,
                                         size_t classes, dn_state *state) {
    if (task == DN_CLASSIFY)
        return dn_state_indices(state, "labels", &outcomes->label, count, classes);
    return dn_state_within(state, "values", &outcomes->value, count, -DN_OUTCOME_LIMIT,
                           DN_OUTCOME_LIMIT);
}

#endif
