#include "features/entity_table.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"

enum { CHUNK_RECORDS = 64, MOST_RECORDS = 1 << 23, ALLOCATOR_BYTES = 96 };
/* Eviction compares this many records, and credits each with at most MOST_USES. */
enum { CANDIDATES = 8, MOST_USES = 32 };

/* The record follows it. */
typedef struct header {
    uint64_t key;
    uint32_t used_at; /* the table's count of uses at the time, modulo 2^32 */
    uint32_t uses;
} header;

static header *header_at(const dn_entity_table *table, size_t index) {
    const size_t stride = sizeof(header) + table->record_bytes;
    return (header *)(table->chunks[index / CHUNK_RECORDS] + index % CHUNK_RECORDS * stride);
}

static size_t chunks_for(size_t records) {
    return (records + CHUNK_RECORDS - 1) / CHUNK_RECORDS;
}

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

/* The record that has been idle longest per use, of a random few. */
static header *stalest(const dn_entity_table *table) {
    dn_random random = dn_random_seeded(table->uses);
    size_t chosen = 0;
    float longest = -1.0f;
    for (size_t i = 0; i < CANDIDATES; i++) {
        const size_t index = dn_random_below(&random, (uint32_t)table->count);
        const header *held = header_at(table, index);
        const float idle = (float)((uint32_t)table->uses - held->used_at) / (float)held->uses;
        if (idle > longest) longest = idle, chosen = index;
    }
    return header_at(table, chosen);
}

static void free_empty_chunk(dn_entity_table *table) {
    if (table->count % CHUNK_RECORDS == 0) dn_free(table->chunks[table->count / CHUNK_RECORDS]);
}

static header *add(dn_entity_table *table, uint64_t key) {
    const bool is_full = table->count >= table->most;
    if (!table->most || (!is_full && !reserve_record(table))) return NULL;
    header *made = is_full ? stalest(table) : header_at(table, table->count);
    if (!dn_index_insert(&table->index, key, made, table->most)) {
        if (!is_full) free_empty_chunk(table);
        return NULL;
    }
    if (is_full) dn_index_remove(&table->index, made->key, made);
    table->count += !is_full;
    memset(made, 0, sizeof *made + table->record_bytes);
    made->key = key;
    return made;
}

static bool has_key(const void *item, const void *key) {
    return ((const header *)item)->key == *(const uint64_t *)key;
}

void *dn_entity_table_find(const dn_entity_table *table, uint64_t key) {
    header *found = dn_index_find(&table->index, key, has_key, &key);
    return found ? found + 1 : NULL;
}

void dn_entity_table_prefetch(const dn_entity_table *table, uint64_t key) {
    const header *likely = dn_index_find(&table->index, key, NULL, NULL);
    if (likely) dn_prefetch(likely, sizeof *likely + table->record_bytes + DN_CACHE_LINE / 2);
}

void *dn_entity_table_at(const dn_entity_table *table, size_t index, uint64_t *key) {
    *key = header_at(table, index)->key;
    return header_at(table, index) + 1;
}

void *dn_entity_table_enter(dn_entity_table *table, uint64_t key) {
    header *entry = dn_index_find(&table->index, key, has_key, &key);
    if (!entry && !(entry = add(table, key))) return NULL;
    entry->used_at = (uint32_t)++table->uses;
    entry->uses += entry->uses < MOST_USES;
    return entry + 1;
}

/* The last record moves into the gap, and leaves no copy behind. */
void dn_entity_table_erase(dn_entity_table *table, uint64_t key) {
    header *gap = dn_index_find(&table->index, key, has_key, &key);
    if (!gap) return;
    const size_t stride = sizeof(header) + table->record_bytes;
    header *last = header_at(table, --table->count);
    dn_index_remove(&table->index, key, gap);
    dn_index_replace(&table->index, last->key, last, gap);
    memmove(gap, last, stride);
    memset(last, 0, stride);
    free_empty_chunk(table);
}

/* The table as a whole. */

void dn_entity_table_release(dn_entity_table *table) {
    for (size_t i = 0; i < chunks_for(table->count); i++)
        dn_free(table->chunks[i]);
    dn_free(table->chunks);
    dn_index_release(&table->index);
}

static double chunk_bytes(size_t record_bytes) {
    return (double)(CHUNK_RECORDS * (sizeof(header) + record_bytes + DN_INDEX_ITEM_BYTES) +
                    ALLOCATOR_BYTES + 2 * sizeof(void *));
}

double dn_entity_table_bytes(size_t record_bytes, size_t records) {
    return (double)chunks_for(records) * chunk_bytes(record_bytes);
}

size_t dn_entity_table_fit(size_t record_bytes, double budget) {
    const double chunks = budget / chunk_bytes(record_bytes);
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
