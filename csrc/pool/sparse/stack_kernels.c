/* A class's inputs are two quads. */
#include "pool/sparse/maths.h"
#include "pool/sparse/stack.h"

#define DENSE_FLOOR_TIMES_CLASSES 2e-3f
#define WANDER 1.25e-7f /* the variance that a weight gains in one update */
#define MOST_WEIGHT 20.0f
#define INPUT_LIMIT (2 * DN_SCORE_LIMIT)

_Static_assert(DN_STACK_INPUTS == 8 && DN_SPARSE_CACHE == 8, "two quads");

/* A waiting row's cache may come from a file. */
DN_INLINE quad load_inputs(const float *from) {
    return quad_clamp(quad_load(from), -INPUT_LIMIT, INPUT_LIMIT);
}

static void take_dense(const double *scores, size_t classes, float *inputs, size_t stride) {
    const float per_floor = (float)classes / DENSE_FLOOR_TIMES_CLASSES;
    for (size_t c = 0; c < classes; c++)
        inputs[c * stride + DN_STACK_DENSE] =
            quad_log(quad_splat(1.0f + per_floor * (float)scores[c]))[0];
}

static void mix(const dn_stacker *stacker, const float *inputs, size_t classes, size_t stride,
                float *probabilities) {
    const quad low = quad_load(stacker->weights), high = quad_load(stacker->weights + 4);
    if (classes == 2) {
        const float *second = inputs + stride;
        const float score = quad_sum(low * (load_inputs(second) - load_inputs(inputs)) +
                                     high * (load_inputs(second + 4) - load_inputs(inputs + 4)));
        probabilities[0] = logistic(-score);
        probabilities[1] = logistic(score);
        return;
    }
    for (size_t c = 0; c < classes; c++, inputs += stride)
        probabilities[c] = quad_sum(low * load_inputs(inputs) + high * load_inputs(inputs + 4));
    softmax(probabilities, classes);
}

/* The curvature is taken to lie along the gradient, as it does with two classes. Its size is the
 * mean of the expected and the actual squared residual, so that a surprise takes no wild step. */
static bool learn(dn_stacker *stacker, const float *inputs, size_t classes, size_t stride,
                  const float *probabilities, const dn_update *update) {
    const float *of_label = inputs + update->outcome.label * stride;
    const quad label_low = load_inputs(of_label), label_high = load_inputs(of_label + 4);
    quad low = {0}, high = {0};
    float actual = 1e-12f, expected = 1e-6f;
    for (size_t c = 0; c < classes; c++, inputs += stride) {
        const float p = probabilities[c], residual = (float)(c == update->outcome.label) - p;
        low += p * (label_low - load_inputs(inputs));
        high += p * (label_high - load_inputs(inputs + 4));
        actual += residual * residual;
        expected += p * (1.0f - p);
    }
    const float weight = at_most(update->weight, MOST_WEIGHT);
    const float curvature = weight * 0.5f * (actual + expected) / actual;

    quad gain_low = {0}, gain_high = {0};
    DN_EACH(i, DN_STACK_INPUTS) {
        const float gradient = i < 4 ? low[i % 4] : high[i % 4];
        gain_low += gradient * quad_load(stacker->covariance[i]);
        gain_high += gradient * quad_load(stacker->covariance[i] + 4);
    }
    const float spread = quad_sum(gain_low * low + gain_high * high);
    const float damping = 1.0f / (1.0f + curvature * at_least(spread, 0.0f));
    const float limit = DN_STACK_WEIGHT_LIMIT, step = weight * damping;
    float *weights = stacker->weights;
    quad_store(weights, quad_clamp(quad_load(weights) + step * gain_low, -limit, limit));
    quad_store(weights + 4, quad_clamp(quad_load(weights + 4) + step * gain_high, -limit, limit));

    /* Both factors are the same, so that the covariance stays symmetric to the last bit. */
    const float root = __builtin_sqrtf(curvature * damping);
    gain_low = without_denormals(root * gain_low);
    gain_high = without_denormals(root * gain_high);
    quad least = {0}, largest = {0};
    DN_EACH(i, DN_STACK_INPUTS) {
        float *row = stacker->covariance[i];
        const float gain = i < 4 ? gain_low[i % 4] : gain_high[i % 4];
        quad halves[2] = {quad_load(row) - gain * gain_low, quad_load(row + 4) - gain * gain_high};
        const iquad diagonal = (iquad){0, 1, 2, 3} == i % 4;
        quad *own = &halves[i / 4];
        const iquad wanders = diagonal & (*own > 0.0f) & (*own < DN_STACK_VARIANCE);
        least = quad_min(least, (quad)(diagonal & (iquad)*own));
        *own += (quad)(wanders & (iquad)quad_splat(WANDER));
        largest = quad_max(largest, halves[0] * halves[0] + halves[1] * halves[1]);
        quad_store(row, halves[0]);
        quad_store(row + 4, halves[1]);
    }
    return quad_sum(least) == 0.0f && quad_sum(largest) < 1.0f;
}

DN_DEFINE_KERNELS(dn_stack_kernels) = {.take_dense = take_dense, .mix = mix, .learn = learn};
