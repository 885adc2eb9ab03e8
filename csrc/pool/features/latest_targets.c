/* Inputs for a stream that is a series: the latest targets, their recent means, and the time of day
 * as sines and cosines. They are taken when the row comes, so a late target never sees itself.
 *
 * The latest target is also an output for the combiner, and the linear member's baseline.
 *
 * Useless inputs would only add noise to the networks and trees. So those made from targets are
 * missing unless one of them has lately been correlated with the target. */
#include "pool/targets.h"

#define DAY_SECONDS 86400.0
/* Members remember a few thousand rows. Past this lag they would extrapolate a short arc of the
 * day. */
#define MOST_WAVES_LAG 1000.0f
#define CORRELATION_ROWS 1000.0f
#define LEAST_CORRELATION 0.08f
#define SIGNIFICANCE 2.5f /* standard errors above that switch the inputs on */
#define TURN 6.2831853f

enum { LAGS = 3, MEANS = 2, HARMONICS = 3, FROM_TARGETS = LAGS + MEANS };
static const double MEAN_ROWS[MEANS] = {8.0, 64.0};

typedef struct latest_targets {
    dn_part part;
    double values[FROM_TARGETS]; /* the lags, newest first, then the means; in the user's units */
    size_t count;                /* of targets since the scaling last restarted, up to 64 */
    size_t restarts;

    /* Recent means of each value times the row's target, and of the squares; scaled. */
    float products[FROM_TARGETS], squares[FROM_TARGETS], target_square;
    bool in_use;
} latest_targets;

static bool init(dn_part *part) {
    part->columns = 1;
    part->row_floats = FROM_TARGETS;
    part->viewed_inputs = part->most_inputs = FROM_TARGETS + 2 * HARMONICS;
    part->is_baseline = true;
    return true;
}

/* A time stamp gives tokens, so only a row with fields can have one. */
static size_t count_inputs(const dn_part *part, dn_shape shape) {
    return shape.fields ? part->most_inputs : FROM_TARGETS;
}

static void add_waves(const dn_part *part, const dn_pass *pass) {
    const double days = pass->row->time / DAY_SECONDS;
    if (!isfinite(days) || part->inputs == FROM_TARGETS) return;
    const float angle = TURN * (float)(days - floor(days));
    const float first_sine = sinf(angle), first_cosine = cosf(angle);
    float sine = first_sine, cosine = first_cosine;
    for (size_t id = FROM_TARGETS; id < part->most_inputs; id += 2) {
        /* Away from 0, or where all rows come at one time of day the scaler would magnify rounding.
         */
        dn_set_input(part, pass->row, id, 2.0f + sine);
        dn_set_input(part, pass->row, id + 1, 2.0f + cosine);
        const float next_sine = sine * first_cosine + cosine * first_sine;
        cosine = cosine * first_cosine - sine * first_sine;
        sine = next_sine;
    }
}

static void extract(const dn_part *part, const dn_pass *pass, void *workspace) {
    (void)workspace;
    const latest_targets *self = (const latest_targets *)part;
    const dn_scaling scaling = pass->scaling;
    if (part->pool->lag < MOST_WAVES_LAG) add_waves(part, pass);
    float *u = dn_row_cache(part, pass->row);
    for (size_t i = 0; i < FROM_TARGETS; i++)
        u[i] = dn_compressed(dn_standardised(scaling, self->values[i]), scaling.bend);
    /* A row has no columns before the first target. */
    if (part->pool->learner.classes) dn_columns(part, pass->row)[0] = u[0];
    if (!self->in_use) return;
    /* As differences, they keep their detail in a series that wanders far. */
    dn_set_input(part, pass->row, 0, u[0]);
    dn_set_input(part, pass->row, 1, u[0] - u[1]);
    dn_set_input(part, pass->row, 2, u[1] - u[2]);
    dn_set_input(part, pass->row, 3, u[0] - u[LAGS]);
    dn_set_input(part, pass->row, 4, u[LAGS + 1]);
}

static void remember(latest_targets *self, const dn_update *update) {
    if (self->restarts != update->restarts) self->count = 0;
    self->restarts = update->restarts;
    const double value = update->clipped;
    const double latest = update->level_shifting ? update->target.value : value;
    for (size_t lag = LAGS; lag--;)
        self->values[lag] = lag && self->count ? self->values[lag - 1] : latest;
    self->count = dn_min(self->count + 1, (size_t)MEAN_ROWS[MEANS - 1]);
    for (size_t i = 0; i < MEANS; i++) {
        const double rate = 1.0 / fmin((double)self->count, MEAN_ROWS[i]);
        double *mean = &self->values[LAGS + i];
        *mean = self->count > 1 ? *mean + rate * (value - *mean) : value;
        if (fabs(*mean) < 1e-100) *mean = 0.0;
    }
}

/* Under a default label, reports are not a fair sample of the targets, but learned rows are. */
static void report(dn_part *part, const dn_pass *pass, const dn_update *update) {
    (void)pass;
    if (!part->pool->learner.timeout) remember((latest_targets *)part, update);
}

static void learn(dn_part *part, const dn_pass *pass, const dn_update *update, void *workspace) {
    (void)workspace;
    latest_targets *self = (latest_targets *)part;
    if (part->pool->learner.timeout) remember(self, update);
    const float *cache = dn_row_cache(part, pass->row);
    const float rows = fminf((float)part->pool->updates + 1.0f, CORRELATION_ROWS);
    const float target = dn_clipped(update->outcome.value, DN_HUBER_BEND);
    const float least =
        LEAST_CORRELATION + (self->in_use ? 0.5f : 1.0f) * SIGNIFICANCE / sqrtf(rows);
    dn_follow(&self->target_square, target * target, 1.0f / rows);
    self->in_use = false;
    for (size_t i = 0; i < FROM_TARGETS; i++) {
        const float value = dn_clipped(cache[i], DN_HUBER_BEND);
        dn_follow(&self->products[i], value * target, 1.0f / rows);
        dn_follow(&self->squares[i], value * value, 1.0f / rows);
        self->in_use |= self->products[i] * self->products[i] >
                        least * least * self->squares[i] * self->target_square;
    }
}

static void serialise(dn_part *part, dn_state *state) {
    latest_targets *self = (latest_targets *)part;
    dn_state_doubles(state, "values", self->values, FROM_TARGETS);
    for (size_t i = 0; i < FROM_TARGETS; i++)
        dn_state_require(state, fabs(self->values[i]) <= 8.0 * DN_RAW_LIMIT);
    dn_state_count(state, "count", &self->count, (size_t)MEAN_ROWS[MEANS - 1]);
    dn_state_count(state, "restarts", &self->restarts, SIZE_MAX);
    dn_state_within(state, "products", self->products, FROM_TARGETS, -1e3f, 1e3f);
    dn_state_within(state, "squares", self->squares, FROM_TARGETS, 0.0f, 1e3f);
    dn_state_within(state, "squares", &self->target_square, 1, 0.0f, 1e3f);
    dn_state_bool(state, "in_use", &self->in_use);
}

const dn_feature_kind dn_latest_targets = {
    .part = {.name = "latest_targets",
             .tasks = 1 << DN_REGRESS,
             .size = sizeof(latest_targets),
             .init = init,
             .count_inputs = count_inputs,
             .serialise = serialise},
    .extract = extract,
    .learn = learn,
    .report = report,
};
