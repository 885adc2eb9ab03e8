/* In doubles: inputs such as successive targets differ in their last few digits alone. */
#include "pool/kalman.h"
#include "simd/dvec.h"

enum { LANES = DN_DOUBLE_LANES };

DN_INLINE double dot(const double *a, const double *b, size_t count) {
    dvec terms = {0};
    for (size_t at = 0; at < count; at += LANES)
        terms += dvec_load(a + at) * dvec_load(b + at);
    double sum = 0.0;
    DN_EACH(lane, LANES) sum += terms[lane];
    return sum;
}

static double predict(const dn_kalman *filter, const double *x) {
    return dot(filter->weights, x, filter->inputs);
}

/* gain = covariance times x, with four sums under way at once. */
DN_INLINE void multiply(const dn_kalman *filter, const double *x, double *gain) {
    const size_t inputs = filter->inputs, stride = filter->stride;
    for (size_t at = 0; at < inputs; at += LANES) {
        const double *column = filter->covariance + at;
        dvec sums[4] = {0};
        size_t i = 0;
        for (; i + 4 <= inputs; i += 4)
            DN_EACH(j, 4) sums[j] += x[i + j] * dvec_load(column + (i + j) * stride);
        for (; i < inputs; i++)
            sums[0] += x[i] * dvec_load(column + i * stride);
        dvec_store(gain + at, (sums[0] + sums[1]) + (sums[2] + sums[3]));
    }
}

static void learn(dn_kalman *filter, const double *x, double error, double noise, double drift) {
    const size_t inputs = filter->inputs, stride = filter->stride;
    double *const weights = filter->weights, *const covariance = filter->covariance;
    _Alignas(64) double gain[DN_KALMAN_MOST_INPUTS];
    multiply(filter, x, gain);
    const double variance = dot(gain, x, inputs);
    if (!(variance >= 0.0 && dot(gain, gain, inputs) <= DN_KALMAN_LIMIT * (variance + noise))) {
        dn_kalman_loosen(filter); /* rounding has spoilt the covariance */
        return;
    }

    /* Each factor of the outer product takes a root, which keeps the covariance symmetric. */
    const double root = 1.0 / sqrt(variance + noise);
    const dvec limit = dvec_splat(DN_KALMAN_LIMIT);
    for (size_t at = 0; at < inputs; at += LANES) {
        dvec scaled = root * dvec_load(gain + at);
        scaled = dvec_or_zero(dvec_less(dvec_splat(1e-100), dvec_abs(scaled)), scaled);
        dvec_store(gain + at, scaled);
        dvec moved = dvec_load(weights + at) + root * error * scaled;
        dvec_store(weights + at, dvec_min(dvec_max(moved, -limit), limit));
    }
    for (size_t at = 0; at < inputs; at += LANES) {
        const dvec part = dvec_load(gain + at);
        double *column = covariance + at;
        _Pragma("GCC unroll 4") for (size_t i = 0; i < inputs; i++, column += stride)
            dvec_store(column, dvec_load(column) - gain[i] * part);
    }
    for (double *at = covariance; at < covariance + inputs * stride; at += stride + 1)
        *at += *at < filter->prior ? drift : 0.0;
}

DN_DEFINE_KERNELS(dn_kalman_kernels) = {.predict = predict, .learn = learn};
