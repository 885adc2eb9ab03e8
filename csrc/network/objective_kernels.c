/* A network's error, with one row in each lane.
 *
 * Precision: float32 and the quick sigmoid within a block, float64 across blocks. Every block adds
 * a sum of squares, so an evaluation that stops at its bound would have ended at or above it. */
#include "network/objective.h"
#include "network/units.h"

/* A pass takes VECTORS x DN_LANES rows through UNITS units at a time, as registers allow. */
#define VECTORS 4
#define UNITS (DN_LANES == 16 ? 4 : 3)
#define PASS (VECTORS * DN_LANES)

DN_INLINE void activate(const float *weights, const float *in, size_t inputs, size_t units,
                        float *restrict out, size_t first, int count) {
    vec sums[UNITS][VECTORS];
    weights += first;
    for (int u = 0; u < count; u++)
        for (int v = 0; v < VECTORS; v++)
            sums[u][v] = vec_splat(weights[inputs * units + u]);
    for (size_t i = 0; i < inputs; i++, weights += units, in += DN_BLOCK)
        for (int v = 0; v < VECTORS; v++)
            for (int u = 0; u < count; u++)
                sums[u][v] += weights[u] * vec_load(in + v * DN_LANES);
#pragma GCC unroll 4
    for (int u = 0; u < count; u++)
#pragma GCC unroll 4
        for (int v = 0; v < VECTORS; v++)
            vec_store(out + (first + u) * DN_BLOCK + v * DN_LANES, quick_sigmoid(sums[u][v]));
}

/* The squared errors of one pass's rows, summed over the outputs. */
DN_INLINE void pass(dn_network network, const float *weights, const float *rows, float *scratch,
                    vec errors[VECTORS]) {
    float *hidden = scratch, *outputs = scratch + network.hidden * DN_BLOCK;
    DN_IN_GROUPS(network.hidden, UNITS, activate, weights, rows, network.inputs, network.hidden,
                 hidden)
    weights += dn_network_split(&network);
    DN_IN_GROUPS(network.outputs, UNITS, activate, weights, hidden, network.hidden, network.outputs,
                 outputs)
    const float *labels = rows + network.inputs * DN_BLOCK;
    for (int v = 0; v < VECTORS; v++)
        errors[v] = (vec){0};
    for (size_t k = 0; k < network.outputs; k++)
        for (int v = 0; v < VECTORS; v++) {
            vec miss = vec_load(outputs + k * DN_BLOCK + v * DN_LANES) -
                       target(vec_load(labels + v * DN_LANES), k, network.outputs);
            errors[v] += miss * miss;
        }
}

/* With `errors`, adds each row's weighted error to it as well. */
DN_INLINE double sweep(const dn_objective *objective, dn_network network, const float *weights,
                       double value, double scale, double bound, float *scratch, float *errors) {
    const float *block = objective->blocks;
    size_t rows = objective->rows, weights_at = (network.inputs + 1) * DN_BLOCK;
    for (size_t row = 0; row < rows && value < bound; row += DN_BLOCK) {
        vec total = {0};
        for (size_t at = 0; at < DN_BLOCK && row + at < rows; at += PASS) {
            vec found[VECTORS];
            pass(network, weights, block + at, scratch, found);
            for (int v = 0; v < VECTORS; v++) {
                size_t place = at + v * DN_LANES;
                vec weighted = found[v] * vec_load(block + weights_at + place);
                total += weighted;
                if (errors)
                    vec_store(errors + row + place, vec_load(errors + row + place) + weighted);
            }
        }
        value += scale * vec_sum(total);
        block += weights_at + DN_BLOCK;
    }
    return value;
}

static double error(const dn_objective *objective, const float *weights, double start, double scale,
                    double bound, float *scratch) {
    dn_network network = objective->network;
    if (network.outputs == 1) /* a copy of the loop, in which the output never leaves registers */
        return sweep(objective, (dn_network){network.inputs, network.hidden, 1}, weights, start,
                     scale, bound, scratch, NULL);
    return sweep(objective, network, weights, start, scale, bound, scratch, NULL);
}

static void add_row_errors(const dn_objective *objective, const float *weights, float *scratch,
                           float *errors) {
    sweep(objective, objective->network, weights, 0.0, 0.0, 1.0, scratch, errors);
}

static float sum_of_squares(const float *values, size_t count) {
    vec squares = {0};
    size_t i = 0;
    for (; i + DN_LANES <= count; i += DN_LANES)
        squares += vec_load(values + i) * vec_load(values + i);
    float total = vec_sum(squares);
    for (; i < count; i++)
        total += values[i] * values[i];
    return total;
}

DN_DEFINE_KERNELS(dn_objective_kernels) = {error, add_row_errors, sum_of_squares};
