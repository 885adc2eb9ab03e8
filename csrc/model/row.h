/* A row on its way through a model. */
#ifndef DN_ROW_H
#define DN_ROW_H

#include <stddef.h>

#include "base/state.h"
#include "row/token.h"

/* A raw value of greater magnitude, infinity included, counts as missing. The rest fit a float,
 * and their squares a double. */
#define DN_RAW_LIMIT 1e37

/* Each array is aligned, and readable up to a multiple of DN_MAX_LANES values. A row that waited
 * for its label while the model grew comes back at the new shape: NaN in `raw`, zeros elsewhere. */
typedef struct dn_row {
    double *raw;   /* per feature; NaN for missing */
    float *scaled; /* per feature, by the scaler as it stood before this row */
    /* A feature's tokens are adjacent, and the order never depends on that of a dict. */
    dn_token *tokens;
    size_t token_count;
    double time; /* seconds: the time last given, or else the row's first time stamp, or NaN */

    /* The learner's inputs and outputs when it predicted, kept until the label comes; finite. */
    float *feature_cache; /* of the size that `feature_cache_size` gives */
    float *class_cache;   /* [class][cache_per_class] */
    float *field_cache;   /* [field][cache_per_field] */
    float *row_cache;     /* [cache_per_row] */

    /* For `report` and `learn`: how many other rows came between this one and its label. */
    uint64_t delay;
    /* The row waited in compact form, as most do when thousands wait. Its class and row caches were
     * rounded to 11 significant bits, `scaled` was made again by the scaler as it stands now, and
     * the feature and field caches are zeros: a learner that needs those computes them again. */
    bool compacted;

    /* To explain a prediction: 1 + the input from history that takes its usual value, or 0. */
    size_t hidden_input;

    /* A regressor's `predict` may point this at quantiles that suit the row better than those of
     * the rows served so far: see intervals.h. */
    const struct dn_ladder *ladder;

    void *workspace; /* the learner's, if it makes one */
} dn_row;

/* How many values each array of a row holds. */
typedef struct dn_row_shape {
    size_t features, feature_cache, class_cache, field_cache, row_cache;
} dn_row_shape;

/* All or nothing. A zeroed dn_row may be released. Its tokens and workspace are not its own. */
dn_status dn_row_create(dn_row *row, dn_row_shape shape);
void dn_row_release(dn_row *row);

/* A row kept for later is packed: its arrays lie end to end in dn_row_bytes of memory. */
size_t dn_row_bytes(dn_row_shape shape, size_t tokens);
dn_row dn_row_packed(void *memory, dn_row_shape shape, size_t tokens);

/* Copies the dense arrays and the time. `to_shape` is nowhere smaller than `from_shape`. */
void dn_row_copy(const dn_row *from, dn_row_shape from_shape, dn_row_shape to_shape, dn_row *to);
/* The dense arrays and the tokens, whose fields are below `fields`. */
void dn_row_serialise(dn_row *row, dn_row_shape shape, size_t fields, dn_state *state);
bool dn_token_is_valid(const dn_token *token, size_t fields);

#endif
