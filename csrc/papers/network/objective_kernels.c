/* A network's error, with one row in each lane.
 *
 * Precision: float32 and the quick sigmoid within a block, float64 across blocks. Every block adds
 * a sum of squares, so an evaluation that stops at its bound would have ended at or above it. */
#include "papers/network/objective.h"
#include "papers/network/units.h"

/* A pass takes VECTORS x DN_LANES rows through UNITS units at a time, as registers allow. */
#define VECTORS 4
#define UNITS (DN_LANES == 16 ? 6 : 3)
#define PASS (VECTORS * DN_LANES)

#define FOR_VECTORS(v) DN_EACH(v, VECTORS)

/* The weighted sums of `count` neighbouring units of a layer. */
DN_INLINE void weigh(const float *weights, const float *in, size_t inputs, size_t units, int count,
                     vec sums[][VECTORS]) {
    const float *biases = weights + inputs * units;
    DN_EACH(u, count)
    FOR_VECTORS(v)
        sums[u][v] = vec_splat(biases[u]);
    for (; weights != biases; weights += units, in += DN_BLOCK) {
        if (count > VECTORS) /* the shorter side stays in registers */
            DN_EACH(u, count)
        FOR_VECTORS(v)
            sums[u][v] += weights[u] * vec_load(in + v * DN_LANES);
        else FOR_VECTORS(v) DN_EACH(u, count) sums[u][v] +=
            weights[u] * vec_load(in + v * DN_LANES);
    }
}

DN_INLINE void store_hidden(dn_network network, const float *weights, const float *rows,
                            float *restrict hidden, size_t first, int count) {
    vec sums[UNITS][VECTORS];
    weigh(weights + first, rows, network.inputs, network.hidden, count, sums);
    hidden += first * DN_BLOCK;
    DN_EACH(u, count) {
        quick_sigmoids(sums[u], VECTORS);
        FOR_VECTORS(v)
            vec_store(hidden + u * DN_BLOCK + v * DN_LANES, sums[u][v]);
    }
}

DN_INLINE void add_misses(dn_network network, const float *weights, const float *hidden,
                          const float *labels, float slope, vec errors[VECTORS], size_t first,
                          int count) {
    vec sums[UNITS][VECTORS];
    weigh(weights + first, hidden, network.hidden, network.outputs, count, sums);
    DN_EACH(u, count) {
        vec targets[VECTORS];
        FOR_VECTORS(v) {
            targets[v] = is_class(vec_load(labels + v * DN_LANES), first + u);
            vec excess = (1.0f - 2.0f * targets[v]) * sums[u][v] - DN_SATURATED_SUM;
            errors[v] += slope * vec_max(excess, (vec){0});
        }
        quick_sigmoids(sums[u], VECTORS);
        FOR_VECTORS(v) {
            vec miss = sums[u][v] - targets[v];
            errors[v] += miss * miss;
        }
    }
}

/* With one output, the hidden layer goes straight into its sum and is never stored. */
DN_INLINE void feed_output(dn_network network, const float *weights, const float *rows,
                           vec output[VECTORS], size_t first, int count) {
    vec sums[UNITS][VECTORS];
    weigh(weights + first, rows, network.inputs, network.hidden, count, sums);
    weights += dn_network_split(&network) + first;
    DN_EACH(u, count) {
        quick_sigmoids(sums[u], VECTORS);
        FOR_VECTORS(v)
            output[v] += weights[u] * sums[u][v];
    }
}

/* The squared errors of one pass's rows, summed over the outputs. */
DN_INLINE void pass(dn_network network, const float *weights, const float *rows, float slope,
                    float *scratch, vec errors[VECTORS]) {
    const float *labels = rows + network.inputs * DN_BLOCK;
    const float *output_weights = weights + dn_network_split(&network);
    if (network.outputs == 1) {
        vec output[VECTORS];
        FOR_VECTORS(v)
            output[v] = vec_splat(output_weights[network.hidden]);
        DN_IN_GROUPS(network.hidden, UNITS, feed_output, network, weights, rows, output)
        if (!network.linear) quick_sigmoids(output, VECTORS);
        FOR_VECTORS(v) {
            vec miss = output[v] - vec_load(labels + v * DN_LANES);
            errors[v] = miss * miss;
        }
    } else {
        FOR_VECTORS(v)
            errors[v] = (vec){0};
        DN_IN_GROUPS(network.hidden, UNITS, store_hidden, network, weights, rows, scratch)
        DN_IN_GROUPS(network.outputs, UNITS, add_misses, network, output_weights, scratch, labels,
                     slope, errors)
    }
}

typedef struct sum {
    double value, scale, bound;
} sum;

/* With `errors`, adds each row's weighted error to it as well. */
DN_INLINE void sweep(dn_network network, const dn_objective *objective, const float *weights,
                     float *scratch, sum *total, float *errors) {
    size_t weights_at = (network.inputs + 1) * DN_BLOCK;
    const float *block = objective->blocks;
    const float *end = block + dn_objective_blocks(objective->rows) * (weights_at + DN_BLOCK);
    for (; block != end && total->value < total->bound; block += weights_at + DN_BLOCK) {
        vec in_block = {0};
#pragma GCC unroll 1
        for (const float *rows = block; rows != block + DN_BLOCK; rows += PASS) {
            vec found[VECTORS];
            pass(network, weights, rows, objective->saturation_slope, scratch, found);
            FOR_VECTORS(v) {
                vec weighted = found[v] * vec_load(rows + weights_at + v * DN_LANES);
                in_block += weighted;
                if (!errors) continue;
                vec_store(errors, vec_load(errors) + weighted);
                errors += DN_LANES;
            }
        }
        total->value += total->scale * vec_sum(in_block);
    }
}

static double error(const dn_objective *objective, const float *weights, double start, double scale,
                    double bound, float *scratch) {
    sum total = {start, scale, bound};
    DN_BY_SHAPE(objective->network, sweep, objective, weights, scratch, &total, NULL)
    return total.value;
}

static void add_row_errors(const dn_objective *objective, const float *weights, float *scratch,
                           float *errors) {
    sweep(objective->network, objective, weights, scratch, &(sum){.bound = 1.0}, errors);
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
