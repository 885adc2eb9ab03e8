from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from pydynnn._binding.base cimport dn_status
from pydynnn._binding.last_row cimport LastRow

cdef extern from "row/record.h" nogil:
    enum:
        DN_CELL_MISSING, DN_CELL_NUMBER, DN_CELL_TIME, DN_CELL_TEXT, DN_CELL_TAGS
        DN_CELL_INDEXED, DN_CELL_WHOLE, DN_CELL_HASHED, DN_CELL_DIGITS, DN_CELL_FRACTION
        DN_CELL_LONG
    ctypedef struct dn_cell:
        uint64_t name, value
        double number
        uint32_t first_part, parts
        int32_t offset
        uint8_t kind, flags, shared
    ctypedef enum dn_record_kind:
        DN_RECORD_ARRAY, DN_RECORD_TABLE, DN_RECORD_DICT, DN_RECORD_SPARSE
    ctypedef struct dn_record:
        dn_record_kind kind
        size_t count, part_count
        const dn_cell *cells
        const uint64_t *parts
        const double *numbers
        const uint64_t *names
    ctypedef struct dn_record_buffer:
        dn_cell *cells
        uint64_t *parts
        size_t cell_count, cell_capacity, part_count, part_capacity
    void dn_record_buffer_init(dn_record_buffer *)
    void dn_record_buffer_release(dn_record_buffer *)
    dn_status dn_record_buffer_reserve(dn_record_buffer *, size_t cells, size_t parts)
    size_t dn_sort_distinct(uint64_t *hashes, size_t count)

cdef extern from "store/clock.h" nogil:
    ctypedef enum dn_zone:
        DN_PLAIN_SECONDS, DN_NAIVE, DN_ZONED
    ctypedef struct dn_time:
        double seconds
        dn_zone zone


cdef struct Reader:
    dn_record_buffer buffer
    bint takes_tokens
    LastRow *last_row  # if not NULL, it gets a dict's keys and values
    # Of the row being read.
    dn_record_kind kind
    size_t first_cell, first_part, values, characters
    bint is_nested


cdef inline void open_reader(Reader *reader, bint takes_tokens) noexcept:
    dn_record_buffer_init(&reader.buffer)
    reader.takes_tokens, reader.last_row = takes_tokens, NULL


cdef inline void begin_row(Reader *reader, dn_record_kind kind) noexcept:
    reader.kind, reader.values, reader.characters, reader.is_nested = kind, 0, 0, False
    reader.first_cell, reader.first_part = reader.buffer.cell_count, reader.buffer.part_count


cdef inline void set_number(dn_cell *cell, double number) noexcept nogil:
    cell.number = number
    cell.kind = DN_CELL_NUMBER if number == number else DN_CELL_MISSING


cdef inline void set_whole(dn_cell *cell, int64_t number) noexcept nogil:
    cell.number, cell.value, cell.kind = <double>number, <uint64_t>number, DN_CELL_NUMBER
    cell.flags |= DN_CELL_WHOLE


cdef void set_time(dn_cell *cell, double seconds, double offset) noexcept nogil

cdef object plain_name(name, int depth=*)
cdef uint64_t hash_name(name) except? 0
cdef uint64_t hash_text(text) noexcept
cdef dn_cell named_cell(name) except *
cdef int add_value(Reader *reader, dn_cell cell, name, value, list notes) except -1
cdef int end_row(Reader *reader, dn_record *record) except -1
cdef object read_row(Reader *reader, x, dn_record *record, list notes)
cdef dn_time as_time(time) except *
