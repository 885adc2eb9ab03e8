/* The three views of each dense input that the members see.
 *
 *   value      standardised, as the scaler gives it
 *   level      the standardised square root, if the input is never negative, with compressed tails.
 *              Counts, prices and durations crowd near 0, where the root spreads them out.
 *   deviation  the level's distance from its recent mean, over the usual such distance
 *
 * A missing value is 0 in all three. An input that is often missing is shifted when it is there, so
 * that presence alone, as of a word in a text, can be learned. */
#ifndef DN_POOL_INPUTS_H
#define DN_POOL_INPUTS_H

#include "features/scaler.h"
#include "pool/storage.h"

/* The order of an input's views. The networks read the first two. */
enum { DN_VIEW_VALUE, DN_VIEW_DEVIATION, DN_VIEW_LEVEL, DN_VIEWS };

/* No view is of greater magnitude. */
#define DN_VIEW_LIMIT 32.0f

typedef struct dn_inputs {
    bool use_roots, use_deviations;
    size_t rows; /* seen so far; it stops counting when no rate depends on it any more */
    dn_scaler root_scaler;
    float *negative_share, *missing_share; /* per feature, as are the rest */
    float *recent_mean, *recent_deviation;
} dn_inputs;

/* What `view` leaves for `advance`, per input. */
typedef struct dn_inputs_workspace {
    double *roots;
    float *signs;    /* 1 or -1, or 0 for missing */
    float *standard; /* the level before its tails are compressed */
} dn_inputs_workspace;

enum { DN_INPUTS_SHARE_ROWS = 1000 };

void dn_inputs_move(dn_inputs *inputs, size_t room, dn_storage *storage);
void dn_inputs_make_workspace(dn_inputs_workspace *workspace, size_t room, dn_storage *storage);
/* The root scaler must have been reserved. */
void dn_inputs_grow(dn_inputs *inputs, size_t features);
void dn_inputs_serialise(dn_inputs *inputs, dn_state *state);

typedef struct dn_inputs_kernels {
    /* Writes views[input][DN_VIEWS], unless `views` is NULL. `scaled` is padded. */
    void (*view)(const dn_inputs *inputs, const double *raw, const float *scaled,
                 dn_inputs_workspace *workspace, float *views);
    /* Moves the statistics past the row last viewed. */
    void (*advance)(dn_inputs *inputs, const dn_inputs_workspace *workspace);
} dn_inputs_kernels;
DN_DECLARE_KERNELS(dn_inputs_kernels)

#endif
