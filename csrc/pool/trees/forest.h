/* Gradient-boosted histogram trees that are refitted a little on each row.
 *
 * The trees are oblivious: all nodes of a level share one split. They are fitted to a window of
 * recent rows. In turn the tree that contributes least is dropped, a new one is grown a level at a
 * time, and its leaves are set; a row pays for one such step at most. Each leaf has a second value,
 * which follows the newest rows by gradient descent.
 *
 * The forest knows no loss. It keeps a row as a target and a weight, which stand for the loss's
 * second-order expansion about the score that the row was given. */
#ifndef DN_TREES_FOREST_H
#define DN_TREES_FOREST_H

#include "base/random.h"
#include "pool/storage.h"
#include "pool/trees/bins.h"
#include "simd/isa.h"

enum {
    DN_FOREST_INPUTS = 128, /* the most */
    DN_FOREST_TREES = 128,
    DN_FOREST_DEPTH = 5,
    DN_FOREST_LEAVES = 1 << DN_FOREST_DEPTH,
    DN_FOREST_SLOTS = 4096,    /* the most rows in the window */
    DN_FOREST_SAMPLE = 2048,   /* the most rows that choose a split */
    DN_FOREST_CANDIDATES = 4,  /* inputs tried for each split */
    DN_FOREST_NO_SPLIT = 0xFF, /* a threshold that no bin passes */
};

/* A row goes right where its bin of the input is above the threshold. */
typedef struct dn_splits {
    uint8_t inputs[DN_FOREST_DEPTH][DN_FOREST_TREES];
    uint8_t thresholds[DN_FOREST_DEPTH][DN_FOREST_TREES];
} dn_splits;

/* Two floats that one instruction adds. */
typedef float dn_sums __attribute__((vector_size(8)));

typedef struct dn_forest {
    size_t inputs;
    dn_bins *bins;  /* per input */
    float *usage;   /* per input: how often it was split on lately */
    size_t counted; /* the sum of an input's counts */
    dn_splits *splits;
    dn_sums *leaves; /* [tree][leaf]: the fitted value, and the quick correction to it */
    float *energies; /* per tree: the mean square of its fitted values */

    /* The window lies in random order, so any run of slots is a fair sample. */
    size_t slots, count;
    uint8_t *codes;                    /* [input][dn_forest_stride]: bins */
    float *targets, *scores, *weights; /* per slot; a score is the sum of the fitted values */

    /* The tree being replaced. */
    size_t tree, step;
    size_t debt; /* work done ahead of the rows that pay for it */
    dn_random random;

    /* Per slot, written and read within one step. */
    dn_sums *weighted; /* the weighted residual, and the weight */
    uint8_t *nodes;
} dn_forest;

/* Where one row falls. */
typedef struct dn_forest_path {
    uint8_t bins[DN_FOREST_INPUTS], leaves[DN_FOREST_TREES];
    float fitted, quick; /* the two scores: of the fitted values, and with the corrections */
} dn_forest_path;

/* These three are as in dn_member_kind, for at most DN_FOREST_INPUTS inputs. */
void dn_forest_move(dn_forest *forest, size_t room, dn_storage *storage);
void dn_forest_grow(dn_forest *forest, size_t inputs, uint64_t seed);
void dn_forest_serialise(dn_forest *forest, dn_state *state);

/* `values` are unscaled, with NaN for missing. */
void dn_forest_predict(const dn_forest *forest, const double *values, dn_forest_path *path);

/* Learns the row that left `path` just now. The residual is the loss's negative gradient at the
 * path's score of that name, and the curvature its second derivative, which must be positive. */
typedef struct dn_forest_gradient {
    float fitted_residual, quick_residual, curvature, weight;
} dn_forest_gradient;
void dn_forest_learn(dn_forest *forest, const double *values, dn_forest_path *path,
                     dn_forest_gradient gradient);

/* Inputs lie more than a power of two apart, or a row's bins would compete for one cache set. */
static inline size_t dn_forest_stride(const dn_forest *forest) {
    return forest->slots + 64;
}

static inline uint8_t *dn_forest_codes(const dn_forest *forest, size_t input) {
    return forest->codes + input * dn_forest_stride(forest);
}

/* No leaf, target or score is of greater magnitude. */
#define DN_FOREST_LIMIT 1e6f

typedef struct dn_forest_kernels {
    /* Fills in a path from its bins. */
    void (*descend)(const dn_forest *forest, dn_forest_path *path);
    /* Follows a change of an input's bins in the window and in the splits. */
    void (*renumber)(dn_forest *forest, size_t input, dn_rebinning change);
    /* The steps in the life of `forest->tree`. A split is chosen on `count` slots from `first`. */
    void (*drop)(dn_forest *forest);
    void (*split)(dn_forest *forest, size_t level, const uint8_t candidates[DN_FOREST_CANDIDATES],
                  size_t first, size_t count);
    void (*finish)(dn_forest *forest);
} dn_forest_kernels;
DN_DECLARE_KERNELS(dn_forest_kernels)

#endif
