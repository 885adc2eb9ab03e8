#include "pool/series/panel.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "features/calendar.h"
#include "row/schema.h"

#define HOUR 3600.0
#define DAY 86400.0
#define WEEK (7 * DAY)
#define MONTH (365.2425 / 12 * DAY)
#define LEAST_STEP 1e-3
#define STEP_TOLERANCE 0.12 /* in steps; it allows for February and for clock changes */
#define LONGEST_GAP 40.0    /* in steps */
#define CLASH_FADING 0.5f   /* per target that did not clash */

enum { STEP_VOTES = 6, MOST_BEHIND = 8, UNPROVEN_RECORDS = 1024, MISSES_A_CLASH = 3 };
enum { TRIAL_TARGETS = 256, TRIAL_TIMES = 5, MOST_CREDIT = 6, LONGEST_PAUSE = 1 << 22 };
enum { NUMBERS = 8 }; /* of the covariates; the rest are hashed categories */

/* Reading a row. */

static uint64_t without_lowest(uint64_t bits, size_t count) {
    while (count--)
        bits &= bits - 1;
    return bits;
}

/* In seconds on the stamp's own clock, by which people keep their habits when the clocks change. */
static double time_of(const dn_panel *panel, const dn_learner *learner, const dn_row *row) {
    const uint64_t stamps = learner->schema->stamp_columns;
    double time = row->time;
    if (stamps) {
        const size_t stamp = panel->stamp % (size_t)__builtin_popcountll(stamps);
        const uint64_t calendars = without_lowest(learner->time_columns & ~stamps, 2 * stamp);
        time = row->raw[__builtin_ctzll(without_lowest(stamps, stamp))];
        if (calendars & calendars >> 1) { /* its hour and its weekday; 1970 began on a Thursday */
            const double *local = row->raw + __builtin_ctzll(calendars);
            const double ahead = HOUR * local[0] + DAY * (local[1] - 3.0) - time;
            const double offset = ahead - WEEK * rint(ahead / WEEK);
            if (fabs(offset) < 15 * HOUR) time += 900.0 * rint(offset / 900.0);
        }
    }
    return fabs(time) < DN_CALENDAR_LIMIT ? time : NAN;
}

static bool is_category(const dn_token *token) {
    return token->kind == DN_TOKEN_CATEGORY && token->field < DN_MAX_FIELDS;
}

static uint64_t hash_of(const dn_panel *panel, uint64_t fields, const dn_row *row) {
    uint64_t sum = 1;
    for (const dn_token *token = row->tokens; token < row->tokens + row->token_count; token++)
        if (is_category(token) && fields >> token->field & 1)
            sum += dn_scramble(token->hash) - panel->first_values[token->field];
    return dn_scramble(sum);
}

static int64_t step_of(const dn_panel *panel, double time) {
    return llrint(dn_within((time - panel->origin) / panel->step, -DN_STEP_LIMIT, DN_STEP_LIMIT));
}

static void describe(const dn_panel *panel, const dn_learner *learner, const dn_row *row,
                     double time, dn_series_row *seen) {
    seen->step = step_of(panel, time);
    seen->is_begun = seen->step == step_of(panel, panel->latest_time);
    for (size_t i = 0; i < DN_COVARIATES; i++)
        seen->numbers[i] = 0.0f, seen->factors[i] = i >= NUMBERS;
    for (size_t column = 0, i = 0; column < learner->features && i < NUMBERS; column++) {
        if (column < 64 && learner->time_columns >> column & 1) continue;
        seen->numbers[i] = (float)row->raw[column];
        seen->factors[i++] = (float)learner->scaler->factor[column];
    }
    for (const dn_token *token = row->tokens; token < row->tokens + row->token_count; token++)
        if (is_category(token) && !(panel->key >> token->field & 1))
            seen->numbers[NUMBERS + token->hash % (DN_COVARIATES - NUMBERS)] +=
                token->hash >> 63 ? 1.0f : -1.0f;
}

const dn_series *dn_panel_find(const dn_panel *panel, const dn_learner *learner, const dn_row *row,
                               dn_series_row *seen) {
    /* Before a trial is passed, only the first one counts, and only while it is going well. */
    const bool is_likely = !panel->paused_until && 5 * panel->trial_hits > 2 * panel->trial_targets;
    if (!panel->step || !(panel->credit || is_likely)) return NULL;
    const double time = time_of(panel, learner, row);
    const dn_series_record *record =
        dn_entity_table_find(&panel->records, hash_of(panel, panel->key, row));
    if (isnan(time) || !record || record->generation != panel->generation ||
        !record->pair.now.count)
        return NULL;
    describe(panel, learner, row, time, seen);
    return (double)seen->step > record->pair.now.step ? &record->pair.now : NULL;
}

/* The step and the seasons. */

static double rounded_gap(double gap) {
    static const double usual[] = {1.0,  60.0, 300.0, 600.0, 900.0,     1800.0,
                                   HOUR, DAY,  WEEK,  MONTH, 3 * MONTH, 12 * MONTH};
    for (size_t i = 0; i < sizeof usual / sizeof *usual; i++)
        if (fabs(gap / usual[i] - 1.0) < (usual[i] == MONTH ? 0.09 : 0.045)) return usual[i];
    return fmax(gap, LEAST_STEP);
}

static void set_seasons(dn_panel *panel) {
    const double step = panel->step, year = step == DAY || step == WEEK ? 364 * DAY : 12 * MONTH;
    double first = year, second = year / 4;
    if (step < 0.75 * HOUR)
        first = step < 60.0 ? HOUR : DAY, second = step < 60.0 ? DAY : WEEK;
    else if (step <= DAY)
        first = WEEK, second = step == DAY ? year : DAY;
    else if (step > 2 * WEEK)
        second = year;
    panel->seasons->lengths[0] = (int64_t)fmax(round(first / step), 1.0);
    panel->seasons->lengths[1] = (int64_t)fmax(round(second / step), 1.0);
}

/* Gives whether the gap is a few whole steps. Each time votes once, however many series have it. */
static bool follow_step(dn_panel *panel, double time, double gap, bool votes) {
    const double steps = panel->step ? gap / panel->step : 0.0;
    const bool fits =
        steps > 0.5 && steps < LONGEST_GAP && fabs(steps - rint(steps)) < STEP_TOLERANCE;
    if (panel->step && !votes) return fits;
    if (fits) {
        panel->other_votes -= panel->other_votes && steps < 1.5;
        return true;
    }
    if (!panel->other_votes) panel->other_step = rounded_gap(gap);
    const bool agrees = fabs(gap / panel->other_step - 1.0) < STEP_TOLERANCE;
    panel->other_votes =
        agrees ? panel->other_votes + 1 : panel->other_votes - (panel->other_votes > 0);
    if (panel->step && panel->other_votes < STEP_VOTES) return false;
    panel->step = panel->other_step;
    panel->origin = time;
    panel->other_votes = 0;
    panel->generation++;
    memset(panel->seasons, 0, sizeof *panel->seasons);
    set_seasons(panel);
    return true;
}

/* The key. */

static void start_trial(dn_panel *panel) {
    panel->trial_targets = panel->trial_hits = panel->trial_times = 0;
}

static void read_values(dn_panel *panel, const dn_learner *learner, const dn_row *row,
                        uint32_t *values) {
    for (const dn_token *token = row->tokens; token < row->tokens + row->token_count; token++) {
        if (!is_category(token)) continue;
        values[token->field] = (uint32_t)token->hash;
        if (panel->first_values[token->field]) continue;
        panel->first_values[token->field] = dn_scramble(token->hash);
        for (size_t i = 0; i < panel->entities->count; i++)
            if (learner->schema->field_names[token->field] == panel->entities->names[i])
                panel->key |= (uint64_t)1 << token->field;
    }
}

/* Gives whether the two rows differ at all. An older panel needs more evidence, and a field must
 * have differed in a third of the targets lately, so a few repeated times change nothing. */
static bool count_clash(dn_panel *panel, const uint32_t *values, const uint32_t *earlier) {
    size_t best = DN_MAX_FIELDS;
    for (size_t field = 0; field < DN_MAX_FIELDS; field++) {
        if (values[field] == earlier[field] || (panel->key | panel->barred) >> field & 1) continue;
        panel->clashes[field]++;
        if (best == DN_MAX_FIELDS || panel->clashes[field] > panel->clashes[best]) best = field;
    }
    if (best == DN_MAX_FIELDS || !panel->entities->automatic) return false;
    const float fewest = panel->trial_times > 3 ? 2.0f : 8.0f; /* a small panel has few a time */
    if (panel->clashes[best] >= fminf(fewest + (float)panel->targets / 16.0f, 100.0f)) {
        panel->key |= panel->newest = (uint64_t)1 << best;
        panel->unproven = panel->key == panel->newest ? 0 : panel->key, panel->doubted = 0;
        memset(panel->clashes, 0, sizeof panel->clashes);
        start_trial(panel);
    }
    return true;
}

/* A field is needed if the series that differs only in having its first value has also reached
 * this time. One that varies within a series, such as the weather, never shows that. */
static void test_key(dn_panel *panel, const dn_row *row, double time) {
    for (const dn_token *token = row->tokens; token < row->tokens + row->token_count; token++) {
        if (!is_category(token) || !(panel->unproven >> token->field & 1) ||
            dn_scramble(token->hash) == panel->first_values[token->field])
            continue;
        const uint64_t field = (uint64_t)1 << token->field;
        const dn_series_record *other =
            dn_entity_table_find(&panel->records, hash_of(panel, panel->key & ~field, row));
        if (other) panel->doubted |= field;
        if (other && other->time >= time) panel->unproven &= ~field;
    }
}

/* After a failure, the next trial goes without the newest column, or on the next time stamp. */
static void judge(dn_panel *panel) {
    if (panel->trial_targets < TRIAL_TARGETS || panel->trial_times < TRIAL_TIMES) return;
    const bool passed = 2 * panel->trial_hits > panel->trial_targets;
    start_trial(panel);
    panel->barred |= panel->unproven & panel->doubted;
    panel->key &= ~panel->barred;
    panel->unproven = 0;
    if (passed || panel->credit) {
        panel->credit = passed ? dn_min(panel->credit + 1, MOST_CREDIT) : panel->credit - 1;
        return;
    }
    panel->paused_until = panel->targets + dn_min(panel->targets, LONGEST_PAUSE);
    panel->key &= ~panel->newest;
    panel->barred = panel->newest ? panel->barred | panel->newest : 0;
    panel->stamp += !panel->newest;
    panel->newest = 0;
    panel->step = 0.0;
}

/* Until the first keys have come back, no more get a record, so that ids that never return take
 * little memory. The others' targets then count for nothing. */
static dn_series_record *record_for(dn_panel *panel, uint64_t hash) {
    if (dn_entity_table_find(&panel->records, hash))
        return dn_entity_table_enter(&panel->records, hash);
    const bool have_returned = panel->credit || panel->trial_hits > UNPROVEN_RECORDS / 2;
    if (!have_returned && panel->records.count >= UNPROVEN_RECORDS) return NULL;
    dn_series_record *record = dn_entity_table_enter(&panel->records, hash);
    if (record) record->time = NAN;
    return record;
}

/* A paused panel gives its memory back, a little with each target. */
static void shrink(dn_entity_table *table) {
    const size_t most = table->most;
    dn_entity_table_limit(table, table->count - dn_min(table->count, 2));
    table->most = most;
}

dn_series_pair *dn_panel_enter(dn_panel *panel, const dn_learner *learner, const dn_row *row,
                               dn_series_row *seen) {
    judge(panel);
    if (++panel->targets < panel->paused_until) {
        shrink(&panel->records);
        return NULL;
    }
    const double time = time_of(panel, learner, row);
    if (isnan(time)) return NULL;
    const bool is_new_time = time != panel->latest_time;
    panel->latest_time = time;
    panel->trial_times += is_new_time;
    uint32_t values[DN_MAX_FIELDS] = {0};
    read_values(panel, learner, row, values);
    if (panel->unproven && panel->trial_times > 1) test_key(panel, row, time);
    dn_series_record *record = record_for(panel, hash_of(panel, panel->key, row));
    if (!record) return NULL;

    /* A series that stays behind was given a wrong time, or is being given again from its start. */
    const double gap = time - record->time;
    panel->trial_targets += gap == 0.0 ? MISSES_A_CLASH : 1;
    if (gap <= 0.0 &&
        (count_clash(panel, values, record->values) || !gap || ++record->behind < MOST_BEHIND))
        return NULL;
    for (size_t field = 0; field < learner->fields; field++)
        panel->clashes[field] = dn_at_least(panel->clashes[field] - CLASH_FADING, 0.0f);
    panel->trial_hits += gap > 0.0 && follow_step(panel, time, gap, is_new_time);
    if (gap < 0.0 || record->generation != panel->generation)
        memset(&record->pair, 0, sizeof record->pair);
    record->time = time;
    record->generation = panel->generation;
    record->behind = 0;
    memcpy(record->values, values, sizeof values);
    if (!panel->step) return NULL;
    describe(panel, learner, row, time, seen);
    const dn_series *series = &record->pair.now;
    return !series->count || (double)seen->step > series->step ? &record->pair : NULL;
}

void dn_panel_forget(dn_panel *panel, uint64_t token) {
    for (size_t index = panel->records.count; index--;) {
        uint64_t hash, fields = 0;
        dn_series_record *record = dn_entity_table_at(&panel->records, index, &hash);
        for (size_t field = 0; field < DN_MAX_FIELDS; field++)
            if (record->values[field] == (uint32_t)token)
                record->values[field] = 0, fields |= (uint64_t)1 << field;
        if (fields & panel->key) dn_entity_table_erase(&panel->records, hash);
    }
}

/* Saving. */

static void serialise_record(void *pointer, dn_state *state) {
    dn_series_record *record = pointer;
    dn_series_serialise(&record->pair.now, state);
    dn_series_serialise(&record->pair.earlier, state);
    dn_state_reals(state, "times", &record->time, 1);
    dn_state_bytes(state, "categories", record->values, sizeof record->values);
    dn_state_u64(state, "generations", &record->generation);
    dn_state_count(state, "behind", &record->behind, MOST_BEHIND - 1);
}

void dn_panel_serialise(dn_panel *panel, dn_state *state) {
    double *times[] = {&panel->step, &panel->other_step, &panel->origin, &panel->latest_time};
    for (size_t i = 0; i < sizeof times / sizeof *times; i++)
        dn_state_doubles(state, "times", times[i], 1);
    const size_t start = offsetof(dn_panel, generation);
    dn_state_bytes(state, "search", (char *)panel + start, sizeof *panel - start);
    dn_state_floats(state, "clashes", panel->clashes, DN_MAX_FIELDS);
    const bool is_sound = (!panel->step || panel->step >= LEAST_STEP) &&
                          (!panel->other_votes || panel->other_step >= LEAST_STEP);
    if (dn_state_require(state, is_sound) && state->loading && panel->step) set_seasons(panel);
    dn_state_enter(state, "records");
    dn_entity_table_serialise(&panel->records, state, serialise_record);
    dn_state_leave(state);
}
