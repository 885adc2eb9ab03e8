/* From a text to its words.
 *
 * The rules are fixed here rather than taken from Unicode's tables, which differ between Python
 * versions: a saved model must find the same words everywhere. */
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

/* Writes the hashes of the distinct words and gives their count, or 0 if there is only one. */
size_t dn_text_words(const void *text, size_t length, int width, uint64_t *words);

/* DN_CELL_DIGITS or DN_CELL_FRACTION if an ASCII text spells a number, and else 0. */
unsigned dn_text_spelling(const char *text, size_t length);

#endif
