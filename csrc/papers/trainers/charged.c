/* Charged PSO (Blackwell and Bentley 2002): a share of the particles repel one another. */
#include <math.h>

#include "papers/trainers/swarm.h"

enum setting { SHARE = DN_OWN_SETTINGS, CHARGE, CORE_RADIUS, PERCEPTION_RADIUS };

/* Closer particles count as coincident: there is no direction in which to push them. */
#define LEAST_DISTANCE 1e-12

static void repel(dn_trainer *swarm, size_t a, size_t b) {
    const dn_swarm_kernels *kernels = dn_swarm_kernels_active();
    const double *settings = swarm->spec.settings;
    const float *here = dn_trainer_point(swarm, a), *there = dn_trainer_point(swarm, b);
    double distance = sqrtf(kernels->squared_distance(swarm->size, here, there));
    if (distance < LEAST_DISTANCE || distance > settings[PERCEPTION_RADIUS]) return;
    double reach = distance > settings[CORE_RADIUS] ? distance : settings[CORE_RADIUS];
    double strength = settings[CHARGE] * settings[CHARGE] / (reach * reach * distance);
    kernels->repel(swarm->size, (float)strength, here, there, dn_trainer_step(swarm, a),
                   dn_trainer_step(swarm, b));
}

static void move(dn_trainer *swarm) {
    double share = swarm->spec.settings[SHARE];
    for (size_t a = 0; a < dn_swarm_size(swarm); a++) {
        dn_swarm_attract(swarm, a);
        if (!dn_swarm_among(a, share)) continue;
        for (size_t b = 0; b < a; b++)
            if (dn_swarm_among(b, share)) repel(swarm, a, b);
    }
    for (size_t particle = 0; particle < dn_swarm_size(swarm); particle++)
        dn_swarm_fly(swarm, particle);
}

const dn_trainer_kind dn_cpso = {
    "cpso",
    {DN_SWARM_SETTINGS, "share", "charge", "core_radius", "perception_radius"},
    DN_SWARM(move, NULL),
};
