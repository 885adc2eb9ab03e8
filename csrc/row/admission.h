/* Which new keys of dicts become features with columns of their own.
 *
 * A dense column costs time in every later row, so it must not go to each word of a vocabulary, or
 * to the keys of one stray row. A key that is not admitted still counts, as a token. */
#ifndef DN_ADMISSION_H
#define DN_ADMISSION_H

#include "row/ids.h"

/* A row's keys, set against a schema. */
typedef struct dn_key_count {
    size_t known, unknown;
    uint64_t unknown_sum; /* of their hashes, which tells one set of keys from another */
} dn_key_count;

/* What the recent rows were like. Zeroed, it is valid. */
typedef struct dn_admission {
    uint64_t rows;
    double absent; /* the running share of the features that a row lacks */
    /* Most features are absent from most rows, as with word counts. That a number is present then
     * says something, so it gives a token even if it has a column. */
    bool is_sparse;
    uint64_t unknown_sum, repeats; /* of the latest set of unknown keys */
    dn_id_search ids;
} dn_admission;

bool dn_admits(const dn_admission *admission, const dn_schema *schema, dn_record_kind kind,
               dn_key_count keys);
/* Moves past a row that was learned or observed. */
void dn_admission_update(dn_admission *admission, const dn_schema *schema, dn_key_count keys,
                         const double *raw);
void dn_admission_serialise(dn_admission *admission, dn_state *state);

#endif
