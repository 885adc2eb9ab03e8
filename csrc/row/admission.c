#include "row/admission.h"

#include "base/memory.h"

enum {
    FEW_KEYS = 64,
    MANY_KEYS = 1500,
    MOST_REPEATED_KEYS = 10000,
    REPEATS = 8,      /* a crowd of new keys that comes this often running is no accident */
    HORIZON = 32,     /* rows */
    LEAST_SPARSE = 8, /* features */
};

bool dn_admits(const dn_admission *admission, const dn_schema *schema, dn_record_kind kind,
               dn_key_count keys) {
    if (kind == DN_RECORD_ARRAY || kind == DN_RECORD_TABLE) return true;
    /* Capped far below the limit on columns, so that a row is never refused for coming again. */
    if (admission->repeats >= REPEATS && admission->unknown_sum == keys.unknown_sum &&
        schema->features + keys.unknown <= MOST_REPEATED_KEYS)
        return true;
    if (!schema->takes_tokens) return !schema->features || keys.unknown <= MANY_KEYS;
    if (!schema->started && kind == DN_RECORD_DICT) return keys.unknown <= MANY_KEYS;
    /* The second test stops growth at about twice the width of a usual row. */
    return keys.unknown <= FEW_KEYS &&
           (schema->features < FEW_KEYS || 2 * keys.known >= schema->features);
}

void dn_admission_update(dn_admission *admission, const dn_schema *schema, dn_key_count keys,
                         const double *raw) {
    if (schema->layout != DN_RECORD_SPARSE) /* whose whole numbers are counts */
        dn_id_search_update(&admission->ids, schema, raw);
    admission->repeats = keys.unknown && keys.unknown_sum == admission->unknown_sum
                             ? admission->repeats + 1
                             : keys.unknown > 0;
    admission->unknown_sum = keys.unknown_sum;
    if (schema->layout == DN_RECORD_ARRAY || schema->layout == DN_RECORD_TABLE) return;

    size_t features = schema->features + keys.unknown;
    double absent = features < LEAST_SPARSE ? 0.0 : 1.0 - (double)keys.known / (double)features;
    admission->rows += admission->rows < HORIZON;
    admission->absent += (absent - admission->absent) / (double)admission->rows;
    /* Two thresholds, so that the encoding does not flicker. */
    admission->is_sparse = admission->absent > (admission->is_sparse ? 0.3 : 0.5);
}

void dn_admission_serialise(dn_admission *admission, dn_state *state) {
    dn_state_u64(state, "rows", &admission->rows);
    dn_state_doubles(state, "absent", &admission->absent, 1);
    dn_state_bool(state, "is_sparse", &admission->is_sparse);
    dn_state_u64(state, "unknown_sum", &admission->unknown_sum);
    dn_state_u64(state, "repeats", &admission->repeats);
    dn_state_require(state, admission->rows <= HORIZON && admission->absent >= -1.0 &&
                                admission->absent <= 2.0);
    dn_state_enter(state, "ids");
    dn_id_search_serialise(&admission->ids, state);
    dn_state_leave(state);
}
