/* Each column is sorted once. A node is a range of positions, the same in every column, and a split
 * partitions that range stably, so no node sorts again. Nodes are settled in the order in which
 * they were made, which needs no stack. */
#include "tree/fit.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"

typedef struct entry {
    uint32_t key; /* orders as the value does */
    uint32_t row;
} entry;

typedef struct node_range {
    uint32_t start, count, depth;
} node_range;

typedef struct split {
    double purity; /* over both sides: squared class weights divided by the side's weight */
    double left_weight;
    size_t feature;
    size_t left_rows; /* 0 if there is no split */
} split;

/* The classes in the node at hand. */
typedef struct tally {
    size_t classes; /* how many of the fitter's `present` */
    double weight, squares;
} tally;

struct dn_fitter {
    entry *columns; /* [features + 1][rows]; the last one only lists each node's rows */
    entry *spare;
    node_range *ranges; /* per node */
    uint8_t *goes_left; /* per row */
    uint32_t *varying;  /* the features that are not constant in the node at hand */
    uint32_t *present;
    double *class_weight; /* zero between nodes */
    double *moved_weight; /* per class, during a scan */
};

static const uint32_t MISSING_KEY = 0, ZERO_KEY = 0x80000000u;

dn_status dn_fitter_create(size_t rows, size_t features, size_t classes, dn_fitter **created) {
    if (features + 1 > DN_MAX_ARRAY_BYTES / sizeof(entry) / rows) return DN_TOO_LARGE;
    dn_fitter *fitter = DN_ALLOC(dn_fitter, 1);
    if (!fitter) return DN_NO_MEMORY;
    if (!(fitter->columns = DN_ALLOC(entry, (features + 1) * rows)) ||
        !(fitter->spare = DN_ALLOC(entry, rows)) ||
        !(fitter->ranges = DN_ALLOC(node_range, 2 * rows - 1)) ||
        !(fitter->goes_left = DN_ALLOC(uint8_t, rows)) ||
        !(fitter->varying = DN_ALLOC(uint32_t, features + 1)) ||
        !(fitter->present = DN_ALLOC(uint32_t, rows)) ||
        !(fitter->class_weight = DN_ALLOC(double, classes)) ||
        !(fitter->moved_weight = DN_ALLOC(double, classes))) {
        dn_fitter_destroy(fitter);
        return DN_NO_MEMORY;
    }
    *created = fitter;
    return DN_OK;
}

void dn_fitter_destroy(dn_fitter *fitter) {
    if (!fitter) return;
    dn_free(fitter->columns);
    dn_free(fitter->spare);
    dn_free(fitter->ranges);
    dn_free(fitter->goes_left);
    dn_free(fitter->varying);
    dn_free(fitter->present);
    dn_free(fitter->class_weight);
    dn_free(fitter->moved_weight);
    dn_free(fitter);
}

static uint32_t key_of(double raw) {
    float value = (float)raw + 0.0f; /* -0 becomes 0 */
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return isnan(value) ? MISSING_KEY : bits & ZERO_KEY ? ~bits : bits | ZERO_KEY;
}

static double value_of(uint32_t key) {
    uint32_t bits = key & ZERO_KEY ? key ^ ZERO_KEY : ~key;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Radix sort, over only those bytes in which keys differ. */
static void sort_entries(entry *entries, size_t count, entry *spare) {
    uint32_t differing = 0;
    for (size_t i = 1; i < count; i++)
        differing |= entries[i].key ^ entries[0].key;
    entry *from = entries, *to = spare;
    for (int shift = 0; shift < 32; shift += 8) {
        if (!(differing >> shift & 0xFF)) continue;
        uint32_t place[256] = {0};
        for (size_t i = 0; i < count; i++)
            place[from[i].key >> shift & 0xFF]++;
        for (uint32_t digit = 0, before = 0; digit < 256; digit++) {
            uint32_t here = place[digit];
            place[digit] = before;
            before += here;
        }
        for (size_t i = 0; i < count; i++)
            to[place[from[i].key >> shift & 0xFF]++] = from[i];
        entry *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != entries) memcpy(entries, from, count * sizeof *entries);
}

/* Zeros are kept out of the sort, since one-hot and word-count columns hold little else. */
static void sort_column(const dn_examples *batch, size_t feature, entry *spare, entry *column) {
    size_t others = 0, zeros = 0, below = 0;
    for (uint32_t row = 0; row < batch->count; row++) {
        entry next = {key_of(batch->rows[row * batch->stride + feature]), row};
        column[others] = spare[zeros] = next;
        zeros += next.key == ZERO_KEY;
        others += next.key != ZERO_KEY;
        below += next.key < ZERO_KEY;
    }
    sort_entries(column, others, spare + zeros);
    memmove(column + below + zeros, column + below, (others - below) * sizeof *column);
    memcpy(column + below, spare, zeros * sizeof *column);
}

static entry *entries_of(dn_fitter *fitter, const dn_examples *batch, size_t feature,
                         node_range range) {
    return fitter->columns + feature * batch->count + range.start;
}

static tally count_classes(dn_fitter *fitter, const dn_examples *batch, node_range range) {
    const entry *entries = entries_of(fitter, batch, batch->features, range);
    tally node = {0};
    for (size_t i = 0; i < range.count; i++) {
        uint32_t label = batch->labels[entries[i].row];
        if (fitter->class_weight[label] == 0) fitter->present[node.classes++] = label;
        fitter->class_weight[label] += batch->weights[entries[i].row];
    }
    for (size_t i = 0; i < node.classes; i++) {
        double weight = fitter->class_weight[fitter->present[i]];
        node.weight += weight;
        node.squares += weight * weight;
    }
    return node;
}

/* A constant column is never partitioned again. Its range goes on showing one key to every node
 * below, so its stale rows are never read. */
static size_t list_varying(dn_fitter *fitter, const dn_examples *batch, node_range range) {
    size_t count = 0;
    for (uint32_t feature = 0; feature < batch->features; feature++) {
        const entry *entries = entries_of(fitter, batch, feature, range);
        fitter->varying[count] = feature;
        count += entries[0].key != entries[range.count - 1].key;
    }
    return count;
}

/* Moves rows one by one from one side of a cut to the other, at a cost that does not depend on the
 * number of classes. The run of equal keys at the far end need not move, so the scan starts from
 * the end that leaves the longer run untouched. */
static void scan_column(dn_fitter *fitter, const dn_examples *batch, size_t feature,
                        node_range range, tally node, size_t leaf_rows, split *best) {
    const entry *entries = entries_of(fitter, batch, feature, range);
    bool backwards = entries[0].key == entries[range.count / 2].key;
    const entry *at = backwards ? entries + range.count - 1 : entries;
    uint32_t last_key = entries[backwards ? 0 : range.count - 1].key;
    ptrdiff_t stride = backwards ? -1 : 1;

    for (size_t i = 0; i < node.classes; i++)
        fitter->moved_weight[fitter->present[i]] = 0;
    double moved = 0, moved_squares = 0, rest_squares = node.squares, purity = best->purity;
    for (size_t rows = 1; rows + leaf_rows <= range.count && at->key != last_key;
         rows++, at += stride) {
        uint32_t label = batch->labels[at->row];
        double weight = batch->weights[at->row], before = fitter->moved_weight[label];
        double growth = weight * (2 * before + weight);
        fitter->moved_weight[label] = before + weight;
        moved += weight;
        moved_squares += growth;
        rest_squares += growth - 2 * weight * fitter->class_weight[label];

        double rest = node.weight - moved, both = moved * rest;
        double scaled_purity = moved_squares * rest + rest_squares * moved;
        if (scaled_purity > purity * both && at[stride].key != at->key && rows >= leaf_rows &&
            both > 0) {
            purity = scaled_purity / both;
            *best = (split){purity, backwards ? rest : moved, feature,
                            backwards ? range.count - rows : rows};
        }
    }
}

static void partition(dn_fitter *fitter, size_t count, entry *entries) {
    const uint8_t *goes_left = fitter->goes_left;
    entry *left = entries, *right = fitter->spare;
    for (size_t i = 0; i < count; i++) {
        entry next = entries[i];
        size_t is_left = goes_left[next.row];
        *left = *right = next;
        left += is_left;
        right += 1 - is_left;
    }
    memcpy(left, fitter->spare, (size_t)(right - fitter->spare) * sizeof *left);
}

static bool try_split(dn_fitter *fitter, const dn_examples *batch, dn_tree_limits limits,
                      uint32_t index, tally node, dn_random *random, dn_tree *tree) {
    node_range range = fitter->ranges[index];
    if (node.classes < 2 || range.depth >= limits.depth || range.count < 2 * limits.leaf_rows)
        return false;
    size_t varying = list_varying(fitter, batch, range);
    size_t first = dn_random_below(random, (uint32_t)varying);
    split best = {0};
    for (size_t i = first; i < first + varying; i++)
        scan_column(fitter, batch, fitter->varying[i < varying ? i : i - varying], range, node,
                    limits.leaf_rows, &best);
    if (!best.left_rows) return false;

    const entry *cut = entries_of(fitter, batch, best.feature, range);
    uint32_t below = cut[best.left_rows - 1].key, above = cut[best.left_rows].key;
    uint32_t left = (uint32_t)tree->node_count, left_rows = (uint32_t)best.left_rows;
    tree->nodes[index] = (dn_node){
        .threshold = below == MISSING_KEY ? -DBL_MAX : (value_of(below) + value_of(above)) / 2,
        .feature = (uint32_t)best.feature,
        .left = left,
        .missing_right = cut[0].key != MISSING_KEY && 2 * best.left_weight < node.weight,
    };
    tree->node_count += 2;
    fitter->ranges[left] = (node_range){range.start, left_rows, range.depth + 1};
    fitter->ranges[left + 1] =
        (node_range){range.start + left_rows, range.count - left_rows, range.depth + 1};

    for (size_t i = 0; i < range.count; i++)
        fitter->goes_left[cut[i].row] = i < left_rows;
    fitter->varying[varying] = (uint32_t)batch->features;
    for (size_t i = 0; i <= varying; i++)
        if (fitter->varying[i] != best.feature)
            partition(fitter, range.count, entries_of(fitter, batch, fitter->varying[i], range));
    return true;
}

static void write_shares(const dn_fitter *fitter, tally node, dn_share *shares) {
    for (size_t i = 0; i < node.classes; i++) {
        uint32_t label = fitter->present[i];
        dn_share share = {label, (float)(fitter->class_weight[label] / node.weight)};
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
    node_range root = fitter->ranges[0] = (node_range){.count = (uint32_t)batch->count};
    for (size_t feature = 0; feature < batch->features; feature++)
        sort_column(batch, feature, fitter->spare, entries_of(fitter, batch, feature, root));
    entry *rows = entries_of(fitter, batch, batch->features, root);
    for (uint32_t row = 0; row < batch->count; row++)
        rows[row] = (entry){.row = row};

    tree->node_count = 1;
    for (uint32_t index = 0, shares = 0; index < tree->node_count; index++) {
        tally node = count_classes(fitter, batch, fitter->ranges[index]);
        if (!try_split(fitter, batch, limits, index, node, random, tree)) {
            tree->nodes[index] = (dn_node){.threshold = INFINITY, .left = index};
            write_shares(fitter, node, tree->shares + shares);
            shares += (uint32_t)node.classes;
        }
        tree->first_share[index + 1] = shares;
        for (size_t i = 0; i < node.classes; i++)
            fitter->class_weight[fitter->present[i]] = 0;
    }
}
