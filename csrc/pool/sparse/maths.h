/* Arithmetic for the event members' kernel files. */
#ifndef DN_EVENTS_MATHS_H
#define DN_EVENTS_MATHS_H

#include <stddef.h>

#include "base/maths.h"
#include "pool/quad.h"

DN_INLINE quad quad_min(quad value, quad bound) {
#if defined(__x86_64__)
    return _mm_min_ps(value, bound);
#else
    return vec_min(value, bound);
#endif
}

DN_INLINE quad quad_clamp(quad value, float low, float high) {
    return quad_min(quad_max(value, quad_splat(low)), quad_splat(high));
}

DN_INLINE quad quad_sqrt(quad value) {
#if defined(__x86_64__)
    return _mm_sqrt_ps(value);
#else
    return vec_sqrt(value);
#endif
}

DN_INLINE void quad_add(float *sum, quad value) {
    quad_store(sum, quad_load(sum) + value);
}

/* Rounds what is tiny to 0, so that a long decay never reaches the slow denormals. */
DN_INLINE quad without_denormals(quad value) {
    return (value + 1e-6f) - 1e-6f;
}

/* Turns scores into probabilities, in place. The array has room for a multiple of four. */
DN_INLINE void softmax(float *scores, size_t count) {
    float largest = scores[0];
    for (size_t i = 1; i < count; i++)
        largest = dn_at_least(scores[i], largest);
    quad total = {0};
    for (size_t i = 0; i < count; i += 4) {
        const iquad inside = (iquad){0, 1, 2, 3} < (int32_t)(count - i);
        const quad shifted = (quad)(inside & (iquad)(quad_load(scores + i) - largest));
        const quad powers = (quad)(inside & (iquad)quad_exp(shifted));
        quad_store(scores + i, powers);
        total += powers;
    }
    const float factor = 1.0f / quad_sum(total);
    for (size_t i = 0; i < count; i += 4)
        quad_store(scores + i, factor * quad_load(scores + i));
}

/* The probability of the class whose log-odds these are. */
DN_INLINE float logistic(float score) {
    const float power = quad_exp(quad_splat(-__builtin_fabsf(score)))[0];
    return (score > 0.0f ? 1.0f : power) / (1.0f + power);
}

#endif
