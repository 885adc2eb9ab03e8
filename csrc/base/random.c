#include "base/random.h"

#include <math.h>

float dn_random_normal(dn_random *random) {
    /* Box-Muller. The second variate is dropped, since keeping it would be more state to save. */
    float radius = sqrtf(-2.0f * logf(1.0f - dn_random_uniform(random)));
    return radius * cosf(6.2831853f * dn_random_uniform(random));
}
