/* A self-adapting swarm. Its inertia follows the share of particles that improve (Nickabadi,
 * Ebadzadeh and Safabakhsh 2011), and a few particles sample around the best at a radius that grows
 * with success and shrinks without (van den Bergh and Engelbrecht 2002). The rest is our own: the
 * same share moves the pull from a particle's own best to its leader's, and a change restarts
 * particles in proportion to the harm that it did. */
#include <math.h>

#include "papers/trainers/swarm.h"

/* After the particles' scores: the smoothed share that improves, the cloud's radius per weight, and
 * the best value before the last move. */
enum score { SUCCESS, RADIUS, LAST_BEST, OWN_SCORES };

#define CLOUD_SHARE (1.0 / 6)
#define MAX_VELOCITY 2.0f
/* A new swarm's weights may be far too small, so its first move scales them by up to this much.
 * Later moves do not, since that would saturate a trained network.
 */
#define FIRST_GAIN_RANGE 16.0f
#define SMALL_ERROR 0.01 /* added to both errors in a ratio, so that a tiny rise is no harm */

static double *own_scores(const dn_trainer *swarm) {
    return swarm->scores + dn_swarm_size(swarm);
}

static dn_trainer_needs needs(const double *settings) {
    dn_trainer_needs swarm = dn_swarm_needs(settings);
    swarm.scores += OWN_SCORES;
    return swarm;
}

static double within(double value, double low, double high) {
    return fmin(fmax(value, low), high);
}

static void adapt(dn_trainer *swarm) {
    double *own = own_scores(swarm), particles = (double)dn_swarm_size(swarm), improved = 0;
    if (swarm->iterations == 0) {
        own[SUCCESS] = 0.5;
        own[RADIUS] = 0.3;
    } else {
        for (size_t particle = 0; particle < dn_swarm_size(swarm); particle++)
            improved += dn_swarm_is_at_best(swarm, particle);
        own[SUCCESS] = within(0.7 * own[SUCCESS] + 0.3 * improved / particles, 0, 1);
        own[RADIUS] =
            within(own[RADIUS] * (swarm->best_value < own[LAST_BEST] ? 1.2 : 0.8), 0.02, 1);
    }
    own[LAST_BEST] = swarm->best_value;
}

/* The cloud's centre is a scaled copy of the best, which sharpens or softens its boundary. */
static void sample(dn_trainer *swarm, size_t particle, float gain_range) {
    float *centre = dn_trainer_step(swarm, particle); /* it has no use for a velocity */
    float gain = 0.5f + gain_range * dn_random_uniform(&swarm->random);
    for (size_t i = 0; i < swarm->size; i++)
        centre[i] = gain * swarm->best[i];
    float radius = (float)own_scores(swarm)[RADIUS] * sqrtf((float)swarm->size);
    float distance = radius * dn_random_uniform(&swarm->random);
    dn_swarm_kernels_active()->scatter(swarm->size, dn_random_bits(&swarm->random), distance,
                                       centre, dn_trainer_point(swarm, particle));
}

static void move(dn_trainer *swarm) {
    const dn_swarm_kernels *kernels = dn_swarm_kernels_active();
    bool is_new = own_scores(swarm)[RADIUS] == 0;
    adapt(swarm);
    float success = (float)own_scores(swarm)[SUCCESS];
    float inertia = 0.45f + 0.55f * success, cognitive = 1.2f + 0.6f * success;
    for (size_t particle = 0; particle < dn_swarm_size(swarm); particle++) {
        if (dn_swarm_among(particle, CLOUD_SHARE)) {
            sample(swarm, particle, is_new ? FIRST_GAIN_RANGE : 1);
            continue;
        }
        float *position = dn_trainer_point(swarm, particle);
        float *velocity = dn_trainer_step(swarm, particle);
        /* A third follow the best of all, which is quick. The others keep the swarm diverse. */
        const float *leader = particle % 3 ? dn_swarm_leader(swarm, particle) : swarm->best;
        kernels->attract(swarm->size, dn_random_bits(&swarm->random), inertia, cognitive,
                         3.0f - cognitive, position, dn_swarm_personal_best(swarm, particle),
                         leader, velocity);
        kernels->fly(swarm->size, MAX_VELOCITY, velocity, position);
    }
}

/* Every second particle that restarts starts from random weights plus a fraction of the best. */
static void restart_share(dn_trainer *swarm, double share) {
    for (size_t particle = 0; particle < dn_swarm_size(swarm); particle++) {
        if (swarm->scores[particle] == swarm->best_value) continue;
        if (dn_random_uniform(&swarm->random) >= share) continue;
        dn_swarm_restart(swarm, particle);
        float kept = particle % 2 ? dn_random_uniform(&swarm->random) : 0.0f;
        float *position = dn_trainer_point(swarm, particle);
        for (size_t i = 0; i < swarm->size; i++)
            dn_swarm_personal_best(swarm, particle)[i] = position[i] += kept * swarm->best[i];
    }
}

static void respond(dn_trainer *swarm, dn_objective *objective, size_t first, size_t last) {
    if (first == 0 && !isinf(swarm->best_value)) {
        double now = dn_objective_value(objective, swarm->best, INFINITY, objective->scratch);
        double harm = within(1 - (swarm->best_value + SMALL_ERROR) / (now + SMALL_ERROR), 0, 1);
        restart_share(swarm, 0.15 + 0.5 * harm);
    }
    dn_swarm_respond(swarm, objective, first, last);
}

/* The swarm settings that it does not list are 0, which means the von Neumann topology with no
 * sentries. */
const dn_trainer_kind dn_apso = {
    "apso",           {"initial_range", "particles"},     needs, dn_swarm_slices, respond,
    dn_swarm_iterate, &(const dn_swarm_rules){move, NULL}};
