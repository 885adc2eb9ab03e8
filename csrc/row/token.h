/* The sparse part of a row. */
#ifndef DN_TOKEN_H
#define DN_TOKEN_H

#include "row/hash.h"

/* The first features that give tokens are numbered, so that a learner can keep something for each.
 * The rest share DN_NO_FIELD. */
enum { DN_MAX_FIELDS = 64, DN_NO_FIELD = UINT16_MAX };

typedef enum dn_token_kind {
    DN_TOKEN_CATEGORY, /* a whole str, or a number that is an id; one per feature */
    DN_TOKEN_WORD,     /* a part of a str that has several */
    DN_TOKEN_TAG,      /* a member of a list or set */
    DN_TOKEN_CALENDAR, /* a part of a time stamp, such as its hour */
    DN_TOKEN_NUMBER,   /* a number without a dense column, such as a word's count */
    DN_TOKEN_KINDS,
} dn_token_kind;

/* No token's value is of greater magnitude. */
#define DN_TOKEN_LIMIT 128.0f

typedef struct dn_token {
    uint64_t hash; /* of the feature's name and the value; every bit is well mixed */
    float value;   /* 1, but for a number, whose tails are compressed */
    uint16_t field;
    uint16_t kind;
} dn_token;

static inline uint64_t dn_token_hash(uint64_t name, dn_token_kind kind, uint64_t value) {
    return dn_hash_pair(name + kind, value);
}

/* The hash of the token that has the same value under another feature's name. The first three
 * lines undo dn_scramble. */
static inline uint64_t dn_token_renamed(uint64_t hash, uint64_t name, uint64_t new_name) {
    hash = (hash ^ hash >> 31 ^ hash >> 62) * 0x319642B2D24D8EC3u;
    hash = (hash ^ hash >> 27 ^ hash >> 54) * 0x96DE1B173F119089u;
    hash = hash ^ hash >> 30 ^ hash >> 60;
    return dn_hash_pair(new_name - name, hash);
}

#endif
