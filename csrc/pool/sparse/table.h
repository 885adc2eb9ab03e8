/* What the sparse member knows of each token: a hash table that grows a slot at a time up to a
 * cap, after which a new token takes the place of one that is rare and was not seen lately.
 *
 * No call pays for a whole rehash. Slots lie in chunks that never move, and the buckets that chain
 * them are split a few at a time (linear hashing; Litwin, 1980). The chains are not saved, and no
 * result depends on their order. */
#ifndef DN_EVENTS_TABLE_H
#define DN_EVENTS_TABLE_H

#include "base/state.h"

enum {
    DN_EMBEDDING = 16,
    DN_TIME_SCALES = 4,
    DN_MOST_MEANS = 7, /* outputs whose running mean a token keeps */
    DN_CHUNK_SLOTS = 32,
    DN_BUCKETS_PER_SLOT = 4,
    DN_CHUNK_BUCKETS = DN_CHUNK_SLOTS * DN_BUCKETS_PER_SLOT,
    DN_TABLE_MOST_SLOTS = 1 << 18,
};

/* Live values keep within these, and loaded ones must. */
#define DN_WEIGHT_LIMIT 64.0f
#define DN_ENERGY_LIMIT 1e12f
#define DN_COUNT_LIMIT 4096.0f

/* The belief in one token's effect on one output, in units of its prior standard deviation. */
typedef struct dn_belief {
    float mean[DN_TIME_SCALES];
    float certainty[DN_TIME_SCALES]; /* 1 - the variance, so that zeros are the prior */
} dn_belief;

/* A dn_belief per output follows, `beliefs_at` bytes from the start. */
typedef struct dn_slot {
    float embedding[DN_EMBEDDING];
    uint64_t hash;
    uint32_t next;  /* 1 + the index of the next slot in the bucket, or 0 */
    uint32_t stamp; /* the count of updates when it was last learned, modulo 2^32 */
    float count;    /* of those updates */
    float energy;   /* the decayed sum of the embedding's squared gradients */
    float means[];  /* of the outcomes, per output, shrunk to 0 */
} dn_slot;

/* Zeroed, it is empty and has no room. */
typedef struct dn_table {
    size_t first, end; /* the outputs that slots have room for */
    size_t stride, beliefs_at;
    size_t count, most;
    size_t hand; /* where the search for a slot to reuse goes on */

    unsigned char **chunks; /* each holds DN_CHUNK_BUCKETS buckets, then its slots */
    size_t chunk_room;
    size_t buckets, mask;
} dn_table;

/* The memory that a table for outputs `first` to `end` takes when it fills at most `budget`. It
 * has a floor, which may be above the budget, and a cap. */
double dn_table_budgeted(size_t first, size_t end, double budget);
/* The memory that it takes now. */
double dn_table_bytes(const dn_table *table);

/* Makes room for more outputs, or takes a new budget. If the tokens no longer fit, or memory runs
 * out, those that came last are dropped. */
void dn_table_reshape(dn_table *table, size_t first, size_t end, double budget);
void dn_table_release(dn_table *table);

/* Gives a token's slot, or NULL. */
dn_slot *dn_table_find(const dn_table *table, uint64_t hash);
/* Finds a token's slot or makes a zeroed one, which may end another token's. Gives NULL if no slot
 * can be spared. */
dn_slot *dn_table_enter(dn_table *table, uint64_t hash, uint32_t now);

/* Saves the outputs below `end`. */
void dn_table_serialise(dn_table *table, size_t end, dn_state *state);

static inline uint32_t *dn_table_bucket_at(const dn_table *table, size_t index) {
    return (uint32_t *)table->chunks[index / DN_CHUNK_BUCKETS] + index % DN_CHUNK_BUCKETS;
}

/* The table must not be empty. */
static inline uint32_t *dn_table_bucket(const dn_table *table, uint64_t hash) {
    size_t index = hash & table->mask;
    return dn_table_bucket_at(table, index & (table->mask >> (index >= table->buckets)));
}

static inline dn_slot *dn_table_slot(const dn_table *table, size_t index) {
    return (dn_slot *)(table->chunks[index / DN_CHUNK_SLOTS] + sizeof(uint32_t[DN_CHUNK_BUCKETS]) +
                       index % DN_CHUNK_SLOTS * table->stride);
}

static inline dn_slot *dn_table_follow(const dn_table *table, uint32_t link) {
    return link ? dn_table_slot(table, link - 1) : NULL;
}

static inline dn_belief *dn_table_beliefs(const dn_table *table, dn_slot *slot) {
    return (dn_belief *)((unsigned char *)slot + table->beliefs_at);
}

#endif
