/* The engine that takes one run at a time, for any trainer. */
#include <math.h>

#include "base/memory.h"
#include "papers/study/group.h"

typedef struct state {
    dn_objective *training, *held_out;
    double measured; /* the best value when the errors were last measured; NaN after a shift */
} state;

static dn_status open_group(dn_group *group) {
    const dn_scenario *scenario = group->scenario;
    state *own = group->state = DN_ALLOC(state, 1);
    if (!own) return DN_NO_MEMORY;
    size_t rows = dn_training_rows(scenario->window);
    dn_status status =
        dn_objective_create(&scenario->network, rows, scenario->penalty, &own->training);
    if (status != DN_OK) return status;
    return dn_objective_create(&scenario->network, scenario->window - rows, 0.0, &own->held_out);
}

static void shift(dn_group *group, size_t run, size_t start, const uint32_t *order) {
    const dn_scenario *scenario = group->scenario;
    state *own = group->state;
    dn_objective_clear(own->training);
    dn_objective_clear(own->held_out);
    for (size_t i = 0; i < scenario->window; i++) {
        size_t row = start + order[i];
        dn_objective_add(i < own->training->capacity ? own->training : own->held_out,
                         scenario->x + row * scenario->network.inputs, scenario->targets[row],
                         1.0f);
    }
    dn_trainer_notify(group->trainers[run]);
    own->measured = NAN;
}

static double mean_squared_error(dn_objective *objective, const float *weights) {
    dn_objective unpenalised = *objective;
    unpenalised.penalty = 0.0;
    return dn_objective_value(&unpenalised, weights, INFINITY, objective->scratch);
}

static void iterate(dn_group *group) {
    state *own = group->state;
    dn_trainer *trainer = group->trainers[0];
    dn_trainer_run(trainer, own->training, 1);
    if (trainer->best_value == own->measured) return;
    own->measured = trainer->best_value;
    /* The trainer's own figure may hold a penalty, or be stale if its sentries missed the shift. */
    bool is_mse = group->scenario->penalty == 0.0 && !trainer->needs.detects_changes;
    group->errors[0] =
        (dn_errors){is_mse ? trainer->best_value : mean_squared_error(own->training, trainer->best),
                    mean_squared_error(own->held_out, trainer->best)};
}

static void close_group(dn_group *group) {
    state *own = group->state;
    if (!own) return;
    dn_objective_free(own->training);
    dn_objective_free(own->held_out);
    dn_free(own);
}

const dn_engine dn_engine_single = {1, open_group, shift, iterate, close_group};
