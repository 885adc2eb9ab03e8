/* What a trainer minimises: a network's weighted mean squared error over rows and outputs, plus
 * penalty x the sum of its squared weights. Calls may reorder the rows. */
#ifndef DN_OBJECTIVE_H
#define DN_OBJECTIVE_H

#include <stdint.h>

#include "base/arena.h"
#include "base/random.h"
#include "base/state.h"
#include "papers/network/network.h"
#include "simd/isa.h"

/* Rows are stored in blocks, column by column: the inputs, the target, the row's weight. A vector
 * load thus takes one value from each of several rows. Unused rows have weight 0. */
#define DN_BLOCK 64

#define DN_SATURATED_SUM 3.0f

typedef void dn_work(void *job, size_t index, float *scratch);

/* Threads lent by the caller. `run` returns once the task is done for each index in [first, last),
 * and gives every thread dn_objective_scratch floats of its own. */
typedef struct dn_thread_pool {
    void (*run)(void *context, dn_work *task, void *job, size_t first, size_t last);
    void *context;
} dn_thread_pool;

typedef struct dn_objective {
    dn_network network;
    double penalty;
    /* The squared error is flat where an output is saturated on the wrong side, so a search cannot
     * find its way back. So such an output's error also rises by this much for each unit that its
     * sum lies beyond DN_SATURATED_SUM. It is 0 in the paper, and must be 0 with one output. */
    float saturation_slope;
    size_t rows, capacity;
    double total_weight;
    float *blocks;
    uint32_t *order; /* a permutation of the rows: backpropagation's path through them */
    const dn_thread_pool *threads; /* optional */
    float *scratch;
    float *column;   /* scratch, a float per row */
    uint32_t *ranks; /* scratch, an index per row */
} dn_objective;

/* The constants of a backpropagation step. */
typedef struct dn_rates {
    float learning, momentum;
    float decay; /* the share of a weight that the penalty takes off its step */
} dn_rates;

/* Added to every step, so that a step or a weight that only fades never becomes denormal. */
#define DN_TRICKLE 1e-18f

/* Networks that are trained side by side, on this many rows at a time. */
#define DN_POPULATION 16
#define DN_MINIBATCH 4

typedef struct dn_population {
    float *weights; /* the members', `stride` floats apart */
    size_t stride;
    float rates[DN_POPULATION]; /* at the start of the epoch; each falls evenly to 0 at its end */
    float lifts[DN_POPULATION]; /* added to a sigmoid output's slope, so that it never stalls */
    double penalty;             /* in place of the objective's */
    float *scratch;             /* DN_MAX_LANES floats per weight */
} dn_population;

dn_objective *dn_objective_create(dn_arena *arena, const dn_network *network, size_t capacity,
                                  double penalty);
void dn_objective_serialise(dn_objective *objective, dn_state *state);

void dn_objective_clear(dn_objective *objective);
/* There must be room. Inputs are finite, the target is a class's number or for a linear output a
 * standardised value, and the weight is positive. */
void dn_objective_add(dn_objective *objective, const float *x, float target, float weight);
/* Takes the rows of an objective that has no more inputs; the other inputs are 0. */
void dn_objective_copy(dn_objective *objective, const dn_objective *narrower);

/* Gives infinity for NaN, and as soon as the value is sure to reach `bound`. */
double dn_objective_value(const dn_objective *objective, const float *weights, double bound,
                          float *scratch);
/* The value without the penalty. */
double dn_objective_error(const dn_objective *objective, const float *weights, float *scratch);
double dn_penalty(double penalty, const float *weights, size_t count);

/* The error of the best constant prediction. */
double dn_objective_target_variance(dn_objective *objective);

/* Moves to the front the rows on which these networks err most, so that evaluations of networks
 * like them reach their bound early. */
void dn_objective_put_hardest_first(dn_objective *objective, const float *const *weights,
                                    size_t count);

static inline size_t dn_objective_scratch(const dn_network *network) {
    return (network->hidden + network->outputs) * DN_BLOCK;
}

static inline size_t dn_objective_blocks(size_t rows) {
    return (rows + DN_BLOCK - 1) / DN_BLOCK;
}

/* A row's first input. Its other columns follow, DN_BLOCK floats apart. */
static inline float *dn_objective_row(const dn_objective *objective, size_t row) {
    size_t columns = objective->network.inputs + 2;
    return objective->blocks + row / DN_BLOCK * columns * DN_BLOCK + row % DN_BLOCK;
}

typedef struct dn_objective_kernels {
    /* start + scale x the weighted sum of squared errors; it may stop on reaching `bound`. */
    double (*error)(const dn_objective *objective, const float *weights, double start, double scale,
                    double bound, float *scratch);
    void (*add_row_errors)(const dn_objective *objective, const float *weights, float *scratch,
                           float *errors);
    float (*sum_of_squares)(const float *values, size_t count);
} dn_objective_kernels;
DN_DECLARE_KERNELS(dn_objective_kernels)

typedef struct dn_descent_kernels {
    size_t (*scratch)(const dn_network *network); /* floats, enough for any instruction set */
    /* Online backpropagation: a step after each of these rows. */
    void (*descend)(dn_objective *objective, dn_rates rates, const uint32_t *rows, size_t count,
                    float *weights, float *steps);
} dn_descent_kernels;
DN_DECLARE_KERNELS(dn_descent_kernels)

/* In both, `first` is a multiple of DN_BLOCK, and so is `last` unless it is the number of rows. */
typedef struct dn_minibatch_kernels {
    /* Adds the share of rows [first, last) in the steepest descent of half a row's squared error,
     * summed over the outputs and averaged over the rows. `scratch` has DN_MAX_LANES floats per
     * weight. */
    void (*add_descent)(dn_objective *objective, const float *weights, size_t first, size_t last,
                        float *scratch, float *descent);
    /* Trains a population over places [first, last) of the objective's order. */
    void (*descend_population)(dn_objective *objective, const dn_population *population,
                               size_t first, size_t last);
} dn_minibatch_kernels;
DN_DECLARE_KERNELS(dn_minibatch_kernels)

#endif
