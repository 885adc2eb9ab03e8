/* Records of one fixed size, each under a well-mixed 64-bit hash such as a token's.
 *
 * The table grows by a chunk of records at a time. Once it is full, a new key takes
 * the place of a record that has been idle long for the number of times it was used: a flood of ids
 * that come once does not push out the regular ones. */
#ifndef DN_ENTITY_TABLE_H
#define DN_ENTITY_TABLE_H

#include "base/index.h"
#include "base/state.h"

typedef struct dn_entity_table {
    size_t record_bytes; /* a multiple of 8; set by the owner of an otherwise zeroed table */
    size_t count, most;  /* records */
    uint64_t uses;       /* calls of dn_entity_table_enter, by which idleness is measured */
    unsigned char **chunks;
    size_t chunk_room;
    dn_index index;
} dn_entity_table;

void dn_entity_table_release(dn_entity_table *table);

/* The most memory that a table with this many records takes. */
double dn_entity_table_bytes(size_t record_bytes, size_t records);
/* How many records fit a budget of bytes; never fewer than 64. */
size_t dn_entity_table_fit(size_t record_bytes, double budget);
/* Sets `most`. If the table holds more records, those that came last are erased. */
void dn_entity_table_limit(dn_entity_table *table, size_t most);

/* Gives a key's record, or NULL. It is valid until the table is next changed. */
void *dn_entity_table_find(const dn_entity_table *table, uint64_t key);
/* Starts to load a key's record. */
void dn_entity_table_prefetch(const dn_entity_table *table, uint64_t key);
/* Counts a use of a key's record. A new record is zeroed, and may evict another. Gives NULL if
 * memory has run out. */
void *dn_entity_table_enter(dn_entity_table *table, uint64_t key);
/* The record at an index below `count`, and its key. Erasing moves only the last record. */
void *dn_entity_table_at(const dn_entity_table *table, size_t index, uint64_t *key);
void dn_entity_table_erase(dn_entity_table *table, uint64_t key);

/* Loads into an empty table whose limit is set. */
void dn_entity_table_serialise(dn_entity_table *table, dn_state *state,
                               void (*serialise_record)(void *record, dn_state *state));

#endif
