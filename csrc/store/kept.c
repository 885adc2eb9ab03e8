/* The compact form is a sequence of counts, arrays and tokens.
 *
 *   count   7 bits a byte, lowest first; the top bit says that another byte follows
 *   array   for each four values a byte that gives their widths, and then the values
 *   token   its hash, a byte for its field, a byte for its kind, and its value unless that is 1
 *
 * A value takes 0, 2, 4 or 8 bytes: the fewest that hold it closely enough. */
#include "store/kept.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

enum { ZERO, HALF, SINGLE, DOUBLE };
enum { HAS_VALUE = 0x80, NO_FIELD = 0xFF };

/* A half is a float with a sign, 5 bits of exponent, for 2^-24 up to 2^8, and 10 of fraction. Its
 * greatest pattern stands for NaN. */
enum { HALF_SHIFT = 13, HALF_OFFSET = (127 - 24) << 10, HALF_NAN = 0x7FFF };

/* A feature is kept as a float if that moves it by at most this many standard deviations. */
#define RAW_TOLERANCE 1e-5

size_t dn_kept_bytes(dn_kept_sizes sizes) {
    return sizeof(dn_kept) + sizes.outputs * sizeof(double) +
           dn_row_bytes(sizes.shape, sizes.tokens);
}

dn_row dn_kept_row(const dn_kept *kept) {
    const dn_kept_sizes *sizes = &kept->sizes;
    dn_row row =
        dn_row_packed((double *)kept->arrays + sizes->outputs, sizes->shape, sizes->tokens);
    row.time = kept->time;
    return row;
}

static void copy_tokens(const dn_row *from, dn_row *to) {
    to->token_count = from->token_count;
    if (to->token_count) memcpy(to->tokens, from->tokens, to->token_count * sizeof(dn_token));
}

void dn_keep(const dn_context *context, dn_kept *kept) {
    *kept = (dn_kept){dn_kept_sizes_of(context), context->row.time, context->surge, context->label};
    memcpy(kept->arrays, context->prediction, context->outputs * sizeof(double));
    dn_row row = dn_kept_row(kept);
    dn_row_copy(&context->row, context->shape, context->shape, &row);
    copy_tokens(&context->row, &row);
}

void dn_restore(const dn_kept *kept, dn_context *context) {
    const dn_row row = dn_kept_row(kept);
    dn_row_copy(&row, kept->sizes.shape, context->shape, &context->row);
    copy_tokens(&row, &context->row);
    memcpy(context->prediction, kept->arrays, kept->sizes.outputs * sizeof(double));
    context->outputs = kept->sizes.outputs;
    context->label = kept->label;
    context->surge = kept->surge;
    context->row.compacted = false;
}

/* Writing the compact form. */

typedef struct writer {
    unsigned char *at, *widths;
    unsigned values; /* written so far */
} writer;

static inline void put(writer *out, const void *bytes, size_t count) {
    memcpy(out->at, bytes, count);
    out->at += count;
}

static void put_count(writer *out, size_t count) {
    for (; count >= 0x80; count >>= 7)
        *out->at++ = (unsigned char)(count | 0x80);
    *out->at++ = (unsigned char)count;
}

/* Writes a value in the given width, or in fewer bytes if it is zero or NaN. */
static inline void put_value(writer *out, double value, unsigned width) {
    if (out->values % 4 == 0) *(out->widths = out->at++) = 0;
    const unsigned shift = 2 * (out->values++ % 4);
    if (value == 0.0) return;
    const float single = (float)value;
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    const uint32_t rounded = ((bits & INT32_MAX) + (1 << (HALF_SHIFT - 1))) >> HALF_SHIFT;
    if (isnan(value) || (width == HALF && rounded - HALF_OFFSET < HALF_NAN)) {
        const uint32_t half =
            isnan(value) ? HALF_NAN : (rounded - HALF_OFFSET) | (bits >> 31 << 15);
        put(out, &(uint16_t){(uint16_t)half}, 2);
        *out->widths |= HALF << shift;
    } else if (width == DOUBLE) {
        put(out, &value, sizeof value);
        *out->widths |= DOUBLE << shift;
    } else {
        put(out, &single, sizeof single);
        *out->widths |= SINGLE << shift;
    }
}

/* A cache's length without the zeros at its end. */
static size_t trimmed(const float *cache, size_t count) {
    while (count && cache[count - 1] == 0.0f)
        count--;
    return count;
}

/* Most of a classifier's values are halves or zeros. This writes a group of four such without a
 * branch, or gives false. */
static bool put_four_halves(writer *out, const float *values) {
    typedef uint32_t four __attribute__((vector_size(16)));
    four bits;
    memcpy(&bits, values, sizeof bits);
    const four sizes = (((bits & INT32_MAX) + (1 << (HALF_SHIFT - 1))) >> HALF_SHIFT) - HALF_OFFSET;
    const four used = (four)(bits << 1 != 0) & 1, unfit = (four)(sizes >= HALF_NAN) & used;
    if (unfit[0] | unfit[1] | unfit[2] | unfit[3]) return false;
    const four halves = sizes | bits >> 31 << 15;
    unsigned char *at = out->at;
    *at++ = (unsigned char)(used[0] | used[1] << 2 | used[2] << 4 | used[3] << 6);
    for (size_t lane = 0; lane < 4; at += 2 * used[lane++])
        memcpy(at, &(uint16_t){(uint16_t)halves[lane]}, 2);
    out->at = at;
    return true;
}

static void put_cache(writer *out, const float *cache, size_t count, unsigned width) {
    for (size_t i = 0; i < count;) {
        const bool starts_group = out->values % 4 == 0 && i + 4 <= count;
        if (width == HALF && starts_group && put_four_halves(out, cache + i))
            i += 4;
        else
            put_value(out, cache[i++], width);
    }
}

static void put_token(writer *out, const dn_token *token) {
    put(out, &token->hash, sizeof token->hash);
    *out->at++ = token->field == DN_NO_FIELD ? NO_FIELD : (unsigned char)token->field;
    *out->at++ = (unsigned char)(token->kind | (token->value != 1.0f ? HAS_VALUE : 0));
    if (token->value != 1.0f) put(out, &token->value, sizeof token->value);
}

size_t dn_compact_bound(dn_kept_sizes sizes) {
    const size_t doubles = sizes.outputs + sizes.shape.features;
    return 64 + 9 * doubles + 5 * (sizes.shape.class_cache + sizes.shape.row_cache) +
           14 * sizes.tokens;
}

size_t dn_compact(const dn_kept *kept, double known_time, const dn_learner *learner,
                  unsigned char *bytes) {
    const dn_row row = dn_kept_row(kept);
    dn_row_shape shape = kept->sizes.shape;
    shape.class_cache = trimmed(row.class_cache, shape.class_cache);
    shape.row_cache = trimmed(row.row_cache, shape.row_cache);
    /* A regressor's numbers may be in the target's units, where 11 bits would be too few. */
    const bool regresses = learner->task == DN_REGRESS;
    const unsigned cache_width = regresses ? SINGLE : HALF;
    const bool has_time = kept->time != known_time;
    writer out = {.at = bytes};
    const size_t counts[] = {kept->sizes.outputs, (size_t)(kept->label + 1), has_time,
                             shape.features,      shape.class_cache,         shape.row_cache,
                             row.token_count};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        put_count(&out, counts[i]);

    if (has_time) put_value(&out, kept->time, DOUBLE);
    put_value(&out, kept->surge.size, HALF);
    put_value(&out, kept->surge.applied, HALF);
    for (size_t i = 0; i < kept->sizes.outputs; i++)
        put_value(&out, kept->arrays[i], regresses ? DOUBLE : HALF);
    for (size_t i = 0; i < shape.features; i++) {
        const double error = fabs(row.raw[i] - (float)row.raw[i]),
                     factor = learner->scaler->factor[i];
        const bool is_close = error == 0.0 || (factor > 0.0 && error * factor <= RAW_TOLERANCE);
        put_value(&out, row.raw[i], is_close ? SINGLE : DOUBLE);
    }
    put_cache(&out, row.class_cache, shape.class_cache, cache_width);
    put_cache(&out, row.row_cache, shape.row_cache, cache_width);
    for (size_t i = 0; i < row.token_count; i++)
        put_token(&out, &row.tokens[i]);
    return (size_t)(out.at - bytes);
}

/* Reading it. The bytes may come from a file, so nothing about them is assumed. */

typedef struct reader {
    const unsigned char *at, *end;
    unsigned values;
    unsigned char widths;
    bool failed;
} reader;

static inline void take(reader *in, void *bytes, size_t count) {
    if (count > (size_t)(in->end - in->at)) {
        in->failed = true;
        memset(bytes, 0, count);
        return;
    }
    memcpy(bytes, in->at, count);
    in->at += count;
}

static size_t take_count(reader *in, size_t most) {
    uint64_t count = 0;
    unsigned char byte = 0x80;
    for (unsigned shift = 0; byte & 0x80 && shift < 63; shift += 7) {
        take(in, &byte, 1);
        count |= (uint64_t)(byte & 0x7F) << shift;
    }
    in->failed |= count > most;
    return count > most ? 0 : (size_t)count;
}

static inline float float_of_half(uint16_t half, uint32_t mask) {
    const uint32_t bits = mask & ((uint32_t)half >> 15 << 31 |
                                  (uint32_t)((half & HALF_NAN) + HALF_OFFSET) << HALF_SHIFT);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline double take_value(reader *in) {
    if (in->values % 4 == 0) take(in, &in->widths, 1);
    const unsigned width = in->widths >> 2 * (in->values++ % 4) & 3;
    uint16_t half;
    float single;
    double value = 0.0;
    if (width == HALF) {
        take(in, &half, sizeof half);
        single = float_of_half(half, UINT32_MAX);
        value = half == HALF_NAN ? NAN : single;
    } else if (width == SINGLE) {
        take(in, &single, sizeof single);
        value = single;
    } else if (width == DOUBLE) {
        take(in, &value, sizeof value);
    }
    return value;
}

static inline double take_finite(reader *in) {
    const double value = take_value(in);
    in->failed |= !(fabs(value) <= 3e38);
    return in->failed ? 0.0 : value;
}

/* As in put_four_halves, four halves or zeros are read without a branch. */
static void take_cache(reader *in, size_t count, size_t room, float *values) {
    for (size_t i = 0; i < count;) {
        const unsigned char *at = in->at;
        if (in->values % 4 || i + 4 > count || in->end - at < 9 || *at & 0xAA) {
            values[i++] = (float)take_finite(in);
            continue;
        }
        for (unsigned widths = *at++, lane = 0; lane < 4; lane++, widths >>= 2) {
            uint16_t half;
            memcpy(&half, at, sizeof half);
            values[i++] = float_of_half(half, -(widths & 1));
            at += 2 * (widths & 1);
        }
        in->at = at;
    }
    memset(values + count, 0, (room - count) * sizeof *values);
}

static void take_token(reader *in, size_t fields, dn_token *token) {
    unsigned char field, kind;
    take(in, &token->hash, sizeof token->hash);
    take(in, &field, 1);
    take(in, &kind, 1);
    token->field = field == NO_FIELD ? DN_NO_FIELD : field;
    token->kind = kind & ~HAS_VALUE;
    token->value = 1.0f;
    if (kind & HAS_VALUE) take(in, &token->value, sizeof token->value);
    in->failed |= !dn_token_is_valid(token, fields);
}

bool dn_restore_compact(const unsigned char *bytes, size_t length, double known_time, bool whole,
                        size_t most_tokens, const dn_learner *learner, dn_context *context) {
    reader in = {.at = bytes, .end = bytes + length};
    const dn_row_shape room = context->shape;
    dn_row *row = &context->row;
    context->outputs = take_count(&in, dn_outputs_at(learner, dn_shape_of(learner)));
    context->label = (int32_t)take_count(&in, learner->classes + 1) - 1;
    const bool has_time = take_count(&in, 1);
    const size_t features = take_count(&in, room.features);
    const size_t class_cache = take_count(&in, room.class_cache);
    const size_t row_cache = take_count(&in, room.row_cache);
    row->token_count = take_count(&in, most_tokens);

    row->time = has_time ? take_value(&in) : known_time;
    context->surge.size = (float)take_finite(&in);
    context->surge.applied = (float)take_finite(&in);
    for (size_t i = 0; i < context->outputs; i++)
        context->prediction[i] = take_finite(&in);
    if (!whole) return !in.failed;
    for (size_t i = 0; i < room.features; i++) {
        row->raw[i] = i < features ? take_value(&in) : NAN;
        in.failed |= fabs(row->raw[i]) > DN_RAW_LIMIT;
    }
    take_cache(&in, class_cache, room.class_cache, row->class_cache);
    take_cache(&in, row_cache, room.row_cache, row->row_cache);
    for (size_t i = 0; i < row->token_count; i++)
        take_token(&in, learner->fields, &row->tokens[i]);

    dn_scale(learner->scaler->centre, learner->scaler->factor, room.features, row->raw,
             row->scaled);
    memset(row->feature_cache, 0, room.feature_cache * sizeof(float));
    memset(row->field_cache, 0, room.field_cache * sizeof(float));
    row->compacted = true;
    return !in.failed;
}
