from libc.string cimport memset

from pydynnn._binding.base cimport check
from pydynnn._binding.c_row cimport *
from pydynnn._binding.last_row cimport LastRow
from pydynnn._binding.values cimport hash_text


cdef struct Reader:
    dn_record_buffer buffer
    int text_parts  # as in values.pxd
    uint64_t kept  # the number under which `last_row` keeps a dict's items, or 0
    LastRow *last_row
    # Of the row being read.
    dn_record_kind kind
    size_t first_cell, values, characters
    bint is_nested


cdef inline void open_reader(Reader *reader, int text_parts) noexcept:
    dn_record_buffer_init(&reader.buffer)
    reader.text_parts, reader.kept = text_parts, 0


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
