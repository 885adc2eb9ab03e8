# From users' rows to records (row/record.h). No model is involved and no lock is held, so this is
# where users' code, such as a `__float__` or a time zone, may run.
#
# Where a list of `notes` is passed, each cell adds its name and its text to it. Growing a model,
# and messages, need those.

cimport numpy as cnp
from cpython cimport datetime as dt
from cpython.float cimport PyFloat_AS_DOUBLE, PyFloat_CheckExact
from cpython.long cimport PyLong_AsLongLongAndOverflow
from libc.math cimport NAN, fabs, isnan
from libc.string cimport memset

from pydynnn._binding.base cimport check, initialise
from pydynnn._binding.labels cimport PyUnicode_FromObject
from pydynnn._binding.last_row cimport keep

from collections.abc import Mapping, Set
from zlib import crc32

import numpy as np

from pydynnn._inputs import SparseRow, as_number, as_row
from pydynnn._rows import TableRow, Timestamp

cdef extern from "Python.h":
    const void *PyUnicode_DATA(object text)
    Py_ssize_t PyUnicode_GET_LENGTH(object text)
    int PyUnicode_KIND(object text)

cdef extern from "row/hash.h" nogil:
    uint64_t dn_hash_pair(uint64_t first, uint64_t second)
    uint64_t dn_hash_text(const void *text, size_t length, int width)
    uint64_t dn_hash_index(uint64_t index)

cdef extern from "row/text.h" nogil:
    size_t dn_text_room(size_t length)
    size_t dn_text_words(const void *text, size_t length, int width, uint64_t *words)
    unsigned dn_text_spelling(const char *text, size_t length)

cdef extern from "features/calendar.h" nogil:
    const double DN_CALENDAR_LIMIT
    int64_t dn_days_since_1970(int year, int month, int day)

cdef extern from "row/schema.h":
    enum: DN_SHARED_INDICATORS

initialise()
dt.import_datetime()

cdef enum:
    MOST_VALUES = 200_000  # keys, tags and distinct words, in one row
    MOST_CHARACTERS = 2_000_000  # in one row
    MOST_DEPTH = 32
    LONGEST_OWN_INDICATOR = 256  # characters

cdef frozenset NUMPY_FLOATS = frozenset([np.dtype(code).type for code in "?ef"])
cdef object from_iso = dt.datetime.fromisoformat


# Names.

cdef object plain_name(name, int depth=0):
    """Reduce a feature's name to types that can be saved."""
    if isinstance(name, str):
        return PyUnicode_FromObject(name)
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


cdef uint64_t hash_text(text) noexcept:
    return dn_hash_text(PyUnicode_DATA(text), PyUnicode_GET_LENGTH(text), PyUnicode_KIND(text))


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


# Times.

cdef void set_time(dn_cell *cell, double seconds, double offset) noexcept nogil:
    set_number(cell, seconds)
    if fabs(seconds) < DN_CALENDAR_LIMIT:
        cell.kind = DN_CELL_TIME
        cell.offset = <int32_t>offset if fabs(offset) <= 86400 else 0


cdef bint set_date(dn_cell *cell, value) except -1:
    """Take a date or a datetime, and say whether it has a zone."""
    cdef int64_t micros, ahead = 0
    if not dt.PyDateTime_CheckExact(value) and type(value).__name__ == "NaTType":
        return False
    micros = 86400 * dn_days_since_1970(
        dt.PyDateTime_GET_YEAR(value), dt.PyDateTime_GET_MONTH(value), dt.PyDateTime_GET_DAY(value)
    )
    offset = None
    if dt.PyDateTime_Check(value):
        micros += 3600 * dt.PyDateTime_DATE_GET_HOUR(value) + dt.PyDateTime_DATE_GET_SECOND(value)
        micros += 60 * dt.PyDateTime_DATE_GET_MINUTE(value)
        if dt.datetime_tzinfo(value) is not None:
            offset = value.utcoffset()
            ahead = 0 if offset is None else <int64_t><double>offset.total_seconds()
        micros = (micros - ahead) * 1_000_000 + dt.PyDateTime_DATE_GET_MICROSECOND(value)
    else:
        micros *= 1_000_000
    set_time(cell, micros / 1e6, ahead)
    return offset is not None


cdef inline object iso_time(text):
    """Give the datetime that a text spells in ISO 8601, as JSON brings times, or None."""
    cdef const char *letters = <const char *>PyUnicode_DATA(text)
    if 10 <= PyUnicode_GET_LENGTH(text) <= 35 and letters[4] == b"-" and letters[7] == b"-":
        if PyUnicode_GET_LENGTH(text) == 10 or letters[10] == b"T" or letters[10] == b" ":
            try:
                return from_iso(text)
            except ValueError:
                pass
    return None


cdef dn_time as_time(time) except *:
    """Read the `time=` of a call."""
    cdef dn_cell cell
    cdef dn_zone zone = DN_PLAIN_SECONDS
    if time is None:
        return dn_time(NAN, zone)
    if PyFloat_CheckExact(time) and not isnan(PyFloat_AS_DOUBLE(time)):
        return dn_time(PyFloat_AS_DOUBLE(time), zone)
    cell.number = NAN
    if isinstance(time, str):
        time = iso_time(time) or time
    if dt.PyDate_Check(time):
        zone = DN_ZONED if set_date(&cell, time) else DN_NAIVE
    elif isinstance(time, np.datetime64):
        cell.number, zone = as_number(time, "time"), DN_NAIVE
    elif isinstance(time, (int, float, np.integer, np.floating)) and not isinstance(
        time, (bool, np.timedelta64)
    ):
        cell.number = as_number(time, "time")
    else:
        raise TypeError(
            f"time must be a datetime, a numpy.datetime64 or seconds, not {type(time).__name__}"
        )
    if cell.number != cell.number:
        raise ValueError("time is missing (NaN or NaT)")
    return dn_time(cell.number, zone)


# Values.

cdef inline int count_values(Reader *reader, size_t count) except -1:
    reader.values += count
    if reader.values > MOST_VALUES:
        raise ValueError(f"a row holds more than {MOST_VALUES:,} keys, tags and distinct words")
    return 0


cdef inline int count_characters(Reader *reader, text) except -1:
    reader.characters += PyUnicode_GET_LENGTH(text)
    if reader.characters > MOST_CHARACTERS:
        raise ValueError(f"a row holds more than {MOST_CHARACTERS:,} characters of text")
    return 0


cdef inline uint64_t *room_for_parts(Reader *reader, dn_cell *cell, size_t count) except NULL:
    if reader.buffer.part_count + count > reader.buffer.part_capacity:
        check(dn_record_buffer_reserve(&reader.buffer, 0, count))
    cell.first_part = <uint32_t>reader.buffer.part_count
    return reader.buffer.parts + reader.buffer.part_count


cdef inline int set_text(Reader *reader, dn_cell *cell, text) except -1:
    cdef const char *letters = <const char *>PyUnicode_DATA(text)
    cdef size_t length = PyUnicode_GET_LENGTH(text)
    cdef int width = PyUnicode_KIND(text)
    cdef uint64_t *words
    count_characters(reader, text)
    if width == 1 and letters[0] <= b"9":
        if reader.takes_tokens and (time := iso_time(text)) is not None:
            return set_date(cell, time)
        cell.flags |= dn_text_spelling(letters, length)
    cell.kind, cell.value = DN_CELL_TEXT, dn_hash_text(letters, length, width)
    if reader.takes_tokens:
        words = room_for_parts(reader, cell, dn_text_room(length))
        cell.parts = <uint32_t>dn_text_words(letters, length, width, words)
        reader.buffer.part_count += cell.parts
        return count_values(reader, cell.parts)
    cell.shared = crc32(str.encode(text, "utf-8", "surrogatepass")) % DN_SHARED_INDICATORS
    if length > LONGEST_OWN_INDICATOR:
        cell.flags |= DN_CELL_LONG
    return 0


cdef inline int set_integer(dn_cell *cell, value) except -1:
    cdef int overflow
    set_whole(cell, PyLong_AsLongLongAndOverflow(value, &overflow))
    if overflow:
        set_number(cell, as_number(value, None))
        cell.flags |= DN_CELL_HASHED
        cell.value = hash_text(str(int(value))) if cell.kind == DN_CELL_NUMBER else 0
    return 0


cdef int set_tags(Reader *reader, dn_cell *cell, name, tuple tags) except -1:
    cdef uint64_t *hashes = room_for_parts(reader, cell, len(tags))
    cdef size_t count = 0
    for tag in tags:
        if isinstance(tag, (int, np.integer, np.bool_)) or type(tag).__name__ == "UUID":
            tag = str(tag if type(tag).__name__ == "UUID" else int(tag))
        if isinstance(tag, str):
            count_characters(reader, tag)
            hashes[count] = hash_text(tag)
            count += 1
        elif tag is not None and not (isinstance(tag, float) and tag != tag):
            raise TypeError(
                f"the tags of feature {name!r} must be strs or ints, not {type(tag).__name__}"
            )
    cell.kind, cell.parts = DN_CELL_TAGS, <uint32_t>dn_sort_distinct(hashes, count)
    reader.buffer.part_count += cell.parts
    return 0


cdef bint is_vector(tuple items) except -1:
    """A list with a fraction's type in it is a vector, such as an embedding, and not tags."""
    for item in items:
        if isinstance(item, str):
            return False
    return any([isinstance(item, (float, np.floating)) for item in items])


cdef int add_nested(Reader *reader, name, items, list notes, int depth) except -1:
    if depth >= MOST_DEPTH:
        raise ValueError(
            f"a row is nested more than {MOST_DEPTH} deep, or a dict in it contains itself"
        )
    reader.is_nested = True
    for key, value in items:
        inner = f"{plain_name(name)}.{plain_name(key)}"
        count_characters(reader, inner)
        add_at_depth(reader, named_cell(inner), inner, value, notes, depth + 1)
    return 0


cdef bint set_other(Reader *reader, dn_cell *cell, name, value, list notes, int depth) except -1:
    """Take a value of a rarer type, and say whether it filled the cell or added its own."""
    if isinstance(value, Timestamp):
        set_time(cell, value, value.offset or 0.0)
    elif isinstance(value, float) or type(value) in NUMPY_FLOATS:
        set_number(cell, value)
    elif isinstance(value, np.datetime64):
        set_time(cell, as_number(value, name), 0.0)
    elif isinstance(value, np.integer) and not isinstance(value, np.timedelta64):
        set_integer(cell, int(value))
    elif isinstance(value, (dict, list, tuple, Set, Mapping)) or (
        isinstance(value, np.ndarray) and value.ndim == 1
    ):
        count_values(reader, len(value))
        is_mapping = isinstance(value, (dict, Mapping))
        items = tuple(value.items() if is_mapping else value)
        if reader.kind == DN_RECORD_ARRAY and not all([isinstance(each, str) for each in items]):
            as_number(value, name)  # which refuses it: such a row is more likely a 2-D array
        if is_mapping or (not isinstance(value, Set) and is_vector(items)):
            reader.values -= len(items)  # each is counted as it is added
            add_nested(reader, name, items if is_mapping else enumerate(items), notes, depth)
            return False
        set_tags(reader, cell, name, items)
    elif type(value).__name__ == "UUID":
        add_at_depth(reader, cell[0], name, str(value), notes, depth)
        return False
    else:
        set_number(cell, as_number(value, name))
    return True


cdef inline int add_at_depth(
    Reader *reader, dn_cell cell, name, value, list notes, int depth
) except -1:
    count_values(reader, 1)
    if PyFloat_CheckExact(value):
        set_number(&cell, PyFloat_AS_DOUBLE(value))
    elif isinstance(value, str):
        set_text(reader, &cell, value)
    elif isinstance(value, int):
        set_integer(&cell, value)
    elif value is None:
        pass
    elif dt.PyDate_Check(value):
        set_date(&cell, value)
    elif not set_other(reader, &cell, name, value, notes, depth):
        return 0
    if cell.kind == DN_CELL_MISSING and (reader.kind >= DN_RECORD_DICT or depth):
        return 0  # a gap in a dict is the same as no key, but in a table it holds a column's place
    if reader.buffer.cell_count == reader.buffer.cell_capacity:
        check(dn_record_buffer_reserve(&reader.buffer, 1, 0))
    reader.buffer.cells[reader.buffer.cell_count] = cell
    reader.buffer.cell_count += 1
    if notes is not None:
        text = PyUnicode_FromObject(value) if cell.kind == DN_CELL_TEXT else None
        if cell.flags & (DN_CELL_WHOLE | DN_CELL_HASHED) and cell.kind == DN_CELL_NUMBER:
            text = str(int(value))
        notes.append((plain_name(name), text))
    return 0


cdef int add_value(Reader *reader, dn_cell cell, name, value, list notes) except -1:
    return add_at_depth(reader, cell, name, value, notes, 0)


# Rows.

cdef int refuse_repeated_names(Reader *reader) except -1:
    cdef dn_cell unused
    cdef size_t i, count = reader.buffer.cell_count - reader.first_cell
    cdef uint64_t *names = room_for_parts(reader, &unused, count)
    for i in range(count):
        names[i] = reader.buffer.cells[reader.first_cell + i].name
    if dn_sort_distinct(names, count) < count:
        raise ValueError(
            "a row has one feature twice: {'a': {'b': 1}} and {'a.b': 1} are both called 'a.b'"
        )
    return 0


cdef int end_row(Reader *reader, dn_record *record) except -1:
    """The record points into the buffer, and so holds until more is read."""
    if reader.is_nested:
        refuse_repeated_names(reader)
    record[0] = dn_record(
        reader.kind, reader.buffer.cell_count - reader.first_cell,
        reader.buffer.part_count - reader.first_part, reader.buffer.cells + reader.first_cell,
        reader.buffer.parts, NULL, NULL,
    )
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
        memset(&cell, 0, sizeof(cell))
        cell.flags = DN_CELL_INDEXED
        for value in <list>x:
            add_at_depth(reader, cell, cell.name, value, notes, 0)
            cell.name += 1
        end_row(reader, record)
        return None
    elif type(x) is TableRow or type(x) is SparseRow:
        begin_row(reader, DN_RECORD_TABLE if type(x) is TableRow else DN_RECORD_SPARSE)
    elif is_plain_array(x):
        begin_row(reader, DN_RECORD_ARRAY)
        count_values(reader, len(x))
        return read_row(reader, x.tolist(), record, notes)
    elif type(x) is cnp.ndarray and x.ndim == 1 and x.dtype.kind == "f":
        return read_row(reader, x.astype(np.float64), record, notes)
    else:
        return read_row(reader, as_row(x), record, notes)

    for name, value in (<dict>x).items():
        if reader.last_row != NULL:
            keep(reader.last_row, name, value)
        if value is None and reader.kind != DN_RECORD_TABLE:
            count_values(reader, 1)
            continue
        if isinstance(name, str):
            count_characters(reader, name)
            memset(&cell, 0, sizeof(cell))
            cell.name = dn_hash_text(
                PyUnicode_DATA(name), PyUnicode_GET_LENGTH(name), PyUnicode_KIND(name)
            )
        else:
            cell = named_cell(name)
        add_at_depth(reader, cell, name, value, notes, 0)
    end_row(reader, record)
    return None
