cimport cython

from pydynnn._binding.c_row cimport *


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
