from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from pydynnn._binding.base cimport dn_status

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

cdef extern from "row/encode.h" nogil:
    uint64_t dn_hash_pair(uint64_t first, uint64_t second)
    uint64_t dn_hash_text(const void *text, size_t length, int width)
    uint64_t dn_hash_index(uint64_t index)
    uint64_t dn_hash_decimal(int64_t number)
    uint64_t dn_category_of(const dn_cell *)

cdef extern from "store/clock.h" nogil:
    ctypedef enum dn_zone:
        DN_PLAIN_SECONDS, DN_NAIVE, DN_ZONED
    ctypedef struct dn_time:
        double seconds
        dn_zone zone

cdef extern from "Python.h":
    const void *PyUnicode_DATA(object text)
    Py_ssize_t PyUnicode_GET_LENGTH(object text)
    int PyUnicode_KIND(object text)
    bint PyUnicode_IS_ASCII(object text)

# What a model needs of a text besides its hash, as bits.
cdef enum:
    WORDS = 1
    SHARED_INDICATOR = 2


cdef inline uint64_t hash_text(text) noexcept:
    return dn_hash_text(PyUnicode_DATA(text), PyUnicode_GET_LENGTH(text), PyUnicode_KIND(text))


cdef inline void set_number(dn_cell *cell, double number) noexcept nogil:
    cell.number = number
    cell.kind = DN_CELL_NUMBER if number == number else DN_CELL_MISSING


cdef inline void set_whole(dn_cell *cell, int64_t number) noexcept nogil:
    cell.number, cell.kind = <double>number, DN_CELL_NUMBER
    if not -DN_EXACT_IN_FLOAT < cell.number < DN_EXACT_IN_FLOAT:
        cell.value = dn_hash_decimal(number)
        cell.flags |= DN_CELL_SPELLED | DN_CELL_ID


cdef void set_time(dn_cell *cell, double seconds, double offset) noexcept nogil
cdef object set_text(dn_cell *cell, text, int text_parts, dn_record_buffer *buffer)
cdef bint set_scalar(dn_cell *cell, value, int text_parts, dn_record_buffer *buffer) except -1
cdef object refuse_value(name, value)
cdef dn_time as_time(time) except *
