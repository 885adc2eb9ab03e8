# From one Python value to a cell (row/record.h), whatever form the value has: 17, 17.0, "17" and
# Decimal(17) give the same one. Every door into a model leads here, and so does every time.

from cpython cimport datetime as dt
from cpython.conversion cimport PyOS_string_to_double
from cpython.float cimport PyFloat_AS_DOUBLE, PyFloat_CheckExact
from cpython.long cimport PyLong_AsLongLongAndOverflow
from libc.math cimport NAN, fabs, isinf, isnan
from libc.string cimport memset

from pydynnn._binding.base cimport check

import re
from numbers import Complex, Number, Real
from unicodedata import normalize
from zlib import crc32

import numpy as np

cdef extern from "features/calendar.h" nogil:
    const double DN_CALENDAR_LIMIT
    int64_t dn_days_since_1970(int year, int month, int day)

cdef extern from "model/row.h":
    const double DN_RAW_LIMIT

dt.import_datetime()

cdef enum:
    LONGEST_OWN_INDICATOR = 256  # characters
    MOST_DIGITS = 4000  # of an int; Python spells none much longer

cdef frozenset NUMPY_FLOATS = frozenset([np.dtype(code).type for code in "?efg"])
cdef set READ_AS_STRS = {"UUID", "IPv4Address", "IPv6Address", "Interval", "Period"}
cdef object SECOND = np.timedelta64(1, "s"), EPOCH = np.datetime64(0, "s")
cdef object from_iso = dt.datetime.fromisoformat, time_from_iso = dt.time.fromisoformat
# Normalising takes quadratic time in a run of accents, so a long text goes through it in pieces.
cdef object pieces_of = re.compile(r".{1,256}(?:\s|\Z)|.{1,256}", re.DOTALL).findall

# The strs that stand for something else: a number, or a flag that says what kind of gap.
cdef dict KEYWORDS = {
    form: meaning
    for words, meaning in [
        ("true", 1.0), ("false", 0.0), ("inf +inf infinity", np.inf), ("-inf -infinity", -np.inf),
        (r" nan NaN null n/a #n/a <na> NaT \N", DN_CELL_GAP),
        ("na n.a. none ? - -- .", DN_CELL_MAYBE_GAP),
    ]
    for word in words.split(" ")
    for form in (word, word.upper(), word.title())
} | dict.fromkeys(["Nan", "Nat", "NAT"], DN_CELL_MAYBE_GAP)  # these are also names
for keyword in KEYWORDS:
    keyword_lengths[ord(keyword[:1] or "\0")] |= 1 << len(keyword)


class Timestamp(float):
    """Seconds since 1970: a float to other code, and a time stamp to our models."""

    offset = None  # how many seconds its own clock is ahead of UTC, if it has a zone


class Id(int):
    """A whole number from a column that is declared to hold categories."""

    __slots__ = ()


cdef object ID = Id, TIMESTAMP = Timestamp


# Times.

def numpy_seconds(times):
    """Give NumPy times as seconds since 1970, or durations as seconds. NaT becomes NaN."""
    if times.dtype == "M8[ns]":
        times = times.astype("M8[us]")  # as a datetime has it
    return (times - EPOCH if times.dtype.kind == "M" else times) / SECOND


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


cdef object iso_time(text):
    """Give the datetime or the time of day that an ASCII text spells in ISO 8601, or None."""
    cdef const char *letters = <const char *>PyUnicode_DATA(text)
    cdef Py_ssize_t length = PyUnicode_GET_LENGTH(text)
    try:
        if 10 <= length <= 35 and letters[4] == b"-" and letters[7] == b"-":
            if length == 10 or letters[10] == b"T" or letters[10] == b" ":
                return from_iso(text.replace(" UTC", "Z") if letters[length - 1] == b"C" else text)
        elif 4 <= length <= 21 and (letters[1] == b":" or letters[2] == b":"):
            return time_from_iso("0" + text if letters[1] == b":" else text)
    except ValueError:
        pass
    return None


cdef dn_time time_or_gap(time, name) except *:
    """Read a moment: a time stamp of any library, its ISO form, or seconds. A gap gives NaN."""
    cdef dn_cell cell
    cdef dn_zone zone = DN_PLAIN_SECONDS
    memset(&cell, 0, sizeof(cell))
    if isinstance(time, str):
        time = text = set_text(&cell, time, 0, NULL)
        if cell.flags & (DN_CELL_GAP | DN_CELL_MAYBE_GAP):
            return dn_time(NAN, zone)
        try:
            is_seconds = cell.kind == DN_CELL_NUMBER and not (len(text) == 8 and text.isdigit())
            time = float(text) if is_seconds else from_iso(text.replace(" UTC", "Z"))
        except ValueError:
            raise ValueError(
                f"{name} holds {text[:60]!r}, which is not a time in ISO form, "
                "such as 2024-03-01T14:30"
            ) from None
    if dt.PyDate_Check(time):
        zone = DN_ZONED if set_date(&cell, time) else DN_NAIVE
    elif (
        isinstance(time, (bool, np.bool_, dt.time, dt.timedelta, np.timedelta64))
        or not set_scalar(&cell, time, 0, NULL) or cell.kind == DN_CELL_TEXT
    ):
        raise TypeError(
            f"{name} must be a datetime, a numpy.datetime64 or seconds, not {type(time).__name__}"
        )
    elif isinstance(time, (Timestamp, np.datetime64)):
        zone = DN_NAIVE if getattr(time, "offset", None) is None else DN_ZONED
    return dn_time(NAN if cell.kind == DN_CELL_MISSING else cell.number, zone)


cdef dn_time as_time(time) except *:
    """Read the `time=` of a call."""
    if time is None:
        return dn_time(NAN, DN_PLAIN_SECONDS)
    if PyFloat_CheckExact(time) and not isnan(PyFloat_AS_DOUBLE(time)):
        return dn_time(PyFloat_AS_DOUBLE(time), DN_PLAIN_SECONDS)
    cdef dn_time moment = time_or_gap(time, "time")
    if isnan(moment.seconds):
        raise ValueError("time is missing (NaN or NaT)")
    return moment


def read_times(times, name):
    """Give the seconds of each of `times`, and the set of their kinds."""
    cdef dn_time moment
    cdef list seconds = []
    cdef set kinds = set()
    for time in times:
        moment = time_or_gap(time, name)
        seconds.append(moment.seconds)
        if not isnan(moment.seconds):
            kinds.add(("number", "naive", "zoned")[<int>moment.zone])
    return np.array(seconds, np.float64), kinds


# Text.

cdef inline object normalised(form, text):
    if PyUnicode_GET_LENGTH(text) <= 256:
        return normalize(form, text)
    return "".join([normalize(form, piece) for piece in pieces_of(text)])


cdef inline object tidy(text):
    """Strip a str, and give it ordinary spaces and NFC form. Most need none of that."""
    cdef const char *letters = <const char *>PyUnicode_DATA(text)
    if not PyUnicode_IS_ASCII(text):
        return normalised("NFC", str.strip(text).replace("\xa0", " "))
    if letters[0] > b" " and letters[PyUnicode_GET_LENGTH(text) - 1] > b" " and type(text) is str:
        return text
    return PyUnicode_FromObject(str.strip(text))


cdef inline bint set_spelled_number(dn_cell *cell, text) except -1:
    """Take the number that an ASCII text spells, and say whether there is one."""
    cdef const char *letters = <const char *>PyUnicode_DATA(text)
    cdef dn_spelling spelling = dn_text_spelling(letters, PyUnicode_GET_LENGTH(text))
    if spelling == DN_NO_NUMBER:
        return False
    cdef double number = PyOS_string_to_double(letters, NULL, NULL)
    if spelling == DN_LIKE_CODE and isinf(number):  # such as the hash "123e456"
        return False
    set_number(cell, number)
    cdef bint is_long = fabs(number) >= DN_EXACT_IN_FLOAT
    if spelling == DN_DECIMAL and is_long and "e" not in text.lower():
        digits, _, fraction = text.partition(".")
        if not fraction.strip("0"):
            cell.value, spelling = hash_text(digits), DN_DIGITS
    if spelling == DN_ZERO_PADDED or (spelling == DN_DIGITS and is_long):
        cell.flags |= DN_CELL_SPELLED | DN_CELL_ID
    elif spelling == DN_LIKE_CODE:
        cell.flags |= DN_CELL_SPELLED
    return True


cdef object set_text(dn_cell *cell, text, int text_parts, dn_record_buffer *buffer):
    """Take a str, and give it as it was hashed. With WORDS, those are appended to the buffer."""
    text = tidy(text)
    cdef size_t length = PyUnicode_GET_LENGTH(text)
    cdef unsigned char first = (<const unsigned char *>PyUnicode_DATA(text))[0]
    cell.kind, cell.value = DN_CELL_TEXT, hash_text(text)
    cell.flags |= DN_CELL_FROM_STR
    words = text
    if not PyUnicode_IS_ASCII(text):
        if text_parts & WORDS:  # as Unicode matches text without regard to case
            words = normalised("NFKC", normalised("NFKC", text).casefold())
    elif first <= b"9" and set_spelled_number(cell, text):
        pass
    elif b"0" <= first <= b"9" and (time := iso_time(text)) is not None:
        set_scalar(cell, time, 0, NULL)
    elif may_be_keyword(first, length):
        meaning = KEYWORDS.get(text, 0)
        if type(meaning) is float:
            set_number(cell, meaning)
        else:
            cell.flags |= <uint16_t>meaning
    if text_parts & SHARED_INDICATOR:
        cell.shared = crc32(str.encode(text, "utf-8", "surrogatepass")) % DN_SHARED_INDICATORS
        cell.flags |= DN_CELL_LONG if length > LONGEST_OWN_INDICATOR else 0
    if text_parts & WORDS and cell.kind != DN_CELL_TIME:
        length = PyUnicode_GET_LENGTH(words)
        if buffer.part_count + dn_text_room(length) > buffer.part_capacity:
            check(dn_record_buffer_reserve(buffer, 0, dn_text_room(length)))
        cell.first_part = <uint32_t>buffer.part_count
        cell.parts = <uint32_t>dn_text_words(
            PyUnicode_DATA(words), length, PyUnicode_KIND(words), buffer.parts + buffer.part_count
        )
        buffer.part_count += cell.parts
    return text


# Any single value.

cdef int set_integer(dn_cell *cell, value) except -1:
    cdef int overflow
    cdef int64_t number = PyLong_AsLongLongAndOverflow(value, &overflow)
    if not overflow:
        set_whole(cell, number)
    elif int.bit_length(value) < 3.32 * MOST_DIGITS:
        set_text(cell, int.__repr__(value), 0, NULL)
    return 0


cdef bint set_scalar(dn_cell *cell, value, int text_parts, dn_record_buffer *buffer) except -1:
    """Fill a cell that has only its name, and say whether the value is a single one that we know.
    Other libraries' types are told by name, so that none of them need be imported."""
    if isinstance(value, str):
        set_text(cell, value, text_parts, buffer)
    elif isinstance(value, int):
        set_integer(cell, value)
        cell.flags |= DN_CELL_ID if type(value) is ID else 0
    elif dt.PyDate_Check(value):
        set_date(cell, value)
    elif isinstance(value, (list, tuple, dict)):
        return False
    elif isinstance(value, TIMESTAMP):
        set_time(cell, value, value.offset or 0.0)
    elif isinstance(value, float) or type(value) in NUMPY_FLOATS:
        set_number(cell, value)
    elif isinstance(value, np.datetime64):
        set_time(cell, numpy_seconds(value), 0.0)
    elif isinstance(value, np.timedelta64):
        set_number(cell, numpy_seconds(value))
    elif isinstance(value, np.integer):
        set_integer(cell, int(value))
    elif dt.PyDelta_Check(value):
        set_number(cell, value.total_seconds())
    elif dt.PyTime_Check(value):
        set_date(cell, dt.datetime.combine(dt.date(1970, 1, 1), value))
        cell.kind = DN_CELL_NUMBER
    elif type(value).__name__ in READ_AS_STRS:
        set_text(cell, str(value), text_parts, buffer)
    elif isinstance(value, Number) and not isinstance(value, Complex):  # a Decimal
        if 15 <= value.adjusted() < MOST_DIGITS and value == value.to_integral_value():
            set_integer(cell, int(value))
        elif not value.is_nan():
            set_number(cell, float(value))
    elif isinstance(value, Real):
        if abs(value) < 1e308:
            set_number(cell, float(value))
    else:
        return value is None or type(value).__name__ in ("MaskedConstant", "NAType")
    return True


cdef object refuse_value(name, value):
    raise TypeError(
        f"feature {name!r} must be a number, a str, a time, None or, in a row with names, a list "
        f"or a dict; not {type(value).__name__}"
    )


def as_number(value, name):
    """Give a value as a float: seconds for a time or a duration, and NaN for a gap."""
    cdef dn_cell cell
    memset(&cell, 0, sizeof(cell))
    if not set_scalar(&cell, value, 0, NULL) or cell.kind == DN_CELL_TEXT:
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    return NAN if cell.kind == DN_CELL_MISSING else cell.number


cpdef double as_target(y) except? -1:
    """Check a regressor's target."""
    if type(y) is not float:
        y = typed(y)
        if y is None:
            raise ValueError("a target is missing (None)")
        if not isinstance(y, (Number, np.bool_)) or isinstance(y, (complex, np.timedelta64)):
            raise TypeError(f"a target must be a number, not {type(y).__name__}")
        y = as_number(y, "target")
    if not -DN_RAW_LIMIT <= <double>y <= DN_RAW_LIMIT:
        raise ValueError(f"a target must be a finite number within {DN_RAW_LIMIT:g} of 0, not {y}")
    return y


def declared_category(value):
    """Let a whole number say by itself that it is an id. Any other value stays as it is."""
    if isinstance(value, str) and value[len(value) - 1:].isdigit():
        number = typed(value)
        return ID(number) if type(number) is int else value
    return ID(value) if type(value) is int or (type(value) is float and value % 1 == 0) else value


def typed(value, bint among_text=False):
    """Give what a str stands for: None, a bool, a number, a Timestamp or a tidy str. A model reads
    the result as it reads the str. In a column that holds text, only gaps are changed."""
    cdef dn_cell cell
    if not isinstance(value, str):
        return value
    memset(&cell, 0, sizeof(cell))
    text = set_text(&cell, value, 0, NULL)
    if cell.flags & (DN_CELL_GAP if among_text else DN_CELL_GAP | DN_CELL_MAYBE_GAP):
        return None
    if among_text or cell.kind == DN_CELL_TEXT:
        return text
    if cell.kind == DN_CELL_TIME:
        stamp = Timestamp(cell.number)
        if time_or_gap(text, "").zone == DN_ZONED:
            stamp.offset = float(cell.offset)
        return stamp
    if text.lstrip("+-").isdigit():
        is_padded = cell.flags & DN_CELL_ID and text.lstrip("-")[0] in "0+"
        return text if is_padded or len(text) > MOST_DIGITS else int(text)
    if cell.flags & DN_CELL_ID:  # a long id that ends in ".0"
        return typed(text.partition(".")[0])
    return bool(cell.number) if text.lower() in ("true", "false") else cell.number
