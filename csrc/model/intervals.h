/* Quantiles and prediction intervals that keep their coverage under drift, for any regressor.
 *
 * A quantile lies some multiple of the row's predicted scale from its predicted value. For each of
 * a ladder of levels, the multiple rises when a target is above it and falls otherwise, by steps
 * that cancel at exactly that level. So the share of targets below it tends to what was asked,
 * whatever the stream does. This is the adaptive conformal inference of Gibbs and Candes (2021),
 * applied to the quantile itself rather than to its level. */
#ifndef DN_INTERVALS_H
#define DN_INTERVALS_H

#include "base/state.h"
#include "model/target.h"

enum { DN_LADDER_LEVELS = 19, DN_ZERO_BINS = 16 };

/* The quantiles of errors, in units of their predicted scale. A zeroed one has Laplace's. */
typedef struct dn_ladder {
    float offsets[DN_LADDER_LEVELS]; /* from Laplace's, after both are compressed by asinh */
    size_t count;                    /* of errors; it stops in the end */
} dn_ladder;

/* Each level follows about the last `memory` errors, or more in the far tails. */
void dn_ladder_update(dn_ladder *ladder, double multiple, float memory);
void dn_ladder_serialise(dn_ladder *ladder, dn_state *state);

/* A zeroed one is ready. */
typedef struct dn_intervals {
    dn_ladder ladder;
    size_t targets;      /* it stops counting in the end */
    size_t negative_for; /* for this many more targets, quantiles may be below 0 */
    uint64_t trained_at; /* the count of rows at which the model was no longer new */
    /* The recent share of targets that were exactly 0, by the predicted value in scales. */
    float zero_shares[DN_ZERO_BINS];
} dn_intervals;

/* `prediction` is the one made when the row came, `delay` rows before the model had seen `seen`. */
void dn_intervals_update(dn_intervals *intervals, const double *prediction, double target,
                         uint64_t seen, uint64_t delay);
/* For a level above 0 and below 1. A higher level never gives a lower value. It is infinite while
 * too little is known. `ladder` takes the place of the intervals' own unless it is NULL. */
double dn_intervals_quantile(const dn_intervals *intervals, const dn_ladder *ladder,
                             const double *prediction, double level);
void dn_intervals_serialise(dn_intervals *intervals, dn_state *state);

#endif
