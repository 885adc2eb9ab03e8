#include "row/ids.h"

#include <math.h>

#include "base/memory.h"

/* How many different values, besides 0 and 1, make a column ids. The dense members tell a few apart
 * by themselves, and a model's first field costs much more time than a further one. */
enum { LEAST_VALUES = 8, LEAST_VALUES_FOR_FIRST_FIELD = DN_ID_SAMPLE };

/* False for 0 and 1, for a gap, and for an error code such as 1e30. */
static inline bool is_evidence(double value) {
    double product = fabs(value * (value - 1.0));
    return product > 0.0 && product < 0x1p128;
}

static inline bool is_whole(double value) {
    return fabs(value) >= DN_EXACT_IN_FLOAT || value == (double)(int64_t)value;
}

/* Adds a value to the sample, and gives how many that holds. */
static int add_to_sample(dn_id_candidate *candidate, double value) {
    uint32_t hash = (uint32_t)dn_hash_text(&value, 1, sizeof value) | 1,
             *sample = candidate->sample;
    int smallest = 0, size = 0;
    bool is_known = false;
    for (int i = 0; i < DN_ID_SAMPLE; i++) {
        is_known |= sample[i] == hash;
        size += sample[i] != 0;
    }
    candidate->repeated |= is_known;
    if (is_known) return size;
    for (int i = 1; i < DN_ID_SAMPLE; i++)
        if (sample[i] < sample[smallest]) smallest = i;
    if (hash > sample[smallest]) sample[smallest] = hash;
    return size;
}

void dn_id_search_update(dn_id_search *search, const dn_schema *schema, const double *raw) {
    search->found = 0;
    if (!search->enabled) return;
    search->columns = dn_min(schema->columns, DN_ID_COLUMNS);
    for (size_t i = 0; i < search->columns; i++) {
        if (search->classified[i] || !is_evidence(raw[i])) continue;
        bool whole = is_whole(raw[i]);
        if (whole && (fabs(raw[i]) <= LEAST_VALUES || search->count == DN_ID_CANDIDATES)) continue;
        if (whole) search->candidates[search->count++] = (dn_id_candidate){.column = (uint32_t)i};
        search->classified[i] = true;
    }
    const int least = schema->fields ? LEAST_VALUES : LEAST_VALUES_FOR_FIRST_FIELD;
    const bool is_crowded = search->count == DN_ID_CANDIDATES;
    for (size_t i = search->count; i--;) {
        dn_id_candidate *candidate = &search->candidates[i];
        if (candidate->chosen || candidate->column >= schema->columns) continue;
        double value = raw[candidate->column];
        if (!is_evidence(value)) continue;
        if (!is_whole(value)) {
            *candidate = search->candidates[--search->count];
        } else if (!is_crowded) {
            bool qualifies = add_to_sample(candidate, value) >= least && candidate->repeated;
            if (search->found || !(qualifies || fabs(value) >= DN_EXACT_IN_FLOAT)) continue;
            candidate->chosen = true;
            search->found = candidate->column + 1;
        }
    }
}

void dn_id_search_serialise(dn_id_search *search, dn_state *state) {
    dn_state_count(state, "found", &search->found, DN_ID_COLUMNS);
    dn_state_count(state, "columns", &search->columns, DN_ID_COLUMNS);
    dn_state_bytes(state, "classified", search->classified, search->columns);
    dn_state_count(state, "count", &search->count, DN_ID_CANDIDATES);
    for (dn_id_candidate *at = search->candidates; at < search->candidates + search->count; at++) {
        dn_state_indices(state, "column", &at->column, 1, DN_ID_COLUMNS);
        dn_state_bool(state, "repeated", &at->repeated);
        dn_state_bool(state, "chosen", &at->chosen);
        dn_state_bytes(state, "sample", at->sample, sizeof at->sample);
    }
}
