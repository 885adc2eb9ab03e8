#include "papers/tree/tree.h"

enum { BLOCK_ROWS = 512 };

dn_tree dn_tree_create(dn_arena *arena, size_t most_rows) {
    return (dn_tree){.most_rows = most_rows,
                     .nodes = DN_NEW(arena, dn_node, 2 * most_rows - 1),
                     .first_share = DN_NEW(arena, uint32_t, 2 * most_rows),
                     .shares = DN_NEW(arena, dn_share, most_rows)};
}

static inline bool goes_right(double value, double threshold, bool missing_right) {
    return missing_right ? !(value <= threshold) : value > threshold;
}

void dn_tree_add_shares(const dn_tree *tree, uint32_t leaf, double *scores) {
    for (uint32_t i = tree->first_share[leaf]; i < tree->first_share[leaf + 1]; i++)
        scores[tree->shares[i].label] += tree->shares[i].fraction;
}

void dn_tree_vote(const dn_tree *tree, const double *row, double *scores) {
    const dn_node *node = tree->nodes;
    uint32_t at = 0;
    for (; node->left; node = &tree->nodes[at])
        at = node->left + goes_right(row[node->feature], node->threshold, node->missing_right);
    dn_tree_add_shares(tree, at, scores);
}

/* Deals the rows listed in `from` to the two ends of `to`, and returns how many went left. */
static inline size_t deal(const double *column, size_t stride, double threshold, bool missing_right,
                          const uint16_t *from, size_t count, uint16_t *to) {
    size_t right = 0;
    for (size_t i = 0; i < count; i++) {
        uint16_t row = from[i];
        to[i - right] = row;
        to[count - 1 - right] = row;
        right += goes_right(column[row * stride], threshold, missing_right);
    }
    return count - right;
}

/* Rows go down the tree in groups, which avoids a chain of dependent loads and a mispredicted
 * branch for each row. Each split copies its group from one list to the same range of the other. */
static void find_leaves(const dn_tree *tree, const double *rows, size_t count, size_t stride,
                        uint32_t *leaves) {
    struct group {
        uint32_t node, first, count, list;
    } groups[BLOCK_ROWS]; /* none is empty, so there are no more of them than rows */
    uint16_t lists[2][BLOCK_ROWS];
    for (size_t row = 0; row < count; row++)
        lists[0][row] = (uint16_t)row;
    groups[0] = (struct group){.count = (uint32_t)count};
    for (size_t waiting = 1; waiting;) {
        struct group at = groups[--waiting];
        dn_node node = tree->nodes[at.node];
        uint16_t *from = lists[at.list] + at.first, *to = lists[!at.list] + at.first;
        if (!node.left) {
            for (size_t i = 0; i < at.count; i++)
                leaves[from[i]] = at.node;
            continue;
        }
        const double *column = rows + node.feature;
        uint32_t left =
            (uint32_t)(node.missing_right
                           ? deal(column, stride, node.threshold, true, from, at.count, to)
                           : deal(column, stride, node.threshold, false, from, at.count, to));
        if (left) groups[waiting++] = (struct group){node.left, at.first, left, !at.list};
        if (left < at.count)
            groups[waiting++] =
                (struct group){node.left + 1, at.first + left, at.count - left, !at.list};
    }
}

void dn_tree_leaves(const dn_tree *tree, const double *rows, size_t count, size_t stride,
                    uint32_t *leaves) {
    for (size_t done = 0; done < count; done += BLOCK_ROWS)
        find_leaves(tree, rows + done * stride, dn_min(count - done, BLOCK_ROWS), stride,
                    leaves + done);
}

static void serialise_split(dn_tree *tree, uint32_t index, size_t features, dn_state *state) {
    dn_node *node = &tree->nodes[index];
    uint32_t left = node->left;
    bool missing_right = node->missing_right;
    dn_state_doubles(state, "threshold", &node->threshold, 1);
    dn_state_indices(state, "feature", &node->feature, 1, features);
    dn_state_indices(state, "left", &left, 1, tree->node_count - 1);
    dn_state_bool(state, "missing_right", &missing_right);
    dn_state_require(state, left > index); /* so every walk ends */
    node->left = left;
    node->missing_right = missing_right;
}

void dn_tree_serialise(dn_tree *tree, size_t features, size_t classes, dn_state *state) {
    dn_state_count(state, "node_count", &tree->node_count, 2 * tree->most_rows - 1);
    dn_state_require(state, tree->node_count > 0);
    for (uint32_t index = 0; index < tree->node_count; index++) {
        size_t first = tree->first_share[index];
        size_t shares = state->loading ? 0 : tree->first_share[index + 1] - first;
        if (!dn_state_count(state, "share_count", &shares, tree->most_rows - first)) return;
        tree->first_share[index + 1] = (uint32_t)(first + shares);
        if (shares)
            tree->nodes[index] = (dn_node){0};
        else
            serialise_split(tree, index, features, state);
        for (dn_share *share = tree->shares + first; shares--; share++) {
            dn_state_indices(state, "share_label", &share->label, 1, classes);
            dn_state_floats(state, "share_fraction", &share->fraction, 1);
            dn_state_require(state, share->fraction >= 0 && share->fraction <= 1);
        }
    }
}
