/* The factor is 1 or -1, so products are exact and every instruction set takes the same path. */
#include "papers/diversity/search.h"
#include "simd/vec.h"

enum { IN_FLIGHT = 4, BLOCK = IN_FLIGHT * DN_LANES };

static void add(float *restrict sums, float factor, const float *restrict row, size_t count) {
    for (size_t i = 0; i < count; i++)
        sums[i] += factor * row[i];
}

DN_INLINE vec block_minimum(const float *sums, float factor, const float *row, float bound) {
    vec lowest = vec_splat(bound);
    for (size_t i = 0; i < BLOCK; i += DN_LANES)
        lowest = vec_min(vec_load(sums + i) + factor * vec_load(row + i), lowest);
    return lowest;
}

/* Few models beat the bound, so whole blocks are ruled out at once. */
static size_t least(const float *sums, float factor, const float *row, size_t count, float bound) {
    size_t best = count;
    for (size_t first = 0; first < count; first += BLOCK) {
        bool whole = first + BLOCK <= count;
        if (whole && vec_sum(block_minimum(sums + first, factor, row + first, bound) - bound) == 0)
            continue;
        for (size_t i = first; i < (whole ? first + BLOCK : count); i++) {
            float value = sums[i] + factor * row[i];
            if (value < bound) {
                bound = value;
                best = i;
            }
        }
    }
    return best;
}

DN_DEFINE_KERNELS(dn_search_kernels) = {.add = add, .least = least};
