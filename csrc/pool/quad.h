/* Four floats, one for each of four networks, for kernel files only.
 *
 * Most streams have few classes, so a softmax runs across networks, a class at a time. The
 * exponential is good to 4e-6 of its value. */
#ifndef DN_POOL_QUAD_H
#define DN_POOL_QUAD_H

#include "simd/vec.h"

typedef float quad __attribute__((vector_size(16)));
typedef int32_t iquad __attribute__((vector_size(16)));

DN_INLINE quad quad_load(const float *from) {
    quad value;
    memcpy(&value, from, sizeof value);
    return value;
}

DN_INLINE void quad_store(float *to, quad value) {
    memcpy(to, &value, sizeof value);
}

DN_INLINE quad quad_splat(float value) {
    return value - (quad){0};
}

/* Gives `bound` where `value` is NaN. */
DN_INLINE quad quad_max(quad value, quad bound) {
#if defined(__x86_64__)
    return _mm_max_ps(value, bound);
#else
    return vec_max(value, bound);
#endif
}

DN_INLINE float quad_sum(quad value) {
    return (value[0] + value[2]) + (value[1] + value[3]);
}

/* The sum of each of four vectors, for little more than the price of one. */
DN_INLINE quad quad_of_sums(const vec terms[4]) {
#if defined(__x86_64__)
    vec ab = DN_X86(unpacklo_ps)(terms[0], terms[1]) + DN_X86(unpackhi_ps)(terms[0], terms[1]);
    vec cd = DN_X86(unpacklo_ps)(terms[2], terms[3]) + DN_X86(unpackhi_ps)(terms[2], terms[3]);
    vec quads = DN_X86(shuffle_ps)(ab, cd, 0x44) + DN_X86(shuffle_ps)(ab, cd, 0xEE);
#if DN_LANES == 16
    __m256 halves = _mm512_castps512_ps256(quads) + _mm512_extractf32x8_ps(quads, 1);
    return _mm256_castps256_ps128(halves) + _mm256_extractf128_ps(halves, 1);
#elif DN_LANES == 8
    return _mm256_castps256_ps128(quads) + _mm256_extractf128_ps(quads, 1);
#else
    return quads;
#endif
#else
    return (quad){vec_sum(terms[0]), vec_sum(terms[1]), vec_sum(terms[2]), vec_sum(terms[3])};
#endif
}

/* For x <= 0. It stops at e^-25, far above the denormals, and NaN gives the same. */
DN_INLINE quad quad_exp(quad x) {
    const float rounder = 0x1.8p23f; /* adding it leaves a whole number in the lowest bits */
    quad power = quad_max(x, quad_splat(-25.0f)) * 1.44269504f;
    quad rounded = power + rounder;
    quad f = power - (rounded - rounder), f2 = f * f;
    quad fraction =
        (1.0f + 0.69312420f * f) + f2 * (0.24022349f + 0.05590643f * f + 0.00967101f * f2);
    iquad exponent = (iquad)rounded - (iquad)quad_splat(rounder) + 127;
    return fraction * (quad)(exponent << 23);
}

#endif
