/* One model for all series, which improves on their simple forecasts at any number of steps ahead.
 *
 * It works in units of each series' recent error, so that series of any size teach it alike. For
 * each range of steps ahead, one linear model weighs the simple forecasts, and another gives the
 * size of the error. */
#ifndef DN_SERIES_FORECASTER_H
#define DN_SERIES_FORECASTER_H

#include "base/random.h"
#include "model/intervals.h"
#include "pool/kalman.h"
#include "pool/series/seasons.h"

enum { DN_RANGES = 8 }; /* the ranges are 1, 2, 3 to 4, 5 to 8, and so on */

/* A row, as the forecaster sees it. */
typedef struct dn_series_row {
    int64_t step;
    bool is_begun;                /* the latest target, of any series, was for this step */
    float numbers[DN_COVARIATES]; /* NaN for missing */
    float factors[DN_COVARIATES]; /* 1 over each one's spread */
} dn_series_row;

/* A target is learned twice: from its series as it is now, and as it was some steps before. */
typedef struct dn_series_pair {
    dn_series now, earlier;
} dn_series_pair;

typedef struct dn_range_model {
    dn_kalman mean, log_scale;
    dn_ladder ladder;
    float bias;   /* the recent mean error, in scales */
    float growth; /* the mean of a forecast's scale over its series' recent error */
} dn_range_model;

typedef struct dn_forecaster {
    dn_seasons *seasons;
    dn_random random; /* picks the targets that the models are fitted to */
    float usual_unit; /* the mean of all series' recent errors */
    dn_range_model ranges[DN_RANGES];
} dn_forecaster;

typedef struct dn_forecast {
    double value, scale; /* as in target.h */
    double noise;        /* the scale, or more for a series whose rare errors dwarf its size */
    size_t range;        /* whose model made it */
} dn_forecast;

void dn_forecaster_move(dn_forecaster *self, dn_storage *storage);
void dn_forecaster_start(dn_forecaster *self);
void dn_forecaster_serialise(dn_forecaster *self, dn_state *state);

/* In both, the row lies after the series' latest step. To be predicted, a series needs a target. */
dn_forecast dn_forecaster_predict(const dn_forecaster *self, const dn_series *series,
                                  const dn_series_row *row);
/* Learns from `earlier` too, and renews that once it is `reach` steps old. */
void dn_forecaster_learn(dn_forecaster *self, dn_series_pair *series, const dn_series_row *row,
                         double target, double reach);

static inline size_t dn_range_of(double steps_ahead) {
    size_t range = 0;
    while (range + 1 < DN_RANGES && steps_ahead > (double)(1 << range))
        range++;
    return range;
}

#endif
