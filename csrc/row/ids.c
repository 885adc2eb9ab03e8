#include "row/ids.h"

#include <math.h>

#include "base/maths.h"
#include "base/memory.h"

enum {
    /* The dense members tell a few values apart by themselves. 0 and 1 do not count. */
    LEAST_VALUES = 8,
    LEAST_REPEATS = 8,
    LEAST_ISOLATION = 14,      /* which about one smooth column in a thousand reaches by chance */
    LEAST_UNIFORM_RANGE = 200, /* which ratings and percentages stay below */
    LEAST_UNIFORM_COUNT = 512, /* values, among which tails would have shown */
    /* After its first rows, the search sees one block of rows in eight. */
    FIRST_ROWS = 4096,
    BLOCK_ROWS = 256,
};

/* A uniform spread has a range of 3.5 standard deviations, and a normal one soon has 6. */
#define MOST_UNIFORM_RANGE 4.5

/* The evidence from labels must pass this many standard errors, after each test has paid a margin.
 * The margin keeps a slight effect from adding up over a long stream. */
#define LEAST_ERRORS 4.5
#define MARGIN 0.05f

enum { EVEN_CAME = 1, ODD_CAME = 2, BOTH_CAME = 3, REPEATED = 4, PAIR_FLAGS = 7 };

typedef struct pair_place {
    size_t slot;
    uint32_t fingerprint, member; /* EVEN_CAME or ODD_CAME */
} pair_place;

static inline pair_place place_of(uint32_t column, double value) {
    const uint64_t whole = (uint64_t)(int64_t)value, hash = dn_hash_pair(column, whole >> 1);
    return (pair_place){hash % DN_ID_PAIRS, (uint32_t)(hash >> 32) & ~(uint32_t)PAIR_FLAGS,
                        whole & 1 ? ODD_CAME : EVEN_CAME};
}

/* False for 0 and 1, for a gap, and for an error code such as 1e30. */
static inline bool is_evidence(double value) {
    double product = fabs(value * (value - 1.0));
    return product > 0.0 && product < 0x1p128;
}

static inline bool is_whole(double value) {
    return fabs(value) >= DN_EXACT_IN_FLOAT || value == (double)(int64_t)value;
}

static inline bool is_active(const dn_id_search *search) {
    return search->enabled && (search->rows < FIRST_ROWS || search->rows / BLOCK_ROWS % 8 == 0);
}

static inline int isolation_of(uint32_t pair) {
    return (pair & BOTH_CAME) == BOTH_CAME ? -2 : (pair & REPEATED) != 0;
}

static void add_value(dn_id_search *search, dn_id_candidate *candidate, double value) {
    const pair_place place = place_of(candidate->column, value);
    const uint16_t hash = (uint16_t)(place.fingerprint | place.member);
    bool is_new = candidate->distinct < DN_ID_VALUES;
    for (size_t i = 0; is_new && i < candidate->distinct; i++)
        is_new = candidate->values[i] != hash;
    if (is_new) candidate->values[candidate->distinct++] = hash;

    const double offset = value - candidate->mean;
    candidate->mean += offset / ++candidate->count;
    candidate->deviations += offset * (value - candidate->mean);
    if (value < candidate->low) candidate->low = value;
    if (value > candidate->high) candidate->high = value;

    uint32_t *pair = &search->pairs[place.slot];
    if ((*pair & ~(uint32_t)PAIR_FLAGS) == place.fingerprint) {
        const uint32_t before = *pair;
        *pair |= before & place.member ? REPEATED : place.member;
        candidate->repeats += (before & place.member) != 0;
        candidate->isolation += isolation_of(*pair) - isolation_of(before);
    } else if (!*pair || dn_scramble(search->rows + place.slot) % 4 == 0) {
        /* Not every time, or ids that come in a long cycle would never be met again. */
        *pair = place.fingerprint | place.member;
        search->contrasts[place.slot] = 0.0f;
        search->has_pairs = true;
    }
}

static bool is_uniform(const dn_id_candidate *candidate) {
    const double range = candidate->high - candidate->low, deviation = range / MOST_UNIFORM_RANGE;
    return candidate->count >= LEAST_UNIFORM_COUNT && range >= LEAST_UNIFORM_RANGE &&
           deviation * deviation * candidate->count < candidate->deviations;
}

static bool qualifies(const dn_id_candidate *candidate, bool as_first_field) {
    if (candidate->repeats < LEAST_REPEATS) return false;
    if (!as_first_field) return candidate->distinct >= LEAST_VALUES;
    return candidate->distinct == DN_ID_VALUES &&
           (candidate->isolation >= LEAST_ISOLATION || is_uniform(candidate) ||
            candidate->evidence > LEAST_ERRORS * sqrt(candidate->squares));
}

static void find_candidates(dn_id_search *search, const double *raw) {
    for (size_t i = 0; i < search->columns && search->count < DN_ID_CANDIDATES; i++) {
        if (search->classified[i] || !is_evidence(raw[i])) continue;
        if (is_whole(raw[i])) {
            if (fabs(raw[i]) <= LEAST_VALUES) continue;
            search->candidates[search->count++] =
                (dn_id_candidate){.column = (uint32_t)i, .low = raw[i], .high = raw[i]};
            search->rows = 0;
        }
        search->classified[i] = true;
    }
}

void dn_id_search_update(dn_id_search *search, const dn_schema *schema, const double *raw) {
    const size_t columns = dn_min(schema->columns, DN_ID_COLUMNS);
    search->rows = columns == search->columns ? search->rows + 1 : 0;
    search->columns = columns;
    search->found = 0;
    if (!is_active(search)) return;
    find_candidates(search, raw);
    const bool is_crowded = search->count == DN_ID_CANDIDATES;
    for (size_t i = search->count; i--;) {
        dn_id_candidate *candidate = &search->candidates[i];
        if (candidate->chosen || candidate->column >= columns) continue;
        const double value = raw[candidate->column];
        if (!is_evidence(value)) continue;
        if (!is_whole(value)) {
            *candidate = search->candidates[--search->count];
        } else if (!is_crowded) {
            const bool is_long = fabs(value) >= DN_EXACT_IN_FLOAT;
            if (!is_long) add_value(search, candidate, value);
            if (search->found || !(is_long || qualifies(candidate, !schema->fields))) continue;
            candidate->chosen = true;
            search->found = candidate->column + 1;
        }
    }
}

/* Gives a residual in units of the usual size, clipped, and with the model's bias taken off. */
static float standardised(dn_id_search *search, double residual) {
    const float given = dn_clipped((float)residual, 1e30f);
    const float size = search->residual_size > 0.0f ? search->residual_size : fabsf(given) + 1e-6f;
    const float scaled = dn_clipped(given / size, 20.0f);
    search->residual_size = dn_at_least(size + (fabsf(scaled) - 1.0f) * size / 64, 1e-12f);
    dn_follow(&search->residual_mean, scaled, 1.0f / 64);
    return scaled - search->residual_mean;
}

void dn_id_search_score(dn_id_search *search, const dn_schema *schema, const double *raw,
                        double residual) {
    if (!search->count || schema->fields || !is_active(search)) return;
    const float error = standardised(search, residual);
    for (dn_id_candidate *at = search->candidates; at < search->candidates + search->count; at++) {
        if (at->column >= schema->columns || !(fabs(raw[at->column]) < DN_EXACT_IN_FLOAT)) continue;
        const pair_place place = place_of(at->column, raw[at->column]);
        if ((search->pairs[place.slot] & ~(uint32_t)PAIR_FLAGS) != place.fingerprint) continue;
        /* The test is positive if the pair's earlier residuals foretold the sign of this one. */
        const float signed_error = place.member == ODD_CAME ? error : -error;
        const float test = signed_error * search->contrasts[place.slot];
        at->evidence += test - MARGIN * fabsf(test);
        at->squares += test * test;
        dn_follow(&search->contrasts[place.slot], signed_error, 1.0f / 8);
    }
}

void dn_id_search_serialise(dn_id_search *search, dn_state *state) {
    dn_state_count(state, "found", &search->found, DN_ID_COLUMNS);
    dn_state_u64(state, "rows", &search->rows);
    dn_state_count(state, "columns", &search->columns, DN_ID_COLUMNS);
    dn_state_bytes(state, "classified", search->classified, search->columns);
    dn_state_count(state, "count", &search->count, DN_ID_CANDIDATES);
    for (dn_id_candidate *at = search->candidates; at < search->candidates + search->count; at++) {
        dn_state_indices(state, "column", &at->column, 1, DN_ID_COLUMNS);
        dn_state_bool(state, "chosen", &at->chosen);
        dn_state_count(state, "distinct", &at->distinct, DN_ID_VALUES);
        dn_state_bytes(state, "values", at->values, at->distinct * sizeof *at->values);
        double *const sums[] = {&at->count,     &at->mean,     &at->deviations,
                                &at->low,       &at->high,     &at->repeats,
                                &at->isolation, &at->evidence, &at->squares};
        for (size_t i = 0; i < sizeof sums / sizeof *sums; i++)
            dn_state_doubles(state, "statistics", sums[i], 1);
    }
    dn_state_within(state, "residual_size", &search->residual_size, 1, 0.0f, 1e32f);
    dn_state_within(state, "residual_mean", &search->residual_mean, 1, -100.0f, 100.0f);
    /* A table that was never written stays out of the file. */
    dn_state_bool(state, "has_pairs", &search->has_pairs);
    dn_state_bytes(state, "pairs", search->pairs, search->has_pairs * sizeof search->pairs);
    dn_state_within(state, "contrasts", search->contrasts,
                    search->residual_size > 0.0f ? DN_ID_PAIRS : 0, -100.0f, 100.0f);
}
