/* The scaling of a regressor's targets.
 *
 * A target y is standardised to z = (y - centre) / spread. Skewed targets are then compressed, much
 * as by a square root, to the u that the members learn: z = u + bend * u^2 / 2. The vote expands
 * their outputs again, and works in z. */
#ifndef DN_REGRESSION_TARGETS_H
#define DN_REGRESSION_TARGETS_H

#include <math.h>

#include "pool/member.h"

/* No z is of greater magnitude. */
#define DN_STANDARD_LIMIT 1000.0f

typedef struct dn_scaling {
    double centre;
    double spread; /* 0 until two targets have differed; every z is then 0 */
    float bend;
} dn_scaling;

extern const dn_member_kind dn_targets;

/* In the following, `targets` is the pool's member of that kind. */

/* The scaling as it stood when the row came. */
dn_scaling dn_targets_scaling(const dn_member *targets, const dn_row *row);
/* The z that the vote gave the row. */
float dn_targets_prediction(const dn_member *targets, const dn_row *row);
/* Keeps the vote's z with the row, and returns it in the user's units. */
double dn_targets_decode(const dn_member *targets, const dn_row *row, float z);
/* The row's target in the user's units, drawn towards the prediction if it seems to be wild. */
double dn_targets_tamed(const dn_member *targets, const dn_row *row, double target);
/* Whether the last few targets all lay far out, as after a change of level. */
bool dn_targets_have_jumped(const dn_member *targets);
/* How often the scaling has started afresh. */
size_t dn_targets_restarts(const dn_member *targets);

/* NaN gives the lower bound. */
static inline float dn_clipped(float value, float limit) {
    return value > limit ? limit : value > -limit ? value : -limit;
}

static inline float dn_standardised(dn_scaling scaling, double target) {
    if (!(scaling.spread > 0.0)) return 0.0f;
    const double z = (target - scaling.centre) / scaling.spread, limit = DN_STANDARD_LIMIT;
    return (float)(z > limit ? limit : z < -limit ? -limit : fabs(z) > 1e-12 ? z : 0.0);
}

/* On the short tail's side the curve goes on straight, once its slope has fallen to this. */
#define DN_LEAST_SLOPE 0.4f
#define DN_KNEE_U (DN_LEAST_SLOPE - 1.0f)                           /* times 1 / bend */
#define DN_KNEE_Z (0.5f * (DN_LEAST_SLOPE * DN_LEAST_SLOPE - 1.0f)) /* likewise */

static inline float dn_compressed(float z, float bend) {
    const float bent = bend * z;
    return bent > DN_KNEE_Z ? 2.0f * z / (1.0f + sqrtf(1.0f + 2.0f * bent))
                            : (DN_KNEE_U + (bent - DN_KNEE_Z) / DN_LEAST_SLOPE) / bend;
}

static inline float dn_expanded(float u, float bend) {
    const float bent = bend * u;
    return dn_clipped(bent > DN_KNEE_U ? u + 0.5f * bent * u
                                       : (DN_KNEE_Z + (bent - DN_KNEE_U) * DN_LEAST_SLOPE) / bend,
                      DN_STANDARD_LIMIT);
}

#endif
