#include "papers/trainers/trainer.h"

#include <math.h>
#include <string.h>

void dn_trainer_randomise(dn_trainer *trainer, float *point) {
    float range = (float)trainer->spec.settings[0];
    for (size_t i = 0; i < trainer->size; i++)
        point[i] = range * (2.0f * dn_random_uniform(&trainer->random) - 1.0f);
}

void dn_trainer_set_best(dn_trainer *trainer, const float *point, double value) {
    memcpy(trainer->best, point, trainer->size * sizeof *point);
    trainer->best_value = value;
}

void dn_trainer_restart(dn_trainer *trainer, uint64_t seed) {
    trainer->random = dn_random_seeded(seed);
    for (size_t i = 0; i < trainer->needs.points; i++)
        dn_trainer_randomise(trainer, dn_trainer_point(trainer, i));
    memset(trainer->steps, 0, trainer->needs.steps * trainer->stride * sizeof *trainer->steps);
    memset(trainer->scores, 0, trainer->needs.scores * sizeof *trainer->scores);
    dn_trainer_set_best(trainer, trainer->points, INFINITY);
    trainer->iterations = 0;
    trainer->responding = true;
    trainer->slice = 0;
}

dn_trainer *dn_trainer_create(dn_arena *arena, const dn_trainer_spec *spec,
                              const dn_network *network, uint64_t seed) {
    dn_trainer_needs needs = spec->kind->needs(spec->settings);
    size_t size = dn_network_size(network), stride = dn_padded(size);
    if (stride > DN_MAX_ARRAY_BYTES / sizeof(float) / (needs.points + needs.steps + needs.scratch))
        arena->status = DN_TOO_LARGE;
    dn_trainer *made = DN_NEW(arena, dn_trainer, 1);
    if (!made) return NULL;
    *made = (dn_trainer){
        .spec = *spec, .needs = needs, .network = *network, .size = size, .stride = stride};
    made->best = DN_NEW(arena, float, stride);
    made->points = DN_NEW(arena, float, (needs.points * stride));
    made->steps = DN_NEW(arena, float, (needs.steps * stride));
    made->scratch = DN_NEW(arena, float, (needs.scratch * stride));
    made->scores = DN_NEW(arena, double, needs.scores);
    if (!arena->status) dn_trainer_restart(made, seed);
    return made;
}

void dn_trainer_take_over(dn_trainer *trainer, const dn_trainer *narrower) {
    const dn_network *from = &narrower->network, *to = &trainer->network;
    dn_network_mute(to, trainer->best);
    dn_network_widen(from, to, narrower->best, trainer->best);
    for (size_t i = 0; i < trainer->needs.points; i++) {
        dn_network_mute(to, dn_trainer_point(trainer, i));
        dn_network_widen(from, to, dn_trainer_point(narrower, i), dn_trainer_point(trainer, i));
    }
    for (size_t i = 0; i < trainer->needs.steps; i++)
        dn_network_widen(from, to, dn_trainer_step(narrower, i), dn_trainer_step(trainer, i));
    memcpy(trainer->scores, narrower->scores, trainer->needs.scores * sizeof *trainer->scores);
    trainer->best_value = narrower->best_value;
    trainer->iterations = narrower->iterations;
    trainer->responding = narrower->responding;
    trainer->slice = narrower->slice;
}

void dn_trainer_serialise(dn_trainer *trainer, dn_state *state) {
    dn_state_floats(state, "best", trainer->best, trainer->size);
    for (size_t i = 0; i < trainer->needs.points; i++)
        dn_state_floats(state, "points", dn_trainer_point(trainer, i), trainer->size);
    for (size_t i = 0; i < trainer->needs.steps; i++)
        dn_state_floats(state, "steps", dn_trainer_step(trainer, i), trainer->size);
    dn_state_reals(state, "best_value", &trainer->best_value, 1);
    dn_state_reals(state, "scores", trainer->scores, trainer->needs.scores);
    dn_state_u64(state, "random", &trainer->random.state);
    dn_state_u64(state, "iterations", &trainer->iterations);
    dn_state_bool(state, "responding", &trainer->responding);
    /* The true limit depends on the objective, so the owner of both checks it. */
    dn_state_count(state, "slice", &trainer->slice, UINT32_MAX);
}

void dn_trainer_notify(dn_trainer *trainer) {
    trainer->slice = 0;
    if (trainer->needs.detects_changes) return;
    trainer->iterations = 0;
    trainer->responding = true;
}

size_t dn_trainer_owed(const dn_trainer *trainer, const dn_objective *objective,
                       size_t iterations) {
    if (iterations == 0) return 0;
    size_t passes = iterations + trainer->responding;
    return passes * trainer->spec.kind->slices(trainer, objective) - trainer->slice;
}

void dn_trainer_advance(dn_trainer *trainer, dn_objective *objective, size_t slices) {
    const dn_trainer_kind *kind = trainer->spec.kind;
    size_t in_pass = kind->slices(trainer, objective);
    while (slices > 0) {
        size_t first = trainer->slice, last = dn_min(first + slices, in_pass);
        (trainer->responding ? kind->respond : kind->iterate)(trainer, objective, first, last);
        slices -= last - first;
        trainer->slice = last % in_pass;
        if (last == in_pass) {
            trainer->iterations += !trainer->responding;
            trainer->responding = false;
        }
    }
}

void dn_trainer_run(dn_trainer *trainer, dn_objective *objective, size_t iterations) {
    dn_trainer_advance(trainer, objective, dn_trainer_owed(trainer, objective, iterations));
}

size_t dn_trainer_iterations_per_look(const dn_trainer *trainer, size_t rows) {
    /* An epoch costs about as much as 30 particles. */
    double networks = (double)dn_max(trainer->needs.points / 2, 30);
    return 1 + (size_t)(1e9 / ((double)(rows + DN_BLOCK) * (double)trainer->stride * networks));
}
