/* A memory of labelled rows that votes by nearness.
 *
 * Distance is the sum of absolute differences, each weighed by a learned relevance, and it is
 * stretched with age. The voters are the nearest row of each of 16 interleaved parts of the
 * memory: that takes one vector minimum per 16 rows and no sort, and always finds the nearest. */
#ifndef DN_POOL_NEIGHBOURS_H
#define DN_POOL_NEIGHBOURS_H

#include "pool/storage.h"
#include "simd/isa.h"

enum {
    DN_NEIGHBOUR_VOTERS = 16,
    DN_NEIGHBOUR_BLOCK = 64,        /* rows that lie side by side */
    DN_NEIGHBOUR_MOST_SLOTS = 2048, /* a power of two: slots ride in the low bits of distances */
};

typedef struct dn_neighbours_design {
    size_t first_view, views; /* the run of each feature's notes that makes a point */
    size_t fewest_slots, most_slots;
    float ageing;  /* distances are multiplied by (1 + age / 10) to this power */
    int squarings; /* a vote is (the least distance / its own), squared this many times */
    bool learns_relevance;
    bool keeps_rare_rows; /* a class with few rows here does not lose them */
} dn_neighbours_design;

typedef struct dn_neighbours {
    dn_neighbours_design design;
    size_t dimensions, dimension_room;
    size_t slots;  /* a power of two */
    size_t count;  /* the first slots are the ones in use */
    size_t next;   /* the slot written next; equal to `count` until all are in use */
    float *points; /* [block][dimension_room][DN_NEIGHBOUR_BLOCK] */
    uint32_t *labels;
    float *weights;
    uint32_t *class_counts;
    float *relevance; /* per dimension, with a mean of 1; 0 past the last */
    float *stretch;   /* [slots - next + slot] is the factor for that slot's age */

    /* The last search. */
    float *query;
    uint32_t voters[DN_NEIGHBOUR_VOTERS]; /* slots; only the first `count` mean anything */
    float votes[DN_NEIGHBOUR_VOTERS];
    float *hit_gaps, *miss_gaps; /* per dimension, while the relevance is learned */
} dn_neighbours;

void dn_neighbours_move(dn_neighbours *memory, dn_shape shape, dn_storage *storage);
void dn_neighbours_grow(dn_neighbours *memory, size_t features);
void dn_neighbours_archive(dn_neighbours *memory, size_t classes, dn_archive *archive);

void dn_neighbours_search(dn_neighbours *memory, const float *feature_notes);
/* Adds each class's share of the last search's votes to shares[class * stride]. */
void dn_neighbours_vote(const dn_neighbours *memory, size_t stride, float *shares);
/* Learns the row of the last search. */
void dn_neighbours_learn(dn_neighbours *memory, size_t classes, uint32_t label, float weight);

/* A point's coordinates lie DN_NEIGHBOUR_BLOCK apart. */
static inline float *dn_neighbours_point(const dn_neighbours *memory, size_t slot) {
    size_t within = slot % DN_NEIGHBOUR_BLOCK;
    return memory->points + (slot - within) * memory->dimension_room + within;
}

typedef struct dn_neighbours_kernels {
    /* Finds the voters for `query`, and their votes. */
    void (*search)(dn_neighbours *memory);
    /* Shifts relevance to the dimensions in which `query` is nearer to `hit` than to `miss`. */
    void (*reweigh)(dn_neighbours *memory, size_t hit, size_t miss, float step);
} dn_neighbours_kernels;
DN_DECLARE_KERNELS(dn_neighbours_kernels)

#endif
