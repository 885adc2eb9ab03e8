/* From a record to a row: dense numbers, tokens and a time. This is the one place where a value's
 * column decides what it means; docs/rows.md states the rule. */
#ifndef DN_ENCODE_H
#define DN_ENCODE_H

#include "row/admission.h"
#include "row/hash.h"

typedef enum dn_problem {
    DN_NO_PROBLEM,
    /* Warnings, each reported until dn_silence is called. */
    DN_LOST_DIGITS,
    DN_NO_KNOWN_KEY,
    /* Refusals. */
    DN_WRONG_WIDTH,
    DN_NEEDS_NAMES,
    DN_UNKNOWN_NAME,
    DN_NO_KNOWN_COLUMN,
} dn_problem;

/* A cell that gives tokens. These are sorted by name, so the tokens never follow a dict's order. */
typedef struct dn_token_source {
    uint64_t name;
    union {
        uint32_t cell;        /* until its tokens are written */
        uint32_t token_count; /* afterwards */
    };
    uint16_t field;
    bool categorical; /* as the feature is declared */
    uint8_t gives;
} dn_token_source;

/* An encoded row, in arrays that are reused. Zeroed, it is valid. */
typedef struct dn_encoded {
    double *raw; /* per column; NaN for missing, and otherwise unchecked */
    dn_token *tokens;
    size_t token_count;
    double time; /* the seconds of the time stamp that has the first column, or NaN */

    dn_problem problem; /* with one, the rest is not to be used */
    size_t culprit;     /* the cell that has the problem */
    size_t cells;       /* how many of the record's cells count */
    bool by_position;
    dn_key_count keys;
    bool admits;      /* its unknown keys should become features */
    bool wants_field; /* it has tokens, and the schema no field at all */
    size_t found_ids; /* 1 + a dense column that should count as ids from now on, or 0 */
    bool novel;       /* the schema should grow before the row is learned */

    dn_token_source *sources; /* if there are tokens: whose they are, in their order */
    size_t source_count;
    size_t column_capacity, token_capacity, source_capacity;
} dn_encoded;

void dn_encoded_release(dn_encoded *encoded);

/* What has no column is left out, or becomes a token. */
dn_status dn_encode(const dn_schema *schema, const dn_admission *admission, const dn_record *record,
                    dn_encoded *encoded);

/* Stops the reports of a warning for the feature with this name. */
void dn_silence(dn_schema *schema, uint64_t name, dn_problem warning);

/* The rest serves the binding, which grows schemas since it has the names and texts. */

/* Gives a cell as its feature reads it. The kind may change to missing or to text, and a number
 * has DN_CELL_ID if it is also a category. */
void dn_cell_as_read(const dn_schema *schema, const dn_entry *feature, const dn_cell *cell,
                     dn_cell *read);

/* Whether a cell, as its feature reads it, fills a dense column. */
static inline bool dn_is_amount(const dn_entry *feature, const dn_cell *cell) {
    if (cell->kind != DN_CELL_NUMBER && cell->kind != DN_CELL_TIME) return false;
    return !feature->categorical && !(feature->as_written && cell->flags & DN_CELL_ID);
}

/* The value by which a cell counts as a category. */
uint64_t dn_category_of(const dn_cell *cell);

static inline uint64_t dn_indicator_key(uint64_t name, uint64_t value) {
    return dn_hash_pair(name, value);
}

/* Gives the value of a text's indicator: its own hash, or the number of a shared column. */
uint64_t dn_indicator_of(const dn_schema *schema, const dn_entry *feature, uint64_t name,
                         const dn_cell *cell);

static inline uint64_t dn_folded_index(const dn_schema *schema, uint64_t index) {
    bool folds = schema->layout == DN_RECORD_SPARSE && schema->folds;
    return folds ? index % DN_FOLDED_COLUMNS : index;
}

#endif
