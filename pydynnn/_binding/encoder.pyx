# A model's features: the core's schema, with the names and texts that it knows only by hash.

cimport cython

from pydynnn._binding.base cimport check
from pydynnn._binding.records cimport (
    DN_CELL_INDEXED,
    DN_CELL_MISSING,
    DN_CELL_NUMBER,
    DN_CELL_TAGS,
    DN_CELL_TIME,
    DN_RECORD_SPARSE,
    DN_RECORD_TABLE,
    hash_name,
    hash_text,
    plain_name,
)

import warnings

MAX_COLUMNS = 100_000

# What the first row was, in the order of dn_record_kind.
cdef tuple LAYOUTS = ("array", "table", "dict", "sparse")
cdef tuple FIELD_KINDS = ("text", "tags", "time")
# The field of a model whose only tokens are those of keys that it has not admitted.
cdef tuple NO_NAME = ("pydynnn", "tokens")


def _name_order(name):
    return type(name).__name__, (repr(name) if type(name) is tuple else name)


@cython.final
cdef class Encoder:
    """Features are only ever appended, and only to a copy, so a refused row changes nothing.

    `columns` lists the dense ones as (name, None) for a number. With tokens, a time adds
    (name, "hour") and (name, "weekday"). Without them, an indicator is (name, text), or
    (name, number) if it is shared. `fields` lists the features that give tokens, as (name, kind).
    """

    def __init__(
        self, bint takes_tokens, categorical=(), layout=None, columns=(), names=(), fields=()
    ):
        check(dn_schema_create(&self.schema, takes_tokens))
        self.names, self.columns, self.fields, self.warned = [], [], [], set()
        if layout is None and not (columns or names or fields):
            pass
        elif layout in LAYOUTS:
            self.schema.started = True
            self.schema.layout = <dn_record_kind><int>LAYOUTS.index(layout)
        else:
            raise ValueError(f"{layout!r} is not a layout of rows")
        for name in categorical:
            self.entry(plain_name(name), listed=False).categorical = True
        for name in names:
            self.entry(plain_name(name))
        for name, part in columns:
            if not (takes_tokens and part == "weekday"):
                self.add_column(plain_name(name), part)
        for name, kind in fields:
            self.add_field(plain_name(name), kind)
        if len(self.columns) != len(columns):
            raise ValueError("a time's columns are incomplete")
        dn_schema_finish(&self.schema)

    def __dealloc__(self):
        dn_schema_release(&self.schema)

    @property
    def takes_tokens(self):
        return self.schema.takes_tokens

    @property
    def layout(self):
        return LAYOUTS[<int>self.schema.layout] if self.schema.started else None

    cdef Encoder copy(self):
        cdef Encoder twin = Encoder.__new__(Encoder)
        check(dn_schema_copy(&self.schema, &twin.schema))
        twin.names, twin.columns = self.names.copy(), self.columns.copy()
        twin.fields, twin.warned = self.fields.copy(), self.warned
        return twin

    # Additions. They refuse what a row would never ask for, since files come this way too.

    cdef dn_entry *entry(self, name, bint listed=True) except NULL:
        cdef dn_entry *feature = dn_schema_enter(&self.schema, hash_name(name))
        if feature == NULL:
            raise MemoryError("there is not enough memory for this many features")
        if listed and not feature.listed:
            if len(self.names) >= MAX_COLUMNS:
                raise ValueError(f"the rows need more than {MAX_COLUMNS:,} input columns")
            self.names.append(name)
            dn_schema_list(&self.schema, feature)
        return feature

    cdef add_column(self, name, part):
        cdef dn_entry *feature = self.entry(name)
        if len(self.columns) >= MAX_COLUMNS:
            raise ValueError(f"the rows need more than {MAX_COLUMNS:,} input columns")
        if part is None and feature.column == DN_NO_COLUMN:
            self.columns.append((name, None))
            dn_schema_add_number(&self.schema, feature)
        elif self.schema.takes_tokens and part == "hour" and feature.calendar == DN_NO_COLUMN:
            self.columns += [(name, "hour"), (name, "weekday")]
            dn_schema_add_calendar(&self.schema, feature)
        elif self.schema.takes_tokens or type(part) not in (str, int):
            raise ValueError(f"the column {(name, part)!r} is unknown, or listed twice")
        else:
            key = dn_indicator_key(hash_name(name), hash_text(part) if type(part) is str else part)
            if dn_schema_find(&self.schema, key).used:
                raise ValueError("a column is listed twice")
            if feature.indicators >= DN_OWN_INDICATORS + DN_SHARED_INDICATORS:
                raise ValueError(f"feature {name!r} has too many columns")
            self.columns.append((name, part))
            dn_schema_add_indicator(&self.schema, feature, key)

    cdef add_field(self, name, kind):
        cdef dn_entry *feature = self.entry(name, listed=name != NO_NAME)
        if feature.has_tokens or kind not in FIELD_KINDS or not self.schema.takes_tokens:
            raise ValueError(f"the field {(name, kind)!r} is unknown, or listed twice")
        self.fields.append((name, kind))
        dn_schema_add_field(&self.schema, feature)

    cdef add_indicator(self, name, uint64_t value, text):
        if not dn_schema_find(&self.schema, dn_indicator_key(hash_name(name), value)).used:
            self.add_column(name, value if value < DN_SHARED_INDICATORS else text)

    cdef add_cell(self, name, const dn_record *record, size_t index, text, bint holds_place):
        cdef const dn_cell *cell = &record.cells[index]
        cdef dn_entry feature = dn_schema_find(&self.schema, hash_name(name))[0]
        cdef int kind = cell.kind
        if kind == DN_CELL_MISSING and (feature.listed or not holds_place):
            return
        self.entry(name)
        if kind <= DN_CELL_TIME and not feature.categorical:
            if feature.column == DN_NO_COLUMN:
                self.add_column(name, None)
            if kind == DN_CELL_TIME and self.schema.takes_tokens:
                if feature.calendar == DN_NO_COLUMN:
                    self.add_column(name, "hour")
                if not feature.has_tokens:
                    self.add_field(name, "time")
        elif self.schema.takes_tokens:
            if not feature.has_tokens:
                self.add_field(name, "tags" if kind == DN_CELL_TAGS else "text")
        elif kind == DN_CELL_TAGS:
            for part in range(cell.first_part, cell.first_part + cell.parts):
                self.add_indicator(name, record.parts[part] % DN_SHARED_INDICATORS, None)
        elif kind != DN_CELL_MISSING:
            value = dn_indicator_of(&self.schema, &feature, hash_name(name), cell)
            if text is None and value >= DN_SHARED_INDICATORS:
                text = str(int(cell.number))
            self.add_indicator(name, value, text)

    cdef object name_of(self, const dn_record *record, list notes, size_t index, bint by_position):
        if by_position:
            return self.names[index]
        cdef const dn_cell *cell = &record.cells[index]
        if cell.flags & DN_CELL_INDEXED and dn_folded_index(&self.schema, cell.name) != cell.name:
            return dn_folded_index(&self.schema, cell.name)
        return notes[index][0]

    cdef extend(self, const dn_record *record, list notes, const dn_encoded *encoded):
        """Append what a novel row needs. Call it on a copy."""
        cdef size_t index
        if not self.schema.started:
            self.schema.started, self.schema.layout = True, record.kind
        cdef bint is_sparse = DN_RECORD_SPARSE in (record.kind, self.schema.layout)
        cdef bint ordered = record.kind <= DN_RECORD_TABLE and not is_sparse
        cells = []
        for index in range(record.count):
            name = self.name_of(record, notes, index, encoded.by_position)
            if is_sparse and record.cells[index].kind == DN_CELL_NUMBER:
                if record.cells[index].number == 0:
                    continue
            if encoded.admits or dn_schema_find(&self.schema, hash_name(name)).listed:
                cells.append((index if ordered else _name_order(name), index, name))
        for _, index, name in sorted(cells):
            self.add_cell(name, record, index, notes[index][1], ordered)
        if encoded.wants_field and not self.schema.fields:
            self.add_field(NO_NAME, "tags")
        dn_schema_finish(&self.schema)

    cdef complain(self, const dn_record *record, list notes, const dn_encoded *encoded):
        """Raise a row's problem, or warn of it once."""
        cdef dn_problem problem = encoded.problem
        if problem == DN_WRONG_WIDTH and not self.schema.started:
            raise ValueError("a row needs at least one value")
        if problem == DN_WRONG_WIDTH:
            raise ValueError(
                f"a row has {record.count:,} values, but the model has {len(self.names):,}"
            )
        if problem == DN_NEEDS_NAMES:
            raise TypeError("this model learned from dicts, so its rows need named features")
        if problem == DN_NO_KNOWN_COLUMN:
            raise ValueError(f"no column is a feature of this model, such as {self.names[0]!r}")
        name = self.name_of(record, notes, encoded.culprit, encoded.by_position)
        if problem == DN_UNKNOWN_NAME:
            raise ValueError(f"this model learned from arrays, and has no feature {name!r}")

        if problem == DN_NO_KNOWN_KEY:
            message = (
                f"a row shares no key with the model: it has {name!r}, and the model has features "
                f"such as {self.names[0]!r}"
            )
        elif problem == DN_NUMBER_AS_TEXT:
            message = (
                f"feature {name!r} has a number given as a str, which counts as a category; "
                "convert it with float(), or name it in categorical=[...] if it is an id"
            )
        else:
            message = (
                f"feature {name!r} has held text, so a number is none of its categories; "
                "pass codes as strs, or name it in categorical=[...]"
            )
        subject = None if problem == DN_NO_KNOWN_KEY else name
        if (subject, <int>problem) not in self.warned:
            warnings.warn(message, stacklevel=1)
            self.warned.add((subject, <int>problem))
        dn_silence(&self.schema, hash_name(name), problem)
