/* The combiner: a linear model over all parts' outputs (stacking; Wolpert, 1992), whose weights are
 * tracked by a Kalman filter. It learns from what each part said when the row came, so a part earns
 * the weight that it deserves at the delay with which it serves.
 *
 * classes.c does this under the log loss, and numbers.c under squared error. */
#ifndef DN_COMBINE_COMBINER_H
#define DN_COMBINE_COMBINER_H

#include "pool/kalman.h"
#include "pool/stages.h"

/* Both tasks' structs start with this. */
typedef struct dn_combiner {
    dn_part part;
    bool skips_dense; /* new rows are to skip the dense members */
    float doubt_unit; /* for dn_pool_base */
} dn_combiner;

/* Divides `total` equally among the weights of columns `first` to `end`. It leaves out corrections,
 * and parts that see no rows now: they must earn their weight. */
void dn_combiner_share_out(const dn_pool_base *pool, size_t first, size_t end, double total,
                           double *weights);
/* Saves a filter over the columns from `first` on. Weights go under the names of their parts, so
 * that a new part leaves the others' in place. */
void dn_combiner_serialise(const dn_pool_base *pool, dn_kalman *filter, size_t first,
                           const char *name, dn_state *state);

/* How a classifier's columns become the inputs of its logistic regression. With s the class's base
 * rate and v a column, the input is log(1 + v / (DN_FLOOR * s)) for a probability, and
 * v - base_rate_power * log(s) for any other. The combiner's own columns become log(s). */
typedef struct dn_column_transform {
    int32_t is_probability[DN_MOST_COLUMNS]; /* all bits set, or 0 */
    float base_rate_power[DN_MOST_COLUMNS];
} dn_column_transform;

/* A member that gives a class no chance at all counts as giving it this share of its base rate. */
#define DN_FLOOR 0.006f

/* `inputs` is [class][stride], and columns `first` to `end` are in use. */
typedef struct dn_class_inputs {
    float *inputs;
    size_t classes, stride, first, end;
} dn_class_inputs;

typedef struct dn_combiner_kernels {
    /* `columns` has the layout of the inputs, and each class's base rate in column 0. */
    void (*transform)(const dn_column_transform *transform, const float *columns,
                      const dn_class_inputs *to);
    /* `probabilities` has room for a multiple of four. */
    void (*mix)(const float *weights, const dn_class_inputs *from, float *probabilities);
    /* The gradient of the label's log-probability in the weights, after `mix`. */
    void (*gradient)(const dn_class_inputs *from, const float *probabilities, size_t label,
                     double *gradient);
} dn_combiner_kernels;
DN_DECLARE_KERNELS(dn_combiner_kernels)

#endif
