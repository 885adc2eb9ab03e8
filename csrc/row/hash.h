/* Hashes of names and values. Saved models hold them, so none of these may ever change. */
#ifndef DN_HASH_H
#define DN_HASH_H

#include <string.h>

#include "base/random.h"

#define DN_HASH_MULTIPLIER 0x9E3779B97F4A7C15u

/* The order of the two matters. */
static inline uint64_t dn_hash_pair(uint64_t first, uint64_t second) {
    return dn_scramble(first * DN_HASH_MULTIPLIER + second);
}

/* A text of `length` code points of `width` bytes each, where that is the least width that fits. */
static inline uint64_t dn_hash_text(const void *text, size_t length, int width) {
    const unsigned char *bytes = text;
    size_t size = length * (size_t)width;
    uint64_t hash = (size * 8 + (uint64_t)width) * DN_HASH_MULTIPLIER, last = 0;
    if (size >= 8) {
        for (size_t i = 0; i + 8 < size; i += 8) {
            memcpy(&last, bytes + i, 8);
            hash = dn_scramble(hash ^ last);
        }
        memcpy(&last, bytes + size - 8, 8);
    } else if (size >= 4) {
        uint32_t low, high;
        memcpy(&low, bytes, 4);
        memcpy(&high, bytes + size - 4, 4);
        last = (uint64_t)high << 32 | low;
    } else if (size) {
        last = (uint64_t)bytes[0] << 16 | (uint64_t)bytes[size / 2] << 8 | bytes[size - 1];
    } else {
        last = (uint64_t)1 << 63; /* or the name "" would have the hash of the name 0 */
    }
    return dn_scramble(hash ^ last);
}

/* A whole number as a value: the hash of its decimal spelling, so that 17 and "17" are one id. */
static inline uint64_t dn_hash_decimal(int64_t number) {
    if (number >= 0 && number < 100000000) {
        /* Spelled in a register: reading bytes back just after they were stored is slow. */
        uint64_t spelling = 0;
        size_t length = 0;
        for (uint32_t rest = (uint32_t)number; rest || !length; rest /= 10, length++)
            spelling = spelling << 8 | ('0' + rest % 10);
        return dn_hash_text(&spelling, length, 1);
    }
    char digits[20], *end = digits + sizeof digits, *start = end;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do {
        *--start = (char)('0' + rest % 10);
    } while (rest /= 10);
    if (number < 0) *--start = '-';
    return dn_hash_text(start, (size_t)(end - start), 1);
}

/* A whole number as a feature's name. */
static inline uint64_t dn_hash_index(uint64_t index) {
    return dn_hash_pair(1, index);
}

#endif
