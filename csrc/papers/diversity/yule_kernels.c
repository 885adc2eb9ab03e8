/* Counts are exact, and Q is within 2e-7 of its definition.
 *
 * One model's word is broadcast against a vector of other models, so no count is ever summed across
 * lanes. Carry-save adders (Harley and Seal) fold eight lines into one before any bits are counted.
 * Only the upper triangle is computed; each tile is written twice. */
#include "papers/diversity/yule.h"
#include "simd/vec.h"

enum {
    LINE = DN_MAX_LANES,
    GROUP = DN_YULE_GROUP_LINES * LINE,
    ABREAST = 2,          /* models that share each load of the others */
    GROUPS_PER_BYTE = 31, /* each adds at most 8 to a byte's count */
};

/* The set bits in each byte, times 2^shift. */
DN_INLINE uvec count_in_bytes(uvec bits, int shift) {
#if defined(__AVX2__)
    uvec table = {0x02010100, 0x03020201, 0x03020201, 0x04030302, 0x02010100,
                  0x03020201, 0x03020201, 0x04030302,
#if DN_LANES == 16
                  0x02010100, 0x03020201, 0x03020201, 0x04030302, 0x02010100,
                  0x03020201, 0x03020201, 0x04030302
#endif
    };
    typedef long long words __attribute__((vector_size(DN_LANES * 4)));
    words counts = (words)(table << shift);
    return (uvec)DN_X86(shuffle_epi8)(counts, (words)(bits & 0x0F0F0F0F)) +
           (uvec)DN_X86(shuffle_epi8)(counts, (words)(bits >> 4 & 0x0F0F0F0F));
#elif defined(__ARM_NEON)
    return (uvec)vcntq_u8((uint8x16_t)bits) << shift;
#else
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    return ((bits + (bits >> 4)) & 0x0F0F0F0F) << shift;
#endif
}

/* 2^shift times the sum of each lane's four bytes. */
DN_INLINE uvec sum_bytes(uvec bytes, int shift) {
#if defined(__AVX2__)
    typedef long long words __attribute__((vector_size(DN_LANES * 4)));
    words pairs = DN_X86(maddubs_epi16)((words)bytes, DN_X86(set1_epi8)((char)(1 << shift)));
    return (uvec)DN_X86(madd_epi16)(pairs, DN_X86(set1_epi16)(1));
#else
    uvec pairs = (bytes & 0x00FF00FF) + (bytes >> 8 & 0x00FF00FF);
    return ((pairs & 0xFFFF) + (pairs >> 16)) << shift;
#endif
}

#if DN_LANES == 16
/* AVX-512's ternary logic takes a truth table: the function's value on these three patterns. */
enum { A = 0xF0, B = 0xCC, C = 0xAA };
#define BITWISE(a, b, c, formula)                                                                  \
    ((uvec)_mm512_ternarylogic_epi32((__m512i)(a), (__m512i)(b), (__m512i)(c), (formula) & 0xFF))
#else
#define BITWISE(a, b, c, formula)                                                                  \
    __extension__({                                                                                \
        uvec A = (a), B = (b), C = (c);                                                            \
        formula;                                                                                   \
    })
#endif

/* Adds two bits to each bit of `sum`, and returns the carries. */
DN_INLINE uvec add_bits(uvec *sum, uvec first, uvec second) {
    uvec before = *sum;
    *sum = BITWISE(second, before, first, A ^ (B ^ C));
    return BITWISE(before, first, *sum, (A & B) | ((A ^ B) & ~C));
}

DN_INLINE uvec load_line(const uint32_t *line) {
    uvec words;
    memcpy(&words, line, sizeof words);
    return words;
}

/* As add_bits, for the answers that both models have right in two lines. A carry is a bit of the
 * sum that goes from 1 to 0, so the two ANDs fold into the instructions that add. */
DN_INLINE uvec add_two_lines(uvec *sum, const uint32_t *one, const uint32_t *others) {
    uvec before = *sum;
    uvec between = BITWISE(one[0] + (uvec){0}, load_line(others), before, (A & B) ^ C);
    *sum = BITWISE(one[LINE] + (uvec){0}, load_line(others + LINE), between, (A & B) ^ C);
    return BITWISE(before, between, *sum, (A & ~B) | (B & ~C));
}

typedef struct counter {
    uvec ones, twos, fours;
} counter;

/* Adds a group of eight lines to `count`. Returns the carries, worth 8 each, counted per byte. */
DN_INLINE uvec add_group(counter *count, const uint32_t *one, const uint32_t *others) {
    uvec fours[2];
    for (int half = 0; half < 2; half++, one += 4 * LINE, others += 4 * LINE) {
        uvec first = add_two_lines(&count->ones, one, others);
        uvec second = add_two_lines(&count->ones, one + 2 * LINE, others + 2 * LINE);
        fours[half] = add_bits(&count->twos, first, second);
    }
    return count_in_bytes(add_bits(&count->fours, fours[0], fours[1]), 0);
}

/* Counts for ABREAST models at once, over at least one group and at most GROUPS_PER_BYTE. The first
 * group stands apart so that its additions to zero fold away. */
DN_INLINE void add_both_right(const uint32_t *some, const uint32_t *others, size_t groups,
                              uvec *totals) {
    counter counts[ABREAST] = {{{0}, {0}, {0}}};
    uvec eights[ABREAST];
    for (int i = 0; i < ABREAST; i++)
        eights[i] = add_group(&counts[i], some + i, others);
    for (size_t at = GROUP; at < groups * GROUP; at += GROUP)
        for (int i = 0; i < ABREAST; i++)
            eights[i] += add_group(&counts[i], some + at + i, others + at);
    for (int i = 0; i < ABREAST; i++) {
        uvec rest = count_in_bytes(counts[i].ones, 0) + count_in_bytes(counts[i].twos, 1) +
                    count_in_bytes(counts[i].fours, 2);
        totals[i] += sum_bytes(eights[i], 3) + sum_bytes(rest, 0);
    }
}

DN_INLINE vec q_from_counts(vec both_right, vec one_right, vec others_right, float rows) {
    vec only_one = one_right - both_right, only_other = others_right - both_right;
    vec both_wrong = (rows - one_right) - only_other;
    vec agree = both_right * both_wrong, disagree = only_one * only_other;
    return (agree - disagree) / vec_max(agree + disagree, vec_splat(1));
}

DN_INLINE void transpose(vec *tile) {
#if DN_LANES == 16
#define ZIP(a, b, i)                                                                               \
    __builtin_shufflevector(a, b, i, i + 16, i + 1, i + 17, i + 2, i + 18, i + 3, i + 19, i + 4,   \
                            i + 20, i + 5, i + 21, i + 6, i + 22, i + 7, i + 23)
#elif DN_LANES == 8
#define ZIP(a, b, i)                                                                               \
    __builtin_shufflevector(a, b, i, i + 8, i + 1, i + 9, i + 2, i + 10, i + 3, i + 11)
#else
#define ZIP(a, b, i) __builtin_shufflevector(a, b, i, i + 4, i + 1, i + 5)
#endif
    for (int round = 1; round < DN_LANES; round *= 2) {
        vec zipped[DN_LANES];
        for (int i = 0; i < DN_LANES / 2; i++) {
            zipped[2 * i] = ZIP(tile[i], tile[i + DN_LANES / 2], 0);
            zipped[2 * i + 1] = ZIP(tile[i], tile[i + DN_LANES / 2], DN_LANES / 2);
        }
        for (int i = 0; i < DN_LANES; i++)
            tile[i] = zipped[i];
    }
}

DN_INLINE void store_tile(const vec *tile, size_t top, size_t left, size_t models, float *q) {
    size_t height = dn_min(DN_LANES, models - top), width = dn_min(DN_LANES, models - left);
    float *to = q + top * models + left;
    if (height == DN_LANES && width == DN_LANES)
        for (size_t i = 0; i < DN_LANES; i++)
            vec_store(to + i * models, tile[i]);
    else
        for (size_t i = 0; i < height; i++)
            memcpy(to + i * models, &tile[i], width * sizeof *q);
}

DN_INLINE uint32_t *lane_of(uint32_t *packed, size_t model, size_t rows) {
    return packed + model / LINE * LINE * dn_yule_lines(rows) + model % LINE;
}

DN_INLINE vec as_floats(uvec counts) {
    return __builtin_convertvector((ivec)counts, vec);
}

/* Fills one square tile of Q. Meanwhile it prefetches the next tile, at `ahead` and `mirror_ahead`.
 */
DN_INLINE void fill_tile(const uint32_t *some, const uint32_t *others, size_t rows,
                         const float *ahead, const float *mirror_ahead, size_t stride, vec *tile) {
    size_t groups = dn_yule_groups(rows), counts = groups * GROUP;
    vec others_right = as_floats(load_line(others + counts));
    for (size_t first = 0; first < DN_LANES; first += ABREAST) {
        uvec both_right[ABREAST] = {{0}};
        for (size_t done = 0; done < groups; done += GROUPS_PER_BYTE)
            add_both_right(some + done * GROUP + first, others + done * GROUP,
                           dn_min(groups - done, GROUPS_PER_BYTE), both_right);
        for (size_t i = first; i < first + ABREAST; i++) {
            __builtin_prefetch(ahead + i * stride + DN_LANES - 1, 1);
            __builtin_prefetch(mirror_ahead + i * stride + DN_LANES - 1, 1);
            tile[i] = q_from_counts(as_floats(both_right[i - first]),
                                    as_floats(some[counts + i] + (uvec){0}), others_right,
                                    (float)(int32_t)rows);
        }
    }
}

/* Q does not depend on the order of the rows, so each goes to the bit that is cheapest to reach. */
static void pack(const uint8_t *correct, size_t rows, uint32_t *lane) {
    enum { BYTES = DN_YULE_GROUP_ROWS / 8 };
    uint32_t right = 0;
    for (size_t first = 0; first < rows; first += DN_YULE_GROUP_ROWS) {
        uint8_t padded[DN_YULE_GROUP_ROWS], bytes[BYTES] = {0};
        const uint8_t *answers = correct + first;
        if (rows - first < DN_YULE_GROUP_ROWS)
            answers = memcpy(memset(padded, 0, sizeof padded), answers, rows - first);
        for (int bit = 0; bit < 8; bit++)
            for (int i = 0; i < BYTES; i++)
                bytes[i] = (uint8_t)(2 * bytes[i] + (answers[bit * BYTES + i] != 0));
        for (int line = 0; line < DN_YULE_GROUP_LINES; line++, lane += LINE) {
            memcpy(lane, bytes + line * sizeof *lane, sizeof *lane);
            right += (uint32_t)__builtin_popcount(*lane);
        }
    }
    *lane = right;
}

static void yule_q(uint32_t *packed, const uint8_t *correct, size_t models, size_t rows, float *q) {
    for (size_t model = 0; model < models; model++)
        pack(correct + model * rows, rows, lane_of(packed, model, rows));
    for (size_t top = 0; top < models; top += DN_LANES)
        for (size_t left = top; left < models; left += DN_LANES) {
            /* The next tile, unless that is cut short. */
            size_t next = left + DN_LANES, stride = next + DN_LANES <= models ? models : 0;
            vec tile[DN_LANES];
            fill_tile(lane_of(packed, top, rows), lane_of(packed, left, rows), rows,
                      stride ? q + top * models + next : q, stride ? q + next * models + top : q,
                      stride, tile);
            store_tile(tile, top, left, models, q);
            transpose(tile);
            store_tile(tile, left, top, models, q);
        }
}

DN_DEFINE_KERNELS(dn_yule_kernels) = {yule_q};
