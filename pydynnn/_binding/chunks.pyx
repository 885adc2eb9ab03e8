# Some rows of a Table as records, which the core then takes without the GIL.

cimport cython
cimport numpy as cnp
from cpython.list cimport PyList_GET_ITEM

from pydynnn._binding cimport values as v
from pydynnn._binding.base cimport dn_alloc, dn_free, doubles, initialise
from pydynnn._binding.records cimport (
    add_value, begin_row, end_row, hash_name, named_cell, next_cell, open_reader, read_row
)

import numpy as np

from pydynnn._binding.values import declared_category
from pydynnn._columns import Categories, Texts, Times
from pydynnn._table import Sparse

cdef extern from "base/memory.h":
    void dn_prefetch(const void *memory, size_t bytes)

initialise()

cdef Py_ssize_t MOST_CHUNK_VALUES = 1 << 16, MOST_KNOWN_CELLS = 1 << 12


cdef inline void *allocate(size_t count, size_t size) except NULL:
    cdef void *memory = dn_alloc(count, size)
    if memory == NULL:
        raise MemoryError("there is not enough memory for this many columns")
    return memory


cdef const void *pinned(array, dtype, Py_ssize_t length, list arrays) except NULL:
    arrays.append(np.require(array, dtype, "CA"))
    if arrays[len(arrays) - 1].shape != (length,):
        raise ValueError("the columns of X differ in length")
    return cnp.PyArray_DATA(arrays[len(arrays) - 1])


cdef int describe(Column *view, column, Py_ssize_t rows, list arrays) except -1:
    if isinstance(column, Times):
        view.kind, view.cells = TIMES, pinned(column.seconds, np.float64, rows, arrays)
        if column.offsets is not None:
            view.offsets = <const double *>pinned(column.offsets, np.float64, rows, arrays)
    elif isinstance(column, Texts):
        view.kind, view.cells = CODES, pinned(column.codes, np.int32, rows, arrays)
        values = column.values if type(column.values) is list else list(column.values)
        arrays.append(values)
        view.objects, view.is_declared = <PyObject *>values, isinstance(column, Categories)
    elif column.dtype.kind in "bf":
        view.cells, view.kind = pinned(column, np.float64, rows, arrays), FLOATS
    elif column.dtype.kind in "iu" and column.dtype != np.uint64:
        view.cells, view.kind = pinned(column, np.int64, rows, arrays), INTEGERS
    else:
        values = column.tolist()
        arrays.append(values)
        view.kind, view.objects = OBJECTS, <PyObject *>values
    return 0


cdef void prefetch_values(Column *column, Py_ssize_t start, Py_ssize_t stop) noexcept:
    """A model pushes a coded column's strs out of the cache, and fetching them singly is slow."""
    cdef list values = <list>column.objects
    for code in (<const int32_t *>column.cells)[start:stop]:
        if 0 <= code < len(values):
            dn_prefetch(PyList_GET_ITEM(values, code), 65)  # to the end of a short one


@cython.final
cdef class Chunk:
    """`records` holds the rows of the table from `start`, `rows` of them. With `as_dicts`, the
    order of the table's columns means nothing."""

    def __cinit__(self, table, int text_parts, bint as_dicts=False):
        cdef Py_ssize_t i
        cdef dn_cell named
        open_reader(&self.reader, text_parts)
        self.table, self.count, self.arrays = table, table.rows, []
        self.has_time_index = table.time_index is not None
        if as_dicts:
            self.data, self.kind = table.columns, DN_RECORD_DICT
        else:
            self.data = table.readable()
            self.kind = DN_RECORD_TABLE if table.names else DN_RECORD_ARRAY
        if type(self.data) is tuple:
            self.width = len(self.data)
        elif isinstance(self.data, np.ndarray):
            self.width = self.data.shape[1]
        self.column_names = tuple(table.names or range(self.width))
        if len(self.column_names) != self.width:
            raise ValueError(f"X has {self.width:,} columns, but {len(table.names):,} names")
        self.names = <uint64_t *>allocate(self.width, sizeof(uint64_t))
        for i in range(self.width if table.names else 0):
            self.names[i] = hash_name(self.column_names[i])
        if type(self.data) is not tuple:
            return
        self.columns = <Column *>allocate(self.width, sizeof(Column))
        for i in range(self.width):
            named = named_cell(self.column_names[i])
            self.columns[i].key, self.columns[i].flags = named.name, named.flags
            describe(&self.columns[i], self.data[i], self.count, self.arrays)
        while self.known_mask + 1 < min(MOST_KNOWN_CELLS, self.count * self.width):
            self.known_mask = 2 * self.known_mask + 1
        self.known = <KnownCell *>allocate(self.known_mask + 1, sizeof(KnownCell))

    def __dealloc__(self):
        dn_record_buffer_release(&self.reader.buffer)
        dn_free(self.columns)
        dn_free(self.names)
        dn_free(self.known)

    cdef read(self, Py_ssize_t start):
        """Read rows from `start`. A bad row ends the chunk, and is refused if it is the first."""
        cdef Py_ssize_t row
        cdef const dn_cell *cells
        self.start, self.rows, self.borrowed = start, 0, []
        self.reader.buffer.cell_count = self.reader.buffer.part_count = 0
        cdef Py_ssize_t most = min(MOST_CHUNK_ROWS, MOST_CHUNK_VALUES // (self.width + 1) + 1)
        cdef Py_ssize_t stop = min(start + most, self.count)
        try:
            if type(self.data) is list:
                self.read_rows(self.data[start:stop])
            elif type(self.data) is Sparse:
                self.read_sparse(self.data, stop)
            elif type(self.data) is tuple:
                self.read_columns(stop)
            else:
                self.read_numbers(self.data[start:stop])
        except Exception:
            if not self.rows:
                raise
        # The buffer may have moved since the earlier rows were read.
        cells = self.reader.buffer.cells
        for row in range(self.rows):
            if self.records[row].numbers == NULL:
                self.records[row].cells, self.records[row].parts = cells, self.reader.buffer.parts
                cells += self.records[row].count

    cdef object row(self, Py_ssize_t index):
        """Give any row of the table as a call for one row takes it."""
        return dict(self.table.row(index)) if self.kind == DN_RECORD_DICT else self.table.row(index)

    cdef bint keep_row(self) except -1:
        """Count the row just read, and say whether there is room for more."""
        self.rows += 1
        cdef Py_ssize_t held = self.reader.buffer.cell_count + self.reader.buffer.part_count
        return held < MOST_CHUNK_VALUES

    cdef read_numbers(self, rows):
        cdef cnp.ndarray numbers = np.require(rows, np.float64, "CA")
        cdef size_t row, width = cnp.PyArray_DIM(numbers, 1)
        cdef const uint64_t *names = NULL if self.kind == DN_RECORD_ARRAY else self.names
        self.borrowed.append(numbers)
        self.rows = len(numbers)
        for row in range(<size_t>self.rows):
            self.records[row] = dn_record(
                self.kind, width, 0, NULL, NULL, doubles(numbers) + row * width, names
            )

    cdef read_rows(self, list rows):
        for x in rows:
            self.borrowed.append(read_row(&self.reader, x, &self.records[self.rows], None))
            if not self.keep_row():
                break

    cdef read_sparse(self, rows, Py_ssize_t stop):
        cdef const int64_t[:] starts = np.asarray(rows.starts[self.start:stop + 1], np.int64)
        cdef const int64_t[:] indices = np.asarray(rows.indices, np.int64)
        cdef const double[:] values = np.asarray(rows.values, np.float64)
        cdef Py_ssize_t i, row
        for row in range(len(starts) - 1):
            if not 0 <= starts[row] <= starts[row + 1] <= len(indices) == len(values):
                raise ValueError("the sparse matrix is malformed")
            begin_row(&self.reader, DN_RECORD_SPARSE)
            for i in range(starts[row], starts[row + 1]):
                add_value(&self.reader, indices[i], DN_CELL_INDEXED, None, values[i], None)
            end_row(&self.reader, &self.records[row])
            if not self.keep_row():
                break

    cdef int add_coded(self, Py_ssize_t index, int32_t code) except -1:
        """Add a value of a dictionary-coded column. Only its first use in a chunk is read."""
        cdef Column *column = &self.columns[index]
        cdef Reader *reader = &self.reader
        cdef KnownCell *known = &self.known[(<uint32_t>code + 613 * index) & self.known_mask]
        cdef size_t place = reader.buffer.cell_count
        cdef dn_cell *cell
        if known.read == self.reads and known.column == index and known.code == code:
            cell = next_cell(reader, 0, 0)
            cell[0] = reader.buffer.cells[known.cell]
            reader.buffer.cell_count += 1
            return 0
        with cython.boundscheck(True):
            value = None if code < 0 else (<list>column.objects)[code]
        # Only a str that starts like a number can be a whole one.
        if column.is_declared and not (type(value) is str and value > ":"):
            value = declared_category(value)
        add_value(reader, column.key, column.flags, self.column_names[index], value, None)
        # A long text is read again, so that it counts towards each row's limits.
        if reader.buffer.cell_count == place + 1 and (type(value) is not str or len(value) <= 100):
            known[0] = KnownCell(self.reads, <uint32_t>index, <uint32_t>place, code)
        return 0

    cdef read_columns(self, Py_ssize_t stop):
        cdef Py_ssize_t row, i
        cdef Column *column
        cdef Reader *reader = &self.reader
        cdef dn_cell *cell
        self.reads += 1
        for i in range(self.width):
            if self.columns[i].kind == CODES:
                prefetch_values(&self.columns[i], self.start, stop)
        for row in range(self.start, stop):
            begin_row(reader, self.kind)
            for i in range(self.width):
                column = &self.columns[i]
                if column.kind == CODES:
                    self.add_coded(i, (<const int32_t *>column.cells)[row])
                    continue
                if column.kind == OBJECTS:
                    with cython.boundscheck(True):
                        value = (<list>column.objects)[row]
                    add_value(reader, column.key, column.flags, self.column_names[i], value, None)
                    continue
                cell = next_cell(reader, column.key, column.flags)
                reader.buffer.cell_count += 1
                if column.kind == FLOATS:
                    v.set_number(cell, (<const double *>column.cells)[row])
                elif column.kind == INTEGERS:
                    v.set_whole(cell, (<const int64_t *>column.cells)[row])
                else:
                    v.set_time(
                        cell, (<const double *>column.cells)[row],
                        column.offsets[row] if column.offsets else 0.0,
                    )
            if self.has_time_index:
                reader.buffer.cells[reader.buffer.cell_count - 1].flags |= DN_CELL_TIME_INDEX
            end_row(reader, &self.records[self.rows])
            if not self.keep_row():
                break
