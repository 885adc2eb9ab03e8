/* A classification tree in flat arrays. Its size depends on the rows it was fitted to, not on the
 * number of features or classes, so it serves unchanged when those grow. */
#ifndef DN_TREE_H
#define DN_TREE_H

#include "base/arena.h"
#include "base/state.h"

/* All zeros in a leaf. */
typedef struct dn_node {
    double threshold; /* greater values go right */
    uint32_t feature;
    uint32_t left : 31;         /* a later node; the right child comes after it */
    uint32_t missing_right : 1; /* where NaN goes */
} dn_node;

/* The part of a leaf's training weight that one class holds. */
typedef struct dn_share {
    uint32_t label;
    float fraction;
} dn_share;

typedef struct dn_tree {
    size_t most_rows;
    size_t node_count;     /* 0 until fitted */
    dn_node *nodes;        /* the root first */
    uint32_t *first_share; /* node i owns shares [first_share[i], first_share[i + 1]) */
    dn_share *shares;      /* none for a split; at least one for a leaf, its greatest first */
} dn_tree;

/* Makes room for a tree of up to `most_rows` rows. */
dn_tree dn_tree_create(dn_arena *arena, size_t most_rows);

/* Adds the probability of each class to its score. */
void dn_tree_vote(const dn_tree *tree, const double *row, double *scores);
/* The leaf that each of `count` rows, `stride` values apart, falls in. */
void dn_tree_leaves(const dn_tree *tree, const double *rows, size_t count, size_t stride,
                    uint32_t *leaves);
void dn_tree_add_shares(const dn_tree *tree, uint32_t leaf, double *scores);

static inline uint32_t dn_tree_label(const dn_tree *tree, uint32_t leaf) {
    return tree->shares[tree->first_share[leaf]].label;
}

/* The tree must be a fitted one. */
void dn_tree_serialise(dn_tree *tree, size_t features, size_t classes, dn_state *state);

#endif
