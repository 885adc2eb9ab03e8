/* Gradient descent on cross-entropy, in float. Each layer's step is divided by 1 + 0.1 |input|^2,
 * so that one rate suits any width. Activations and deltas are clamped, which keeps every weight
 * finite, and the sigmoid's floor keeps them clear of denormals. */
#include "papers/ddd/bag.h"
#include "papers/network/units.h"

enum { MEMBERS = DN_BAG_MEMBERS, HIDDEN = DN_BAG_HIDDEN };
static const float RATE = 0.2f, LEAK = 0.1f, LARGEST_ACTIVATION = 100;

DN_INLINE void sum_inputs(const dn_bag *bag, size_t lane, const float *x, vec *sums) {
    const float *weights = bag->first + lane;
    for (size_t unit = 0; unit < HIDDEN; unit++)
        sums[unit] = vec_load(weights + unit * MEMBERS);
    for (size_t feature = 0; feature < bag->features; feature++) {
        weights += HIDDEN * MEMBERS;
        for (size_t unit = 0; unit < HIDDEN; unit++)
            sums[unit] += x[feature] * vec_load(weights + unit * MEMBERS);
    }
}

DN_INLINE void activate(const vec *sums, vec *hidden) {
    for (size_t unit = 0; unit < HIDDEN; unit++)
        hidden[unit] = vec_clamp(vec_max(sums[unit], LEAK * sums[unit]), -LARGEST_ACTIVATION,
                                 LARGEST_ACTIVATION);
}

DN_INLINE float *weights_of_class(const dn_bag *bag, size_t lane, size_t label) {
    return bag->second + label * (1 + HIDDEN) * MEMBERS + lane;
}

DN_INLINE vec output(const float *weights, const vec *hidden) {
    vec sums[2] = {vec_load(weights), {0}};
    for (size_t unit = 0; unit < HIDDEN; unit++)
        sums[unit % 2] += hidden[unit] * vec_load(weights + (1 + unit) * MEMBERS);
    sums[0] += sums[1];
    precise_sigmoids(sums, 1);
    return sums[0];
}

static void predict(const dn_bag *bag, const float *x, float *all_outputs) {
    for (size_t lane = 0; lane < MEMBERS; lane += DN_LANES) {
        vec sums[HIDDEN], hidden[HIDDEN], total = {0};
        float *outputs = all_outputs + lane;
        sum_inputs(bag, lane, x, sums);
        activate(sums, hidden);
        for (size_t label = 0; label < bag->classes; label++) {
            vec odds = output(weights_of_class(bag, lane, label), hidden);
            vec_store(outputs + label * MEMBERS, odds);
            total += odds;
        }
        for (size_t label = 0; label < bag->classes; label++)
            vec_store(outputs + label * MEMBERS, vec_load(outputs + label * MEMBERS) / total);
    }
}

DN_INLINE void add_to(float *weight, vec change) {
    vec_store(weight, vec_load(weight) + change);
}

/* Steps the second layer in the lanes where `active` is 1, and gives the hidden units' deltas. */
DN_INLINE void step_outputs(dn_bag *bag, size_t lane, const vec *sums, uint32_t label, vec active,
                            vec *deltas) {
    vec hidden[HIDDEN], norm = vec_splat(1);
    activate(sums, hidden);
    for (size_t unit = 0; unit < HIDDEN; unit++) {
        norm += 0.1f * hidden[unit] * hidden[unit];
        deltas[unit] = (vec){0};
    }
    vec rate = RATE / norm;
    for (size_t other = 0; other < bag->classes; other++) {
        float *weights = weights_of_class(bag, lane, other);
        vec error = active * ((float)(other == label) - output(weights, hidden));
        add_to(weights, rate * error);
        for (size_t unit = 0; unit < HIDDEN; unit++) {
            float *weight = weights + (1 + unit) * MEMBERS;
            deltas[unit] += error * vec_load(weight);
            add_to(weight, rate * error * hidden[unit]);
        }
    }
    for (size_t unit = 0; unit < HIDDEN; unit++)
        deltas[unit] =
            vec_clamp(vec_select(sums[unit] > 0, deltas[unit], LEAK * deltas[unit]), -1, 1);
}

/* Every repeat moves the first layer along the same row, so its effect on the units' sums is known
 * without touching the weights, and they are written once. */
static void train(dn_bag *bag, const float *x, uint32_t label, const float *repeats) {
    float squares = 0;
    for (size_t feature = 0; feature < bag->features; feature++)
        squares += x[feature] * x[feature];
    float rate = RATE / (1 + 0.1f * squares);

    for (size_t lane = 0; lane < MEMBERS; lane += DN_LANES) {
        vec left = vec_load(repeats + lane), sums[HIDDEN], moves[HIDDEN] = {{0}};
        if (vec_sum(left) == 0) continue;
        sum_inputs(bag, lane, x, sums);
        for (vec active; vec_sum(active = vec_min(left, vec_splat(1))) > 0; left -= active) {
            vec deltas[HIDDEN];
            step_outputs(bag, lane, sums, label, active, deltas);
            for (size_t unit = 0; unit < HIDDEN; unit++) {
                moves[unit] += rate * deltas[unit];
                sums[unit] += rate * (1 + squares) * deltas[unit];
            }
        }
        float *weights = bag->first + lane;
        for (size_t input = 0; input <= bag->features; input++, weights += HIDDEN * MEMBERS) {
            float value = input ? x[input - 1] : 1;
            for (size_t unit = 0; unit < HIDDEN; unit++)
                add_to(weights + unit * MEMBERS, value * moves[unit]);
        }
    }
}

DN_DEFINE_KERNELS(dn_bag_kernels) = {.predict = predict, .train = train};
