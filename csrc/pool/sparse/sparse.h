/* The member that learns from tokens. It holds two models over one table:
 *
 *   terms.h      a row as a list of hashed terms: its tokens, its numbers' bins and its whole self
 *   linear.h     a Bayesian linear model, in which each term has an effect at four time scales
 *   pairs.h      the search for pairs of columns that deserve terms of their own
 *   embedding.h  a network and a factorisation machine over the terms' embeddings, which also read
 *                the numbers and each category's running statistics
 *
 * Both have an output per class, or one for two classes or a number. Past DN_OWN_OUTPUTS classes, a
 * class's number is learned as two digits, and its score is the sum of theirs. The combiner has a
 * column for each model. */
#ifndef DN_SPARSE_H
#define DN_SPARSE_H

#include "base/random.h"
#include "pool/sparse/pairs.h"
#include "pool/stages.h"
#include "simd/isa.h"

enum {
    DN_OWN_OUTPUTS = 64,
    DN_MOST_OUTPUTS = 2 * DN_OWN_OUTPUTS,
};

/* Its columns: each model's logit, or scaled number. The linear model's is a sum over time scales,
 * and a classifier also gets each term of that sum but the slowest, as a correction. */
enum { DN_SPARSE_LINEAR, DN_SPARSE_NETWORK, DN_SPARSE_FASTER_SCALES };

/* What it writes for each field: 0 for a new category, else the scaled logarithm of its count and
 * then its mean outcome for each output that has one. */
enum { DN_STATISTIC_COUNT, DN_STATISTIC_MEANS, DN_STATISTICS = 1 + DN_MOST_MEANS };

/* The weights from one dense input to the network's units. */
typedef struct dn_input {
    float weights[DN_EMBEDDING];
    float energy;
} dn_input;

typedef struct dn_field_inputs {
    dn_input of[DN_STATISTICS];
} dn_field_inputs;

/* The weights to one output. */
typedef struct dn_readout {
    float units[DN_EMBEDDING], products[DN_EMBEDDING];
} dn_readout;

typedef struct dn_sparse {
    dn_part member;
    size_t first, end; /* the outputs in use; with two classes, class 0 has none */
    size_t field_count, column_count;
    dn_random random;

    dn_table table;
    dn_prior *priors; /* by source */
    dn_pairs pairs;

    /* The network's weights. */
    dn_field_inputs *fields, whole_row;
    dn_input *columns, bias;
    dn_readout *readouts;
    float readout_energy;
    float evidence;              /* for a drift */
    uint64_t drifted_at;         /* the count of updates after the latest one, or 0 */
    float repeats;               /* the share of rows, lately, that the table held as a whole */
    float shares[DN_MOST_MEANS]; /* of the classes, lately */
    float noise;                 /* a regressor's recent squared error */
} dn_sparse;

typedef struct dn_sparse_workspace {
    dn_terms terms;
    dn_term_places places;
    dn_sparse_output *outputs;
    float sums[DN_EMBEDDING]; /* of the embeddings */
    float units[DN_EMBEDDING], products[DN_EMBEDDING];
} dn_sparse_workspace;

/* The DN_STATISTICS that `prepare` wrote for a field, or for the whole row at DN_NO_FIELD. */
static inline float *dn_sparse_statistics(const dn_part *sparse, const dn_row *row, size_t field) {
    return field == DN_NO_FIELD ? dn_row_cache(sparse, row) : dn_field_cache(sparse, row, field);
}

/* `prepare` and `learn`, which are `predict` and `learn` in dn_member_kind. */
typedef struct dn_sparse_kernels {
    void (*prepare)(const dn_part *member, const dn_pass *pass, void *workspace);
    void (*learn)(dn_part *member, const dn_pass *pass, const dn_update *update, void *workspace);
} dn_sparse_kernels;
DN_DECLARE_KERNELS(dn_sparse_kernels)

#endif
