/* Finds the columns of whole numbers that may be ids, such as a user's.
 *
 * Such a column counts both as a number and as a category, and the learner finds out which helps.
 * Tokens cost time and memory, so a column qualifies only if it has never held a fraction, has held
 * enough different values, and repeats them. A counter or a row's own key never does.
 *
 * A model's first field costs much more time than a further one, so for that the column must also
 * differ from counts, ratings and readings, in one of three ways:
 *
 *   scattered ids          of two neighbours, 2k and 2k + 1, only one comes
 *   many consecutive ids   they fill a wide range uniformly, where amounts have a peak and tails
 *   any others             the model errs on two neighbours in different ways
 */
#ifndef DN_IDS_H
#define DN_IDS_H

#include "base/state.h"
#include "row/schema.h"

enum {
    DN_ID_COLUMNS = 1024,  /* only the first dense columns are searched */
    DN_ID_CANDIDATES = 48, /* with this many, the rows are counts or pixels, and the search stops */
    DN_ID_VALUES = 16,
    DN_ID_PAIRS = 512,
};

/* A column that has held only whole numbers, and not only those of a flag or a short scale. */
typedef struct dn_id_candidate {
    uint32_t column;
    bool chosen;
    size_t distinct;
    uint16_t values[DN_ID_VALUES];             /* the hashes of its first different ones */
    double count, mean, deviations, low, high; /* of all its values; `deviations` sums squares */
    double repeats;
    double isolation;         /* rises for a value that repeats alone, and falls for neighbours */
    double evidence, squares; /* the sum and the sum of squares of the tests on labels */
} dn_id_candidate;

/* Zeroed, it is valid. */
typedef struct dn_id_search {
    bool enabled;  /* the model takes tokens, and its memory budget has room for more fields */
    size_t found;  /* 1 + the column that the latest row showed to be ids, or 0 */
    uint64_t rows; /* since the last new column or candidate */
    size_t columns, count;
    uint8_t classified[DN_ID_COLUMNS]; /* whether a column is a candidate or has held a fraction */
    dn_id_candidate candidates[DN_ID_CANDIDATES];

    /* A hash table with a sample of the candidates' pairs of neighbours. */
    uint32_t pairs[DN_ID_PAIRS];  /* a fingerprint, and in the low bits what has come */
    float contrasts[DN_ID_PAIRS]; /* recent residuals of the odd value, less those of the even */
    bool has_pairs;
    float residual_size, residual_mean; /* running means; 0 before the first label */
} dn_id_search;

/* Moves past a row's dense columns. */
void dn_id_search_update(dn_id_search *search, const dn_schema *schema, const double *raw);
/* Takes a labelled row's residual: its target less its prediction, in any unit. */
void dn_id_search_score(dn_id_search *search, const dn_schema *schema, const double *raw,
                        double residual);
void dn_id_search_serialise(dn_id_search *search, dn_state *state);

#endif
