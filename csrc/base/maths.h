/* Small functions of floats. Unlike fminf and fmaxf, those that bound a value compile to one
 * instruction for each bound. */
#ifndef DN_MATHS_H
#define DN_MATHS_H

/* In these two, a `value` of NaN gives the bound. */
static inline float dn_at_least(float value, float least) {
    return value > least ? value : least;
}

static inline float dn_at_most(float value, float most) {
    return value < most ? value : most;
}

/* In these three, NaN gives the lower bound. */
static inline double dn_within(double value, double low, double high) {
    value = value > low ? value : low;
    return value < high ? value : high;
}

static inline float dn_clamp(float value, float low, float high) {
    return dn_at_most(dn_at_least(value, low), high);
}

static inline float dn_clipped(float value, float limit) {
    return dn_clamp(value, -limit, limit);
}

static inline float dn_median(float a, float b, float c) {
    return dn_clamp(c, dn_at_most(a, b), dn_at_least(a, b));
}

/* Moves a running mean, and keeps it clear of the slow denormal numbers. */
static inline void dn_follow(float *mean, float value, float rate) {
    *mean += rate * (value - *mean);
    if (__builtin_fabsf(*mean) < 1e-15f) *mean = 0.0f;
}

#endif
