/* A real-valued genetic algorithm with two published answers to change: random immigrants
 * (Grefenstette 1992) and hypermutation (Cobb 1990). Its crossover is BLX-0.5 (Eshelman and
 * Schaffer 1993).
 *
 * It borrows the swarms' storage and evaluation: an individual is a personal best and its child a
 * position. So a child replaces its first parent only if it is fitter, and the best is never lost.
 */
#include <math.h>
#include <string.h>

#include "papers/trainers/swarm.h"

enum setting { MUTATION_RATE = DN_PARTICLES + 1, MUTATION_SCALE, HYPERMUTATION, IMMIGRANTS };

/* A change raises the mutation rate. Each generation multiplies what was added by this. */
#define HYPERMUTATION_DECAY 0.7

static dn_trainer_needs needs(const double *settings) {
    size_t individuals = (size_t)settings[DN_PARTICLES];
    return (dn_trainer_needs){.points = 2 * individuals, .scores = individuals};
}

static size_t tournament(dn_trainer *trainer) {
    uint32_t individuals = (uint32_t)dn_swarm_size(trainer);
    size_t a = dn_random_below(&trainer->random, individuals);
    size_t b = dn_random_below(&trainer->random, individuals);
    return trainer->scores[b] < trainer->scores[a] ? b : a;
}

static void breed(dn_trainer *trainer) {
    const double *settings = trainer->spec.settings;
    double excess = pow(HYPERMUTATION_DECAY, (double)trainer->iterations);
    double rate = settings[MUTATION_RATE] * (1 + (settings[HYPERMUTATION] - 1) * excess);
    for (size_t parent = 0; parent < dn_swarm_size(trainer); parent++) {
        const float *mate = dn_swarm_personal_best(trainer, tournament(trainer));
        dn_swarm_kernels_active()->breed(trainer->size, dn_random_bits(&trainer->random),
                                         (float)rate, (float)settings[MUTATION_SCALE],
                                         dn_swarm_personal_best(trainer, parent), mate,
                                         dn_trainer_point(trainer, parent));
    }
}

/* Random networks replace the least fit, but never the fittest. */
static void admit_immigrants(dn_trainer *trainer) {
    size_t individuals = dn_swarm_size(trainer);
    long wanted = lround(trainer->spec.settings[IMMIGRANTS] * (double)individuals);
    for (size_t admitted = 0; admitted < (size_t)wanted && admitted + 1 < individuals; admitted++) {
        size_t worst = 0;
        for (size_t i = 1; i < individuals; i++)
            if (trainer->scores[i] >= trainer->scores[worst]) worst = i;
        dn_swarm_restart(trainer, worst);
        trainer->scores[worst] = -INFINITY; /* not chosen again; all are evaluated next */
    }
}

const dn_trainer_kind dn_ga = {
    "ga",
    {"initial_range", "individuals", "mutation_rate", "mutation_scale", "hypermutation",
     "immigrants"},
    needs,
    dn_swarm_slices,
    dn_swarm_respond,
    dn_swarm_iterate,
    &(const dn_swarm_rules){breed, admit_immigrants},
};
