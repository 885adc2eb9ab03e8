#include "model/feature_drift.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"

/* In rows looked at. */
#define RECENT 64.0f
#define USUAL 1024.0f

#define MOST_DEVIATIONS 6.0
enum { SAMPLING = 8, MOST_TOKENS_A_FIELD = 16 };

dn_status dn_feature_drift_grown(const dn_feature_drift *drift, size_t columns, size_t fields,
                                 dn_feature_drift *larger) {
    dn_feature_drift made = {DN_ALLOC(dn_column_drift, columns), DN_ALLOC(dn_field_drift, fields),
                             columns, fields};
    if (!made.columns || !made.fields) {
        dn_feature_drift_release(&made);
        return DN_NO_MEMORY;
    }
    if (drift->columns) {
        memcpy(made.columns, drift->columns, drift->column_count * sizeof *made.columns);
        memcpy(made.fields, drift->fields, drift->field_count * sizeof *made.fields);
    }
    *larger = made;
    return DN_OK;
}

void dn_feature_drift_release(dn_feature_drift *drift) {
    dn_free(drift->columns);
    dn_free(drift->fields);
}

/* Counts a row, and gives the steps of the two means. */
static inline dn_two_means steps_after(float *count) {
    if (*count >= USUAL) return (dn_two_means){1.0f / RECENT, 1.0f / USUAL};
    *count += 1.0f;
    return (dn_two_means){1.0f / (*count < RECENT ? *count : RECENT), 1.0f / *count};
}

/* The small constant keeps a mean that decays from becoming a slow subnormal number. */
static inline void move(dn_two_means *means, dn_two_means steps, float value) {
    means->recent += steps.recent * (value + 1e-20f - means->recent);
    means->usual += steps.usual * (value + 1e-20f - means->usual);
}

static void update_column(dn_column_drift *column, double value) {
    bool missing = !(fabs(value) <= DN_RAW_LIMIT);
    move(&column->missing, steps_after(&column->rows), missing);
    if (missing) return;
    dn_two_means steps = steps_after(&column->values);
    double deviation = column->values > 1.0f ? value - column->centre : 0.0;
    if (column->values <= 1.0f) column->centre = value;

    double standard = 0.0;
    if (deviation != 0.0) {
        /* A column that was constant takes its first change for the limit. */
        double spread = column->variance > 1e-200 ? sqrt(column->variance) : 0.0;
        bool beyond = fabs(deviation) > MOST_DEVIATIONS * spread;
        standard = beyond ? copysign(MOST_DEVIATIONS, deviation) : deviation / spread;
        if (beyond && spread) deviation = standard * spread;
    }
    column->centre += steps.usual * deviation;
    column->variance += steps.usual * (deviation * deviation - column->variance);
    if (column->variance < 1e-200) column->variance = 0.0;
    if (column->values < 8.0f) return; /* the variance means little yet */
    column->shift += steps.recent * ((float)standard + 1e-20f - column->shift);
    move(&column->size, steps, (float)fabs(standard));
}

/* Gives how many tokens the field has. */
static size_t update_field(dn_field_drift *field, const dn_token *tokens, size_t most) {
    float signs[DN_SIGNS] = {0};
    size_t count = 0;
    for (; count < most && tokens[count].field == tokens->field; count++)
        for (size_t i = 0; count < MOST_TOKENS_A_FIELD && i < DN_SIGNS; i++)
            signs[i] += (float)(int)((uint32_t)tokens[count].hash >> i & 1) * 2.0f - 1.0f;
    float scale = 1.0f / sqrtf((float)dn_min(count, MOST_TOKENS_A_FIELD));
    dn_two_means steps = steps_after(&field->values);
    for (size_t i = 0; i < DN_SIGNS; i++)
        move(&field->signs[i], steps, signs[i] * scale);
    return count;
}

void dn_feature_drift_update(dn_feature_drift *drift, uint64_t seen, const double *raw,
                             const dn_token *tokens, size_t token_count) {
    /* At random, since a stream may repeat itself every so many rows. */
    if (dn_scramble(seen) % SAMPLING) return;
    for (size_t i = 0; i < drift->column_count; i++)
        update_column(&drift->columns[i], raw[i]);
    uint64_t present = 0;
    for (size_t i = 0; i < token_count;) {
        size_t field = tokens[i].field;
        bool counts = field != DN_NO_FIELD && tokens[i].kind != DN_TOKEN_CALENDAR;
        present |= field != DN_NO_FIELD ? (uint64_t)1 << field : 0;
        i += counts ? update_field(&drift->fields[field], tokens + i, token_count - i) : 1;
    }
    for (size_t i = 0; i < drift->field_count; i++)
        move(&drift->fields[i].missing, steps_after(&drift->fields[i].rows), !(present >> i & 1));
}

static double missing_score(dn_two_means missing) {
    double variance = fabs(missing.usual * (1.0 - missing.usual)) + 0.05;
    return fabs(missing.recent - missing.usual) / sqrt(variance);
}

double dn_column_drift_score(const dn_feature_drift *drift, size_t index, bool values) {
    const dn_column_drift *column = &drift->columns[index];
    double moved = fmax(fabs(column->shift), fabs(column->size.recent - column->size.usual));
    return fmax(values ? moved : 0.0, missing_score(column->missing));
}

double dn_field_drift_score(const dn_feature_drift *drift, size_t index) {
    const dn_field_drift *field = &drift->fields[index];
    double squares = 0.0;
    for (size_t i = 0; i < DN_SIGNS; i++)
        squares += pow(field->signs[i].recent - field->signs[i].usual, 2);
    /* Doubled, a change between two categories scores as it would in an indicator column. */
    return fmax(sqrt(2.0 * squares / DN_SIGNS), missing_score(field->missing));
}

/* Both structs end in nothing but floats, among which counts and means alike are bounded. */
void dn_feature_drift_serialise(dn_feature_drift *drift, dn_state *state) {
    enum { COLUMN_FLOATS = 7, FIELD_FLOATS = sizeof(dn_field_drift) / sizeof(float) };
    for (size_t i = 0; i < drift->column_count; i++) {
        dn_column_drift *column = &drift->columns[i];
        dn_state_doubles(state, "centre", &column->centre, 1);
        dn_state_doubles(state, "variance", &column->variance, 1);
        float *floats = (float *)((char *)column + offsetof(dn_column_drift, rows));
        dn_state_within(state, "columns", floats, COLUMN_FLOATS, -2 * USUAL, 2 * USUAL);
        dn_state_require(state, fabs(column->centre) <= 1e38 && column->variance <= 1e80 &&
                                    column->rows >= 0.0f && column->values >= 0.0f);
    }
    dn_state_capacity(state, "signs", DN_SIGNS);
    for (size_t i = 0; i < drift->field_count; i++) {
        dn_field_drift *field = &drift->fields[i];
        dn_state_within(state, "fields", (float *)field, FIELD_FLOATS, -2 * USUAL, 2 * USUAL);
        dn_state_require(state, field->rows >= 0.0f && field->values >= 0.0f);
    }
}
