/* Online backpropagation with one run in each lane. No operation mixes lanes.
 *
 * Precision: float32. Training uses the precise sigmoid; errors use the quick one, as they do for
 * every other trainer, and are summed in float64 across blocks of rows. */
#include "base/memory.h"
#include "network/units.h"
#include "scenario/group.h"

/* The runs take PARTS vectors, which go through UNITS units at a time, as registers allow. */
#define PARTS (DN_RUN_LANES / DN_LANES)
#define UNITS (PARTS == 1 ? 6 : PARTS == 2 ? 4 : 2)

#define FOR_PARTS(p) for (int p = 0; p < PARTS; p++)
#define AT(array, index, part) ((array) + (index) * DN_RUN_LANES + (part) * DN_LANES)

DN_INLINE void activate(bool precise, const float *weights, const float *in, size_t inputs,
                        size_t units, float *restrict out, size_t first, int count) {
    vec sums[UNITS][PARTS];
    weights = AT(weights, first, 0);
    for (int u = 0; u < count; u++)
        FOR_PARTS(p) sums[u][p] = vec_load(AT(weights, inputs * units + u, p));
    for (size_t i = 0; i < inputs; i++, weights = AT(weights, units, 0))
        for (int u = 0; u < count; u++)
            FOR_PARTS(p) sums[u][p] += vec_load(AT(weights, u, p)) * vec_load(AT(in, i, p));
#pragma GCC unroll 6
    for (int u = 0; u < count; u++)
#pragma GCC unroll 4
        FOR_PARTS(p) {
            vec sum = sums[u][p];
            vec_store(AT(out, first + u, p), precise ? precise_sigmoid(sum) : quick_sigmoid(sum));
        }
}

DN_INLINE void forward(bool precise, dn_network network, const float *weights, const float *row,
                       float *hidden){
    DN_IN_GROUPS(network.hidden, UNITS, activate, precise, weights, row, network.inputs,
                 network.hidden, hidden)
        DN_IN_GROUPS(network.outputs, UNITS, activate, precise,
                     AT(weights, dn_network_split(&network), 0), hidden, network.hidden,
                     network.outputs, AT(hidden, network.hidden, 0))}

DN_INLINE void adjust(dn_rates rates, const float *deltas, const float *in, size_t inputs,
                      size_t units, float *weights, float *steps, size_t first, int count) {
    vec delta[UNITS][PARTS];
    for (int u = 0; u < count; u++)
        FOR_PARTS(p) delta[u][p] = vec_load(AT(deltas, first + u, p));
    weights = AT(weights, first, 0);
    steps = AT(steps, first, 0);
    for (size_t i = 0; i < inputs; i++) {
        FOR_PARTS(p) {
            vec input = vec_load(AT(in, i, p));
            for (int u = 0; u < count; u++)
                take_step(rates, delta[u][p], input, AT(weights, u, p), AT(steps, u, p));
        }
        weights = AT(weights, units, 0);
        steps = AT(steps, units, 0);
    }
    for (int u = 0; u < count; u++)
        FOR_PARTS(p)
        take_step(rates, delta[u][p], vec_splat(1.0f), AT(weights, u, p), AT(steps, u, p));
}

DN_INLINE void epoch(dn_laned laned, dn_network network, dn_rates rates, const uint32_t *places,
                     size_t count) {
    size_t columns = network.inputs + 1, split = dn_network_split(&network);
    float *hidden = laned.units, *outputs = AT(hidden, network.hidden, 0);
    float *deltas = AT(outputs, network.outputs, 0), *output_deltas = AT(deltas, network.hidden, 0);
    float *output_weights = AT(laned.weights, split, 0);

    for (size_t n = 0; n < count; n++) {
        const float *row = AT(laned.rows, places[n] * columns, 0);
        forward(true, network, laned.weights, row, hidden);
        /* While the sigmoids are under way there is time to fetch a coming row. */
        const float *coming = AT(laned.rows, places[dn_min(n + 2, count - 1)] * columns, 0);
        for (size_t i = 0; i < columns; i++)
            __builtin_prefetch(AT(coming, i, 0));

        for (size_t k = 0; k < network.outputs; k++)
            FOR_PARTS(p) {
                vec out = vec_load(AT(outputs, k, p));
                vec goal = target(vec_load(AT(row, network.inputs, p)), k, network.outputs);
                vec_store(AT(output_deltas, k, p),
                          (rates.learning * goal - rates.learning * out) * (out - out * out));
            }
        for (size_t j = 0; j < network.hidden; j++)
            FOR_PARTS(p) {
                const float *unit = AT(output_weights, j * network.outputs, p);
                vec out = vec_load(AT(hidden, j, p));
                vec sum = vec_load(AT(output_deltas, 0, p)) * vec_load(unit);
                for (size_t k = 1; k < network.outputs; k++)
                    sum += vec_load(AT(output_deltas, k, p)) * vec_load(AT(unit, k, 0));
                vec_store(AT(deltas, j, p), sum * (out - out * out));
            }
        DN_IN_GROUPS(network.hidden, UNITS, adjust, rates, deltas, row, network.inputs,
                     network.hidden, laned.weights, laned.steps)
        DN_IN_GROUPS(network.outputs, UNITS, adjust, rates, output_deltas, hidden, network.hidden,
                     network.outputs, output_weights, AT(laned.steps, split, 0))
    }
}

DN_INLINE void measure(dn_laned laned, dn_network network, size_t first, size_t last,
                       double *totals) {
    const float *outputs = AT(laned.units, network.hidden, 0);
    for (size_t block = first; block < last; block += DN_BLOCK) {
        vec sums[PARTS] = {{0}};
        for (size_t place = block; place < dn_min(block + DN_BLOCK, last); place++) {
            const float *row = AT(laned.rows, place * (network.inputs + 1), 0);
            forward(false, network, laned.weights, row, laned.units);
            for (size_t k = 0; k < network.outputs; k++)
                FOR_PARTS(p) {
                    vec miss = vec_load(AT(outputs, k, p)) -
                               target(vec_load(AT(row, network.inputs, p)), k, network.outputs);
                    sums[p] += miss * miss;
                }
        }
        float lanes[DN_RUN_LANES];
        FOR_PARTS(p) vec_store(AT(lanes, 0, p), sums[p]);
        for (int run = 0; run < DN_RUN_LANES; run++)
            totals[run] += lanes[run];
    }
}

/* Two classes, the common case, get copies of the loops in which the one output is a constant. */

static void descend(const dn_laned *laned, dn_rates rates, const uint32_t *places, size_t count) {
    dn_network network = laned->network;
    if (network.outputs == 1)
        epoch(*laned, (dn_network){network.inputs, network.hidden, 1}, rates, places, count);
    else
        epoch(*laned, network, rates, places, count);
}

static void errors(const dn_laned *laned, size_t first, size_t last, double *means) {
    dn_network network = laned->network;
    memset(means, 0, DN_RUN_LANES * sizeof *means);
    if (network.outputs == 1)
        measure(*laned, (dn_network){network.inputs, network.hidden, 1}, first, last, means);
    else
        measure(*laned, network, first, last, means);
    for (int run = 0; run < DN_RUN_LANES; run++)
        means[run] /= (double)((last - first) * network.outputs);
}

DN_DEFINE_KERNELS(dn_laned_kernels) = {descend, errors};
