/* Inputs for a stream that is a series: the latest targets, their recent means, and the time of day
 * as waves. They are taken when the row comes, so a late target never sees itself.
 *
 * Useless inputs would only add noise to the networks and trees. So those made from targets are
 * missing unless one of them has lately been correlated with the target. */
#include "pool/regression/members.h"

#define DAY_SECONDS 86400.0
#define CORRELATION_ROWS 1000.0f
#define LEAST_CORRELATION 0.08f
#define SIGNIFICANCE 2.5f /* standard errors above that switch the inputs on */
#define TURN 6.2831853f

enum { LAGS = 3, MEANS = 2, HARMONICS = 3, FROM_TARGETS = LAGS + MEANS };
static const double MEAN_ROWS[MEANS] = {8.0, 64.0};

typedef struct history {
    dn_member member;
    const dn_member *targets;
    double values[FROM_TARGETS]; /* the lags, newest first, then the means; in the user's units */
    size_t count;                /* of targets since the scaling last restarted, up to 64 */
    size_t restarts;

    /* Recent means of each value times the row's target, and of the squares; scaled. */
    float products[FROM_TARGETS], squares[FROM_TARGETS], target_square;
    bool in_use;
} history;

static bool init(dn_member *member) {
    member->columns = 1;
    member->cache.per_row = FROM_TARGETS;
    member->derived_ids = FROM_TARGETS + 2 * HARMONICS;
    return dn_pool_uses(member->pool, DN_POOL_HISTORY);
}

/* A time stamp gives tokens, so only a row with fields can have one. */
static bool derives(const dn_member *member, dn_shape shape, size_t id) {
    (void)member;
    return id < FROM_TARGETS || shape.fields;
}

static void grow(dn_member *member, dn_shape before, dn_shape after) {
    (void)before, (void)after;
    ((history *)member)->targets = dn_pool_member(member->pool, &dn_targets);
}

static void derive_waves(const dn_member *member, const dn_pass *pass) {
    const double days = pass->row->time / DAY_SECONDS;
    if (!isfinite(days)) return;
    const float angle = TURN * (float)(days - floor(days));
    const float first_sine = sinf(angle), first_cosine = cosf(angle);
    float sine = first_sine, cosine = first_cosine;
    for (size_t id = FROM_TARGETS; id < member->derived_ids; id += 2) {
        /* Rounding noise would be scaled up to a signal where all rows come at one time of day. */
        dn_derive(member, pass, id, 2.0f + sine);
        dn_derive(member, pass, id + 1, 2.0f + cosine);
        const float next_sine = sine * first_cosine + cosine * first_sine;
        cosine = cosine * first_cosine - sine * first_sine;
        sine = next_sine;
    }
}

static void prepare(const dn_member *member, const dn_pass *pass, void *workspace) {
    (void)workspace;
    const history *self = (const history *)member;
    const dn_scaling scaling = dn_targets_scaling(self->targets, pass->row);
    derive_waves(member, pass);
    float *u = dn_row_cache(member, pass->row);
    for (size_t i = 0; i < FROM_TARGETS; i++)
        u[i] = dn_compressed(dn_standardised(scaling, self->values[i]), scaling.bend);
    /* A row has no columns before the first target. */
    if (member->pool->learner.classes) dn_columns(member, pass->row)[0] = u[0];
    if (!self->in_use) return;
    /* As differences, they keep their detail in a series that wanders far. */
    dn_derive(member, pass, 0, u[0]);
    dn_derive(member, pass, 1, u[0] - u[1]);
    dn_derive(member, pass, 2, u[1] - u[2]);
    dn_derive(member, pass, 3, u[0] - u[LAGS]);
    dn_derive(member, pass, 4, u[LAGS + 1]);
}

static void report(dn_member *member, const dn_row *row, dn_target target) {
    history *self = (history *)member;
    const double value = dn_targets_tamed(self->targets, row, target.value);
    if (self->restarts != dn_targets_restarts(self->targets)) self->count = 0;
    self->restarts = dn_targets_restarts(self->targets);
    const double latest = dn_targets_have_jumped(self->targets) ? target.value : value;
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

static void learn(dn_member *member, const dn_pass *pass, const dn_update *update,
                  void *workspace) {
    (void)workspace;
    history *self = (history *)member;
    const float *cache = dn_row_cache(member, pass->row);
    const float rows = fminf((float)member->pool->updates + 1.0f, CORRELATION_ROWS);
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

static void serialise(dn_member *member, dn_state *state) {
    history *self = (history *)member;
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

const dn_member_kind dn_history = {
    .name = "history",
    .tasks = 1 << DN_REGRESS,
    .size = sizeof(history),
    .init = init,
    .derives = derives,
    .grow = grow,
    .prepare = prepare,
    .report = report,
    .learn = learn,
    .serialise = serialise,
};
