/* Mostly plain loops over bytes and floats, which the compiler vectorises for each instruction set.
 */
#include "pool/trees/forest.h"
#include "simd/vec.h"

#define LEARNING_RATE 0.2f
#define RIDGE 10.0f /* in rows of average weight */
/* Each new tree shrinks the others, so that what no longer earns its place fades. */
#define KEPT 0.995f
#define NEGLIGIBLE 1e-10f

enum { TREES = DN_FOREST_TREES, LEAVES = DN_FOREST_LEAVES, CANDIDATES = DN_FOREST_CANDIDATES };

/* A node's two sums for every candidate. */
typedef float cell
    __attribute__((vector_size(CANDIDATES * sizeof(dn_sums)), aligned(4), may_alias));

#if defined(__AVX2__)
/* One shuffle looks up 16 inputs' bins for 32 trees; an index with its top bit set gives 0. */
DN_INLINE void look_up(const dn_forest *forest, const uint8_t *bins, size_t level, uint8_t *found) {
    const __m256i *inputs = (const __m256i *)forest->splits->inputs[level];
    __m256i sums[TREES / 32] = {0};
    for (size_t first = 0; first < forest->inputs; first += 16) {
        const __m256i table =
            _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)(bins + first)));
        DN_EACH(i, TREES / 32) {
            __m256i index = _mm256_sub_epi8(inputs[i], _mm256_set1_epi8((char)first));
            sums[i] |= _mm256_shuffle_epi8(table, _mm256_adds_epu8(index, _mm256_set1_epi8(0x70)));
        }
    }
    memcpy(found, sums, TREES);
}
#else
DN_INLINE void look_up(const dn_forest *forest, const uint8_t *bins, size_t level, uint8_t *found) {
    for (size_t tree = 0; tree < TREES; tree++)
        found[tree] = bins[forest->splits->inputs[level][tree]];
}
#endif

static void descend(const dn_forest *forest, dn_forest_path *path) {
    typedef uint8_t bytes
        __attribute__((vector_size(DN_LANES == 4 ? 16 : 32), aligned(1), may_alias));
    bytes leaves[TREES / sizeof(bytes)] = {0}, bins[TREES / sizeof(bytes)];
    DN_EACH(level, DN_FOREST_DEPTH) {
        const bytes *thresholds = (const bytes *)forest->splits->thresholds[level];
        look_up(forest, path->bins, level, (uint8_t *)bins);
        DN_EACH(i, (int)(TREES / sizeof(bytes)))
        leaves[i] |= (bytes)(bins[i] > thresholds[i]) & (uint8_t)(1 << level);
    }
    memcpy(path->leaves, leaves, TREES);

    dn_sums sums[4] = {0};
    for (size_t tree = 0; tree < TREES; tree += 4)
        DN_EACH(i, 4) sums[i] += forest->leaves[(tree + i) * LEAVES + path->leaves[tree + i]];
    const dn_sums sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    path->fitted = sum[0];
    path->quick = sum[0] + sum[1];
}

/* The rows of a split bin stay in its lower part, so that no tree sees them move. */
static void renumber(dn_forest *forest, size_t input, dn_rebinning change) {
    const uint8_t merged = change.merged ? change.merged : UINT8_MAX, split = change.split;
    const uint8_t own = (uint8_t)input;
    uint8_t *restrict codes = dn_forest_codes(forest, input);
    for (size_t slot = 0, count = forest->count; slot < count; slot++) {
        uint8_t code = codes[slot] - (codes[slot] > merged);
        code += code > split;
        codes[slot] = code < DN_BINS ? code : DN_BINS - 1;
    }
    const uint8_t *restrict inputs = (uint8_t *)forest->splits->inputs;
    uint8_t *restrict thresholds = (uint8_t *)forest->splits->thresholds;
    for (size_t i = 0; i < DN_FOREST_DEPTH * TREES; i++) {
        uint8_t old = thresholds[i], moved = old - (old > merged);
        moved += moved >= split;
        thresholds[i] = ((inputs[i] == own) & (old != DN_FOREST_NO_SPLIT)) ? moved : old;
    }
}

/* Sends slots down the first levels of the tree being replaced. */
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

static const dn_sums *weigh_residuals(dn_forest *forest, size_t first, size_t count) {
    const float *restrict targets = forest->targets + first, *restrict scores =
                                                                 forest->scores + first;
    const float *restrict weights = forest->weights + first;
    float *restrict rows = (float *)forest->weighted;
    for (size_t i = 0; i < count; i++) {
        rows[2 * i] = weights[i] * (targets[i] - scores[i]);
        rows[2 * i + 1] = weights[i];
    }
    return forest->weighted;
}

DN_INLINE vec tidied(vec value) {
    return vec_select(vec_abs(value) > NEGLIGIBLE,
                      vec_clamp(value, -DN_FOREST_LIMIT, DN_FOREST_LIMIT), (vec){0});
}

/* score = kept * score + the value of the slot's leaf. */
static void add_to_scores(dn_forest *forest, float kept, const float values[LEAVES]) {
    const uint8_t *restrict leaves = forest->nodes;
    float *restrict scores = forest->scores;
    const size_t count = forest->count;
    for (size_t slot = 0; slot < count; slot++)
        scores[slot] = kept * scores[slot] + values[leaves[slot]];
    for (size_t slot = 0; slot < count; slot += DN_LANES)
        vec_store(scores + slot, tidied(vec_load(scores + slot)));
}

static void drop(dn_forest *forest) {
    dn_sums *leaves = forest->leaves + forest->tree * LEAVES;
    float negated[LEAVES];
    for (size_t leaf = 0; leaf < LEAVES; leaf++)
        negated[leaf] = -leaves[leaf][0];
    route(forest, DN_FOREST_DEPTH, 0, forest->count);
    add_to_scores(forest, 1.0f, negated);
    memset(leaves, 0, LEAVES * sizeof *leaves);
    for (size_t level = 0; level < DN_FOREST_DEPTH; level++)
        forest->splits->thresholds[level][forest->tree] = DN_FOREST_NO_SPLIT;
}

/* Fills histograms[bin][node][candidate], each bin holding its own rows and those below it. */
static void fill_histograms(dn_forest *forest, size_t level, const uint8_t *candidates,
                            size_t first, size_t count, dn_sums *restrict histograms) {
    const uint8_t *nodes = route(forest, level, first, count), *codes[CANDIDATES];
    const dn_sums *rows = weigh_residuals(forest, first, count);
    const size_t per_bin = (size_t)CANDIDATES << level;
    memset(histograms, 0, (DN_BINS * per_bin + 1) * sizeof *histograms);
    DN_EACH(c, CANDIDATES) codes[c] = dn_forest_codes(forest, candidates[c]) + first;
    for (size_t i = 0; i < count; i++) {
        dn_sums *node = histograms + nodes[i] * CANDIDATES, row = rows[i];
        DN_EACH(c, CANDIDATES) node[codes[c][i] * per_bin + c] += row;
    }
    cell *cells = (cell *)histograms;
    for (size_t nodes_count = (size_t)1 << level, at = nodes_count; at < DN_BINS * nodes_count;
         at++)
        cells[at] += cells[at - nodes_count];
}

/* A cell read one float further on has each weight in its residual's lane. The other lanes then
 * hold nothing of meaning, and are never read. */
static void split(dn_forest *forest, size_t level, const uint8_t *candidates, size_t first,
                  size_t count) {
    _Alignas(64) dn_sums histograms[DN_BINS * LEAVES / 2 * CANDIDATES + 1];
    fill_histograms(forest, level, candidates, first, count, histograms);
    const size_t nodes = (size_t)1 << level, last = (DN_BINS - 1) * nodes;
    const cell *residuals = (cell *)histograms;
    const cell *weights = (cell *)((float *)histograms + 1);
    float best = -1.0f;
    for (size_t bin = DN_BINS; bin--;) { /* the last bin splits nothing, and is the one to beat */
        cell gains = {0};
        for (size_t node = 0; node < nodes; node++) {
            cell left = residuals[bin * nodes + node], right = residuals[last + node] - left;
            cell left_weight = weights[bin * nodes + node] + RIDGE;
            cell right_weight = weights[last + node] - weights[bin * nodes + node] + RIDGE;
            gains += (left * left * right_weight + right * right * left_weight) /
                     (left_weight * right_weight);
        }
        DN_EACH(c, CANDIDATES) {
            if (!(gains[2 * c] > best)) continue;
            best = gains[2 * c];
            forest->splits->inputs[level][forest->tree] = candidates[c];
            forest->splits->thresholds[level][forest->tree] =
                bin == DN_BINS - 1 ? DN_FOREST_NO_SPLIT : (uint8_t)bin;
        }
    }
}

static void finish(dn_forest *forest) {
    const size_t count = forest->count;
    const uint8_t *leaves = route(forest, DN_FOREST_DEPTH, 0, count);
    const dn_sums *rows = weigh_residuals(forest, 0, count);
    dn_sums sums[LEAVES][4] = {0}; /* four of each, so that no addition waits for the last */
    for (size_t slot = 0; slot < count; slot++)
        sums[leaves[slot]][slot % 4] += rows[slot];

    float values[LEAVES], energy = 0.0f;
    for (size_t leaf = 0; leaf < LEAVES; leaf++) {
        const dn_sums sum = (sums[leaf][0] + sums[leaf][1]) + (sums[leaf][2] + sums[leaf][3]);
        values[leaf] = LEARNING_RATE * sum[0] / (sum[1] + RIDGE);
        energy += values[leaf] * values[leaf] * sum[1];
        forest->leaves[forest->tree * LEAVES + leaf] = (dn_sums){values[leaf] / KEPT, 0.0f};
    }
    add_to_scores(forest, KEPT, values);

    vec kept;
    DN_EACH(lane, DN_LANES) kept[lane] = lane % 2 ? 1.0f : KEPT;
    for (float *at = (float *)forest->leaves, *end = at + 2 * TREES * LEAVES; at < end;
         at += DN_LANES)
        vec_store(at, tidied(kept * vec_load(at)));
    for (float *at = forest->energies; at < forest->energies + TREES; at++)
        *at = *at > NEGLIGIBLE * NEGLIGIBLE ? KEPT * KEPT * *at : 0.0f;
    forest->energies[forest->tree] = energy / (float)count;
}

DN_DEFINE_KERNELS(dn_forest_kernels) = {
    .descend = descend, .renumber = renumber, .drop = drop, .split = split, .finish = finish};
