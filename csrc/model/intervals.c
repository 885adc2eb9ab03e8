#include "model/intervals.h"

#include <math.h>

enum { LEVELS = DN_INTERVAL_LEVELS, MOST_COUNTED = 1 << 24, TARGETS_TO_TRUST_SIGN = 100 };

/* The share of misses that each level aims at. */
static const float MISSES[LEVELS] = {0.95f, 0.8f,  0.65f,  0.5f,  0.35f,  0.2f,
                                     0.1f,  0.05f, 0.025f, 0.01f, 0.003f, 0.001f};
/* -log(misses), which is the multiple for Laplace errors, and its logarithm. */
static const float LAPLACE[LEVELS] = {0.05129f, 0.22314f, 0.43078f, 0.69315f, 1.04982f, 1.60944f,
                                      2.30259f, 2.99573f, 3.68888f, 4.60517f, 5.80914f, 6.90776f};
static const float RUNGS[LEVELS] = {-2.97020f, -1.49994f, -0.84215f, -0.36651f, 0.04862f, 0.47588f,
                                    0.83403f,  1.09719f,  1.30532f,  1.52718f,  1.75943f, 1.93264f};

/* A level looks back over this many rows, or over this many of its misses if that is longer. */
#define MEMORY_ROWS 200.0f
#define MEMORY_MISSES 5.0f
#define PRIOR_ROWS 10.0f
#define LONGEST_STEP 0.3f
#define MOST_OFFSET 10.0f

static float lower(float a, float b) {
    return a < b ? a : b;
}

static float higher(float a, float b) {
    return a > b ? a : b;
}

void dn_intervals_update(dn_intervals *intervals, const double *prediction, double target) {
    intervals->seen_negative |= target < 0.0;
    intervals->targets += intervals->targets < MOST_COUNTED;
    if (!(prediction[DN_PREDICTED_SCALE] > 0.0)) return;
    const double multiple =
        fabs(target - prediction[DN_PREDICTED_VALUE]) / prediction[DN_PREDICTED_SCALE];
    const float score = logf((float)(multiple < 1e30 ? multiple : 1e30) + 1e-30f);
    const float rows = PRIOR_ROWS + (float)intervals->scored;
    intervals->scored += intervals->scored < MOST_COUNTED;
    for (int level = 0; level < LEVELS; level++) {
        /* Robbins and Monro's step: 1 over the rows times the density of scores at the quantile. */
        const float misses = MISSES[level], offset = intervals->offsets[level];
        const float counted = lower(rows * misses, higher(MEMORY_ROWS * misses, MEMORY_MISSES));
        const float step = lower(1.0f / (counted * LAPLACE[level]), LONGEST_STEP);
        const float missed = score > RUNGS[level] + offset ? 1.0f : 0.0f;
        intervals->offsets[level] =
            lower(higher(offset + step * (missed - misses), -MOST_OFFSET), MOST_OFFSET);
    }
}

/* Interpolates between levels. Each is raised to those below it, since they move on their own. */
static double multiple_for(const dn_intervals *intervals, double coverage) {
    const float rung = logf((float)-log1p(-coverage));
    float below = RUNGS[0] + intervals->offsets[0];
    if (rung <= RUNGS[0]) return expf(below + (rung - RUNGS[0]));
    for (int level = 1; level < LEVELS; level++) {
        const float above = higher(below, RUNGS[level] + intervals->offsets[level]);
        if (rung <= RUNGS[level]) {
            const float share = (rung - RUNGS[level - 1]) / (RUNGS[level] - RUNGS[level - 1]);
            return expf(lower(below + share * (above - below), above));
        }
        below = above;
    }
    return expf(below + (rung - RUNGS[LEVELS - 1]));
}

void dn_intervals_bounds(const dn_intervals *intervals, const double *prediction, double coverage,
                         double *low, double *high) {
    const double value = prediction[DN_PREDICTED_VALUE], scale = prediction[DN_PREDICTED_SCALE];
    /* A scale of 0 says that the target has never varied. After n targets, the next may still be
     * the one in n + 1 that does. */
    const bool never_varies = (double)(intervals->targets + 1) * (1.0 - coverage) >= 1.0;
    double reach = INFINITY;
    if (intervals->targets && (scale > 0.0 || never_varies))
        reach = scale * multiple_for(intervals, coverage);
    *low = value - reach;
    *high = value + reach;
    if (!intervals->seen_negative && intervals->targets >= TARGETS_TO_TRUST_SIGN && *low < 0.0)
        *low = value < 0.0 ? value : 0.0;
}

void dn_intervals_serialise(dn_intervals *intervals, dn_state *state) {
    dn_state_within(state, "offsets", intervals->offsets, LEVELS, -MOST_OFFSET, MOST_OFFSET);
    dn_state_count(state, "targets", &intervals->targets, MOST_COUNTED);
    dn_state_count(state, "scored", &intervals->scored, MOST_COUNTED);
    dn_state_bool(state, "seen_negative", &intervals->seen_negative);
}
