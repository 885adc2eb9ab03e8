/* The centre, spread and bend come from running moments with a memory of 2,000 rows, or of five
 * times the lag, since a row is learned in the scaling that it had when it came. Two rules protect
 * them.
 *
 * Outliers: a target far from the centre is clipped to within twice the largest recent error of its
 * prediction. So one wild value does little, while a heavy tail raises that limit each time. The
 * first targets have no limit, and one that dwarfs all the others is taken out again afterwards.
 * Where most targets are 0, rare amounts make up the mean. Clipping them lowers the predictions,
 * and their sudden errors raise them. So the predictions are brought to the targets' long-run mean.
 *
 * Restarts: the moments would take tens of thousands of rows to follow a change of level or unit.
 * So they start afresh after a run of outliers, or of steps far smaller than usual. */
#include "pool/targets.h"

#include <string.h>

#define MEMORY_ROWS 2000
#define MEMORY_LAGS 5.0
#define MOST_MEMORY_ROWS 100000000
/* Of the present spread to a late row's. It is less for a new model, whose outputs were poor too.
 */
#define OUTDATED_RATIO 4.0
#define NEW_OUTDATED_RATIO 1.2
#define BEND_PER_SKEW 0.15
#define MOST_BEND 0.4f
#define LEAST_SPREAD 1e-35 /* a float must hold it */

#define YOUNG_ROWS 16
#define YOUNG_SPREADS 2.0f
#define FIRST_MISS 4.0f
#define LEAST_MISS 1e-5f
#define MISS_MEMORY_ROWS 1500.0f

/* Targets this far out raise the clipping limit only if more than about 1 in 150 is. */
#define EXTREME_SPREADS 100.0f
#define EXTREME_GROWTH 1.1f

#define AMOUNT_GROWTH 4.0  /* an amount may be this many times the largest so far */
#define AMOUNT_FADING 0.99 /* per amount */
#define AMOUNTS 150.0      /* the long run holds this many, or at most this many rows: */
#define AMOUNT_ROWS 30000.0
#define LEAST_FACTOR 0.5
#define MOSTLY_ZERO 0.8f
#define DWARFING_RATIO 100.0 /* in spreads of the other targets */

#define FAR_SPREADS 4.0f
#define SMALL_STEP_RATIO 4.0 /* a step is small if it is this many times shorter than usual */
#define SHRUNK_RATIO 12.0    /* and their spread this many, if the unit has changed */
#define STEP_ROWS 256
/* To cause a restart, a run must be twice as long as recent runs that ended by themselves, such as
 * a solar panel's nights. */
#define SHORTEST_RUN 16.0f
#define LONGEST_RUN 1024.0f
#define RUN_EASING_PER_ROW 0.002f

/* A row's cache must survive half precision. So it keeps the leading bits of the centre and the
 * spread as whole numbers of 11 bits each, and the count of restarts modulo 2,048. */
enum { PIECE_BITS = 11, PIECE_VALUES = 1 << PIECE_BITS, CENTRE_PIECES = 5, SPREAD_PIECES = 3 };
enum { CENTRE, SPREAD = CENTRE + CENTRE_PIECES, BEND = SPREAD + SPREAD_PIECES, RESTARTS, CACHED };
enum { MOST_RESTARTS = 1 << 20 };

typedef struct moments {
    size_t count; /* it stops at the memory */
    double mean, variance;
} moments;

typedef enum run_kind { ORDINARY, FAR, SMALL_STEPS } run_kind;

typedef struct targets {
    dn_part part;
    moments all;
    double skew;
    float worst_miss;   /* the largest recent error, in spreads */
    double first_miss;  /* the first change from a constant target, in the user's units */
    bool seen_negative; /* outliers aside */
    double farthest;    /* from the centre, among the first targets */
    float zero_share;
    double largest_amount;
    double mean_amount, mean_predicted; /* long-run; they differ only where most targets are 0 */

    double latest, usual_step;
    size_t run_kind;
    moments run;
    float run_needed;
    size_t restarts;
} targets;

static bool init(dn_part *part) {
    targets *self = (targets *)part;
    part->row_floats = CACHED;
    self->worst_miss = FIRST_MISS;
    self->run_needed = SHORTEST_RUN;
    return true;
}

static bool is_young(const targets *self) {
    return self->all.count < YOUNG_ROWS;
}

static dn_scaling present_scaling(const targets *self) {
    const double spread = sqrt(self->all.variance), count = (double)self->all.count;
    return (dn_scaling){
        .centre = self->all.mean,
        .spread = spread > LEAST_SPREAD ? spread : 0.0,
        .bend = dn_clipped((float)(BEND_PER_SKEW * self->skew * count / (count + 50.0)), MOST_BEND),
    };
}

static void split(double value, float *pieces, int count) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    for (int i = 0; i < count; i++, bits <<= PIECE_BITS)
        pieces[i] = (float)(int32_t)(bits >> (64 - PIECE_BITS));
}

static double joined(const float *pieces, int count) {
    uint64_t bits = 0;
    for (int i = 0; i < count; i++)
        bits |= (uint64_t)(int32_t)dn_clipped(pieces[i], PIECE_VALUES)
                << (64 - PIECE_BITS * (i + 1));
    double value;
    memcpy(&value, &bits, sizeof value);
    return fabs(value) <= 8.0 * DN_RAW_LIMIT ? value : 0.0;
}

void dn_targets_capture(const dn_part *part, const dn_row *row) {
    const targets *self = (const targets *)part;
    const dn_scaling scaling = present_scaling(self);
    float *cache = dn_row_cache(part, row);
    split(scaling.centre, cache + CENTRE, CENTRE_PIECES);
    split(scaling.spread, cache + SPREAD, SPREAD_PIECES);
    cache[BEND] = fabsf(scaling.bend) > 1e-6f ? scaling.bend : 0.0f;
    cache[RESTARTS] = (float)(self->restarts % PIECE_VALUES);
}

dn_scaling dn_targets_scaling(const dn_part *part, const dn_row *row) {
    const float *cache = dn_row_cache(part, row);
    return (dn_scaling){joined(cache + CENTRE, CENTRE_PIECES),
                        joined(cache + SPREAD, SPREAD_PIECES), dn_clipped(cache[BEND], MOST_BEND)};
}

static bool has_restarted_since(const targets *self, const dn_row *row) {
    return dn_row_cache(&self->part, row)[RESTARTS] != (float)(self->restarts % PIECE_VALUES);
}

bool dn_targets_drop_outdated(const dn_part *part, const dn_row *row) {
    const targets *self = (const targets *)part;
    const bool is_new = (float)part->pool->updates < 2.0f * part->pool->lag;
    float *pieces = dn_row_cache(part, row) + SPREAD;
    const double limit =
        (is_new ? NEW_OUTDATED_RATIO : OUTDATED_RATIO) * joined(pieces, SPREAD_PIECES);
    if (has_restarted_since(self, row) || self->all.variance <= limit * limit) return false;
    split(0.0, pieces, SPREAD_PIECES);
    return true;
}

/* Counts, prices and durations are never predicted below 0. */
static double unadjusted(const targets *self, const dn_pass *pass) {
    const dn_scaling scaling = pass->scaling;
    const double value =
        scaling.spread > 0.0 ? scaling.centre + scaling.spread * pass->combined : self->all.mean;
    return dn_within(value, self->seen_negative ? -DN_RAW_LIMIT : 0.0, DN_RAW_LIMIT);
}

/* A shortfall is added, since the amounts that were clipped may have left no trace to scale up. */
double dn_targets_decode(const dn_part *part, dn_pass *pass) {
    const targets *self = (const targets *)part;
    const double value = unadjusted(self, pass),
                 shortfall = self->mean_amount - self->mean_predicted;
    pass->is_signed = self->seen_negative;
    if (shortfall >= 0.0 || pass->is_signed)
        return dn_within(value + shortfall, -DN_RAW_LIMIT, DN_RAW_LIMIT);
    return value * dn_within(self->mean_amount / self->mean_predicted, LEAST_FACTOR, 1.0);
}

/* A target after the check for outliers. */
typedef struct screened {
    double value;
    float z;    /* that value, standardised */
    float miss; /* its distance from the prediction, in spreads */
    bool clipped, far;
} screened;

static screened screen(const targets *self, const dn_pass *pass, double target) {
    const float predicted = pass->combined;
    dn_scaling scaling = pass->scaling;
    if (!(scaling.spread > 0.0) || has_restarted_since(self, pass->row)) {
        /* The row has waited through a restart, and its target may fit either scaling. */
        const dn_scaling present = present_scaling(self);
        if (!(scaling.spread > 0.0 && fabsf(dn_standardised(scaling, target) - predicted) <
                                          fabsf(dn_standardised(present, target) - predicted)))
            scaling = present;
    }
    if (!scaling.spread) { /* only constants so far: the second change may be twice the first */
        const double reach = self->all.count > 1 ? 2.0 * self->first_miss : INFINITY;
        return (screened){.value =
                              dn_within(target, scaling.centre - reach, scaling.centre + reach)};
    }
    const float z = dn_standardised(scaling, target), reach = 2.0f * self->worst_miss;
    if (is_young(self)) /* the spread may be far too small yet, and must be free to grow */
        return (screened){.value = target, .z = dn_clipped(z, YOUNG_SPREADS)};
    screened found = {target, z, fabsf(z - predicted), .far = fabsf(z) > FAR_SPREADS};
    if (found.far && (found.miss > reach || fabsf(z) == DN_STANDARD_LIMIT)) {
        /* Clip only towards the centre, or a wild prediction would confirm itself. */
        found.z = (float)dn_within(predicted + dn_clipped(z - predicted, reach),
                                   dn_at_most(z, 0.0f), dn_at_least(z, 0.0f));
        found.miss = fabsf(z) < EXTREME_SPREADS ? fabsf(found.z - predicted)
                                                : EXTREME_GROWTH * self->worst_miss;
        found.value =
            dn_within(scaling.centre + scaling.spread * found.z, -DN_RAW_LIMIT, DN_RAW_LIMIT);
        found.clipped = true;
    }
    return found;
}

void dn_targets_encode(const dn_part *part, const dn_pass *pass, dn_update *update) {
    const targets *self = (const targets *)part;
    const screened found = screen(self, pass, update->target.value);
    const dn_scaling scaling = pass->scaling.spread > 0.0 ? pass->scaling : present_scaling(self);
    update->outcome.value = dn_compressed(found.z, scaling.bend);
    update->clipped = found.value;
    update->level_shifting = self->run_kind == FAR && self->run.count > 2;
    update->restarts = self->restarts;
}

/* Adds a value to running moments, and returns its share of their weight. */
static double add(moments *sums, double value, float weight, double memory) {
    sums->count = dn_min(sums->count + 1, (size_t)dn_within(memory, MEMORY_ROWS, MOST_MEMORY_ROWS));
    const double share = weight / (weight + (double)(sums->count - 1)), offset = value - sums->mean;
    sums->mean += share * offset;
    sums->variance = (1.0 - share) * (sums->variance + share * offset * offset);
    if (sums->variance < LEAST_SPREAD * LEAST_SPREAD) sums->variance = 0.0;
    if (fabs(sums->mean) < 1e-100) sums->mean = 0.0;
    return share;
}

static void require_run(targets *self, float rows) {
    self->run_needed = (float)dn_within(rows, self->run_needed, LONGEST_RUN);
}

static void restart(targets *self) {
    if (self->restarts && self->all.count < MEMORY_ROWS / 2)
        require_run(self, 2.0f * self->run_needed);
    self->all = self->run;
    self->usual_step = sqrt(self->run.variance);
    self->first_miss = 0.0;
    self->farthest = self->run.mean;
    self->run_kind = ORDINARY;
    self->run = (moments){0};
    self->restarts = (self->restarts + 1) % MOST_RESTARTS;
}

/* Tracks runs of outliers or of small steps. Returns whether this target calls for a restart. */
static bool watch(targets *self, double target, screened found) {
    const double step = self->all.count ? fabs(target - self->latest) : 0.0;
    self->latest = target;
    run_kind kind = ORDINARY;
    if (found.far && (found.clipped || self->run_kind == FAR))
        kind = FAR;
    else if (SMALL_STEP_RATIO * step < self->usual_step)
        kind = SMALL_STEPS;
    if (kind != self->run_kind) {
        require_run(self, 2.0f * (float)self->run.count);
        self->run = (moments){0};
        self->run_kind = kind;
    }
    if (step > LEAST_SPREAD && kind != FAR && self->run.count < 4) {
        const bool clips = self->usual_step && !is_young(self);
        const double counted = clips ? fmin(step, 16.0 * self->usual_step) : step;
        const size_t rows = self->usual_step ? dn_min(self->all.count, STEP_ROWS) : 1;
        self->usual_step += (counted - self->usual_step) / (double)rows;
    }
    /* A repeat is no evidence of a smaller unit, or counts that are mostly 0 would restart. */
    if (kind == ORDINARY || (kind == SMALL_STEPS && !step)) return false;
    add(&self->run, target, 1.0f, MEMORY_ROWS);
    return (float)self->run.count >= self->run_needed &&
           (kind == FAR || SHRUNK_RATIO * sqrt(self->run.variance) < self->usual_step);
}

static void follow_amounts(targets *self, const dn_pass *pass, double target, double clipped) {
    const double rows = (double)self->part.pool->updates + 1.0, largest = self->largest_amount;
    dn_follow(&self->zero_share, target == 0.0, (float)(1.0 / dn_within(rows, 1.0, MEMORY_ROWS)));
    const double amount = dn_within(target, 0.0, AMOUNT_GROWTH * largest);
    const bool adjusts = self->zero_share > MOSTLY_ZERO;
    const double memory =
        fmax(MEMORY_LAGS * self->part.pool->lag,
             dn_within(AMOUNTS / (1.0 - self->zero_share), MEMORY_ROWS, AMOUNT_ROWS));
    const double rate = 1.0 / dn_within(rows / 2.0, 1.0, adjusts ? memory : MEMORY_ROWS);
    /* The tiny constant keeps the means out of the slow denormals. */
    const double said = unadjusted(self, pass) + 1e-100;
    const double actual = adjusts ? (amount && amount > clipped ? amount : clipped + 1e-100) : said;
    self->mean_amount += rate * (actual - self->mean_amount);
    self->mean_predicted += rate * (said - self->mean_predicted);
    if (target > LEAST_SPREAD)
        self->largest_amount = largest ? fmax(amount, AMOUNT_FADING * largest) : target;
}

/* Restarts from the other first targets, if one of them dwarfs those. */
static void review_first_targets(targets *self) {
    const double others = (double)self->all.count - 1.0, offset = self->farthest - self->all.mean;
    const double variance =
        (self->all.variance - offset * offset / others) * (others + 1.0) / others;
    if (!(offset * offset > DWARFING_RATIO * DWARFING_RATIO * fabs(variance))) return;
    const double mean = self->all.mean - offset / others;
    const bool is_constant = variance < 1e-14 * offset * offset; /* but for rounding */
    self->run =
        (moments){self->all.count, is_constant ? self->latest : mean, is_constant ? 0.0 : variance};
    self->mean_amount = self->mean_predicted = 0.0;
    if (self->farthest < 0.0) self->seen_negative = self->run.mean < 0.0;
    restart(self);
}

void dn_targets_learn(dn_part *part, const dn_pass *pass, const dn_update *update) {
    targets *self = (targets *)part;
    const double target = update->target.value;
    const screened found = screen(self, pass, target);
    self->seen_negative |= target < 0.0 && (found.value == target || self->run_kind == FAR);
    follow_amounts(self, pass, target, found.value);
    self->run_needed = dn_at_least(self->run_needed - RUN_EASING_PER_ROW, SHORTEST_RUN);
    if (watch(self, target, found)) {
        restart(self);
        return;
    }
    if (self->run_kind == FAR && self->run.count > 1) return; /* it may be the start of a change */

    if (!self->all.variance && self->all.count && target != self->all.mean) {
        self->first_miss = fabs(target - self->all.mean);
        self->all.count = dn_min(self->all.count, YOUNG_ROWS); /* constants say nothing of spread */
    }
    const bool was_young = is_young(self);
    const double share =
        add(&self->all, found.value, update->weight, MEMORY_LAGS * part->pool->lag);
    const double mean = self->all.mean;
    if (was_young &&
        (self->all.count == 1 || fabs(found.value - mean) > fabs(self->farthest - mean)))
        self->farthest = found.value;
    if (was_young && !is_young(self) && self->farthest != found.value) review_first_targets(self);
    self->skew += share * ((double)found.z * found.z * found.z - self->skew);
    self->skew = fabs(self->skew) > 1e-20 ? dn_within(self->skew, -10.0, 10.0) : 0.0;
    const float rows = dn_at_most(10.0f + 0.5f * (float)part->pool->updates, MISS_MEMORY_ROWS);
    self->worst_miss = dn_at_least(self->worst_miss * (1.0f - 1.0f / rows),
                                   (float)dn_within(found.miss, LEAST_MISS, DN_STANDARD_LIMIT));
}

static void serialise_value(dn_state *state, const char *name, double *value, double low,
                            double high) {
    dn_state_doubles(state, name, value, 1);
    dn_state_require(state, low <= *value && *value <= high);
}

static void serialise_moments(moments *sums, dn_state *state) {
    const double limit = 4.0 * DN_RAW_LIMIT;
    dn_state_count(state, "counts", &sums->count, MOST_MEMORY_ROWS);
    serialise_value(state, "means", &sums->mean, -limit, limit);
    serialise_value(state, "variances", &sums->variance, 0.0, limit * limit);
}

static void serialise(dn_part *part, dn_state *state) {
    targets *self = (targets *)part;
    const double limit = 8.0 * DN_RAW_LIMIT;
    serialise_moments(&self->all, state);
    serialise_moments(&self->run, state);
    serialise_value(state, "skew", &self->skew, -10.0, 10.0);
    serialise_value(state, "first_miss", &self->first_miss, 0.0, limit);
    serialise_value(state, "latest", &self->latest, -limit, limit);
    serialise_value(state, "usual_step", &self->usual_step, 0.0, 2.0 * limit);
    dn_state_within(state, "worst_miss", &self->worst_miss, 1, LEAST_MISS, 2 * DN_STANDARD_LIMIT);
    dn_state_within(state, "patience", &self->run_needed, 1, SHORTEST_RUN, LONGEST_RUN);
    serialise_value(state, "farthest", &self->farthest, -limit, limit);
    serialise_value(state, "largest_amount", &self->largest_amount, 0.0, limit);
    serialise_value(state, "mean_amount", &self->mean_amount, -limit, limit);
    serialise_value(state, "mean_predicted", &self->mean_predicted, -limit, limit);
    dn_state_within(state, "zero_share", &self->zero_share, 1, 0.0f, 1.0f);
    dn_state_bool(state, "seen_negative", &self->seen_negative);
    dn_state_count(state, "run_kind", &self->run_kind, SMALL_STEPS);
    dn_state_count(state, "restarts", &self->restarts, MOST_RESTARTS);
}

const dn_part_kind dn_targets_kind = {
    .name = "targets",
    .tasks = 1 << DN_REGRESS,
    .size = sizeof(targets),
    .init = init,
    .serialise = serialise,
};
