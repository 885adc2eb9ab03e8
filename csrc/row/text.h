/* From a text to its words, or to the number that it spells.
 *
 * The binding normalises and case-folds all but ASCII, by Python's tables. Where words end is fixed
 * here, so that a saved model finds the same ones under every version of Python. */
#ifndef DN_TEXT_H
#define DN_TEXT_H

#include "row/record.h"

/* A longer text is read up to here. Marks and repeats count. */
enum { DN_MAX_WORDS = 20000 };

/* Texts are as in dn_hash_text. */

/* Room for this many hashes is enough for dn_text_words. */
static inline size_t dn_text_room(size_t length) {
    return (2 * length < DN_MAX_WORDS ? 2 * length : DN_MAX_WORDS) + 4;
}

/* Whether a text of one byte a character has only ASCII letters and digits. Most texts are such
 * short codes, which this tells at a fraction of the cost of splitting. */
static inline bool dn_is_one_word(const uint8_t *text, size_t length) {
    for (size_t i = 0; i < length; i++)
        if ((uint8_t)((text[i] | 32) - 'a') >= 26 && (uint8_t)(text[i] - '0') >= 10) return false;
    return true;
}

/* Writes the hashes of the distinct words and gives their count, or 0 if there is only one. */
size_t dn_text_words(const void *text, size_t length, int width, uint64_t *words);

typedef enum dn_spelling {
    DN_NO_NUMBER,
    DN_DIGITS,      /* "17", "-17" */
    DN_ZERO_PADDED, /* "007" */
    DN_DECIMAL,     /* "17.0", "3.5", "1e-05" */
    DN_LIKE_CODE,   /* "3.10", "12e3": a float would be written otherwise, and a code might not */
} dn_spelling;

/* How a text of one byte a character, which ends with a 0 byte, spells a number. */
dn_spelling dn_text_spelling(const char *text, size_t length);

#endif
