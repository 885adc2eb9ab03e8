/* Yule's Q between every two models, from their right and wrong answers on the same rows:
 *
 *     Q = (both right * both wrong - only one right * only the other) / (the same with +)
 *
 * The denominator is 0 just when one of the two is always right or always wrong. Such a model says
 * nothing about the other's answers, so Q is 0 there. */
#ifndef DN_YULE_H
#define DN_YULE_H

#include <stdint.h>

#include "base/memory.h"
#include "simd/isa.h"

/* Counts are held in floats, which are exact up to here. */
#define DN_YULE_MAX_ROWS (1 << 24)

/* Answers are packed for one model in each vector lane: as [panel][line][DN_MAX_LANES] words, where
 * a panel is DN_MAX_LANES models. Each line of a panel holds 32 answers per model, and the last
 * holds each model's count of right answers. */
enum { DN_YULE_GROUP_LINES = 8, DN_YULE_GROUP_ROWS = 32 * DN_YULE_GROUP_LINES };

static inline size_t dn_yule_groups(size_t rows) {
    return (rows + DN_YULE_GROUP_ROWS - 1) / DN_YULE_GROUP_ROWS;
}

static inline size_t dn_yule_lines(size_t rows) {
    return dn_yule_groups(rows) * DN_YULE_GROUP_LINES + 1;
}

/* The words of scratch space needed for this shape or any smaller one. */
static inline size_t dn_yule_words(size_t models, size_t rows) {
    return dn_padded(models) * dn_yule_lines(rows);
}

typedef struct dn_yule_kernels {
    /* `correct` is [models][rows], nonzero for a right answer, with 1 to DN_YULE_MAX_ROWS rows.
     * `packed` is scratch space from dn_alloc. `q` is [models][models]. */
    void (*q)(uint32_t *packed, const uint8_t *correct, size_t models, size_t rows, float *q);
} dn_yule_kernels;
DN_DECLARE_KERNELS(dn_yule_kernels)

#endif
