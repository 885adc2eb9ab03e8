#include "row/text.h"

#include "row/hash.h"

typedef enum character_class {
    SPACE,
    SEPARATOR, /* punctuation, which counts as a word only among others */
    LETTER,
    DIGIT,
    SYMBOL,   /* a word by itself: a currency or an emoji */
    UNSPACED, /* of a script without spaces, where each character and each pair is a word */
} character_class;

static const struct {
    uint32_t first, last;
    character_class class;
} RANGES[] = {
    {0x80, 0xA0, SPACE},         {0xA1, 0xA1, SEPARATOR},     {0xA2, 0xA5, SYMBOL},
    {0xA6, 0xBF, SEPARATOR},     {0xD7, 0xD7, SEPARATOR},     {0xF7, 0xF7, SEPARATOR},
    {0x55A, 0x55F, SEPARATOR},   {0x589, 0x58A, SEPARATOR},   {0x5BE, 0x5BE, SEPARATOR},
    {0x60C, 0x60D, SEPARATOR},   {0x61B, 0x61F, SEPARATOR},   {0x6D4, 0x6D4, SEPARATOR},
    {0x964, 0x965, SEPARATOR},   {0xE00, 0xEFF, UNSPACED},    {0xF04, 0xF14, SEPARATOR},
    {0x1000, 0x109F, UNSPACED},  {0x1360, 0x1368, SEPARATOR}, {0x1780, 0x17FF, UNSPACED},
    {0x2000, 0x200B, SPACE},     {0x200E, 0x206F, SEPARATOR}, {0x20A0, 0x20CF, SYMBOL},
    {0x2190, 0x2BFF, SYMBOL},    {0x3000, 0x3000, SPACE},     {0x3001, 0x3004, SEPARATOR},
    {0x3005, 0x3007, UNSPACED},  {0x3008, 0x303F, SEPARATOR}, {0x3040, 0x30FF, UNSPACED},
    {0x3400, 0x9FFF, UNSPACED},  {0xF900, 0xFAFF, UNSPACED},  {0xFE00, 0xFE6F, SEPARATOR},
    {0xFEFF, 0xFEFF, SEPARATOR}, {0x1F000, 0x1FAFF, SYMBOL},  {0x20000, 0x3FFFF, UNSPACED},
};

static inline character_class class_of(uint32_t c) {
    if (c - 'a' < 26) return LETTER;
    if (c - '0' < 10) return DIGIT;
    if (c < 0x80) return c <= ' ' ? SPACE : SEPARATOR;
    for (size_t i = 0; i < sizeof RANGES / sizeof *RANGES && c >= RANGES[i].first; i++)
        if (c <= RANGES[i].last) return RANGES[i].class;
    return LETTER;
}

static inline uint64_t extended(uint64_t word, uint32_t c) {
    word = (word + c + 1) * DN_HASH_MULTIPLIER;
    return word ^ word >> 29;
}

/* Keeps the first of equal words. A few are compared through a bit set, and many are sorted. */
static size_t distinct(uint64_t *words, size_t count) {
    if (count > 256) return dn_sort_distinct(words, count);
    uint64_t met[16] = {0};
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t word = words[i], bit = (uint64_t)1 << (word >> 58), *bits = &met[word >> 54 & 15];
        size_t twin = *bits & bit ? 0 : kept;
        while (twin < kept && words[twin] != word)
            twin++;
        *bits |= bit;
        if (twin == kept) words[kept++] = word;
    }
    return kept;
}

/* Always inlined, so that each width gets a loop of its own. */
static inline __attribute__((always_inline)) size_t split(const void *text, size_t length,
                                                          int width, uint64_t *words) {
    size_t count = 0, parts = 0, letters = 0, digits = 0;
    uint64_t word = 0, last_unspaced = 0;
    for (size_t i = 0; i <= length && count < DN_MAX_WORDS; i++) {
        uint32_t c = i == length  ? ' '
                     : width == 1 ? ((const uint8_t *)text)[i]
                     : width == 2 ? ((const uint16_t *)text)[i]
                                  : ((const uint32_t *)text)[i];
        c += c - 'A' < 26 ? 32 : 0;
        character_class class = class_of(c);
        if (class == LETTER || class == DIGIT) {
            word = extended(word, c);
            letters += class == LETTER;
            digits += class == DIGIT;
            last_unspaced = 0;
            continue;
        }
        if (letters + digits) {
            words[count++] = word;
            /* Long numbers seldom repeat, but their lengths do: a year, a phone number. */
            if (digits) words[count++] = dn_scramble(digits < 12 ? digits : 12);
            parts++;
            word = letters = digits = 0;
        }
        if (class != SPACE) {
            words[count++] = extended(0, c);
            if (class == UNSPACED && last_unspaced) words[count++] = extended(last_unspaced, c);
            parts += class != SEPARATOR;
        }
        last_unspaced = class == UNSPACED ? extended(0, c) : 0;
    }
    return parts > 1 ? distinct(words, count) : 0;
}

size_t dn_text_words(const void *text, size_t length, int width, uint64_t *words) {
    if (width == 1) return dn_is_one_word(text, length) ? 0 : split(text, length, 1, words);
    return width == 2 ? split(text, length, 2, words) : split(text, length, 4, words);
}

static inline const char *past_digits(const char *at) {
    while (*at >= '0' && *at <= '9')
        at++;
    return at;
}

dn_spelling dn_text_spelling(const char *text, size_t length) {
    const char *first = text + (*text == '-' || *text == '+'), *end = text + length;
    const char *point = past_digits(first);
    if (point == end && point > first)
        return *first == '0' && end - first > 1 ? DN_ZERO_PADDED : DN_DIGITS;
    const char *last = *point == '.' ? past_digits(point + 1) : point;
    if (last - first == (*point == '.')) return DN_NO_NUMBER; /* it has no digit */
    if (last == end) {
        while (*--last == '0') {
        }
        return last == point || last == end - 1 ? DN_DECIMAL : DN_LIKE_CODE;
    }
    if ((*last | 32) != 'e') return DN_NO_NUMBER;
    const bool has_sign = last[1] == '-' || last[1] == '+';
    const char *exponent = last + 1 + has_sign;
    if (exponent == end || past_digits(exponent) != end) return DN_NO_NUMBER;
    return has_sign || *point == '.' ? DN_DECIMAL : DN_LIKE_CODE;
}
