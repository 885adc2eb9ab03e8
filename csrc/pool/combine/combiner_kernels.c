/* The classifier's combiner, in floats. A class's inputs are one or two vectors. */
#include "pool/combine/combiner.h"
#include "pool/sparse/maths.h"

#define LEAST_BASE_RATE 1e-7f
#define INPUT_LIMIT 100.0f /* a waiting row's cache may come from a damaged file */

/* For positive x, to within 2e-6. */
DN_INLINE vec vec_log(vec x) {
    /* Split off the power of two that leaves a factor between the roots of 1/2 and of 2. */
    const ivec exponent = ((ivec)x - (ivec)vec_splat(0.70710678f)) >> 23;
    const vec factor = (vec)((ivec)x - exponent * (1 << 23));
    const vec s = (factor - 1.0f) / (factor + 1.0f), s2 = s * s;
    return __builtin_convertvector(exponent, vec) * 0.69314718f +
           s * (2.0f + s2 * (2.0f / 3 + s2 * 0.4086f));
}

DN_INLINE size_t first_lane(const dn_class_inputs *inputs) {
    return inputs->first / DN_LANES * DN_LANES;
}

static void transform(const dn_column_transform *transform, const float *columns,
                      const dn_class_inputs *to) {
    const size_t stride = to->stride, first = first_lane(to), end = to->end;
    float *restrict inputs = to->inputs;
    for (size_t c = to->classes; c--; columns += stride, inputs += stride) {
        const float rate = dn_clamp(columns[0], LEAST_BASE_RATE, 1.0f);
        const float per_floor = 1.0f / (DN_FLOOR * rate);
        for (size_t at = first; at < end; at += DN_LANES) {
            const ivec is_probability =
                (ivec)vec_load((const float *)transform->is_probability + at);
            const vec power = vec_load(transform->base_rate_power + at);
            const vec value = vec_clamp(vec_load(columns + at), -INPUT_LIMIT, INPUT_LIMIT);
            const vec logarithm = vec_log(
                vec_select(is_probability, 1.0f + vec_abs(value) * per_floor, vec_splat(rate)));
            /* A power of -1 marks the columns that become their logarithm alone. */
            vec_store(inputs + at, vec_select(power < 0.0f, (vec){0}, value) - power * logarithm);
        }
    }
}

static void mix(const float *weights, const dn_class_inputs *from, float *probabilities) {
    const float *inputs = from->inputs;
    vec sum = {0};
    if (from->classes == 2) {
        for (size_t at = first_lane(from); at < from->end; at += DN_LANES)
            sum += vec_load(weights + at) *
                   (vec_load(inputs + from->stride + at) - vec_load(inputs + at));
        const float score = vec_sum(sum);
        probabilities[0] = logistic(-score);
        probabilities[1] = logistic(score);
        return;
    }
    for (size_t c = 0; c < from->classes; c++, inputs += from->stride, sum = (vec){0}) {
        for (size_t at = first_lane(from); at < from->end; at += DN_LANES)
            sum += vec_load(weights + at) * vec_load(inputs + at);
        probabilities[c] = vec_sum(sum);
    }
    softmax(probabilities, from->classes);
}

static void gradient(const dn_class_inputs *from, const float *probabilities, size_t label,
                     double *gradient) {
    for (size_t at = first_lane(from); at < from->end; at += DN_LANES) {
        const vec of_label = vec_load(from->inputs + label * from->stride + at);
        vec sum = {0};
        for (size_t c = 0; c < from->classes; c++)
            sum += probabilities[c] * (of_label - vec_load(from->inputs + c * from->stride + at));
        DN_EACH(lane, DN_LANES) gradient[at + lane] = sum[lane];
    }
}

DN_DEFINE_KERNELS(dn_combiner_kernels) = {.transform = transform, .mix = mix, .gradient = gradient};
