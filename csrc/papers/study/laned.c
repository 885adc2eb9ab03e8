/* Runs of backpropagation side by side. Each step of an epoch needs the one before, so it cannot be
 * vectorised over rows. Each vector lane holds a whole run instead.
 *
 * Each run lays its window out in its own random order. An epoch visits the places of that layout
 * in an order that depends only on the epoch's number, so that one vector load serves all runs
 * while each still sees its rows freshly shuffled. */
#include "base/memory.h"
#include "papers/study/group.h"
#include "papers/trainers/backprop.h"

typedef struct state {
    dn_laned laned;
    uint32_t *places;
    dn_random random;
} state;

static dn_status open_group(dn_group *group) {
    const dn_network *network = &group->scenario->network;
    size_t window = group->scenario->window, size = dn_network_size(network);
    size_t lane_bytes = DN_RUN_LANES * sizeof(float), cells = window * (network->inputs + 1);
    if (dn_max(cells, size) > DN_MAX_ARRAY_BYTES / lane_bytes) return DN_TOO_LARGE;
    state *own = group->state = DN_ALLOC(state, 1);
    if (!own) return DN_NO_MEMORY;
    dn_laned *laned = &own->laned;
    *laned = (dn_laned){
        .network = *network,
        .rows = dn_alloc(cells, lane_bytes),
        .weights = dn_alloc(size, lane_bytes),
        .steps = dn_alloc(size, lane_bytes),
        .units = dn_alloc(2 * (network->hidden + network->outputs), lane_bytes),
    };
    own->places = DN_ALLOC(uint32_t, window);
    if (!laned->rows || !laned->weights || !laned->steps || !laned->units || !own->places)
        return DN_NO_MEMORY;
    for (size_t i = 0; i < window; i++)
        own->places[i] = (uint32_t)i;
    return DN_OK;
}

static void put(const float *values, size_t count, float *lane) {
    for (size_t i = 0; i < count; i++)
        lane[i * DN_RUN_LANES] = values[i];
}

static void take(const float *lane, size_t count, float *values) {
    for (size_t i = 0; i < count; i++)
        values[i] = lane[i * DN_RUN_LANES];
}

static void shift(dn_group *group, size_t run, size_t start, const uint32_t *order) {
    const dn_scenario *scenario = group->scenario;
    size_t inputs = scenario->network.inputs;
    float *lane = ((state *)group->state)->laned.rows + run;
    for (size_t i = 0; i < scenario->window; i++, lane += (inputs + 1) * DN_RUN_LANES) {
        size_t row = start + order[i];
        put(scenario->x + row * inputs, inputs, lane);
        lane[inputs * DN_RUN_LANES] = scenario->targets[row];
    }
    dn_backprop_respond(group->trainers[run]);
}

static void iterate(dn_group *group) {
    const dn_scenario *scenario = group->scenario;
    const dn_laned_kernels *kernels = dn_laned_kernels_active();
    state *own = group->state;
    const dn_laned *laned = &own->laned;
    size_t size = group->trainers[0]->size, rows = dn_training_rows(scenario->window);
    for (size_t run = 0; run < group->runs; run++) {
        put(group->trainers[run]->points, size, laned->weights + run);
        put(group->trainers[run]->steps, size, laned->steps + run);
    }

    double training[DN_RUN_LANES], held_out[DN_RUN_LANES];
    dn_random_shuffle(&own->random, own->places, rows, 0, rows);
    kernels->descend(laned, dn_backprop_rates(group->trainers[0], scenario->penalty), own->places,
                     rows);
    kernels->errors(laned, 0, rows, training);
    kernels->errors(laned, rows, scenario->window, held_out);

    for (size_t run = 0; run < group->runs; run++) {
        dn_trainer *trainer = group->trainers[run];
        take(laned->weights + run, size, trainer->points);
        take(laned->steps + run, size, trainer->steps);
        double value = training[run] + dn_penalty(scenario->penalty, trainer->points, size);
        if (dn_backprop_conclude(trainer, value))
            group->errors[run] = (dn_errors){training[run], held_out[run]};
    }
}

static void close_group(dn_group *group) {
    state *own = group->state;
    if (!own) return;
    dn_free(own->laned.rows);
    dn_free(own->laned.weights);
    dn_free(own->laned.steps);
    dn_free(own->laned.units);
    dn_free(own->places);
    dn_free(own);
}

const dn_engine dn_engine_laned = {DN_RUN_LANES, open_group, shift, iterate, close_group};
