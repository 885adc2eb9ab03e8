/* Runs of a scenario that advance together: one of any trainer, or several of backpropagation. */
#ifndef DN_GROUP_H
#define DN_GROUP_H

#include "papers/study/scenario.h"

typedef struct dn_group {
    const dn_scenario *scenario;
    size_t runs;
    dn_trainer *trainers[DN_RUN_LANES];
    dn_errors errors[DN_RUN_LANES]; /* after the last iteration */
    void *state;                    /* the engine's */
} dn_group;

typedef struct dn_engine {
    size_t most_runs;
    dn_status (*open)(dn_group *group);
    /* Gives a run its next window, which starts at row `start`. */
    void (*shift)(dn_group *group, size_t run, size_t start, const uint32_t *order);
    void (*iterate)(dn_group *group);
    void (*close)(dn_group *group); /* also after a failure to open */
} dn_engine;

extern const dn_engine dn_engine_single, dn_engine_laned;

/* The laned kernels' arrays hold DN_RUN_LANES floats, one for each run, in place of each number. */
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
