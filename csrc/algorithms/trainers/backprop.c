/* Online backpropagation with momentum (Rakitianskaia and Engelbrecht 2012, section 5). The four
 * trainers are the combinations of two rules: start afresh at a change, and on stagnation. */
#include "algorithms/trainers/backprop.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

#define SETTINGS "initial_range", "learning_rate", "momentum"
enum setting { LEARNING_RATE = 1, MOMENTUM, PATIENCE };

/* The lowest value since the last restart or change, and the epochs that have not lowered it. */
enum score { LOWEST, STALLS, SCORES };

typedef struct rules {
    bool restarts_at_change, restarts_on_stagnation;
} rules;

static dn_trainer_needs needs(const double *settings) {
    (void)settings;
    return (dn_trainer_needs){.points = 1, .steps = 1, .scores = SCORES};
}

static size_t slices(const dn_trainer *trainer, const dn_objective *objective) {
    (void)trainer;
    return dn_objective_blocks(objective->rows);
}

dn_rates dn_backprop_rates(const dn_trainer *trainer, double penalty) {
    /* A step descends half of one row's squared error, summed over the outputs. */
    const double *settings = trainer->spec.settings;
    double decay = settings[LEARNING_RATE] * penalty * (double)trainer->network.outputs;
    return (dn_rates){(float)settings[LEARNING_RATE], (float)settings[MOMENTUM],
                      (float)fmin(decay, 1.0)};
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

static void iterate(dn_trainer *trainer, dn_objective *objective, size_t first, size_t last) {
    size_t end = dn_min(last * DN_BLOCK, objective->rows);
    dn_objective_descend(objective, &trainer->random,
                         dn_backprop_rates(trainer, objective->penalty), first * DN_BLOCK, end,
                         trainer->points, trainer->steps);
    if (end == objective->rows)
        dn_backprop_conclude(
            trainer, dn_objective_value(objective, trainer->points, INFINITY, objective->scratch));
}

bool dn_is_backprop(const dn_trainer_spec *spec) {
    return spec->kind->iterate == iterate;
}

#define BACKPROP(at_change, on_stagnation)                                                         \
    needs, slices, respond, iterate, &(const rules) {                                              \
        at_change, on_stagnation                                                                   \
    }

const dn_trainer_kind dn_bp = {"bp", {SETTINGS}, BACKPROP(false, false)};
const dn_trainer_kind dn_sbp = {"sbp", {SETTINGS, "patience"}, BACKPROP(false, true)};
const dn_trainer_kind dn_rbp = {"rbp", {SETTINGS}, BACKPROP(true, false)};
const dn_trainer_kind dn_srbp = {"srbp", {SETTINGS, "patience"}, BACKPROP(true, true)};
