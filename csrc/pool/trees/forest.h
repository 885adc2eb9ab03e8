/* Gradient-boosted histogram trees that are refitted a little after each row.
 *
 * A row's score is intercept + slope * start + the sum of its leaves, where `start` is another
 * model's score. It is a number under squared loss, or log-odds under logistic loss. The trees are
 * oblivious: all nodes of a level share one split.
 *
 * They are fitted to a window of past rows, in a cycle of short steps: drop the oldest tree and
 * refit the intercept and slope, choose a split for each level of a new tree, and set its leaves by
 * a Newton step while shrinking all other trees. A row pays for one step at most.
 * docs/algorithms/classifier.md has the equations. */
#ifndef DN_TREES_FOREST_H
#define DN_TREES_FOREST_H

#include <math.h>

#include "base/maths.h"
#include "base/random.h"
#include "pool/storage.h"
#include "pool/trees/bins.h"
#include "simd/isa.h"

enum {
    DN_FOREST_INPUTS = 192, /* the most, including the starting score */
    DN_FOREST_TREES = 128,  /* the most */
    DN_FOREST_DEPTH = 5,
    DN_FOREST_LEAVES = 1 << DN_FOREST_DEPTH,
    DN_FOREST_SLOTS = 32768,   /* the most rows in the window */
    DN_FOREST_SAMPLE = 4096,   /* the most rows that choose a split */
    DN_FOREST_CANDIDATES = 8,  /* inputs tried for each split */
    DN_FOREST_WORK = 1500,     /* a row's usual share of the fitting */
    DN_FOREST_NO_SPLIT = 0xFF, /* a threshold that no bin passes */
};

/* A row goes right where its bin of the input is above the threshold. */
typedef struct dn_splits {
    uint8_t inputs[DN_FOREST_DEPTH][DN_FOREST_TREES];
    uint8_t thresholds[DN_FOREST_DEPTH][DN_FOREST_TREES];
    /* The least value that goes right, or NaN if none does. A row is scored without its bins. */
    double cuts[DN_FOREST_DEPTH][DN_FOREST_TREES];
} dn_splits;

/* Two floats that one instruction adds. */
typedef float dn_sums __attribute__((vector_size(8)));

typedef struct dn_forest {
    dn_task task;
    size_t width;   /* a row's values */
    size_t inputs;  /* those in use: up to the last one that has been seen not missing */
    dn_bins *bins;  /* per input */
    float *usage;   /* per input: how often it was split on lately */
    size_t counted; /* the sum of an input's counts */
    dn_splits *splits;
    dn_sums *leaves; /* [tree][leaf]: the fitted value, and a correction from the newest rows */
    float intercept, slope;

    /* The share that every tree loses when a new one is added. It stands in for early stopping: it
     * rises while rows that the trees have not seen would prefer smaller leaves. */
    float shrinkage;
    float scale_gradient;    /* that preference, summed since the last tree */
    float scale_mean_square; /* of such sums */

    /* The window lies in random order, so any long run of slots is a fair sample. */
    size_t slots, count, last_slot;
    uint8_t *codes;                           /* [input][dn_forest_stride]: bins */
    float *targets, *weights, *starts, *sums; /* per slot; a sum is of the fitted leaf values */

    size_t tree, step; /* the tree being replaced, and how far that has come */
    size_t debt;       /* work done ahead of the rows that pay for it */
    dn_random random;

    /* Scratch space for one step. */
    dn_sums *derivatives; /* per row of a sample: the weighted residual and curvature */
    uint8_t *nodes;       /* per slot */
} dn_forest;

/* One row, and where it falls. */
typedef struct dn_forest_row {
    double values[DN_FOREST_INPUTS]; /* the starting score first; unscaled, with NaN for missing */
    uint8_t bins[DN_FOREST_INPUTS];
    int64_t leaves[DN_FOREST_TREES]; /* indices of dn_forest.leaves */
    float sum;                       /* of the fitted leaf values */
    float score, corrected;          /* without and with the leaves' corrections */
} dn_forest_row;

/* Takes arrays for `room` inputs, keeping what they hold; see storage.h. */
void dn_forest_move(dn_forest *forest, size_t room, dn_storage *storage);
/* Widens the rows, within the room. Values past DN_FOREST_INPUTS are left out. */
void dn_forest_grow(dn_forest *forest, dn_task task, size_t width, uint64_t seed);
/* Forgets all that was learned, so that every score is its start. */
void dn_forest_clear(dn_forest *forest);
void dn_forest_serialise(dn_forest *forest, dn_state *state);

/* Finds the row's leaves and scores. */
void dn_forest_score(const dn_forest *forest, dn_forest_row *row);
/* Puts a row that was just scored into the window. A classifier's target is 0 or 1. */
void dn_forest_add(dn_forest *forest, dn_forest_row *row, float target, float weight);
/* Does one row's share of the fitting, which is counted in histogram updates. */
void dn_forest_train(dn_forest *forest, size_t work);

/* A classifier's trees only correct a strong model, and half as many do so equally well. */
static inline size_t dn_forest_trees(const dn_forest *forest) {
    return forest->task == DN_CLASSIFY ? DN_FOREST_TREES / 2 : DN_FOREST_TREES;
}

/* Inputs lie more than a power of two apart, or a row's bins would compete for one cache set. */
static inline size_t dn_forest_stride(const dn_forest *forest) {
    return forest->slots + 64;
}

static inline uint8_t *dn_forest_codes(const dn_forest *forest, size_t input) {
    return forest->codes + input * dn_forest_stride(forest);
}

static inline void dn_forest_set_split(dn_forest *forest, size_t level, size_t tree, size_t input,
                                       uint8_t threshold) {
    forest->splits->inputs[level][tree] = (uint8_t)input;
    forest->splits->thresholds[level][tree] = threshold;
    forest->splits->cuts[level][tree] =
        threshold < DN_BINS - 1 ? forest->bins[input].edges[threshold + 1] : NAN;
}

/* No leaf, target or score is of greater magnitude. */
#define DN_FOREST_LIMIT 1e6f

typedef struct dn_forest_kernels {
    /* Finds a row's leaves, and writes the sums of their two values. */
    void (*descend)(const dn_forest *forest, dn_forest_row *row, float sums[2]);
    void (*find_bins)(const dn_forest *forest, dn_forest_row *row);
    /* Follows a change of an input's bins in the window and in the splits. */
    void (*renumber)(dn_forest *forest, size_t input, dn_rebinning change);
    /* The steps that replace `forest->tree`. A split is chosen on `count` slots from `first`. */
    void (*drop)(dn_forest *forest);
    void (*fit_line)(dn_forest *forest);
    void (*split)(dn_forest *forest, size_t level, const uint8_t candidates[DN_FOREST_CANDIDATES],
                  size_t first, size_t count);
    void (*fit_leaves)(dn_forest *forest);
} dn_forest_kernels;
DN_DECLARE_KERNELS(dn_forest_kernels)

#endif
