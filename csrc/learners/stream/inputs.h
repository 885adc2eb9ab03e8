/* The three views of each feature that the members see.
 *
 *   value      as the shared scaler gives it
 *   level      the standardised square root, if the feature is never negative, with its tails drawn
 *              in. Counts, prices and durations crowd near 0, where the root spreads them out.
 *   deviation  the level's distance from its recent mean, in recent spreads
 *
 * A missing feature is 0 in all three. One that is often missing is shifted when it is there, so
 * that presence alone, as of a word in a text, can be learned. */
#ifndef DN_POOL_INPUTS_H
#define DN_POOL_INPUTS_H

#include "front/scaler.h"
#include "learners/stream/storage.h"
#include "model/row.h"

/* The order of a row's feature notes. The networks read the first two. */
enum { DN_VIEW_VALUE, DN_VIEW_DEVIATION, DN_VIEW_LEVEL, DN_VIEWS };

/* No view is of greater magnitude. */
#define DN_VIEW_LIMIT 32.0f

typedef struct dn_inputs {
    bool use_roots, use_deviations;
    size_t rows; /* seen so far; it stops counting when no rate depends on it any more */
    dn_scaler root_scaler;
    float *negative_share, *missing_share; /* per feature, as are the rest */
    float *recent_mean, *recent_spread;

    /* Of the row last viewed. */
    double *roots;
    float *signs;    /* 1 or -1, or 0 for missing */
    float *standard; /* the level before its tails are drawn in */
} dn_inputs;

enum { DN_INPUTS_SHARE_ROWS = 1000 };

void dn_inputs_move(dn_inputs *inputs, dn_shape shape, dn_storage *storage);
/* The root scaler must have been reserved. */
void dn_inputs_grow(dn_inputs *inputs, size_t features);
void dn_inputs_serialise(dn_inputs *inputs, dn_state *state);

typedef struct dn_inputs_kernels {
    /* Writes the row's feature notes. */
    void (*view)(dn_inputs *inputs, dn_row *row);
    /* Moves the statistics past the row last viewed. */
    void (*advance)(dn_inputs *inputs);
} dn_inputs_kernels;
DN_DECLARE_KERNELS(dn_inputs_kernels)

#endif
