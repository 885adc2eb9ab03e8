#include "row/encode.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "features/calendar.h"

/* A cell that gives tokens. Sorting these by name makes the tokens' order that of no dict. */
struct dn_token_source {
    uint64_t name;
    uint32_t cell;
    uint16_t field;
    bool categorical;
};

/* About 60 distinct whole numbers set this many of 64 bits. */
enum { MANY_DIGIT_BITS = 40 };

/* One row on its way. */
typedef struct encoding {
    const dn_schema *schema;
    const dn_record *record;
    dn_encoded *out;
    bool absent_is_zero, numbers_give_tokens;
    size_t source_count;
    int32_t time_column;
} encoding;

void dn_encoded_release(dn_encoded *encoded) {
    dn_free(encoded->raw);
    dn_free(encoded->tokens);
    dn_free(encoded->sources);
}

/* Gives an array of `count` or more, whose contents are lost, or NULL. It shrinks after a giant
 * row, which would otherwise hold its memory for good. */
static inline void *resized(void *items, size_t *capacity, size_t count, size_t size) {
    if (items && count <= *capacity && *capacity <= 8 * count + 1024) return items;
    dn_free(items);
    *capacity = count + count / 2;
    return dn_alloc(*capacity, size);
}

static inline dn_cell cell_at(const dn_record *record, size_t i) {
    if (!record->numbers) return record->cells[i];
    double number = record->numbers[i];
    return (dn_cell){.name = record->names ? record->names[i] : i,
                     .flags = record->names ? 0 : DN_CELL_INDEXED,
                     .kind = isnan(number) ? DN_CELL_MISSING : DN_CELL_NUMBER,
                     .number = number};
}

static inline uint64_t name_of(const dn_schema *schema, const dn_cell *cell) {
    if (!(cell->flags & DN_CELL_INDEXED)) return cell->name;
    return dn_hash_index(dn_folded_index(schema, cell->name));
}

uint64_t dn_category_of(const dn_cell *cell) {
    if (cell->kind == DN_CELL_TEXT || cell->flags & DN_CELL_HASHED) return cell->value;
    if (cell->flags & DN_CELL_WHOLE) return dn_hash_decimal((int64_t)cell->value);
    if (fabs(cell->number) < 0x1p63 && cell->number == (double)(int64_t)cell->number)
        return dn_hash_decimal((int64_t)cell->number);
    return dn_hash_text(&cell->number, 1, sizeof cell->number);
}

static bool has_spelling(const dn_cell *cell) {
    return cell->kind == DN_CELL_TEXT || cell->flags & (DN_CELL_WHOLE | DN_CELL_HASHED) ||
           (fabs(cell->number) < 0x1p63 && cell->number == (double)(int64_t)cell->number);
}

/* Warnings. */

static void warn(dn_encoded *out, const uint8_t *warned, dn_problem warning, size_t cell) {
    if (out->problem || __atomic_load_n(warned, __ATOMIC_RELAXED) >> warning & 1) return;
    out->problem = warning;
    out->culprit = cell;
}

void dn_silence(dn_schema *schema, uint64_t name, dn_problem warning) {
    dn_entry *feature = dn_schema_find(schema, name);
    uint8_t *warned =
        warning != DN_NO_KNOWN_KEY && feature->used ? &feature->warned : &schema->warned;
    __atomic_fetch_or(warned, (uint8_t)(1 << warning), __ATOMIC_RELAXED);
}

static bool has_held_text(const dn_entry *feature) {
    return feature->indicators || (feature->has_tokens && feature->calendar == DN_NO_COLUMN);
}

/* A few numbers may be codes, or titles. Many of them are more likely unparsed, as is a feature's
 * first text if it is a fraction or follows numbers. */
static void check_spelling(encoding *row, dn_entry *feature, const dn_cell *cell, size_t i) {
    bool suspect = !has_held_text(feature) &&
                   (cell->flags & DN_CELL_FRACTION || feature->column != DN_NO_COLUMN);
    if (feature->used && !suspect) {
        uint64_t bit = (uint64_t)1 << (cell->value & 63);
        uint64_t digits = __atomic_load_n(&feature->digits, __ATOMIC_RELAXED);
        if (!(digits & bit)) __atomic_fetch_or(&feature->digits, bit, __ATOMIC_RELAXED);
        suspect = __builtin_popcountll(digits) >= MANY_DIGIT_BITS;
    }
    if (suspect)
        warn(row->out, feature->used ? &feature->warned : &row->schema->warned, DN_NUMBER_AS_TEXT,
             i);
}

/* Indicator columns. */

uint64_t dn_indicator_of(const dn_schema *schema, const dn_entry *feature, uint64_t name,
                         const dn_cell *cell) {
    uint64_t value = dn_category_of(cell);
    bool may_own = has_spelling(cell) && !(cell->flags & DN_CELL_LONG) &&
                   feature->indicators < DN_OWN_INDICATORS;
    if (may_own || dn_schema_find(schema, dn_indicator_key(name, value))->used) return value;
    return feature->categorical ? value % DN_SHARED_INDICATORS : cell->shared;
}

static bool set_indicator(encoding *row, uint64_t name, uint64_t value) {
    int32_t column = dn_schema_find(row->schema, dn_indicator_key(name, value))->column;
    if (column != DN_NO_COLUMN) row->out->raw[column] = 1.0;
    return column == DN_NO_COLUMN;
}

/* This and the other put_ functions say whether the feature lacks something that the cell needs. */
static bool put_indicators(encoding *row, const dn_entry *feature, uint64_t name,
                           const dn_cell *cell) {
    const int32_t *earlier = row->schema->earlier_indicator;
    for (int32_t column = feature->indicator; column != DN_NO_COLUMN; column = earlier[column])
        row->out->raw[column] = 0.0;
    if (cell->kind != DN_CELL_TAGS)
        return set_indicator(row, name, dn_indicator_of(row->schema, feature, name, cell));
    bool lacks = false;
    for (size_t i = 0; i < cell->parts; i++)
        lacks |= set_indicator(row, name,
                               row->record->parts[cell->first_part + i] % DN_SHARED_INDICATORS);
    return lacks;
}

/* Tokens. */

static inline void add_source(encoding *row, const dn_entry *feature, uint64_t name, size_t i) {
    row->out->sources[row->source_count++] =
        (dn_token_source){name, (uint32_t)i, feature->field, feature->categorical};
}

static int by_name(const void *left, const void *right) {
    uint64_t a = ((const dn_token_source *)left)->name, b = ((const dn_token_source *)right)->name;
    return (a > b) - (a < b);
}

static void sort_sources(dn_token_source *sources, size_t count) {
    if (count > 48) {
        qsort(sources, count, sizeof *sources, by_name);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        dn_token_source source = sources[i];
        size_t place = i;
        for (; place && sources[place - 1].name > source.name; place--)
            sources[place] = sources[place - 1];
        sources[place] = source;
    }
}

static inline dn_token token_of(const dn_token_source *source, uint64_t value, dn_token_kind kind) {
    return (dn_token){dn_token_hash(source->name, kind, value), 1.0f, source->field, kind};
}

static dn_token *write_tokens(encoding *row, const dn_token_source *source, dn_token *next) {
    dn_cell cell = cell_at(row->record, source->cell);
    if (cell.kind == DN_CELL_TEXT || cell.kind == DN_CELL_TAGS) {
        bool is_text = cell.kind == DN_CELL_TEXT;
        if (is_text) *next++ = token_of(source, cell.value, DN_TOKEN_CATEGORY);
        for (size_t i = 0; i < cell.parts && !(is_text && source->categorical); i++)
            *next++ = token_of(source, row->record->parts[cell.first_part + i],
                               is_text ? DN_TOKEN_WORD : DN_TOKEN_TAG);
    } else if (source->categorical) {
        *next++ = token_of(source, dn_category_of(&cell), DN_TOKEN_CATEGORY);
    } else if (cell.kind == DN_CELL_TIME) {
        dn_calendar calendar = dn_calendar_of(cell.number + cell.offset);
        for (size_t i = 0; i < DN_CALENDAR_PARTS; i++)
            *next++ = token_of(source, calendar.parts[i], DN_TOKEN_CALENDAR);
        int32_t column = dn_schema_find(row->schema, source->name)->calendar;
        if (column != DN_NO_COLUMN) {
            row->out->raw[column] = calendar.hour;
            row->out->raw[column + 1] = calendar.weekday;
        }
    } else {
        float size = (float)fabs(cell.number);
        *next = token_of(source, 0, DN_TOKEN_NUMBER);
        next->field = DN_NO_FIELD;
        next++->value = copysignf(size > 1.0f ? 1.0f + logf(size) : size, (float)cell.number);
    }
    return next;
}

/* Cells. */

static inline bool put_number(encoding *row, const dn_entry *feature, uint64_t name,
                              const dn_cell *cell, size_t i) {
    int32_t column = feature->column;
    bool lacks = column == DN_NO_COLUMN;
    if (!lacks)
        row->out->raw[column] = cell->number + (row->absent_is_zero ? row->out->raw[column] : 0.0);
    else if (has_held_text(feature))
        warn(row->out, &feature->warned, DN_NUMBER_AMONG_TEXT, i);
    if (!row->schema->takes_tokens) return lacks;

    if (cell->kind == DN_CELL_TIME) {
        if (!lacks && column < row->time_column) {
            row->time_column = column;
            row->out->time = cell->number;
        }
        add_source(row, feature, name, i);
        return lacks || feature->calendar == DN_NO_COLUMN;
    }
    if ((lacks || row->numbers_give_tokens) && cell->number != 0.0 && fabs(cell->number) <= 1e37)
        add_source(row, feature, name, i);
    return lacks;
}

static inline bool put_cell(encoding *row, dn_entry *feature, uint64_t name, const dn_cell *cell,
                            size_t i) {
    if (cell->kind == DN_CELL_MISSING) return false;
    if (cell->kind <= DN_CELL_TIME && !feature->categorical)
        return put_number(row, feature, name, cell, i);
    if (cell->flags & (DN_CELL_DIGITS | DN_CELL_FRACTION) && !feature->categorical)
        check_spelling(row, feature, cell, i);
    if (!row->schema->takes_tokens) return put_indicators(row, feature, name, cell);
    add_source(row, feature, name, i);
    return !feature->has_tokens;
}

/* Rows. */

static bool knows_every_name(const dn_schema *schema, const dn_record *record) {
    for (size_t i = 0; i < record->count; i++) {
        dn_cell cell = cell_at(record, i);
        if (!dn_schema_find(schema, name_of(schema, &cell))->listed) return false;
    }
    return true;
}

/* Decides how the row's values find their features. */
static dn_problem match(const dn_schema *schema, const dn_record *record, bool *by_position) {
    bool unnamed = record->kind == DN_RECORD_ARRAY;
    if (!schema->started) return unnamed && !record->count ? DN_WRONG_WIDTH : DN_NO_PROBLEM;
    if (schema->layout == DN_RECORD_SPARSE) return DN_NO_PROBLEM;
    if (unnamed && schema->layout == DN_RECORD_DICT) return DN_NEEDS_NAMES;
    *by_position =
        unnamed || (record->kind == DN_RECORD_TABLE && schema->layout == DN_RECORD_ARRAY &&
                    !knows_every_name(schema, record));
    return *by_position && record->count != schema->features ? DN_WRONG_WIDTH : DN_NO_PROBLEM;
}

static void put_cells(encoding *row) {
    const dn_schema *schema = row->schema;
    const dn_record *record = row->record;
    dn_encoded *out = row->out;
    bool ordered = record->kind <= DN_RECORD_TABLE && !row->absent_is_zero;
    for (size_t i = 0; i < record->count; i++) {
        dn_cell plain;
        const dn_cell *cell =
            record->numbers ? (plain = cell_at(record, i), &plain) : &record->cells[i];
        if (row->absent_is_zero && cell->kind == DN_CELL_NUMBER && cell->number == 0.0) continue;
        uint64_t name = out->by_position ? schema->names[i] : name_of(schema, cell);
        dn_entry *feature = dn_schema_find(schema, name);
        bool lacks = put_cell(row, feature, name, cell, i);
        if (feature->listed) {
            out->keys.known++;
            out->novel |= lacks;
        } else if (ordered || lacks) {
            out->keys.unknown++;
            out->keys.unknown_sum += name;
            if (schema->started && schema->layout == DN_RECORD_ARRAY) {
                out->problem = DN_UNKNOWN_NAME;
                out->culprit = i;
                return;
            }
        }
    }
}

static void judge_keys(encoding *row, const dn_admission *admission) {
    const dn_schema *schema = row->schema;
    dn_encoded *out = row->out;
    dn_record_kind kind = row->absent_is_zero ? DN_RECORD_SPARSE : row->record->kind;
    out->admits = out->keys.unknown && dn_admits(admission, schema, kind, out->keys);
    /* One stray row must not wake a dense model's sparse members. */
    out->wants_field = row->source_count && !schema->fields &&
                       (admission->is_sparse || (!schema->features && !out->admits));
    out->novel |= out->admits || out->wants_field || !schema->started;

    if (out->keys.known || !schema->features) return;
    /* The first rows of a stream of word counts share no key either. */
    bool keys_are_steady = admission->rows > 8 ? admission->absent < 0.5 : admission->rows == 0;
    if (kind == DN_RECORD_TABLE)
        out->problem = DN_NO_KNOWN_COLUMN;
    else if (kind == DN_RECORD_DICT && out->keys.unknown && keys_are_steady)
        warn(out, &schema->warned, DN_NO_KNOWN_KEY, 0);
}

static bool is_plain(const dn_schema *schema, const dn_record *record) {
    return record->numbers && schema->is_plain && record->count == schema->columns &&
           (!record->names ||
            !memcmp(record->names, schema->names, record->count * sizeof(uint64_t)));
}

dn_status dn_encode(const dn_schema *schema, const dn_admission *admission, const dn_record *record,
                    dn_encoded *out) {
    out->raw = resized(out->raw, &out->column_capacity, schema->columns, sizeof *out->raw);
    if (!out->raw) return DN_NO_MEMORY;
    out->token_count = 0;
    out->time = NAN;
    out->problem = DN_NO_PROBLEM;
    out->keys = (dn_key_count){0};
    out->by_position = out->admits = out->wants_field = out->novel = false;
    if (is_plain(schema, record)) {
        memcpy(out->raw, record->numbers, record->count * sizeof *out->raw);
        return DN_OK;
    }
    if ((out->problem = match(schema, record, &out->by_position))) return DN_OK;

    out->sources = resized(out->sources, &out->source_capacity,
                           schema->takes_tokens ? record->count : 0, sizeof *out->sources);
    if (!out->sources) return DN_NO_MEMORY;
    encoding row = {.schema = schema,
                    .record = record,
                    .out = out,
                    .absent_is_zero = record->kind == DN_RECORD_SPARSE ||
                                      (schema->started && schema->layout == DN_RECORD_SPARSE),
                    .numbers_give_tokens = admission->is_sparse,
                    .time_column = INT32_MAX};
    double absent = row.absent_is_zero ? 0.0 : NAN;
    for (size_t column = 0; column < schema->columns; column++)
        out->raw[column] = absent;
    put_cells(&row);
    judge_keys(&row, admission);
    if (!row.source_count || !schema->fields) return DN_OK;

    out->tokens =
        resized(out->tokens, &out->token_capacity,
                row.source_count * DN_CALENDAR_PARTS + record->part_count, sizeof(dn_token));
    if (!out->tokens) return DN_NO_MEMORY;
    sort_sources(out->sources, row.source_count);
    dn_token *next = out->tokens;
    for (size_t i = 0; i < row.source_count; i++)
        next = write_tokens(&row, &out->sources[i], next);
    out->token_count = (size_t)(next - out->tokens);
    return DN_OK;
}
