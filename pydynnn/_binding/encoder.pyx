# From users' rows to raw C rows: names to columns, text to indicator columns, gaps to NaN.

cimport cython
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.long cimport PyLong_AsLongLongAndOverflow
from libc.math cimport NAN

from pydynnn._binding.base cimport doubles, initialise
from pydynnn._binding.labels cimport PyUnicode_FromObject

import warnings
from zlib import crc32

import numpy as np

from pydynnn._inputs import NUMERIC_KINDS, as_number, as_row
from pydynnn._rows import TableRow

initialise()

MAX_COLUMNS = 100_000

# A text feature's first values get a column each. Later or longer ones share columns by hash.
cdef Py_ssize_t OWN_COLUMNS = 64
cdef Py_ssize_t SHARED_COLUMNS = 64
cdef Py_ssize_t LONGEST_OWN_TEXT = 256

cdef frozenset NUMPY_NUMBERS = frozenset([np.dtype(code).type for code in "?bhilqBHILQef"])

# What the first row was. That decides whether a row may be matched by position, or add a name.
cdef str ARRAY = "array", TABLE = "table", DICT = "dict"


cdef object encodable(x):
    """Pass the common kinds of row as they are, and convert the rest."""
    cdef cnp.ndarray array
    if cnp.PyArray_CheckExact(x):
        array = <cnp.ndarray>x
        if (
            cnp.PyArray_NDIM(array) == 1
            and cnp.PyArray_TYPE(array) in (cnp.NPY_DOUBLE, cnp.NPY_FLOAT)
            and cnp.PyArray_ISBEHAVED_RO(array)
        ):
            return x
    elif type(x) is dict or type(x) is list:
        return x
    return as_row(x)


cdef inline double number_of(value, name) except? -1:
    cdef int overflow
    cdef long long whole
    if isinstance(value, float):
        return PyFloat_AS_DOUBLE(value)
    if isinstance(value, int):
        whole = PyLong_AsLongLongAndOverflow(value, &overflow)
        if not overflow:
            return <double>whole
    if value is None:
        return NAN
    return value if type(value) in NUMPY_NUMBERS else as_number(value, name)


cdef object plain_name(name):
    """Reduce a feature's name to types that can be saved."""
    if isinstance(name, str):
        return PyUnicode_FromObject(name)
    if isinstance(name, (int, np.integer)):
        return int(name)
    if isinstance(name, (float, np.floating)) and np.isfinite(name):
        return float(name)
    if isinstance(name, (tuple, list)):
        return tuple([plain_name(part) for part in name])
    raise TypeError(f"a feature's name must be a str, a number or a tuple of those, not {name!r}")


def _name_order(item):
    name = plain_name(item[0])
    return type(name).__name__, (repr(name) if type(name) is tuple else name)


cdef object category_of(dict categories, text):
    """Give what identifies a text's column: itself, or the number of the column it shares."""
    if text in categories or (
        len(text) <= LONGEST_OWN_TEXT and len(categories) < OWN_COLUMNS
    ):
        return PyUnicode_FromObject(text)
    return crc32(str.encode(text, "utf-8", "surrogatepass")) % SHARED_COLUMNS


@cython.final
cdef class Encoder:
    """The columns of a model's raw rows. They are only ever appended, and only to a copy, so a
    refused row leaves the model's own encoder as it was."""

    def __init__(self, layout=None, columns=()):
        if layout not in (None, ARRAY, TABLE, DICT) or (columns and layout is None):
            raise ValueError(f"{layout!r} is not a layout of rows")
        self.layout = layout
        self.columns, self.names, self.numbers, self.texts = [], [], {}, {}
        for name, category in columns:
            if category is not None and type(category) not in (str, int):
                raise ValueError(f"{category!r} is not a category")
            self.add_column(plain_name(name), category)
        if len(set(self.columns)) != len(self.columns):
            raise ValueError("a column is listed twice")

    cdef Encoder copy(self):
        cdef Encoder twin = Encoder.__new__(Encoder)
        twin.layout = self.layout
        twin.columns, twin.names = self.columns.copy(), self.names.copy()
        twin.numbers = self.numbers.copy()
        twin.texts = {name: categories.copy() for name, categories in self.texts.items()}
        return twin

    cdef Py_ssize_t width(self) noexcept:
        return len(self.columns)

    cdef bint knows(self, name) except -1:
        return name in self.numbers or name in self.texts

    cdef add_column(self, name, category):
        if len(self.columns) >= MAX_COLUMNS:
            raise ValueError(f"the rows need more than {MAX_COLUMNS:,} input columns")
        if not self.knows(name):
            self.names.append(name)
        if category is None:
            self.numbers[name] = len(self.columns)
        else:
            self.texts.setdefault(name, {})[category] = len(self.columns)
        self.columns.append((name, category))

    # Matching a row's values to names.

    cdef object positional_names(self, Py_ssize_t count):
        if self.layout is None:
            if count == 0:
                raise ValueError("a row needs at least one value")
            return range(count)
        if self.layout == DICT:
            raise TypeError("this model learned from dicts, so its rows need named features")
        if count != len(self.names):
            raise ValueError(f"a row has {count:,} values, but the model has {len(self.names):,}")
        return self.names

    cdef object table_names(self, names):
        """Match columns by name, or by position for a model whose features have no names."""
        if self.layout == ARRAY:
            known = all([self.knows(name) for name in names])
            return names if known else self.positional_names(len(names))
        if self.names and not any([self.knows(name) for name in names]):
            raise ValueError(f"no column is a feature of this model, such as {self.names[0]!r}")
        return names

    cdef object items_of(self, x):
        """Give an encodable row that is not a plain dict as (name, value) pairs."""
        if type(x) is TableRow:
            return zip(self.table_names(x), x.values())
        return zip(self.positional_names(len(x)), x)

    # Encoding. Each tells whether the row holds something that has no column yet.

    cdef bint put(self, name, value, double *raw) except -1:
        cdef double number
        if isinstance(value, str):
            return self.put_text(name, value, raw)
        number = number_of(value, name)
        column = self.numbers.get(name)
        if column is None:
            if self.layout == ARRAY and name not in self.texts:
                raise ValueError(f"this model learned from arrays, and has no feature {name!r}")
            if number == number and name in self.texts:
                warnings.warn(
                    f"feature {name!r} has held text, so a number is none of its categories; "
                    "pass codes as strs",
                    stacklevel=1,
                )
            return number == number
        raw[<Py_ssize_t>column] = number
        return False

    cdef bint put_text(self, name, text, double *raw) except -1:
        cdef dict categories = self.texts.get(name)
        if categories is None:
            if self.layout == ARRAY and name not in self.numbers:
                raise ValueError(f"this model learned from arrays, and has no feature {name!r}")
            if name in self.numbers:
                warn_of_number_as_text(name, text, may_be_code=False)
            return True
        for column in categories.values():
            raw[<Py_ssize_t>column] = 0.0
        column = categories.get(category_of(categories, text))
        if column is None:
            return True
        raw[<Py_ssize_t>column] = 1.0
        return False

    cdef bint encode(self, x, double *raw) except -1:
        """Check an encodable row, and write it to `raw`. What has no column is left out."""
        cdef Py_ssize_t column, width = self.width()
        cdef bint novel = self.layout is None
        if cnp.PyArray_CheckExact(x) and not self.texts and not novel:
            self.positional_names(cnp.PyArray_DIM(<cnp.ndarray>x, 0))
            copy_numbers(<cnp.ndarray>x, raw)
            return False
        for column in range(width):
            raw[column] = NAN
        if type(x) is dict:
            for name, value in (<dict>x).items():
                novel |= self.put(name, value, raw)
        else:
            for name, value in self.items_of(x):
                novel |= self.put(name, value, raw) or not self.knows(name)
        return novel

    cdef cnp.ndarray encode_rows(
        self, batch, Py_ssize_t start, Py_ssize_t stop, bint until_novel
    ):
        """Encode rows of a Batch; with `until_novel`, only those before the first novel one."""
        cdef Py_ssize_t row, width = self.width()
        cdef cnp.ndarray raw
        rows = batch.rows
        if type(rows) is not list and rows.dtype.kind in NUMERIC_KINDS and self.layout is not None:
            if batch.names is None:
                names = self.positional_names(rows.shape[1])
            else:
                names = self.table_names(batch.names)
            if not self.texts and (names is self.names or list(names) == self.names):
                return np.require(rows[start:stop], np.float64, "CA")
            columns = [self.numbers.get(name) for name in names]
            if None not in columns:
                raw = np.full((stop - start, width), np.nan)
                raw[:, columns] = rows[start:stop]
                return raw

        raw = np.empty((stop - start, width))
        for row in range(stop - start):
            x = encodable(rows[start + row]) if type(rows) is list else batch.row(start + row)
            if self.encode(x, doubles(raw) + row * width) and until_novel:
                return raw[:row]
        return raw

    cdef extend(self, x):
        """Append the columns that an encodable row needs. Call it on a copy."""
        cdef bint ordered = type(x) is not dict
        items = list(self.items_of(x)) if ordered else sorted(x.items(), key=_name_order)
        if self.layout is None:
            self.layout = TABLE if type(x) is TableRow else ARRAY if ordered else DICT
        for name, value in items:
            if isinstance(value, str):
                if not self.knows(name):
                    warn_of_number_as_text(name, value, may_be_code=True)
                categories = self.texts.get(name, {})
                category = category_of(categories, value)
                if category not in categories:
                    self.add_column(plain_name(name), category)
            elif name not in self.numbers:
                # A gap in a dict is the same as no key, but in a table it holds a column's place.
                number = number_of(value, name)
                if number == number or (ordered and name not in self.texts):
                    self.add_column(plain_name(name), None)


cdef inline void copy_numbers(cnp.ndarray row, double *raw) noexcept:
    cdef const char *first = <const char *>cnp.PyArray_DATA(row)
    cdef Py_ssize_t i, stride = cnp.PyArray_STRIDE(row, 0)
    if cnp.PyArray_TYPE(row) == cnp.NPY_DOUBLE:
        for i in range(cnp.PyArray_DIM(row, 0)):
            raw[i] = (<const double *>(first + i * stride))[0]
    else:
        for i in range(cnp.PyArray_DIM(row, 0)):
            raw[i] = (<const float *>(first + i * stride))[0]


cdef warn_of_number_as_text(name, text, bint may_be_code):
    """Catch unparsed CSV cells. In a new feature, a whole number may be meant as a code."""
    whole, point, fraction = str.partition(str.strip(text).lstrip("+-"), ".")
    if (point or not may_be_code) and (whole + fraction).isdigit():
        warnings.warn(
            # Without the value, so that Python shows and remembers it only once.
            f"feature {name!r} has a number given as a str, which counts as a category; "
            "convert it with float()",
            stacklevel=1,
        )
