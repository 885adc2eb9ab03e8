/* A regressor's last stage: it blends the forecast of the row's series with the other parts'
 * answer.
 *
 * Those parts make more of a row's own features, but they know neither its series' size nor how far
 * ahead it lies. Their share is fitted by least squares to the rows that were served, separately
 * for each range of steps ahead and each group of rows. */
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "pool/assembly.h"
#include "pool/series/panel.h"

#define MEMORY_ROWS 3000.0f
#define ABSURD_SCALES 40.0 /* the further a difference lies beyond this, the less it counts */
#define MOST_SCALES 10.0   /* a row with a larger error or difference is scaled down to this */
#define LEAST_SERVED 0.05f /* the share of recent rows that a range needs for a fit of its own */
#define FAR_SCALES 3.0
#define MOST_NOISE 6.0 /* in scales, unless large errors are rare */

/* A row's case is its range, or else BEGUN: it is one step ahead, but another series' target for
 * that step is known, which helps the other parts. */
enum { BEGUN = DN_RANGES, CASES };
enum { RATIOS = 8, GROUPS = 3 * RATIOS };
/* The row's cache. The first three are in spreads, and NOISE is 0 without a forecast. */
enum { FORECAST, DIFFERENCE, NOISE, RANGE, GROUP, CACHED };
enum { PRODUCTS, SQUARES, SUMS };
static const double PRIOR_SQUARES[] = {3.0, 100.0, 1000.0}; /* a few rows at each distance */

typedef struct blend {
    dn_part part;
    dn_panel panel;
    dn_forecaster forecaster;
    float served[CASES];             /* each one's share of recent rows */
    float sums[CASES][GROUPS][SUMS]; /* decayed: the difference times the error, and its square */
} blend;

static bool init(dn_part *part) {
    dn_panel *panel = &((blend *)part)->panel;
    const dn_pool_settings *settings = &part->pool->settings;
    panel->entities = &settings->entities;
    panel->records.record_bytes = sizeof(dn_series_record);
    part->row_floats = CACHED;
    return !settings->max_bytes || settings->max_bytes >= DN_HISTORY_LEAST_BUDGET;
}

static bool is_needed(const dn_part *part, dn_shape shape) {
    (void)part;
    return shape.fields > 0;
}

static void move(dn_part *part, dn_shape shape, dn_storage *storage) {
    (void)shape;
    blend *self = (blend *)part;
    dn_forecaster_move(&self->forecaster, storage);
    self->panel.seasons = self->forecaster.seasons;
}

static size_t most_records(const dn_part *part, double budget) {
    const size_t fitting = dn_entity_table_fit(sizeof(dn_series_record), budget);
    return part->pool->settings.max_bytes ? fitting : DN_MOST_SERIES;
}

static void grow(dn_part *part, dn_shape before, dn_shape after) {
    (void)before, (void)after;
    blend *self = (blend *)part;
    dn_entity_table_limit(&self->panel.records, most_records(part, part->table_budget));
    dn_forecaster_start(&self->forecaster);
}

/* Rows are grouped by the ratio of the two expected errors, and by how far the answers differ.
 * Between rare large errors, a forecast's scale makes it look better than it is. */
static size_t group_of(double others_scale, dn_forecast forecast, double difference) {
    const double own = dn_within(forecast.noise / MOST_NOISE, forecast.scale, INFINITY);
    const size_t ratio =
        (size_t)dn_clamp(3.0f + 1.5f * log2f((float)(others_scale / own)), 0.0f, RATIOS - 1);
    const double scales = fabs(difference) / forecast.noise;
    return ratio + RATIOS * (size_t)((scales > FAR_SCALES) + (scales > MOST_SCALES));
}

/* The other parts' share. Before there is evidence, they have none where they differ much. */
static double share_of(const blend *self, size_t range, size_t group) {
    static const double priors[GROUPS] = {1.0, 0.9, 0.6, 0.4, 0.2, 0.05};
    const float *sums = self->sums[range][group];
    const double prior = PRIOR_SQUARES[group / RATIOS];
    return dn_within((sums[PRODUCTS] + prior * priors[group]) / (sums[SQUARES] + prior), 0.0, 1.0);
}

static void predict(const dn_part *part, dn_pass *pass, double *prediction, void *workspace) {
    (void)workspace;
    const blend *self = (const blend *)part;
    dn_series_row row;
    const dn_series *series = dn_panel_find(&self->panel, &part->pool->learner, pass->row, &row);
    if (!series || !(pass->scaling.spread > 0.0)) return;
    const dn_forecast forecast = dn_forecaster_predict(&self->forecaster, series, &row);
    if (!(forecast.scale > 0.0)) return;
    size_t range = dn_range_of((double)row.step - series->step);
    if (!range && row.is_begun) range = BEGUN;
    const double difference = prediction[DN_PREDICTED_VALUE] - forecast.value;
    double others_scale = prediction[DN_PREDICTED_SCALE];
    const size_t group = group_of(others_scale, forecast, difference);
    double share = share_of(self, range, group);

    float *cache = dn_row_cache(part, pass->row);
    const double spread = pass->scaling.spread;
    cache[FORECAST] =
        dn_clipped((float)((forecast.value - pass->scaling.centre) / spread), DN_CACHE_LIMIT);
    cache[DIFFERENCE] = dn_clipped((float)(difference / spread), DN_CACHE_LIMIT);
    cache[NOISE] = (float)dn_within(forecast.noise / spread, 1e-30, DN_CACHE_LIMIT);
    cache[RANGE] = (float)range, cache[GROUP] = (float)group;

    /* The other parts answer as if the row came next. In a case that is rarely served, they count
     * only if they are far better at one step, and less as the series' own error grows. */
    if (self->served[range] < LEAST_SERVED) {
        const dn_range_model *models = self->forecaster.ranges;
        const double kept = dn_within(models[0].growth / models[forecast.range].growth, 1e-3, 1.0);
        const double next = share_of(self, 0, group_of(others_scale / kept, forecast, difference));
        share = fmax(2.0 * next - 1.0, 0.0) * kept * kept;
        others_scale = forecast.scale;
        ((dn_row *)pass->row)->ladder = &models[forecast.range].ladder;
    }
    const double absurdity = fabs(difference) / (ABSURD_SCALES * forecast.noise);
    if (absurdity > 1.0) share /= absurdity * absurdity;
    const double least = pass->is_signed ? -DN_RAW_LIMIT : 0.0;
    prediction[DN_PREDICTED_VALUE] =
        dn_within(forecast.value + share * difference, least, DN_RAW_LIMIT);
    prediction[DN_PREDICTED_SCALE] =
        dn_within(forecast.scale * pow(others_scale / forecast.scale, share), 0.0, DN_RAW_LIMIT);
}

/* How many steps ahead to practise. It varies, so that it keeps in step with no season. */
static double reach_of(const blend *self, const dn_series_pair *series) {
    const double horizon = self->part.pool->settings.horizon, step = self->panel.step;
    const uint64_t draw =
        dn_scramble((uint64_t)(int64_t)series->earlier.step +
                    (uint64_t)(int64_t)dn_within(series->earlier.mean * 1e3, -1e15, 1e15));
    double reach =
        horizon ? horizon / step : (step < 86400.0 ? 24.0 : 12.0) * (draw >> 61 ? 1.0 : 6.0);
    for (size_t range = 0; range < DN_RANGES; range++)
        if (self->served[range] >= LEAST_SERVED && reach < 1 << range) reach = 1 << range;
    return reach * (1.0 + (double)(draw % 256) / 512.0);
}

/* Under a default label, the reported targets are only a biased part of each series. */
static void report(dn_part *part, const dn_pass *pass, const dn_update *update) {
    blend *self = (blend *)part;
    const dn_learner *learner = &part->pool->learner;
    dn_series_row row;
    dn_series_pair *series =
        learner->timeout ? NULL : dn_panel_enter(&self->panel, learner, pass->row, &row);
    if (series)
        dn_forecaster_learn(&self->forecaster, series, &row, update->target.value,
                            reach_of(self, series));
}

static void learn(dn_part *part, const dn_pass *pass, const dn_update *update, void *workspace) {
    (void)workspace;
    blend *self = (blend *)part;
    const float *cache = dn_row_cache(part, pass->row);
    if (!(cache[NOISE] > 0.0f && pass->scaling.spread > 0.0)) return;
    const size_t range = (size_t)dn_within(cache[RANGE], 0.0, CASES - 1);
    const float rows = dn_at_most((float)part->pool->updates + 100.0f, MEMORY_ROWS);
    for (size_t i = 0; i < CASES; i++)
        dn_follow(&self->served[i], i == range, 1.0f / rows);

    const double error =
        (update->target.value - pass->scaling.centre) / pass->scaling.spread - cache[FORECAST];
    if (fabsf(cache[DIFFERENCE]) > ABSURD_SCALES * cache[NOISE]) return;
    const double larger = dn_within(fabs(error), fabsf(cache[DIFFERENCE]), INFINITY);
    const double unit = dn_within(larger / MOST_SCALES, cache[NOISE], INFINITY);
    const double difference = cache[DIFFERENCE] / unit, weight = dn_at_most(update->weight, 10.0f);
    float *sums = self->sums[range][(size_t)dn_within(cache[GROUP], 0.0, GROUPS - 1)];
    const double memory = 0.25 * rows;
    dn_smooth(&sums[PRODUCTS], memory * weight * difference * error / unit, 1.0 / memory);
    dn_smooth(&sums[SQUARES], memory * weight * difference * difference, 1.0 / memory);
}

static void serialise(dn_part *part, dn_state *state) {
    blend *self = (blend *)part;
    dn_panel_serialise(&self->panel, state);
    dn_state_within(state, "served", self->served, CASES, 0.0f, 1.0f);
    dn_state_floats(state, "blend", (float *)self->sums, CASES * GROUPS * SUMS);
    dn_state_enter(state, "forecaster");
    if (self->panel.generation) dn_forecaster_serialise(&self->forecaster, state);
    dn_state_leave(state);
}

static double most_bytes(const dn_part *part, dn_shape shape, double budget) {
    (void)shape;
    return dn_entity_table_bytes(sizeof(dn_series_record), most_records(part, budget));
}

static double held_bytes(const dn_part *part) {
    return dn_entity_table_bytes(sizeof(dn_series_record), ((blend *)part)->panel.records.count);
}

static void forget(dn_part *part, uint64_t hash) {
    dn_panel_forget(&((blend *)part)->panel, hash);
}

static void release(dn_part *part) {
    dn_entity_table_release(&((blend *)part)->panel.records);
}

static const dn_table_calls table = {.share = 0.3,
                                     .most_bytes = most_bytes,
                                     .held_bytes = held_bytes,
                                     .forget = forget,
                                     .release = release};

const dn_output_kind dn_series_blend = {
    .part = {.name = "series",
             .tasks = 1 << DN_REGRESS,
             .size = sizeof(blend),
             .init = init,
             .is_needed = is_needed,
             .move = move,
             .grow = grow,
             .serialise = serialise,
             .table = &table},
    .predict = predict,
    .learn = learn,
    .report = report,
};

/* By name, since each module of the binding has its own copy of the kinds. */
const dn_panel *dn_pool_panel(const dn_learner *learner) {
    for (dn_part *const *part = ((const dn_pool *)learner)->parts; *part; part++)
        if (!strcmp((*part)->kind->name, dn_series_blend.part.name))
            return &((const blend *)*part)->panel;
    return NULL;
}
