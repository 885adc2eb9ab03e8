/* A memory of labelled rows that votes by nearness.
 *
 * Distance is the sum of absolute differences, each weighed by a learned relevance, and it is
 * stretched with age. The voters are the nearest row of each of 16 interleaved parts of the
 * memory: that takes one vector minimum per 16 rows and no sort, and always finds the nearest.
 *
 * Every search reads the whole memory, so coordinates are 16-bit integers. They lie in pairs,
 * because one instruction weighs and adds a pair. */
#ifndef DN_POOL_NEIGHBOURS_H
#define DN_POOL_NEIGHBOURS_H

#include "learners/stream/storage.h"
#include "simd/isa.h"

enum {
    DN_NEIGHBOUR_VOTERS = 16,
    DN_NEIGHBOUR_BLOCK = 128,       /* rows that lie side by side */
    DN_NEIGHBOUR_MOST_SLOTS = 2048, /* a power of two: slots ride in the low bits of distances */
    DN_NEIGHBOUR_UNIT = 2048,       /* the coordinate of a view of 1 */
    DN_NEIGHBOUR_REACH = 16383,     /* the largest coordinate, so that differences fit too */
};

typedef struct dn_pair {
    int16_t half[2];
} dn_pair;

typedef struct dn_neighbours_design {
    bool sees_deviations; /* a pair is a feature's deviation and level; else two features' levels */
    size_t fewest_slots, most_slots;
    float ageing;  /* distances are multiplied by (1 + age / 10) to this power */
    int squarings; /* a vote is (the least distance / its own), squared this many times */
    bool learns_relevance;
    bool keeps_rare_rows; /* a class with few rows here does not lose them */
} dn_neighbours_design;

typedef struct dn_neighbours {
    dn_neighbours_design design;
    size_t dimensions, pair_room;
    size_t slots;    /* a power of two */
    size_t count;    /* the first slots are the ones in use */
    size_t next;     /* the slot written next; equal to `count` until all are in use */
    dn_pair *points; /* [block][pair_room][DN_NEIGHBOUR_BLOCK] */
    uint32_t *labels;
    float *weights;
    uint32_t *class_counts;
    float *stretch; /* [slots - next + slot] is the factor for that slot's age */

    float *relevance;         /* per dimension, with a mean of 1; 0 past the last */
    int16_t *whole_relevance; /* the same, times `relevance_unit` and rounded */
    float relevance_unit;

    /* The last search. While there are fewer rows than voters, the rest have votes of 0. */
    int16_t *query;
    uint32_t voters[DN_NEIGHBOUR_VOTERS], voters_labels[DN_NEIGHBOUR_VOTERS];
    float votes[DN_NEIGHBOUR_VOTERS]; /* they sum to 1 */
    int16_t *hit, *miss;              /* two voters' points, while the relevance is learned */
} dn_neighbours;

void dn_neighbours_move(dn_neighbours *memory, dn_shape shape, dn_storage *storage);
void dn_neighbours_grow(dn_neighbours *memory, size_t features);
void dn_neighbours_serialise(dn_neighbours *memory, size_t classes, dn_state *state);

/* Adds each class's share of the last search's votes to shares[class * stride]. */
void dn_neighbours_vote(const dn_neighbours *memory, size_t stride, float *shares);
/* Learns the row of the last search. */
void dn_neighbours_learn(dn_neighbours *memory, size_t classes, uint32_t label, float weight);

static inline size_t dn_neighbours_pairs(const dn_neighbours *memory) {
    return (memory->dimensions + 1) / 2;
}

/* A point's pairs lie DN_NEIGHBOUR_BLOCK apart. */
static inline dn_pair *dn_neighbours_point(const dn_neighbours *memory, size_t slot) {
    size_t within = slot % DN_NEIGHBOUR_BLOCK;
    return memory->points + (slot - within) * memory->pair_room + within;
}

typedef struct dn_neighbours_kernels {
    /* Finds the voters for a row, and their votes. */
    void (*search)(dn_neighbours *memory, const float *feature_cache);
    /* Shifts relevance to the dimensions that would have helped the last search find `label`. */
    void (*learn_relevance)(dn_neighbours *memory, uint32_t label);
    /* Brings `whole_relevance` up to date. */
    void (*round_relevance)(dn_neighbours *memory);
} dn_neighbours_kernels;
DN_DECLARE_KERNELS(dn_neighbours_kernels)

#endif
