/* A regression network sees standardised targets. The centre and standard deviation are measured
 * afresh on each window, leaving out wild values, so they follow a change of level or of unit. */
#ifndef DN_TARGET_SCALE_H
#define DN_TARGET_SCALE_H

#include "base/state.h"

/* Standardised targets and outputs are clipped to this either side of 0. */
#define DN_STANDARD_LIMIT 10.0

typedef struct dn_target_scale {
    double centre, deviation; /* the deviation is 0 if all targets are equal */
} dn_target_scale;

/* At least one weight is positive. Rows of weight 0 are left out, and the rest count alike. */
dn_target_scale dn_target_scale_of(const double *values, const float *weights, size_t rows);
float dn_target_standardised(dn_target_scale scale, double value);
double dn_target_restored(dn_target_scale scale, float output);
void dn_target_scale_serialise(dn_target_scale *scale, const char *name, dn_state *state);

#endif
