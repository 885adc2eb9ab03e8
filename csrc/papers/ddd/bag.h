/* Online bagging (Oza and Russell, 2001) of small networks, one in each vector lane. A member
 * trains on a row k times, with k drawn from a Poisson distribution. */
#ifndef DN_BAG_H
#define DN_BAG_H

#include "base/arena.h"
#include "base/random.h"
#include "base/state.h"
#include "simd/isa.h"

enum { DN_BAG_MEMBERS = DN_MAX_LANES, DN_BAG_HIDDEN = 16 };

/* The hidden units are leaky ReLUs, and each class has a sigmoid output. A new feature or class
 * only adds to the end of an array. */
typedef struct dn_bag {
    size_t features, classes;
    float *first;  /* [1 + features][hidden][members], the biases first */
    float *second; /* [classes][1 + hidden][members], each class's bias first */
} dn_bag;

double dn_bag_bytes(size_t features, size_t classes);
dn_bag dn_bag_create(dn_arena *arena, size_t features, size_t classes);
void dn_bag_serialise(dn_bag *bag, dn_state *state);

/* Copies the weights of `narrower`, which may be NULL, and draws the others at random. */
void dn_bag_fill(dn_bag *bag, const dn_bag *narrower, dn_random *random);

/* Adds `weight` times the members' mean probabilities to `scores`, and returns the likeliest class.
 * The bag has at least one class. `outputs` is scratch space of [classes][members]. */
uint32_t dn_bag_vote(const dn_bag *bag, const float *x, double weight, float *outputs,
                     double *scores);
/* `lambda` is the mean of k. */
void dn_bag_learn(dn_bag *bag, const float *x, uint32_t label, float lambda, dn_random *random);

typedef struct dn_bag_kernels {
    /* Leaves in `outputs` each member's probabilities. */
    void (*predict)(const dn_bag *bag, const float *x, float *outputs);
    void (*train)(dn_bag *bag, const float *x, uint32_t label, const float *repeats);
} dn_bag_kernels;
DN_DECLARE_KERNELS(dn_bag_kernels)

#endif
