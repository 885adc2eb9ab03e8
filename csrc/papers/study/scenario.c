/* Runs go one at a time, except those of online backpropagation. Each step of its epoch needs the
 * one before, so it cannot be vectorised over rows. Each vector lane holds a whole run instead.
 *
 * Each run lays its window out in its own random order. A laned epoch visits the places of that
 * layout in an order that depends only on the epoch's number, so that one vector load serves all
 * runs while each still sees its rows freshly shuffled. */
#include "papers/study/scenario.h"

#include <math.h>
#include <string.h>

#include "papers/trainers/backprop.h"

typedef struct errors {
    double training, generalisation;
} errors;

/* Runs that advance together. */
typedef struct group {
    const dn_scenario *scenario;
    size_t first_run, runs;
    dn_trainer *trainers[DN_RUN_LANES];
    errors errors[DN_RUN_LANES]; /* after the last iteration */
    uint32_t *order;             /* scratch, for a window's split */

    /* For a run alone. */
    dn_objective *training, *held_out;
    double measured; /* the best value when the errors were last measured; NaN after a shift */

    /* For runs in lanes. */
    dn_laned laned;
    uint32_t *places;
    dn_random random;
} group;

void dn_scenario_split(uint64_t seed, size_t window, size_t index, uint32_t *order) {
    dn_random random = dn_random_seeded(dn_scramble(~seed) + index);
    for (size_t i = 0; i < window; i++)
        order[i] = (uint32_t)i;
    dn_random_shuffle(&random, order, window, 0, window);
}

static void open_alone(group *self, dn_arena *arena) {
    const dn_scenario *scenario = self->scenario;
    size_t rows = dn_training_rows(scenario->window);
    self->training = dn_objective_create(arena, &scenario->network, rows, scenario->penalty);
    self->held_out = dn_objective_create(arena, &scenario->network, scenario->window - rows, 0.0);
}

/* A shift gives a run its next window, which starts at row `start`. */
static void shift_alone(group *self, size_t run, size_t start) {
    const dn_scenario *scenario = self->scenario;
    dn_objective_clear(self->training);
    dn_objective_clear(self->held_out);
    for (size_t i = 0; i < scenario->window; i++) {
        size_t row = start + self->order[i];
        dn_objective_add(i < self->training->capacity ? self->training : self->held_out,
                         scenario->x + row * scenario->network.inputs, scenario->targets[row], 1);
    }
    dn_trainer_notify(self->trainers[run]);
    self->measured = NAN;
}

static void iterate_alone(group *self) {
    dn_trainer *trainer = self->trainers[0];
    float *scratch = self->training->scratch;
    dn_trainer_run(trainer, self->training, 1);
    if (trainer->best_value == self->measured) return;
    self->errors->training = self->measured = trainer->best_value;
    /* The trainer's own figure may hold a penalty, or be stale if its sentries missed the shift. */
    if (self->scenario->penalty != 0.0 || trainer->needs.detects_changes)
        self->errors->training = dn_objective_error(self->training, trainer->best, scratch);
    self->errors->generalisation = dn_objective_error(self->held_out, trainer->best, scratch);
}

static void open_laned(group *self, dn_arena *arena) {
    dn_network network = self->laned.network = self->scenario->network;
    size_t window = self->scenario->window, lanes = DN_RUN_LANES * sizeof(float);
    self->laned.rows = dn_arena_take(arena, window * (network.inputs + 1), lanes);
    self->laned.weights = dn_arena_take(arena, dn_network_size(&network), lanes);
    self->laned.steps = dn_arena_take(arena, dn_network_size(&network), lanes);
    self->laned.units = dn_arena_take(arena, 2 * (network.hidden + network.outputs), lanes);
    self->places = DN_NEW(arena, uint32_t, window);
    for (size_t i = 0; self->places && i < window; i++)
        self->places[i] = (uint32_t)i;
}

static void put(const float *values, size_t count, float *lane) {
    for (size_t i = 0; i < count; i++)
        lane[i * DN_RUN_LANES] = values[i];
}

static void take(const float *lane, size_t count, float *values) {
    for (size_t i = 0; i < count; i++)
        values[i] = lane[i * DN_RUN_LANES];
}

static void shift_laned(group *self, size_t run, size_t start) {
    const dn_scenario *scenario = self->scenario;
    size_t inputs = scenario->network.inputs;
    float *lane = self->laned.rows + run;
    for (size_t i = 0; i < scenario->window; i++, lane += (inputs + 1) * DN_RUN_LANES) {
        size_t row = start + self->order[i];
        put(scenario->x + row * inputs, inputs, lane);
        lane[inputs * DN_RUN_LANES] = scenario->targets[row];
    }
    dn_backprop_respond(self->trainers[run]);
}

static void iterate_laned(group *self) {
    const dn_scenario *scenario = self->scenario;
    const dn_laned_kernels *kernels = dn_laned_kernels_active();
    const dn_laned *laned = &self->laned;
    size_t size = self->trainers[0]->size, rows = dn_training_rows(scenario->window);
    for (size_t run = 0; run < self->runs; run++) {
        put(self->trainers[run]->points, size, laned->weights + run);
        put(self->trainers[run]->steps, size, laned->steps + run);
    }

    double training[DN_RUN_LANES], held_out[DN_RUN_LANES];
    dn_rates rates = dn_backprop_rates(self->trainers[0], scenario->penalty);
    dn_random_shuffle(&self->random, self->places, rows, 0, rows);
    kernels->descend(laned, rates, self->places, rows);
    kernels->errors(laned, 0, rows, training);
    kernels->errors(laned, rows, scenario->window, held_out);

    for (size_t run = 0; run < self->runs; run++) {
        dn_trainer *trainer = self->trainers[run];
        take(laned->weights + run, size, trainer->points);
        take(laned->steps + run, size, trainer->steps);
        double value = training[run] + dn_penalty(scenario->penalty, trainer->points, size);
        if (dn_backprop_conclude(trainer, value))
            self->errors[run] = (errors){training[run], held_out[run]};
    }
}

static void record(const group *self, size_t iteration) {
    const dn_scenario *scenario = self->scenario;
    size_t frequency = scenario->frequency, windows = dn_scenario_windows(scenario);
    size_t iterations = windows * frequency, size = self->trainers[0]->size;
    for (size_t i = 0, run = self->first_run; i < self->runs; i++, run++) {
        float *profile = scenario->profiles + 2 * run * iterations + iteration;
        profile[0] = (float)self->errors[i].training;
        profile[iterations] = (float)self->errors[i].generalisation;
        if (scenario->weights && (iteration + 1) % frequency == 0)
            memcpy(scenario->weights + (run * windows + iteration / frequency) * size,
                   self->trainers[i]->best, size * sizeof(float));
    }
}

/* Returns false if it was interrupted. */
static bool traverse(group *self, bool laned, const uint64_t *seeds, int (*interrupted)(void)) {
    const dn_scenario *scenario = self->scenario;
    size_t between_looks = dn_trainer_iterations_per_look(self->trainers[0], scenario->window);
    for (size_t index = 0, iteration = 0; index < dn_scenario_windows(scenario); index++) {
        for (size_t run = 0; run < self->runs; run++) {
            dn_scenario_split(seeds[run], scenario->window, index, self->order);
            (laned ? shift_laned : shift_alone)(self, run, index * scenario->step);
        }
        for (size_t i = 0; i < scenario->frequency; i++) {
            (laned ? iterate_laned : iterate_alone)(self);
            record(self, iteration++);
            if (iteration % between_looks == 0 && interrupted()) return false;
        }
    }
    return !interrupted();
}

dn_status dn_scenario_run(const dn_scenario *scenario, const uint64_t *seeds, size_t runs,
                          int (*interrupted)(void)) {
    bool laned = scenario->laned && dn_is_online_backprop(&scenario->trainer), going = true;
    size_t together = laned ? DN_RUN_LANES : 1;
    dn_arena arena = {0};
    for (size_t first = 0; going && first < runs; first += together) {
        group self = {
            .scenario = scenario, .first_run = first, .runs = dn_min(together, runs - first)};
        (laned ? open_laned : open_alone)(&self, &arena);
        self.order = DN_NEW(&arena, uint32_t, scenario->window);
        for (size_t run = 0; run < self.runs; run++)
            self.trainers[run] = dn_trainer_create(&arena, &scenario->trainer, &scenario->network,
                                                   seeds[first + run]);
        going = !arena.status && traverse(&self, laned, seeds + first, interrupted);
        dn_arena_release(&arena);
    }
    return arena.status;
}
