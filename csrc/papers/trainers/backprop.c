/* Backpropagation with momentum (Rakitianskaia and Engelbrecht 2012, section 5). The four trainers
 * are the combinations of two rules: start afresh at a change, and on stagnation. Each takes a step
 * after every row, or with `batch` one step an epoch. */
#include "papers/trainers/backprop.h"

#include <math.h>
#include <string.h>

#define SETTINGS "initial_range", "learning_rate", "momentum", "batch"
enum setting { LEARNING_RATE = 1, MOMENTUM, BATCH, PATIENCE };

/* A batch epoch sums its gradient in step vector DESCENT, BATCH_SLICE rows at a time. */
enum { DESCENT = 1, BATCH_SLICE = 16 * DN_BLOCK };

/* The lowest value since the last restart or change, and the epochs that have not lowered it. */
enum score { LOWEST, STALLS, SCORES };

typedef struct rules {
    bool restarts_at_change, restarts_on_stagnation;
} rules;

static dn_trainer_needs needs(const double *settings) {
    if (settings[BATCH])
        return (dn_trainer_needs){
            .points = 1, .steps = 2, .scores = SCORES, .scratch = DN_MAX_LANES};
    return (dn_trainer_needs){.points = 1, .steps = 1, .scores = SCORES};
}

static size_t slices(const dn_trainer *trainer, const dn_objective *objective) {
    if (trainer->spec.settings[BATCH]) return (objective->rows + BATCH_SLICE - 1) / BATCH_SLICE;
    return dn_objective_blocks(objective->rows);
}

dn_rates dn_backprop_rates(const dn_trainer *trainer, double penalty) {
    /* A step descends half of one row's squared error, summed over the outputs. */
    const double *settings = trainer->spec.settings;
    double rate = settings[LEARNING_RATE] * dn_network_rate_factor(&trainer->network);
    double decay = rate * penalty * (double)trainer->network.outputs;
    return (dn_rates){(float)rate, (float)settings[MOMENTUM], (float)fmin(decay, 1.0)};
}

static void forget_progress(dn_trainer *trainer) {
    trainer->scores[LOWEST] = INFINITY;
    trainer->scores[STALLS] = 0;
}

static void start_afresh(dn_trainer *trainer) {
    dn_trainer_randomise(trainer, trainer->points);
    memset(trainer->steps, 0, trainer->size * sizeof *trainer->steps);
    forget_progress(trainer);
}

void dn_backprop_respond(dn_trainer *trainer) {
    const rules *rule = trainer->spec.kind->variant;
    size_t bytes = trainer->size * sizeof *trainer->best;
    if (rule->restarts_at_change) {
        start_afresh(trainer);
    } else if (rule->restarts_on_stagnation && memcmp(trainer->points, trainer->best, bytes) != 0) {
        memcpy(trainer->points, trainer->best, bytes);
        memset(trainer->steps, 0, bytes);
    }
    forget_progress(trainer);
    trainer->best_value = INFINITY;
}

bool dn_backprop_conclude(dn_trainer *trainer, double value) {
    const rules *rule = trainer->spec.kind->variant;
    bool is_best = !rule->restarts_on_stagnation || value <= trainer->best_value;
    if (is_best) dn_trainer_set_best(trainer, trainer->points, value);
    if (!rule->restarts_on_stagnation) return is_best;

    if (value < trainer->scores[LOWEST]) {
        trainer->scores[LOWEST] = value;
        trainer->scores[STALLS] = 0;
    } else if (++trainer->scores[STALLS] >= trainer->spec.settings[PATIENCE]) {
        start_afresh(trainer);
    }
    return is_best;
}

static void respond(dn_trainer *trainer, dn_objective *objective, size_t first, size_t last) {
    (void)objective, (void)last;
    if (first == 0) dn_backprop_respond(trainer);
}

/* The epoch's order is shuffled as it goes. */
static void descend_online(dn_trainer *trainer, dn_objective *objective, dn_rates rates,
                           size_t first, size_t last) {
    size_t start = first * DN_BLOCK, end = dn_min(last * DN_BLOCK, objective->rows);
    dn_random_shuffle(&trainer->random, objective->order, objective->rows, start, end);
    dn_descent_kernels_active()->descend(objective, rates, objective->order + start, end - start,
                                         trainer->points, trainer->steps);
}

static void descend_in_batch(dn_trainer *trainer, dn_objective *objective, dn_rates rates,
                             size_t first, size_t last) {
    float *weights = trainer->points, *steps = trainer->steps;
    float *descent = dn_trainer_step(trainer, DESCENT);
    if (first == 0) memset(descent, 0, trainer->size * sizeof *descent);
    for (size_t row = first * BATCH_SLICE; row < last * BATCH_SLICE; row += BATCH_SLICE)
        dn_minibatch_kernels_active()->add_descent(objective, weights, row,
                                                   dn_min(row + BATCH_SLICE, objective->rows),
                                                   trainer->scratch, descent);
    if (last < slices(trainer, objective)) return;
    for (size_t i = 0; i < trainer->size; i++) {
        steps[i] = rates.learning * descent[i] + rates.momentum * steps[i] +
                   (DN_TRICKLE - rates.decay * weights[i]);
        weights[i] += steps[i];
    }
}

static void iterate(dn_trainer *trainer, dn_objective *objective, size_t first, size_t last) {
    dn_rates rates = dn_backprop_rates(trainer, objective->penalty);
    if (trainer->spec.settings[BATCH])
        descend_in_batch(trainer, objective, rates, first, last);
    else
        descend_online(trainer, objective, rates, first, last);
    if (last == slices(trainer, objective))
        dn_backprop_conclude(
            trainer, dn_objective_value(objective, trainer->points, INFINITY, objective->scratch));
}

bool dn_is_online_backprop(const dn_trainer_spec *spec) {
    return spec->kind->iterate == iterate && !spec->settings[BATCH];
}

#define BACKPROP(at_change, on_stagnation)                                                         \
    needs, slices, respond, iterate, &(const rules) {                                              \
        at_change, on_stagnation                                                                   \
    }

const dn_trainer_kind dn_bp = {"bp", {SETTINGS}, BACKPROP(false, false)};
const dn_trainer_kind dn_sbp = {"sbp", {SETTINGS, "patience"}, BACKPROP(false, true)};
const dn_trainer_kind dn_rbp = {"rbp", {SETTINGS}, BACKPROP(true, false)};
const dn_trainer_kind dn_srbp = {"srbp", {SETTINGS, "patience"}, BACKPROP(true, true)};
