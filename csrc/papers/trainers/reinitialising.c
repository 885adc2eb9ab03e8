/* Reinitialising PSO (Hu and Eberhart 2002): at a change, a random share of the particles starts
 * afresh. RAPSO restarts them all. */
#include <math.h>

#include "papers/trainers/swarm.h"

enum setting { RATIO = DN_OWN_SETTINGS };

static void move(dn_trainer *swarm) {
    for (size_t particle = 0; particle < dn_swarm_size(swarm); particle++) {
        dn_swarm_attract(swarm, particle);
        dn_swarm_fly(swarm, particle);
    }
}

static void restart(dn_trainer *swarm, size_t wanted) {
    size_t particles = dn_swarm_size(swarm);
    for (size_t particle = 0; wanted > 0; particle++) {
        /* Selection sampling: every set of that size is as likely as any other. */
        if (dn_random_below(&swarm->random, (uint32_t)(particles - particle)) >= wanted) continue;
        wanted--;
        dn_swarm_restart(swarm, particle);
    }
}

static void restart_some(dn_trainer *swarm) {
    restart(swarm, (size_t)lround(swarm->spec.settings[RATIO] * (double)dn_swarm_size(swarm)));
}

static void restart_all(dn_trainer *swarm) {
    restart(swarm, dn_swarm_size(swarm));
}

const dn_trainer_kind dn_rpso = {
    "rpso", {DN_SWARM_SETTINGS, "ratio"}, DN_SWARM(move, restart_some)};
const dn_trainer_kind dn_rapso = {"rapso", {DN_SWARM_SETTINGS}, DN_SWARM(move, restart_all)};
