/* One item in the store: a waiting row, or a note about a key. */
#ifndef DN_ENTRY_H
#define DN_ENTRY_H

#include <math.h>
#include <stdbool.h>

#include "row/hash.h"

/* The binding turns ints and strs into keys of one size, so a long key costs no more to keep. */
typedef struct dn_key {
    uint64_t high, low;
} dn_key;

static inline uint64_t dn_key_hash(dn_key key) {
    return dn_hash_pair(key.high, key.low);
}

enum {
    DN_REPORTED = 1,    /* a label has come, and `outcome` holds it */
    DN_PASSED = 2,      /* its turn to be learned has come, whether or not it had a label then */
    DN_LEARNED = 4,     /* the learner has seen it */
    DN_REUSED = 8,      /* an earlier row had the same key */
    DN_SUPERSEDED = 16, /* a later entry has the key, so no label can reach this one */
    DN_EARLY = 32,      /* a note that holds a label whose row has not come */
    DN_REMOVED = 64,    /* a hole in its block */
};

/* A waiting row's data follows this header (see kept.h), and never changes. A note has none. */
typedef struct dn_store_entry {
    dn_key key;
    uint64_t number;      /* the count of rows seen, with this one */
    double time;          /* as the caller gave it, or NaN */
    double arrival;       /* the time from which its age counts; see clock.h */
    double outcome;       /* a class number or a target */
    float weight;         /* of the label */
    float reported_after; /* the label's time less `time`, or NaN */
    uint32_t fingerprint; /* a hash of the row's values */
    uint32_t size;        /* in bytes, with the row's data */
    uint32_t offset;      /* from the start of its block */
    uint8_t queue;        /* see waiting.h */
    uint8_t halvings;     /* it had a chance of 2^-halvings to be kept this long */
    uint8_t delay_bin;    /* of its report, or 0 for none; see delays.h */
    uint8_t flags;
} dn_store_entry;

/* How many rows this one stands for in the sample. */
static inline float dn_entry_multiplicity(const dn_store_entry *entry) {
    return (float)((uint32_t)1 << entry->halvings);
}

#endif
