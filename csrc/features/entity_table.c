#include "features/entity_table.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"

enum { CHUNK_RECORDS = 64, FEWEST_LINKS = 4, MOST_RECORDS = 1 << 23, ALLOCATOR_BYTES = 96 };
/* Eviction compares this many records, and credits each with at most MOST_USES. */
enum { CANDIDATES = 8, MOST_USES = 32 };

/* The record follows it. */
typedef struct header {
    uint64_t key;
    uint32_t used_at; /* the table's count of uses at the time, modulo 2^32 */
    uint32_t uses;
} header;

typedef struct dn_entity_link {
    uint32_t low_bits; /* of the key; its high bits choose the shard */
    uint32_t record;   /* 1 + its index, or 0 for a free link */
} index_link;

static header *header_at(const dn_entity_table *table, size_t index) {
    const size_t stride = sizeof(header) + table->record_bytes;
    return (header *)(table->chunks[index / CHUNK_RECORDS] + index % CHUNK_RECORDS * stride);
}

static size_t chunks_for(size_t records) {
    return (records + CHUNK_RECORDS - 1) / CHUNK_RECORDS;
}

/* The index. */

static size_t shard_of(uint64_t key) {
    return (key >> 32) % DN_ENTITY_SHARDS;
}

/* The key's link, or the free one that it would take. NULL if its shard has no links yet. */
static index_link *link_of(const dn_entity_table *table, uint64_t key) {
    const dn_entity_shard *shard = &table->shards[shard_of(key)];
    if (!shard->capacity) return NULL;
    for (uint32_t place = (uint32_t)key;; place++) {
        index_link *link = &shard->links[place & (shard->capacity - 1)];
        if (!link->record) return link;
        if (link->low_bits == (uint32_t)key && header_at(table, link->record - 1)->key == key)
            return link;
    }
}

static void insert_link(dn_entity_shard *shard, index_link link) {
    uint32_t place = link.low_bits;
    while (shard->links[place & (shard->capacity - 1)].record)
        place++;
    shard->links[place & (shard->capacity - 1)] = link;
    shard->count++;
}

/* The links after it are inserted again, since a search would stop at the gap. */
static void remove_link(dn_entity_table *table, uint64_t key) {
    dn_entity_shard *shard = &table->shards[shard_of(key)];
    const size_t gap = (size_t)(link_of(table, key) - shard->links), mask = shard->capacity - 1;
    for (size_t place = gap; shard->links[place & mask].record; place++) {
        const index_link link = shard->links[place & mask];
        shard->links[place & mask].record = 0;
        shard->count--;
        if (place != gap) insert_link(shard, link);
    }
}

static bool reserve_link(dn_entity_shard *shard) {
    if (2 * shard->count < shard->capacity) return true;
    dn_entity_shard larger = {.capacity = shard->capacity ? 2 * shard->capacity : FEWEST_LINKS};
    if (!(larger.links = DN_ALLOC(index_link, larger.capacity))) return false;
    for (size_t i = 0; i < shard->capacity; i++)
        if (shard->links[i].record) insert_link(&larger, shard->links[i]);
    dn_free(shard->links);
    *shard = larger;
    return true;
}

/* The records. */

static bool reserve_record(dn_entity_table *table) {
    if (table->count % CHUNK_RECORDS) return true;
    const size_t index = table->count / CHUNK_RECORDS;
    if (index == table->chunk_room) {
        unsigned char **chunks = DN_ALLOC(unsigned char *, 2 * index + 1);
        if (!chunks) return false;
        if (index) memcpy(chunks, table->chunks, index * sizeof *chunks);
        dn_free(table->chunks);
        table->chunks = chunks;
        table->chunk_room = 2 * index + 1;
    }
    return (table->chunks[index] = dn_alloc(CHUNK_RECORDS, sizeof(header) + table->record_bytes));
}

/* Frees the record that has been idle longest per use, of a random few, and gives its index. */
static size_t evict(dn_entity_table *table) {
    dn_random random = dn_random_seeded(table->uses);
    size_t chosen = 0;
    float longest = -1.0f;
    for (size_t i = 0; i < CANDIDATES; i++) {
        const size_t index = dn_random_below(&random, (uint32_t)table->count);
        const header *held = header_at(table, index);
        const float idle = (float)((uint32_t)table->uses - held->used_at) / (float)held->uses;
        if (idle > longest) longest = idle, chosen = index;
    }
    remove_link(table, header_at(table, chosen)->key);
    return chosen;
}

static header *add(dn_entity_table *table, uint64_t key) {
    dn_entity_shard *shard = &table->shards[shard_of(key)];
    const bool is_full = table->count >= table->most;
    if (!table->most || !reserve_link(shard) || (!is_full && !reserve_record(table))) return NULL;
    const size_t index = is_full ? evict(table) : table->count++;
    insert_link(shard, (index_link){(uint32_t)key, (uint32_t)index + 1});
    header *made = memset(header_at(table, index), 0, sizeof *made + table->record_bytes);
    made->key = key;
    return made;
}

void *dn_entity_table_find(const dn_entity_table *table, uint64_t key) {
    const index_link *link = link_of(table, key);
    return link && link->record ? header_at(table, link->record - 1) + 1 : NULL;
}

void *dn_entity_table_at(const dn_entity_table *table, size_t index, uint64_t *key) {
    *key = header_at(table, index)->key;
    return header_at(table, index) + 1;
}

void *dn_entity_table_enter(dn_entity_table *table, uint64_t key) {
    void *record = dn_entity_table_find(table, key);
    header *entry = record ? (header *)record - 1 : add(table, key);
    if (!entry) return NULL;
    entry->used_at = (uint32_t)++table->uses;
    entry->uses += entry->uses < MOST_USES;
    return entry + 1;
}

/* The last record moves into the gap, and leaves no copy behind. */
void dn_entity_table_erase(dn_entity_table *table, uint64_t key) {
    if (!dn_entity_table_find(table, key)) return;
    const size_t stride = sizeof(header) + table->record_bytes;
    const uint32_t gap = link_of(table, key)->record;
    header *last = header_at(table, --table->count);
    remove_link(table, key);
    if (last->key != key) {
        link_of(table, last->key)->record = gap;
        memcpy(header_at(table, gap - 1), last, stride);
    }
    memset(last, 0, stride);
    if (table->count % CHUNK_RECORDS == 0) dn_free(table->chunks[table->count / CHUNK_RECORDS]);
}

/* The table as a whole. */

void dn_entity_table_release(dn_entity_table *table) {
    for (size_t i = 0; i < chunks_for(table->count); i++)
        dn_free(table->chunks[i]);
    dn_free(table->chunks);
    for (size_t i = 0; i < DN_ENTITY_SHARDS; i++)
        dn_free(table->shards[i].links);
}

/* A shard that has just doubled has four links to a record. */
static double chunk_bytes(size_t record_bytes) {
    return (double)(CHUNK_RECORDS * (sizeof(header) + record_bytes + 4 * sizeof(index_link)) +
                    ALLOCATOR_BYTES + 2 * sizeof(void *));
}

double dn_entity_table_bytes(size_t record_bytes, size_t records) {
    return (double)chunks_for(records) * chunk_bytes(record_bytes) +
           (records ? DN_ENTITY_SHARDS * ALLOCATOR_BYTES : 0);
}

size_t dn_entity_table_fit(size_t record_bytes, double budget) {
    const double chunks = (budget - DN_ENTITY_SHARDS * ALLOCATOR_BYTES) / chunk_bytes(record_bytes);
    return CHUNK_RECORDS * (size_t)fmin(fmax(chunks, 1.0), MOST_RECORDS / CHUNK_RECORDS);
}

void dn_entity_table_limit(dn_entity_table *table, size_t most) {
    table->most = most;
    while (table->count > most)
        dn_entity_table_erase(table, header_at(table, table->count - 1)->key);
}

void dn_entity_table_serialise(dn_entity_table *table, dn_state *state,
                               void (*serialise_record)(void *record, dn_state *state)) {
    /* Under a budget the limit follows from the sizes of structs, so a file's may differ. */
    size_t count = table->count;
    dn_state_count(state, "capacity", &table->most, dn_min(2 * table->most, MOST_RECORDS));
    dn_state_count(state, "count", &count, table->most);
    dn_state_u64(state, "clock", &table->uses);
    for (size_t index = 0; index < count; index++) {
        header *entry = state->loading ? NULL : header_at(table, index);
        uint64_t key = entry ? entry->key : 0;
        if (!dn_state_u64(state, "keys", &key)) return;
        if (!entry && dn_state_require(state, !dn_entity_table_find(table, key)))
            entry = add(table, key);
        if (!dn_state_check(state, entry ? DN_OK : DN_NO_MEMORY)) return;
        dn_state_indices(state, "used_at", &entry->used_at, 1, SIZE_MAX);
        dn_state_indices(state, "uses", &entry->uses, 1, MOST_USES + 1);
        dn_state_require(state, entry->uses > 0);
        serialise_record(entry + 1, state);
    }
}
