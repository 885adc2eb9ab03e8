/* Exponential smoothing of one series, and the seasonal profiles that all series share.
 *
 * Time is counted in steps. A profile holds a typical value for each position in a season. Set
 * against how the series has lately run above or below it, each profile gives simple forecasts, as
 * in the method of Holt and Winters. docs/algorithms/regressor.md has the equations. */
#ifndef DN_SERIES_SEASONS_H
#define DN_SERIES_SEASONS_H

#include "base/maths.h"
#include "base/state.h"
#include "pool/quad.h"

enum {
    DN_OWN_PROFILES = 4,
    DN_SEASONS = 2, /* each has one shared profile */
    DN_PROFILES = DN_OWN_PROFILES + DN_SEASONS,
    DN_OWN_SLOTS = 168, /* in a longer season, neighbouring steps share a slot */
    DN_SHARED_SLOTS = 364,
    DN_METHODS = 1 + 2 * DN_PROFILES, /* the level, and two forms of each profile */
    DN_COVARIATES = 16,
};

/* No step is of greater magnitude. */
#define DN_STEP_LIMIT 1e15

/* A value for each of four rates of smoothing, the fastest first. It is a quad at any address. */
typedef float dn_rates __attribute__((vector_size(16), aligned(4)));

/* What all series did at one position of a season. A relative value is a target's distance from
 * its series' mean, over that series' size. */
typedef struct dn_shared_slot {
    double step;      /* the latest, whose sums are kept apart so that it cannot predict itself */
    float count, sum; /* of that step's series, and of their relative values */
    float surprise;   /* the sum of their errors, each over its series' usual error */
    float steps, typical; /* the count and the mean of the steps before it */
} dn_shared_slot;

typedef struct dn_seasons {
    int64_t lengths[DN_SEASONS]; /* in steps; the main season first */
    dn_shared_slot shared[DN_SEASONS][DN_SHARED_SLOTS];
} dn_seasons;

/* A series as of its latest target. Apart from `step` it is all floats, in the target's units where
 * they have any. A zeroed one is new. */
typedef struct dn_series {
    double step;
    float count;
    float mean, size;    /* of about two seasons' targets, and of their magnitudes */
    float largest_error; /* of late */
    dn_rates levels;     /* the first is the latest target */
    dn_rates errors;     /* absolute, one step ahead */
    dn_rates profile_levels[DN_PROFILES];          /* profiles, smoothed as the targets are */
    dn_rates losses[DN_METHODS];                   /* recent absolute errors */
    float covariates[DN_COVARIATES];               /* their recent means */
    float profiles[DN_OWN_PROFILES][DN_OWN_SLOTS]; /* 0 until a slot is filled */
} dn_series;

/* The simple forecasts of one series for one later step. */
typedef struct dn_candidates {
    int64_t step;
    float profiles[DN_PROFILES]; /* their values at that step; all but the first two are relative */
    dn_rates forecasts[DN_METHODS];
    float vote; /* their mean, weighted by recent skill */
} dn_candidates;

void dn_series_candidates(const dn_series *series, const dn_seasons *seasons, int64_t step,
                          dn_candidates *candidates);
/* Moves a series on to the candidates' step. `unit` is its usual error. */
void dn_series_add(dn_series *series, dn_seasons *seasons, const dn_candidates *candidates,
                   float target, double unit);
/* How far the other series would have put its latest target above where it was, and their mean
 * relative error at that step. Both are 0 if unknown. */
void dn_series_peers(const dn_series *series, const dn_seasons *seasons, double *excess,
                     double *surprise);

void dn_series_serialise(dn_series *series, dn_state *state);
void dn_seasons_serialise(dn_seasons *seasons, dn_state *state);

/* Moves a running mean of any magnitude, and keeps it finite and clear of the slow denormals. */
static inline void dn_smooth(float *mean, double value, double rate) {
    const double moved = dn_within(*mean + rate * (value - *mean), -1e38, 1e38);
    *mean = __builtin_fabs(moved) > 1e-36 ? (float)moved : 0.0f;
}

#endif
