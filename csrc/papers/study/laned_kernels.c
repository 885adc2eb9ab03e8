/* Online backpropagation with one run in each lane. No operation mixes lanes.
 *
 * Precision: float32. Training uses the precise sigmoid; errors use the quick one, as they do for
 * every other trainer, and are summed in float64 across blocks of rows. */
#include "papers/network/units.h"
#include "papers/study/scenario.h"

/* The runs take PARTS vectors, which go through UNITS units at a time, as registers allow. */
#define PARTS (DN_RUN_LANES / DN_LANES)
#define UNITS (PARTS == 1 ? 6 : PARTS == 2 ? 4 : 2)

#define FOR_PARTS(p) DN_EACH(p, PARTS)
#define AT(array, index, part) ((array) + (index) * DN_RUN_LANES + (part) * DN_LANES)

typedef struct layer {
    float *weights, *steps;
    size_t inputs, units;
    float *out, *deltas;
    bool linear;
} layer;

typedef struct layers {
    layer hidden, output;
} layers;

DN_INLINE layers layers_of(const dn_laned *laned, dn_network network) {
    size_t split = dn_network_split(&network);
    float *out = laned->units, *deltas = AT(out, network.hidden + network.outputs, 0);
    return (layers){
        {laned->weights, laned->steps, network.inputs, network.hidden, out, deltas, false},
        {AT(laned->weights, split, 0), AT(laned->steps, split, 0), network.hidden, network.outputs,
         AT(out, network.hidden, 0), AT(deltas, network.hidden, 0), network.linear},
    };
}

DN_INLINE void store_outputs(layer at, vec *sums, bool precise, size_t first, int count) {
    if (!at.linear && precise) precise_sigmoids(sums, count * PARTS);
    if (!at.linear && !precise) quick_sigmoids(sums, count * PARTS);
    DN_EACH(n, count * PARTS)
    vec_store(AT(at.out, first, n), sums[n]);
}

DN_INLINE void activate(layer at, const float *in, bool precise, size_t first, int count) {
    vec sums[UNITS * PARTS];
    const float *weights = AT(at.weights, first, 0), *biases = AT(weights, at.inputs * at.units, 0);
    DN_EACH(n, count * PARTS)
    sums[n] = vec_load(AT(biases, 0, n));
    for (; weights != biases; weights = AT(weights, at.units, 0), in = AT(in, 1, 0))
        DN_EACH(n, count * PARTS)
    sums[n] += vec_load(AT(weights, 0, n)) * vec_load(AT(in, 0, n % PARTS));
    store_outputs(at, sums, precise, first, count);
}

/* Steps the weights. With `ahead` it also activates the units for `next_in`, while each new weight
 * is still in a register: the arithmetic hides behind the stores. */
DN_INLINE void adjust(layer at, const float *in, const float *next_in, bool ahead, dn_rates rates,
                      size_t first, int count) {
    vec deltas[UNITS * PARTS], sums[UNITS * PARTS];
    float *weights = AT(at.weights, first, 0), *steps = AT(at.steps, first, 0);
    size_t biases = at.inputs * at.units;
    DN_EACH(n, count * PARTS) {
        deltas[n] = vec_load(AT(at.deltas, first, n));
        sums[n] = take_step(rates, deltas[n], vec_splat(1.0f), AT(weights, biases, n),
                            AT(steps, biases, n));
    }
    for (size_t i = 0; i < at.inputs; i++) {
        vec input[PARTS], next[PARTS];
        FOR_PARTS(p) {
            input[p] = vec_load(AT(in, i, p));
            if (ahead) next[p] = vec_load(AT(next_in, i, p));
        }
        DN_EACH(n, count * PARTS) {
            vec weight =
                take_step(rates, deltas[n], input[n % PARTS], AT(weights, 0, n), AT(steps, 0, n));
            if (ahead) sums[n] += weight * next[n % PARTS];
        }
        weights = AT(weights, at.units, 0);
        steps = AT(steps, at.units, 0);
    }
    if (ahead) store_outputs(at, sums, true, first, count);
}

DN_INLINE void find_deltas(layers net, const float *label, float learning_rate) {
    size_t outputs = net.output.units;
    for (size_t k = 0; !net.output.linear && k < outputs; k++)
        FOR_PARTS(p) {
            vec out = vec_load(AT(net.output.out, k, p));
            vec goal = learning_rate * target(vec_load(AT(label, 0, p)), k, outputs);
            vec_store(AT(net.output.deltas, k, p),
                      (goal - learning_rate * out) * (out - out * out));
        }
    if (net.output.linear)
        FOR_PARTS(p) {
            vec miss = vec_load(AT(label, 0, p)) - vec_load(AT(net.output.out, 0, p));
            vec_store(AT(net.output.deltas, 0, p), learning_rate * clipped(miss));
        }
    for (size_t j = 0; j < net.hidden.units; j++)
        FOR_PARTS(p) {
            const float *unit = AT(net.output.weights, j * outputs, p);
            vec out = vec_load(AT(net.hidden.out, j, p));
            vec sum = vec_load(AT(net.output.deltas, 0, p)) * vec_load(unit);
            for (size_t k = 1; k < outputs; k++)
                sum += vec_load(AT(net.output.deltas, k, p)) * vec_load(AT(unit, k, 0));
            vec_store(AT(net.hidden.deltas, j, p), sum * (out - out * out));
        }
}

DN_INLINE void epoch(dn_network network, const dn_laned *laned, dn_rates rates,
                     const uint32_t *places, size_t count) {
    const layers net = layers_of(laned, network);
    const float *rows = laned->rows;
    size_t columns = network.inputs + 1;
    if (count == 0) return;
    const float *next = AT(rows, places[0] * columns, 0);
    DN_IN_GROUPS(network.hidden, UNITS, activate, net.hidden, next, true)
    for (size_t n = 0; n < count; n++) {
        const float *row = next;
        next = AT(rows, places[dn_min(n + 1, count - 1)] * columns, 0);
        DN_IN_GROUPS(network.outputs, UNITS, activate, net.output, net.hidden.out, true)
        /* While the sigmoids are under way there is time to fetch a coming row. */
        const float *coming = AT(rows, places[dn_min(n + 3, count - 1)] * columns, 0);
        for (size_t i = 0; i < columns; i++)
            __builtin_prefetch(AT(coming, i, 0));
        find_deltas(net, AT(row, network.inputs, 0), rates.learning);
        DN_IN_GROUPS(network.outputs, UNITS, adjust, net.output, net.hidden.out, NULL, false, rates)
        DN_IN_GROUPS(network.hidden, UNITS, adjust, net.hidden, row, next, true, rates)
    }
}

DN_INLINE void measure(dn_network network, const dn_laned *laned, size_t first, size_t last,
                       double *totals) {
    const layers net = layers_of(laned, network);
    const float *row = AT(laned->rows, first * (network.inputs + 1), 0);
    for (size_t block = first; block < last; block += DN_BLOCK) {
        vec sums[PARTS] = {{0}};
        for (size_t left = dn_min(DN_BLOCK, last - block); left > 0; left--) {
            DN_IN_GROUPS(network.hidden, UNITS, activate, net.hidden, row, false)
            DN_IN_GROUPS(network.outputs, UNITS, activate, net.output, net.hidden.out, false)
            const float *label = AT(row, network.inputs, 0);
            for (size_t k = 0; k < network.outputs; k++)
                FOR_PARTS(p) {
                    vec miss = vec_load(AT(net.output.out, k, p)) -
                               target(vec_load(AT(label, 0, p)), k, network.outputs);
                    sums[p] += miss * miss;
                }
            row = AT(label, 1, 0);
        }
        float lanes[DN_RUN_LANES];
        FOR_PARTS(p)
            vec_store(AT(lanes, 0, p), sums[p]);
        for (int run = 0; run < DN_RUN_LANES; run++)
            totals[run] += lanes[run];
    }
}

static void descend(const dn_laned *laned, dn_rates rates, const uint32_t *places, size_t count) {
    DN_BY_SHAPE(laned->network, epoch, laned, rates, places, count)
}

static void errors(const dn_laned *laned, size_t first, size_t last, double *means) {
    memset(means, 0, DN_RUN_LANES * sizeof *means);
    DN_BY_SHAPE(laned->network, measure, laned, first, last, means)
    for (int run = 0; run < DN_RUN_LANES; run++)
        means[run] /= (double)((last - first) * laned->network.outputs);
}

DN_DEFINE_KERNELS(dn_laned_kernels) = {descend, errors};
