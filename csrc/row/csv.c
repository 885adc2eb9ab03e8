#include "row/csv.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "features/calendar.h"

enum { MOST_DIGITS = 19, MOST_PROBES = 64 };

static const uint64_t EXACT_IN_DOUBLE = (uint64_t)1 << 53;

typedef struct span {
    const char *at, *end;
} span;

typedef char bytes16 __attribute__((vector_size(16)));

/* Gives a bit for each of 64 bytes that is `one` or `other`, on a little-endian processor. */
static inline uint64_t places_of(const char *text, char one, char other) {
    const uint64_t bits = 0x8040201008040201u, sum_of_bytes = 0x0101010101010101u;
    uint64_t places = 0, halves[2];
    for (int i = 0; i < 64; i += 16) {
        bytes16 letters;
        memcpy(&letters, text + i, 16);
        letters = (bytes16)((letters == one) | (letters == other));
        memcpy(halves, &letters, 16);
        places |= ((halves[0] & bits) * sum_of_bytes >> 56) << i;
        places |= ((halves[1] & bits) * sum_of_bytes >> 56) << (i + 8);
    }
    return places;
}

bool dn_csv_split(dn_csv *csv) {
    const char *text = csv->text, separator = csv->separator;
    const bool has_quotes = memchr(text, '"', csv->length);
    uint32_t *starts = csv->starts;
    uint64_t quoted = 0;
    size_t count = 1, expected = csv->rows * csv->width + 1;
    starts[0] = 0;
    for (size_t at = 0; at < csv->length && count <= expected; at += 64) {
        uint64_t ends = places_of(text + at, separator, '\n');
        if (has_quotes) { /* a byte is quoted when an odd number of quotes come before it */
            quoted = places_of(text + at, '"', '"') ^ (quoted >> 63);
            for (int shift = 1; shift < 64; shift *= 2)
                quoted ^= quoted << shift;
        }
        for (ends &= ~quoted; ends; ends &= ends - 1)
            starts[count++] = (uint32_t)at + (uint32_t)__builtin_ctzll(ends) + 1;
    }
    if (count != expected) return false;
    for (size_t field = 0; field + 1 < count; field += csv->width) {
        const char *at = text + starts[field];
        while (*at == separator || *at == ' ' || *at == '\t' || *at == '"')
            at++;
        if (*at == '\n' || text[starts[field + csv->width] - 1] != '\n') return false;
    }
    return true;
}

static inline span field_at(const dn_csv *csv, size_t row, size_t column) {
    const uint32_t *starts = csv->starts + row * csv->width + column;
    return (span){csv->text + starts[0], csv->text + starts[1] - 1};
}

static inline span unquoted(span field) {
    bool has_quotes = field.end - field.at > 1 && *field.at == '"' && field.end[-1] == '"';
    return (span){field.at + has_quotes, field.end - has_quotes};
}

/* Only the commonest spellings. A column with another is left to Python. */
static bool is_gap(span field) {
    static const char *const GAPS[] = {"", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null"};
    size_t length = (size_t)(field.end - field.at);
    for (size_t i = 0; i < sizeof(GAPS) / sizeof(*GAPS); i++)
        if (strlen(GAPS[i]) == length && !memcmp(GAPS[i], field.at, length)) return true;
    return false;
}

static inline bool take(span *field, char letter) {
    bool is_next = field->at < field->end && *field->at == letter;
    field->at += is_next;
    return is_next;
}

/* Appends the next digits to `value`, which may wrap around, and gives their count. */
static inline int take_digits(span *field, uint64_t *value) {
    const char *first = field->at;
    for (; field->at < field->end && (unsigned char)(*field->at - '0') < 10; field->at++)
        *value = *value * 10 + (uint64_t)(*field->at - '0');
    return (int)(field->at - first);
}

bool dn_csv_integers(const dn_csv *csv, size_t column, int64_t *values) {
    for (size_t row = 0; row < csv->rows; row++) {
        span field = unquoted(field_at(csv, row, column));
        bool is_negative = take(&field, '-'), starts_with_0 = *field.at == '0';
        uint64_t value = 0;
        int digits = take_digits(&field, &value);
        if (!digits || digits > (starts_with_0 ? 1 : MOST_DIGITS)) return false;
        if (field.at != field.end || value > INT64_MAX) return false;
        values[row] = is_negative ? -(int64_t)value : (int64_t)value;
    }
    return true;
}

/* Gives digits times a power of ten, correctly rounded. */
static inline double scaled(uint64_t digits, int exponent) {
    static const double TENS[] = {1,    1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                  1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (digits < EXACT_IN_DOUBLE && abs(exponent) <= 22) /* both operands are exact */
        return exponent < 0 ? (double)digits / TENS[-exponent] : (double)digits * TENS[exponent];
    char text[40]; /* without a decimal mark, so that the locale does not matter */
    snprintf(text, sizeof(text), "%llue%d", (unsigned long long)digits, exponent);
    return strtod(text, NULL);
}

/* Gives NaN for anything but a plain number. */
static inline double number_in(span field, char decimal) {
    bool is_negative = take(&field, '-'), starts_with_0 = *field.at == '0';
    uint64_t digits = 0, power = 0;
    int whole = take_digits(&field, &digits), zeros = 0, fraction = 0, exponent = 0;
    if (!whole || (starts_with_0 && whole > 1)) return NAN;
    if (take(&field, decimal)) {
        while (starts_with_0 && take(&field, '0'))
            zeros++;
        fraction = take_digits(&field, &digits);
    }
    bool has_exponent = take(&field, 'e') || take(&field, 'E');
    if (has_exponent) {
        int sign = take(&field, '-') ? -1 : (take(&field, '+'), 1);
        int count = take_digits(&field, &power);
        if (!count || count > 3) return NAN;
        exponent = sign * (int)power;
    }
    if (field.at != field.end || whole - starts_with_0 + fraction > MOST_DIGITS) return NAN;
    double value = scaled(digits, exponent - zeros - fraction);
    if (isinf(value) || (!has_exponent && value >= (double)EXACT_IN_DOUBLE)) return NAN;
    return is_negative ? -value : value;
}

bool dn_csv_numbers(const dn_csv *csv, size_t column, double *values) {
    size_t gaps = 0;
    for (size_t row = 0; row < csv->rows; row++) {
        span field = unquoted(field_at(csv, row, column));
        values[row] = number_in(field, csv->decimal);
        if (isnan(values[row]) && (gaps++, !is_gap(field))) return false;
    }
    return gaps < csv->rows;
}

/* Takes two digits below `limit`, or gives -1. */
static inline int take_pair(span *field, int limit) {
    uint64_t value = 0;
    return take_digits(field, &value) == 2 && value < (uint64_t)limit ? (int)value : -1;
}

/* Takes "HH:MM" as seconds, or gives -1. */
static inline int take_clock(span *field) {
    int hours = take_pair(field, 24), minutes = take(field, ':') ? take_pair(field, 60) : -1;
    return hours < 0 || minutes < 0 ? -1 : 3600 * hours + 60 * minutes;
}

/* Gives NaN for anything but a date, with or without a time of day. */
static inline double time_in(span field, double *offset) {
    static const int LAST_DAYS[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    uint64_t year = 0, micros = 0;
    *offset = NAN;
    if (take_digits(&field, &year) != 4 || !year || !take(&field, '-')) return NAN;
    int month = take_pair(&field, 13), day = take(&field, '-') ? take_pair(&field, 32) : -1;
    bool has_leap_day = month == 2 && year % 4 == 0 && (year % 100 || year % 400 == 0);
    if (month < 1 || day < 1 || day > LAST_DAYS[month - 1] + has_leap_day) return NAN;
    int64_t seconds = 86400 * dn_days_since_1970((int)year, month, day);
    if (take(&field, 'T') || take(&field, ' ')) {
        int clock = take_clock(&field), second = 0, places = 6, zone = 0;
        if (take(&field, ':') && (second = take_pair(&field, 60)) >= 0 && take(&field, '.'))
            places = take_digits(&field, &micros);
        bool is_behind = take(&field, '-'), has_offset = is_behind || take(&field, '+');
        if (has_offset) zone = take_clock(&field);
        if (clock < 0 || second < 0 || zone < 0 || !places || places > 9) return NAN;
        for (; places < 9; places++)
            micros *= 10;
        micros /= 1000;
        zone = is_behind ? -zone : zone;
        if (has_offset || take(&field, 'Z')) *offset = zone;
        seconds += clock + second - zone;
    }
    return field.at == field.end ? (double)(seconds * 1000000 + (int64_t)micros) / 1e6 : NAN;
}

bool dn_csv_times(const dn_csv *csv, size_t column, double *seconds, double *offsets) {
    size_t gaps = 0, zoned = 0;
    for (size_t row = 0; row < csv->rows; row++) {
        span field = unquoted(field_at(csv, row, column));
        seconds[row] = time_in(field, &offsets[row]);
        if (isnan(seconds[row]) && (gaps++, !is_gap(field))) return false;
        zoned += !isnan(offsets[row]);
    }
    return gaps < csv->rows && (!zoned || zoned + gaps == csv->rows);
}

/* Gives up to 8 bytes of a field, and zeros after its end. */
static inline uint64_t word_at(const char *at, const char *end) {
    static const unsigned char MASKS[16] = {255, 255, 255, 255, 255, 255, 255, 255};
    uint64_t word, mask;
    memcpy(&word, at, 8);
    memcpy(&mask, MASKS + (end - at < 8 ? 8 - (end - at) : 0), 8);
    return word & mask;
}

static inline uint64_t hash_of(span field) {
    uint64_t hash = 0;
    for (; field.at < field.end; field.at += 8)
        hash = ((hash >> 32) ^ hash ^ word_at(field.at, field.end)) * 0x9e3779b97f4a7c15u;
    return (hash ^ hash >> 32) * 0x9e3779b97f4a7c15u >> 32;
}

static inline bool are_equal(span one, span other) {
    if (one.end - one.at != other.end - other.at) return false;
    uint64_t difference = 0;
    for (; one.at < one.end; one.at += 8, other.at += 8)
        difference |= word_at(one.at, one.end) ^ word_at(other.at, other.end);
    return !difference;
}

size_t dn_csv_codes(const dn_csv *csv, size_t column, int32_t *codes, int32_t *first_rows,
                    int32_t *slots, size_t mask) {
    int32_t count = 0;
    for (size_t row = 0; row < csv->rows; row++) {
        span field = field_at(csv, row, column);
        size_t slot = hash_of(field) & mask;
        int32_t code = -1;
        /* After too many collisions a field gets a second code, which costs only space. */
        for (int probe = 0; slots[slot] && code < 0 && probe < MOST_PROBES; probe++) {
            span known = field_at(csv, (size_t)first_rows[slots[slot] - 1], column);
            if (are_equal(known, field)) code = slots[slot] - 1;
            slot = (slot + 1) & mask;
        }
        if (code < 0) {
            first_rows[code = count++] = (int32_t)row;
            slots[slot] = count;
        }
        codes[row] = code;
    }
    return (size_t)count;
}
