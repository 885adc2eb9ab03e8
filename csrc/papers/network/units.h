/* What the network kernels share: two sigmoids, the backpropagation step, and the walk over a
 * layer's units. */
#ifndef DN_UNITS_H
#define DN_UNITS_H

#include "papers/network/objective.h"
#include "simd/vec.h"

/* The sigmoids work in place on up to this many vectors, a stage at a time. Left alone, gcc
 * finishes one vector before it starts the next, and the core cannot look far enough ahead to
 * overlap them. */
#define DN_MOST_SIGMOIDS 8

DN_INLINE void end_stage(vec *values, int count) {
#if defined(__x86_64__) && !defined(__clang__)
    DN_EACH(i, count)
    __asm__ volatile("" : "+v"(values[i]));
#else
    (void)values, (void)count;
#endif
}

/* The quick sigmoid scores networks. It is continuous and rising, lies within 1.7e-4 of the true
 * one, and reaches 0 and 1 at about +-9. NaN gives a number. */
#if DN_LANES == 16
/* 32 pieces of width 9/16, each the parabola through the sigmoid at its ends and middle; the two
 * outermost are lines to exactly 0 and 1. A row of coefficients fills two registers, so that
 * looking one up is a single instruction. */
static const float PARABOLAS[3][32] = {
    {0.0f,           0.00014424746f,  0.00025293857f,  0.0004432332f,
     0.000775785f,   0.0013550629f,   0.0023583914f,   0.004078856f,
     0.0069772326f,  0.011708566f,    0.019005984f,    0.02913565f,
     0.040504493f,   0.047644466f,    0.041485026f,    0.016905535f,
     -0.016905535f,  -0.041485026f,   -0.047644466f,   -0.040504493f,
     -0.02913565f,   -0.019005984f,   -0.011708566f,   -0.0069772326f,
     -0.004078856f,  -0.0023583914f,  -0.0013550629f,  -0.000775785f,
     -0.0004432332f, -0.00025293857f, -0.00014424746f, 0.0f},
    {0.0004081726f, 0.0026435975f, 0.004351225f, 0.0071268477f, 0.011603355f,  0.01874954f,
     0.02999873f,   0.04735436f,   0.07333635f,  0.11044012f,   0.15949544f,   0.21629396f,
     0.2674961f,    0.29218695f,   0.27957788f,  0.25311968f,   0.25311968f,   0.27957788f,
     0.29218695f,   0.2674961f,    0.21629396f,  0.15949544f,   0.11044012f,   0.07333635f,
     0.04735436f,   0.02999873f,   0.01874954f,  0.011603355f,  0.0071268477f, 0.004351225f,
     0.0026435975f, 0.0004081726f},
    {0.003660798f, 0.012252719f, 0.018959738f, 0.02908092f, 0.044145457f, 0.06618474f, 0.09771548f,
     0.14148471f,  0.19971153f,  0.2724535f,   0.35489303f, 0.43451166f,  0.4921617f,  0.51349527f,
     0.50710565f,  0.5f,         0.5f,         0.49289435f, 0.4865047f,   0.5078383f,  0.56548834f,
     0.645107f,    0.7275465f,   0.80028844f,  0.85851526f, 0.9022845f,   0.93381524f, 0.95585454f,
     0.9709191f,   0.98104024f,  0.98774725f,  0.9963392f},
};

DN_INLINE vec look_up(const float *row, vec piece) {
    return _mm512_permutex2var_ps(vec_load(row), (__m512i)piece, vec_load(row + 16));
}

DN_INLINE void quick_sigmoids(vec *z, int count) {
    vec piece[DN_MOST_SIGMOIDS];
    /* Hides the table's address. Otherwise its six vectors stay in registers through the loop over
     * the inputs, and push six of that loop's sums out to memory. */
    const float (*table)[32] = PARABOLAS;
    __asm__ volatile("" : "+r"(table));
    DN_EACH(i, count) {
        z[i] = _mm512_range_ps(z[i], vec_splat(8.96875f), 2); /* the lesser magnitude, z's sign */
        /* Beside 2^23 a float has no fraction, which leaves the piece's number in the low bits. */
        piece[i] = _mm512_fmadd_round_ps(z[i], vec_splat(16.0f / 9.0f), vec_splat(0x1p23f + 16.0f),
                                         _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
    }
    end_stage(piece, count);
    DN_EACH(i, count) {
        vec slope = look_up(table[0], piece[i]) * z[i] + look_up(table[1], piece[i]);
        z[i] = slope * z[i] + look_up(table[2], piece[i]);
    }
}
#else
/* A rational function of degree 5 over 4, fitted by least squares. */
DN_INLINE void quick_sigmoids(vec *z, int count) {
    vec t[DN_MOST_SIGMOIDS];
    DN_EACH(i, count)
    z[i] = vec_clamp(z[i], -9.983233f, 9.983233f);
    DN_EACH(i, count)
    t[i] = z[i] * z[i];
    end_stage(t, count);
    DN_EACH(i, count)
    t[i] = (6.2056734f * t[i] + 295.88248f) / ((t[i] + 135.90336f) * t[i] + 1249.2088f);
    end_stage(t, count);
    DN_EACH(i, count)
    z[i] = (t[i] + 0.013105511f) * z[i] + 0.5f;
}
#endif

/* Gradients need the tails as well: this one has a relative error below 5e-6 out to +-20, where it
 * stops so that products of slopes stay clear of denormals. */
DN_INLINE void precise_sigmoids(vec *z, int count) {
    const float shift = 0x1.8p23f + 127.0f, minus_log2e = -1.442695f;
    vec whole[DN_MOST_SIGMOIDS];
    DN_EACH(i, count)
    z[i] = vec_clamp(z[i], -20.0f, 20.0f);
    DN_EACH(i, count)
    whole[i] = z[i] * minus_log2e + shift;
    end_stage(whole, count);
    DN_EACH(i, count)
    z[i] = z[i] * minus_log2e - (whole[i] - shift);
    end_stage(z, count);
    DN_EACH(i, count) {
        vec f = z[i], square = f * f; /* 2^f for |f| <= 1/2 */
        z[i] = (0.69312187f * f + 0.99999919f) +
               square * ((0.05591787f * f + 0.24024986f) + 0.00956061f * square);
    }
    end_stage(z, count);
    DN_EACH(i, count)
    z[i] = 1.0f / (z[i] * (vec)((uvec)whole[i] << 23) + 1.0f);
}

/* 1 in the lanes whose label is `k`, else 0. */
DN_INLINE vec is_class(vec label, size_t k) {
    return (vec)((label == (float)(int32_t)k) & (ivec)vec_splat(1.0f));
}

DN_INLINE vec target(vec label, size_t k, size_t outputs) {
    return outputs == 1 ? label : is_class(label, k);
}

/* What the objective's `saturation_slope` adds to the delta of a sigmoid output that is `miss`
 * below its target. A delta descends half of the error. */
DN_INLINE vec saturation_delta(vec miss, float slope) {
    const float saturated = 0.9525741f; /* the sigmoid of DN_SATURATED_SUM */
    vec half = vec_splat(0.5f * slope);
    return (vec)((miss > saturated) & (ivec)half) - (vec)((miss < -saturated) & (ivec)half);
}

/* A linear output's error is unbounded, so a learning rate that is too high would overflow. Targets
 * are standardised, and a network that works never errs by this much. */
DN_INLINE vec clipped(vec miss) {
    return vec_clamp(miss, -16.0f, 16.0f);
}

/* Steps a weight down the gradient, and returns it. `delta` includes the learning rate. */
DN_INLINE vec take_step(dn_rates rates, vec delta, vec input, float *weight, float *step) {
    vec before = vec_load(weight);
    vec next =
        delta * input + (rates.momentum * vec_load(step) + (DN_TRICKLE - rates.decay * before));
    vec_store(step, next);
    vec_store(weight, before + next);
    return before + next;
}

/* Calls step(arguments..., first, count) over `units` units, in even groups of at most `most`
 * (up to 6). Each call's count is a constant, so that the group's sums stay in registers. */
#define DN_IN_GROUPS(units, most, step, ...)                                                       \
    for (size_t first = 0, count; first < (units); first += count) {                               \
        count = (units) - first;                                                                   \
        if (count > (most)) count = count < 2 * (most) ? (count + 1) / 2 : (most);                 \
        if (count == 1)                                                                            \
            step(__VA_ARGS__, first, 1);                                                           \
        else if (count == 2 || (most) == 2)                                                        \
            step(__VA_ARGS__, first, 2);                                                           \
        else if (count == 3 || (most) == 3)                                                        \
            step(__VA_ARGS__, first, 3);                                                           \
        else if (count == 4 || (most) == 4)                                                        \
            step(__VA_ARGS__, first, 4);                                                           \
        else if (count == 5)                                                                       \
            step(__VA_ARGS__, first, 5);                                                           \
        else                                                                                       \
            step(__VA_ARGS__, first, 6);                                                           \
    }

/* Calls kernel(network, arguments...). In a small network the branches of DN_IN_GROUPS would take
 * most of the time, so the common small shapes get copies of the kernel in which their sizes are
 * constants. */
#define DN_BY_SHAPE(network, kernel, ...)                                                          \
    if ((network).linear)                                                                          \
        kernel((dn_network){(network).inputs, (network).hidden, 1, true}, __VA_ARGS__);            \
    else if ((network).outputs > 1)                                                                \
        kernel((dn_network){(network).inputs, (network).hidden, (network).outputs, false},         \
               __VA_ARGS__);                                                                       \
    else if ((network).hidden == 4)                                                                \
        kernel((dn_network){(network).inputs, 4, 1, false}, __VA_ARGS__);                          \
    else if ((network).hidden == 6)                                                                \
        kernel((dn_network){(network).inputs, 6, 1, false}, __VA_ARGS__);                          \
    else                                                                                           \
        kernel((dn_network){(network).inputs, (network).hidden, 1, false}, __VA_ARGS__);

#endif
