/* Multiply-adds that wait on nothing but their own chain: the most arithmetic a core can do. */
#include "simd/vec.h"

#define CHAINS 12 /* enough to fill two units of latency 5, few enough for 16 registers */

/* Returns the number of floating-point operations done, two for each lane of a multiply-add. */
double spin(long rounds, float factor, float *sink) {
    vec chains[CHAINS], total = {0};
    for (int i = 0; i < CHAINS; i++)
        chains[i] = vec_splat((float)i);
    for (long round = 0; round < rounds; round++)
        for (int i = 0; i < CHAINS; i++)
            chains[i] = chains[i] * factor + factor;
    for (int i = 0; i < CHAINS; i++)
        total += chains[i];
    *sink = vec_sum(total);
    return 2.0 * DN_LANES * CHAINS * (double)rounds;
}
