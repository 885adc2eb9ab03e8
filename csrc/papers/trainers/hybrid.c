/* A population with gradient steps. The design is our own; it builds on population-based training
 * (Jaderberg and others 2017) and on shrinking and perturbing weights (Ash and Adams 2020).
 *
 * In an iteration sixteen networks each take an epoch of backpropagation, side by side, and the
 * fittest may become the best. Followers start every epoch from the best, each changed in its own
 * way, so that the learning rate, the inertia and the size of the weights are chosen by trial.
 * Scouts keep their own weights until they stall, and so can find another local minimum.
 *
 * So strong a search overfits a short window. It therefore adds weight decay of its own, and takes
 * a new best only for a clear gain. A slice is 64 rows of the epoch, or one network's evaluation.
 */
#include <math.h>
#include <string.h>

#include "papers/trainers/trainer.h"

enum setting { LEARNING_RATE = 1, PATIENCE, DECAY };

typedef struct variation {
    float rate;    /* as a multiple of the followers' common rate */
    float inertia; /* the multiple of the best's last move that is made again */
    float gain;    /* of all weights: above 1 sharpens the boundary, below 1 undoes saturation */
    float lift;    /* see dn_population */
} variation;

#define LIFT 0.1f
static const variation VARIATIONS[] = {
    {0.25f, 0, 1, 0}, {1, 0, 1, 0},           {4, 0, 1, 0},    {1, 1, 1, 0},    {0.25f, 2, 1, 0},
    {1, 0, 1.25f, 0}, {0.25f, 0.5f, 1.1f, 0}, {1, 0, 1, LIFT}, {4, 0, 0.8f, 0}, {1, 0, 1.6f, 0},
};

#define RATE_REACH 16.0 /* the common rate stays within this factor of the setting */
#define SEVERE 1.5      /* a change that multiplies the best error by this restarts the scouts */
#define SCOUT_GAIN 0.01 /* a scout whose error falls by a smaller share has stalled */
#define BEST_GAIN 0.003
#define DECAY_UNIT 3e-6
#define DECAY_WEIGHTS 100 /* the decay grows with the network, up to this size */

enum { MEMBERS = DN_POPULATION, FOLLOWERS = sizeof VARIATIONS / sizeof *VARIATIONS };
/* After the members' points comes the best as it was before its last move. */
enum { FORMER_BEST = MEMBERS };
/* The first four are arrays over the members. */
enum score {
    VALUE = 0,
    RATE = MEMBERS,
    LOWEST = 2 * MEMBERS,
    STALLS = 3 * MEMBERS,
    COMMON_RATE = 4 * MEMBERS,
    OWN_PENALTY,
    SCORES
};

static dn_trainer_needs needs(const double *settings) {
    (void)settings;
    return (dn_trainer_needs){.points = MEMBERS + 1, .scores = SCORES, .scratch = DN_MAX_LANES};
}

static size_t slices(const dn_trainer *trainer, const dn_objective *objective) {
    (void)trainer;
    return dn_objective_blocks(objective->rows) + MEMBERS;
}

static double usual_rate(const dn_trainer *trainer) {
    return trainer->spec.settings[LEARNING_RATE] * dn_network_rate_factor(&trainer->network);
}

/* Gives a scout random weights. Every second one also gets a fraction of the best's. */
static void restart_scout(dn_trainer *trainer, size_t scout) {
    float *point = dn_trainer_point(trainer, scout);
    dn_trainer_randomise(trainer, point);
    float kept = scout % 2 ? 0.5f * dn_random_uniform(&trainer->random) : 0.0f;
    for (size_t i = 0; i < trainer->size; i++)
        point[i] += kept * trainer->best[i];
    double octaves = 3.0 * (dn_random_uniform(&trainer->random) - 0.5);
    trainer->scores[RATE + scout] = usual_rate(trainer) * exp2(octaves);
    trainer->scores[LOWEST + scout] = INFINITY;
    trainer->scores[STALLS + scout] = 0;
}

static void respond(dn_trainer *trainer, dn_objective *objective, size_t first, size_t last) {
    (void)last;
    if (first > 0) return;
    double before = trainer->best_value, size = (double)dn_min(trainer->size, DECAY_WEIGHTS);
    trainer->best_value =
        dn_objective_value(objective, trainer->best, INFINITY, objective->scratch);
    trainer->scores[OWN_PENALTY] = trainer->spec.settings[DECAY] * DECAY_UNIT * size * size *
                                   dn_objective_target_variance(objective) /
                                   (double)objective->rows;
    memcpy(dn_trainer_point(trainer, FORMER_BEST), trainer->best, trainer->size * sizeof(float));
    bool severe = isinf(before) || trainer->best_value > SEVERE * before;
    if (severe) trainer->scores[COMMON_RATE] = usual_rate(trainer);
    for (size_t scout = FOLLOWERS; scout < MEMBERS; scout++) {
        trainer->scores[LOWEST + scout] = INFINITY;
        if (severe) restart_scout(trainer, scout);
    }
}

static void breed(dn_trainer *trainer) {
    const float *best = trainer->best, *former = dn_trainer_point(trainer, FORMER_BEST);
    for (size_t follower = 0; follower < FOLLOWERS; follower++) {
        variation own = VARIATIONS[follower];
        /* Just after a change there is no move to repeat, so those followers shrink instead. */
        if (trainer->iterations == 0 && own.inertia > 0)
            own = (variation){.rate = 2, .gain = 0.5f / (1 + own.inertia)};
        float *point = dn_trainer_point(trainer, follower);
        for (size_t i = 0; i < trainer->size; i++)
            point[i] = own.gain * (best[i] + own.inertia * (best[i] - former[i]));
        trainer->scores[RATE + follower] = own.rate * trainer->scores[COMMON_RATE];
    }
    for (size_t scout = FOLLOWERS; scout < MEMBERS; scout++)
        if (trainer->scores[STALLS + scout] >= trainer->spec.settings[PATIENCE])
            restart_scout(trainer, scout);
}

static void descend(dn_trainer *trainer, dn_objective *objective, size_t first, size_t last) {
    dn_population population = {
        .weights = trainer->points,
        .stride = trainer->stride,
        .penalty = objective->penalty + trainer->scores[OWN_PENALTY],
        .scratch = trainer->scratch,
    };
    for (size_t member = 0; member < MEMBERS; member++) {
        population.rates[member] = (float)trainer->scores[RATE + member];
        population.lifts[member] = member < FOLLOWERS ? VARIATIONS[member].lift : LIFT;
    }
    dn_random_shuffle(&trainer->random, objective->order, objective->rows, first, last);
    dn_minibatch_kernels_active()->descend_population(objective, &population, first, last);
}

static double cost(const dn_trainer *trainer, const float *point, double value) {
    return value + dn_penalty(trainer->scores[OWN_PENALTY], point, trainer->size);
}

static void select_best(dn_trainer *trainer) {
    double *scores = trainer->scores, costs[MEMBERS];
    size_t winner = 0, leader = 0; /* of all members, and of the followers */
    for (size_t member = 0; member < MEMBERS; member++) {
        costs[member] = cost(trainer, dn_trainer_point(trainer, member), scores[VALUE + member]);
        if (costs[member] < costs[winner]) winner = member;
        if (member < FOLLOWERS) leader = winner;
    }
    for (size_t scout = FOLLOWERS; scout < MEMBERS; scout++) {
        bool gains = scores[VALUE + scout] < (1 - SCOUT_GAIN) * scores[LOWEST + scout];
        if (gains) scores[LOWEST + scout] = scores[VALUE + scout];
        scores[STALLS + scout] = gains ? 0 : scores[STALLS + scout] + 1;
    }
    double rate = scores[COMMON_RATE] * sqrt(VARIATIONS[leader].rate), usual = usual_rate(trainer);
    scores[COMMON_RATE] = fmin(fmax(rate, usual / RATE_REACH), usual * RATE_REACH);

    if (!(costs[winner] < (1 - BEST_GAIN) * cost(trainer, trainer->best, trainer->best_value)))
        return;
    const float *point = dn_trainer_point(trainer, winner);
    memcpy(dn_trainer_point(trainer, FORMER_BEST), winner < FOLLOWERS ? trainer->best : point,
           trainer->size * sizeof *point);
    dn_trainer_set_best(trainer, point, scores[VALUE + winner]);
}

static void iterate(dn_trainer *trainer, dn_objective *objective, size_t first, size_t last) {
    size_t blocks = dn_objective_blocks(objective->rows);
    if (first == 0) breed(trainer);
    if (first < blocks)
        descend(trainer, objective, first * DN_BLOCK, dn_min(last * DN_BLOCK, objective->rows));
    for (size_t slice = dn_max(first, blocks); slice < last; slice++)
        trainer->scores[VALUE + slice - blocks] = dn_objective_value(
            objective, dn_trainer_point(trainer, slice - blocks), INFINITY, objective->scratch);
    if (last == blocks + MEMBERS) select_best(trainer);
}

const dn_trainer_kind dn_hybrid = {
    "hybrid", {"initial_range", "learning_rate", "patience", "decay"},
    needs,    slices,
    respond,  iterate,
    NULL};
