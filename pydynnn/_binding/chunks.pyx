# Some rows of a Batch as records, which the core then takes without the GIL.

cimport cython
cimport numpy as cnp
from cpython.ref cimport PyObject
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from pydynnn._binding.base cimport check, dn_alloc, dn_free, doubles, initialise
from pydynnn._binding.records cimport (
    DN_CELL_DIGITS,
    DN_CELL_FRACTION,
    DN_CELL_INDEXED,
    DN_RECORD_ARRAY,
    DN_RECORD_SPARSE,
    DN_RECORD_TABLE,
    add_value,
    begin_row,
    dn_record_buffer_release,
    dn_record_buffer_reserve,
    end_row,
    hash_name,
    named_cell,
    open_reader,
    read_row,
    set_number,
    set_time,
    set_whole,
)

import numpy as np

from pydynnn._inputs import Columns, SparseRows
from pydynnn._rows import Texts, Times

initialise()

cdef size_t MOST_CHUNK_VALUES = 1 << 16

cdef enum ColumnKind:
    FLOATS, INTEGERS, TIMES, TEXTS, OBJECTS

cdef struct Column:
    ColumnKind kind
    const void *cells
    const double *offsets
    PyObject *objects  # a list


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


cdef Column describe(column, Py_ssize_t rows, list arrays) except *:
    cdef Column view = Column(OBJECTS, NULL, NULL, NULL)
    if isinstance(column, Times):
        view.kind, view.cells = TIMES, pinned(column.seconds, np.float64, rows, arrays)
        if column.offsets is not None:
            view.offsets = <const double *>pinned(column.offsets, np.float64, rows, arrays)
    elif isinstance(column, Texts):
        view.kind, view.cells = TEXTS, pinned(column.codes, np.int32, rows, arrays)
        values = column.values if type(column.values) is list else list(column.values)
        arrays.append(values)
        view.objects = <PyObject *>values
    elif column.dtype.kind in "bf":
        view.cells, view.kind = pinned(column, np.float64, rows, arrays), FLOATS
    elif column.dtype.kind in "iu" and column.dtype != np.uint64:
        view.cells, view.kind = pinned(column, np.int64, rows, arrays), INTEGERS
    else:
        values = column.tolist()
        arrays.append(values)
        view.objects = <PyObject *>values
    return view


@cython.final
cdef class Chunk:
    """`records` holds the rows of the batch from `start`, `rows` of them."""

    def __cinit__(self, batch, bint takes_tokens):
        open_reader(&self.reader, takes_tokens)
        self.batch = batch
        self.kind = DN_RECORD_ARRAY if batch.names is None else DN_RECORD_TABLE
        names = batch.names
        if names is None:
            names = range(len(batch.rows.columns)) if type(batch.rows) is Columns else ()
        self.named_cells = <dn_cell *>allocate(len(names), sizeof(dn_cell))
        self.names = <uint64_t *>allocate(len(names), sizeof(uint64_t))
        for index, name in enumerate(names):
            self.named_cells[<size_t>index] = named_cell(name)
            self.names[<size_t>index] = hash_name(name)

    def __dealloc__(self):
        dn_record_buffer_release(&self.reader.buffer)
        dn_free(self.named_cells)
        dn_free(self.names)

    cdef read(self, Py_ssize_t start, Py_ssize_t most):
        """Read at least one row, if there is one, and at most `most`."""
        cdef Py_ssize_t row
        cdef const dn_cell *cells
        self.start, self.rows, self.borrowed = start, 0, []
        self.reader.buffer.cell_count = self.reader.buffer.part_count = 0
        rows = self.batch.rows
        width = rows.shape[1] if isinstance(rows, np.ndarray) else 1
        if type(rows) is Columns:
            width = len(rows.columns)
        most = min(most, MOST_CHUNK_ROWS, MOST_CHUNK_VALUES // (width + 1) + 1)
        rows = rows[start:start + most]
        if type(rows) is list:
            self.read_rows(rows)
        elif type(rows) is SparseRows:
            self.read_sparse(rows)
        elif type(rows) is Columns:
            self.read_columns(rows)
        elif rows.dtype.kind in "biuf":
            self.read_numbers(rows)
        else:
            self.read_rows([self.batch.row(start + row) for row in range(len(rows))])
        # The buffer may have moved since the earlier rows were read.
        cells = self.reader.buffer.cells
        for row in range(self.rows):
            if self.records[row].numbers == NULL:
                self.records[row].cells, self.records[row].parts = cells, self.reader.buffer.parts
                cells += self.records[row].count

    cdef bint keep_row(self) except -1:
        """Count the row just read, and say whether there is room for more."""
        self.rows += 1
        return self.reader.buffer.cell_count + self.reader.buffer.part_count < MOST_CHUNK_VALUES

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

    cdef read_sparse(self, rows):
        cdef Py_ssize_t i, row, count = len(rows), cells = len(rows.indices)
        cdef list arrays = []
        cdef const int64_t *starts = <const int64_t *>pinned(
            rows.starts, np.int64, count + 1, arrays
        )
        cdef const int64_t *indices = <const int64_t *>pinned(rows.indices, np.int64, cells, arrays)
        cdef const double *values = <const double *>pinned(rows.values, np.float64, cells, arrays)
        cdef dn_cell cell
        memset(&cell, 0, sizeof(cell))
        cell.flags = DN_CELL_INDEXED
        for row in range(count):
            if not 0 <= starts[row] <= starts[row + 1] <= cells:
                raise ValueError("the sparse matrix is malformed")
            begin_row(&self.reader, DN_RECORD_SPARSE)
            for i in range(starts[row], starts[row + 1]):
                cell.name = <uint64_t>indices[i]
                add_value(&self.reader, cell, None, values[i], None)
            end_row(&self.reader, &self.records[row])
            if not self.keep_row():
                break

    cdef read_columns(self, rows):
        cdef Py_ssize_t row, i, count = len(rows), width = len(rows.columns)
        cdef Column *columns = <Column *>allocate(width, sizeof(Column))
        cdef Column *column
        cdef Reader *reader = &self.reader
        cdef dn_cell *cell
        cdef int32_t code
        cdef list arrays = []
        cdef tuple names = tuple(self.batch.names or range(width))
        try:
            for i in range(width):
                columns[i] = describe(rows.columns[i], count, arrays)
            for row in range(count):
                begin_row(reader, self.kind)
                for i in range(width):
                    column = &columns[i]
                    if column.kind >= TEXTS:
                        code = (<const int32_t *>column.cells)[row] if column.cells else row
                        with cython.boundscheck(True):
                            value = None if code < 0 else (<list>column.objects)[code]
                        add_value(reader, self.named_cells[i], names[i], value, None)
                        if column.kind == TEXTS:  # whoever made the column knew it for text
                            cell = &reader.buffer.cells[reader.buffer.cell_count - 1]
                            cell.flags &= ~(DN_CELL_DIGITS | DN_CELL_FRACTION)
                        continue
                    if reader.buffer.cell_count == reader.buffer.cell_capacity:
                        check(dn_record_buffer_reserve(&reader.buffer, 1, 0))
                    cell = &reader.buffer.cells[reader.buffer.cell_count]
                    cell[0] = self.named_cells[i]
                    reader.buffer.cell_count += 1
                    if column.kind == FLOATS:
                        set_number(cell, (<const double *>column.cells)[row])
                    elif column.kind == INTEGERS:
                        set_whole(cell, (<const int64_t *>column.cells)[row])
                    else:
                        set_time(
                            cell, (<const double *>column.cells)[row],
                            column.offsets[row] if column.offsets else 0.0,
                        )
                end_row(reader, &self.records[row])
                if not self.keep_row():
                    break
        finally:
            dn_free(columns)
