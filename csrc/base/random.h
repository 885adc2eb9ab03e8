/* Scalar random numbers: SplitMix64 (Steele, Lea and Flood, 2014). One word of state is cheap to
 * keep per object and to save, and every state is valid. */
#ifndef DN_RANDOM_H
#define DN_RANDOM_H

#include <stddef.h>
#include <stdint.h>

typedef struct dn_random {
    uint64_t state;
} dn_random;

/* A bijection in which every output bit depends on every input bit. */
static inline uint64_t dn_scramble(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9u;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBu;
    return bits ^ (bits >> 31);
}

static inline dn_random dn_random_seeded(uint64_t seed) {
    return (dn_random){dn_scramble(seed)};
}

static inline uint64_t dn_random_bits(dn_random *random) {
    return dn_scramble(random->state += 0x9E3779B97F4A7C15u);
}

/* In [0, bound), with a bias of at most bound / 2^32. */
static inline uint32_t dn_random_below(dn_random *random, uint32_t bound) {
    return (uint32_t)(((dn_random_bits(random) >> 32) * bound) >> 32);
}

/* In [0, 1). */
static inline float dn_random_uniform(dn_random *random) {
    return (float)(int32_t)(dn_random_bits(random) >> 40) * 0x1p-24f;
}

/* Settles places [first, last) of a Fisher-Yates shuffle of `count` items. */
static inline void dn_random_shuffle(dn_random *random, uint32_t *items, size_t count, size_t first,
                                     size_t last) {
    for (size_t i = first; i < last; i++) {
        size_t other = i + dn_random_below(random, (uint32_t)(count - i));
        uint32_t item = items[other];
        items[other] = items[i];
        items[i] = item;
    }
}

#endif
