#include "learners/stream/neighbours.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "learners/stream/replay.h"

enum {
    BLOCK = DN_NEIGHBOUR_BLOCK,
    BUDGET_FEATURES = 1 << 17, /* 256 KiB of levels, which stay in the second-level cache */
    FEW_FEATURES = 8,          /* half as many rows fill a space this small */
    RARE_SHARE = 2,            /* rare classes keep at most 1 / this of the slots between them */
    MOST_RARE_ROWS = 64,
    MOST_SKIPS = 32,
};

static size_t dimensions_of(const dn_neighbours *memory, size_t features) {
    return memory->design.sees_deviations ? 2 * features : features;
}

/* The pairs of `point` lie `stride` bytes apart. */
static void store(dn_neighbours *memory, const void *point, size_t stride, uint32_t label,
                  float weight) {
    const size_t slot = memory->next, pairs = dn_neighbours_pairs(memory);
    dn_pair *place = dn_neighbours_point(memory, slot);
    for (size_t i = 0; i < pairs; i++)
        memcpy(place + i * BLOCK, (const char *)point + i * stride, sizeof *place);
    if (slot < memory->count)
        memory->class_counts[memory->labels[slot]]--;
    else
        memory->count++;
    memory->class_counts[label]++;
    memory->labels[slot] = label;
    memory->weights[slot] = weight;
    memory->next = (slot + 1) & (memory->slots - 1);
}

void dn_neighbours_move(dn_neighbours *memory, dn_shape shape, dn_storage *storage) {
    const dn_neighbours old = *memory;
    const dn_neighbours_design *design = &memory->design;
    size_t useful =
        storage->room.features > FEW_FEATURES ? design->most_slots : design->most_slots / 2;
    size_t slots = dn_storage_rows(storage, BUDGET_FEATURES, design->fewest_slots,
                                   dn_max(useful, design->fewest_slots));
    size_t room = dimensions_of(memory, storage->room.features);
    DN_MOVE(storage, memory->points, slots * room / 2, 0);
    DN_MOVE(storage, memory->labels, slots, 0);
    DN_MOVE(storage, memory->weights, slots, 0);
    DN_MOVE(storage, memory->class_counts, storage->room.classes, 0);
    DN_MOVE(storage, memory->stretch, 2 * slots, 0);
    DN_MOVE(storage, memory->relevance, dn_padded(room), dimensions_of(memory, shape.features));
    DN_MOVE(storage, memory->whole_relevance, dn_padded(room), 0);
    DN_MOVE(storage, memory->query, dn_padded(room), 0);
    DN_MOVE(storage, memory->hit, dn_padded(room), 0);
    DN_MOVE(storage, memory->miss, dn_padded(room), 0);
    if (storage->failed) return;

    memory->slots = slots;
    memory->pair_room = room / 2;
    memory->count = memory->next = 0;
    for (size_t i = 0; i < slots; i++)
        memory->stretch[i] = memory->stretch[slots + i] =
            powf(1.0f + (float)(slots - 1 - i) / 10.0f, design->ageing);
    for (size_t age = dn_min(old.count, slots); age--;) {
        size_t slot = (old.next - 1 - age) & (old.slots - 1);
        store(memory, dn_neighbours_point(&old, slot), sizeof(dn_pair[BLOCK]), old.labels[slot],
              old.weights[slot]);
    }
}

void dn_neighbours_grow(dn_neighbours *memory, size_t features) {
    while (memory->dimensions < dimensions_of(memory, features))
        memory->relevance[memory->dimensions++] = 1.0f;
    dn_neighbours_kernels_active()->round_relevance(memory);
}

static void serialise_pairs(dn_state *state, dn_pair *pairs, size_t count) {
    if (!dn_state_bytes(state, "points", pairs, count * sizeof *pairs) || !state->loading) return;
    bool within = true;
    for (size_t i = 0; i < count; i++)
        for (int half = 0; half < 2; half++)
            within &= abs(pairs[i].half[half]) <= DN_NEIGHBOUR_REACH;
    dn_state_require(state, within);
}

void dn_neighbours_serialise(dn_neighbours *memory, size_t classes, dn_state *state) {
    dn_state_capacity(state, "capacity", memory->slots);
    dn_state_capacity(state, "block", BLOCK);
    dn_state_count(state, "count", &memory->count, memory->slots);
    dn_state_count(state, "next", &memory->next, memory->slots - 1);
    dn_state_require(state, memory->count == memory->slots || memory->next == memory->count);
    dn_state_within(state, "relevance", memory->relevance, memory->dimensions, 1e-9f, 1e9f);
    dn_state_within(state, "weights", memory->weights, memory->count,
                    1.0f / DN_RELATIVE_WEIGHT_LIMIT, DN_RELATIVE_WEIGHT_LIMIT);
    dn_state_indices(state, "labels", memory->labels, memory->count, classes);
    for (size_t first = 0; first < memory->count; first += BLOCK)
        for (size_t i = 0; i < dn_neighbours_pairs(memory); i++)
            serialise_pairs(state, dn_neighbours_point(memory, first) + i * BLOCK,
                            dn_min(BLOCK, memory->count - first));
    if (!state->loading || state->status != DN_OK) return;

    for (size_t slot = 0; slot < memory->count; slot++)
        memory->class_counts[memory->labels[slot]]++;
    dn_neighbours_kernels_active()->round_relevance(memory);
}

void dn_neighbours_vote(const dn_neighbours *memory, size_t stride, float *shares) {
    for (size_t i = 0; i < DN_NEIGHBOUR_VOTERS; i++)
        shares[memory->voters_labels[i] * stride] += memory->votes[i];
}

static void pass_over_rare_rows(dn_neighbours *memory, size_t classes, uint32_t label) {
    for (int skips = 0; skips < MOST_SKIPS && memory->count == memory->slots; skips++) {
        uint32_t occupant = memory->labels[memory->next];
        size_t rows = memory->class_counts[occupant];
        if (rows > MOST_RARE_ROWS || rows * RARE_SHARE * classes > memory->slots ||
            occupant == label)
            return;
        memory->next = (memory->next + 1) & (memory->slots - 1);
    }
}

void dn_neighbours_learn(dn_neighbours *memory, size_t classes, uint32_t label, float weight) {
    if (memory->design.learns_relevance && memory->count && memory->dimensions)
        dn_neighbours_kernels_active()->learn_relevance(memory, label);
    if (memory->design.keeps_rare_rows) pass_over_rare_rows(memory, classes, label);
    store(memory, memory->query, sizeof(dn_pair), label, weight);
}
