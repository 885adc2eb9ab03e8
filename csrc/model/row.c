#include "model/row.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "features/scaler.h"

dn_status dn_row_create(dn_row *row, dn_row_shape shape) {
    dn_row made = {.time = NAN,
                   .raw = DN_ALLOC(double, dn_padded(shape.features)),
                   .scaled = DN_ALLOC(float, dn_padded(shape.features)),
                   .feature_cache = DN_ALLOC(float, dn_padded(shape.feature_cache)),
                   .class_cache = DN_ALLOC(float, dn_padded(shape.class_cache)),
                   .field_cache = DN_ALLOC(float, dn_padded(shape.field_cache)),
                   .row_cache = DN_ALLOC(float, dn_padded(shape.row_cache))};
    if (!made.raw || !made.scaled || !made.feature_cache || !made.class_cache ||
        !made.field_cache || !made.row_cache) {
        dn_row_release(&made);
        return DN_NO_MEMORY;
    }
    *row = made;
    return DN_OK;
}

void dn_row_release(dn_row *row) {
    dn_free(row->raw);
    dn_free(row->scaled);
    dn_free(row->feature_cache);
    dn_free(row->class_cache);
    dn_free(row->field_cache);
    dn_free(row->row_cache);
}

size_t dn_row_bytes(dn_row_shape shape, size_t tokens) {
    size_t caches = shape.feature_cache + shape.class_cache + shape.field_cache + shape.row_cache;
    return tokens * sizeof(dn_token) + shape.features * sizeof(double) +
           (shape.features + caches) * sizeof(float);
}

dn_row dn_row_packed(void *memory, dn_row_shape shape, size_t tokens) {
    dn_row row = {.tokens = memory, .token_count = tokens};
    row.raw = (double *)(row.tokens + tokens);
    row.scaled = (float *)(row.raw + shape.features);
    row.feature_cache = row.scaled + shape.features;
    row.class_cache = row.feature_cache + shape.feature_cache;
    row.field_cache = row.class_cache + shape.class_cache;
    row.row_cache = row.field_cache + shape.field_cache;
    return row;
}

static void copy_floats(const float *from, size_t from_count, size_t to_count, float *to) {
    memcpy(to, from, from_count * sizeof *to);
    if (to_count > from_count) memset(to + from_count, 0, (to_count - from_count) * sizeof *to);
}

void dn_row_copy(const dn_row *from, dn_row_shape from_shape, dn_row_shape to_shape, dn_row *to) {
    memcpy(to->raw, from->raw, from_shape.features * sizeof *to->raw);
    for (size_t i = from_shape.features; i < to_shape.features; i++)
        to->raw[i] = NAN;
    copy_floats(from->scaled, from_shape.features, to_shape.features, to->scaled);
    copy_floats(from->feature_cache, from_shape.feature_cache, to_shape.feature_cache,
                to->feature_cache);
    copy_floats(from->class_cache, from_shape.class_cache, to_shape.class_cache, to->class_cache);
    copy_floats(from->field_cache, from_shape.field_cache, to_shape.field_cache, to->field_cache);
    copy_floats(from->row_cache, from_shape.row_cache, to_shape.row_cache, to->row_cache);
    to->time = from->time;
}

void dn_row_serialise(dn_row *row, dn_row_shape shape, size_t fields, dn_state *state) {
    dn_state_reals(state, "raw", row->raw, shape.features);
    dn_state_floats(state, "scaled", row->scaled, shape.features);
    for (size_t i = 0; i < shape.features; i++)
        dn_state_require(state, !(fabs(row->raw[i]) > DN_RAW_LIMIT) &&
                                    fabsf(row->scaled[i]) <= DN_SCALED_LIMIT);
    dn_state_floats(state, "feature_cache", row->feature_cache, shape.feature_cache);
    dn_state_floats(state, "class_cache", row->class_cache, shape.class_cache);
    dn_state_floats(state, "field_cache", row->field_cache, shape.field_cache);
    dn_state_floats(state, "row_cache", row->row_cache, shape.row_cache);

    dn_state_bytes(state, "tokens", row->tokens, row->token_count * sizeof *row->tokens);
    for (const dn_token *token = row->tokens; token < row->tokens + row->token_count; token++)
        dn_state_require(state, dn_token_is_valid(token, fields));
}

bool dn_token_is_valid(const dn_token *token, size_t fields) {
    return fields && (token->field < fields || token->field == DN_NO_FIELD) &&
           token->kind < DN_TOKEN_KINDS && fabsf(token->value) <= DN_TOKEN_LIMIT;
}
