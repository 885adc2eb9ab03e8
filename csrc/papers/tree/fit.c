/* A node owns one range of entries, which holds its rows' part of every run (see columns.h). A
 * split partitions the range stably, so no node sorts again. Nodes are settled in the order in
 * which they were made, which needs no stack. */
#include "papers/tree/fit.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "papers/tree/columns.h"

typedef dn_entry entry;

typedef struct pending {
    uint32_t first_row, rows, first_entry, entries, depth;
} pending;

/* A cut after an entry: it and those before it in its run go one way, all other rows the other. */
typedef struct cut {
    double purity; /* over both sides: squared class weights divided by the side's weight */
    const entry *after;
} cut;

/* The classes in the node at hand. */
typedef struct tally {
    size_t classes; /* how many of the fitter's `present` */
    double weight, squares;
} tally;

struct dn_fitter {
    entry *entries, *spare;
    entry *rows; /* every row of each node; only `row` is used */
    dn_column *columns;
    uint32_t *features;
    pending *nodes;
    uint8_t *goes_left; /* per row */
    uint32_t *present;
    double *class_weight; /* zero between nodes */
    double *moved_weight; /* per class, during a scan */
    double leaf_weight;   /* the least that a leaf of this tree may hold */
};

double dn_fitter_bytes(size_t rows, size_t features, size_t classes) {
    return (double)rows * (2.0 * sizeof(entry) * (double)(features + 1) + 2 * sizeof(pending) + 5) +
           16.0 * (double)classes + 28.0 * (double)features;
}

dn_fitter *dn_fitter_create(dn_arena *arena, size_t rows, size_t features, size_t classes) {
    if (dn_fitter_bytes(rows, features, classes) > DN_MAX_ARRAY_BYTES) arena->status = DN_TOO_LARGE;
    dn_fitter *fitter = DN_NEW(arena, dn_fitter, 1);
    if (!fitter) return NULL;
    fitter->entries = DN_NEW(arena, entry, features * rows);
    fitter->spare = DN_NEW(arena, entry, dn_max(features, 1) * rows);
    fitter->rows = DN_NEW(arena, entry, rows);
    fitter->columns = DN_NEW(arena, dn_column, features);
    fitter->features = DN_NEW(arena, uint32_t, features);
    fitter->nodes = DN_NEW(arena, pending, 2 * rows - 1);
    fitter->goes_left = DN_NEW(arena, uint8_t, rows);
    fitter->present = DN_NEW(arena, uint32_t, rows);
    fitter->class_weight = DN_NEW(arena, double, classes);
    fitter->moved_weight = DN_NEW(arena, double, classes);
    return fitter;
}

static tally count_classes(dn_fitter *fitter, const dn_examples *batch, pending node) {
    const entry *rows = fitter->rows + node.first_row;
    tally sums = {0};
    for (size_t i = 0; i < node.rows; i++) {
        uint32_t label = batch->labels[rows[i].row];
        if (fitter->class_weight[label] == 0) fitter->present[sums.classes++] = label;
        fitter->class_weight[label] += batch->weights[rows[i].row];
    }
    for (size_t i = 0; i < sums.classes; i++) {
        double weight = fitter->class_weight[fitter->present[i]];
        sums.weight += weight;
        sums.squares += weight * weight;
    }
    return sums;
}

/* Tries every cut in the runs from `at` to `end` that leaves a leaf's weight on both sides. Rows
 * cross the cut one by one, at a cost that does not depend on the number of classes. */
static cut scan_runs(dn_fitter *fitter, const dn_examples *batch, const entry *at, const entry *end,
                     tally sums, cut best) {
    double least = fitter->leaf_weight;
    while (at < end) {
        for (size_t i = 0; i < sums.classes; i++)
            fitter->moved_weight[fitter->present[i]] = 0;
        double moved = 0, moved_squares = 0, rest_squares = sums.squares;
        bool run_goes_on = true;
        for (; run_goes_on; at++) {
            uint32_t label = batch->labels[at->row];
            double weight = batch->weights[at->row], before = fitter->moved_weight[label];
            double growth = weight * (2 * before + weight);
            fitter->moved_weight[label] = before + weight;
            moved += weight;
            moved_squares += growth;
            rest_squares += growth - 2 * weight * fitter->class_weight[label];

            run_goes_on = at + 1 < end && at[1].run == at->run;
            if (run_goes_on && at[1].key == at->key) continue;
            double rest = sums.weight - moved, both = moved * rest;
            double scaled_purity = moved_squares * rest + rest_squares * moved;
            if (scaled_purity > best.purity * both && moved >= least && rest >= least)
                best = (cut){scaled_purity / both, at};
        }
    }
    return best;
}

/* The scan starts at a random run, so that no feature always wins a tie. */
static const entry *best_cut(dn_fitter *fitter, const dn_examples *batch, pending node, tally sums,
                             dn_random *random) {
    const entry *first = fitter->entries + node.first_entry, *end = first + node.entries;
    const entry *start = first + dn_random_below(random, node.entries);
    while (start > first && start[-1].run == start->run)
        start--;
    cut best = scan_runs(fitter, batch, start, end, sums, (cut){0});
    return scan_runs(fitter, batch, first, start, sums, best).after;
}

/* Marks the rows that go left, and puts the threshold midway between the two sides. */
static dn_node make_split(dn_fitter *fitter, const dn_examples *batch, pending node, entry after) {
    uint32_t feature = after.run / 2, last_left = after.run % 2 ? ~after.key - 1 : after.key;
    /* Indexed by whether a row goes left, which no branch could predict. */
    double highest[2] = {-INFINITY, -INFINITY}, lowest[2] = {INFINITY, INFINITY}, weight[2] = {0};
    bool saw_missing = false;
    for (size_t i = 0; i < node.rows; i++) {
        uint32_t row = fitter->rows[node.first_row + i].row;
        double raw = batch->rows[row * batch->stride + feature];
        bool left = dn_column_key(&fitter->columns[feature], raw) <= last_left;
        fitter->goes_left[row] = left;
        highest[left] = raw > highest[left] ? raw : highest[left];
        lowest[left] = raw < lowest[left] ? raw : lowest[left];
        weight[left] += batch->weights[row];
        saw_missing |= raw != raw;
    }
    double below = fmax(highest[true], -DBL_MAX), middle = (below + lowest[false]) / 2;
    return (dn_node){.threshold = middle < lowest[false] ? middle : below,
                     .feature = feature,
                     .missing_right = !saw_missing && weight[false] > weight[true]};
}

/* Returns how many went left. */
static uint32_t partition(dn_fitter *fitter, entry *entries, size_t count) {
    const uint8_t *goes_left = fitter->goes_left;
    entry *left = entries, *right = fitter->spare;
    for (size_t i = 0; i < count; i++) {
        entry next = entries[i];
        size_t is_left = goes_left[next.row];
        *left = next;
        *right = next;
        left += is_left;
        right += 1 - is_left;
    }
    memcpy(left, fitter->spare, (size_t)(right - fitter->spare) * sizeof *left);
    return (uint32_t)(left - entries);
}

static bool try_split(dn_fitter *fitter, const dn_examples *batch, dn_tree_limits limits,
                      uint32_t index, tally sums, dn_random *random, dn_tree *tree) {
    pending node = fitter->nodes[index];
    if (sums.classes < 2 || node.depth >= limits.depth || sums.weight < 2 * fitter->leaf_weight)
        return false;
    const entry *after = best_cut(fitter, batch, node, sums, random);
    if (!after) return false;

    tree->nodes[index] = make_split(fitter, batch, node, *after);
    tree->nodes[index].left = (uint32_t)tree->node_count;
    uint32_t rows = partition(fitter, fitter->rows + node.first_row, node.rows);
    uint32_t entries = partition(fitter, fitter->entries + node.first_entry, node.entries);
    fitter->nodes[tree->node_count++] =
        (pending){node.first_row, rows, node.first_entry, entries, node.depth + 1};
    fitter->nodes[tree->node_count++] =
        (pending){node.first_row + rows, node.rows - rows, node.first_entry + entries,
                  node.entries - entries, node.depth + 1};
    return true;
}

static void write_shares(const dn_fitter *fitter, tally sums, dn_share *shares) {
    for (size_t i = 0; i < sums.classes; i++) {
        uint32_t label = fitter->present[i];
        dn_share share = {label, (float)(fitter->class_weight[label] / sums.weight)};
        shares[i] = share;
        if (share.fraction > shares[0].fraction ||
            (share.fraction == shares[0].fraction && label < shares[0].label)) {
            shares[i] = shares[0];
            shares[0] = share;
        }
    }
}

void dn_tree_fit(dn_fitter *fitter, const dn_examples *batch, dn_tree_limits limits,
                 dn_random *random, dn_tree *tree) {
    size_t entries =
        dn_sort_columns(batch, fitter->spare, fitter->features, fitter->columns, fitter->entries);
    double weight = 0;
    for (uint32_t row = 0; row < batch->count; row++) {
        fitter->rows[row].row = row;
        weight += batch->weights[row];
    }
    /* A little under, so that rounding never refuses a leaf of just enough rows. */
    fitter->leaf_weight =
        ((double)limits.leaf_rows - 1e-3) * fmin(weight / (double)batch->count, 1);
    fitter->nodes[0] = (pending){.rows = (uint32_t)batch->count, .entries = (uint32_t)entries};

    tree->node_count = 1;
    for (uint32_t index = 0, shares = 0; index < tree->node_count; index++) {
        tally sums = count_classes(fitter, batch, fitter->nodes[index]);
        if (!try_split(fitter, batch, limits, index, sums, random, tree)) {
            tree->nodes[index] = (dn_node){0};
            write_shares(fitter, sums, tree->shares + shares);
            shares += (uint32_t)sums.classes;
        }
        tree->first_share[index + 1] = shares;
        for (size_t i = 0; i < sums.classes; i++)
            fitter->class_weight[fitter->present[i]] = 0;
    }
}
