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
    /* The results. Errors are the best weights' mean squared ones, without the penalty. */
    float *profiles; /* [run][training, generalisation][iteration] */
    float *weights;  /* optional: [run][window][weight], the best as each window ends */
} dn_scenario;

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
                          int (*interrupted)(void));

/* These arrays hold DN_RUN_LANES floats, one for each run, in place of each number. */
typedef struct dn_laned {
    dn_network network;
    float *rows; /* [place in the window][the inputs, then the target] */
    float *weights, *steps;
    float *units; /* scratch: the activation of every unit, then its delta */
} dn_laned;

typedef struct dn_laned_kernels {
    void (*descend)(const dn_laned *laned, dn_rates rates, const uint32_t *places, size_t count);
    /* Each run's mean squared error over places [first, last). */
    void (*errors)(const dn_laned *laned, size_t first, size_t last, double *errors);
} dn_laned_kernels;
DN_DECLARE_KERNELS(dn_laned_kernels)

#endif
