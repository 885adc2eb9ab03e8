#include "pool/sparse/table.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

#define MOST_BYTES 64e6
/* A token keeps its slot while its count, times the slots, is above this many times its age. */
#define TURNOVER 64.0f

enum { FEWEST_CHUNKS = 4, CANDIDATES = 8, ALLOCATOR_BYTES = 128 };

static dn_table laid_out(size_t first, size_t end) {
    const size_t beliefs_at = end - first == 1 ? 96 : 128;
    _Static_assert(offsetof(dn_slot, means) + sizeof(float) <= 96, "one mean must fit");
    _Static_assert(offsetof(dn_slot, means) + sizeof(float[DN_MOST_MEANS]) <= 128, "all must fit");
    return (dn_table){.first = first,
                      .end = end,
                      .beliefs_at = beliefs_at,
                      .stride = beliefs_at + (end - first) * sizeof(dn_belief)};
}

static size_t chunk_size(const dn_table *table) {
    return sizeof(uint32_t[DN_CHUNK_BUCKETS]) + DN_CHUNK_SLOTS * table->stride;
}

static double chunk_cost(const dn_table *table) {
    return (double)(chunk_size(table) + ALLOCATOR_BYTES + 2 * sizeof *table->chunks);
}

static size_t most_chunks(const dn_table *table, double budget) {
    double fit = fmax(fmin(budget, MOST_BYTES) / chunk_cost(table), FEWEST_CHUNKS);
    return dn_min((size_t)fit, DN_TABLE_MOST_SLOTS / DN_CHUNK_SLOTS);
}

static size_t chunks_for(size_t slots) {
    return (slots + DN_CHUNK_SLOTS - 1) / DN_CHUNK_SLOTS;
}

double dn_table_budgeted(size_t first, size_t end, double budget) {
    const dn_table table = laid_out(first, end);
    return (double)most_chunks(&table, budget) * chunk_cost(&table);
}

double dn_table_bytes(const dn_table *table) {
    return (double)chunks_for(table->count) * chunk_cost(table);
}

void dn_table_release(dn_table *table) {
    for (size_t i = 0; i < chunks_for(table->count); i++)
        dn_free(table->chunks[i]);
    dn_free(table->chunks);
}

/* The link that leads to the token's slot, or the 0 that ends its bucket. */
static uint32_t *link_to(const dn_table *table, uint64_t hash) {
    uint32_t *link = dn_table_bucket(table, hash);
    for (dn_slot *slot; (slot = dn_table_follow(table, *link)) && slot->hash != hash;)
        link = &slot->next;
    return link;
}

/* Adds a bucket, and moves into it its share of the one that it splits. */
static void split_bucket(dn_table *table) {
    const size_t index = table->buckets++;
    if (index > table->mask) table->mask = 2 * table->mask + 1;
    if (!index) return;
    uint32_t *link = dn_table_bucket_at(table, index & (table->mask >> 1));
    uint32_t *end = dn_table_bucket_at(table, index);
    for (dn_slot *slot; (slot = dn_table_follow(table, *link));) {
        if ((slot->hash & table->mask) == index) {
            *end = *link;
            *link = slot->next;
            *(end = &slot->next) = 0;
        } else {
            link = &slot->next;
        }
    }
}

/* The next splits will read the hashes of these slots. */
static void prefetch_splits(const dn_table *table) {
    const uint32_t *links = dn_table_bucket_at(table, table->buckets & (table->mask >> 1));
    for (size_t i = 0; i < DN_BUCKETS_PER_SLOT; i++)
        if (links[i]) __builtin_prefetch(&dn_table_follow(table, links[i])->hash);
}

static bool add_chunk(dn_table *table) {
    const size_t index = table->count / DN_CHUNK_SLOTS;
    if (index == table->chunk_room) {
        size_t room = dn_max(2 * index, FEWEST_CHUNKS);
        unsigned char **chunks = DN_ALLOC(unsigned char *, room);
        if (!chunks) return false;
        if (index) memcpy(chunks, table->chunks, index * sizeof *chunks);
        dn_free(table->chunks);
        table->chunks = chunks;
        table->chunk_room = room;
    }
    return (table->chunks[index] = dn_alloc(1, chunk_size(table)));
}

/* A token goes to the end of its bucket, so that the frequent ones, which came early, are first. */
static dn_slot *link_slot(dn_table *table, size_t index, uint64_t hash) {
    dn_slot *slot = dn_table_slot(table, index);
    slot->hash = hash;
    *link_to(table, hash) = (uint32_t)index + 1;
    return slot;
}

static dn_slot *append(dn_table *table, uint64_t hash) {
    if (table->count % DN_CHUNK_SLOTS == 0 && !add_chunk(table)) return NULL;
    for (size_t i = 0; i < DN_BUCKETS_PER_SLOT; i++)
        split_bucket(table);
    prefetch_splits(table);
    return link_slot(table, table->count++, hash);
}

static dn_slot *replace(dn_table *table, uint64_t hash, uint32_t now) {
    size_t stalest = table->most;
    float longest = (float)table->most / TURNOVER;
    for (size_t index = table->hand; index < table->hand + CANDIDATES; index++) {
        const dn_slot *slot = dn_table_slot(table, index);
        float wait = (float)(now - slot->stamp) / slot->count;
        if (wait > longest) longest = wait, stalest = index;
    }
    table->hand = table->hand + CANDIDATES < table->most ? table->hand + CANDIDATES : 0;
    for (size_t index = table->hand; index < table->hand + CANDIDATES; index++)
        __builtin_prefetch(&dn_table_slot(table, index)->stamp);
    if (stalest == table->most) return NULL;

    dn_slot *slot = dn_table_slot(table, stalest);
    *link_to(table, slot->hash) = slot->next;
    memset(slot, 0, table->stride);
    return link_slot(table, stalest, hash);
}

dn_slot *dn_table_find(const dn_table *table, uint64_t hash) {
    return table->count ? dn_table_follow(table, *link_to(table, hash)) : NULL;
}

dn_slot *dn_table_enter(dn_table *table, uint64_t hash, uint32_t now) {
    dn_slot *slot = dn_table_find(table, hash);
    if (slot) return slot;
    return table->count < table->most ? append(table, hash) : replace(table, hash, now);
}

static size_t means_below(const dn_table *table, size_t end) {
    return dn_min(end, DN_MOST_MEANS) - table->first;
}

static void copy_slot(const dn_table *old, dn_slot *from, dn_table *table) {
    dn_slot *slot = table->count < table->most ? append(table, from->hash) : NULL;
    if (!slot) return;
    const size_t shift = old->first - table->first;
    *slot = *from;
    slot->next = 0;
    memcpy(slot->means + shift, from->means, means_below(old, old->end) * sizeof(float));
    memcpy(dn_table_beliefs(table, slot) + shift, dn_table_beliefs(old, from),
           (old->end - old->first) * sizeof(dn_belief));
}

void dn_table_reshape(dn_table *table, size_t first, size_t end, double budget) {
    dn_table made = laid_out(first, end);
    made.most = most_chunks(&made, budget) * DN_CHUNK_SLOTS;
    if (first == table->first && end == table->end && table->count <= made.most) {
        if (made.most != table->most) table->hand = 0;
        table->most = made.most;
        return;
    }
    /* Old chunks go as new ones come, so that the two tables are never whole at once. */
    for (size_t index = 0; index < table->count; index++) {
        copy_slot(table, dn_table_slot(table, index), &made);
        if ((index + 1) % DN_CHUNK_SLOTS == 0 || index + 1 == table->count)
            dn_free(table->chunks[index / DN_CHUNK_SLOTS]);
    }
    dn_free(table->chunks);
    *table = made;
}

static void serialise_slot(const dn_table *table, dn_slot *slot, size_t end, dn_state *state) {
    const float limit = DN_WEIGHT_LIMIT;
    dn_state_indices(state, "stamps", &slot->stamp, 1, SIZE_MAX);
    dn_state_within(state, "counts", &slot->count, 1, 1.0f, DN_COUNT_LIMIT);
    dn_state_within(state, "energies", &slot->energy, 1, 0.0f, DN_ENERGY_LIMIT);
    dn_state_within(state, "embeddings", slot->embedding, DN_EMBEDDING, -limit, limit);
    dn_state_within(state, "outcomes", slot->means, means_below(table, end), -limit, limit);
    dn_belief *beliefs = dn_table_beliefs(table, slot);
    for (size_t i = 0; i < end - table->first; i++) {
        dn_state_within(state, "means", beliefs[i].mean, DN_TIME_SCALES, -limit, limit);
        dn_state_within(state, "certainties", beliefs[i].certainty, DN_TIME_SCALES, 0.0f, 1.0f);
    }
}

void dn_table_serialise(dn_table *table, size_t end, dn_state *state) {
    size_t count = table->count;
    /* Under a budget the cap follows from the sizes of structs, so a file's may differ a little. */
    size_t most = table->most;
    dn_state_count(state, "capacity", &most, dn_min(2 * most, DN_TABLE_MOST_SLOTS));
    if (!dn_state_require(state,
                          most % DN_CHUNK_SLOTS == 0 && most >= FEWEST_CHUNKS * DN_CHUNK_SLOTS))
        return;
    if (state->loading) table->most = most;
    dn_state_count(state, "count", &count, table->most);
    dn_state_count(state, "hand", &table->hand, table->most - CANDIDATES);
    dn_state_require(state, table->hand % CANDIDATES == 0);
    for (size_t index = 0; index < count && state->status == DN_OK; index++) {
        dn_slot *slot = state->loading ? NULL : dn_table_slot(table, index);
        uint64_t hash = slot ? slot->hash : 0;
        if (!dn_state_u64(state, "hashes", &hash)) return;
        if (!slot && dn_state_require(state, !dn_table_find(table, hash)))
            slot = append(table, hash);
        if (dn_state_check(state, slot ? DN_OK : DN_NO_MEMORY))
            serialise_slot(table, slot, end, state);
    }
}
