/* A row as the sparse member sees it, and the member's workspace.
 *
 * A row may hold very many tokens, so its terms are listed a block at a time. Most rows fit one. */
#ifndef DN_EVENTS_TERMS_H
#define DN_EVENTS_TERMS_H

#include "pool/sparse/sparse.h"

typedef struct dn_term {
    uint64_t hash;
    dn_group *group;
    dn_slot *slot;     /* NULL if the table does not hold it */
    float *statistics; /* where a category's go in the row's caches, or NULL */
    float linear;      /* its value in the linear model */
    float embedded;    /* and in the network, where 0 leaves it out */
} dn_term;

typedef struct dn_terms {
    const dn_pass *pass; /* for the tokens that feature makers added */
    dn_term *block;
    size_t count;
    bool is_first, is_last; /* this block */

    /* Where the listing stands. A run is the adjacent tokens of one kind and field. */
    size_t token, run_start, run_end;
    float run_factor;
    uint64_t row_hash;
} dn_terms;

/* The room that a block needs beside this many dense columns. */
size_t dn_terms_room(size_t features);
/* Lists a row's first block, or else its next, and finds the terms' slots. */
void dn_terms_list(dn_terms *terms, const dn_sparse *sparse, const dn_row *row, bool first);

typedef struct dn_sparse_output {
    float parts[DN_TIME_SCALES];    /* of the linear model's score */
    float variance[DN_TIME_SCALES]; /* of those parts */
    float network;
    float pull, gain; /* how far the linear model's means and certainties are to move */
    float residual;   /* the loss's negative gradient in a score */
} dn_sparse_output;

typedef struct dn_sparse_workspace {
    dn_terms terms;
    dn_sparse_output *outputs;
    float sums[DN_EMBEDDING]; /* of the embeddings */
    float units[DN_EMBEDDING], products[DN_EMBEDDING];
} dn_sparse_workspace;

#endif
