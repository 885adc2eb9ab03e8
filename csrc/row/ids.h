/* Finds the columns of whole numbers that may be ids, such as a user's.
 *
 * Such a column counts both as a number and as a category, and the learner finds out which helps.
 * Tokens cost time and memory, so a column qualifies only if it has never held a fraction, has held
 * enough different values, and has repeated one of them. A counter or a row's own key never does.
 */
#ifndef DN_IDS_H
#define DN_IDS_H

#include "base/state.h"
#include "row/schema.h"

enum {
    DN_ID_COLUMNS = 1024,  /* only the first dense columns are searched */
    DN_ID_CANDIDATES = 48, /* with this many, the rows are counts or pixels, and the search stops */
    DN_ID_SAMPLE = 16,
};

/* A column that has held only whole numbers, and not only those of a flag or a short scale. */
typedef struct dn_id_candidate {
    uint32_t column;
    bool repeated, chosen;
    /* The largest hashes of its values, and 0 in unused places. That is a uniform sample of the
     * different values which seldom changes, so even ids that come in a fixed cycle are met again.
     */
    uint32_t sample[DN_ID_SAMPLE];
} dn_id_candidate;

/* Zeroed, it is valid. */
typedef struct dn_id_search {
    bool enabled; /* the model takes tokens, and its memory budget has room for more fields */
    size_t found; /* 1 + the column that the latest row showed to be ids, or 0 */
    size_t columns, count;
    uint8_t classified[DN_ID_COLUMNS]; /* whether a column is a candidate or has held a fraction */
    dn_id_candidate candidates[DN_ID_CANDIDATES];
} dn_id_search;

/* Moves past a row's dense columns. */
void dn_id_search_update(dn_id_search *search, const dn_schema *schema, const double *raw);
void dn_id_search_serialise(dn_id_search *search, dn_state *state);

#endif
