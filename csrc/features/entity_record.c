#include "features/entity_record.h"

#include <math.h>
#include <string.h>

#include "base/maths.h"

#define LONGEST_TIME 1e12f
#define MOST_ROWS 1024.0f /* beyond these, totals are scaled down, so that they forget */
#define SHOWN_ROWS 64.0f  /* a feature that grew for ever would leave what was learned behind */
#define HABIT_ROWS 64.0f  /* the memory of a number's mean and variance */
#define PRIOR_ROWS 2.0f   /* the weight of the column's variance beside the entity's own */

enum { COUNT_MASK = 31 };

/* Rounds what is tiny to 0, so that a long decay never reaches the slow denormals. */
static inline float flushed(float sum) {
    return (sum + 1e-6f) - 1e-6f;
}

/* About exp(-x): the square of the reciprocal of the series for exp(x / 2). It vectorises. */
static inline float decay(float x) {
    x = dn_at_most(x, 60.0f);
    const float root = 1.0f + x * (0.5f + x * (0.125f + x * (1.0f / 48 + x * (1.0f / 384))));
    return 1.0f / (root * root);
}

/* A step back in time counts as one forward, so a record recovers from a time far in the future. */
void dn_entity_age(const dn_entity_record *record, const dn_entity_scales *scales, double time,
                   dn_entity_sums *sums) {
    const float gap = dn_at_most((float)fabs(time - record->time), LONGEST_TIME);
    if (sums != &record->sums) *sums = record->sums;
    if (gap == 0.0f) return;
    float kept[DN_SPANS];
    for (size_t s = 0; s < DN_SPANS; s++)
        kept[s] = decay(gap / scales->spans[s]);
    for (size_t i = 0; i < DN_TIMERS; i++)
        sums->since[i] = dn_at_most(sums->since[i] + gap, LONGEST_TIME);
    for (size_t s = 0; s < DN_SPANS; s++)
        sums->recent_rows[s] = flushed(sums->recent_rows[s] * kept[s]);
    for (size_t h = 0; h < DN_HABITS; h++)
        sums->recent_excess[h] = flushed(sums->recent_excess[h] * kept[DN_GAP_SPAN]);
    for (size_t s = 0; s < 2; s++)
        for (size_t p = 0; p < DN_PARTNERS; p++)
            sums->new_values[s][p] = flushed(sums->new_values[s][p] * kept[DN_GAP_SPAN + s]);
    for (size_t c = 0; c < DN_ENTITY_CLASSES - 1; c++)
        for (size_t s = 0; s < DN_LONG_SPANS; s++)
            sums->recent_reports[c][s] =
                flushed(sums->recent_reports[c][s] * kept[DN_GAP_SPAN + s]);
}

/* The values of other columns. */

uint16_t dn_entity_fingerprint(uint64_t hash) {
    return (uint16_t)((hash >> 48) % 2047 + 1) * (COUNT_MASK + 1);
}

uint16_t dn_entity_pairs(const dn_entity_record *record, size_t partner, uint16_t fingerprint) {
    typedef uint16_t eight __attribute__((vector_size(16)));
    eight values[DN_KEPT_VALUES / 8], counts = {0};
    memcpy(values, record->values[partner], sizeof values);
    for (size_t i = 0; i < DN_KEPT_VALUES / 8; i++)
        counts |= (eight)((values[i] & (uint16_t)~COUNT_MASK) == fingerprint) & values[i];
    uint64_t halves[2]; /* one count at most is not 0 */
    memcpy(halves, &counts, sizeof halves);
    const uint64_t four = halves[0] | halves[1];
    return (four | four >> 16 | four >> 32 | four >> 48) & COUNT_MASK;
}

/* Moves a value to the front. A new one replaces the rarest in the older half of the list. */
static void add_value(uint16_t *values, uint16_t fingerprint) {
    size_t place = 0;
    while (place < DN_KEPT_VALUES && (values[place] ^ fingerprint) > COUNT_MASK)
        place++;
    uint16_t value = fingerprint + 1;
    if (place < DN_KEPT_VALUES) {
        value = values[place] + ((values[place] & COUNT_MASK) < COUNT_MASK);
    } else {
        for (size_t i = --place; i >= DN_KEPT_VALUES / 2; i--)
            if ((values[i] & COUNT_MASK) < (values[place] & COUNT_MASK)) place = i;
    }
    memmove(values + 1, values, place * sizeof *values);
    values[0] = value;
}

/* Reading. */

static inline float recency(float since) {
    return 1e9f / (1.0f + since);
}

static void read_activity(const dn_entity_sums *sums, const float *spans, float *features) {
    const float lifetime = sums->since[DN_SINCE_FIRST_ROW];
    const float rate = sums->rows / (lifetime + spans[DN_GAP_SPAN]);
    features[DN_ENTITY_ROWS] = dn_at_most(sums->rows, SHOWN_ROWS);
    features[DN_ENTITY_RECENCY] = recency(sums->since[DN_SINCE_LAST_ROW]);
    memcpy(features + DN_ENTITY_RECENT_ROWS, sums->recent_rows, sizeof sums->recent_rows);
    features[DN_ENTITY_RATE] = rate * spans[DN_GAP_SPAN];
    features[DN_ENTITY_SURGE] = (sums->recent_rows[DN_GAP_SPAN + 1] + 1.0f) /
                                (rate * dn_at_most(spans[DN_GAP_SPAN + 1], lifetime) + 1.0f);
}

static void read_outcomes(const dn_entity_sums *sums, float *features) {
    if (sums->run == 0.0f) return;
    const float sign = sums->latest_label ? 1.0f : -1.0f;
    features[DN_ENTITY_RUN] = sign * sums->run;
    features[DN_ENTITY_RUN_AGE] = sign * (1.0f + sums->since[DN_SINCE_RUN_BEGAN]);
    features[DN_ENTITY_RESIDUAL] = sums->residual;
    features[DN_ENTITY_RECENT_RESIDUAL] = sums->recent_residual;
    if (sums->reports[0])
        features[DN_ENTITY_FIRST_CLASS_RECENCY] = recency(sums->since[DN_SINCE_CLASS]);
    for (size_t c = 0; c < DN_ENTITY_CLASSES - 1; c++) {
        if (!sums->reports[c + 1]) continue;
        float *own = features + DN_ENTITY_CLASSES_AT + c * DN_CLASS_FEATURES;
        own[DN_CLASS_RECENCY] = recency(sums->since[DN_SINCE_CLASS + c + 1]);
        own[DN_CLASS_FAST_SHARE] = sums->fast_shares[c];
        own[DN_CLASS_SLOW_SHARE] = sums->slow_shares[c];
        own[DN_CLASS_RATE] = sums->reports[c + 1] / (sums->rows + 1.0f);
        for (size_t s = 0; s < DN_LONG_SPANS; s++)
            own[DN_CLASS_RECENT_RATES + s] =
                sums->recent_reports[c][s] / (sums->recent_rows[DN_GAP_SPAN + s] + 1.0f);
    }
}

void dn_entity_read(const dn_entity_record *record, const dn_entity_sums *sums,
                    const dn_entity_scales *scales, const dn_entity_row *row, float *features) {
    read_activity(sums, scales->spans, features);
    read_outcomes(sums, features);
    if (row->features <= DN_ENTITY_HABITS_AT) return;
    for (size_t h = 0; h < DN_HABITS; h++) {
        if (isnan(row->numbers[h]) || !sums->counts[h]) continue;
        float *own = features + DN_ENTITY_HABITS_AT + h * DN_HABIT_FEATURES;
        const float excess = row->numbers[h] - sums->means[h];
        const float squares =
            sums->counts[h] * sums->variances[h] + PRIOR_ROWS * scales->variances[h];
        own[DN_HABIT_EXCESS] = excess;
        own[DN_HABIT_Z_SCORE] = excess / sqrtf(squares / (sums->counts[h] + PRIOR_ROWS) + 1e-12f);
        own[DN_HABIT_RECENT_EXCESS] =
            (sums->recent_excess[h] + excess) / (sums->recent_rows[DN_GAP_SPAN] + 1.0f);
    }
    for (size_t p = 0; p < DN_PARTNERS; p++) {
        if (!row->values[p]) continue;
        float *own = features + DN_ENTITY_PARTNERS_AT + p * DN_PARTNER_FEATURES;
        const float is_new = !row->pairs[p];
        own[DN_PARTNER_SHARE] = row->pairs[p] / (dn_at_most(sums->rows, SHOWN_ROWS) + 1.0f);
        own[DN_PARTNER_NEW_VALUES] = sums->new_values[0][p] + is_new;
        own[DN_PARTNER_NEW_SHARE] =
            (sums->new_values[1][p] + is_new) / (sums->recent_rows[DN_GAP_SPAN + 1] + 2.0f);
        if (is_new || row->values[p] == record->newest[p])
            own[DN_PARTNER_RECENCY] = recency(is_new ? 0.0f : sums->since[DN_SINCE_NEW_VALUE + p]);
    }
}

/* Updating. */

static void add_numbers(dn_entity_sums *sums, float *shared_variances, float shared_rate,
                        const float *numbers) {
    for (size_t h = 0; h < DN_HABITS; h++) {
        if (isnan(numbers[h])) continue;
        if (!sums->counts[h]) sums->means[h] = numbers[h];
        const float excess = numbers[h] - sums->means[h], square = excess * excess;
        if (sums->counts[h])
            shared_variances[h] =
                flushed(shared_variances[h] + shared_rate * (square - shared_variances[h]));
        sums->counts[h] = dn_at_most(sums->counts[h] + 1.0f, HABIT_ROWS);
        const float rate = 1.0f / sums->counts[h];
        sums->means[h] = flushed(sums->means[h] + rate * excess);
        sums->variances[h] = flushed(sums->variances[h] + rate * (square - sums->variances[h]));
        sums->recent_excess[h] += excess;
    }
}

float dn_entity_add_row(dn_entity_record *record, const dn_entity_sums *aged,
                        dn_entity_scales *scales, float rate, const dn_entity_row *row) {
    dn_entity_sums *sums = &record->sums;
    const bool has_past = sums->rows > 0.0f;
    if (has_past && aged) *sums = *aged;
    record->time = row->time;
    const float gap = has_past ? sums->since[DN_SINCE_LAST_ROW] : NAN;
    sums->since[DN_SINCE_LAST_ROW] = 0.0f;
    for (size_t s = 0; s < DN_SPANS; s++)
        sums->recent_rows[s]++;
    if (++sums->rows > MOST_ROWS) {
        const float kept = MOST_ROWS / sums->rows;
        sums->rows = MOST_ROWS;
        sums->since[DN_SINCE_FIRST_ROW] = flushed(sums->since[DN_SINCE_FIRST_ROW] * kept);
        for (size_t c = 0; c < DN_ENTITY_CLASSES; c++)
            sums->reports[c] = flushed(sums->reports[c] * kept);
    }
    if (row->features > DN_ENTITY_HABITS_AT)
        add_numbers(sums, scales->variances, rate, row->numbers);
    for (size_t p = 0; p < DN_PARTNERS; p++) {
        if (!row->values[p]) continue;
        add_value(record->values[p], row->values[p]);
        if (row->pairs[p] || !has_past) continue;
        sums->new_values[0][p]++;
        sums->new_values[1][p]++;
        sums->since[DN_SINCE_NEW_VALUE + p] = 0.0f;
        record->newest[p] = row->values[p];
    }
    return gap;
}

void dn_entity_add_report(dn_entity_record *record, const dn_entity_scales *scales, double time,
                          uint32_t label, float residual) {
    dn_entity_sums *sums = &record->sums;
    dn_entity_age(record, scales, time, sums);
    record->time = time;
    if (sums->latest_label != (float)label || !sums->run)
        sums->run = sums->since[DN_SINCE_RUN_BEGAN] = 0.0f;
    sums->latest_label = (float)label;
    sums->run = dn_at_most(sums->run + 1.0f, SHOWN_ROWS);
    sums->residual = residual;
    sums->recent_residual = flushed(0.8f * sums->recent_residual + 0.2f * residual);

    float earlier = 0.0f;
    for (size_t c = 0; c < DN_ENTITY_CLASSES; c++)
        earlier += sums->reports[c];
    const float fast = 1.0f / dn_at_most(earlier + 1.0f, 3.0f),
                slow = 1.0f / dn_at_most(earlier + 1.0f, 15.0f);
    for (size_t c = 0; c < DN_ENTITY_CLASSES - 1; c++) {
        const float hit = label == c + 1;
        sums->fast_shares[c] = flushed(sums->fast_shares[c] + fast * (hit - sums->fast_shares[c]));
        sums->slow_shares[c] = flushed(sums->slow_shares[c] + slow * (hit - sums->slow_shares[c]));
        for (size_t s = 0; s < DN_LONG_SPANS; s++)
            sums->recent_reports[c][s] += hit;
    }
    if (label >= DN_ENTITY_CLASSES) return;
    sums->reports[label]++;
    sums->since[DN_SINCE_CLASS + label] = 0.0f;
}

/* No index comes from a record, and its features are clipped, so any such values are safe. */
void dn_entity_serialise(void *pointer, dn_state *state) {
    dn_entity_record *record = pointer;
    float sums[sizeof record->sums / sizeof(float)];
    memcpy(sums, &record->sums, sizeof sums);
    dn_state_doubles(state, "times", &record->time, 1);
    dn_state_within(state, "sums", sums, sizeof sums / sizeof *sums, -LONGEST_TIME, LONGEST_TIME);
    if (state->loading) memcpy(&record->sums, sums, sizeof sums);
    dn_state_bytes(state, "values", record->values, sizeof record->values);
    dn_state_bytes(state, "newest", record->newest, sizeof record->newest);
}
