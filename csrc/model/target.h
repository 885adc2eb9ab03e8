/* What a model predicts: one of some classes, or a number. */
#ifndef DN_TARGET_H
#define DN_TARGET_H

#include <stdint.h>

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

#endif
