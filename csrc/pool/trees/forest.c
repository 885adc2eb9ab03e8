#include "pool/trees/forest.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define CORRECTION_RATE 0.3f /* the share of a row's residual that the corrections take up */
#define CROWDED 3.0f         /* times a fair share, the count at which a bin is split */
#define USAGE_KEPT 0.99f     /* from one tree to the next */
#define MOST_WEIGHT 1e6f

#define FIRST_SHRINKAGE 0.02f
#define LEAST_SHRINKAGE 0.0005f
#define MOST_SHRINKAGE 0.2f
#define SHRINKAGE_RATE 0.1f /* the usual change of its logarithm, per tree */

enum {
    FEWEST_ROWS = 32,
    SLOT_RUN = 16,
    COUNTED_ROWS = 1024, /* at which the bins' counts decay */
    COUNT_EVERY = 4,     /* rows, once the window holds that many */
    TREES_PER_LINE = 4,  /* the intercept and slope are refitted once for this many */
    WORK_PER_NODE = 64,  /* in histogram updates */
    MOST_DEBT = 1 << 20,
    /* The steps. Those between these two choose the splits. */
    DROP = 0,
    FIT_LEAVES = DN_FOREST_DEPTH + 1,
};

void dn_forest_move(dn_forest *forest, size_t room, dn_storage *storage) {
    const dn_forest old = *forest;
    /* Under a budget, the window gives way sooner than other parts' buffers do. */
    const size_t most = DN_FOREST_SLOTS >> dn_min(storage->halvings, 3);
    const size_t slots = forest->slots = dn_storage_rows(storage, 0, most, most);
    forest->count = dn_min(forest->count, slots);
    room = dn_min(room, DN_FOREST_INPUTS);
    DN_MOVE(storage, forest->bins, room, forest->inputs);
    DN_MOVE(storage, forest->usage, room, forest->inputs);
    DN_KEEP(storage, forest->splits, 1);
    DN_KEEP(storage, forest->leaves, DN_FOREST_TREES * DN_FOREST_LEAVES);
    DN_TAKE(storage, forest->derivatives, dn_min(slots, DN_FOREST_SAMPLE) + DN_MAX_LANES);
    DN_TAKE(storage, forest->nodes, slots); /* past the rows too, each is below DN_FOREST_LEAVES */
    DN_MOVE(storage, forest->targets, slots, forest->count);
    DN_MOVE(storage, forest->starts, slots, forest->count);
    DN_MOVE(storage, forest->sums, slots, forest->count);
    DN_MOVE(storage, forest->weights, slots, forest->count);
    forest->codes = dn_storage_unset(storage, room * dn_forest_stride(forest), 1);
    for (size_t input = 0; input < forest->inputs && !storage->failed; input++)
        memcpy(dn_forest_codes(forest, input), dn_forest_codes(&old, input), forest->count);
}

/* The rows in the window lack the new input, which is what their codes of 0 say. */
static void add_input(dn_forest *forest) {
    dn_bins_start(&forest->bins[forest->inputs]);
    forest->usage[forest->inputs] = 0.0f;
    memset(dn_forest_codes(forest, forest->inputs++), 0, forest->count);
}

void dn_forest_clear(dn_forest *forest) {
    for (size_t level = 0; level < DN_FOREST_DEPTH; level++)
        for (size_t tree = 0; tree < DN_FOREST_TREES; tree++)
            dn_forest_set_split(forest, level, tree, 0, DN_FOREST_NO_SPLIT);
    memset(forest->leaves, 0, DN_FOREST_TREES * DN_FOREST_LEAVES * sizeof *forest->leaves);
    forest->inputs = 0;
    forest->count = forest->last_slot = forest->counted = 0;
    forest->tree = forest->step = forest->debt = 0;
    forest->intercept = forest->scale_gradient = forest->scale_mean_square = 0.0f;
    forest->slope = 1.0f;
    forest->shrinkage = FIRST_SHRINKAGE;
    add_input(forest);
}

void dn_forest_grow(dn_forest *forest, dn_task task, size_t width, uint64_t seed) {
    forest->width = dn_min(width, DN_FOREST_INPUTS);
    if (forest->inputs) return;
    forest->task = task;
    forest->random = dn_random_seeded(seed);
    dn_forest_clear(forest);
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
    dn_state_u64(state, "random", &forest->random.state);
    dn_state_count(state, "count", &forest->count, forest->slots);
    if (!forest->count) return; /* the rest is as dn_forest_clear leaves it */
    dn_state_count(state, "last_slot", &forest->last_slot, DN_FOREST_SLOTS);
    dn_state_count(state, "tree", &forest->tree, dn_forest_trees(forest) - 1);
    dn_state_count(state, "step", &forest->step, FIT_LEAVES);
    dn_state_count(state, "debt", &forest->debt, MOST_DEBT);
    dn_state_count(state, "counted", &forest->counted, COUNT_EVERY * COUNTED_ROWS);

    dn_state_count(state, "input_count", &forest->inputs, forest->width);
    dn_state_bytes(state, "inputs", splits->inputs, sizeof splits->inputs);
    dn_state_require(state,
                     all_below((uint8_t *)splits->inputs, sizeof splits->inputs, forest->inputs));
    dn_state_bytes(state, "thresholds", splits->thresholds, sizeof splits->thresholds);
    dn_state_within(state, "leaves", (float *)forest->leaves,
                    2 * DN_FOREST_TREES * DN_FOREST_LEAVES, -limit, limit);
    dn_state_within(state, "intercept", &forest->intercept, 1, -limit, limit);
    dn_state_within(state, "slope", &forest->slope, 1, 0.0f, 1.0f);
    dn_state_within(state, "shrinkage", &forest->shrinkage, 1, LEAST_SHRINKAGE, MOST_SHRINKAGE);
    dn_state_within(state, "scale_gradient", &forest->scale_gradient, 1, -limit, limit);
    dn_state_within(state, "scale_mean_square", &forest->scale_mean_square, 1, 0.0f, FLT_MAX);
    dn_state_within(state, "usage", forest->usage, forest->inputs, 0.0f, limit);
    dn_state_within(state, "targets", forest->targets, forest->count, -limit, limit);
    dn_state_within(state, "starts", forest->starts, forest->count, -limit, limit);
    dn_state_within(state, "sums", forest->sums, forest->count, -limit, limit);
    dn_state_within(state, "weights", forest->weights, forest->count, 0.0f, MOST_WEIGHT);
    for (size_t input = 0; input < forest->inputs; input++) {
        dn_bins_serialise(&forest->bins[input], state);
        uint8_t *codes = dn_forest_codes(forest, input);
        if (dn_state_bytes(state, "codes", codes, forest->count))
            dn_state_require(state, all_below(codes, forest->count, DN_BINS));
    }
    for (size_t level = 0; level < DN_FOREST_DEPTH && state->loading && !state->status; level++)
        for (size_t tree = 0; tree < DN_FOREST_TREES; tree++)
            dn_forest_set_split(forest, level, tree, splits->inputs[level][tree],
                                splits->thresholds[level][tree]);
}

void dn_forest_score(const dn_forest *forest, dn_forest_row *row) {
    float sums[2];
    dn_forest_kernels_active()->descend(forest, row, sums);
    row->sum = sums[0];
    row->score = forest->intercept + forest->slope * (float)row->values[0] + sums[0];
    row->corrected = row->score + sums[1];
}

static void forget_counts(dn_forest *forest) {
    forest->counted = forest->counted * 3 / 4;
    for (size_t input = 0; input < forest->inputs; input++)
        for (float *at = forest->bins[input].counts, *end = at + DN_BINS; at < end; at++)
            *at = *at > 0.01f ? 0.75f * *at : 0.0f;
}

/* Counts the row in its bins, and splits those that are crowded. Returns whether any was. */
static bool adapt_bins(dn_forest *forest, const double *values, uint8_t *codes) {
    if (++forest->counted >= COUNTED_ROWS) forget_counts(forest);
    const float crowded = 4.0f + CROWDED / DN_BINS * (float)forest->counted;
    bool changed = false;
    for (size_t input = 0; input < forest->inputs; input++) {
        dn_bins *bins = &forest->bins[input];
        const size_t bin = codes[input];
        const bool wanted = (++bins->counts[bin] > crowded) || !dn_bins_are_full(bins);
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
    return dn_clipped(value, DN_FOREST_LIMIT);
}

/* Frees a random slot for a new row. Until the window is full, the row that was there moves to the
 * end; after that it is lost, so ages are exponential with a mean of the window's length. A few
 * rows in turn take adjacent slots, since a slot has a cache line for every input. */
static size_t free_slot(dn_forest *forest) {
    const size_t end = forest->count, inputs = forest->inputs, stride = dn_forest_stride(forest);
    const bool grows = end < forest->slots;
    forest->count += grows;
    const size_t next = forest->last_slot + 1;
    const size_t slot = forest->last_slot =
        next % SLOT_RUN && next < forest->count
            ? next
            : dn_random_below(&forest->random, (uint32_t)forest->count) / SLOT_RUN * SLOT_RUN;
    if (grows && slot != end) {
        uint8_t *codes = forest->codes;
        for (size_t input = 0; input < inputs; input++)
            codes[input * stride + end] = codes[input * stride + slot];
        forest->targets[end] = forest->targets[slot];
        forest->weights[end] = forest->weights[slot];
        forest->starts[end] = forest->starts[slot];
        forest->sums[end] = forest->sums[slot];
    }
    return slot;
}

/* Takes up the inputs that this row is the first to have, for bounded work. */
static void add_inputs(dn_forest *forest, const dn_forest_row *row) {
    size_t end = forest->width;
    while (end > forest->inputs && isnan(row->values[end - 1]))
        end--;
    for (size_t work = 0; forest->inputs < end && work < DN_FOREST_SLOTS; work += forest->count)
        add_input(forest);
}

/* A gradient step on the second value of each leaf that the row reached. */
static void correct_leaves(dn_forest *forest, const dn_forest_row *row, float target,
                           float weight) {
    const float residual = dn_clipped(target - row->corrected, DN_HUBER_BEND);
    const float step = residual * dn_clamp(CORRECTION_RATE * weight, 0.0f, 1.0f) / DN_FOREST_TREES;
    for (size_t tree = 0; tree < DN_FOREST_TREES; tree++)
        forest->leaves[row->leaves[tree]] += (dn_sums){0, step};
}

/* A regressor's wild target is pulled in, as Huber's loss would. */
void dn_forest_add(dn_forest *forest, dn_forest_row *row, float target, float weight) {
    float residual;
    if (forest->task == DN_CLASSIFY) {
        residual = target - 1.0f / (1.0f + expf(-dn_clipped(row->score, 30.0f)));
    } else {
        correct_leaves(forest, row, target, weight);
        residual = dn_clipped(target - row->score, DN_HUBER_BEND);
        target = row->score + residual;
    }
    forest->scale_gradient = bounded(forest->scale_gradient + weight * residual * row->sum);

    add_inputs(forest, row);
    dn_forest_kernels_active()->find_bins(forest, row);
    const bool is_counted = forest->count < COUNTED_ROWS || forest->last_slot % COUNT_EVERY == 0;
    if (is_counted && adapt_bins(forest, row->values, row->bins)) dn_forest_score(forest, row);
    const size_t slot = free_slot(forest), stride = dn_forest_stride(forest);
    uint8_t *codes = forest->codes + slot;
    for (size_t input = 0, inputs = forest->inputs; input < inputs; input++)
        codes[input * stride] = row->bins[input];
    forest->targets[slot] = bounded(target);
    forest->weights[slot] = dn_at_most(weight, MOST_WEIGHT);
    forest->starts[slot] = bounded((float)row->values[0]);
    forest->sums[slot] = bounded(row->sum);
}

/* Draws different inputs, as long as there are any that have shown two values. An input's chance
 * follows its usage plus the mean usage, so about half of the draws explore. */
static void draw_candidates(dn_forest *forest, uint8_t candidates[DN_FOREST_CANDIDATES]) {
    uint8_t inputs[DN_FOREST_INPUTS] = {0};
    size_t count = 0;
    float usage = 0.0f;
    for (size_t input = 0; input < forest->inputs; input++) {
        if (!dn_bins_vary(&forest->bins[input])) continue;
        inputs[count++] = (uint8_t)input;
        usage += forest->usage[input];
    }
    const float bonus = (usage + 1.0f) / (float)dn_max(count, 1);
    float total = usage + bonus * (float)count;
    for (size_t drawn = 0; drawn < DN_FOREST_CANDIDATES; drawn++) {
        float left = total * dn_random_uniform(&forest->random);
        size_t at = 0;
        while (at + 1 < count && (left -= forest->usage[inputs[at]] + bonus) > 0.0f)
            at++;
        candidates[drawn] = inputs[at];
        total -= forest->usage[inputs[at]] + bonus;
        if (count) inputs[at] = inputs[--count];
    }
}

/* A normalised gradient step on the shrinkage's logarithm. */
static void adapt_shrinkage(dn_forest *forest) {
    const float gradient = forest->scale_gradient;
    forest->scale_gradient = 0.0f;
    forest->scale_mean_square += 0.05f * (gradient * gradient + 1e-20f - forest->scale_mean_square);
    const float factor = expf(-SHRINKAGE_RATE * gradient / sqrtf(forest->scale_mean_square));
    forest->shrinkage = dn_clamp(factor * forest->shrinkage, LEAST_SHRINKAGE, MOST_SHRINKAGE);
}

/* Returns the work done. */
static size_t take_step(dn_forest *forest) {
    const dn_forest_kernels *kernels = dn_forest_kernels_active();
    const size_t step = forest->step;
    forest->step = step == FIT_LEAVES ? DROP : step + 1;
    if (step == DROP) {
        forest->tree = (forest->tree + 1) % dn_forest_trees(forest);
        kernels->drop(forest);
        if (forest->tree % TREES_PER_LINE == 0) kernels->fit_line(forest);
        return forest->count;
    }
    if (step == FIT_LEAVES) {
        adapt_shrinkage(forest);
        kernels->fit_leaves(forest);
        for (float *at = forest->usage; at < forest->usage + forest->inputs; at++)
            *at = *at > 1e-3f ? USAGE_KEPT * *at : 0.0f;
        return 2 * forest->count + DN_FOREST_TREES * DN_FOREST_LEAVES / 2;
    }
    const size_t level = step - 1, count = dn_min(forest->count, DN_FOREST_SAMPLE);
    const size_t first = dn_random_below(&forest->random, (uint32_t)(forest->count - count + 1));
    uint8_t candidates[DN_FOREST_CANDIDATES];
    draw_candidates(forest, candidates);
    kernels->split(forest, level, candidates, first, count);
    if (forest->splits->thresholds[level][forest->tree] != DN_FOREST_NO_SPLIT)
        forest->usage[forest->splits->inputs[level][forest->tree]]++;
    return DN_FOREST_CANDIDATES * (count + (WORK_PER_NODE << level));
}

void dn_forest_train(dn_forest *forest, size_t work) {
    if (forest->count < FEWEST_ROWS) return;
    if (forest->debt < work) forest->debt += take_step(forest);
    forest->debt -= dn_min(forest->debt, work);
}
