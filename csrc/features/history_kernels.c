#include "features/history.h"
#include "simd/vec.h"

#define LARGEST_FEATURE 1e12f

/* About log2(1 + |x|) with the sign of x, from the float's own exponent. NaN gives the limit. */
static void compress(const dn_history *history, const float *features, float *inputs) {
    for (size_t at = 0, end = history->used; at < end; at += DN_LANES) {
        vec x;
        DN_EACH(lane, DN_LANES) x[lane] = features[history->sources[at + lane]];
        const vec size = 1.0f + vec_min(vec_abs(x), vec_splat(LARGEST_FEATURE));
        const vec logarithm = __builtin_convertvector((ivec)size - (127 << 23), vec) * 0x1p-23f;
        vec_store(inputs + at, (vec)((ivec)logarithm | ((ivec)x & INT32_MIN)));
    }
}

static void test(dn_history *history, const float *restrict inputs, float rate, float error) {
    dn_history_trial *trial = &history->trial;
    for (size_t i = 0; i < history->used; i++) {
        /* The tiny constant keeps the mean of a constant 0 out of the slow denormals. */
        trial->means[i] += rate * (inputs[i] + 1e-6f - trial->means[i]);
        const float deviation = inputs[i] - trial->means[i], product = deviation * error;
        trial->sums[0][i] += product;
        trial->sums[1][i] += product * product;
        trial->sums[2][i] += deviation * deviation;
    }
}

DN_DEFINE_KERNELS(dn_history_kernels) = {.compress = compress, .test = test};
