/* Online backpropagation of one network, with one hidden unit in each lane.
 *
 * Precision: float32 and the precise sigmoid. The weights are copied to rows padded to whole
 * vectors, and back afterwards; how an epoch is cut into calls does not change the result. */
#include "papers/network/objective.h"
#include "papers/network/units.h"

/* A weight vector as rows over the hidden units: one per input, the hidden biases, one per output.
 * The output biases follow. */
typedef struct layout {
    size_t width, output_width; /* hidden units and outputs, padded */
    size_t output_rows, output_biases, size;
} layout;

static layout lay_out(const dn_network *network, size_t lanes) {
    layout at = {.width = (network->hidden + lanes - 1) / lanes * lanes,
                 .output_width = (network->outputs + lanes - 1) / lanes * lanes};
    at.output_rows = (network->inputs + 1) * at.width;
    at.output_biases = at.output_rows + network->outputs * at.width;
    at.size = at.output_biases + at.output_width;
    return at;
}

static size_t scratch(const dn_network *network) {
    layout at = lay_out(network, DN_MAX_LANES);
    return 2 * at.size + at.width + at.output_width + network->inputs + 1;
}

DN_INLINE void move(float *flat, float *padded, bool pad) {
    *(pad ? padded : flat) = *(pad ? flat : padded);
}

DN_INLINE void convert(const dn_network *network, layout at, float *flat, float *padded, bool pad) {
    if (pad) memset(padded, 0, at.size * sizeof *padded);
    for (size_t i = 0; i <= network->inputs; i++)
        for (size_t j = 0; j < network->hidden; j++)
            move(flat++, padded + i * at.width + j, pad);
    for (size_t j = 0; j < network->hidden; j++)
        for (size_t k = 0; k < network->outputs; k++)
            move(flat++, padded + at.output_rows + k * at.width + j, pad);
    for (size_t k = 0; k < network->outputs; k++)
        move(flat++, padded + at.output_biases + k, pad);
}

DN_INLINE vec numbers_from(size_t first) {
    static const float NUMBERS[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return vec_load(NUMBERS) + (float)(int32_t)first;
}

/* Zeroes the lanes of padding, whose weights then stay out of everything. */
DN_INLINE vec below(size_t count, size_t first, vec value) {
    return (vec)((numbers_from(first) < (float)(int32_t)count) & (ivec)value);
}

DN_INLINE vec weighted_sum(const float *rows, size_t width, const float *x, size_t count) {
    vec even = {0}, odd = {0}; /* two chains halve the wait */
    size_t i = 0;
    for (; i + 1 < count; i += 2) {
        even += vec_load(rows + i * width) * x[i];
        odd += vec_load(rows + (i + 1) * width) * x[i + 1];
    }
    if (i < count) even += vec_load(rows + i * width) * x[i];
    return even + odd;
}

static void descend(dn_objective *objective, dn_rates rates, const uint32_t *rows, size_t count,
                    float *flat_weights, float *flat_steps) {
    const dn_network network = objective->network;
    const layout at = lay_out(&network, DN_LANES);
    float *weights = objective->scratch, *steps = weights + at.size, *hidden = steps + at.size;
    float *deltas = hidden + at.width, *x = deltas + at.output_width;
    float mean_weight = (float)(objective->total_weight / (double)objective->rows);
    float slope = objective->saturation_slope;
    convert(&network, at, flat_weights, weights, true);
    convert(&network, at, flat_steps, steps, true);
    x[network.inputs] = 1.0f;

    for (size_t n = 0; n < count; n++) {
        const float *row = dn_objective_row(objective, rows[n]);
        for (size_t i = 0; i < network.inputs; i++)
            x[i] = row[i * DN_BLOCK];
        float wanted = row[network.inputs * DN_BLOCK] - (network.outputs == 1 ? 1.0f : 0.0f);
        float rate = rates.learning * (row[(network.inputs + 1) * DN_BLOCK] / mean_weight);

        for (size_t j = 0; j < at.width; j += DN_LANES) {
            vec sum = weighted_sum(weights + j, at.width, x, network.inputs + 1);
            precise_sigmoids(&sum, 1);
            vec_store(hidden + j, below(network.hidden, j, sum));
        }
        for (size_t first = 0; first < network.outputs; first += DN_LANES) {
            size_t biases = at.output_biases + first;
            vec sums = vec_load(weights + biases), numbers = numbers_from(first);
            for (size_t k = first; k < dn_min(first + DN_LANES, network.outputs); k++) {
                const float *unit = weights + at.output_rows + k * at.width;
                vec sum = vec_load(unit) * vec_load(hidden);
                for (size_t j = DN_LANES; j < at.width; j += DN_LANES)
                    sum += vec_load(unit + j) * vec_load(hidden + j);
                sums = vec_select(numbers == (float)(int32_t)k, sums + vec_sum(sum), sums);
            }
            vec out = sums, delta;
            if (network.linear) {
                delta = rate * clipped(row[network.inputs * DN_BLOCK] - out);
            } else {
                precise_sigmoids(&out, 1);
                vec goal = (vec)((numbers == wanted) & (ivec)vec_splat(1.0f));
                delta = rate * (goal - out) * (out - out * out);
                if (slope > 0.0f) delta += rate * saturation_delta(goal - out, slope);
            }
            delta = below(network.outputs, first, delta);
            vec_store(deltas + first, delta);
            take_step(rates, delta, vec_splat(1.0f), weights + biases, steps + biases);
        }
        for (size_t j = 0; j < at.width; j += DN_LANES) {
            vec out = vec_load(hidden + j), delta = {0};
            for (size_t k = 0, w = at.output_rows + j; k < network.outputs; k++, w += at.width) {
                delta += deltas[k] * vec_load(weights + w);
                take_step(rates, vec_splat(deltas[k]), out, weights + w, steps + w);
            }
            delta *= out - out * out;
            for (size_t i = 0, w = j; i <= network.inputs; i++, w += at.width)
                take_step(rates, delta, vec_splat(x[i]), weights + w, steps + w);
        }
    }
    convert(&network, at, flat_weights, weights, false);
    convert(&network, at, flat_steps, steps, false);
}

DN_DEFINE_KERNELS(dn_descent_kernels) = {scratch, descend};
