# From users' rows to records (row/record.h). No model is involved and no lock is held, so this is
# where users' code, such as a `__float__` or a time zone, may run.
#
# Where a list of `notes` is passed, each cell adds its name to it. Growing a model, and messages,
# need the names.

cimport numpy as cnp
from cpython.datetime cimport import_datetime
from cpython.float cimport PyFloat_AS_DOUBLE, PyFloat_CheckExact
from cpython.long cimport PyLong_AsLongLongAndOverflow
from libc.math cimport floor
from libc.string cimport memcpy, memset

from pydynnn._binding cimport values as v
from pydynnn._binding.base cimport check, initialise
from pydynnn._binding.last_row cimport keep_item

from collections.abc import Set

import numpy as np

from pydynnn._inputs import SparseRow, TableRow, TimedRow, as_row, named_values

initialise()
import_datetime()  # for last_row.pxd

cdef enum:
    MOST_VALUES = 200_000  # keys, tags and distinct words, in one row
    MOST_CHARACTERS = 2_000_000  # in one row
    MOST_DEPTH = 32
    MOST_AMBIGUOUS_ITEMS = 4096  # a longer list of numbers is read in one way only


# Names.

cdef object plain_name(name, int depth=0):
    """Reduce a feature's name to types that can be saved."""
    if isinstance(name, str):
        return v.PyUnicode_FromObject(name)
    if isinstance(name, (int, np.integer)):
        return int(name)
    if isinstance(name, (float, np.floating)) and np.isfinite(name):
        return float(name)
    if isinstance(name, (tuple, list)) and depth < MOST_DEPTH:
        return tuple([plain_name(part, depth + 1) for part in name])
    raise TypeError(
        f"a feature's name must be a str, a number or a tuple of those, not {type(name).__name__}"
    )


def plain_names(names):
    return tuple([plain_name(name) for name in names])


cdef dn_cell named_cell(name) except *:
    """Give a cell that has only its name. Names that are equal in Python get equal hashes."""
    cdef dn_cell cell
    cdef int overflow
    memset(&cell, 0, sizeof(cell))
    if isinstance(name, str):
        cell.name = hash_text(name)
        return cell
    if type(name) is not int:
        name = plain_name(name)
    if type(name) is tuple:
        for part in <tuple>name:
            cell.name = dn_hash_pair(cell.name + 2, hash_name(part))
    elif type(name) is float and not name.is_integer():
        cell.name = dn_hash_pair(3, hash_text(name.hex()))
    else:
        cell.name = <uint64_t>PyLong_AsLongLongAndOverflow(int(name), &overflow)
        if overflow:
            cell.name = dn_hash_pair(4, hash_text(hex(int(name))))
        else:
            cell.flags = DN_CELL_INDEXED
    return cell


cdef uint64_t hash_name(name) except? 0:
    cdef dn_cell cell = named_cell(name)
    return dn_hash_index(cell.name) if cell.flags & DN_CELL_INDEXED else cell.name


# Values.

cdef inline int count_values(Reader *reader, size_t count) except -1:
    reader.values += count
    if reader.values > MOST_VALUES:
        raise ValueError(f"a row holds more than {MOST_VALUES:,} keys, tags and distinct words")
    return 0


cdef inline int count_characters(Reader *reader, text) except -1:
    reader.characters += v.PyUnicode_GET_LENGTH(text)
    if reader.characters > MOST_CHARACTERS:
        raise ValueError(f"a row holds more than {MOST_CHARACTERS:,} characters of text")
    return 0


cdef inline uint64_t *room_for_parts(Reader *reader, size_t count) except NULL:
    if reader.buffer.part_count + count > reader.buffer.part_capacity:
        check(dn_record_buffer_reserve(&reader.buffer, 0, count))
    return reader.buffer.parts + reader.buffer.part_count


cdef inline int keep_cell(Reader *reader, name, list notes) except -1:
    """Keep what `next_cell` gave."""
    reader.buffer.cell_count += 1
    if notes is not None:
        notes.append(plain_name(name))
    return 0


cdef uint64_t item_name(prefix, size_t index) except? 0:
    """Give the hash of f"{prefix}.{index}", as a rule without making that str."""
    cdef char[128] letters
    cdef size_t length = v.PyUnicode_GET_LENGTH(prefix), digits = 1, rest = index
    if v.PyUnicode_KIND(prefix) != 1 or length > 100:
        return hash_text(f"{prefix}.{index}")
    memcpy(letters, v.PyUnicode_DATA(prefix), length)
    letters[length] = b"."
    while rest >= 10:
        digits, rest = digits + 1, rest // 10
    for rest in range(digits):
        letters[length + digits - rest], index = <char>(48 + index % 10), index // 10
    return dn_hash_text(letters, length + digits + 1, 1)


cdef int add_items(Reader *reader, prefix, tuple items, list notes, int depth) except -1:
    """Add the items of a list as features, named by their places."""
    cdef size_t index
    for index in range(<size_t>len(items)):
        item = items[index]
        needs_name = notes is not None or not isinstance(item, (float, int))
        name = f"{prefix}.{index}" if needs_name else None
        add_at_depth(reader, item_name(prefix, index), 0, name, item, notes, depth)
    return 0


cdef int add_list(
    Reader *reader, dn_cell *cell, name, tuple items, bint is_set, list notes, int depth
) except -1:
    """Add tags, or a vector. Where the items could be either, add both for the encoder to pick."""
    cdef dn_cell item
    cdef uint64_t *tags = room_for_parts(reader, len(items))
    cdef size_t i, count = 0, first = reader.buffer.cell_count
    cdef bint can_be_vector = not is_set and reader.kind != DN_RECORD_ARRAY
    cdef bint looks_like_vector = False, is_fraction
    prefix = f"{plain_name(name)}"
    for value in items:
        memset(&item, 0, sizeof(item))
        if isinstance(value, str):
            count_characters(reader, value)
        is_single = v.set_scalar(&item, value, 0, NULL)
        is_fraction = item.kind == DN_CELL_NUMBER and item.number != floor(item.number)
        if not is_single or (is_fraction and not is_set and not isinstance(value, str)):
            reader.is_nested = True
            if is_set:
                v.refuse_value(name, value)
            return add_items(reader, prefix, items, notes, depth + 1)
        if item.kind == DN_CELL_MISSING or item.flags & DN_CELL_GAP:
            continue
        can_be_vector &= item.kind == DN_CELL_NUMBER
        looks_like_vector |= is_fraction or isinstance(value, (float, np.floating))
        is_as_written = isinstance(value, str) and (is_fraction or item.kind != DN_CELL_NUMBER)
        tags[count] = item.value if is_as_written else dn_category_of(&item)
        count += 1
    if can_be_vector and looks_like_vector and count > MOST_AMBIGUOUS_ITEMS:
        return add_items(reader, prefix, items, notes, depth + 1)

    cell.kind, cell.first_part = DN_CELL_TAGS, <uint32_t>reader.buffer.part_count
    cell.parts = <uint32_t>dn_sort_distinct(tags, count)
    reader.buffer.part_count += cell.parts
    keep_cell(reader, name, notes)
    if not can_be_vector or len(items) > MOST_AMBIGUOUS_ITEMS:
        return count_values(reader, len(items))
    add_items(reader, prefix, items, notes, depth + 1)
    reader.buffer.cells[first].value = item_name(prefix, 0)
    reader.buffer.cells[first].flags |= DN_CELL_LIKELY_VECTOR if looks_like_vector else 0
    for i in range(first, reader.buffer.cell_count):
        reader.buffer.cells[i].flags |= DN_CELL_TAGS_OR_VECTOR
        reader.buffer.cells[i].item = <uint32_t>(i - first)
    return 0


cdef int add_container(Reader *reader, dn_cell *cell, name, value, list notes, int depth) except -1:
    if depth >= MOST_DEPTH:
        raise ValueError(f"a row is nested more than {MOST_DEPTH} deep, or contains itself")
    named = None if type(value) is list else named_values(value)
    is_list = isinstance(value, (list, tuple, Set)) or (
        isinstance(value, np.ndarray) and value.ndim > 0
    )
    if named is None and not is_list:
        v.refuse_value(name, value)
    cdef size_t size = len(value if named is None else named)
    count_values(reader, size)  # so that a giant is refused before it is copied
    reader.values -= size
    items = tuple(value if named is None else named.items())
    if reader.kind == DN_RECORD_ARRAY and not all([isinstance(each, str) for each in items]):
        v.refuse_value(name, value)  # such a row is more likely a 2-D array
    if named is None:
        return add_list(reader, cell, name, items, isinstance(value, Set), notes, depth)
    reader.is_nested = True
    for key, item in items:
        inner = f"{plain_name(name)}.{plain_name(key)}"
        count_characters(reader, inner)
        add_at_depth(reader, hash_text(inner), 0, inner, item, notes, depth + 1)
    return 0


cdef inline int add_at_depth(
    Reader *reader, uint64_t key, int flags, name, value, list notes, int depth
) except -1:
    cdef dn_cell *cell = next_cell(reader, key, flags)
    cdef int overflow = 1
    cdef int64_t whole = 0
    count_values(reader, 1)
    if type(value) is int:
        whole = PyLong_AsLongLongAndOverflow(value, &overflow)
    if not overflow:
        v.set_whole(cell, whole)
    elif PyFloat_CheckExact(value):
        v.set_number(cell, PyFloat_AS_DOUBLE(value))
    elif isinstance(value, str):
        count_characters(reader, value)
        if reader.text_parts & v.SHARED_INDICATOR or not v.set_plain_word(cell, value):
            v.set_text(cell, value, reader.text_parts, &reader.buffer)
            count_values(reader, cell.parts if cell.kind == DN_CELL_TEXT else 0)
    elif value is not None and not v.set_scalar(cell, value, reader.text_parts, &reader.buffer):
        return add_container(reader, cell, name, value, notes, depth)
    if cell.kind == DN_CELL_MISSING and (reader.kind >= DN_RECORD_DICT or depth):
        return 0  # a gap in a dict is the same as no key, but in a table it holds a column's place
    return keep_cell(reader, name, notes)


cdef int add_value(Reader *reader, uint64_t key, int flags, name, value, list notes) except -1:
    return add_at_depth(reader, key, flags, name, value, notes, 0)


# Rows.

cdef int refuse_repeated_names(Reader *reader) except -1:
    cdef size_t i, count = reader.buffer.cell_count - reader.first_cell
    cdef uint64_t *names = room_for_parts(reader, count)
    for i in range(count):
        names[i] = reader.buffer.cells[reader.first_cell + i].name
    if dn_sort_distinct(names, count) < count:
        raise ValueError(
            "a row has one feature twice: {'a': {'b': 1}} and {'a.b': 1} are both called 'a.b'"
        )
    return 0


cdef int end_row(Reader *reader, dn_record *record) except -1:
    """The record points into the buffer, and so holds until more is read."""
    cdef dn_cell *cells = reader.buffer.cells + reader.first_cell
    cdef size_t i, count = reader.buffer.cell_count - reader.first_cell, parts = 0
    if reader.is_nested:
        refuse_repeated_names(reader)
    for i in range(count if reader.buffer.part_count else 0):
        parts += cells[i].parts
    record[0] = dn_record(reader.kind, count, parts, cells, reader.buffer.parts, NULL, NULL)
    return 0


cdef inline bint is_plain_array(x) noexcept:
    return (
        cnp.PyArray_CheckExact(x)
        and cnp.PyArray_NDIM(<cnp.ndarray>x) == 1
        and cnp.PyArray_TYPE(<cnp.ndarray>x) == cnp.NPY_DOUBLE
        and cnp.PyArray_ISCARRAY_RO(<cnp.ndarray>x)
    )


cdef object read_row(Reader *reader, x, dn_record *record, list notes):
    """Give what the record borrows from, which must be kept for as long as it is used."""
    cdef dn_cell cell
    cdef size_t place = 0
    if type(x) is dict:
        begin_row(reader, DN_RECORD_DICT)
    elif is_plain_array(x) and notes is None:
        record[0] = dn_record(
            DN_RECORD_ARRAY, cnp.PyArray_DIM(<cnp.ndarray>x, 0), 0, NULL, NULL,
            <const double *>cnp.PyArray_DATA(<cnp.ndarray>x), NULL,
        )
        return x
    elif type(x) is list:
        begin_row(reader, DN_RECORD_ARRAY)
        for value in <list>x:
            add_at_depth(reader, place, DN_CELL_INDEXED, place, value, notes, 0)
            place += 1
        end_row(reader, record)
        return None
    elif type(x) is TableRow or type(x) is TimedRow or type(x) is SparseRow:
        begin_row(reader, DN_RECORD_SPARSE if type(x) is SparseRow else DN_RECORD_TABLE)
    elif is_plain_array(x):
        begin_row(reader, DN_RECORD_ARRAY)
        count_values(reader, len(x))
        return read_row(reader, x.tolist(), record, notes)
    elif type(x) is cnp.ndarray and x.ndim == 1 and x.dtype.kind == "f":
        return read_row(reader, x.astype(np.float64), record, notes)
    else:
        return read_row(reader, as_row(x), record, notes)

    for name, value in (<dict>x).items():
        if reader.kept:
            keep_item(reader.last_row, reader.kept, name, value)
        if value is None and reader.kind != DN_RECORD_TABLE:
            count_values(reader, 1)
            continue
        if isinstance(name, str):
            count_characters(reader, name)
            add_at_depth(reader, hash_text(name), 0, name, value, notes, 0)
        else:
            cell = named_cell(name)
            add_at_depth(reader, cell.name, cell.flags, name, value, notes, 0)
    if type(x) is TimedRow and reader.buffer.cell_count > reader.first_cell:
        reader.buffer.cells[reader.buffer.cell_count - 1].flags |= DN_CELL_TIME_INDEX
    end_row(reader, record)
    return None
