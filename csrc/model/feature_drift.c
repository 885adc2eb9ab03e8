#include "model/feature_drift.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"

/* The lengths of the two means, in sampled rows. */
#define RECENT 64.0f
#define USUAL 1024.0f

#define MOST_DEVIATIONS 6.0
enum { SAMPLING = 8, MOST_TOKENS_A_FEATURE = 16 };

/* Gives a longer copy of an array and frees the old one, or gives NULL and leaves it. */
static void *lengthened(void *items, size_t *capacity, size_t count, size_t size) {
    if (items && count <= *capacity) return items;
    size_t larger = count + count / 8;
    void *copy = dn_alloc(larger, size);
    if (!copy) return NULL;
    if (items) memcpy(copy, items, *capacity * size);
    dn_free(items);
    *capacity = larger;
    return copy;
}

dn_status dn_feature_drift_reserve(dn_feature_drift *drift, const dn_schema *schema) {
    void *columns = lengthened(drift->columns, &drift->column_capacity, schema->columns,
                               sizeof *drift->columns);
    if (columns) drift->columns = columns;
    void *features = lengthened(drift->features, &drift->feature_capacity, schema->token_features,
                                sizeof *drift->features);
    if (features) drift->features = features;
    return columns && features ? DN_OK : DN_NO_MEMORY;
}

void dn_feature_drift_release(dn_feature_drift *drift) {
    dn_free(drift->columns);
    dn_free(drift->features);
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
        /* The first change in a constant column counts as MOST_DEVIATIONS. */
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

static void update_mix(dn_category_mix *mix, const dn_token *tokens, size_t count) {
    static const uint32_t BITS[DN_SIGNS] = {1 << 0,  1 << 1,  1 << 2,  1 << 3, 1 << 4,  1 << 5,
                                            1 << 6,  1 << 7,  1 << 8,  1 << 9, 1 << 10, 1 << 11,
                                            1 << 12, 1 << 13, 1 << 14, 1 << 15}; /* it vectorises */
    float signs[DN_SIGNS] = {0};
    for (const dn_token *token = tokens; token < tokens + count; token++)
        _Pragma("GCC unroll 1") for (size_t i = 0; i < DN_SIGNS; i++) signs[i] +=
            (uint32_t)token->hash & BITS[i] ? 1.0f : -1.0f;
    float scale = 1.0f / sqrtf((float)count);
    dn_two_means steps = steps_after(&mix->values);
    for (size_t i = 0; i < DN_SIGNS; i++)
        move(&mix->signs[i], steps, signs[i] * scale);
}

/* A short hash is a slot in its low bits, and a fingerprint from 1 to 63 in the others. */
static void update_novelty(dn_category_novelty *novelty, uint64_t hash) {
    size_t slot = (size_t)(hash >> 16) % DN_KNOWN_SLOTS, fingerprint = 1 + (hash >> 32) % 63;
    uint16_t oldest = novelty->newest[novelty->next];
    novelty->newest[novelty->next] = (uint16_t)(fingerprint * DN_KNOWN_SLOTS + slot);
    novelty->next = (novelty->next + 1) % DN_NEWEST_VALUES;
    if (!oldest) return; /* nothing is known yet, so every value would be new */
    novelty->known[oldest % DN_KNOWN_SLOTS] = (uint8_t)(oldest / DN_KNOWN_SLOTS);
    move(&novelty->share, steps_after(&novelty->values), novelty->known[slot] != fingerprint);
}

void dn_feature_drift_update(dn_feature_drift *drift, const dn_schema *schema, uint64_t seen,
                             const double *raw, const dn_encoded *row) {
    /* At random, since a stream may repeat itself every so many rows. */
    if (dn_scramble(seen) % SAMPLING) return;
    for (size_t i = 0; i < schema->columns; i++)
        update_column(&drift->columns[i], raw[i]);

    const dn_token *tokens = row->tokens;
    for (size_t i = 0; row->token_count && i < row->source_count; i++) {
        const dn_entry *entry = dn_schema_find(schema, row->sources[i].name);
        const size_t count = row->sources[i].token_count;
        if (count && entry->has_tokens && tokens->kind != DN_TOKEN_NUMBER) {
            dn_token_drift *feature = &drift->features[entry->token_feature];
            feature->present = true;
            if (tokens->kind != DN_TOKEN_CALENDAR) {
                update_mix(&feature->mix, tokens, dn_min(count, MOST_TOKENS_A_FEATURE));
                update_novelty(&feature->novelty, tokens->hash);
            }
        }
        tokens += count;
    }
    for (size_t i = 0; i < schema->token_features; i++) {
        dn_token_drift *feature = &drift->features[i];
        move(&feature->mix.missing, steps_after(&feature->mix.rows), !feature->present);
        feature->present = false;
    }
}

/* How far a share of the rows has risen, in its standard deviations. The constant keeps a share
 * near 0 or 1 from making much of a few rows. */
static double rise_of(dn_two_means share) {
    return (share.recent - share.usual) / sqrt(fabs(share.usual * (1.0 - share.usual)) + 0.05);
}

double dn_column_drift_score(const dn_feature_drift *drift, size_t index, bool values) {
    const dn_column_drift *column = &drift->columns[index];
    double moved = fmax(fabs(column->shift), fabs(column->size.recent - column->size.usual));
    return fmax(values ? moved : 0.0, fabs(rise_of(column->missing)));
}

double dn_token_drift_score(const dn_feature_drift *drift, size_t index) {
    const dn_token_drift *feature = &drift->features[index];
    double squares = 0.0;
    for (size_t i = 0; i < DN_SIGNS; i++)
        squares += pow(feature->mix.signs[i].recent - feature->mix.signs[i].usual, 2);
    /* Doubled, a change between two categories scores as it would in an indicator column. */
    double moved = fmax(sqrt(2.0 * squares / DN_SIGNS), rise_of(feature->novelty.share));
    return fmax(moved, fabs(rise_of(feature->mix.missing)));
}

/* Saves a run of adjacent floats in a struct. Counts and means share one bound. */
static void serialise_floats(dn_state *state, const char *name, void *object, size_t offset,
                             size_t count) {
    dn_state_within(state, name, (float *)((char *)object + offset), count, -2 * USUAL, 2 * USUAL);
}

void dn_feature_drift_serialise(dn_feature_drift *drift, const dn_schema *schema, dn_state *state) {
    for (size_t i = 0; i < schema->columns; i++) {
        dn_column_drift *column = &drift->columns[i];
        dn_state_doubles(state, "centre", &column->centre, 1);
        dn_state_doubles(state, "variance", &column->variance, 1);
        serialise_floats(state, "columns", column, offsetof(dn_column_drift, rows), 7);
        dn_state_require(state, fabs(column->centre) <= 1e38 && column->variance <= 1e80 &&
                                    column->rows >= 0.0f && column->values >= 0.0f);
    }
    dn_state_capacity(state, "signs", DN_SIGNS);
    for (size_t i = 0; i < schema->token_features; i++) {
        dn_category_mix *mix = &drift->features[i].mix;
        dn_category_novelty *novelty = &drift->features[i].novelty;
        serialise_floats(state, "fields", mix, 0, sizeof *mix / sizeof(float));
        serialise_floats(state, "novelty", novelty, 0, 3);
        dn_state_count(state, "next", &novelty->next, DN_NEWEST_VALUES - 1);
        dn_state_bytes(state, "newest", novelty->newest, sizeof novelty->newest);
        dn_state_bytes(state, "known", novelty->known, sizeof novelty->known);
        dn_state_require(state,
                         mix->rows >= 0.0f && mix->values >= 0.0f && novelty->values >= 0.0f);
    }
}
