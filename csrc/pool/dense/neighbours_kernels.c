/* Distances are exact sums of integers, 16 pairs at a time, which is as many as 32 bits hold.
 *
 * As a float, a distance then keeps 12 bits of its fraction and carries its slot in the other 11.
 * Positive floats order as their bits do, so one minimum finds the nearest distance and its slot.
 */
#include "pool/dense/neighbours.h"
#include "pool/inputs.h"
#include "simd/vec.h"

#define LEAST_DISTANCE 1e-3f /* per dimension: equal rows must not outvote all others */
#define LEAST_NEARNESS 0.02f /* keeps its powers clear of the denormals */
#define NOBODY 1e30f
#define RELEVANCE_PULL 2e-4f /* back to 1, so that a dimension can matter again */
#define MOST_RELEVANCE_CHANGE 0.3f
#define LEAST_CLOSENESS 0.02f

enum {
    BLOCK = DN_NEIGHBOUR_BLOCK,
    SLOT_BITS = DN_NEIGHBOUR_MOST_SLOTS - 1,
    VOTER_VECTORS = DN_NEIGHBOUR_VOTERS / DN_LANES,
    STRIP = 8, /* sums in flight */
    PAIRS_PER_SUM = 16,
    MOST_WHOLE_RELEVANCE = 2047,
};

typedef int16_t shorts __attribute__((vector_size(DN_LANES * 2)));

DN_INLINE ivec ivec_load(const void *from) {
    ivec value;
    memcpy(&value, from, sizeof value);
    return value;
}

DN_INLINE ivec splat_pair(const int16_t *pair) {
    int32_t both;
    memcpy(&both, pair, sizeof both);
    return both - (ivec){0};
}

DN_INLINE vec floats_of(const int16_t *from) {
    shorts values;
    memcpy(&values, from, sizeof values);
    return __builtin_convertvector(__builtin_convertvector(values, ivec), vec);
}

/* Each lane holds a pair, and gives the sum over it of relevance * |a - b|. */
DN_INLINE ivec weighed_differences(ivec a, ivec b, ivec relevance) {
#if DN_LANES == 16
    __m512i sizes = _mm512_abs_epi16(_mm512_sub_epi16((__m512i)a, (__m512i)b));
    return (ivec)_mm512_madd_epi16(sizes, (__m512i)relevance);
#elif DN_LANES == 8
    __m256i sizes = _mm256_abs_epi16(_mm256_sub_epi16((__m256i)a, (__m256i)b));
    return (ivec)_mm256_madd_epi16(sizes, (__m256i)relevance);
#elif defined(__x86_64__)
    __m128i sizes =
        _mm_max_epi16(_mm_sub_epi16((__m128i)a, (__m128i)b), _mm_sub_epi16((__m128i)b, (__m128i)a));
    return (ivec)_mm_madd_epi16(sizes, (__m128i)relevance);
#elif defined(__aarch64__)
    int16x8_t sizes = vabdq_s16((int16x8_t)a, (int16x8_t)b), weights = (int16x8_t)relevance;
    return (ivec)vpaddq_s32(vmull_s16(vget_low_s16(sizes), vget_low_s16(weights)),
                            vmull_high_s16(sizes, weights));
#else
    typedef int16_t halves __attribute__((vector_size(DN_LANES * 4)));
    halves difference = (halves)a - (halves)b, sign = difference >> 15;
    ivec sizes = (ivec)((difference ^ sign) - sign);
    return (sizes & 0xFFFF) * (relevance & 0xFFFF) + (sizes >> 16) * (relevance >> 16);
#endif
}

DN_INLINE ivec lane_numbers(void) {
    ivec numbers = {0};
    DN_EACH(lane, DN_LANES) numbers[lane] = lane;
    return numbers;
}

DN_INLINE float largest_lane(vec value) {
#if DN_LANES == 16
    return _mm512_reduce_max_ps(value);
#else
    float lanes[DN_LANES];
    vec_store(lanes, value);
    for (int half = DN_LANES / 2; half; half /= 2)
        DN_EACH(i, half) lanes[i] = lanes[i] > lanes[i + half] ? lanes[i] : lanes[i + half];
    return lanes[0];
#endif
}

DN_INLINE vec tagged(vec value, ivec slots) {
    return (vec)(((ivec)value & ~SLOT_BITS) | slots);
}

DN_INLINE uint32_t tag_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits & SLOT_BITS;
}

DN_INLINE int16_t coordinate(float view) {
    float value = view * DN_NEIGHBOUR_UNIT;
    value = value > -DN_NEIGHBOUR_REACH ? value : -DN_NEIGHBOUR_REACH;
    return (int16_t)(value < DN_NEIGHBOUR_REACH ? value : DN_NEIGHBOUR_REACH);
}

static void take_query(const dn_neighbours *self, dn_search *search, const float *restrict views) {
    int16_t *restrict query = search->query;
    const size_t dimensions = self->dimensions;
    if (self->design.sees_deviations) {
        for (size_t i = 0; i < dimensions / 2; i++) {
            query[2 * i] = coordinate(views[i * DN_VIEWS + DN_VIEW_DEVIATION]);
            query[2 * i + 1] = coordinate(views[i * DN_VIEWS + DN_VIEW_LEVEL]);
        }
    } else {
        for (size_t i = 0; i < dimensions; i++)
            query[i] = coordinate(views[i * DN_VIEWS + DN_VIEW_LEVEL]);
    }
}

/* Sums the weighed differences to a strip of points over pairs `first` to `end`, starting from
 * `start`. It always takes one pair: with no features, that is one of no relevance. */
DN_INLINE void sum_differences(const dn_neighbours *self, const dn_search *search,
                               const dn_pair *points, size_t first, size_t end, ivec start,
                               vec result[STRIP]) {
    ivec sums[STRIP];
    DN_EACH(v, STRIP) sums[v] = start;
    size_t i = first;
    do {
        ivec query = splat_pair(search->query + 2 * i);
        ivec relevance = splat_pair(self->whole_relevance + 2 * i);
        DN_EACH(v, STRIP) {
            sums[v] +=
                weighed_differences(query, ivec_load(points + i * BLOCK + v * DN_LANES), relevance);
        }
    } while (++i < end);
    DN_EACH(v, STRIP) result[v] = __builtin_convertvector(sums[v], vec);
}

/* With `one_sum`, the pairs are few enough that the distances never leave the registers. */
DN_INLINE void measure(const dn_neighbours *self, const dn_search *search, size_t first_slot,
                       float least, bool one_sum, vec distances[STRIP]) {
    const dn_pair *points = dn_neighbours_point(self, first_slot);
    const size_t pairs = dn_neighbours_pairs(self);
    if (one_sum) {
        sum_differences(self, search, points, 0, pairs, (int32_t)least - (ivec){0}, distances);
        return;
    }
    DN_EACH(v, STRIP) distances[v] = vec_splat(least);
    for (size_t i = 0; i < pairs; i += PAIRS_PER_SUM) {
        vec part[STRIP];
        sum_differences(self, search, points, i, dn_min(pairs, i + PAIRS_PER_SUM), (ivec){0}, part);
        DN_EACH(v, STRIP) distances[v] += part[v];
    }
}

/* Brings the strip of slots from `first` into `nearest`. */
DN_INLINE void scan(const dn_neighbours *self, const dn_search *search, size_t first, float least,
                    bool one_sum, bool all_in_use, vec nearest[VOTER_VECTORS]) {
    vec distances[STRIP];
    measure(self, search, first, least, one_sum, distances);
    const float *age_factors = self->age_factors + self->slots - self->next + first;
    DN_EACH(v, STRIP) {
        ivec within = lane_numbers() + v * DN_LANES;
        vec distance = distances[v] * vec_load(age_factors + v * DN_LANES);
        if (!all_in_use)
            distance =
                vec_select(within < (int32_t)(self->count - first), distance, vec_splat(NOBODY));
        distances[v] = tagged(distance, within);
        if (v >= VOTER_VECTORS)
            distances[v % VOTER_VECTORS] = vec_min(distances[v % VOTER_VECTORS], distances[v]);
    }
    DN_EACH(v, VOTER_VECTORS)
    nearest[v] = vec_min(nearest[v], (vec)((ivec)distances[v] | (int32_t)first));
}

static void count_votes(const dn_neighbours *self, dn_search *search,
                        const vec nearest[VOTER_VECTORS]) {
    vec lowest = nearest[0];
    DN_EACH(v, VOTER_VECTORS) lowest = vec_min(nearest[v], lowest);
    const float least = -largest_lane(-lowest);

    vec votes[VOTER_VECTORS], total = {0};
    DN_EACH(v, VOTER_VECTORS) {
        ivec real = lane_numbers() + v * DN_LANES < (int32_t)self->count;
        ivec slots = (ivec)nearest[v] & SLOT_BITS & real;
        memcpy(search->voters + v * DN_LANES, &slots, sizeof slots);
        vec weights = {0}, nearness = vec_max(least / nearest[v], vec_splat(LEAST_NEARNESS));
        uvec labels = {0};
        DN_EACH(lane, DN_LANES) {
            uint32_t slot = search->voters[v * DN_LANES + lane];
            weights[lane] = self->weights[slot];
            labels[lane] = self->outcomes[slot].label;
        }
        memcpy(search->outcomes + v * DN_LANES, &labels, sizeof labels);
        for (int i = 0; i < self->design.squarings; i++)
            nearness *= nearness;
        total += votes[v] = vec_select(real, nearness * weights, (vec){0});
    }
    float share = 1.0f / vec_sum(total);
    DN_EACH(v, VOTER_VECTORS) vec_store(search->votes + v * DN_LANES, share * votes[v]);
}

static void find(const dn_neighbours *self, const float *views, size_t reach, dn_search *search) {
    take_query(self, search, views);
    if (!self->count || !reach) return;
    const float least =
        LEAST_DISTANCE * DN_NEIGHBOUR_UNIT * self->relevance_unit * (float)(self->dimensions + 1);
    const size_t strip = STRIP * DN_LANES, in_whole_strips = self->count / strip * strip;
    const bool brief = reach < self->slots && self->count == self->slots;
    const size_t from = brief ? (self->next + BLOCK - 1) / BLOCK * BLOCK + self->slots - reach : 0;
    const size_t to = brief ? from + reach : in_whole_strips, wrap = self->slots - 1;
    vec nearest[VOTER_VECTORS];
    DN_EACH(v, VOTER_VECTORS) nearest[v] = vec_splat(NOBODY);
    if (dn_neighbours_pairs(self) <= PAIRS_PER_SUM) {
        for (size_t first = from; first < to; first += strip)
            scan(self, search, first & wrap, least, true, true, nearest);
    } else {
        for (size_t first = from; first < to; first += strip)
            scan(self, search, first & wrap, least, false, true, nearest);
    }
    if (in_whole_strips < self->count)
        scan(self, search, in_whole_strips, least, false, false, nearest);
    count_votes(self, search, nearest);
}

static void tally(const dn_search *search, size_t classes, float *shares, size_t stride) {
    for (size_t c = 0; c < classes; c++) {
        vec sum = {0};
        DN_EACH(v, VOTER_VECTORS) {
            ivec for_class = ivec_load(search->outcomes + v * DN_LANES) == (int32_t)c;
            sum += vec_select(for_class, vec_load(search->votes + v * DN_LANES), (vec){0});
        }
        shares[c * stride] = vec_sum(sum);
    }
}

static void round_relevance(dn_neighbours *self) {
    vec largest = vec_splat(1.0f);
    for (size_t at = 0; at < self->dimensions; at += DN_LANES)
        largest = vec_max(vec_load(self->relevance + at), largest);
    const float unit = self->relevance_unit = MOST_WHOLE_RELEVANCE / largest_lane(largest);
    for (size_t at = 0; at < self->dimensions; at += DN_LANES) {
        ivec whole = __builtin_convertvector(unit * vec_load(self->relevance + at) + 0.5f, ivec);
        shorts narrow = __builtin_convertvector(whole, shorts);
        memcpy(self->whole_relevance + at, &narrow, sizeof narrow);
    }
}

/* Each dimension's part of the distance from the query to `point`. */
DN_INLINE vec differences_at(const dn_neighbours *self, const dn_search *search,
                             const int16_t *point, size_t at) {
    return vec_abs(floats_of(point + at) - floats_of(search->query + at)) *
           vec_load(self->relevance + at);
}

/* Copies a point out of the ring, and returns its distance from the query. */
DN_INLINE float fetch(const dn_neighbours *self, const dn_search *search, size_t slot,
                      int16_t *point) {
    const dn_pair *pairs = dn_neighbours_point(self, slot);
    for (size_t i = 0, count = dn_neighbours_pairs(self); i < count; i++)
        memcpy(point + 2 * i, pairs + i * BLOCK, sizeof *pairs);
    vec sum = {0};
    for (size_t at = 0; at < self->dimensions; at += DN_LANES)
        sum += differences_at(self, search, point, at);
    return vec_sum(sum) + LEAST_DISTANCE * DN_NEIGHBOUR_UNIT * (float)self->dimensions;
}

/* A step down log(distance to the hit / distance to the miss), in the relevance's logarithm. */
static void reweigh(dn_neighbours *self, dn_search *search, size_t hit, size_t miss, float step) {
    const float dimensions = (float)self->dimensions;
    float hit_scale = step * dimensions / fetch(self, search, hit, search->hit);
    float miss_scale = step * dimensions / fetch(self, search, miss, search->miss);
    vec total = {0};
    for (size_t at = 0; at < self->dimensions; at += DN_LANES) {
        vec change = miss_scale * differences_at(self, search, search->miss, at) -
                     hit_scale * differences_at(self, search, search->hit, at);
        change = vec_clamp(change, -MOST_RELEVANCE_CHANGE, MOST_RELEVANCE_CHANGE);
        vec old = vec_load(self->relevance + at), relevance = old + old * change;
        relevance = vec_select(old > 0.0f, relevance + RELEVANCE_PULL * (1.0f - relevance), old);
        vec_store(self->relevance + at, relevance);
        total += relevance;
    }
    float scale = dimensions / vec_sum(total);
    for (size_t at = 0; at < self->dimensions; at += DN_LANES)
        vec_store(self->relevance + at, scale * vec_load(self->relevance + at));
    round_relevance(self);
}

/* Compares the strongest voter that was right with the strongest that was wrong. The closer the
 * call, the more it says about which dimensions matter. */
static void learn_relevance(dn_neighbours *self, dn_search *search, uint32_t label, float rate) {
    vec hits = {0}, misses = {0};
    DN_EACH(v, VOTER_VECTORS) {
        vec votes = vec_load(search->votes + v * DN_LANES);
        ivec right = ivec_load(search->outcomes + v * DN_LANES) == (int32_t)label;
        votes = tagged(votes, ivec_load(search->voters + v * DN_LANES));
        hits = vec_max(vec_select(right, votes, hits), hits);
        misses = vec_max(vec_select(right, misses, votes), misses);
    }
    float hit = largest_lane(hits), miss = largest_lane(misses);
    float share = hit / (hit + miss), closeness = 4.0f * share * (1.0f - share);
    if (closeness > LEAST_CLOSENESS)
        reweigh(self, search, tag_of(hit), tag_of(miss), rate * closeness);
}

DN_DEFINE_KERNELS(dn_neighbours_kernels) = {.find = find,
                                            .tally = tally,
                                            .learn_relevance = learn_relevance,
                                            .round_relevance = round_relevance};
