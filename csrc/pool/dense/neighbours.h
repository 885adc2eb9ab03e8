/* Nearest neighbours among a ring of recent labelled rows.
 *
 * Distance is the sum of absolute differences, each times a learned weight (relevance), and it
 * grows with age. The voters are the nearest row of each of 16 interleaved parts of the ring: that
 * takes one vector minimum per 16 rows and no sort, and includes the nearest row searched.
 *
 * A search reads the newest rows, and more of them where the earlier members disagree. It has no
 * index, so for speed the coordinates are 16-bit integers. They lie in pairs, because one
 * instruction weighs and adds a pair. */
#ifndef DN_POOL_NEIGHBOURS_H
#define DN_POOL_NEIGHBOURS_H

#include "pool/stages.h"
#include "simd/isa.h"

enum {
    DN_NEIGHBOUR_VOTERS = 16,
    DN_NEIGHBOUR_BLOCK = 128,       /* rows that lie side by side */
    DN_NEIGHBOUR_MOST_SLOTS = 2048, /* a power of two: a distance's low bits hold its slot */
    DN_NEIGHBOUR_UNIT = 2048,       /* the coordinate of a view of 1 */
    DN_NEIGHBOUR_REACH = 16383,     /* the largest coordinate, so that differences fit too */
};

typedef struct dn_pair {
    int16_t half[2];
} dn_pair;

typedef struct dn_neighbours_design {
    bool sees_deviations; /* a pair is a feature's deviation and level; else two features' levels */
    size_t fewest_slots, most_slots;
    size_t most_features; /* if not 0, it ignores the rest */
    float least_doubt;    /* it searches only if the earlier members doubt this much */
    float ageing;         /* distances are multiplied by (1 + age / 10) to this power */
    int squarings;        /* a vote is (the least distance / its own), squared this many times */
    bool keeps_rare_rows; /* rows of a class with few stored are not overwritten */
} dn_neighbours_design;

typedef struct dn_neighbours {
    dn_part part;
    dn_neighbours_design design;
    size_t dimensions, pair_room;
    size_t slots;    /* a power of two */
    size_t count;    /* the first slots are the ones in use */
    size_t next;     /* the slot written next; equal to `count` until all are in use */
    dn_pair *points; /* [block][pair_room][DN_NEIGHBOUR_BLOCK] */
    dn_outcome *outcomes;
    float *weights;
    uint32_t *class_counts; /* kept only with `keeps_rare_rows` */
    float *age_factors;     /* [slots - next + slot] is the factor for that slot's age */

    float *relevance;         /* per dimension, with a mean of 1; 0 past the last */
    int16_t *whole_relevance; /* the same, times `relevance_unit` and rounded */
    float relevance_unit;
} dn_neighbours;

/* A workspace. While there are fewer rows than voters, the rest have votes of 0. */
typedef struct dn_search {
    uint32_t voters[DN_NEIGHBOUR_VOTERS];
    dn_outcome outcomes[DN_NEIGHBOUR_VOTERS];
    float votes[DN_NEIGHBOUR_VOTERS]; /* they sum to 1 */
    int16_t *query;
    int16_t *hit, *miss; /* two voters' points, while the relevance is learned */
} dn_search;

static inline size_t dn_neighbours_pairs(const dn_neighbours *self) {
    return (self->dimensions + 1) / 2;
}

/* A point's pairs lie DN_NEIGHBOUR_BLOCK apart. */
static inline dn_pair *dn_neighbours_point(const dn_neighbours *self, size_t slot) {
    size_t within = slot % DN_NEIGHBOUR_BLOCK;
    return self->points + (slot - within) * self->pair_room + within;
}

/* Overwrites the oldest row, unless that is a rare class's and such rows are kept. The pairs of
 * `point` lie `stride` bytes apart. */
void dn_neighbours_store(dn_neighbours *self, const void *point, size_t stride, dn_outcome outcome,
                         float weight);

/* As in dn_member_kind. They use the first of the part's columns, and of its row floats. */
void dn_neighbours_move(dn_part *part, dn_shape shape, dn_storage *storage);
void dn_neighbours_grow(dn_part *part, dn_shape before, dn_shape after);
void dn_neighbours_make_workspace(const dn_part *part, void *workspace, dn_storage *storage);
void dn_neighbours_predict(const dn_part *part, const dn_pass *pass, void *workspace);
bool dn_neighbours_learn(dn_part *part, const dn_pass *pass, const dn_update *update,
                         void *workspace);
void dn_neighbours_serialise(dn_part *part, dn_state *state);

typedef struct dn_neighbours_kernels {
    /* Finds the voters for a row, and their votes, in the newest blocks that have room for `reach`
     * rows. With a reach of 0 it only writes the query. */
    void (*find)(const dn_neighbours *self, const float *views, size_t reach, dn_search *search);
    /* Writes each class's share of the votes, `stride` floats apart. It is quick for a few. */
    void (*tally)(const dn_search *search, size_t classes, float *shares, size_t stride);
    /* Shifts relevance to the dimensions that would have helped a search find `label`. */
    void (*learn_relevance)(dn_neighbours *self, dn_search *search, uint32_t label, float rate);
    /* Brings `whole_relevance` up to date. */
    void (*round_relevance)(dn_neighbours *self);
} dn_neighbours_kernels;
DN_DECLARE_KERNELS(dn_neighbours_kernels)

#endif
