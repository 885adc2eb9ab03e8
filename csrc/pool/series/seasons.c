#include "pool/series/seasons.h"

#include <math.h>
#include <stddef.h>

#include "base/memory.h"

#define TINY 1e-36f /* also marks a slot that was filled with 0 */
#define MOST_RELATIVE 20.0f
#define DAMPING 0.05f /* added to both sides of a ratio, as a share of the size */
#define MOST_GAIN 5.0f
#define LOSS_RATE 0.04f
#define LOSS_FLOOR 0.03f
#define LEAST_SKILL 0.075f /* relative to the best candidate's; its 8th power is no denormal */
#define SHARED_RATE 0.25f
#define SHARED_SERIES 4.0f  /* a step with this many series moves a shared slot half as fast */
#define ERROR_FADING 0.995f /* per target that is not 0 */
#define FIRST_ERROR 0.2f    /* as a share of a series' first target */

static const quad RATES = {1.0f, 0.4f, 0.12f, 0.03f}, ERROR_RATES = {0.35f, 0.1f, 0.03f, 0.008f};

/* A series' own profiles. The first is the last season itself. */
static const struct {
    size_t season;
    double rate;
} PROFILES[DN_OWN_PROFILES] = {{0, 1.0}, {0, 0.25}, {1, 0.1}, {0, 0.15}};
enum { FIRST_RELATIVE = 2 }; /* the profiles before it are in the target's units */

static quad magnitude(quad value) {
    return (quad)((iquad)value & INT32_MAX);
}

/* As dn_smooth. A young mean gives all its `count` values equal weight. */
static void smooth(dn_rates *means, quad values, quad rates, float count) {
    const quad moved = *means + quad_max(rates, quad_splat(1.0f / count)) * (values - *means);
    *means = (quad)((iquad)moved & (magnitude(moved) > TINY) & (magnitude(moved) < 1e38f));
}

static size_t slot_of(const dn_seasons *seasons, size_t season, int64_t step, int64_t slots) {
    const int64_t length = seasons->lengths[season], rest = step % length;
    const int64_t position = rest < 0 ? rest + length : rest;
    return (size_t)(length > slots ? position * slots / length : position);
}

static dn_shared_slot *shared_slot(const dn_seasons *seasons, size_t season, int64_t step) {
    return (dn_shared_slot *)seasons->shared[season] +
           slot_of(seasons, season, step, DN_SHARED_SLOTS);
}

static float with_latest_step(const dn_shared_slot *slot) {
    if (!(slot->count > 0.0f)) return slot->typical;
    const float rate = dn_at_least(1.0f / (slot->steps + 1.0f),
                                   SHARED_RATE * slot->count / (slot->count + SHARED_SERIES));
    return slot->typical + rate * (slot->sum / slot->count - slot->typical);
}

/* Where a series has no value of its own, it borrows the shared one. */
static void read_profiles(const dn_series *series, const dn_seasons *seasons, int64_t step,
                          float *values) {
    float *shared = values + DN_OWN_PROFILES;
    for (size_t season = 0; season < DN_SEASONS; season++) {
        const dn_shared_slot *slot = shared_slot(seasons, season, step);
        shared[season] = slot->step <= series->step ? with_latest_step(slot) : slot->typical;
    }
    for (size_t p = 0; p < DN_OWN_PROFILES; p++) {
        const size_t season = PROFILES[p].season;
        const float own = series->profiles[p][slot_of(seasons, season, step, DN_OWN_SLOTS)];
        values[p] = own ? own : shared[season];
        if (!own && p < FIRST_RELATIVE) values[p] = series->mean + series->size * values[p];
    }
}

/* Each forecast weighs as the inverse 8th power of its loss. Absolute losses favour the median, so
 * a share of the largest error is added, which evens the weights where rare amounts make the mean.
 */
static float vote_of(const dn_series *series, const dn_rates *forecasts) {
    const float floor = LOSS_FLOOR * fabsf(series->largest_error) + TINY;
    quad skills[DN_METHODS], best = {0}, sum = {0}, total = {0};
    for (size_t i = 0; i < DN_METHODS; i++)
        best = quad_max(best, skills[i] = 1.0f / (magnitude(series->losses[i]) + floor));
    const float per_best =
        1.0f / dn_at_least(dn_at_least(best[0], best[1]), dn_at_least(best[2], best[3]));
    for (size_t i = 0; i < DN_METHODS; i++) {
        quad weights = quad_max(skills[i] * per_best, quad_splat(LEAST_SKILL));
        weights *= weights, weights *= weights, weights *= weights;
        sum += weights * (forecasts[i] - series->levels[0]);
        total += weights;
    }
    return dn_clipped(series->levels[0] + quad_sum(sum) / quad_sum(total), 1e37f);
}

void dn_series_candidates(const dn_series *series, const dn_seasons *seasons, int64_t step,
                          dn_candidates *candidates) {
    candidates->step = step;
    read_profiles(series, seasons, step, candidates->profiles);
    const float damping = DAMPING * series->size + TINY;
    const quad levels = series->levels, height = magnitude(levels) + damping;
    dn_rates *next = candidates->forecasts;
    *next++ = levels;
    for (size_t place = 0; place < DN_PROFILES; place++) {
        size_t p = place; /* a young series uses the shared profile in place of its own */
        if (p < DN_OWN_PROFILES &&
            series->count <
                (float)dn_min((size_t)seasons->lengths[PROFILES[p].season], DN_OWN_SLOTS))
            p = DN_OWN_PROFILES + PROFILES[p].season;
        quad expected = series->profile_levels[p];
        quad change = candidates->profiles[p] - expected;
        if (p >= FIRST_RELATIVE) {
            expected = series->mean + series->size * expected;
            change *= series->size;
        }
        *next++ = levels + change;
        *next++ = levels +
                  change * (height / quad_max(magnitude(expected) + damping, height / MOST_GAIN));
    }
    candidates->vote = vote_of(series, candidates->forecasts);
}

static void share(dn_shared_slot *slot, double step, float relative, float surprise) {
    if (slot->step != step) {
        const float steps = slot->steps + (slot->count > 0.0f);
        *slot = (dn_shared_slot){.step = step, .steps = steps, .typical = with_latest_step(slot)};
    }
    slot->count++;
    slot->sum += relative;
    slot->surprise += dn_clipped(surprise, 4.0f);
}

void dn_series_add(dn_series *series, dn_seasons *seasons, const dn_candidates *candidates,
                   float target, double unit) {
    const int64_t step = candidates->step;
    const float count = series->count = dn_clamp(series->count + 1.0f, 1.0f, 1e7f);
    const float error = count > 1.0f ? target - candidates->vote : FIRST_ERROR * target;
    series->step = (double)step;
    smooth(&series->levels, quad_splat(target), RATES, count);
    smooth(&series->errors, quad_splat(fabsf(error)), ERROR_RATES, count);
    const float fading = target ? ERROR_FADING : 1.0f;
    dn_smooth(&series->largest_error, dn_at_least(fabsf(error), fading * series->largest_error),
              1.0);
    const double rate = 1.0 / dn_at_most(count, 2.0f * (float)seasons->lengths[0]);
    dn_smooth(&series->mean, target, rate);
    dn_smooth(&series->size, fabsf(target), rate);
    for (size_t p = 0; p < DN_PROFILES; p++)
        smooth(&series->profile_levels[p], quad_splat(candidates->profiles[p]), RATES, count);
    for (size_t i = 0; i < DN_METHODS && count > 1.0f; i++)
        smooth(&series->losses[i], magnitude(target - candidates->forecasts[i]),
               quad_splat(LOSS_RATE), count - 1.0f);

    const float relative =
        dn_clipped((target - series->mean) / (series->size + TINY), MOST_RELATIVE);
    for (size_t p = 0; p < DN_OWN_PROFILES; p++) {
        const size_t season = PROFILES[p].season;
        const double rounds = (double)(1 + (int64_t)(count - 1.0f) / seasons->lengths[season]);
        float *slot = &series->profiles[p][slot_of(seasons, season, step, DN_OWN_SLOTS)];
        dn_smooth(slot, p < FIRST_RELATIVE ? target : relative,
                  *slot ? dn_within(1.0 / rounds, PROFILES[p].rate, 1.0) : 1.0);
        if (!*slot) *slot = TINY;
    }
    for (size_t season = 0; season < DN_SEASONS && count > 1.0f && series->size > 0.0f; season++)
        share(shared_slot(seasons, season, step), series->step, relative, (float)(error / unit));
}

void dn_series_peers(const dn_series *series, const dn_seasons *seasons, double *excess,
                     double *surprise) {
    const size_t longer = seasons->lengths[1] > seasons->lengths[0];
    const dn_shared_slot *slot = shared_slot(seasons, longer, (int64_t)series->step);
    *excess = *surprise = 0.0;
    if (slot->step != series->step || !(slot->count > 1.0f)) return;
    *excess = series->mean + (double)series->size * slot->sum / slot->count - series->levels[0];
    *surprise = slot->surprise / slot->count;
}

void dn_series_serialise(dn_series *series, dn_state *state) {
    const size_t start = offsetof(dn_series, count);
    dn_state_doubles(state, "steps", &series->step, 1);
    dn_state_require(state, fabs(series->step) <= DN_STEP_LIMIT);
    dn_state_floats(state, "values", (float *)((char *)series + start),
                    (sizeof *series - start) / sizeof(float));
}

void dn_seasons_serialise(dn_seasons *seasons, dn_state *state) {
    for (size_t i = 0; i < DN_SEASONS * DN_SHARED_SLOTS; i++) {
        dn_shared_slot *slot = &seasons->shared[i / DN_SHARED_SLOTS][i % DN_SHARED_SLOTS];
        float *values[] = {&slot->count, &slot->steps, &slot->sum, &slot->surprise, &slot->typical};
        dn_state_doubles(state, "shared_steps", &slot->step, 1);
        for (size_t v = 0; v < sizeof values / sizeof *values; v++)
            dn_state_within(state, "shared", values[v], 1, v < 2 ? 0.0f : -1e12f, 1e12f);
    }
}
