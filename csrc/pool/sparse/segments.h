/* An array that grows by one item at a time, and whose items never move.
 *
 * It is made of segments, eight to each doubling of its size. So it starts small, a large one has
 * few segments, and at most an eighth of it is spare. A new segment is not touched until its items
 * are used, so no call pays for clearing it. */
#ifndef DN_SEGMENTS_H
#define DN_SEGMENTS_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/memory.h"

enum {
    DN_SEGMENT_OFFSET = 128, /* added to an index, so that the first segments hold 16 items */
    DN_MOST_SEGMENTS = 144,  /* which hold 33 million items */
    DN_PLACE_BITS = 24,
};

/* Zeroed and given a stride, it is empty. */
typedef struct dn_segments {
    size_t stride;      /* bytes from one item to the next */
    size_t count, room; /* in items */
    size_t segment_count;
    unsigned char *segments[1 + DN_MOST_SEGMENTS]; /* numbered from 1, after a NULL */
} dn_segments;

/* The logarithm of the size of the segment that holds an item. */
static inline unsigned dn_segment_bits(size_t index) {
    return (31 ^ (unsigned)__builtin_clz((uint32_t)index + DN_SEGMENT_OFFSET)) - 3;
}

static inline size_t dn_segment_of(size_t index) {
    const unsigned bits = dn_segment_bits(index);
    return 8 * bits + ((index + DN_SEGMENT_OFFSET) >> bits) - 39; /* the second term is 8 to 15 */
}

static inline size_t dn_place_in_segment(size_t index) {
    return (index + DN_SEGMENT_OFFSET) & (((size_t)1 << dn_segment_bits(index)) - 1);
}

static inline void *dn_segments_at(const dn_segments *array, size_t index) {
    return array->segments[dn_segment_of(index)] + dn_place_in_segment(index) * array->stride;
}

/* A link to an item is never 0, and is quicker to follow than its index: it holds the number of its
 * segment, and in the low bits its place there. */
static inline uint32_t dn_segments_link(size_t index) {
    return (uint32_t)(dn_segment_of(index) << DN_PLACE_BITS | dn_place_in_segment(index));
}

/* A link of 0 gives NULL. */
static inline void *dn_segments_follow(const dn_segments *array, uint32_t link) {
    return (void *)((uintptr_t)array->segments[link >> DN_PLACE_BITS] +
                    (link & ((1 << DN_PLACE_BITS) - 1)) * array->stride);
}

/* The room that the array needs to take one more item. */
static inline size_t dn_segments_next_room(const dn_segments *array) {
    return array->room +
           (array->count < array->room ? 0 : (size_t)1 << dn_segment_bits(array->room));
}

/* Makes room for one more item, if there is the memory. */
static inline bool dn_segments_reserve(dn_segments *array) {
    if (array->count < array->room) return true;
    if (array->segment_count == DN_MOST_SEGMENTS) return false;
    const size_t room = dn_segments_next_room(array);
    unsigned char *segment = dn_alloc_unset(room - array->room, array->stride);
    if (!segment) return false;
    array->segments[++array->segment_count] = segment;
    array->room = room;
    return true;
}

/* Adds a zeroed item, in room that was reserved. */
static inline void *dn_segments_append(dn_segments *array) {
    return memset(dn_segments_at(array, array->count++), 0, array->stride);
}

static inline void dn_segments_release(dn_segments *array) {
    for (size_t i = 1; i <= array->segment_count; i++)
        dn_free(array->segments[i]);
}

#endif
