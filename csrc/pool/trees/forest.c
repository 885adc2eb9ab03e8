#include "pool/trees/forest.h"

#include <float.h>
#include <string.h>

#define QUICK_RATE 0.3f    /* the share of a row's residual that the corrections take up */
#define CROWDED 3.0f       /* times a fair share, the count at which a bin is split */
#define USAGE_KEPT 0.99f   /* from one tree to the next */
#define UNIFORM_SHARE 0.5f /* of the candidates; the rest are drawn by usage */
#define MOST_WEIGHT 1e6f

enum {
    FEWEST_ROWS = 32,
    /* Work is counted in histogram updates. */
    WORK_PER_ROW = 1500,
    WORK_PER_NODE = 256,
    MOST_DEBT = 1 << 20,
    DROP = 0,
    FINISH = DN_FOREST_DEPTH + 1,
};

void dn_forest_move(dn_forest *forest, size_t room, dn_storage *storage) {
    const dn_forest old = *forest;
    const size_t slots = forest->slots =
        dn_storage_rows(storage, 0, DN_FOREST_SLOTS, DN_FOREST_SLOTS);
    forest->count = dn_min(forest->count, slots);
    DN_MOVE(storage, forest->bins, room, forest->inputs);
    DN_MOVE(storage, forest->usage, room, forest->inputs);
    DN_KEEP(storage, forest->splits, 1);
    DN_KEEP(storage, forest->leaves, DN_FOREST_TREES * DN_FOREST_LEAVES);
    DN_KEEP(storage, forest->energies, DN_FOREST_TREES);
    DN_TAKE(storage, forest->weighted, slots);
    DN_TAKE(storage, forest->nodes, slots);
    DN_MOVE(storage, forest->targets, slots, forest->count);
    DN_MOVE(storage, forest->scores, slots, forest->count);
    DN_MOVE(storage, forest->weights, slots, forest->count);
    DN_TAKE(storage, forest->codes, room * dn_forest_stride(forest));
    for (size_t input = 0; input < forest->inputs && !storage->failed; input++)
        memcpy(dn_forest_codes(forest, input), dn_forest_codes(&old, input), forest->count);
}

/* The rows in the window lack the new inputs, which is what their codes of 0 say. */
void dn_forest_grow(dn_forest *forest, size_t inputs, uint64_t seed) {
    if (!forest->inputs) {
        forest->random = dn_random_seeded(seed);
        memset(forest->splits->thresholds, DN_FOREST_NO_SPLIT, sizeof forest->splits->thresholds);
    }
    while (forest->inputs < inputs)
        dn_bins_start(&forest->bins[forest->inputs++]);
}

static bool all_below(const uint8_t *bytes, size_t count, size_t bound) {
    bool below = true;
    for (size_t i = 0; i < count; i++)
        below &= bytes[i] < bound;
    return below;
}

void dn_forest_serialise(dn_forest *forest, dn_state *state) {
    const float limit = DN_FOREST_LIMIT;
    dn_splits *splits = forest->splits;
    dn_state_capacity(state, "depth", DN_FOREST_DEPTH);
    dn_state_capacity(state, "slots", forest->slots);
    dn_state_u64(state, "random", &forest->random.state);
    dn_state_count(state, "tree", &forest->tree, DN_FOREST_TREES - 1);
    dn_state_count(state, "step", &forest->step, FINISH);
    dn_state_count(state, "debt", &forest->debt, MOST_DEBT);
    dn_state_count(state, "counted", &forest->counted, DN_FOREST_SLOTS);
    dn_state_count(state, "count", &forest->count, forest->slots);

    dn_state_bytes(state, "inputs", splits->inputs, sizeof splits->inputs);
    dn_state_require(state,
                     all_below((uint8_t *)splits->inputs, sizeof splits->inputs, forest->inputs));
    dn_state_bytes(state, "thresholds", splits->thresholds, sizeof splits->thresholds);
    dn_state_within(state, "leaves", (float *)forest->leaves,
                    2 * DN_FOREST_TREES * DN_FOREST_LEAVES, -limit, limit);
    dn_state_within(state, "energies", forest->energies, DN_FOREST_TREES, 0.0f, FLT_MAX);
    dn_state_within(state, "usage", forest->usage, forest->inputs, 0.0f, limit);
    dn_state_within(state, "targets", forest->targets, forest->count, -limit, limit);
    dn_state_within(state, "scores", forest->scores, forest->count, -limit, limit);
    dn_state_within(state, "weights", forest->weights, forest->count, 0.0f, MOST_WEIGHT);
    for (size_t input = 0; input < forest->inputs; input++) {
        dn_bins_serialise(&forest->bins[input], state);
        dn_state_bytes(state, "codes", dn_forest_codes(forest, input), forest->count);
        dn_state_require(state, all_below(dn_forest_codes(forest, input), forest->count, DN_BINS));
    }
}

void dn_forest_predict(const dn_forest *forest, const double *values, dn_forest_path *path) {
    for (size_t input = 0; input < forest->inputs; input++)
        path->bins[input] = dn_bins_find(&forest->bins[input], values[input]);
    dn_forest_kernels_active()->descend(forest, path);
}

static void forget_counts(dn_forest *forest) {
    forest->counted = forest->counted * 3 / 4;
    for (size_t input = 0; input < forest->inputs; input++)
        for (float *at = forest->bins[input].counts, *end = at + DN_BINS; at < end; at++)
            *at = *at > 0.01f ? 0.75f * *at : 0.0f;
}

/* Counts the row in its bins, and splits those that are crowded. Returns whether any was. */
static bool adapt_bins(dn_forest *forest, const double *values, uint8_t *codes) {
    if (++forest->counted >= DN_FOREST_SLOTS) forget_counts(forest);
    const float crowded = 4.0f + CROWDED / DN_BINS * (float)forest->counted;
    bool changed = false;
    for (size_t input = 0; input < forest->inputs; input++) {
        dn_bins *bins = &forest->bins[input];
        const size_t bin = codes[input];
        const bool wanted = (++bins->counts[bin] > crowded) | !dn_bins_are_full(bins);
        if (!(wanted & (bin > 0) & (values[input] > bins->edges[bin]))) continue;
        const dn_rebinning change = dn_bins_split(bins, bin, values[input]);
        if (!change.split) continue;
        dn_forest_kernels_active()->renumber(forest, input, change);
        codes[input] = change.split + 1;
        changed = true;
    }
    return changed;
}

static float bounded(float value) {
    return value > DN_FOREST_LIMIT    ? DN_FOREST_LIMIT
           : value > -DN_FOREST_LIMIT ? value
                                      : -DN_FOREST_LIMIT;
}

/* The row takes a random slot. Until the window is full, the row that was there moves to the end;
 * after that it is lost, so ages are exponential with a mean of the window's length. */
static void remember(dn_forest *forest, const dn_forest_path *path, float target, float weight) {
    const size_t end = forest->count, inputs = forest->inputs, stride = dn_forest_stride(forest);
    const bool grows = end < forest->slots;
    const size_t slot = dn_random_below(&forest->random, (uint32_t)(forest->count += grows));
    uint8_t *codes = forest->codes;
    if (grows) {
        for (size_t input = 0; input < inputs; input++)
            codes[input * stride + end] = codes[input * stride + slot];
        forest->targets[end] = forest->targets[slot];
        forest->scores[end] = forest->scores[slot];
        forest->weights[end] = forest->weights[slot];
    }
    for (size_t input = 0; input < inputs; input++)
        codes[input * stride + slot] = path->bins[input];
    forest->targets[slot] = bounded(target);
    forest->scores[slot] = bounded(path->fitted);
    forest->weights[slot] = weight < MOST_WEIGHT ? weight : MOST_WEIGHT;
}

static uint8_t draw_input(dn_forest *forest, float total_usage) {
    if (dn_random_uniform(&forest->random) < UNIFORM_SHARE || total_usage < 1.0f)
        return (uint8_t)dn_random_below(&forest->random, (uint32_t)forest->inputs);
    float left = total_usage * dn_random_uniform(&forest->random);
    size_t input = 0;
    while (input + 1 < forest->inputs && (left -= forest->usage[input]) > 0.0f)
        input++;
    return (uint8_t)input;
}

/* A few more draws are spent on avoiding repeats, and inputs that have shown one value at most. */
static void draw_candidates(dn_forest *forest, uint8_t candidates[DN_FOREST_CANDIDATES]) {
    float total_usage = 0.0f;
    for (size_t input = 0; input < forest->inputs; input++)
        total_usage += forest->usage[input];
    for (size_t drawn = 0, spare = 4 * DN_FOREST_CANDIDATES; drawn < DN_FOREST_CANDIDATES;) {
        const uint8_t input = candidates[drawn] = draw_input(forest, total_usage);
        const dn_bins *bins = &forest->bins[input];
        const bool varies =
            bins->edges[3] == bins->edges[3] || (bins->counts[0] > 0.0f && bins->counts[2] > 0.0f);
        if (spare && (!varies || memchr(candidates, input, drawn)))
            spare--;
        else
            drawn++;
    }
}

/* Returns the work done. */
static size_t take_step(dn_forest *forest) {
    const dn_forest_kernels *kernels = dn_forest_kernels_active();
    const size_t step = forest->step;
    forest->step = step == FINISH ? DROP : step + 1;
    if (step == DROP) {
        forest->tree = 0;
        for (size_t tree = 1; tree < DN_FOREST_TREES; tree++)
            if (forest->energies[tree] < forest->energies[forest->tree]) forest->tree = tree;
        kernels->drop(forest);
        return forest->count;
    }
    if (step == FINISH) {
        kernels->finish(forest);
        for (float *at = forest->usage; at < forest->usage + forest->inputs; at++)
            *at = *at > 1e-3f ? USAGE_KEPT * *at : 0.0f;
        return 2 * forest->count + DN_FOREST_TREES * DN_FOREST_LEAVES / 2;
    }
    const size_t level = step - 1, count = dn_min(forest->count, DN_FOREST_SAMPLE);
    uint8_t candidates[DN_FOREST_CANDIDATES];
    draw_candidates(forest, candidates);
    kernels->split(forest, level, candidates,
                   dn_random_below(&forest->random, (uint32_t)(forest->count - count + 1)), count);
    if (forest->splits->thresholds[level][forest->tree] != DN_FOREST_NO_SPLIT)
        forest->usage[forest->splits->inputs[level][forest->tree]]++;
    return DN_FOREST_CANDIDATES * count + (WORK_PER_NODE << level);
}

void dn_forest_learn(dn_forest *forest, const double *values, dn_forest_path *path,
                     dn_forest_gradient gradient) {
    const float target = path->fitted + gradient.fitted_residual / gradient.curvature;
    const float rate = QUICK_RATE * gradient.weight;
    const float correction =
        gradient.quick_residual * (rate < 1.0f ? rate : 1.0f) / DN_FOREST_TREES;
    for (size_t tree = 0; tree < DN_FOREST_TREES; tree++)
        forest->leaves[tree * DN_FOREST_LEAVES + path->leaves[tree]] += (dn_sums){0, correction};

    if (adapt_bins(forest, values, path->bins)) dn_forest_kernels_active()->descend(forest, path);
    remember(forest, path, target, gradient.curvature * gradient.weight);
    if (forest->count < FEWEST_ROWS) return;
    if (forest->debt < WORK_PER_ROW) forest->debt += take_step(forest);
    forest->debt -= dn_min(forest->debt, WORK_PER_ROW);
}
