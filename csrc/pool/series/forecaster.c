#include "pool/series/forecaster.h"

#include <math.h>

#include "model/row.h"

#define MEAN_PRIOR 0.0015
#define MEAN_DRIFT 3e-8
#define MEAN_NOISE 2.0 /* in squared scales */
#define SCALE_PRIOR 0.1
#define SCALE_DRIFT 1e-6
#define SCALE_NOISE 2.0
#define MOST_RATIO 6.0 /* an error pulls on the scale no harder than one of this many scales */
#define MOST_INPUT 100.0f
#define HUBER_BEND 3.0 /* in the forecast's noise; larger errors pull no harder on the mean */
#define BIAS_ROWS 64.0
#define MOST_WEIGHT 20.0
#define OUTLIER_RATIO 4.0 /* times the largest recent error */
#define COVARIATE_RATE 0.6
#define USUAL_ROWS 5000.0
#define LADDER_ROWS 1000.0f

/* A fit costs ten times a forecast. So after its first fits, a range takes ever fewer targets. */
#define FIRST_FITS 750.0
#define LEAST_FITTED_SHARE 0.0625

enum { TRAINED_ROWS = 30, YOUNG_TARGETS = 8 };
enum { CONSTANT = 4 * DN_METHODS, TO_MEAN, PEERS_EXCESS, PEERS_SURPRISE, COVARIATES };
enum { MEAN_INPUTS = COVARIATES + DN_COVARIATES, SCALE_INPUTS = 8 };

/* One forecast, with all that learning from it needs. */
typedef struct working {
    dn_candidates candidates;
    _Alignas(64) double mean_inputs[MEAN_INPUTS], scale_inputs[SCALE_INPUTS];
    double ahead; /* in steps */
    double unit;  /* the series' recent error */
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

/* The small terms keep it above 0 for a series that has hardly varied of late. */
static double unit_of(const dn_forecaster *self, const dn_series *series) {
    return fabs(series->errors[1] + 0.2 * series->errors[3] + 0.02 * series->largest_error) +
           1e-5 * fabsf(series->size) + 1e-4 * self->usual_unit;
}

static void begin(const dn_forecaster *self, const dn_series *series, int64_t step, working *work) {
    dn_series_candidates(series, self->seasons, step, &work->candidates);
    work->ahead = (double)step - series->step;
    work->unit = unit_of(self, series);
}

static double predict_mean(const dn_forecaster *self, const dn_kalman *filter,
                           const dn_series *series, const dn_series_row *row, working *work) {
    const float vote = work->candidates.vote, per_unit = (float)(1.0 / (work->unit + 1e-36));
    double excess, surprise;
    dn_series_peers(series, self->seasons, &excess, &surprise);
    float inputs[MEAN_INPUTS];
    for (size_t i = 0; i < DN_METHODS; i++)
        quad_store(inputs + 4 * i, (work->candidates.forecasts[i] - vote) * per_unit);
    inputs[CONSTANT] = 1.0f;
    inputs[TO_MEAN] = (series->mean - vote) * per_unit;
    inputs[PEERS_EXCESS] = (float)excess * per_unit;
    inputs[PEERS_SURPRISE] = (float)surprise;
    for (size_t i = 0; i < DN_COVARIATES; i++) {
        const float change = (row->numbers[i] - series->covariates[i]) * row->factors[i];
        inputs[COVARIATES + i] = isnan(change) ? 0.0f : 3.0f * dn_clipped(change, 8.0f);
    }
    const quad least = quad_splat(-MOST_INPUT);
    for (float *at = inputs; at < inputs + MEAN_INPUTS; at += 4)
        quad_store(at, -quad_max(-quad_max(quad_load(at), least), least));
    for (size_t i = 0; i < MEAN_INPUTS; i++)
        work->mean_inputs[i] = inputs[i];
    const double correction = dn_kalman_kernels_active()->predict(filter, work->mean_inputs);
    return dn_within(vote + work->unit * correction, -DN_RAW_LIMIT, DN_RAW_LIMIT);
}

static double log_ratio(double size, double other) {
    return logf((float)dn_within(size / other, 1e-6, 1e6));
}

/* Where nothing else is known, the error grows as that of a random walk. */
static double predict_scale(const dn_kalman *filter, const dn_series *series, dn_forecast forecast,
                            working *work) {
    const double unit = work->unit, usual = fabsf(series->size) + unit;
    const double farthest = (double)(1 << forecast.range), ahead = work->ahead;
    double *next = work->scale_inputs;
    *next++ = 2.0;
    *next++ =
        log_ratio(forecast.range + 1 < DN_RANGES && ahead > farthest ? farthest : ahead, farthest);
    *next++ = log_ratio(series->errors[0] + 0.1 * unit, unit);
    *next++ = log_ratio(series->errors[3] + 0.1 * unit, unit);
    *next++ = log_ratio(fabs(forecast.value) + unit, usual);
    *next++ = log_ratio(fabsf(series->levels[1]) + unit, usual);
    *next++ = log_ratio(usual, 8.0 * unit);
    *next++ = 2.0 / sqrt(1.0 + fabsf(series->count));
    const double logarithm = dn_kalman_kernels_active()->predict(filter, work->scale_inputs);
    return dn_within(unit * sqrt(ahead) * expf(dn_clipped((float)logarithm, 8.0f)), 0.0,
                     DN_RAW_LIMIT);
}

static dn_forecast predict(const dn_forecaster *self, const dn_series *series,
                           const dn_series_row *row, size_t range, working *work) {
    const dn_range_model *model = &self->ranges[range];
    dn_forecast forecast = {predict_mean(self, &model->mean, series, row, work), 0.0, 0.0, range};
    forecast.scale = predict_scale(&model->log_scale, series, forecast, work);
    const double spikes = series->largest_error / HUBER_BEND - fabsf(series->size);
    forecast.noise = dn_within(spikes, forecast.scale, DN_RAW_LIMIT);
    return forecast;
}

dn_forecast dn_forecaster_predict(const dn_forecaster *self, const dn_series *series,
                                  const dn_series_row *row) {
    working work;
    begin(self, series, row->step, &work);
    size_t range = dn_range_of(work.ahead);
    while (range && self->ranges[range].ladder.count < TRAINED_ROWS)
        range--;
    return predict(self, series, row, range, &work);
}

/* Large series are sampled more and weigh more, as they do in the RMSE. The quantiles must hold for
 * all series, so their sample takes all alike. */
static void fit(dn_forecaster *self, const dn_series *series, const dn_series_row *row,
                double target) {
    const size_t index = dn_range_of((double)row->step - series->step);
    dn_range_model *range = &self->ranges[index];
    const double unit = unit_of(self, series), fits = (double)range->ladder.count + 1.0;
    if (!(unit > 0.0)) return;
    const double rate = dn_within(1.0 / fits, 1.0 / USUAL_ROWS, 1.0);
    if (!index || !self->usual_unit) dn_smooth(&self->usual_unit, unit, rate);
    const double weight = dn_within(unit / self->usual_unit, 1.0 / MOST_WEIGHT, MOST_WEIGHT);
    const double share = dn_within(FIRST_FITS / fits, LEAST_FITTED_SHARE, 1.0);
    const double draw = dn_random_uniform(&self->random) / share;
    if (draw >= 1.0 && draw >= 2.0 * weight) return;

    working work;
    begin(self, series, row->step, &work);
    const dn_forecast forecast = predict(self, series, row, index, &work);
    const dn_kalman_kernels *kalman = dn_kalman_kernels_active();
    const double error = dn_within((target - forecast.value) / forecast.scale, -1e4, 1e4);
    const double relative = forecast.scale / unit;
    dn_smooth(&range->growth, relative, rate);
    dn_smooth(&range->bias, dn_within(error, -HUBER_BEND, HUBER_BEND), 1.0 / BIAS_ROWS);
    if (draw < 1.0) dn_ladder_update(&range->ladder, error, LADDER_ROWS);
    kalman->learn(&range->log_scale, work.scale_inputs, fmin(fabs(error), MOST_RATIO) - 1.0,
                  SCALE_NOISE, SCALE_DRIFT);
    /* Series that all err one way at once are one piece of evidence, not many. */
    const double noise = (MEAN_NOISE + 0.5 * BIAS_ROWS * range->bias * range->bias) * relative *
                         relative *
                         fmax(forecast.noise / forecast.scale, fabs(error) / HUBER_BEND) / weight;
    kalman->learn(&range->mean, work.mean_inputs, error * relative, noise, MEAN_DRIFT);
}

void dn_forecaster_learn(dn_forecaster *self, dn_series_pair *pair, const dn_series_row *row,
                         double target, double reach) {
    dn_series *series = &pair->now;
    const bool is_new = !series->count;
    if (is_new) series->size = fabsf(series->mean = (float)target);
    working work;
    begin(self, series, row->step, &work);
    const double limit =
        OUTLIER_RATIO * sqrt(work.ahead) * fabsf(series->largest_error) + fabsf(series->size);
    if (series->count >= YOUNG_TARGETS && limit > 0.0)
        target = dn_within(target, work.candidates.vote - limit, work.candidates.vote + limit);
    if (!is_new) fit(self, series, row, target);
    if (!is_new && pair->earlier.step < series->step) fit(self, &pair->earlier, row, target);

    for (size_t i = 0; i < DN_COVARIATES; i++)
        if (!isnan(row->numbers[i]))
            dn_smooth(&series->covariates[i], row->numbers[i], is_new ? 1.0 : COVARIATE_RATE);
    dn_series_add(series, self->seasons, &work.candidates, (float)target, work.unit);
    if ((double)row->step - pair->earlier.step >= reach || pair->earlier.count < 3.0f)
        pair->earlier = *series;
}

void dn_forecaster_serialise(dn_forecaster *self, dn_state *state) {
    dn_state_u64(state, "random", &self->random.state);
    dn_state_within(state, "usual_unit", &self->usual_unit, 1, 0.0f, 1e38f);
    dn_seasons_serialise(self->seasons, state);
    for (dn_range_model *range = self->ranges; range < self->ranges + DN_RANGES; range++) {
        dn_kalman_serialise(&range->mean, "mean", state);
        dn_kalman_serialise(&range->log_scale, "log_scale", state);
        dn_ladder_serialise(&range->ladder, state);
        dn_state_within(state, "bias", &range->bias, 1, -10.0f, 10.0f);
        dn_state_within(state, "growth", &range->growth, 1, 0.0f, 1e38f);
    }
}
