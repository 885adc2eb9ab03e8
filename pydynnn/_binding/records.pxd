from libc.stdint cimport uint64_t
from libc.string cimport memset

from pydynnn._binding.base cimport check
from pydynnn._binding.last_row cimport LastRow
from pydynnn._binding.values cimport (
    DN_CELL_MISSING,
    DN_PLAIN_SECONDS,
    as_time,
    dn_cell,
    dn_record_buffer,
    dn_record_buffer_reserve,
    dn_time,
    hash_text,
)

cdef extern from "row/record.h" nogil:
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


cdef struct Reader:
    dn_record_buffer buffer
    int text_parts  # as in values.pxd
    LastRow *last_row  # if not NULL, it gets a dict's keys and values
    # Of the row being read.
    dn_record_kind kind
    size_t first_cell, values, characters
    bint is_nested


cdef inline void open_reader(Reader *reader, int text_parts) noexcept:
    dn_record_buffer_init(&reader.buffer)
    reader.text_parts, reader.last_row = text_parts, NULL


cdef inline void begin_row(Reader *reader, dn_record_kind kind) noexcept:
    reader.kind, reader.values, reader.characters, reader.is_nested = kind, 0, 0, False
    reader.first_cell = reader.buffer.cell_count


cdef inline dn_cell *next_cell(Reader *reader, uint64_t key, int flags) except NULL:
    """Give the buffer's next cell, with only a name. It counts once `cell_count` is raised."""
    if reader.buffer.cell_count == reader.buffer.cell_capacity:
        check(dn_record_buffer_reserve(&reader.buffer, 1, 0))
    cdef dn_cell *cell = &reader.buffer.cells[reader.buffer.cell_count]
    memset(cell, 0, sizeof(dn_cell))
    cell.name, cell.flags = key, flags
    return cell


cdef object plain_name(name, int depth=*)
cdef uint64_t hash_name(name) except? 0
cdef dn_cell named_cell(name) except *
cdef int add_value(Reader *reader, uint64_t key, int flags, name, value, list notes) except -1
cdef int end_row(Reader *reader, dn_record *record) except -1
cdef object read_row(Reader *reader, x, dn_record *record, list notes)
