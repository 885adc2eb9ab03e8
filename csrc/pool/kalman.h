/* Recursive least squares for weights that drift: a Kalman filter whose state is a random walk. */
#ifndef DN_POOL_KALMAN_H
#define DN_POOL_KALMAN_H

#include "pool/storage.h"
#include "simd/isa.h"

enum { DN_KALMAN_MOST_INPUTS = 128 };

typedef struct dn_kalman {
    size_t inputs, stride;
    double prior;       /* a weight's variance at the start, and about the most it drifts back to */
    double *weights;    /* [stride]; 0 past the inputs */
    double *covariance; /* [input][stride]; 0 past the inputs */
} dn_kalman;

/* These are as in dn_part_kind. New weights start at 0. */
void dn_kalman_move(dn_kalman *filter, size_t room, dn_storage *storage);
/* In place of `move`, for a filter whose room never changes. */
void dn_kalman_keep(dn_kalman *filter, size_t room, dn_storage *storage);
void dn_kalman_grow(dn_kalman *filter, size_t inputs, double prior);
void dn_kalman_serialise(dn_kalman *filter, const char *name, dn_state *state);

/* Resets the covariance to the prior, and keeps the weights. */
void dn_kalman_loosen(dn_kalman *filter);

/* No weight is of greater magnitude. */
#define DN_KALMAN_LIMIT 1e6

/* `x` holds dn_padded(inputs) finite values. */
typedef struct dn_kalman_kernels {
    double (*predict)(const dn_kalman *filter, const double *x);
    /* One update, where `error` is the target minus `predict`. `noise` is the observation's
     * variance, which is positive, and `drift` the process noise's variance for each weight. */
    void (*learn)(dn_kalman *filter, const double *x, double error, double noise, double drift);
} dn_kalman_kernels;
DN_DECLARE_KERNELS(dn_kalman_kernels)

#endif
