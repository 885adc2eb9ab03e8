#include "pool/series/forecaster.h"

#include <math.h>

#include "model/row.h"

#define MEAN_PRIOR 0.0015
#define MEAN_DRIFT 3e-8
#define MEAN_NOISE 2.0 /* in squared scales */
#define SCALE_PRIOR 0.1
#define SCALE_DRIFT 1e-7
#define SCALE_NOISE 2.0
#define MOST_RATIO 6.0 /* an error pulls on the scale no harder than one of this many scales */
#define MOST_INPUT 100.0
#define HUBER_BEND 3.0 /* in scales; larger errors pull no harder on the mean */
#define BIAS_ROWS 64.0
#define MOST_WEIGHT 20.0
#define FIRST_ERROR 0.2   /* as a share of a series' first target */
#define OUTLIER_RATIO 4.0 /* times the largest recent error */
#define COVARIATE_RATE 0.6
#define USUAL_ROWS 5000.0
#define LADDER_ROWS 4000.0f

enum { TRAINED_ROWS = 30, YOUNG_TARGETS = 8 };
enum { SIGNALS = 8, MEAN_INPUTS = DN_CANDIDATES + SIGNALS + DN_COVARIATES, SCALE_INPUTS = 12 };

/* One forecast, with all that learning from it needs. */
typedef struct working {
    double candidates[DN_CANDIDATES];
    _Alignas(64) double mean_inputs[MEAN_INPUTS + DN_MAX_LANES];
    _Alignas(64) double scale_inputs[SCALE_INPUTS + DN_MAX_LANES];
    double unit; /* the series' recent error */
    dn_forecast forecast;
} working;

void dn_forecaster_move(dn_forecaster *self, dn_storage *storage) {
    DN_KEEP(storage, self->seasons, 1);
    for (dn_range_model *range = self->ranges; range < self->ranges + DN_RANGES; range++) {
        dn_kalman_keep(&range->mean, MEAN_INPUTS, storage);
        dn_kalman_keep(&range->log_scale, SCALE_INPUTS, storage);
    }
}

void dn_forecaster_start(dn_forecaster *self) {
    for (dn_range_model *range = self->ranges; range < self->ranges + DN_RANGES; range++) {
        dn_kalman_grow(&range->mean, MEAN_INPUTS, MEAN_PRIOR);
        dn_kalman_grow(&range->log_scale, SCALE_INPUTS, SCALE_PRIOR);
    }
}

/* The small terms keep it above 0 for a series that has hardly varied. */
static double unit_of(const dn_forecaster *self, const dn_series *series) {
    return fabs(series->errors[1] + 0.2 * series->errors[3]) + 1e-5 * fabsf(series->size) +
           1e-4 * self->ranges[0].usual_scale;
}

static void predict_mean(const dn_forecaster *self, const dn_series *series,
                         const dn_series_row *row, double vote, working *work) {
    const double per_unit = 1.0 / work->unit;
    double excess, surprise, *next = work->mean_inputs;
    dn_series_peers(series, self->seasons, &excess, &surprise);
    for (size_t i = 0; i < DN_CANDIDATES; i++)
        *next++ = (work->candidates[i] - vote) * per_unit;
    *next++ = 1.0;
    *next++ = ((double)series->levels[0] - series->previous) * per_unit;
    *next++ = (series->mean - vote) * per_unit;
    *next++ = series->surprise * per_unit;
    *next++ = series->bias * per_unit;
    *next++ = excess * per_unit;
    *next++ = surprise;
    *next++ = dn_within(vote * per_unit, -100.0, 100.0) * 0.1;
    for (size_t i = 0; i < DN_COVARIATES; i++) {
        const double change = (row->numbers[i] - series->covariates[i]) * row->factors[i];
        *next++ = isnan(change) ? 0.0 : 3.0 * dn_within(change, -8.0, 8.0);
    }
    for (size_t i = 0; i < MEAN_INPUTS + DN_MAX_LANES; i++)
        work->mean_inputs[i] =
            i < MEAN_INPUTS ? dn_within(work->mean_inputs[i], -MOST_INPUT, MOST_INPUT) : 0.0;
    const dn_kalman *filter = &self->ranges[work->forecast.range].mean;
    const double correction = dn_kalman_kernels_active()->predict(filter, work->mean_inputs);
    work->forecast.value = dn_within(vote + work->unit * correction, -DN_RAW_LIMIT, DN_RAW_LIMIT);
}

static double log_ratio(double size, double other) {
    return logf((float)dn_within(size / other, 1e-6, 1e6));
}

/* Where nothing else is known, the error grows as that of a random walk. */
static void predict_scale(const dn_forecaster *self, const dn_series *series, double ahead,
                          working *work) {
    const double unit = work->unit, usual = fabsf(series->size) + unit,
                 size = fabs(work->forecast.value) + unit;
    const double farthest = (double)(1 << work->forecast.range);
    double disagreement = 0.0, *next = work->scale_inputs;
    for (size_t i = DN_RATES; i < DN_CANDIDATES; i++)
        disagreement += fabs(work->candidates[i] - work->forecast.value) / DN_CANDIDATES;
    *next++ = 2.0;
    *next++ =
        log_ratio(work->forecast.range + 1 < DN_RANGES ? fmin(ahead, farthest) : ahead, farthest);
    *next++ = log_ratio(series->errors[0] + 0.1 * unit, unit);
    *next++ = log_ratio(series->errors[2] + 0.1 * unit, unit);
    *next++ = log_ratio(series->errors[3] + 0.1 * unit, unit);
    *next++ = log_ratio(size, usual);
    *next++ = log_ratio(fabsf(series->levels[1]) + unit, usual);
    *next++ = log_ratio(usual, 8.0 * unit);
    *next++ = log_ratio(disagreement + 0.2 * unit, unit);
    *next++ = log_ratio(fabs(work->forecast.value - series->levels[0]) + unit, unit);
    *next++ = log_ratio(fabs(work->mean_inputs[DN_CANDIDATES + 6]) + 0.5, 1.0);
    *next++ = 2.0 / sqrt(1.0 + fabsf(series->count));
    while (next < work->scale_inputs + SCALE_INPUTS + DN_MAX_LANES)
        *next++ = 0.0;
    const dn_kalman *filter = &self->ranges[work->forecast.range].log_scale;
    const double logarithm = dn_kalman_kernels_active()->predict(filter, work->scale_inputs);
    work->forecast.scale =
        fmin(unit * sqrt(ahead) * exp(dn_within(logarithm, -8.0, 8.0)), DN_RAW_LIMIT);
}

static void predict(const dn_forecaster *self, const dn_series *series, const dn_series_row *row,
                    size_t range, working *work) {
    const double ahead = (double)row->step - series->step;
    const double vote = dn_series_candidates(series, self->seasons, row->step, work->candidates);
    work->forecast = (dn_forecast){dn_within(vote, -DN_RAW_LIMIT, DN_RAW_LIMIT), 0.0, range};
    if (!((work->unit = unit_of(self, series)) > 0.0)) return;
    predict_mean(self, series, row, vote, work);
    predict_scale(self, series, ahead, work);
}

dn_forecast dn_forecaster_predict(const dn_forecaster *self, const dn_series *series,
                                  const dn_series_row *row) {
    size_t range = dn_range_of((double)row->step - series->step);
    while (range && self->ranges[range].ladder.count < TRAINED_ROWS)
        range--;
    working work;
    predict(self, series, row, range, &work);
    return work.forecast;
}

/* Large series weigh more, as they do in the RMSE. */
static void fit(dn_forecaster *self, working *work, double target) {
    const double scale = work->forecast.scale, relative = scale / work->unit;
    if (!(scale > 0.0)) return;
    dn_range_model *range = &self->ranges[work->forecast.range];
    const dn_kalman_kernels *kalman = dn_kalman_kernels_active();
    const double error = dn_within((target - work->forecast.value) / scale, -1e4, 1e4);
    dn_smooth(&range->usual_scale, scale,
              1.0 / fmin((double)range->ladder.count + 1.0, USUAL_ROWS));
    dn_smooth(&range->bias, dn_within(error, -HUBER_BEND, HUBER_BEND), 1.0 / BIAS_ROWS);
    dn_ladder_update(&range->ladder, error, LADDER_ROWS);
    kalman->learn(&range->log_scale, work->scale_inputs,
                  dn_within(fabs(error), 0.0, MOST_RATIO) - 1.0, SCALE_NOISE, SCALE_DRIFT);
    const double weight = dn_within(scale / range->usual_scale, 1.0 / MOST_WEIGHT, MOST_WEIGHT);
    /* Series that all err one way at once are one piece of evidence, not many. */
    const double noise = (MEAN_NOISE + 0.5 * BIAS_ROWS * range->bias * range->bias) * relative *
                         relative * fmax(1.0, fabs(error) / HUBER_BEND) / weight;
    kalman->learn(&range->mean, work->mean_inputs, error * relative, noise, MEAN_DRIFT);
}

void dn_forecaster_learn(dn_forecaster *self, dn_series_pair *pair, const dn_series_row *row,
                         double target, double reach) {
    dn_series *series = &pair->now;
    working work;
    double value = target, error = FIRST_ERROR * value, scale = 0.0;
    if (series->count) {
        const double ahead = (double)row->step - series->step;
        predict(self, series, row, dn_range_of(ahead), &work);
        const double expected = work.forecast.value;
        const double limit =
            OUTLIER_RATIO * sqrt(ahead) * fabsf(series->largest_error) + fabsf(series->size);
        if (series->count >= YOUNG_TARGETS && limit > 0.0)
            value = dn_within(value, expected - limit, expected + limit);
        error = value - expected, scale = work.forecast.scale;
        fit(self, &work, value);
    }
    const double age = (double)row->step - pair->earlier.step;
    if (pair->earlier.count && pair->earlier.step < series->step) {
        working earlier;
        predict(self, &pair->earlier, row, dn_range_of(age), &earlier);
        fit(self, &earlier, value);
    }

    for (size_t i = 0; i < DN_COVARIATES; i++)
        if (!isnan(row->numbers[i]))
            dn_smooth(&series->covariates[i], row->numbers[i],
                      series->count ? COVARIATE_RATE : 1.0);
    dn_series_add(series, self->seasons, row->step, value, work.candidates, error, scale);
    if (age >= reach || pair->earlier.count < 3.0f) pair->earlier = *series;
}

void dn_forecaster_serialise(dn_forecaster *self, dn_state *state) {
    dn_seasons_serialise(self->seasons, state);
    for (dn_range_model *range = self->ranges; range < self->ranges + DN_RANGES; range++) {
        dn_kalman_serialise(&range->mean, "mean", state);
        dn_kalman_serialise(&range->log_scale, "log_scale", state);
        dn_ladder_serialise(&range->ladder, state);
        dn_state_within(state, "bias", &range->bias, 1, -10.0f, 10.0f);
        dn_state_within(state, "usual_scale", &range->usual_scale, 1, 0.0f, 1e38f);
    }
}
