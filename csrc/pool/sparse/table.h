/* What the sparse models know of each term: a hash table that grows a slot at a time up to a budget
 * of bytes. After that, a new term takes the place of one that is rare and was not seen lately.
 *
 * With one output a slot fills one cache line, and costs 72 bytes with its buckets. Embeddings lie
 * apart, since only frequent terms have one.
 *
 * No call pays for a whole rehash. Slots never move, and the buckets that chain them are split a
 * few at a time (linear hashing; Litwin, 1980). The chains are not saved, and no result depends on
 * their order. */
#ifndef DN_TABLE_H
#define DN_TABLE_H

#include "base/state.h"
#include "pool/sparse/segments.h"

enum {
    DN_EMBEDDING = 16,
    DN_TIME_SCALES = 4,
    DN_MOST_MEANS = 7, /* outputs whose running mean a term keeps */
    DN_BUCKETS_PER_SLOT = 2,
};

/* The budget of a model that was given none. It holds 4.2 million terms with one output. */
#define DN_TABLE_DEFAULT_BYTES 3.4e8

/* Live values keep within these, and loaded ones must. */
#define DN_WEIGHT_LIMIT 64.0f
#define DN_ENERGY_LIMIT 1e12f
#define DN_COUNT_LIMIT 4096.0f

/* The belief in one term's effect on one output, in units of its prior standard deviation. */
typedef struct dn_belief {
    float mean[DN_TIME_SCALES];
    float certainty[DN_TIME_SCALES]; /* 1 - the variance, so that zeros are the prior */
} dn_belief;

/* A dn_belief per output follows, `beliefs_at` bytes from the start. A link is as in segments.h, or
 * 0 for none. A slot whose count is 0 was erased, and is in no bucket. */
typedef struct dn_slot {
    uint64_t hash;
    uint32_t next;      /* the link to the next slot in the bucket */
    uint32_t stamp;     /* the count of updates when it was last learned, modulo 2^32 */
    float count;        /* of those updates */
    uint32_t embedding; /* a link */
    union {
        float energy;     /* with an embedding: the decayed sum of its squared gradients */
        uint32_t parents; /* without: which tokens the term was made from, or 0; see below */
    };
    float means[]; /* of the outcomes, per output, shrunk to 0 */
} dn_slot;

/* Forgetting a token must also erase the terms that were made from it, so those note their parents.
 * A pair's hash is the sum of its two parents' hashes, so it notes 31 bits of one of them and the
 * other follows. A whole row has many, and notes them in a Bloom filter of 31 bits, which also
 * matches some tokens that the row lacks. The lowest bit tells the two forms apart. */
static inline uint32_t dn_parents_of_pair(uint64_t parent) {
    return (uint32_t)parent << 1 | 1;
}

static inline uint32_t dn_parents_of_row(uint64_t parent) {
    return 2u << (parent >> 48) % 31 | 2u << (uint16_t)(parent >> 32) % 31 |
           2u << (uint16_t)(parent >> 16) % 31;
}

/* Zeroed, it is empty and has no room. */
typedef struct dn_table {
    size_t first, end; /* the outputs that slots have room for */
    size_t beliefs_at;
    double budget;
    size_t hand; /* where the search for a slot or an embedding to reuse goes on */
    size_t mask; /* of the bits of a hash that choose its bucket */

    /* Embeddings that were given up form a list, each starting with the link to the next. */
    uint32_t first_spare;
    size_t spare_count;

    dn_segments slots, embeddings;
    dn_segments buckets; /* each item holds DN_BUCKETS_PER_SLOT links */
} dn_table;

/* The most memory that a table for outputs `first` to `end` takes: its budget, or else the least
 * that it needs. */
double dn_table_budgeted(size_t first, size_t end, double budget);
/* The memory that it takes now. */
double dn_table_bytes(const dn_table *table);

/* Makes room for more outputs, or takes a new budget. If the terms no longer fit, or memory runs
 * out, those that came last are dropped. */
void dn_table_reshape(dn_table *table, size_t first, size_t end, double budget);
void dn_table_release(dn_table *table);

/* Gives a term's slot, or NULL. */
dn_slot *dn_table_find(const dn_table *table, uint64_t hash);
/* Finds a term's slot or makes a zeroed one, which may end another term's. Gives NULL if no slot
 * can be spared. The caller raises a new slot's count before the next call. */
dn_slot *dn_table_enter(dn_table *table, uint64_t hash, uint32_t now);
/* Gives a slot a zeroed embedding, which may be taken from another. NULL if none can be spared. */
float *dn_table_embed(dn_table *table, dn_slot *slot, uint32_t now);
/* Overwrites with zeros a token's slot and embedding, and the slots of the terms made from it. It
 * reads the whole table. */
void dn_table_forget(dn_table *table, uint64_t hash);

/* Saves the outputs below `end`. */
void dn_table_serialise(dn_table *table, size_t end, dn_state *state);

static inline uint32_t *dn_table_bucket_at(const dn_table *table, size_t index) {
    return (uint32_t *)dn_segments_at(&table->buckets, index / DN_BUCKETS_PER_SLOT) +
           index % DN_BUCKETS_PER_SLOT;
}

/* The table must not be empty. */
static inline uint32_t *dn_table_bucket(const dn_table *table, uint64_t hash) {
    const size_t index = hash & table->mask;
    const bool is_unsplit = index >= table->buckets.count * DN_BUCKETS_PER_SLOT;
    return dn_table_bucket_at(table, index & (table->mask >> is_unsplit));
}

static inline dn_slot *dn_table_follow(const dn_table *table, uint32_t link) {
    return dn_segments_follow(&table->slots, link);
}

/* DN_EMBEDDING floats, or NULL. */
static inline float *dn_table_embedding(const dn_table *table, const dn_slot *slot) {
    return dn_segments_follow(&table->embeddings, slot->embedding);
}

static inline dn_belief *dn_table_beliefs(const dn_table *table, dn_slot *slot) {
    return (dn_belief *)((unsigned char *)slot + table->beliefs_at);
}

#endif
