/* Exponential smoothing of one series, and the seasonal profiles that all series share.
 *
 * Time is counted in steps. A profile holds a typical value for each position in a season. Set
 * against how the series has lately run above or below it, each profile gives simple forecasts, as
 * in the method of Holt and Winters. docs/algorithms/regressor.md has the equations. */
#ifndef DN_SERIES_SEASONS_H
#define DN_SERIES_SEASONS_H

#include "base/state.h"

enum {
    DN_OWN_PROFILES = 4,
    DN_SEASONS = 2, /* each has one shared profile */
    DN_PROFILES = DN_OWN_PROFILES + DN_SEASONS,
    DN_OWN_SLOTS = 168, /* in a longer season, neighbouring steps share a slot */
    DN_SHARED_SLOTS = 364,
    DN_RATES = 4, /* of smoothing; the first is 1 */
    /* For each rate: the level alone, then an additive and a multiplicative form per profile. */
    DN_CANDIDATES = DN_RATES * (1 + 2 * DN_PROFILES),
    DN_COVARIATES = 20,
};

/* What all series did at one position of a season, relative to their means. */
typedef struct dn_shared_slot {
    double step;      /* the latest, whose sums are kept apart so that it cannot predict itself */
    float count, sum; /* of that step's series, and of their relative values */
    float surprise;   /* the sum of their errors, in scales */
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
    float levels[DN_RATES], previous; /* `previous` is the target before the latest */
    float mean, size;                 /* of the last season's targets, and of their magnitudes */
    float errors[DN_RATES], largest_error;         /* absolute, of forecasts one step ahead */
    float surprise, bias;                          /* the latest error, and their recent mean */
    float covariates[DN_COVARIATES];               /* their recent means */
    float profile_levels[DN_PROFILES][DN_RATES];   /* profiles, smoothed as the targets are */
    float losses[DN_CANDIDATES];                   /* recent absolute errors */
    float profiles[DN_OWN_PROFILES][DN_OWN_SLOTS]; /* 0 until a slot is filled */
} dn_series;

/* Writes DN_CANDIDATES forecasts for a later step, and gives their mean weighted by recent skill.
 */
double dn_series_candidates(const dn_series *series, const dn_seasons *seasons, int64_t step,
                            double *candidates);
/* Moves a series on to a later step. `error` is that of the best forecast, and `scale` its usual
 * size. */
void dn_series_add(dn_series *series, dn_seasons *seasons, int64_t step, double target,
                   const double *candidates, double error, double scale);
/* How far the other series would have put its latest target above where it was, and their mean
 * error in scales at that step. Both are 0 if unknown. */
void dn_series_peers(const dn_series *series, const dn_seasons *seasons, double *excess,
                     double *surprise);

void dn_series_serialise(dn_series *series, dn_state *state);
void dn_seasons_serialise(dn_seasons *seasons, dn_state *state);

/* No step is of greater magnitude. */
#define DN_STEP_LIMIT 1e15

static inline int64_t dn_season_position(const dn_seasons *seasons, size_t season, int64_t step) {
    const int64_t position = step % seasons->lengths[season];
    return position < 0 ? position + seasons->lengths[season] : position;
}

/* NaN gives `low`. */
static inline double dn_within(double value, double low, double high) {
    return value > high ? high : value > low ? value : low;
}

/* Moves a running mean of any magnitude, and keeps it finite and clear of the slow denormals. */
static inline void dn_smooth(float *mean, double value, double rate) {
    const double moved = dn_within(*mean + rate * (value - *mean), -1e38, 1e38);
    *mean = __builtin_fabs(moved) > 1e-36 ? (float)moved : 0.0f;
}

#endif
