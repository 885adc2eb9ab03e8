/* Searching for the ensemble of least cost,
 *
 *     sign * (mean Q over its pairs) - accuracy_weight * (mean accuracy of its members),
 *
 * by harmony search (Geem, Kim and Loganathan, 2001) as Lobo and others (2017) apply it, and then
 * by single swaps from the best harmonies. */
#ifndef DN_SEARCH_H
#define DN_SEARCH_H

#include "base/arena.h"
#include "base/random.h"
#include "simd/isa.h"

typedef struct dn_search_settings {
    size_t memory; /* harmonies kept; 1 or more */
    size_t improvisations;
    float hmcr;      /* the chance that a member is taken from memory, not at random */
    float par;       /* the chance that such a member is then moved to the next or previous model */
    size_t descents; /* how many of the best harmonies to improve by swaps */
} dn_search_settings;

typedef struct dn_search_problem {
    const float *q;        /* [models][models], symmetric */
    const float *accuracy; /* per model, or NULL */
    size_t models, size;   /* 1 <= size <= models */
    float sign;            /* 1 seeks diversity, -1 likeness */
    float accuracy_weight;
} dn_search_problem;

typedef struct dn_search dn_search;

dn_search *dn_search_create(dn_arena *arena, const dn_search_settings *settings, size_t most_models,
                            size_t most_size);

/* Gives the best ensemble's members, in no order. `interrupted` is optional; it is asked many times
 * a second, and once it says so the result is NULL. */
const uint32_t *dn_search_run(dn_search *search, const dn_search_problem *problem, uint64_t seed,
                              int (*interrupted)(void));

typedef struct dn_search_kernels {
    /* sums += factor * row */
    void (*add)(float *sums, float factor, const float *row, size_t count);
    /* The first place where sums + factor * row is least, if below `bound`; else `count`. */
    size_t (*least)(const float *sums, float factor, const float *row, size_t count, float bound);
} dn_search_kernels;
DN_DECLARE_KERNELS(dn_search_kernels)

#endif
