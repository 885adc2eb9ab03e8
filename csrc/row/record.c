#include "row/record.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

void dn_record_buffer_release(dn_record_buffer *buffer) {
    if (buffer->cells != buffer->first_cells) dn_free(buffer->cells);
    if (buffer->parts != buffer->first_parts) dn_free(buffer->parts);
}

/* Gives the array, moved if it had to grow, or NULL. */
static void *with_room(void *items, const void *first_items, size_t size, size_t count, size_t more,
                       size_t *capacity) {
    if (count + more <= *capacity) return items;
    size_t larger = dn_max(count + more, 2 * *capacity);
    void *moved = dn_alloc(larger, size);
    if (!moved) return NULL;
    memcpy(moved, items, count * size);
    if (items != first_items) dn_free(items);
    *capacity = larger;
    return moved;
}

dn_status dn_record_buffer_reserve(dn_record_buffer *buffer, size_t cells, size_t parts) {
    void *moved = with_room(buffer->cells, buffer->first_cells, sizeof(dn_cell), buffer->cell_count,
                            cells, &buffer->cell_capacity);
    if (!moved) return DN_NO_MEMORY;
    buffer->cells = moved;
    moved = with_room(buffer->parts, buffer->first_parts, sizeof(uint64_t), buffer->part_count,
                      parts, &buffer->part_capacity);
    if (!moved) return DN_NO_MEMORY;
    buffer->parts = moved;
    return DN_OK;
}

static int compare(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

size_t dn_sort_distinct(uint64_t *hashes, size_t count) {
    qsort(hashes, count, sizeof *hashes, compare);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!kept || hashes[i] != hashes[kept - 1]) hashes[kept++] = hashes[i];
    return kept;
}
