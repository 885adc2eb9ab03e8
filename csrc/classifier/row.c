#include "classifier/row.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "scaler/scaler.h"

dn_status dn_row_create(dn_row *row, dn_row_shape shape) {
    dn_row made = {.raw = DN_ALLOC(double, dn_padded(shape.features)),
                   .scaled = DN_ALLOC(float, dn_padded(shape.features)),
                   .feature_notes = DN_ALLOC(float, dn_padded(shape.feature_notes)),
                   .class_notes = DN_ALLOC(float, dn_padded(shape.class_notes)),
                   .row_notes = DN_ALLOC(float, dn_padded(shape.row_notes))};
    if (!made.raw || !made.scaled || !made.feature_notes || !made.class_notes || !made.row_notes) {
        dn_row_release(&made);
        return DN_NO_MEMORY;
    }
    *row = made;
    return DN_OK;
}

void dn_row_release(dn_row *row) {
    dn_free(row->raw);
    dn_free(row->scaled);
    dn_free(row->feature_notes);
    dn_free(row->class_notes);
    dn_free(row->row_notes);
}

size_t dn_row_bytes(dn_row_shape shape) {
    size_t floats = shape.features + shape.feature_notes + shape.class_notes + shape.row_notes;
    return shape.features * sizeof(double) + floats * sizeof(float);
}

dn_row dn_row_packed(void *memory, dn_row_shape shape) {
    dn_row row = {.raw = memory};
    row.scaled = (float *)(row.raw + shape.features);
    row.feature_notes = row.scaled + shape.features;
    row.class_notes = row.feature_notes + shape.feature_notes;
    row.row_notes = row.class_notes + shape.class_notes;
    return row;
}

static void copy_floats(const float *from, size_t from_count, size_t to_count, float *to) {
    memcpy(to, from, from_count * sizeof *to);
    memset(to + from_count, 0, (to_count - from_count) * sizeof *to);
}

void dn_row_copy(const dn_row *from, dn_row_shape from_shape, dn_row_shape to_shape, dn_row *to) {
    memcpy(to->raw, from->raw, from_shape.features * sizeof *to->raw);
    for (size_t i = from_shape.features; i < to_shape.features; i++)
        to->raw[i] = NAN;
    copy_floats(from->scaled, from_shape.features, to_shape.features, to->scaled);
    copy_floats(from->feature_notes, from_shape.feature_notes, to_shape.feature_notes,
                to->feature_notes);
    copy_floats(from->class_notes, from_shape.class_notes, to_shape.class_notes, to->class_notes);
    copy_floats(from->row_notes, from_shape.row_notes, to_shape.row_notes, to->row_notes);
}

void dn_row_archive(dn_row *row, dn_row_shape shape, dn_archive *archive) {
    dn_archive_bytes(archive, row->raw, shape.features * sizeof *row->raw);
    dn_archive_floats(archive, row->scaled, shape.features);
    for (size_t i = 0; archive->loading && i < shape.features; i++)
        dn_archive_require(archive, !(fabs(row->raw[i]) > DN_RAW_LIMIT) &&
                                        fabsf(row->scaled[i]) <= DN_SCALED_LIMIT);
    dn_archive_floats(archive, row->feature_notes, shape.feature_notes);
    dn_archive_floats(archive, row->class_notes, shape.class_notes);
    dn_archive_floats(archive, row->row_notes, shape.row_notes);
}
