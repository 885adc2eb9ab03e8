/* All memory of the core. Give each array an allocation of its own, so that AddressSanitizer sees
 * both of its edges. */
#ifndef DN_MEMORY_H
#define DN_MEMORY_H

#include <stddef.h>
#include <stdint.h>

/* Floats in the widest vector. Arrays are padded to it whichever instruction set is active, so
 * that an object outlives a change of instruction set. */
#define DN_MAX_LANES 16

/* No single array may be larger. */
#define DN_MAX_ARRAY_BYTES ((size_t)1 << 31)

/* Zeroed and aligned to 64 bytes. NULL only on failure or past the limit, never for a count of 0.
 */
void *dn_alloc(size_t count, size_t size);
/* The same but not zeroed, so the system need not back a large array until it is written. */
void *dn_alloc_unset(size_t count, size_t size);
void dn_free(void *memory);

/* Zeroed pages straight from the system, which gets them back when they are freed. */
void *dn_alloc_pages(size_t bytes);
void dn_free_pages(void *memory, size_t bytes);

#define DN_ALLOC(type, count) ((type *)dn_alloc((count), sizeof(type)))

enum { DN_CACHE_LINE = 64 };

/* Starts to load memory into the cache. It need not all exist. */
static inline void dn_prefetch(const void *memory, size_t bytes) {
    for (size_t at = 0; at < bytes; at += DN_CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)memory + at));
    __asm__ volatile(""); /* or GCC drops calls of a function that only prefetches */
}

static inline size_t dn_padded(size_t count) {
    return (count + DN_MAX_LANES - 1) / DN_MAX_LANES * DN_MAX_LANES;
}

static inline size_t dn_min(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t dn_max(size_t a, size_t b) {
    return a > b ? a : b;
}

#endif
