#include "model/intervals.h"

#include <math.h>

#include "base/maths.h"

enum { LEVELS = DN_LADDER_LEVELS, MOST_COUNTED = 1 << 24, TARGETS_TO_TRUST_SIGN = 100 };
/* A negative target is remembered for this many targets, so a lone error code is soon forgotten. */
enum { PER_NEGATIVE = 300, LONGEST_NEGATIVE = 100000 };
enum { TRAINING_TARGETS = 1000, LONG_DELAY = 500 };

/* The levels, their quantiles for Laplace errors, and those after `compressed`. */
static const float SHARES[LEVELS] = {0.0005f, 0.0015f, 0.005f, 0.0125f, 0.025f, 0.05f, 0.1f,
                                     0.175f,  0.325f,  0.5f,   0.675f,  0.825f, 0.9f,  0.95f,
                                     0.975f,  0.9875f, 0.995f, 0.9985f, 0.9995f};
static const float LAPLACE[LEVELS] = {
    -6.9078f, -5.8091f, -4.6052f, -3.6889f, -2.9957f, -2.3026f, -1.6094f, -1.0498f, -0.4308f, 0.0f,
    0.4308f,  1.0498f,  1.6094f,  2.3026f,  2.9957f,  3.6889f,  4.6052f,  5.8091f,  6.9078f};
static const float RUNGS[LEVELS] = {
    -4.0124f, -3.8393f, -3.6074f, -3.3859f, -3.1784f, -2.9164f, -2.5613f, -2.1419f, -1.3125f, 0.0f,
    1.3125f,  2.1419f,  2.5613f,  2.9164f,  3.1784f,  3.3859f,  3.6074f,  3.8393f,  4.0124f};

#define MEMORY_ROWS 200.0f
#define MEMORY_MISSES 4.0f /* the least that a level in the tail looks back over */
#define ZERO_ROWS 40.0f
#define PRIOR_ROWS 10.0f
#define LONGEST_STEP 0.3f
#define MOST_OFFSET 16.0f
#define KNEE 0.25f /* multiples below this move by even steps, and larger ones by even ratios */

/* asinh(multiple / KNEE), with the one logarithm that it needs. */
static float compressed(double multiple) {
    const float size = dn_at_most((float)fabs(multiple), 1e15f) / KNEE;
    return copysignf(logf(size + sqrtf(size * size + 1.0f)), (float)multiple);
}

void dn_ladder_update(dn_ladder *ladder, double multiple, float memory) {
    const float score = compressed(multiple), rows = PRIOR_ROWS + (float)ladder->count;
    ladder->count += ladder->count < MOST_COUNTED;
    for (int level = 0; level < LEVELS; level++) {
        /* Robbins and Monro's step: 1 over the rows times the density of scores at the quantile. */
        const float share = SHARES[level], tail = dn_at_most(share, 1.0f - share);
        const float counted = dn_at_most(rows * tail, dn_at_least(memory * tail, MEMORY_MISSES));
        const float step =
            dn_at_most(1.0f / (counted * (fabsf(LAPLACE[level]) + KNEE)), LONGEST_STEP);
        const float offset = ladder->offsets[level];
        const float below = score <= RUNGS[level] + offset ? 1.0f : 0.0f;
        ladder->offsets[level] = dn_clipped(offset + step * (share - below), MOST_OFFSET);
    }
}

/* Interpolates between levels. They move on their own, so on the way out from the median each is
 * kept at least as far out as the one before. */
static double multiple_at(const dn_ladder *ladder, double share) {
    const int way = share < 0.5 ? -1 : 1;
    const double wanted = -log(2.0 * fmax(fmin(share, 1.0 - share), 1e-300));
    const float median = (float)way * ladder->offsets[LEVELS / 2];
    float inner = median;
    for (int level = LEVELS / 2 + way;; level += way) {
        const float outer =
            dn_at_least(inner, (float)way * (RUNGS[level] + ladder->offsets[level]));
        const double from = fabsf(LAPLACE[level - way]), to = fabsf(LAPLACE[level]);
        if (wanted <= to) {
            const double low = sinh(inner), high = sinh(outer);
            return way * KNEE * fmin(low + (high - low) * (wanted - from) / (to - from), high);
        }
        if (level == 0 || level == LEVELS - 1)
            return way * KNEE * (sinh(outer) + (sinh(outer) - sinh(median)) * (wanted / to - 1.0));
        inner = outer;
    }
}

void dn_ladder_serialise(dn_ladder *ladder, dn_state *state) {
    dn_state_within(state, "offsets", ladder->offsets, LEVELS, -MOST_OFFSET, MOST_OFFSET);
    dn_state_count(state, "scored", &ladder->count, MOST_COUNTED);
}

static size_t zero_bin(const double *prediction) {
    const double bin = 4.0 * prediction[DN_PREDICTED_VALUE] / prediction[DN_PREDICTED_SCALE];
    return bin < 1.0 ? 0 : bin < DN_ZERO_BINS ? (size_t)bin : DN_ZERO_BINS - 1;
}

void dn_intervals_update(dn_intervals *intervals, const double *prediction, double target,
                         uint64_t seen, uint64_t delay) {
    if (target >= 0.0)
        intervals->negative_for -= intervals->negative_for > 0;
    else if (intervals->negative_for < LONGEST_NEGATIVE)
        intervals->negative_for += PER_NEGATIVE;
    if (intervals->targets < TRAINING_TARGETS) intervals->trained_at = seen;
    intervals->targets += intervals->targets < MOST_COUNTED;

    /* Until its first predictions came back, the model had no errors to learn a scale from. For
     * one more delay it had only a new model's. The rows of that time say nothing of later scales.
     */
    if (delay > LONG_DELAY && seen < intervals->trained_at + 2 * delay) return;
    const double scale = prediction[DN_PREDICTED_SCALE];
    if (!(scale > 0.0)) return;
    float *zeros = &intervals->zero_shares[zero_bin(prediction)];
    *zeros = dn_at_least(*zeros + ((target == 0.0) - *zeros) / ZERO_ROWS, 1e-20f);
    dn_ladder_update(&intervals->ladder, (target - prediction[DN_PREDICTED_VALUE]) / scale,
                     MEMORY_ROWS);
}

double dn_intervals_quantile(const dn_intervals *intervals, const dn_ladder *ladder,
                             const double *prediction, double level) {
    const double value = prediction[DN_PREDICTED_VALUE], scale = prediction[DN_PREDICTED_SCALE];
    /* A scale of 0 says that the target has never varied. After n targets, the next may still be
     * the one in n + 1 that does. */
    const bool never_varies =
        (double)(intervals->targets + 1) * 2.0 * fmin(level, 1.0 - level) >= 1.0;
    double quantile = level == 0.5 ? value : copysign(INFINITY, level - 0.5);
    if (intervals->targets && (scale > 0.0 || never_varies))
        quantile = value + scale * multiple_at(ladder ? ladder : &intervals->ladder, level);
    const bool has_floor = !intervals->negative_for && intervals->targets >= TARGETS_TO_TRUST_SIGN;
    const float zeros = intervals->zero_shares[zero_bin(prediction)];
    return has_floor && (quantile < 0.0 || level < zeros) ? 0.0 : quantile;
}

void dn_intervals_serialise(dn_intervals *intervals, dn_state *state) {
    dn_ladder_serialise(&intervals->ladder, state);
    dn_state_count(state, "targets", &intervals->targets, MOST_COUNTED);
    dn_state_count(state, "negative_for", &intervals->negative_for,
                   LONGEST_NEGATIVE + PER_NEGATIVE);
    dn_state_within(state, "zero_shares", intervals->zero_shares, DN_ZERO_BINS, 0.0f, 1.0f);
    dn_state_u64(state, "trained_at", &intervals->trained_at);
}
