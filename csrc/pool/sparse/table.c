#include "pool/sparse/table.h"

#include <math.h>

/* The table grows into this share of its budget. The rest lets the budget fall a little, as it does
 * with each new column, without the table being copied. */
#define USED_SHARE (31.0 / 32.0)
/* Of that, slots and embeddings may each take this much, so that neither crowds the other out. */
#define SLOT_SHARE (15.0 / 16.0)
#define EMBEDDING_SHARE 0.5
/* A term keeps its place while its count, times the places, is above this many times its age. */
#define TURNOVER 64.0f

enum { FEWEST_SLOTS = 128, CANDIDATES = 8, SAVED_AT_ONCE = 128 /* beliefs */ };

static dn_table laid_out(size_t first, size_t end) {
    const size_t beliefs_at = end - first == 1 ? 32 : 64;
    _Static_assert(offsetof(dn_slot, means) + sizeof(float) <= 32, "one mean must fit");
    _Static_assert(offsetof(dn_slot, means) + sizeof(float[DN_MOST_MEANS]) <= 64, "all must fit");
    return (dn_table){.first = first,
                      .end = end,
                      .beliefs_at = beliefs_at,
                      .slots.stride = beliefs_at + (end - first) * sizeof(dn_belief),
                      .buckets.stride = sizeof(uint32_t[DN_BUCKETS_PER_SLOT]),
                      .embeddings.stride = sizeof(float[DN_EMBEDDING])};
}

static double bytes_for(const dn_table *table, size_t slots, size_t embeddings) {
    return (double)slots * (double)(table->slots.stride + table->buckets.stride) +
           (double)embeddings * (double)table->embeddings.stride;
}

double dn_table_budgeted(size_t first, size_t end, double budget) {
    const dn_table table = laid_out(first, end);
    return fmax(budget, ceil(bytes_for(&table, FEWEST_SLOTS, FEWEST_SLOTS / 2) / USED_SHARE));
}

double dn_table_bytes(const dn_table *table) {
    return bytes_for(table, table->slots.room, table->embeddings.room);
}

void dn_table_release(dn_table *table) {
    dn_segments_release(&table->slots);
    dn_segments_release(&table->buckets);
    dn_segments_release(&table->embeddings);
}

static bool can_add_slot(const dn_table *table) {
    const double usable = USED_SHARE * table->budget;
    const size_t room = dn_segments_next_room(&table->slots);
    return room == table->slots.room || (bytes_for(table, room, 0) <= SLOT_SHARE * usable &&
                                         bytes_for(table, room, table->embeddings.room) <= usable);
}

static bool can_add_embedding(const dn_table *table) {
    const double usable = USED_SHARE * table->budget;
    const size_t room = dn_segments_next_room(&table->embeddings);
    return room == table->embeddings.room ||
           (bytes_for(table, 0, room) <= EMBEDDING_SHARE * usable &&
            bytes_for(table, table->slots.room, room) <= usable);
}

/* Buckets. */

static dn_slot *slot_at(const dn_table *table, size_t index) {
    return dn_segments_at(&table->slots, index);
}

/* The link that leads to the term's slot, or the 0 that ends its bucket. */
static uint32_t *link_to(const dn_table *table, uint64_t hash) {
    uint32_t *link = dn_table_bucket(table, hash);
    for (dn_slot *slot; (slot = dn_table_follow(table, *link)) && slot->hash != hash;)
        link = &slot->next;
    return link;
}

/* Moves into a new bucket its share of the one that it splits. */
static void split_bucket(dn_table *table, size_t index) {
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

static void add_buckets(dn_table *table) {
    const size_t first = table->buckets.count * DN_BUCKETS_PER_SLOT;
    dn_segments_append(&table->buckets);
    for (size_t i = 0; i < DN_BUCKETS_PER_SLOT; i++)
        split_bucket(table, first + i);
    /* The next splits will read these slots. */
    const uint32_t *links =
        dn_table_bucket_at(table, (first + DN_BUCKETS_PER_SLOT) & (table->mask >> 1));
    for (size_t i = 0; i < DN_BUCKETS_PER_SLOT; i++)
        if (links[i]) __builtin_prefetch(dn_table_follow(table, links[i]));
}

/* A term goes to the end of its bucket, so that the frequent ones, which came early, are first. */
static dn_slot *link_slot(dn_table *table, uint32_t link, uint64_t hash) {
    dn_slot *slot = dn_table_follow(table, link);
    slot->hash = hash;
    *link_to(table, hash) = link;
    return slot;
}

dn_slot *dn_table_find(const dn_table *table, uint64_t hash) {
    return table->slots.count ? dn_table_follow(table, *link_to(table, hash)) : NULL;
}

/* Slots and embeddings. */

/* Adds a slot that is in no bucket yet, if there is the memory. */
static bool add_slot(dn_table *table) {
    if (!dn_segments_reserve(&table->buckets) || !dn_segments_reserve(&table->slots)) return false;
    add_buckets(table);
    dn_segments_append(&table->slots);
    return true;
}

static float *add_embedding(dn_table *table, dn_slot *slot) {
    if (!dn_segments_reserve(&table->embeddings)) return NULL;
    slot->embedding = dn_segments_link(table->embeddings.count);
    return dn_segments_append(&table->embeddings);
}

static void give_up_embedding(dn_table *table, dn_slot *slot) {
    float *embedding = dn_table_embedding(table, slot);
    if (!embedding) return;
    memset(embedding, 0, table->embeddings.stride);
    memcpy(embedding, &table->first_spare, sizeof table->first_spare);
    table->first_spare = slot->embedding;
    table->spare_count++;
    slot->embedding = 0;
    slot->parents = 0;
}

static void clear_slot(dn_table *table, dn_slot *slot) {
    if (slot->count) *link_to(table, slot->hash) = slot->next;
    give_up_embedding(table, slot);
    memset(slot, 0, table->slots.stride);
}

/* Of the next few slots, or of those among them that have an embedding, gives the link to the one
 * that has been idle longest for its count. Gives 0 if all deserve their places. */
static uint32_t find_stale(dn_table *table, uint32_t now, bool with_embedding) {
    const size_t count = table->slots.count;
    float longest = (float)(with_embedding ? table->embeddings.count : count) / TURNOVER;
    uint32_t stalest = 0;
    for (size_t i = 0; i < dn_min(CANDIDATES, count); i++) {
        const dn_slot *slot = slot_at(table, table->hand);
        const float idle = slot->count ? (float)(now - slot->stamp) / slot->count : INFINITY;
        if (idle > longest && (slot->embedding || !with_embedding))
            longest = idle, stalest = dn_segments_link(table->hand);
        if (++table->hand == count) table->hand = 0;
        if (table->hand + CANDIDATES < count)
            __builtin_prefetch(slot_at(table, table->hand + CANDIDATES));
    }
    return stalest;
}

dn_slot *dn_table_enter(dn_table *table, uint64_t hash, uint32_t now) {
    dn_slot *slot = dn_table_find(table, hash);
    if (slot) return slot;
    if (can_add_slot(table) && add_slot(table))
        return link_slot(table, dn_segments_link(table->slots.count - 1), hash);
    const uint32_t stale = find_stale(table, now, false);
    if (!stale) return NULL;
    clear_slot(table, dn_table_follow(table, stale));
    return link_slot(table, stale, hash);
}

float *dn_table_embed(dn_table *table, dn_slot *slot, uint32_t now) {
    if (!table->first_spare) {
        if (can_add_embedding(table)) return add_embedding(table, slot);
        const uint32_t stale = find_stale(table, now, true);
        if (!stale) return NULL;
        give_up_embedding(table, dn_table_follow(table, stale));
    }
    slot->embedding = table->first_spare;
    float *embedding = dn_table_embedding(table, slot);
    memcpy(&table->first_spare, embedding, sizeof table->first_spare);
    table->spare_count--;
    return memset(embedding, 0, table->embeddings.stride);
}

static bool is_made_from(const dn_slot *slot, uint64_t hash) {
    if (slot->embedding) return false;
    const uint32_t noted = slot->parents, as_half = dn_parents_of_pair(hash),
                   in_row = dn_parents_of_row(hash);
    if (noted & 1) return noted == as_half || noted == dn_parents_of_pair(slot->hash - hash);
    return (noted & in_row) == in_row;
}

void dn_table_forget(dn_table *table, uint64_t hash) {
    for (size_t index = 0; index < table->slots.count; index++) {
        dn_slot *slot = slot_at(table, index);
        if (slot->hash == hash || is_made_from(slot, hash)) clear_slot(table, slot);
    }
}

/* Reshaping. */

static size_t means_below(const dn_table *table, size_t end) {
    return dn_min(end, DN_MOST_MEANS) - table->first;
}

static void copy_slot(const dn_table *old, dn_slot *from, dn_table *table) {
    if (!from->count || !can_add_slot(table) || !add_slot(table)) return;
    dn_slot *slot = link_slot(table, dn_segments_link(table->slots.count - 1), from->hash);
    const size_t shift = old->first - table->first;
    slot->stamp = from->stamp;
    slot->count = from->count;
    slot->parents = from->embedding ? 0 : from->parents;
    memcpy(slot->means + shift, from->means, means_below(old, old->end) * sizeof(float));
    memcpy(dn_table_beliefs(table, slot) + shift, dn_table_beliefs(old, from),
           (old->end - old->first) * sizeof(dn_belief));
    if (from->embedding && can_add_embedding(table) && add_embedding(table, slot)) {
        memcpy(dn_table_embedding(table, slot), dn_table_embedding(old, from),
               table->embeddings.stride);
        slot->energy = from->energy;
    }
}

void dn_table_reshape(dn_table *table, size_t first, size_t end, double budget) {
    table->budget = dn_table_budgeted(first, end, budget);
    if (first == table->first && end == table->end && dn_table_bytes(table) <= table->budget)
        return;
    dn_table made = laid_out(first, end);
    made.budget = table->budget;
    /* Old segments go as new ones come, so that the two tables are never whole at once. */
    dn_segments *slots = &table->slots;
    for (size_t segment = 1, index = 0; segment <= slots->segment_count; segment++) {
        const size_t stop = dn_min(index + ((size_t)1 << dn_segment_bits(index)), slots->count);
        for (; index < stop; index++)
            copy_slot(table, slot_at(table, index), &made);
        dn_free(slots->segments[segment]);
        slots->segments[segment] = NULL;
    }
    dn_table_release(table);
    *table = made;
}

/* Saving. Slots go a batch at a time, since each call of the state has to look up its name. */

/* Where a saved array's values lie in a slot: in `runs` runs of `width` floats, a belief apart. */
typedef struct slot_floats {
    size_t offset, width, runs;
} slot_floats;

static void serialise_floats(dn_slot **slots, size_t count, slot_floats part, const char *name,
                             float low, float high, dn_state *state) {
    float values[SAVED_AT_ONCE * DN_MOST_MEANS], *value = values;
    if (state->loading &&
        !dn_state_within(state, name, values, count * part.runs * part.width, low, high))
        return;
    for (size_t i = 0; i < count; i++)
        for (size_t run = 0; run < part.runs; run++, value += part.width) {
            float *own = (float *)((char *)slots[i] + part.offset + run * sizeof(dn_belief));
            for (size_t j = 0; j < part.width; j++)
                *(state->loading ? own + j : value + j) = state->loading ? value[j] : own[j];
        }
    if (!state->loading) dn_state_within(state, name, values, (size_t)(value - values), low, high);
}

static void serialise_batch(dn_table *table, dn_slot **slots, size_t count, size_t end,
                            dn_state *state) {
    const float limit = DN_WEIGHT_LIMIT;
    const slot_floats counts = {offsetof(dn_slot, count), 1, 1},
                      outcomes = {offsetof(dn_slot, means), means_below(table, end), 1},
                      means = {table->beliefs_at, DN_TIME_SCALES, end - table->first},
                      certainties = {means.offset + offsetof(dn_belief, certainty), means.width,
                                     means.runs};
    serialise_floats(slots, count, counts, "counts", 0.0f, DN_COUNT_LIMIT, state);
    serialise_floats(slots, count, outcomes, "outcomes", -limit, limit, state);
    serialise_floats(slots, count, means, "means", -limit, limit, state);
    serialise_floats(slots, count, certainties, "certainties", 0.0f, 1.0f, state);

    uint32_t stamps[SAVED_AT_ONCE], parents[SAVED_AT_ONCE];
    uint8_t embedded[SAVED_AT_ONCE];
    for (size_t i = 0; i < count; i++) {
        stamps[i] = slots[i]->stamp;
        embedded[i] = slots[i]->embedding != 0;
        parents[i] = embedded[i] ? 0 : slots[i]->parents;
    }
    dn_state_indices(state, "parents", parents, count, SIZE_MAX);
    dn_state_indices(state, "stamps", stamps, count, SIZE_MAX);
    dn_state_bytes(state, "embedded", embedded, count);
    for (size_t i = 0; i < count; i++)
        dn_state_u64(state, "hashes", &slots[i]->hash);
    for (size_t i = 0; i < count; i++) {
        dn_slot *slot = slots[i];
        if (!dn_state_require(state, slot->count >= 1.0f || (!slot->count && !embedded[i]))) return;
        if (state->loading) slot->stamp = stamps[i], slot->parents = parents[i];
        if (!embedded[i]) continue;
        if (state->loading &&
            !dn_state_check(state, add_embedding(table, slot) ? DN_OK : DN_NO_MEMORY))
            return;
        dn_state_within(state, "energies", &slot->energy, 1, 0.0f, DN_ENERGY_LIMIT);
        dn_state_within(state, "embeddings", dn_table_embedding(table, slot), DN_EMBEDDING, -limit,
                        limit);
    }
}

static void link_loaded(dn_table *table, dn_slot **slots, size_t first, size_t count,
                        dn_state *state) {
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(dn_table_bucket(table, slots[i]->hash));
    for (size_t i = 0; i < count; i++)
        if (slots[i]->count && dn_state_require(state, !dn_table_find(table, slots[i]->hash)))
            link_slot(table, dn_segments_link(first + i), slots[i]->hash);
}

void dn_table_serialise(dn_table *table, size_t end, dn_state *state) {
    /* A budget is shared out by the sizes of structs, so a file's may differ a little from ours.
     * The file's holds, so that the model goes on as it would have. A budget of 0 stands for ours.
     */
    const double own = table->budget, most = 2.0 * own;
    dn_state_doubles(state, "budget", &table->budget, 1);
    if (!dn_state_require(state, table->budget >= 0.0 && table->budget <= most)) return;
    if (!table->budget) table->budget = own;
    size_t count = table->slots.count, spare_count = table->spare_count;
    dn_state_count(state, "count", &count, (size_t)(most / bytes_for(table, 1, 0)));
    dn_state_count(state, "spare_embeddings", &spare_count, count);
    dn_state_count(state, "hand", &table->hand, count ? count - 1 : 0);
    const size_t step = SAVED_AT_ONCE / (end - table->first);
    for (size_t first = 0; first < count && state->status == DN_OK; first += step) {
        dn_slot *slots[SAVED_AT_ONCE];
        const size_t batch = dn_min(step, count - first);
        for (size_t i = 0; i < batch; i++) {
            if (state->loading && !dn_state_check(state, add_slot(table) ? DN_OK : DN_NO_MEMORY))
                return;
            slots[i] = slot_at(table, first + i);
        }
        serialise_batch(table, slots, batch, end, state);
        if (state->loading) link_loaded(table, slots, first, batch, state);
    }
    while (state->loading && state->status == DN_OK && table->spare_count < spare_count) {
        dn_slot owner = {0};
        dn_state_check(state, add_embedding(table, &owner) ? DN_OK : DN_NO_MEMORY);
        give_up_embedding(table, &owner);
    }
}
