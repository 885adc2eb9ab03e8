/* A classifier's last vote, over the sparse member, the dense members' vote and the recent rates.
 *
 * It is a logistic regression on their log-odds, so it adds evidence where an average would dilute
 * it. Its weights follow a Kalman filter, which is an online Newton step that never quite settles.
 *
 * A second such vote leaves the dense members out. While that one does as well, they rest. */
#ifndef DN_EVENTS_STACK_H
#define DN_EVENTS_STACK_H

#include "pool/sparse/rates.h"
#include "pool/sparse/sparse.h"

/* A class's inputs lie side by side in the sparse member's cache, which has room for the rest. */
enum {
    DN_STACK_DENSE = DN_SPARSE_OUTPUTS,
    DN_STACK_RATES,
    DN_STACK_INPUTS = DN_STACK_RATES + DN_RATES
};

#define DN_STACK_VARIANCE 0.05f /* of a weight at the start, and the most that it ever has */
#define DN_STACK_WEIGHT_LIMIT 8.0f

typedef struct dn_stacker {
    float weights[DN_STACK_INPUTS];
    float covariance[DN_STACK_INPUTS][DN_STACK_INPUTS]; /* zeros for an input that is left out */
} dn_stacker;

/* Inputs are [class][stride]. */
typedef struct dn_stack_kernels {
    /* Writes the logarithm of each class's score as its input DN_STACK_DENSE. */
    void (*take_dense)(const double *scores, size_t classes, float *inputs, size_t stride);
    /* `probabilities` has room for a multiple of four. */
    void (*mix)(const dn_stacker *stacker, const float *inputs, size_t classes, size_t stride,
                float *probabilities);
    /* Follows a `mix` of the same inputs. Returns false if rounding has spoilt the covariance. */
    bool (*learn)(dn_stacker *stacker, const float *inputs, size_t classes, size_t stride,
                  const float *probabilities, const dn_update *update);
} dn_stack_kernels;
DN_DECLARE_KERNELS(dn_stack_kernels)

#endif
