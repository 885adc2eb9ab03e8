/* A distance keeps 12 bits of its fraction, and carries its slot in the other 11. Positive floats
 * order as their bits do, so one minimum finds both the nearest distance and whose it is. */
#include "pool/neighbours.h"
#include "simd/vec.h"

#define LEAST_GAP 1e-3f      /* per dimension: equal rows must not outvote all others */
#define LEAST_NEARNESS 0.02f /* keeps its powers clear of the denormals */
#define NOBODY 1e30f
#define RELEVANCE_PULL 2e-4f /* back to 1, so that a dimension can matter again */
#define MOST_RELEVANCE_CHANGE 0.3f

enum {
    BLOCK = DN_NEIGHBOUR_BLOCK,
    SLOT_BITS = DN_NEIGHBOUR_MOST_SLOTS - 1,
    VOTER_VECTORS = DN_NEIGHBOUR_VOTERS / DN_LANES,
    STRIP = BLOCK / DN_LANES < 8 ? BLOCK / DN_LANES : 8, /* sums in flight */
};

#define EACH(i, count) _Pragma("GCC unroll 16") for (int i = 0; i < (count); i++)

DN_INLINE ivec lane_numbers(void) {
    ivec numbers = {0};
    EACH(lane, DN_LANES) numbers[lane] = lane;
    return numbers;
}

/* Brings the strip of slots from `first` into `nearest`. */
DN_INLINE void scan(const dn_neighbours *memory, size_t first, bool all_in_use,
                    vec nearest[VOTER_VECTORS]) {
    vec sums[STRIP];
    EACH(v, STRIP) sums[v] = vec_splat(LEAST_GAP * (float)(int32_t)(memory->dimensions + 1));
    const float *points = dn_neighbours_point(memory, first);
    for (size_t i = 0; i < memory->dimensions; i++, points += BLOCK) {
        vec query = vec_splat(memory->query[i]), relevance = vec_splat(memory->relevance[i]);
        EACH(v, STRIP) sums[v] += relevance * vec_abs(query - vec_load(points + v * DN_LANES));
    }
    const float *stretch = memory->stretch + memory->slots - memory->next + first;
    ivec slots = lane_numbers() + (int32_t)first;
    EACH(v, STRIP) {
        vec distance = sums[v] * vec_load(stretch + v * DN_LANES);
        if (!all_in_use)
            distance = vec_select(slots < (int32_t)memory->count, distance, vec_splat(NOBODY));
        vec tagged = (vec)(((ivec)distance & ~SLOT_BITS) | slots);
        nearest[v % VOTER_VECTORS] = vec_min(tagged, nearest[v % VOTER_VECTORS]);
        slots += DN_LANES;
    }
}

static void search(dn_neighbours *memory) {
    if (!memory->count) return;
    vec nearest[VOTER_VECTORS];
    EACH(v, VOTER_VECTORS) nearest[v] = vec_splat(NOBODY);
    size_t first = 0;
    for (; first + STRIP * DN_LANES <= memory->count; first += STRIP * DN_LANES)
        scan(memory, first, true, nearest);
    if (first < memory->count) scan(memory, first, false, nearest);

    vec lowest = nearest[0];
    EACH(v, VOTER_VECTORS) lowest = vec_min(nearest[v], lowest);
    float least = NOBODY;
    EACH(lane, DN_LANES) least = lowest[lane] < least ? lowest[lane] : least;

    vec votes[VOTER_VECTORS], total = {0};
    EACH(v, VOTER_VECTORS) {
        ivec real = lane_numbers() + v * DN_LANES < (int32_t)memory->count;
        ivec slots = (ivec)nearest[v] & SLOT_BITS & real;
        memcpy(memory->voters + v * DN_LANES, &slots, sizeof slots);
        vec weights = {0}, nearness = vec_max(least / nearest[v], vec_splat(LEAST_NEARNESS));
        EACH(lane, DN_LANES) weights[lane] = memory->weights[slots[lane]];
        for (int i = 0; i < memory->design.squarings; i++)
            nearness *= nearness;
        total += votes[v] = vec_select(real, nearness * weights, (vec){0});
    }
    float share = 1.0f / vec_sum(total);
    EACH(v, VOTER_VECTORS) vec_store(memory->votes + v * DN_LANES, share * votes[v]);
}

/* Writes each dimension's part of the distance to `slot`, and returns the whole. */
DN_INLINE float measure_gaps(const dn_neighbours *memory, size_t slot, float *gaps) {
    const float *point = dn_neighbours_point(memory, slot);
    for (size_t i = 0; i < memory->dimensions; i++)
        gaps[i] = point[i * BLOCK];
    vec sum = {0};
    for (size_t at = 0; at < memory->dimensions; at += DN_LANES) {
        vec gap = vec_abs(vec_load(gaps + at) - vec_load(memory->query + at)) *
                  vec_load(memory->relevance + at);
        vec_store(gaps + at, gap);
        sum += gap;
    }
    return vec_sum(sum) + LEAST_GAP * (float)memory->dimensions;
}

/* A step down log(distance to the hit / distance to the miss), in the logarithm of the relevance.
 */
static void reweigh(dn_neighbours *memory, size_t hit, size_t miss, float step) {
    const float dimensions = (float)memory->dimensions;
    float hit_scale = step * dimensions / measure_gaps(memory, hit, memory->hit_gaps);
    float miss_scale = step * dimensions / measure_gaps(memory, miss, memory->miss_gaps);
    vec total = {0};
    for (size_t at = 0; at < memory->dimensions; at += DN_LANES) {
        vec change = miss_scale * vec_load(memory->miss_gaps + at) -
                     hit_scale * vec_load(memory->hit_gaps + at);
        vec old = vec_load(memory->relevance + at);
        vec relevance =
            old + old * vec_clamp(change, -MOST_RELEVANCE_CHANGE, MOST_RELEVANCE_CHANGE);
        relevance = vec_select(old > 0.0f, relevance + RELEVANCE_PULL * (1.0f - relevance), old);
        vec_store(memory->relevance + at, relevance);
        total += relevance;
    }
    float scale = dimensions / vec_sum(total);
    for (size_t at = 0; at < memory->dimensions; at += DN_LANES)
        vec_store(memory->relevance + at, scale * vec_load(memory->relevance + at));
}

DN_DEFINE_KERNELS(dn_neighbours_kernels) = {.search = search, .reweigh = reweigh};
