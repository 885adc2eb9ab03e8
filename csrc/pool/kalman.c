#include "pool/kalman.h"

#include <math.h>
#include <string.h>

void dn_kalman_move(dn_kalman *filter, size_t room, dn_storage *storage) {
    const dn_kalman old = *filter;
    filter->stride = (room + 7) / 8 * 8;
    DN_MOVE(storage, filter->weights, filter->stride, old.inputs);
    DN_TAKE(storage, filter->covariance, room * filter->stride);
    for (size_t i = 0; i < old.inputs && !storage->failed; i++)
        memcpy(filter->covariance + i * filter->stride, old.covariance + i * old.stride,
               old.inputs * sizeof(double));
}

void dn_kalman_keep(dn_kalman *filter, size_t room, dn_storage *storage) {
    filter->stride = (room + 7) / 8 * 8;
    DN_KEEP(storage, filter->weights, filter->stride);
    DN_KEEP(storage, filter->covariance, room * filter->stride);
}

void dn_kalman_grow(dn_kalman *filter, size_t inputs, double prior) {
    filter->prior = prior;
    for (; filter->inputs < inputs; filter->inputs++)
        filter->covariance[filter->inputs * (filter->stride + 1)] = prior;
}

void dn_kalman_loosen(dn_kalman *filter) {
    memset(filter->covariance, 0, filter->inputs * filter->stride * sizeof(double));
    for (size_t i = 0; i < filter->inputs; i++)
        filter->covariance[i * (filter->stride + 1)] = filter->prior;
}

/* A covariance that is not positive definite is not refused, since `learn` resets it. */
void dn_kalman_serialise(dn_kalman *filter, const char *name, dn_state *state) {
    dn_state_enter(state, name);
    dn_state_doubles(state, "weights", filter->weights, filter->inputs);
    for (size_t i = 0; i < filter->inputs; i++) {
        dn_state_require(state, fabs(filter->weights[i]) <= DN_KALMAN_LIMIT);
        dn_state_doubles(state, "covariance", filter->covariance + i * filter->stride,
                         filter->inputs);
    }
    dn_state_leave(state);
}
