/* Fitting a tree by CART (Breiman, Friedman, Olshen and Stone, 1984) with Gini impurity. */
#ifndef DN_TREE_FIT_H
#define DN_TREE_FIT_H

#include "base/random.h"
#include "papers/tree/tree.h"
#include "papers/window.h"

typedef struct dn_tree_limits {
    size_t depth; /* splits from the root to a leaf, at most */
    /* The least weight in a leaf; 1 or more. Where the mean weight is below 1, that is the unit. */
    size_t leaf_rows;
} dn_tree_limits;

/* Scratch space for batches up to a given shape. */
typedef struct dn_fitter dn_fitter;

double dn_fitter_bytes(size_t rows, size_t features, size_t classes);
dn_fitter *dn_fitter_create(dn_arena *arena, size_t rows, size_t features, size_t classes);

/* The batch has at least one row, and positive weights. A missing value ranks below every number.
 * Where a split saw no missing value, those met later follow the heavier side. `random` breaks ties
 * between features. */
void dn_tree_fit(dn_fitter *fitter, const dn_examples *batch, dn_tree_limits limits,
                 dn_random *random, dn_tree *tree);

#endif
