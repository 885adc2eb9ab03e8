#include "tree/tree.h"

#include <math.h>

#include "base/memory.h"

/* One step waits on two loads in a row, so this many rows walk side by side. */
enum { WALKERS = 8 };

dn_status dn_tree_init(dn_tree *tree, size_t most_rows) {
    *tree = (dn_tree){
        .most_rows = most_rows,
        .nodes = DN_ALLOC(dn_node, 2 * most_rows - 1),
        .first_share = DN_ALLOC(uint32_t, 2 * most_rows),
        .shares = DN_ALLOC(dn_share, most_rows),
    };
    return tree->nodes && tree->first_share && tree->shares ? DN_OK : DN_NO_MEMORY;
}

void dn_tree_release(dn_tree *tree) {
    dn_free(tree->nodes);
    dn_free(tree->first_share);
    dn_free(tree->shares);
}

static inline uint32_t step(const dn_node *node, const double *row) {
    double value = row[node->feature];
    return node->left + ((value > node->threshold) | ((value != value) & node->missing_right));
}

static uint32_t leaf_of(const dn_tree *tree, const double *row) {
    uint32_t at = 0;
    while (tree->nodes[at].left != at)
        at = step(&tree->nodes[at], row);
    return at;
}

void dn_tree_add_shares(const dn_tree *tree, uint32_t leaf, double *scores) {
    for (uint32_t i = tree->first_share[leaf]; i < tree->first_share[leaf + 1]; i++)
        scores[tree->shares[i].label] += tree->shares[i].fraction;
}

void dn_tree_vote(const dn_tree *tree, const double *row, double *scores) {
    dn_tree_add_shares(tree, leaf_of(tree, row), scores);
}

void dn_tree_leaves(const dn_tree *tree, const double *rows, size_t count, size_t stride,
                    uint32_t *leaves) {
    size_t done = 0;
    /* A spare step reads feature 0, which only a tree with a split is sure to have. */
    for (; tree->node_count > 1 && done + WALKERS <= count; done += WALKERS) {
        uint32_t at[WALKERS] = {0}, going_on;
        do {
            going_on = 0;
            for (size_t i = 0; i < WALKERS; i++) {
                at[i] = step(&tree->nodes[at[i]], rows + (done + i) * stride);
                going_on |= tree->nodes[at[i]].left ^ at[i];
            }
        } while (going_on);
        for (size_t i = 0; i < WALKERS; i++)
            leaves[done + i] = at[i];
    }
    for (; done < count; done++)
        leaves[done] = leaf_of(tree, rows + done * stride);
}

static void archive_split(dn_tree *tree, uint32_t index, size_t features, dn_archive *archive) {
    dn_node *node = &tree->nodes[index];
    uint32_t left = node->left;
    bool missing_right = node->missing_right;
    dn_archive_doubles(archive, &node->threshold, 1);
    dn_archive_indices(archive, &node->feature, 1, features);
    dn_archive_indices(archive, &left, 1, tree->node_count - 1);
    dn_archive_bool(archive, &missing_right);
    dn_archive_require(archive, left > index); /* so every walk ends */
    node->left = left;
    node->missing_right = missing_right;
}

void dn_tree_archive(dn_tree *tree, size_t features, size_t classes, dn_archive *archive) {
    dn_archive_count(archive, &tree->node_count, 2 * tree->most_rows - 1);
    dn_archive_require(archive, tree->node_count > 0);
    for (uint32_t index = 0; index < tree->node_count; index++) {
        size_t first = tree->first_share[index];
        size_t shares = archive->loading ? 0 : tree->first_share[index + 1] - first;
        if (!dn_archive_count(archive, &shares, tree->most_rows - first)) return;
        tree->first_share[index + 1] = (uint32_t)(first + shares);
        if (shares)
            tree->nodes[index] = (dn_node){.threshold = INFINITY, .left = index};
        else
            archive_split(tree, index, features, archive);
        for (dn_share *share = tree->shares + first; shares--; share++) {
            dn_archive_indices(archive, &share->label, 1, classes);
            dn_archive_floats(archive, &share->fraction, 1);
            dn_archive_require(archive, share->fraction >= 0 && share->fraction <= 1);
        }
    }
}
