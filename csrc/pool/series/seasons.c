#include "pool/series/seasons.h"

#include <math.h>
#include <stddef.h>

#include "base/memory.h"

#define FILLED_ZERO 1e-37f
#define MOST_RELATIVE 20.0 /* a relative value is a target over its series' mean */
#define DAMPING 0.05       /* added to both sides of a ratio, as a share of the mean */
#define MOST_GAIN 5.0
#define LOSS_RATE 0.04
#define SHARED_RATE 0.25
#define SHARED_SERIES 4.0 /* a step with this many series moves a shared slot half as fast */
#define ERROR_FADING 0.995

static const double RATES[DN_RATES] = {1.0, 0.4, 0.12, 0.03};
static const double ERROR_RATES[DN_RATES] = {0.35, 0.1, 0.03, 0.008};

/* The first is the last season itself. */
static const struct {
    size_t season;
    double rate;
    bool is_relative;
} PROFILES[DN_PROFILES] = {{0, 1.0, false}, {0, 0.25, false}, {1, 0.1, true},
                           {0, 0.15, true}, {0, 0.0, true},   {1, 0.0, true}};

static size_t slot_of(const dn_seasons *seasons, size_t season, int64_t step, int64_t slots) {
    const int64_t length = seasons->lengths[season],
                  position = dn_season_position(seasons, season, step);
    return (size_t)(length > slots ? position * slots / length : position);
}

static float with_latest_step(const dn_shared_slot *slot) {
    if (!(slot->count > 0.0f)) return slot->typical;
    const double rate =
        fmax(1.0 / (slot->steps + 1.0), SHARED_RATE * slot->count / (slot->count + SHARED_SERIES));
    return (float)(slot->typical + rate * (slot->sum / slot->count - slot->typical));
}

/* Relative values are kept less 1. Where a series has no value of its own, it borrows the shared
 * one. */
static void read_profiles(const dn_series *series, const dn_seasons *seasons, int64_t step,
                          double *values) {
    for (size_t season = 0; season < DN_SEASONS; season++) {
        const dn_shared_slot *slot =
            &seasons->shared[season][slot_of(seasons, season, step, DN_SHARED_SLOTS)];
        values[DN_OWN_PROFILES + season] =
            slot->step <= series->step ? with_latest_step(slot) : slot->typical;
    }
    for (size_t p = 0; p < DN_OWN_PROFILES; p++) {
        const double shared = values[DN_OWN_PROFILES + PROFILES[p].season];
        values[p] = series->profiles[p][slot_of(seasons, PROFILES[p].season, step, DN_OWN_SLOTS)];
        if (!values[p])
            values[p] = PROFILES[p].is_relative ? shared : series->mean + shared * series->size;
    }
}

double dn_series_candidates(const dn_series *series, const dn_seasons *seasons, int64_t step,
                            double *candidates) {
    double values[DN_PROFILES], *next = candidates;
    read_profiles(series, seasons, step, values);
    const double damping = DAMPING * series->size + FILLED_ZERO;
    for (size_t r = 0; r < DN_RATES; r++)
        *next++ = series->levels[r];
    for (size_t own = 0; own < DN_PROFILES; own++, next += 2 * DN_RATES) {
        const size_t season = PROFILES[own].season; /* a young series uses the shared profile */
        const size_t p =
            series->count < (float)dn_min((size_t)seasons->lengths[season], DN_OWN_SLOTS)
                ? DN_OWN_PROFILES + season
                : own;
        const double unit = PROFILES[p].is_relative ? series->size : 1.0;
        const double origin = PROFILES[p].is_relative ? series->mean : 0.0;
        for (size_t r = 0; r < DN_RATES; r++) {
            const double level = series->levels[r], expected = series->profile_levels[p][r];
            const double change = unit * (values[p] - expected);
            const double gain =
                (fabs(level) + damping) / (fabs(origin + unit * expected) + damping);
            next[r] = level + change;
            next[DN_RATES + r] = level + change * (gain < MOST_GAIN ? gain : MOST_GAIN);
        }
    }

    float least = INFINITY;
    for (size_t i = 0; i < DN_CANDIDATES; i++)
        least = series->losses[i] < least ? series->losses[i] : least;
    double sum = 0.0, total = 0.0;
    for (size_t i = 0; i < DN_CANDIDATES; i++) {
        double weight = (fabs(least) + 1e-38) / (fabs(series->losses[i]) + 1e-38);
        weight *= weight, weight *= weight, weight *= weight;
        weight = weight > 1e-9 ? weight : 1e-9;
        sum += weight * candidates[i];
        total += weight;
    }
    return sum / total;
}

static void measure_season(dn_series *series, const dn_seasons *seasons) {
    const size_t slots =
        seasons->lengths[0] < DN_OWN_SLOTS ? (size_t)seasons->lengths[0] : DN_OWN_SLOTS;
    double sum = 0.0, size = 0.0;
    int filled = 0;
    for (const float *value = series->profiles[0]; value < series->profiles[0] + slots; value++)
        sum += *value, size += fabsf(*value), filled += *value != 0.0f;
    dn_smooth(&series->mean, sum / filled, 1.0);
    dn_smooth(&series->size, size / filled, 1.0);
}

static void share(dn_seasons *seasons, size_t season, int64_t step, double relative,
                  double surprise) {
    dn_shared_slot *slot =
        &seasons->shared[season][slot_of(seasons, season, step, DN_SHARED_SLOTS)];
    if (slot->step != (double)step) {
        const float steps = slot->steps + (slot->count > 0.0f);
        *slot = (dn_shared_slot){
            .step = (double)step, .steps = steps, .typical = with_latest_step(slot)};
    }
    slot->count++;
    slot->sum += (float)relative;
    slot->surprise += (float)dn_within(surprise, -4.0, 4.0);
}

/* A young mean gives all its values equal weight. */
static double rate_at(double rate, double count) {
    return rate * count > 1.0 ? rate : 1.0 / count;
}

void dn_series_add(dn_series *series, dn_seasons *seasons, int64_t step, double target,
                   const double *candidates, double error, double scale) {
    const bool is_new = !series->count;
    if (is_new)
        series->mean = series->levels[0] = (float)target, series->size = fabsf(series->mean);
    const double count = series->count = fmaxf(series->count, 0.0f) + 1.0f;
    double values[DN_PROFILES];
    read_profiles(series, seasons, step, values);
    series->step = (double)step;
    series->previous = series->levels[0];
    for (size_t r = 0; r < DN_RATES; r++) {
        const double rate = rate_at(RATES[r], count);
        dn_smooth(&series->levels[r], target, rate);
        for (size_t p = 0; p < DN_PROFILES; p++)
            dn_smooth(&series->profile_levels[p][r], values[p], rate);
        dn_smooth(&series->errors[r], fabs(error), rate_at(ERROR_RATES[r], count));
    }
    dn_smooth(&series->largest_error, fmax(fabs(error), ERROR_FADING * series->largest_error), 1.0);
    if (!is_new) {
        dn_smooth(&series->surprise, error, 1.0);
        dn_smooth(&series->bias, error, RATES[2]);
        const double rate = rate_at(LOSS_RATE, count - 1.0);
        for (size_t i = 0; i < DN_CANDIDATES; i++)
            dn_smooth(&series->losses[i], fabs(target - candidates[i]), rate);
    }

    double relative = 0.0;
    for (size_t p = 0; p < DN_OWN_PROFILES; p++) {
        const double rounds =
            1.0 + floor((count - 1.0) / (double)seasons->lengths[PROFILES[p].season]);
        float *slot =
            &series->profiles[p][slot_of(seasons, PROFILES[p].season, step, DN_OWN_SLOTS)];
        dn_smooth(slot, PROFILES[p].is_relative ? relative : target,
                  *slot ? rate_at(PROFILES[p].rate, rounds) : 1.0);
        if (!*slot) *slot = FILLED_ZERO;
        if (p) continue;
        measure_season(series, seasons);
        if (series->size > 0.0f)
            relative =
                dn_within((target - series->mean) / series->size, -MOST_RELATIVE, MOST_RELATIVE);
    }
    for (size_t season = 0; season < DN_SEASONS && scale > 0.0 && series->size > 0.0f; season++)
        share(seasons, season, step, relative, error / scale);
}

void dn_series_peers(const dn_series *series, const dn_seasons *seasons, double *excess,
                     double *surprise) {
    const size_t season = seasons->lengths[1] > seasons->lengths[0];
    const dn_shared_slot *slot =
        &seasons->shared[season][slot_of(seasons, season, (int64_t)series->step, DN_SHARED_SLOTS)];
    *excess = *surprise = 0.0;
    if (slot->step != series->step || !(slot->count > 1.0f)) return;
    *excess = series->mean + (double)series->size * slot->sum / slot->count - series->levels[0];
    *surprise = slot->surprise / slot->count;
}

void dn_series_serialise(dn_series *series, dn_state *state) {
    const size_t bytes =
        offsetof(dn_series, profiles) + sizeof series->profiles - offsetof(dn_series, count);
    dn_state_doubles(state, "steps", &series->step, 1);
    dn_state_require(state, fabs(series->step) <= DN_STEP_LIMIT);
    dn_state_floats(state, "values", (float *)((char *)series + offsetof(dn_series, count)),
                    bytes / sizeof(float));
}

void dn_seasons_serialise(dn_seasons *seasons, dn_state *state) {
    for (size_t season = 0; season < DN_SEASONS; season++)
        for (dn_shared_slot *slot = seasons->shared[season];
             slot < seasons->shared[season] + DN_SHARED_SLOTS; slot++) {
            float *values[] = {&slot->count, &slot->steps, &slot->sum, &slot->surprise,
                               &slot->typical};
            dn_state_doubles(state, "shared_steps", &slot->step, 1);
            for (size_t i = 0; i < sizeof values / sizeof *values; i++)
                dn_state_within(state, "shared", values[i], 1, i < 2 ? 0.0f : -1e12f, 1e12f);
        }
}
