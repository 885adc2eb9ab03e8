/* Vectors at the native width of the instruction set being compiled, for kernel files only.
 * A fixed 64-byte type would be simpler, but gcc spills it to memory when it builds for AVX2. */
#ifndef DN_VEC_H
#define DN_VEC_H

#include <stdint.h>
#include <string.h>

#if defined(__AVX512F__)
#define DN_LANES 16
#elif defined(__AVX2__)
#define DN_LANES 8
#else
#define DN_LANES 4
#endif

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__ARM_NEON)
#include <arm_neon.h>
#endif

#define DN_INLINE static inline __attribute__((always_inline))

/* A loop over a few vectors, unrolled so that they stay in registers. */
#define DN_EACH(i, count) _Pragma("GCC unroll 16") for (int i = 0; i < (count); i++)

typedef float vec __attribute__((vector_size(DN_LANES * 4)));
typedef int32_t ivec __attribute__((vector_size(DN_LANES * 4))); /* also what comparisons give */
typedef uint32_t uvec __attribute__((vector_size(DN_LANES * 4)));

DN_INLINE vec vec_load(const float *from) {
    vec value;
    memcpy(&value, from, sizeof value);
    return value;
}

DN_INLINE void vec_store(float *to, vec value) {
    memcpy(to, &value, sizeof value);
}

DN_INLINE vec vec_splat(float value) {
    return value - (vec){0}; /* unlike 0 + value, this folds to a plain broadcast */
}

/* `yes` in the lanes where the comparison `mask` held, else `no`. */
DN_INLINE vec vec_select(ivec mask, vec yes, vec no) {
    return (vec)((mask & (ivec)yes) | (~mask & (ivec)no));
}

DN_INLINE vec vec_abs(vec value) {
    return (vec)((ivec)value & INT32_MAX);
}

/* vec_min and vec_max give `bound` where `value` is NaN, so clamping also removes NaN. */
#if defined(__x86_64__)
#if DN_LANES == 16
#define DN_X86(operation) _mm512_##operation
#elif DN_LANES == 8
#define DN_X86(operation) _mm256_##operation
#else
#define DN_X86(operation) _mm_##operation
#endif

DN_INLINE vec vec_min(vec value, vec bound) {
    return DN_X86(min_ps)(value, bound);
}

DN_INLINE vec vec_max(vec value, vec bound) {
    return DN_X86(max_ps)(value, bound);
}

DN_INLINE vec vec_sqrt(vec value) {
    return DN_X86(sqrt_ps)(value);
}
#else
DN_INLINE vec vec_min(vec value, vec bound) {
    return vec_select(value < bound, value, bound);
}

DN_INLINE vec vec_max(vec value, vec bound) {
    return vec_select(value > bound, value, bound);
}

DN_INLINE vec vec_sqrt(vec value) {
    for (int lane = 0; lane < DN_LANES; lane++)
        value[lane] = __builtin_sqrtf(value[lane]);
    return value;
}
#endif

DN_INLINE vec vec_clamp(vec value, float low, float high) {
    return vec_min(vec_max(value, vec_splat(low)), vec_splat(high));
}

DN_INLINE float vec_sum(vec value) {
#if DN_LANES == 16
    return _mm512_reduce_add_ps(value);
#else
#if DN_LANES == 8
    __m128 quad = _mm256_castps256_ps128(value) + _mm256_extractf128_ps(value, 1);
#else
    vec quad = value;
#endif
    return (quad[0] + quad[2]) + (quad[1] + quad[3]);
#endif
}

#endif
