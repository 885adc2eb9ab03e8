/* Rows as the caller gave them, with names and text reduced to hashes.
 *
 * Making a record needs no model, so the binding runs users' code before it takes a lock. */
#ifndef DN_RECORD_H
#define DN_RECORD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

typedef enum dn_cell_kind {
    DN_CELL_MISSING,
    DN_CELL_NUMBER,
    DN_CELL_TIME,
    DN_CELL_TEXT,
    DN_CELL_TAGS,
} dn_cell_kind;

/* From here on, a double cannot tell neighbouring whole numbers apart. */
#define DN_EXACT_IN_FLOAT 0x1p53

/* A cell's flags. Where a value has two readings, the encoder chooses by its column. */
enum {
    DN_CELL_INDEXED = 1,    /* `name` is a whole number, not a hash */
    DN_CELL_FROM_STR = 2,   /* it was given as a str, whose hash is in `value` */
    DN_CELL_SPELLED = 4,    /* a number that as a category is its spelling, hashed in `value` */
    DN_CELL_ID = 8,         /* a number that is surely also an id, such as "007" */
    DN_CELL_GAP = 16,       /* a text that means a gap, such as "null" */
    DN_CELL_MAYBE_GAP = 32, /* a text that means a gap unless its column holds text, such as "NA" */
    DN_CELL_LONG = 64,      /* a text too long for an indicator column of its own */
    DN_CELL_TIME_INDEX = 128, /* a frame's time index, which is its row's last cell */
    /* A list of numbers may be tags or a vector, so it gives a cell of tags and then a cell for
     * each item. The first one's `value` is the hash of the name of item 0. */
    DN_CELL_TAGS_OR_VECTOR = 256,
    DN_CELL_LIKELY_VECTOR = 512,
};

/* One feature of one row. */
typedef struct dn_cell {
    uint64_t name;
    uint64_t value;             /* a text's hash; for a number see the flags */
    double number;              /* never NaN; for a time, seconds since 1970 */
    uint32_t first_part, parts; /* a text's words, or the tags */
    int32_t offset;             /* how many seconds a time's own clock is ahead of UTC */
    uint32_t item;              /* with DN_CELL_TAGS_OR_VECTOR, the distance back to the tags */
    uint16_t flags;
    uint8_t kind;
    uint8_t shared; /* which shared indicator column a text falls in */
} dn_cell;

typedef enum dn_record_kind {
    DN_RECORD_ARRAY,  /* matched by position */
    DN_RECORD_TABLE,  /* by name, in an order that counts; a missing value holds its place */
    DN_RECORD_DICT,   /* by name, in any order */
    DN_RECORD_SPARSE, /* by index; what is absent is 0 */
} dn_record_kind;

typedef struct dn_record {
    dn_record_kind kind;
    size_t count;
    const dn_cell *cells;
    const uint64_t *parts;
    size_t part_count; /* of this row's cells together */

    /* Instead of cells: plain numbers, and for a table their names' hashes. */
    const double *numbers;
    const uint64_t *names;
} dn_record;

/* Holds the cells and parts of one row or many. An ordinary row needs no allocation. */
typedef struct dn_record_buffer {
    dn_cell *cells;
    uint64_t *parts;
    size_t cell_count, cell_capacity, part_count, part_capacity;
    dn_cell first_cells[48];
    uint64_t first_parts[256];
} dn_record_buffer;

static inline void dn_record_buffer_init(dn_record_buffer *buffer) {
    buffer->cells = buffer->first_cells;
    buffer->parts = buffer->first_parts;
    buffer->cell_count = buffer->part_count = 0;
    buffer->cell_capacity = sizeof buffer->first_cells / sizeof *buffer->cells;
    buffer->part_capacity = sizeof buffer->first_parts / sizeof *buffer->parts;
}

void dn_record_buffer_release(dn_record_buffer *buffer);
/* Makes room for this many more. Cells and parts may move. */
dn_status dn_record_buffer_reserve(dn_record_buffer *buffer, size_t cells, size_t parts);

/* Sorts hashes and drops the repeats. Gives how many remain. */
size_t dn_sort_distinct(uint64_t *hashes, size_t count);

#endif
