#include "papers/trainers/swarm.h"

#include <math.h>
#include <string.h>

/* At a change, and every SORTING_PERIOD iterations, the rows are sorted by the errors of the best
 * particle and a few others. With the worst rows first, a hopeless evaluation stops sooner. */
enum { SAMPLED_PARTICLES = 3, SORTING_PERIOD = 32 };

dn_trainer_needs dn_swarm_needs(const double *settings) {
    size_t particles = (size_t)settings[DN_PARTICLES];
    return (dn_trainer_needs){.points = 2 * particles,
                              .steps = particles,
                              .scores = particles,
                              .detects_changes = settings[DN_SENTRIES] > 0};
}

size_t dn_swarm_slices(const dn_trainer *swarm, const dn_objective *objective) {
    (void)objective;
    return dn_swarm_size(swarm);
}

static uint32_t better(const dn_trainer *swarm, uint32_t a, uint32_t b) {
    return swarm->scores[b] < swarm->scores[a] ? b : a;
}

/* The width of the squarest lattice that the swarm fills. */
static uint32_t lattice_width(uint32_t particles) {
    uint32_t width = (uint32_t)sqrtf((float)particles);
    while (particles % width != 0)
        width--;
    return width;
}

const float *dn_swarm_leader(const dn_trainer *swarm, size_t index) {
    uint32_t particle = (uint32_t)index;
    int topology = (int)swarm->spec.settings[DN_TOPOLOGY];
    if (topology == DN_STAR) return swarm->best;
    /* A ring is a lattice one particle wide. */
    uint32_t all = (uint32_t)dn_swarm_size(swarm);
    uint32_t width = topology == DN_RING ? 1 : lattice_width(all), column = particle % width;
    uint32_t best = better(swarm, particle, particle + width - (particle + width < all ? 0 : all));
    best = better(swarm, best, particle + (particle < width ? all : 0) - width);
    best = better(swarm, best, particle + 1 - (column + 1 < width ? 0 : width));
    best = better(swarm, best, particle + (column == 0 ? width : 0) - 1);
    return dn_swarm_personal_best(swarm, best);
}

bool dn_swarm_is_at_best(const dn_trainer *swarm, size_t particle) {
    return memcmp(dn_swarm_personal_best(swarm, particle), dn_trainer_point(swarm, particle),
                  swarm->size * sizeof(float)) == 0;
}

void dn_swarm_restart(dn_trainer *swarm, size_t particle) {
    size_t bytes = swarm->size * sizeof(float);
    dn_trainer_randomise(swarm, dn_trainer_point(swarm, particle));
    memcpy(dn_swarm_personal_best(swarm, particle), dn_trainer_point(swarm, particle), bytes);
    if (swarm->needs.steps > 0) memset(dn_trainer_step(swarm, particle), 0, bytes);
}

void dn_swarm_attract(dn_trainer *swarm, size_t particle) {
    const double *settings = swarm->spec.settings;
    dn_swarm_kernels_active()->attract(
        swarm->size, dn_random_bits(&swarm->random), (float)settings[DN_INERTIA],
        (float)settings[DN_COGNITIVE], (float)settings[DN_SOCIAL],
        dn_trainer_point(swarm, particle), dn_swarm_personal_best(swarm, particle),
        dn_swarm_leader(swarm, particle), dn_trainer_step(swarm, particle));
}

void dn_swarm_fly(dn_trainer *swarm, size_t particle) {
    double limit = swarm->spec.settings[DN_MAX_VELOCITY];
    dn_swarm_kernels_active()->fly(
        swarm->size, limit < DN_MAX_NETWORK_WEIGHT ? (float)limit : DN_MAX_NETWORK_WEIGHT,
        dn_trainer_step(swarm, particle), dn_trainer_point(swarm, particle));
}

/* A particle's tasks write only to that particle, so threads may share them out. */
typedef struct job {
    dn_trainer *swarm;
    const dn_objective *objective;
} job;

static void judge_position(void *data, size_t particle, float *scratch) {
    const job *work = data;
    dn_trainer *swarm = work->swarm;
    const float *position = dn_trainer_point(swarm, particle);
    double value = dn_objective_value(work->objective, position, swarm->scores[particle], scratch);
    if (value < swarm->scores[particle]) {
        swarm->scores[particle] = value;
        memcpy(dn_swarm_personal_best(swarm, particle), position, swarm->size * sizeof *position);
    }
}

static void judge_afresh(void *data, size_t particle, float *scratch) {
    const job *work = data;
    dn_trainer *swarm = work->swarm;
    const float *memory = dn_swarm_personal_best(swarm, particle);
    swarm->scores[particle] = dn_objective_value(work->objective, memory, INFINITY, scratch);
    if (!dn_swarm_is_at_best(swarm, particle)) judge_position(data, particle, scratch);
}

static void judge(dn_trainer *swarm, dn_objective *objective, dn_work *task, size_t first,
                  size_t last) {
    job work = {swarm, objective};
    if (objective->threads)
        objective->threads->run(objective->threads->context, task, &work, first, last);
    else
        for (size_t particle = first; particle < last; particle++)
            task(&work, particle, objective->scratch);
    if (last < dn_swarm_size(swarm)) return;
    uint32_t best = 0;
    for (uint32_t particle = 1; particle < last; particle++)
        best = better(swarm, best, particle);
    dn_trainer_set_best(swarm, dn_swarm_personal_best(swarm, best), swarm->scores[best]);
}

static void sort_rows(const dn_trainer *swarm, dn_objective *objective) {
    const float *sample[SAMPLED_PARTICLES] = {swarm->best};
    for (size_t i = 1; i < SAMPLED_PARTICLES; i++)
        sample[i] = dn_trainer_point(swarm, i % dn_swarm_size(swarm));
    dn_objective_put_hardest_first(objective, sample, SAMPLED_PARTICLES);
}

void dn_swarm_respond(dn_trainer *swarm, dn_objective *objective, size_t first, size_t last) {
    const dn_swarm_rules *rules = swarm->spec.kind->variant;
    if (first == 0) {
        if (rules->diversify) rules->diversify(swarm);
        sort_rows(swarm, objective);
    }
    judge(swarm, objective, judge_afresh, first, last);
}

/* Detects a change by evaluating the first few personal bests again (the paper's sentries). */
static bool sentries_see_change(const dn_trainer *swarm, dn_objective *objective) {
    const double *settings = swarm->spec.settings;
    for (size_t i = 0; i < (size_t)settings[DN_SENTRIES]; i++) {
        double now = dn_objective_value(objective, dn_swarm_personal_best(swarm, i), INFINITY,
                                        objective->scratch);
        if (fabs(now - swarm->scores[i]) > settings[DN_SENTRY_THRESHOLD]) return true;
    }
    return false;
}

void dn_swarm_iterate(dn_trainer *swarm, dn_objective *objective, size_t first, size_t last) {
    const dn_swarm_rules *rules = swarm->spec.kind->variant;
    if (first == 0) {
        if (swarm->needs.detects_changes && sentries_see_change(swarm, objective))
            dn_swarm_respond(swarm, objective, 0, dn_swarm_size(swarm));
        else if (swarm->iterations % SORTING_PERIOD == SORTING_PERIOD / 2)
            sort_rows(swarm, objective);
        rules->move(swarm);
    }
    judge(swarm, objective, judge_position, first, last);
}
