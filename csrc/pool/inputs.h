/* The inputs of the dense members: the row's own numbers and those that earlier stages added, in
 * the order in which they first appeared. Trees read them unscaled. Other members read three views:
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
#include "pool/stages.h"

/* The order of an input's views. The networks read the first two. */
enum { DN_VIEW_VALUE, DN_VIEW_DEVIATION, DN_VIEW_LEVEL, DN_VIEWS };

/* No view is of greater magnitude. */
#define DN_VIEW_LIMIT 32.0f

enum { DN_INPUTS_SHARE_ROWS = 1000 };

/* What views are made from. Each array is per input with views. */
typedef struct dn_view_statistics {
    size_t rows; /* seen so far, up to DN_INPUTS_SHARE_ROWS */
    /* Of the values that come unscaled, which lie side by side here, and of all square roots. */
    dn_scaler scaler, root_scaler;
    float *negative_share, *missing_share;
    float *recent_mean, *recent_deviation;
} dn_view_statistics;

typedef struct dn_inputs {
    dn_part part;
    uint32_t *sources;       /* per input: its column in the row, or its place in the row's cache */
    uint32_t *runs;          /* per input: how many inputs from it on have consecutive sources */
    dn_view_statistics live; /* follow the rows as they come; only added inputs come unscaled */
    /* A compacted row has lost its views, and the live statistics are by then far ahead of it. So
     * these follow the compacted rows as they are learned, and make nearly the same views again. */
    dn_view_statistics lagging;
} dn_inputs;

typedef struct dn_inputs_workspace {
    /* Used only if inputs were added. */
    double *raw, *added; /* per input with views, and per added one among those */
    float *scaled, *added_scaled;

    /* What the `view` kernel leaves for `advance`. */
    double *roots;
    float *signs;    /* 1 or -1, or 0 for missing */
    float *standard; /* the level before its tails are compressed */
} dn_inputs_workspace;

extern const dn_part_kind dn_inputs_kind;

/* The scalers' memory is not in the part's storage. Reserving changes no behaviour. */
dn_status dn_inputs_reserve(dn_inputs *self, size_t room);
void dn_inputs_release(dn_inputs *self);
/* Finds each input's source from the `positions` of the parts, a list that ends in NULL. Returns
 * false if two claim one position. */
bool dn_inputs_arrange(dn_inputs *self, dn_part *const *parts);

/* Writes the values of the first `count` inputs, unscaled and with NaN for missing. */
void dn_inputs_gather(const dn_pass *pass, size_t count, double *values);
/* Each of these sets `pass->views`, which lie in the row's feature cache. `view` makes them,
 * `advance` moves the statistics past that row, and `restore` finds them again when its target has
 * come. */
void dn_inputs_view(const dn_inputs *self, dn_pass *pass, dn_inputs_workspace *workspace);
void dn_inputs_advance(dn_inputs *self, dn_pass *pass, dn_inputs_workspace *workspace);
void dn_inputs_restore(dn_inputs *self, dn_pass *pass, dn_inputs_workspace *workspace);

typedef struct dn_inputs_kernels {
    /* Writes views[input][DN_VIEWS], unless `views` is NULL. `scaled` is padded. */
    void (*view)(const dn_view_statistics *inputs, const double *raw, const float *scaled,
                 dn_inputs_workspace *workspace, float *views);
    /* Moves the statistics past the row last viewed. */
    void (*advance)(dn_view_statistics *inputs, const dn_inputs_workspace *workspace);
    /* Applies dn_cached_input to each of `count` floats. */
    void (*uncache)(const float *cached, size_t count, double *values);
} dn_inputs_kernels;
DN_DECLARE_KERNELS(dn_inputs_kernels)

#endif
