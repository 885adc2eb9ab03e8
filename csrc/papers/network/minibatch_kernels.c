/* Backpropagation over four vectors at a time, used in two ways. For a whole-window gradient the
 * lanes are rows and the weights are shared. For a population the lanes are networks, which learn
 * from the same four rows at once: that hides the wait for each sigmoid.
 *
 * Precision: float32 and the precise sigmoid. */
#include "papers/network/objective.h"
#include "papers/network/units.h"

#define VECTORS DN_MINIBATCH
#define UNITS 2
#define FOR_VECTORS(v) DN_EACH(v, VECTORS)

typedef struct pass {
    dn_network network;
    bool population; /* whether the lanes are networks */
    const float *weights;
    float *sums; /* a vector per weight, to which its step is added; a population's own weights */
    const float *rows[VECTORS];
    vec rates[VECTORS];
    vec lift;     /* added to the slope of a sigmoid output */
    float slope;  /* the objective's saturation_slope */
    float *units; /* scratch: the hidden outputs, then the output deltas */
} pass;

DN_INLINE vec weight(const pass *at, size_t index) {
    return at->population ? vec_load(at->weights + index * DN_LANES)
                          : vec_splat(at->weights[index]);
}

DN_INLINE vec cell(const pass *at, int v, size_t column) {
    const float *place = at->rows[v] + column * DN_BLOCK;
    return at->population ? vec_splat(*place) : vec_load(place);
}

DN_INLINE float *unit(const pass *at, size_t index, int v) {
    return at->units + (index * VECTORS + (size_t)v) * DN_LANES;
}

DN_INLINE void add_step(const pass *at, size_t index, const vec *deltas, const vec *inputs) {
    vec sum = vec_load(at->sums + index * DN_LANES);
    FOR_VECTORS(v)
        sum += inputs ? deltas[v] * inputs[v] : deltas[v];
    vec_store(at->sums + index * DN_LANES, sum);
}

DN_INLINE void activate_hidden(const pass *at, size_t first, int count) {
    size_t inputs = at->network.inputs, hidden = at->network.hidden;
    vec sums[UNITS * VECTORS];
    DN_EACH(n, count * VECTORS)
    sums[n] = weight(at, inputs * hidden + first + n / VECTORS);
    for (size_t i = 0; i < inputs; i++)
        DN_EACH(n, count * VECTORS)
    sums[n] += weight(at, i * hidden + first + n / VECTORS) * cell(at, n % VECTORS, i);
    precise_sigmoids(sums, count * VECTORS);
    DN_EACH(n, count * VECTORS)
    vec_store(unit(at, first, n), sums[n]);
}

DN_INLINE void find_output_deltas(const pass *at, size_t k) {
    const dn_network network = at->network;
    size_t first = dn_network_split(&network) + k, bias = first + network.hidden * network.outputs;
    vec out[VECTORS], deltas[VECTORS];
    FOR_VECTORS(v)
        out[v] = weight(at, bias);
    for (size_t j = 0; j < network.hidden; j++)
        FOR_VECTORS(v)
            out[v] += weight(at, first + j * network.outputs) * vec_load(unit(at, j, v));
    if (!network.linear) precise_sigmoids(out, VECTORS);
    FOR_VECTORS(v) {
        vec miss = target(cell(at, v, network.inputs), k, network.outputs) - out[v];
        deltas[v] = at->rates[v] *
                    (network.linear ? clipped(miss) : miss * (out[v] - out[v] * out[v] + at->lift));
        if (at->slope > 0.0f) deltas[v] += at->rates[v] * saturation_delta(miss, at->slope);
        vec_store(unit(at, network.hidden + k, v), deltas[v]);
    }
    add_step(at, bias, deltas, NULL);
}

/* Steps every weight into and out of one hidden unit. */
DN_INLINE void step_hidden(const pass *at, size_t j) {
    const dn_network network = at->network;
    size_t outgoing = dn_network_split(&network) + j * network.outputs;
    vec out[VECTORS], deltas[VECTORS], others[VECTORS];
    FOR_VECTORS(v) {
        out[v] = vec_load(unit(at, j, v));
        deltas[v] = (vec){0};
    }
    for (size_t k = 0; k < network.outputs; k++) {
        FOR_VECTORS(v) {
            others[v] = vec_load(unit(at, network.hidden + k, v));
            deltas[v] += others[v] * weight(at, outgoing + k);
        }
        add_step(at, outgoing + k, others, out);
    }
    FOR_VECTORS(v)
        deltas[v] *= out[v] - out[v] * out[v];
    for (size_t i = 0; i < network.inputs; i++) {
        FOR_VECTORS(v)
            others[v] = cell(at, v, i);
        add_step(at, i * network.hidden + j, deltas, others);
    }
    add_step(at, network.inputs * network.hidden + j, deltas, NULL);
}

DN_INLINE void backpropagate(const pass *at) {
    DN_IN_GROUPS(at->network.hidden, UNITS, activate_hidden, at)
    for (size_t k = 0; k < at->network.outputs; k++)
        find_output_deltas(at, k);
    for (size_t j = 0; j < at->network.hidden; j++)
        step_hidden(at, j);
}

static void add_descent(dn_objective *objective, const float *weights, size_t first, size_t last,
                        float *scratch, float *descent) {
    pass at = {
        objective->network,         false, weights, scratch, .slope = objective->saturation_slope,
        .units = objective->scratch};
    size_t size = dn_network_size(&at.network);
    float share = (float)(1.0 / objective->total_weight);
    memset(scratch, 0, size * sizeof(vec));
    for (size_t row = first; row < last; row += VECTORS * DN_LANES) {
        FOR_VECTORS(v) {
            at.rows[v] = dn_objective_row(objective, row) + v * DN_LANES;
            at.rates[v] = share * cell(&at, v, at.network.inputs + 1);
        }
        backpropagate(&at);
    }
    for (size_t i = 0; i < size; i++)
        descent[i] += vec_sum(vec_load(scratch + i * DN_LANES));
}

/* Applies the penalty, and keeps the weights finite and clear of the denormals. */
DN_INLINE void decay(float *weights, size_t size, vec kept) {
    for (float *w = weights; w != weights + size * DN_LANES; w += DN_LANES) {
        vec value = vec_clamp(kept * vec_load(w), -DN_MAX_NETWORK_WEIGHT, DN_MAX_NETWORK_WEIGHT);
        vec_store(w, (vec)((vec_abs(value) > 1e-12f) & (ivec)value));
    }
}

DN_INLINE void descend_block(pass *at, const dn_objective *objective, vec rate, size_t first,
                             size_t last) {
    float per_weight = (float)((double)objective->rows / objective->total_weight);
    for (size_t place = first; place < last; place += VECTORS) {
        FOR_VECTORS(v) {
            size_t own = place + (size_t)v;
            at->rows[v] = dn_objective_row(objective, objective->order[dn_min(own, last - 1)]);
            float row_weight = at->rows[v][(at->network.inputs + 1) * DN_BLOCK];
            at->rates[v] = rate * (own < last ? per_weight * row_weight : 0.0f);
        }
        backpropagate(at);
    }
}

static void descend_population(dn_objective *objective, const dn_population *population,
                               size_t first, size_t last) {
    float *laned = population->scratch;
    pass at = {objective->network,         true, laned, laned, .slope = objective->saturation_slope,
               .units = objective->scratch};
    size_t size = dn_network_size(&at.network), rows = objective->rows;
    for (size_t member = 0; member < DN_POPULATION; member += DN_LANES) {
        float *own = population->weights + member * population->stride;
        for (size_t lane = 0; lane < DN_LANES; lane++)
            for (size_t i = 0; i < size; i++)
                laned[i * DN_LANES + lane] = own[lane * population->stride + i];
        at.lift = vec_load(population->lifts + member);
        for (size_t place = first; place < last; place += DN_BLOCK) {
            size_t end = dn_min(place + DN_BLOCK, last);
            float left = 1.0f - (float)(place + end) / (float)(2 * rows);
            vec rate = left * vec_load(population->rates + member);
            descend_block(&at, objective, rate, place, end);
            double penalty = population->penalty * (double)(at.network.outputs * (end - place));
            decay(laned, size, 1.0f / (1.0f + rate * (float)penalty));
        }
        for (size_t lane = 0; lane < DN_LANES; lane++)
            for (size_t i = 0; i < size; i++)
                own[lane * population->stride + i] = laned[i * DN_LANES + lane];
    }
}

DN_DEFINE_KERNELS(dn_minibatch_kernels) = {add_descent, descend_population};
