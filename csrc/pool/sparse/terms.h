/* A row as the sparse models see it: a list of hashed terms, each with a value and a source.
 *
 * A row may hold very many tokens, so its terms are listed a block at a time. Most rows fit one. */
#ifndef DN_TERMS_H
#define DN_TERMS_H

#include "model/row.h"
#include "pool/sparse/table.h"

enum { DN_SPARSE_COLUMNS = 64 }; /* only the first dense columns give terms */
enum { DN_TOKENS_PER_BLOCK = 96 };

/* A source is where terms come from, such as the words of one field or the slope of one column.
 * Sources are numbered so that a model with more fields or columns only adds numbers at the end. */
enum {
    DN_FIELD_SOURCES = 5,
    DN_COLUMN_SOURCES = 3,
    DN_FINE_SOURCE = 1, /* which of a column's gives its fine bin */
    DN_MOST_PAIRS = 6,

    DN_SOURCE_BIAS = 0,
    DN_SOURCE_WHOLE_ROW,
    DN_SOURCE_PAIRS,
    DN_SOURCE_NO_FIELD = DN_SOURCE_PAIRS + DN_MOST_PAIRS,
    DN_SOURCE_FEATURES = DN_SOURCE_NO_FIELD + DN_FIELD_SOURCES,
    DN_SOURCE_STEP = DN_FIELD_SOURCES + DN_COLUMN_SOURCES,
    DN_MOST_SOURCES = DN_SOURCE_FEATURES + DN_SOURCE_STEP * DN_SPARSE_COLUMNS,

    /* In a block, with those of the pairs and of the whole row. */
    DN_MOST_TERMS = DN_COLUMN_SOURCES * DN_SPARSE_COLUMNS + DN_TOKENS_PER_BLOCK + DN_MOST_PAIRS,
};
_Static_assert((int)DN_MAX_FIELDS <= (int)DN_SPARSE_COLUMNS, "every field needs sources");

/* The first source of a field, and of a column. */
static inline size_t dn_field_source(size_t field) {
    return field == DN_NO_FIELD ? DN_SOURCE_NO_FIELD : DN_SOURCE_FEATURES + DN_SOURCE_STEP * field;
}

static inline size_t dn_source_field(size_t source) {
    return source < DN_SOURCE_FEATURES ? DN_NO_FIELD
                                       : (source - DN_SOURCE_FEATURES) / DN_SOURCE_STEP;
}

static inline size_t dn_column_source(size_t column) {
    return dn_field_source(column) + DN_FIELD_SOURCES;
}

static inline size_t dn_source_count(size_t fields, size_t columns) {
    return dn_field_source(dn_max(fields, dn_min(columns, DN_SPARSE_COLUMNS)));
}

#define DN_SCORE_LIMIT 30.0f
#define DN_LEAST_SCALE 0.002f
#define DN_MOST_SCALE 8.0f

/* The prior that the terms of one source share in the linear model. */
typedef struct dn_prior {
    float scale[DN_TIME_SCALES];  /* its standard deviation, which is learned */
    float energy[DN_TIME_SCALES]; /* the decayed sum of the scale's squared gradients */
} dn_prior;

#define DN_FIRST_PRIOR ((dn_prior){{0.3f, 0.1f, 0.1f, 0.03f}, {1.0f, 1.0f, 1.0f, 1.0f}})

void dn_priors_serialise(dn_prior *priors, size_t count, dn_state *state);

typedef struct dn_term {
    uint64_t hash;
    dn_slot *slot;    /* NULL if the table does not hold it */
    float *embedding; /* the slot's, or NULL */
    float linear;     /* its value in the linear model */
    float embedded;   /* and in the network and in pairs, where 0 leaves it out */
    uint32_t parents; /* as in dn_slot */
    uint16_t source;
    bool is_single;      /* its source gives a row no other term, so it can be half of a pair */
    bool has_statistics; /* it is a category, or the whole row */
} dn_term;

typedef struct dn_terms {
    dn_term *block;
    size_t count;
    bool is_first, is_last; /* this block */

    /* Set by the caller: the row's dense columns, and a bit for each that a time stamp fills. */
    size_t columns;
    uint64_t time_columns;
    bool pairs_codes; /* a whole number's fine bin may be paired, where it is finer than the coarse
                       */

    /* Where the listing stands. A run is the adjacent tokens of one kind and field. */
    size_t token, run_start, run_end;
    float run_factor;
    uint64_t row_hash; /* of the values so far */
    size_t row_values; /* how many it holds */
} dn_terms;

/* The room that a block needs beside this many dense columns, with the pairs and the whole row. */
size_t dn_terms_room(size_t features);
/* Lists a row's first block, which starts with the bias, or else its next. */
void dn_terms_list(dn_terms *terms, const dn_row *row, bool first);
/* Finds the slots and embeddings of up to DN_MOST_TERMS terms that were just listed. */
void dn_terms_find(dn_term *terms, size_t count, const dn_table *table);

/* One output's sums over a row's terms, and then how it is to move. */
typedef struct dn_sparse_output {
    float parts[DN_TIME_SCALES];    /* of the linear model's score */
    float variance[DN_TIME_SCALES]; /* of those parts */
    float network;
    float pull, gain; /* how far the linear model's means and certainties are to move */
    float residual;   /* the loss's negative gradient in the network's score */
} dn_sparse_output;

/* The term for the whole row, once its last block is listed. */
dn_term dn_term_of_row(const dn_terms *terms, const dn_row *row);

/* Writes the term for two terms together. Returning it would cost more than all the rest: the
 * compiler builds it on the stack with narrow stores, and stalls as it copies it with wide loads.
 */
static inline void dn_term_set_pair(dn_term *pair, const dn_term *a, const dn_term *b,
                                    size_t source) {
    memset(pair, 0, sizeof *pair);
    pair->hash = a->hash + b->hash;
    pair->parents = dn_parents_of_pair(a->hash);
    pair->linear = a->embedded * b->embedded;
    pair->source = (uint16_t)source;
}

#endif
