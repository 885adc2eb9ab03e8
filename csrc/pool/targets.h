/* The scaling of a regressor's targets.
 *
 * A target y is standardised to z = (y - centre) / spread. Skewed targets are then compressed, much
 * as by a square root, to the u that the parts learn: z = u + bend * u^2 / 2. The combiner expands
 * their outputs again, and works in z. */
#ifndef DN_POOL_TARGETS_H
#define DN_POOL_TARGETS_H

#include <math.h>

#include "pool/stages.h"

/* No z is of greater magnitude. */
#define DN_STANDARD_LIMIT 1000.0f

extern const dn_part_kind dn_targets_kind;

/* Keeps the present scaling with a new row. */
void dn_targets_capture(const dn_part *part, const dn_row *row);
/* Takes a late row's scaling away if the spread has since outgrown it, and gives whether it did. In
 * the old units its target would be too large, and so would all later predictions. */
bool dn_targets_drop_outdated(const dn_part *part, const dn_row *row);
/* The scaling that the row kept. */
dn_scaling dn_targets_scaling(const dn_part *part, const dn_row *row);
/* The combiner's prediction, in the user's units. It also sets `is_signed`. */
double dn_targets_decode(const dn_part *part, dn_pass *pass);
/* Fills in a regressor's fields of an update, from its target. */
void dn_targets_encode(const dn_part *part, const dn_pass *pass, dn_update *update);
void dn_targets_learn(dn_part *part, const dn_pass *pass, const dn_update *update);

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
