#include "pool/neighbours.h"

#include <math.h>

#include "pool/inputs.h"
#include "pool/replay.h"

#define RELEVANCE_STEP 0.02f

enum {
    BLOCK = DN_NEIGHBOUR_BLOCK,
    BUDGET_FEATURES = 1 << 17, /* 512 KiB a view: every search reads it all, so it stays in cache */
    RARE_SHARE = 2,            /* rare classes keep at most 1 / this of the slots between them */
    MOST_RARE_ROWS = 64,
    MOST_SKIPS = 32,
};

static void store(dn_neighbours *memory, const float *point, size_t stride, uint32_t label,
                  float weight) {
    size_t slot = memory->next;
    float *place = dn_neighbours_point(memory, slot);
    for (size_t i = 0; i < memory->dimensions; i++)
        place[i * BLOCK] = point[i * stride];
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
    size_t slots =
        dn_storage_rows(storage, BUDGET_FEATURES, design->fewest_slots, design->most_slots);
    size_t room = storage->room.features * design->views;
    DN_MOVE(storage, memory->points, slots * room, 0);
    DN_MOVE(storage, memory->labels, slots, 0);
    DN_MOVE(storage, memory->weights, slots, 0);
    DN_MOVE(storage, memory->class_counts, storage->room.classes, 0);
    DN_MOVE(storage, memory->relevance, dn_padded(room), shape.features * design->views);
    DN_MOVE(storage, memory->stretch, 2 * slots, 0);
    DN_MOVE(storage, memory->query, dn_padded(room), 0);
    DN_MOVE(storage, memory->hit_gaps, dn_padded(room), 0);
    DN_MOVE(storage, memory->miss_gaps, dn_padded(room), 0);
    if (storage->failed) return;

    memory->slots = slots;
    memory->dimension_room = room;
    memory->count = memory->next = 0;
    for (size_t i = 0; i < slots; i++)
        memory->stretch[i] = memory->stretch[slots + i] =
            powf(1.0f + (float)(slots - 1 - i) / 10.0f, design->ageing);
    for (size_t age = dn_min(old.count, slots); age--;) {
        size_t slot = (old.next - 1 - age) & (old.slots - 1);
        store(memory, dn_neighbours_point(&old, slot), BLOCK, old.labels[slot], old.weights[slot]);
    }
}

void dn_neighbours_grow(dn_neighbours *memory, size_t features) {
    while (memory->dimensions < features * memory->design.views)
        memory->relevance[memory->dimensions++] = 1.0f;
}

void dn_neighbours_archive(dn_neighbours *memory, size_t classes, dn_archive *archive) {
    dn_archive_count(archive, &memory->count, memory->slots);
    dn_archive_count(archive, &memory->next, memory->slots - 1);
    dn_archive_require(archive, memory->count == memory->slots || memory->next == memory->count);
    dn_archive_within(archive, memory->relevance, memory->dimensions, 1e-9f, 1e9f);
    dn_archive_within(archive, memory->weights, memory->count, 1.0f / DN_RELATIVE_WEIGHT_LIMIT,
                      DN_RELATIVE_WEIGHT_LIMIT);
    if (!dn_archive_indices(archive, memory->labels, memory->count, classes)) return;
    for (size_t slot = 0; archive->loading && slot < memory->count; slot++)
        memory->class_counts[memory->labels[slot]]++;
    for (size_t first = 0; first < memory->count; first += BLOCK)
        for (size_t i = 0; i < memory->dimensions; i++)
            dn_archive_within(archive, dn_neighbours_point(memory, first) + i * BLOCK,
                              dn_min(BLOCK, memory->count - first), -DN_VIEW_LIMIT, DN_VIEW_LIMIT);
}

void dn_neighbours_search(dn_neighbours *memory, const float *feature_notes) {
    const size_t views = memory->design.views;
    for (size_t view = 0; view < views; view++) {
        const float *note = feature_notes + memory->design.first_view + view;
        for (size_t i = view; i < memory->dimensions; i += views, note += DN_VIEWS)
            memory->query[i] = *note;
    }
    dn_neighbours_kernels_active()->search(memory);
}

void dn_neighbours_vote(const dn_neighbours *memory, size_t stride, float *shares) {
    for (size_t i = 0; i < dn_min(memory->count, DN_NEIGHBOUR_VOTERS); i++)
        shares[memory->labels[memory->voters[i]] * stride] += memory->votes[i];
}

/* Compares the strongest voter that was right with the strongest that was wrong. The closer the
 * call, the more it says about which dimensions matter. */
static void learn_relevance(dn_neighbours *memory, uint32_t label) {
    float strongest[2] = {0.0f, 0.0f};
    uint32_t slots[2] = {0, 0};
    size_t voters = dn_min(memory->count, DN_NEIGHBOUR_VOTERS);
    for (size_t i = 0; i < voters; i++) {
        bool right = memory->labels[memory->voters[i]] == label;
        bool stronger = memory->votes[i] > strongest[right];
        slots[right] = stronger ? memory->voters[i] : slots[right];
        strongest[right] = stronger ? memory->votes[i] : strongest[right];
    }
    if (strongest[true] == 0.0f || strongest[false] == 0.0f) return;
    float share = strongest[true] / (strongest[true] + strongest[false]);
    float closeness = 4.0f * share * (1.0f - share);
    if (closeness > 0.02f)
        dn_neighbours_kernels_active()->reweigh(memory, slots[true], slots[false],
                                                RELEVANCE_STEP * closeness);
}

static void pass_over_rare_rows(dn_neighbours *memory, size_t classes, uint32_t label) {
    size_t rare = dn_min(memory->slots / (RARE_SHARE * classes), MOST_RARE_ROWS);
    for (int skips = 0; skips < MOST_SKIPS && memory->count == memory->slots; skips++) {
        uint32_t occupant = memory->labels[memory->next];
        if (occupant == label || memory->class_counts[occupant] > rare) return;
        memory->next = (memory->next + 1) & (memory->slots - 1);
    }
}

void dn_neighbours_learn(dn_neighbours *memory, size_t classes, uint32_t label, float weight) {
    if (memory->design.learns_relevance && memory->dimensions) learn_relevance(memory, label);
    if (memory->design.keeps_rare_rows) pass_over_rare_rows(memory, classes, label);
    store(memory, memory->query, 1, label, weight);
}
