/* The forest's passes over its window and its trees. Most are plain loops over bytes and floats,
 * which the compiler vectorises for each instruction set. */
#include "pool/trees/forest.h"
#include "simd/dvec.h"

#define LEARNING_RATE 0.2f
#define RIDGE 5.0f        /* added to a leaf's sum of curvatures */
#define SLOPE_RIDGE 30.0f /* the same for the slope */
#define LONGEST_STEP 2.0f /* Newton's method overshoots where probabilities are near 0 */
#define LONGEST_SLOPE_STEP 0.1f
#define NEGLIGIBLE 1e-10f /* smaller values become 0, so that none decays into the denormals */

enum { TREES = DN_FOREST_TREES, LEAVES = DN_FOREST_LEAVES };
enum { GROUP = 4 }; /* candidates whose histograms fit the first-level cache together */

/* A node's two sums for each candidate of a group. */
typedef float cell __attribute__((vector_size(GROUP * sizeof(dn_sums)), aligned(4), may_alias));

/* How many of a group of edges are at most the value. */
DN_INLINE size_t count_passed(const double *edges, double value) {
#if defined(__AVX2__)
    const __m256d values = _mm256_set1_pd(value);
    const __m256d low = _mm256_cmp_pd(_mm256_loadu_pd(edges), values, _CMP_LE_OQ);
    const __m256d high = _mm256_cmp_pd(_mm256_loadu_pd(edges + 4), values, _CMP_LE_OQ);
    return (size_t)__builtin_popcount(_mm256_movemask_pd(low) << 4 | _mm256_movemask_pd(high));
#else
    size_t count = 0;
    DN_EACH(i, DN_BIN_GROUP) count += edges[i] <= value;
    return count;
#endif
}

static void find_bins(const dn_forest *forest, dn_forest_row *row) {
    const dn_bins *own = forest->bins;
    for (size_t i = 0, end = forest->inputs; i < end; i++) {
        const size_t first = DN_BIN_GROUP * count_passed(own[i].groups, row->values[i]);
        const size_t passed = first + count_passed(own[i].edges + first, row->values[i]);
        row->bins[i] = (uint8_t)(passed - (passed > 0)); /* NaN passes no edge */
    }
}

/* Each lane follows one tree. The leaves are read in a loop of their own, where their cache misses
 * overlap. */
static void descend(const dn_forest *forest, dn_forest_row *row, float totals[2]) {
    typedef int64_t lanes __attribute__((vector_size(sizeof(dvec))));
    const dn_splits *splits = forest->splits;
    const size_t trees = dn_forest_trees(forest);
    for (size_t tree = 0; tree < trees; tree += DN_DOUBLE_LANES) {
        lanes leaves = {0};
        DN_EACH(i, DN_DOUBLE_LANES) leaves[i] = (int64_t)tree + i;
        for (int level = DN_FOREST_DEPTH; level--;) {
            dvec values;
            DN_EACH(i, DN_DOUBLE_LANES) values[i] = row->values[splits->inputs[level][tree + i]];
            leaves += leaves - (lanes)(values >= dvec_load(splits->cuts[level] + tree));
        }
        memcpy(row->leaves + tree, &leaves, sizeof leaves);
    }
    dn_sums sums[4] = {0};
    for (size_t tree = 0; tree < trees; tree += 4)
        DN_EACH(i, 4) sums[i] += forest->leaves[row->leaves[tree + i]];
    sums[0] += sums[1] + (sums[2] + sums[3]);
    memcpy(totals, sums, sizeof *sums);
}

/* The rows of a split bin stay in its lower part, so that no tree sees them move. */
static void renumber(dn_forest *forest, size_t input, dn_rebinning change) {
    const uint8_t merged = change.merged ? change.merged : UINT8_MAX, split = change.split;
    uint8_t *restrict codes = dn_forest_codes(forest, input);
    for (size_t slot = 0, count = forest->count; slot < count; slot++) {
        uint8_t code = codes[slot] - (codes[slot] > merged);
        code += code > split;
        codes[slot] = code < DN_BINS ? code : DN_BINS - 1;
    }
    const uint8_t *const inputs = (uint8_t *)forest->splits->inputs,
                         *const end = inputs + sizeof forest->splits->inputs;
    for (const uint8_t *at = inputs; (at = memchr(at, (int)input, (size_t)(end - at))); at++) {
        const size_t level = (size_t)(at - inputs) / TREES, tree = (size_t)(at - inputs) % TREES;
        const uint8_t old = forest->splits->thresholds[level][tree], moved = old - (old > merged);
        if (old != DN_FOREST_NO_SPLIT)
            dn_forest_set_split(forest, level, tree, input, moved + (moved >= split));
    }
}

/* Finds the node that each slot reaches in the first levels of the tree being replaced. */
static const uint8_t *route(dn_forest *forest, size_t levels, size_t first, size_t count) {
    uint8_t *restrict leaves = forest->nodes;
    memset(leaves, 0, count);
    for (size_t level = 0; level < levels; level++) {
        const uint8_t *restrict codes =
            dn_forest_codes(forest, forest->splits->inputs[level][forest->tree]) + first;
        const uint8_t threshold = forest->splits->thresholds[level][forest->tree];
        const uint8_t bit = (uint8_t)(1 << level);
        for (size_t i = 0; i < count; i++)
            leaves[i] |= codes[i] > threshold ? bit : 0;
    }
    return leaves;
}

/* The logistic function, to a relative error of 1e-4, in a form that vectorises: 2^power is split
 * into a whole power, which goes into a float's exponent, and a polynomial for the rest. */
DN_INLINE float logistic(float score) {
    const float power = -1.44269504f * dn_clipped(score, 20.0f);
    const int32_t exponent = (int32_t)(power + 127.5f), bits = exponent << 23;
    const float rest = power - (float)(exponent - 127);
    float whole;
    memcpy(&whole, &bits, sizeof whole);
    const float factor = 1.0f + rest * (0.693282f + rest * (0.242211f + rest * 0.055009f));
    return 1.0f / (1.0f + whole * factor);
}

/* The loss's negative gradient and curvature, times the weight, for at most a sample of slots. */
static const dn_sums *differentiate(dn_forest *forest, size_t first, size_t count) {
    const float *restrict targets = forest->targets + first;
    const float *restrict weights = forest->weights + first;
    const float *restrict starts = forest->starts + first;
    const float *restrict sums = forest->sums + first;
    const float intercept = forest->intercept, slope = forest->slope;
    const bool classifies = forest->task == DN_CLASSIFY;
    float *restrict rows = (float *)forest->derivatives;
    for (size_t i = 0; i < count; i++) {
        const float score = intercept + slope * starts[i] + sums[i];
        const float mean = classifies ? logistic(score) : score;
        rows[2 * i] = weights[i] * (targets[i] - mean);
        rows[2 * i + 1] = weights[i] * (classifies ? mean * (1.0f - mean) : 1.0f);
    }
    return forest->derivatives;
}

DN_INLINE vec tidied(vec value) {
    return vec_select(vec_abs(value) > NEGLIGIBLE,
                      vec_clamp(value, -DN_FOREST_LIMIT, DN_FOREST_LIMIT), (vec){0});
}

/* For each slot, sum = kept * sum + the value of the leaf that `route` found. */
static void add_to_sums(dn_forest *forest, float kept, const float values[LEAVES]) {
    const uint8_t *const leaves = forest->nodes;
    float *const sums = forest->sums;
    for (size_t slot = 0, count = forest->count; slot < count; slot += DN_LANES) {
        vec added;
        DN_EACH(lane, DN_LANES) added[lane] = values[leaves[slot + lane]];
        vec_store(sums + slot, tidied(kept * vec_load(sums + slot) + added));
    }
}

static void drop(dn_forest *forest) {
    dn_sums *leaves = forest->leaves + forest->tree * LEAVES;
    float negated[LEAVES];
    for (size_t leaf = 0; leaf < LEAVES; leaf++)
        negated[leaf] = -leaves[leaf][0];
    route(forest, DN_FOREST_DEPTH, 0, forest->count);
    add_to_sums(forest, 1.0f, negated);
    memset(leaves, 0, LEAVES * sizeof *leaves);
    for (size_t level = 0; level < DN_FOREST_DEPTH; level++)
        dn_forest_set_split(forest, level, forest->tree, 0, DN_FOREST_NO_SPLIT);
}

/* A Newton step on the slope, which stays from 0 to 1, and then on the intercept. */
static void fit_line(dn_forest *forest) {
    dn_sums plain = {0}, by_start = {0}, by_square = {0};
    for (size_t first = 0; first < forest->count; first += DN_FOREST_SAMPLE) {
        const size_t count = dn_min(forest->count - first, DN_FOREST_SAMPLE);
        const dn_sums *rows = differentiate(forest, first, count);
        for (size_t i = 0; i < count; i++) {
            const float start = forest->starts[first + i];
            plain += rows[i];
            by_start += start * rows[i];
            by_square += start * start * rows[i];
        }
    }
    const float curvature = plain[1] + 1.0f, mean_start = by_start[1] / curvature;
    const float spread = __builtin_fabsf(by_square[1] - mean_start * by_start[1]);
    const float step = (by_start[0] - mean_start * plain[0]) / (spread + SLOPE_RIDGE);
    const float slope =
        0.5f + dn_clipped(forest->slope + dn_clipped(step, LONGEST_SLOPE_STEP) - 0.5f, 0.5f);
    const float shift =
        dn_clipped(plain[0] / curvature, 1.0f) - (slope - forest->slope) * mean_start;
    forest->intercept = dn_clipped(forest->intercept + shift, DN_FOREST_LIMIT);
    forest->slope = slope;
}

/* Fills histograms[bin][node][candidate] for a group of candidates, from the sample's nodes and
 * derivatives. Each bin holds its own rows and those below it. */
static void fill_histograms(const dn_forest *forest, size_t level, const uint8_t *group,
                            size_t first, size_t count, dn_sums *restrict histograms) {
    const uint8_t *nodes = forest->nodes, *codes[GROUP];
    const dn_sums *rows = forest->derivatives;
    const size_t width = (size_t)1 << level, per_bin = GROUP * width;
    memset(histograms, 0, (DN_BINS * per_bin + 1) * sizeof *histograms);
    DN_EACH(c, GROUP) codes[c] = dn_forest_codes(forest, group[c]) + first;
    for (size_t i = 0; i < count; i++) {
        dn_sums *node = histograms + nodes[i] * GROUP, row = rows[i];
        DN_EACH(c, GROUP) node[codes[c][i] * per_bin + c] += row;
    }
    cell *cells = (cell *)histograms;
    for (size_t at = width; at < DN_BINS * width; at++)
        cells[at] += cells[at - width];
}

/* For a split above `bin`, the sum over the children of residual^2 / (curvature + RIDGE), in each
 * candidate's first lane. Reading a cell one float further on puts its curvatures in those lanes.
 */
DN_INLINE void find_gains(const dn_sums *histograms, size_t width, size_t bin, cell *gains) {
    const cell *residuals = (const cell *)histograms;
    const cell *curvatures = (const cell *)((const float *)histograms + 1);
    *gains = (cell){0};
    for (size_t at = bin * width, all = (DN_BINS - 1) * width; all < DN_BINS * width; at++, all++) {
        const cell left = residuals[at], right = residuals[all] - left;
        const cell left_curvature = curvatures[at] + RIDGE;
        const cell right_curvature = curvatures[all] - curvatures[at] + RIDGE;
        *gains += (left * left * right_curvature + right * right * left_curvature) /
                  (left_curvature * right_curvature);
    }
}

static void split(dn_forest *forest, size_t level, const uint8_t *candidates, size_t first,
                  size_t count) {
    _Alignas(64) dn_sums histograms[DN_BINS * LEAVES / 2 * GROUP + 1];
    route(forest, level, first, count);
    differentiate(forest, first, count);
    float best = -1.0f;
    for (const uint8_t *group = candidates; group < candidates + DN_FOREST_CANDIDATES;
         group += GROUP) {
        fill_histograms(forest, level, group, first, count, histograms);
        for (size_t bin = DN_BINS; bin--;) { /* the last bin splits nothing, so it wins ties */
            cell gains;
            find_gains(histograms, (size_t)1 << level, bin, &gains);
            DN_EACH(c, GROUP) {
                if (!(gains[2 * c] > best)) continue;
                best = gains[2 * c];
                dn_forest_set_split(forest, level, forest->tree, group[c],
                                    bin == DN_BINS - 1 ? DN_FOREST_NO_SPLIT : (uint8_t)bin);
            }
        }
    }
}

static void fit_leaves(dn_forest *forest) {
    const uint8_t *leaves = route(forest, DN_FOREST_DEPTH, 0, forest->count);
    dn_sums sums[LEAVES][4] = {0}; /* four of each, so that no addition waits for the last */
    for (size_t first = 0; first < forest->count; first += DN_FOREST_SAMPLE) {
        const size_t count = dn_min(forest->count - first, DN_FOREST_SAMPLE);
        const dn_sums *rows = differentiate(forest, first, count);
        for (size_t i = 0; i < count; i++)
            sums[leaves[first + i]][i % 4] += rows[i];
    }

    const float kept = 1.0f - forest->shrinkage;
    vec factors; /* corrections do not shrink */
    DN_EACH(lane, DN_LANES) factors[lane] = lane % 2 ? 1.0f : kept;
    for (float *at = (float *)forest->leaves, *end = at + 2 * dn_forest_trees(forest) * LEAVES;
         at < end; at += DN_LANES)
        vec_store(at, tidied(factors * vec_load(at)));

    /* A classifier's full window gets few new trees, whose leaves rest on many rows. */
    const bool is_mature = forest->task == DN_CLASSIFY && forest->count == DN_FOREST_SLOTS;
    const float rate = is_mature ? 2.0f * LEARNING_RATE : LEARNING_RATE;
    float values[LEAVES];
    for (size_t leaf = 0; leaf < LEAVES; leaf++) {
        const dn_sums sum = (sums[leaf][0] + sums[leaf][1]) + (sums[leaf][2] + sums[leaf][3]);
        values[leaf] = rate * dn_clipped(sum[0] / (sum[1] + RIDGE), LONGEST_STEP);
        forest->leaves[forest->tree * LEAVES + leaf] = (dn_sums){values[leaf], 0.0f};
    }
    add_to_sums(forest, kept, values);
}

DN_DEFINE_KERNELS(dn_forest_kernels) = {.descend = descend,
                                        .find_bins = find_bins,
                                        .renumber = renumber,
                                        .drop = drop,
                                        .fit_line = fit_line,
                                        .split = split,
                                        .fit_leaves = fit_leaves};
