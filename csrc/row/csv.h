/* Splitting a block of regular CSV lines into typed columns. A block with anything unusual is
 * turned down, and Python's csv module reads it instead. */
#ifndef DN_CSV_H
#define DN_CSV_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct dn_csv {
    const char *text; /* `rows` lines that each end in a newline, then 64 bytes of zeros */
    size_t length, rows, width;
    char separator, decimal;
    uint32_t
        *starts; /* room for rows * width + 65; field i is text[starts[i], starts[i + 1] - 1) */
} dn_csv;

/* Fills `starts`. Gives false unless each line has `width` fields, and is not blank. */
bool dn_csv_split(dn_csv *csv);

/* Each of these parses one column into an array of `rows`, and gives false if a field is of another
 * kind. A gap becomes NaN. Digits that may be an id, such as "007", are never a number. */
bool dn_csv_integers(const dn_csv *csv, size_t column, int64_t *values);
bool dn_csv_numbers(const dn_csv *csv, size_t column, double *values);
/* ISO 8601 as seconds since 1970. `offsets` gets each one's zone in seconds, or NaN for none. */
bool dn_csv_times(const dn_csv *csv, size_t column, double *seconds, double *offsets);

/* Numbers a column's different fields, writes the first row of each, and gives their count.
 * `slots` is a zeroed hash table of mask + 1 entries, a power of two above twice the rows. */
size_t dn_csv_codes(const dn_csv *csv, size_t column, int32_t *codes, int32_t *first_rows,
                    int32_t *slots, size_t mask);

#endif
