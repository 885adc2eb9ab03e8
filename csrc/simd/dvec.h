/* Vectors of doubles at the native width, for kernel files only. */
#ifndef DN_DVEC_H
#define DN_DVEC_H

#include <math.h>

#include "simd/vec.h"

#define DN_DOUBLE_LANES (DN_LANES / 2)

typedef double dvec __attribute__((vector_size(DN_LANES * 4)));

DN_INLINE dvec dvec_load(const double *from) {
    dvec value;
    memcpy(&value, from, sizeof value);
    return value;
}

DN_INLINE void dvec_store(double *to, dvec value) {
    memcpy(to, &value, sizeof value);
}

DN_INLINE dvec dvec_splat(double value) {
    return value - (dvec){0};
}

/* Comparisons give masks of 32-bit lanes: SSE2 has no logic that gcc will use on wider ones. */
DN_INLINE ivec dvec_less(dvec a, dvec b) {
    return (ivec)(a < b);
}

DN_INLINE ivec dvec_not_nan(dvec value) {
    return (ivec)(value == value);
}

DN_INLINE dvec dvec_select(ivec mask, dvec yes, dvec no) {
    return (dvec)vec_select(mask, (vec)yes, (vec)no);
}

DN_INLINE dvec dvec_or_zero(ivec mask, dvec value) {
    return (dvec)(mask & (ivec)value);
}

DN_INLINE dvec dvec_abs(dvec value) {
    return dvec_or_zero(~(ivec)dvec_splat(-0.0), value);
}

/* As with floats, dvec_min and dvec_max give `bound` where `value` is NaN. */
#if defined(__x86_64__)
DN_INLINE dvec dvec_min(dvec value, dvec bound) {
    return DN_X86(min_pd)(value, bound);
}

DN_INLINE dvec dvec_max(dvec value, dvec bound) {
    return DN_X86(max_pd)(value, bound);
}

DN_INLINE dvec dvec_sqrt(dvec value) {
    return DN_X86(sqrt_pd)(value);
}
#else
DN_INLINE dvec dvec_min(dvec value, dvec bound) {
    return dvec_select(dvec_less(value, bound), value, bound);
}

DN_INLINE dvec dvec_max(dvec value, dvec bound) {
    return dvec_select(dvec_less(bound, value), value, bound);
}

DN_INLINE dvec dvec_sqrt(dvec value) {
    return (dvec){__builtin_sqrt(value[0]), __builtin_sqrt(value[1])};
}
#endif

/* The first `count` values, and NaN after them. */
DN_INLINE dvec dvec_load_some(const double *from, size_t count) {
    if (count >= DN_DOUBLE_LANES) return dvec_load(from);
    dvec value = dvec_splat(NAN);
#if DN_LANES == 16
    value = _mm512_mask_loadu_pd(value, (__mmask8)((1u << count) - 1), from);
#else
    for (size_t lane = 0; lane < DN_DOUBLE_LANES - 1; lane++)
        if (lane < count) value[lane] = from[lane];
#endif
    return value;
}

/* Rounds the first `count` lanes to floats. */
DN_INLINE void dvec_store_floats(float *to, size_t count, dvec value) {
    typedef float narrow __attribute__((vector_size(DN_DOUBLE_LANES * 4)));
    narrow floats = __builtin_convertvector(value, narrow);
    if (count >= DN_DOUBLE_LANES) {
        memcpy(to, &floats, sizeof floats);
        return;
    }
    for (size_t lane = 0; lane < DN_DOUBLE_LANES - 1; lane++)
        if (lane < count) to[lane] = floats[lane];
}

#endif
