#include "row/encode.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "features/calendar.h"

enum { GIVES_CATEGORY, GIVES_TEXT, GIVES_TAGS, GIVES_CALENDAR, GIVES_NUMBER };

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
    if (cell->flags & DN_CELL_TIME_INDEX && schema->time_index) return schema->time_index;
    if (!(cell->flags & DN_CELL_INDEXED)) return cell->name;
    return dn_hash_index(dn_folded_index(schema, cell->name));
}

/* What a value means. */

static inline bool is_whole(double number) {
    return fabs(number) < 0x1p63 && number == (double)(int64_t)number;
}

static inline bool has_lost_digits(const dn_cell *cell) {
    return cell->kind == DN_CELL_NUMBER && !(cell->flags & DN_CELL_SPELLED) &&
           fabs(cell->number) >= DN_EXACT_IN_FLOAT && fabs(cell->number) < 0x1p64;
}

uint64_t dn_category_of(const dn_cell *cell) {
    if (cell->kind == DN_CELL_TEXT || cell->flags & DN_CELL_SPELLED) return cell->value;
    if (is_whole(cell->number)) return dn_hash_decimal((int64_t)cell->number);
    return dn_hash_text(&cell->number, 1, sizeof cell->number);
}

/* A list of numbers is read as the earlier ones in its column were. */
static bool is_vector(const dn_schema *schema, const dn_cell *tags) {
    if (dn_schema_find(schema, tags->value)->listed) return true;
    return tags->flags & DN_CELL_LIKELY_VECTOR &&
           !dn_schema_find(schema, name_of(schema, tags))->holds_text;
}

static inline bool is_other_reading(const dn_schema *schema, const dn_cell *cell) {
    return cell->flags & DN_CELL_TAGS_OR_VECTOR &&
           is_vector(schema, cell - cell->item) != (cell->item > 0);
}

/* Most cells have not, and are used as they are. */
static inline bool has_two_readings(const dn_entry *feature, const dn_cell *cell) {
    return cell->flags & (DN_CELL_GAP | DN_CELL_MAYBE_GAP | DN_CELL_TAGS_OR_VECTOR) ||
           feature->as_written || (feature->is_id && cell->kind == DN_CELL_NUMBER);
}

void dn_cell_as_read(const dn_schema *schema, const dn_entry *feature, const dn_cell *cell,
                     dn_cell *read) {
    *read = *cell;
    if (cell->kind == DN_CELL_MISSING || is_other_reading(schema, cell)) {
        read->kind = DN_CELL_MISSING;
    } else if (feature->as_written && cell->flags & DN_CELL_FROM_STR &&
               (cell->kind != DN_CELL_TIME || feature->indicators)) {
        read->kind = DN_CELL_TEXT;
    } else if (cell->kind == DN_CELL_TEXT) {
        bool takes_words = feature->holds_text || feature->categorical;
        if (cell->flags & (takes_words ? DN_CELL_GAP : DN_CELL_GAP | DN_CELL_MAYBE_GAP))
            read->kind = DN_CELL_MISSING;
    } else if (cell->kind == DN_CELL_NUMBER && feature->is_id) {
        if (is_whole(cell->number) || has_lost_digits(cell) ||
            (cell->flags & DN_CELL_SPELLED && cell->number == floor(cell->number)))
            read->flags |= DN_CELL_ID;
    }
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

/* Indicator columns. */

uint64_t dn_indicator_of(const dn_schema *schema, const dn_entry *feature, uint64_t name,
                         const dn_cell *cell) {
    uint64_t value = dn_category_of(cell);
    bool has_spelling =
        cell->kind == DN_CELL_TEXT || cell->flags & DN_CELL_SPELLED || is_whole(cell->number);
    bool may_own =
        has_spelling && !(cell->flags & DN_CELL_LONG) && feature->indicators < DN_OWN_INDICATORS;
    if (may_own || dn_schema_find(schema, dn_indicator_key(name, value))->used) return value;
    return feature->categorical || cell->kind != DN_CELL_TEXT ? value % DN_SHARED_INDICATORS
                                                              : cell->shared;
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

static inline void add_source(encoding *row, const dn_entry *feature, uint64_t name, size_t i,
                              uint8_t gives) {
    row->out->sources[row->source_count++] =
        (dn_token_source){name, {(uint32_t)i}, feature->field, feature->categorical, gives};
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
    dn_cell plain;
    const dn_record *record = row->record;
    const dn_cell *cell = record->numbers ? (plain = cell_at(record, source->cell), &plain)
                                          : &record->cells[source->cell];
    if (source->gives == GIVES_TEXT || source->gives == GIVES_TAGS) {
        bool is_text = source->gives == GIVES_TEXT;
        if (is_text) *next++ = token_of(source, cell->value, DN_TOKEN_CATEGORY);
        for (size_t i = 0; i < cell->parts && !(is_text && source->categorical); i++)
            *next++ = token_of(source, record->parts[cell->first_part + i],
                               is_text ? DN_TOKEN_WORD : DN_TOKEN_TAG);
    } else if (source->gives == GIVES_CATEGORY) {
        *next++ = token_of(source, dn_category_of(cell), DN_TOKEN_CATEGORY);
    } else if (source->gives == GIVES_CALENDAR) {
        dn_calendar calendar = dn_calendar_of(cell->number + cell->offset);
        for (size_t i = 0; i < DN_CALENDAR_PARTS; i++)
            *next++ = token_of(source, calendar.parts[i], DN_TOKEN_CALENDAR);
        int32_t column = dn_schema_find(row->schema, source->name)->calendar;
        if (column != DN_NO_COLUMN) {
            row->out->raw[column] = calendar.hour;
            row->out->raw[column + 1] = calendar.weekday;
        }
    } else {
        float size = (float)fabs(cell->number);
        *next = token_of(source, 0, DN_TOKEN_NUMBER);
        next->field = DN_NO_FIELD;
        next++->value = copysignf(size > 1.0f ? 1.0f + logf(size) : size, (float)cell->number);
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
    if (!row->schema->takes_tokens || cell->flags & DN_CELL_ID) return lacks;

    if (cell->kind == DN_CELL_TIME) {
        if (!lacks && column < row->time_column) {
            row->time_column = column;
            row->out->time = cell->number;
        }
        add_source(row, feature, name, i, GIVES_CALENDAR);
        return lacks || feature->calendar == DN_NO_COLUMN;
    }
    if ((lacks || row->numbers_give_tokens) && cell->number != 0.0 && fabs(cell->number) <= 1e37)
        add_source(row, feature, name, i, GIVES_NUMBER);
    return lacks;
}

static inline bool put_category(encoding *row, dn_entry *feature, uint64_t name,
                                const dn_cell *cell, size_t i) {
    const bool is_number = cell->kind <= DN_CELL_TIME, takes_tokens = row->schema->takes_tokens;
    if (has_lost_digits(cell))
        warn(row->out, feature->used ? &feature->warned : &row->schema->warned, DN_LOST_DIGITS, i);
    /* With tokens, a feature keeps any indicator columns that it has, and gets no more. */
    bool lacks = (feature->indicators || !takes_tokens) && put_indicators(row, feature, name, cell);
    if (!takes_tokens) return lacks || (!is_number && !feature->holds_text);
    add_source(row, feature, name, i,
               is_number                    ? GIVES_CATEGORY
               : cell->kind == DN_CELL_TEXT ? GIVES_TEXT
                                            : GIVES_TAGS);
    return !feature->has_tokens || (!is_number && !feature->holds_text);
}

static inline bool put_cell(encoding *row, dn_entry *feature, uint64_t name, const dn_cell *cell,
                            size_t i) {
    if (cell->kind == DN_CELL_MISSING) return false;
    if (!dn_is_amount(feature, cell)) return put_category(row, feature, name, cell, i);
    bool lacks = put_number(row, feature, name, cell, i);
    return (cell->flags & DN_CELL_ID && put_category(row, feature, name, cell, i)) || lacks;
}

/* Rows. */

static bool knows_every_name(const dn_schema *schema, const dn_record *record, size_t cells) {
    for (size_t i = 0; i < cells; i++) {
        dn_cell cell = cell_at(record, i);
        if (!dn_schema_find(schema, name_of(schema, &cell))->listed) return false;
    }
    return true;
}

/* Decides how the row's values find their features. */
static dn_problem match(const dn_schema *schema, const dn_record *record, dn_encoded *out) {
    bool unnamed = record->kind == DN_RECORD_ARRAY;
    if (!schema->started) return unnamed && !record->count ? DN_WRONG_WIDTH : DN_NO_PROBLEM;
    if (schema->layout == DN_RECORD_SPARSE) return DN_NO_PROBLEM;
    if (unnamed && schema->layout == DN_RECORD_DICT) return DN_NEEDS_NAMES;
    if (!unnamed && (record->kind != DN_RECORD_TABLE || schema->layout != DN_RECORD_ARRAY))
        return DN_NO_PROBLEM;
    /* A time index is no column of a frame's array, on either side. */
    if (record->count && cell_at(record, record->count - 1).flags & DN_CELL_TIME_INDEX)
        out->cells--;
    out->by_position = unnamed || !knows_every_name(schema, record, out->cells);
    if (!out->by_position || out->cells == schema->features) return DN_NO_PROBLEM;
    bool lacks_index = out->cells + 1 == schema->features && schema->time_index &&
                       schema->names[out->cells] == schema->time_index;
    return lacks_index ? DN_NO_PROBLEM : DN_WRONG_WIDTH;
}

static void put_cells(encoding *row) {
    const dn_schema *schema = row->schema;
    const dn_record *record = row->record;
    dn_encoded *out = row->out;
    /* In the first row of a table, even a gap makes a feature, so that later arrays line up. */
    bool gaps_count = record->kind <= DN_RECORD_TABLE && !row->absent_is_zero && !schema->started;
    for (size_t i = 0; i < out->cells; i++) {
        dn_cell plain;
        const dn_cell *cell =
            record->numbers ? (plain = cell_at(record, i), &plain) : &record->cells[i];
        if (row->absent_is_zero && cell->kind == DN_CELL_NUMBER && cell->number == 0.0) continue;
        uint64_t name = out->by_position ? schema->names[i] : name_of(schema, cell);
        dn_entry *feature = dn_schema_find(schema, name);
        if (has_two_readings(feature, cell)) {
            if (is_other_reading(schema, cell)) continue;
            dn_cell_as_read(schema, feature, cell, &plain);
            cell = &plain;
            if (cell->kind == DN_CELL_MISSING && record->kind >= DN_RECORD_DICT) continue;
        }
        bool lacks = put_cell(row, feature, name, cell, i);
        if (feature->listed) {
            out->keys.known++;
            out->novel |= lacks;
        } else if (gaps_count || lacks) {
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

    if (out->keys.known || !out->keys.unknown || !schema->features) return;
    /* The first rows of a stream of word counts share no key either. */
    bool keys_are_steady = admission->rows > 8 ? admission->absent < 0.5 : admission->rows == 0;
    if (kind == DN_RECORD_TABLE)
        out->problem = DN_NO_KNOWN_COLUMN;
    else if (kind == DN_RECORD_DICT && keys_are_steady)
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
    out->cells = record->count;
    out->by_position = out->admits = out->wants_field = false;
    const dn_id_search *ids = &admission->ids;
    out->found_ids = ids->enabled && ids->found != schema->last_found ? ids->found : 0;
    out->novel = out->found_ids;
    if (is_plain(schema, record)) {
        memcpy(out->raw, record->numbers, record->count * sizeof *out->raw);
        return DN_OK;
    }
    if ((out->problem = match(schema, record, out))) return DN_OK;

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
    for (size_t i = 0; i < row.source_count; i++) {
        const dn_token *first = next;
        next = write_tokens(&row, &out->sources[i], next);
        out->sources[i].token_count = (uint32_t)(next - first);
    }
    out->source_count = row.source_count;
    out->token_count = (size_t)(next - out->tokens);
    return DN_OK;
}
