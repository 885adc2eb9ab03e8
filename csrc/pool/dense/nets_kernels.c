/* All in floats. Inputs are bounded and steps are normalised, so nothing overflows. */
#include "pool/dense/nets.h"
#include "pool/quad.h"

#define LEAK 0.02f
#define DAMPING 0.1f     /* a layer's step is divided by 1 + this * the energy of its input */
#define OUTPUT_STEP 0.5f /* relative to the hidden layer's */

enum {
    UNITS = DN_NET_UNITS,
    VECTORS = UNITS / DN_LANES,
    /* Vectors handled at once: with one sum per view, they fit the 16 registers of SSE2 and AVX2.
     */
    STRIP = VECTORS < 4 ? VECTORS : 4,
    STRIP_UNITS = STRIP * DN_LANES,
    /* Networks handled at once. With AVX-512, one alone has too few sums to keep the core busy. */
    TOGETHER = DN_LANES == 16 ? DN_NET_GROUP : 1,
};

DN_INLINE float *label_weights(const dn_net *net, const dn_net_tag *tag, int lag) {
    return net->from_labels + ((tag->latest[lag] - 1) * DN_NET_LAGS + lag) * UNITS;
}

/* Most features of a sparse row are missing, and their weights need not be touched. */
DN_INLINE bool is_missing(const float inputs[DN_NET_VIEWS]) {
    uint64_t bits;
    memcpy(&bits, inputs, sizeof bits);
    return !bits;
}

/* The hidden units of `count` networks on one row. */
DN_INLINE void activate(const dn_net *nets, int count, size_t features, dn_net_row row,
                        float *hidden) {
    for (int first = 0; first < UNITS; first += STRIP_UNITS) {
        vec by_value[TOGETHER][STRIP], by_deviation[TOGETHER][STRIP];
        DN_EACH(m, count) DN_EACH(v, STRIP) {
            by_value[m][v] = vec_load(nets[m].bias + first + v * DN_LANES);
            by_deviation[m][v] = (vec){0};
        }
        for (int lag = 0; lag < DN_NET_LAGS && row.tag->latest[lag]; lag++) {
            DN_EACH(m, count) DN_EACH(v, STRIP) {
                by_deviation[m][v] +=
                    vec_load(label_weights(&nets[m], row.tag, lag) + first + v * DN_LANES);
            }
        }
        for (size_t i = 0; i < 2 * features; i += 2) {
            if (is_missing(row.inputs + i)) continue;
            DN_EACH(m, count) DN_EACH(v, STRIP) {
                const float *weights = nets[m].from_features + i * UNITS + first + v * DN_LANES;
                by_value[m][v] += row.inputs[i] * vec_load(weights);
                by_deviation[m][v] += row.inputs[i + 1] * vec_load(weights + UNITS);
            }
        }
        DN_EACH(m, count) DN_EACH(v, STRIP) {
            vec sum = by_value[m][v] + by_deviation[m][v];
            vec_store(hidden + m * UNITS + first + v * DN_LANES, vec_max(sum, LEAK * sum));
        }
    }
}

DN_INLINE vec products(const float *a, const float *b) {
    vec sum = vec_load(a) * vec_load(b);
    DN_EACH(v, VECTORS - 1)
    sum += vec_load(a + (v + 1) * DN_LANES) * vec_load(b + (v + 1) * DN_LANES);
    return sum;
}

DN_INLINE bool same_rows(const dn_net_row rows[DN_NET_GROUP]) {
    return rows[0].tag == rows[1].tag && rows[0].tag == rows[2].tag && rows[0].tag == rows[3].tag;
}

static void forward(const dn_net *nets, size_t count, dn_shape shape, const dn_net_row *rows,
                    dn_net_pass *pass) {
    float *const hidden = pass->hidden, *const outputs = pass->outputs;
    if (TOGETHER > 1 && count == DN_NET_GROUP && same_rows(rows)) {
        activate(nets, TOGETHER, shape.features, rows[0], hidden);
    } else {
        for (size_t m = 0; m < count; m++)
            activate(&nets[m], 1, shape.features, rows[m], hidden + m * UNITS);
    }

    quad largest = quad_splat(-1e30f), total = {0};
    for (size_t c = 0; c < shape.classes; c++) {
        vec terms[DN_NET_GROUP] = {0};
        DN_EACH(m, DN_NET_GROUP) {
            if ((size_t)m < count)
                terms[m] = products(nets[m].to_classes + c * UNITS, hidden + m * UNITS);
        }
        quad logits = quad_of_sums(terms);
        largest = quad_max(logits, largest);
        quad_store(outputs + c * DN_NET_GROUP, logits);
    }
    if (!dn_loss_has_softmax(nets->task)) return;

    float *const end = outputs + shape.classes * DN_NET_GROUP;
    for (float *at = outputs; at < end; at += DN_NET_GROUP) {
        quad odds = quad_exp(quad_load(at) - largest);
        total += odds;
        quad_store(at, odds);
    }
    quad share = 1.0f / total;
    for (float *at = outputs; at < end; at += DN_NET_GROUP)
        quad_store(at, quad_load(at) * share);
}

DN_INLINE void add_strip(float *weights, float amount, const vec change[STRIP]) {
    DN_EACH(v, STRIP) {
        float *at = weights + v * DN_LANES;
        vec_store(at, vec_load(at) + amount * change[v]);
    }
}

/* `outputs` has a stride of DN_NET_GROUP. */
DN_INLINE void backward(const dn_net *net, dn_shape shape, dn_net_row row, const float *hidden,
                        const float *outputs, float hidden_step, float output_step) {
    const dn_task task = net->task;
    const dn_outcome outcome = row.tag->outcome;
    for (int first = 0; first < UNITS; first += STRIP_UNITS) {
        vec active[STRIP], delta[STRIP], output_change[STRIP];
        DN_EACH(v, STRIP) {
            active[v] = vec_load(hidden + first + v * DN_LANES);
            output_change[v] = output_step * active[v];
            delta[v] = (vec){0};
        }
        float *weights = net->to_classes + first;
        for (size_t c = 0; c < shape.classes; c++, weights += UNITS) {
            float error = dn_loss_residual(task, outcome, c, outputs[c * DN_NET_GROUP]);
            DN_EACH(v, STRIP) delta[v] += error * vec_load(weights + v * DN_LANES);
            add_strip(weights, error, output_change);
        }
        DN_EACH(v, STRIP) {
            delta[v] *=
                vec_select(active[v] > 0.0f, vec_splat(hidden_step), vec_splat(LEAK * hidden_step));
        }
        if (first + STRIP_UNITS == UNITS) delta[STRIP - 1][DN_LANES - 1] = 0.0f;

        add_strip(net->bias + first, 1.0f, delta);
        for (int lag = 0; lag < DN_NET_LAGS && row.tag->latest[lag]; lag++)
            add_strip(label_weights(net, row.tag, lag) + first, 1.0f, delta);
        weights = net->from_features + first;
        for (size_t i = 0; i < 2 * shape.features; i += 2, weights += 2 * UNITS) {
            if (is_missing(row.inputs + i)) continue;
            add_strip(weights, row.inputs[i], delta);
            add_strip(weights + UNITS, row.inputs[i + 1], delta);
        }
    }
}

static void descend(dn_net *nets, size_t count, dn_shape shape, const dn_net_row *rows,
                    const dn_net_pass *pass, const float *rates, float settled) {
    vec squares[DN_NET_GROUP];
    DN_EACH(m, DN_NET_GROUP)
    squares[m] = products(pass->hidden + m * UNITS, pass->hidden + m * UNITS);
    quad output_scale = OUTPUT_STEP / (1.0f + DAMPING * quad_of_sums(squares));
    for (size_t m = 0; m < count; m++) {
        const dn_net_tag *tag = rows[m].tag;
        const float *outputs = pass->outputs + m;
        if (!rates[m]) continue;
        if (dn_loss_likelihood(nets->task, tag->outcome, outputs, DN_NET_GROUP) > settled) continue;
        /* A heavy row counts like repeats of it, each of which finds less left to correct. */
        float step = rates[m] * tag->weight;
        if (nets[m].task == DN_REGRESS) {
            /* No softmax limits an overshoot, so allow for how far the step moves the output. Half
             * of the units are active. */
            float gain = 0.5f * vec_sum(products(nets[m].to_classes, nets[m].to_classes));
            step /= 1.0f + step * (gain + OUTPUT_STEP) / DAMPING;
        } else if (tag->weight > 1.0f) {
            step /= 1.0f + 0.5f * (step - rates[m]);
        }
        backward(&nets[m], shape, rows[m], pass->hidden + m * UNITS, outputs,
                 step / (1.0f + DAMPING * tag->energy), step * output_scale[m]);
    }
}

static void blend(dn_net *net, dn_shape shape, float keep, const dn_net *source, float take) {
    DN_EACH(i, DN_NET_LAYERS) {
        dn_net_layer layer = dn_net_layer_of(net, shape, i);
        const float *other = dn_net_layer_of(source, shape, i).weights;
        for (size_t at = 0; at < layer.count; at += DN_LANES) {
            vec weights = keep * vec_load(layer.weights + at) + take * vec_load(other + at);
            /* A weight that only decays would end among the denormals. */
            vec_store(layer.weights + at, vec_select(vec_abs(weights) > 1e-12f, weights, (vec){0}));
        }
    }
    net->bias[UNITS - 1] = 1.0f;
}

DN_DEFINE_KERNELS(dn_net_kernels) = {.forward = forward, .descend = descend, .blend = blend};
