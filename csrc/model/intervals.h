/* Prediction intervals that keep their coverage under drift, for any regressor.
 *
 * An interval reaches some multiple of the row's predicted scale to either side. For each of a
 * ladder of coverages the multiple grows after a miss and shrinks after a hit, by steps that cancel
 * at exactly that coverage. So the share of misses tends to what was asked, whatever the stream
 * does. This is the adaptive conformal inference of Gibbs and Candes (2021), applied to the
 * quantile itself rather than to its level. */
#ifndef DN_INTERVALS_H
#define DN_INTERVALS_H

#include "base/state.h"
#include "model/target.h"

enum { DN_INTERVAL_LEVELS = 12 };

/* A zeroed one is ready. */
typedef struct dn_intervals {
    /* Per level: the logarithm of its multiple over the one that Laplace errors would need. */
    float offsets[DN_INTERVAL_LEVELS];
    size_t targets, scored; /* seen, and seen with a scale; both stop counting in the end */
    bool seen_negative;
} dn_intervals;

/* `prediction` is the one made when the row came, however late its target is. */
void dn_intervals_update(dn_intervals *intervals, const double *prediction, double target);
/* For a coverage above 0 and below 1. The interval holds the predicted value, and a higher
 * coverage never gives a narrower one. It is infinite while too little is known. */
void dn_intervals_bounds(const dn_intervals *intervals, const double *prediction, double coverage,
                         double *low, double *high);
void dn_intervals_serialise(dn_intervals *intervals, dn_state *state);

#endif
