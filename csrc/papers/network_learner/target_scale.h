/* A regression network sees standardised targets. The centre and standard deviation are measured
 * afresh on each window, leaving out wild values, so they follow a change of level or of unit. */
#ifndef DN_TARGET_SCALE_H
#define DN_TARGET_SCALE_H

#include <math.h>

#include "base/state.h"
#include "model/row.h"

/* Standardised targets and outputs are clipped to this either side of 0. */
#define DN_STANDARD_LIMIT 10.0

typedef struct dn_target_scale {
    double centre, deviation; /* the deviation is 0 if all targets are equal */
} dn_target_scale;

/* Each round measures the values within this many standard deviations of the last centre. */
#define SCALE_REACH 5.0
#define SCALE_ROUNDS 8

/* At least one weight is positive. Rows of weight 0 are left out, and the rest count alike. */
static inline dn_target_scale dn_target_scale_of(const double *values, const float *weights,
                                                 size_t rows) {
    dn_target_scale scale = {0.0, INFINITY};
    size_t kept = 0;
    for (int round = 0; round < SCALE_ROUNDS; round++) {
        /* Measuring from one of the values keeps the digits of a large offset out of the sums. */
        double origin = 0.0, sum = 0.0, squares = 0.0;
        size_t count = 0;
        for (size_t row = 0; row < rows; row++) {
            if (weights[row] == 0.0f ||
                fabs(values[row] - scale.centre) > SCALE_REACH * scale.deviation)
                continue;
            if (count++ == 0) origin = values[row];
            sum += values[row] - origin;
            squares += (values[row] - origin) * (values[row] - origin);
        }
        if (count == kept || count == 0) break;
        double mean = sum / (double)count, variance = squares / (double)count - mean * mean;
        /* If nearly all values are equal, as with sparse counts, the rest are not outliers. */
        if (round > 0 && variance <= 0.0) break;
        scale = (dn_target_scale){origin + mean, sqrt(fmax(variance, 0.0))};
        kept = count;
    }
    return scale;
}

static inline double within(double value, double limit) {
    return fmin(fmax(value, -limit), limit);
}

static inline float dn_target_standardised(dn_target_scale scale, double value) {
    if (scale.deviation == 0.0) return 0.0f;
    return (float)within((value - scale.centre) / scale.deviation, DN_STANDARD_LIMIT);
}

static inline double dn_target_restored(dn_target_scale scale, float output) {
    return within(scale.centre + scale.deviation * within(output, DN_STANDARD_LIMIT), DN_RAW_LIMIT);
}

static inline void dn_target_scale_serialise(dn_target_scale *scale, const char *name,
                                             dn_state *state) {
    dn_state_enter(state, name);
    dn_state_doubles(state, "centre", &scale->centre, 1);
    dn_state_doubles(state, "deviation", &scale->deviation, 1);
    dn_state_require(state, scale->deviation >= 0.0 && scale->deviation <= 2 * DN_RAW_LIMIT);
    dn_state_leave(state);
}

#endif
