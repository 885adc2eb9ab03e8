/* Quantum PSO (Blackwell and Branke 2006): a share of the particles has no velocity, and is drawn
 * anew in each iteration, uniformly from the ball around the swarm's best position. */
#include <math.h>

#include "papers/trainers/swarm.h"

enum setting { SHARE = DN_OWN_SETTINGS, RADIUS };

static void move(dn_trainer *swarm) {
    const double *settings = swarm->spec.settings;
    for (size_t particle = 0; particle < dn_swarm_size(swarm); particle++) {
        if (dn_swarm_among(particle, settings[SHARE])) {
            float depth = powf(dn_random_uniform(&swarm->random), 1.0f / (float)swarm->size);
            dn_swarm_kernels_active()->scatter(swarm->size, dn_random_bits(&swarm->random),
                                               (float)settings[RADIUS] * depth, swarm->best,
                                               dn_trainer_point(swarm, particle));
        } else {
            dn_swarm_attract(swarm, particle);
            dn_swarm_fly(swarm, particle);
        }
    }
}

const dn_trainer_kind dn_qpso = {
    "qpso",
    {DN_SWARM_SETTINGS, "share", "radius"},
    DN_SWARM(move, NULL),
};
