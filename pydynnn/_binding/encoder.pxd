cimport cython
from libc.stdint cimport int32_t, uint16_t, uint64_t

from pydynnn._binding.base cimport cbool, dn_status
from pydynnn._binding.records cimport dn_record, dn_record_kind
from pydynnn._binding.values cimport dn_cell

cdef extern from "row/encode.h" nogil:
    enum: DN_NO_COLUMN, DN_OWN_INDICATORS, DN_SHARED_INDICATORS, DN_NO_FIELD, DN_MAX_FIELDS
    enum: DN_TOKEN_CATEGORY
    uint64_t dn_token_hash(uint64_t name, int kind, uint64_t value)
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
    dn_cell dn_cell_as_read(const dn_schema *, const dn_entry *, const dn_cell *)
    cbool dn_is_amount(const dn_entry *, const dn_cell *)
    uint64_t dn_indicator_key(uint64_t name, uint64_t value)
    uint64_t dn_indicator_of(const dn_schema *, const dn_entry *, uint64_t name, const dn_cell *)
    uint64_t dn_folded_index(const dn_schema *, uint64_t index)


@cython.final
cdef class Encoder:
    cdef dn_schema schema
    cdef readonly list names, columns, fields
    cdef readonly object time_index
    cdef public tuple entities
    cdef set warned

    cdef Encoder copy(self)
    cdef int text_parts(self) noexcept
    cdef dn_entry *entry(self, name, bint listed=*) except NULL
    cdef add_column(self, name, part)
    cdef add_field(self, name, kind)
    cdef add_indicator(self, name, uint64_t value)
    cdef add_cell(self, name, const dn_cell *cell, const uint64_t *parts)
    cdef add_ids(self, size_t column)
    cdef object name_of(self, const dn_record *record, list notes, size_t index, bint by_position)
    cdef extend(self, const dn_record *record, list notes, const dn_encoded *encoded)
    cdef complain(self, const dn_record *record, list notes, const dn_encoded *encoded)
