/* Moving particles, with one weight in each lane.
 *
 * Precision: float32. Random numbers are a hash of the call's key and the weight's index, so they
 * need no state and are the same at every vector width. */
#include "papers/trainers/swarm.h"
#include "simd/vec.h"

DN_INLINE ivec indices_from(size_t first) {
    static const int32_t INDICES[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    ivec indices;
    memcpy(&indices, INDICES, sizeof indices);
    return indices + (int32_t)first;
}

/* Two numbers in (0, 1) for each weight, through MurmurHash3's finaliser with the key mixed in. */
DN_INLINE vec uniform(uint64_t key, size_t first, uint32_t which) {
    uvec bits = 2 * (uvec)indices_from(first) + ((uint32_t)key + which);
    bits = (bits ^ (bits >> 16)) * 0x85EBCA6Bu;
    bits = (bits ^ (bits >> 13) ^ (uint32_t)(key >> 32)) * 0xC2B2AE35u;
    bits = (bits ^ (bits >> 16)) * 0x85EBCA6Bu;
    return __builtin_convertvector((ivec)(bits >> 8) | 1, vec) * 0x1p-24f;
}

/* Within 2e-6, by the series in s = (m - 1) / (m + 1) for a mantissa m in [2/3, 4/3). */
DN_INLINE vec logarithm(vec value) {
    ivec exponent = ((ivec)value - 0x3F2AAAAB) >> 23;
    vec mantissa = (vec)((uvec)value - ((uvec)exponent << 23));
    vec s = (mantissa - 1.0f) / (mantissa + 1.0f), square = s * s;
    return __builtin_convertvector(exponent, vec) * 0.6931472f +
           s * (2.0f + square * (2.0f / 3 + square * (2.0f / 5 + square * (2.0f / 7))));
}

/* Box-Muller, with a variance of 1/2. The sine over half a turn has the needed distribution. */
DN_INLINE vec normal(uint64_t key, size_t first) {
    vec angle = (uniform(key, first, 0) - 0.5f) * 3.1415927f, square = angle * angle;
    vec series = -1.0f / 5040 + square * (1.0f / 362880);
    series = 1.0f + square * (-1.0f / 6 + square * (1.0f / 120 + square * series));
    return angle * series * vec_sqrt(-logarithm(uniform(key, first, 1)));
}

static void attract(size_t size, uint64_t key, float inertia, float cognitive, float social,
                    const float *position, const float *own, const float *leader, float *velocity) {
    for (size_t i = 0; i < size; i += DN_LANES) {
        vec x = vec_load(position + i);
        vec_store(velocity + i, inertia * vec_load(velocity + i) +
                                    cognitive * uniform(key, i, 0) * (vec_load(own + i) - x) +
                                    social * uniform(key, i, 1) * (vec_load(leader + i) - x));
    }
}

/* A converged swarm's velocities fade, and must stop short of the denormals. */
DN_INLINE vec clamp_and_flush(vec value, float limit) {
    value = vec_clamp(value, -limit, limit);
    return (vec)((vec_abs(value) > 1e-12f) & (ivec)value);
}

static void fly(size_t size, float max_velocity, float *velocity, float *position) {
    for (size_t i = 0; i < size; i += DN_LANES) {
        vec step = clamp_and_flush(vec_load(velocity + i), max_velocity);
        vec_store(velocity + i, step);
        vec_store(position + i,
                  clamp_and_flush(vec_load(position + i) + step, DN_MAX_NETWORK_WEIGHT));
    }
}

static void scatter(size_t size, uint64_t key, float distance, const float *centre, float *point) {
    vec squares = {0};
    for (size_t i = 0; i < size; i += DN_LANES) {
        vec direction = (vec)((indices_from(i) < (int32_t)size) & (ivec)normal(key, i));
        vec_store(point + i, direction);
        squares += direction * direction;
    }
    float scale = distance / __builtin_sqrtf(vec_sum(squares));
    for (size_t i = 0; i < size; i += DN_LANES)
        vec_store(point + i, clamp_and_flush(vec_load(centre + i) + scale * vec_load(point + i),
                                             DN_MAX_NETWORK_WEIGHT));
}

static float squared_distance(size_t size, const float *a, const float *b) {
    vec squares = {0};
    for (size_t i = 0; i < size; i += DN_LANES) {
        vec apart = vec_load(a + i) - vec_load(b + i);
        squares += apart * apart;
    }
    return vec_sum(squares);
}

static void repel(size_t size, float strength, const float *a, const float *b, float *a_velocity,
                  float *b_velocity) {
    for (size_t i = 0; i < size; i += DN_LANES) {
        vec push = strength * (vec_load(a + i) - vec_load(b + i));
        vec_store(a_velocity + i, vec_load(a_velocity + i) + push);
        vec_store(b_velocity + i, vec_load(b_velocity + i) - push);
    }
}

static void breed(size_t size, uint64_t key, float rate, float scale, const float *a,
                  const float *b, float *child) {
    for (size_t i = 0; i < size; i += DN_LANES) {
        vec from = vec_load(a + i), blend = 2.0f * uniform(key, i, 0) - 0.5f;
        ivec mutates = (uniform(key, i, 1) < rate) & (indices_from(i) < (int32_t)size);
        vec noise = (vec)(mutates & (ivec)(1.4142135f * scale * normal(~key, i)));
        vec_store(child + i, clamp_and_flush(from + blend * (vec_load(b + i) - from) + noise,
                                             DN_MAX_NETWORK_WEIGHT));
    }
}

DN_DEFINE_KERNELS(dn_swarm_kernels) = {attract, fly, scatter, squared_distance, repel, breed};
