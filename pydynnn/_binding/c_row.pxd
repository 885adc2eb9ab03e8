# The headers of csrc/row, and times, as Cython sees them. Cimport all of it, as C would include it.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from pydynnn._binding.base cimport cbool, dn_status

cdef extern from "row/record.h" nogil:
    enum:
        DN_CELL_MISSING, DN_CELL_NUMBER, DN_CELL_TIME, DN_CELL_TEXT, DN_CELL_TAGS
        DN_CELL_INDEXED, DN_CELL_FROM_STR, DN_CELL_SPELLED, DN_CELL_ID, DN_CELL_GAP
        DN_CELL_MAYBE_GAP, DN_CELL_LONG, DN_CELL_TIME_INDEX, DN_CELL_TAGS_OR_VECTOR
        DN_CELL_LIKELY_VECTOR
    const double DN_EXACT_IN_FLOAT
    ctypedef struct dn_cell:
        uint64_t name, value
        double number
        uint32_t first_part, parts, item
        int32_t offset
        uint16_t flags
        uint8_t kind, shared
    ctypedef struct dn_record_buffer:
        dn_cell *cells
        uint64_t *parts
        size_t cell_count, cell_capacity, part_count, part_capacity
    dn_status dn_record_buffer_reserve(dn_record_buffer *, size_t cells, size_t parts)
    ctypedef enum dn_record_kind:
        DN_RECORD_ARRAY, DN_RECORD_TABLE, DN_RECORD_DICT, DN_RECORD_SPARSE
    ctypedef struct dn_record:
        dn_record_kind kind
        size_t count, part_count
        const dn_cell *cells
        const uint64_t *parts
        const double *numbers
        const uint64_t *names
    void dn_record_buffer_init(dn_record_buffer *)
    void dn_record_buffer_release(dn_record_buffer *)
    size_t dn_sort_distinct(uint64_t *hashes, size_t count)

cdef extern from "row/text.h" nogil:
    ctypedef enum dn_spelling:
        DN_NO_NUMBER, DN_DIGITS, DN_ZERO_PADDED, DN_DECIMAL, DN_LIKE_CODE
    size_t dn_text_room(size_t length)
    size_t dn_text_words(const void *text, size_t length, int width, uint64_t *words)
    dn_spelling dn_text_spelling(const char *text, size_t length)
    cbool dn_is_one_word(const uint8_t *text, size_t length)

cdef extern from "row/encode.h" nogil:
    enum: DN_NO_COLUMN, DN_OWN_INDICATORS, DN_SHARED_INDICATORS, DN_NO_FIELD, DN_MAX_FIELDS
    uint64_t dn_hash_pair(uint64_t first, uint64_t second)
    uint64_t dn_hash_text(const void *text, size_t length, int width)
    uint64_t dn_hash_index(uint64_t index)
    uint64_t dn_hash_decimal(int64_t number)
    uint64_t dn_category_of(const dn_cell *)
    ctypedef struct dn_entry:
        int32_t column, calendar
        uint16_t indicators, field
        cbool used, listed, categorical, is_id, holds_text, as_written, has_tokens
    ctypedef struct dn_schema:
        cbool takes_tokens, started, is_plain, folds
        dn_record_kind layout
        size_t features, columns, fields, last_found
        uint64_t time_index
    dn_status dn_schema_create(dn_schema *, cbool takes_tokens)
    dn_status dn_schema_copy(const dn_schema *, dn_schema *)
    void dn_schema_release(dn_schema *)
    dn_entry *dn_schema_find(const dn_schema *, uint64_t key)
    dn_entry *dn_schema_enter(dn_schema *, uint64_t key)
    void dn_schema_list(dn_schema *, dn_entry *)
    void dn_schema_add_number(dn_schema *, dn_entry *)
    void dn_schema_add_calendar(dn_schema *, dn_entry *)
    void dn_schema_add_field(dn_schema *, dn_entry *)
    void dn_schema_add_indicator(dn_schema *, dn_entry *, uint64_t key)
    void dn_schema_finish(dn_schema *)

    ctypedef struct dn_key_count:
        pass
    ctypedef struct dn_id_search:
        cbool enabled
    ctypedef struct dn_admission:
        dn_id_search ids
    void dn_admission_update(dn_admission *, const dn_schema *, dn_key_count, const double *)

    ctypedef enum dn_problem:
        DN_NO_PROBLEM, DN_LOST_DIGITS, DN_NO_KNOWN_KEY
        DN_WRONG_WIDTH, DN_NEEDS_NAMES, DN_UNKNOWN_NAME, DN_NO_KNOWN_COLUMN
    ctypedef struct dn_encoded:
        double *raw
        dn_problem problem
        size_t culprit, cells, found_ids
        dn_key_count keys
        cbool by_position, admits, wants_field, novel
    void dn_encoded_release(dn_encoded *)
    dn_status dn_encode(const dn_schema *, const dn_admission *, const dn_record *, dn_encoded *)
    void dn_silence(dn_schema *, uint64_t name, dn_problem warning)
    void dn_cell_as_read(const dn_schema *, const dn_entry *, const dn_cell *, dn_cell *read)
    cbool dn_is_amount(const dn_entry *, const dn_cell *)
    uint64_t dn_indicator_key(uint64_t name, uint64_t value)
    uint64_t dn_indicator_of(const dn_schema *, const dn_entry *, uint64_t name, const dn_cell *)
    uint64_t dn_folded_index(const dn_schema *, uint64_t index)

cdef extern from "store/clock.h" nogil:
    ctypedef enum dn_zone:
        DN_PLAIN_SECONDS, DN_NAIVE, DN_ZONED
    ctypedef struct dn_time:
        double seconds
        dn_zone zone
