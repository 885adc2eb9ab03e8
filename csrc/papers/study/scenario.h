/* One scenario of Rakitianskaia and Engelbrecht 2012, section 6: a window slides over the rows by
 * `step` after every `frequency` iterations, and is split afresh into 80 % to train on and 20 % to
 * measure generalisation on. A run depends on its own seed alone. */
#ifndef DN_SCENARIO_H
#define DN_SCENARIO_H

#include "papers/trainers/trainer.h"

/* Backpropagation trains this many runs side by side. */
#define DN_RUN_LANES 16

typedef struct dn_scenario {
    dn_network network;
    const float *x;                       /* [rows][inputs], scaled */
    const float *targets;                 /* as dn_objective_add takes them */
    size_t rows, window, step, frequency; /* 5 <= window <= rows */
    double penalty;
    dn_trainer_spec trainer;
    bool laned; /* lets backpropagation train DN_RUN_LANES runs at once */
} dn_scenario;

/* Mean squared errors of the best weights, without the penalty. */
typedef struct dn_errors {
    double training, generalisation;
} dn_errors;

typedef struct dn_scenario_results {
    dn_errors *means; /* [run], over all iterations */
    float *profiles;  /* optional: [run][training, generalisation][iteration] */
    float *weights;   /* optional: [run][window][weight], the best as each window ends */
} dn_scenario_results;

static inline size_t dn_scenario_windows(const dn_scenario *scenario) {
    return (scenario->rows - scenario->window) / scenario->step + 1;
}

static inline size_t dn_training_rows(size_t window) {
    return window - window / 5;
}

/* The order of a run's rows within window number `index`; the training rows come first. */
void dn_scenario_split(uint64_t seed, size_t window, size_t index, uint32_t *order);

/* Asks `interrupted` many times a second, and leaves the results unfinished once it says so. */
dn_status dn_scenario_run(const dn_scenario *scenario, const uint64_t *seeds, size_t runs,
                          int (*interrupted)(void), const dn_scenario_results *results);

#endif
