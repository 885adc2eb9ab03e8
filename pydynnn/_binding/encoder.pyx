# A model's features: the core's schema, with the names that it knows only by hash.

cimport cython

from pydynnn._binding cimport values as v
from pydynnn._binding.base cimport check
from pydynnn._binding.records cimport hash_name, plain_name

import warnings

MAX_COLUMNS = 100_000

# What the first row was, in the order of dn_record_kind.
cdef tuple LAYOUTS = ("array", "table", "dict", "sparse")
cdef tuple FIELD_KINDS = ("text", "tags", "time", "id")
cdef tuple HOUR = ("hour",), WEEKDAY = ("weekday",)
# The field of a model whose only tokens are those of keys that it has not admitted.
cdef tuple NO_NAME = ("pydynnn", "tokens")


def _name_order(name):
    return type(name).__name__, (repr(name) if type(name) is tuple else name)


@cython.final
cdef class Encoder:
    """Features are only ever appended, and only to a copy, so a refused row changes nothing.

    `columns` lists the dense ones: (name, None) for a number, (name, HOUR) and (name, WEEKDAY) for
    a time, and for an indicator (name, its text's hash), or (name, a number below 64) if it is
    shared. `fields` lists the features that give tokens, as (name, kind). The other arguments are
    what `saved` gives. `entities` are features that the first row is expected to have.
    """

    def __init__(
        self, bint takes_tokens, categorical=(), *, layout=None, columns=(), names=(),
        fields=(), with_text=(), as_written=(), time_index=None, bint folds=False,
    ):
        check(dn_schema_create(&self.schema, takes_tokens))
        self.names, self.columns, self.fields, self.warned = [], [], [], set()
        self.schema.folds |= folds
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
            part = tuple(part) if type(part) is list else part
            if part != WEEKDAY:
                self.add_column(plain_name(name), part)
        for name, kind in fields:
            self.add_field(plain_name(name), kind)
        for name in with_text:
            self.entry(plain_name(name)).holds_text = True
        for name in as_written:
            self.entry(plain_name(name)).as_written = True
        if time_index is not None:
            self.time_index, self.schema.time_index = plain_name(time_index), hash_name(time_index)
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

    def saved(self):
        """Give all that was settled about the features, as arguments for a new encoder."""
        with_text, as_written = [], []
        for name in self.names:
            if dn_schema_find(&self.schema, hash_name(name)).holds_text:
                with_text.append(name)
            if dn_schema_find(&self.schema, hash_name(name)).as_written:
                as_written.append(name)
        return dict(
            layout=self.layout, names=self.names, columns=self.columns, fields=self.fields,
            with_text=with_text, as_written=as_written, time_index=self.time_index,
            folds=self.schema.folds,
        )

    def kinds(self):
        """Say how each feature is read."""
        cdef const dn_entry *feature
        kinds, fields = {}, dict(self.fields)
        for name in self.names:
            feature = dn_schema_find(&self.schema, hash_name(name))
            parts = ["time"] * (feature.calendar != DN_NO_COLUMN)
            parts += ["number"] * (feature.column != DN_NO_COLUMN and not parts)
            if fields.get(name) == "tags":
                parts.append("tags")
            elif feature.holds_text or feature.categorical:
                parts.append("category")
            elif feature.indicators or fields.get(name) == "id":
                parts.append("id")
            kinds[name] = " and ".join(parts) or "empty"
        return kinds

    cdef int text_parts(self) noexcept:
        """What a reader must give of each text. It never changes as the encoder grows."""
        cdef bint has_indicators = not self.schema.takes_tokens
        for _, part in self.columns:
            has_indicators |= type(part) is int and part < DN_SHARED_INDICATORS
        return v.WORDS * self.schema.takes_tokens | v.SHARED_INDICATOR * has_indicators

    cdef Encoder copy(self):
        cdef Encoder twin = Encoder.__new__(Encoder)
        check(dn_schema_copy(&self.schema, &twin.schema))
        twin.names, twin.columns = self.names.copy(), self.columns.copy()
        twin.fields, twin.warned, twin.time_index = self.fields.copy(), self.warned, self.time_index
        twin.entities = self.entities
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
        elif self.schema.takes_tokens and part == HOUR and feature.calendar == DN_NO_COLUMN:
            self.columns += [(name, HOUR), (name, WEEKDAY)]
            dn_schema_add_calendar(&self.schema, feature)
        elif type(part) not in (str, int):
            raise ValueError(f"the column {(name, part)!r} is unknown, or listed twice")
        else:
            value = v.hash_text(part) if type(part) is str else part  # old files hold the text
            key = dn_indicator_key(hash_name(name), value)
            if dn_schema_find(&self.schema, key).used:
                raise ValueError("a column is listed twice")
            if feature.indicators >= DN_OWN_INDICATORS + DN_SHARED_INDICATORS:
                raise ValueError(f"feature {name!r} has too many columns")
            self.columns.append((name, value))
            feature.is_id = True
            dn_schema_add_indicator(&self.schema, feature, key)

    cdef add_field(self, name, kind):
        cdef dn_entry *feature = self.entry(name, listed=name != NO_NAME)
        if feature.has_tokens or kind not in FIELD_KINDS or not self.schema.takes_tokens:
            raise ValueError(f"the field {(name, kind)!r} is unknown, or listed twice")
        self.fields.append((name, kind))
        feature.is_id |= kind != "time"
        dn_schema_add_field(&self.schema, feature)

    cdef add_indicator(self, name, uint64_t value):
        if not dn_schema_find(&self.schema, dn_indicator_key(hash_name(name), value)).used:
            self.add_column(name, value)

    cdef add_cell(self, name, const dn_cell *cell, const uint64_t *parts):
        """Give a feature what it lacks for a cell, which is as `dn_cell_as_read` gives it."""
        cdef dn_entry feature = self.entry(name)[0]
        cdef bint is_amount = dn_is_amount(&feature, cell), tokens = self.schema.takes_tokens
        if cell.flags & DN_CELL_TIME_INDEX:
            self.time_index, self.schema.time_index = name, hash_name(name)
        if is_amount and feature.column == DN_NO_COLUMN:
            self.add_column(name, None)
        if is_amount and cell.kind == DN_CELL_TIME and tokens:
            if feature.calendar == DN_NO_COLUMN:
                self.add_column(name, HOUR)
            if not feature.has_tokens:
                self.add_field(name, "time")
        if cell.kind == DN_CELL_MISSING or (is_amount and not cell.flags & DN_CELL_ID):
            return
        if cell.kind >= DN_CELL_TEXT:
            self.entry(name).holds_text = True
        if tokens and not feature.has_tokens:
            kind = "tags" if cell.kind == DN_CELL_TAGS else "id" if is_amount else "text"
            self.add_field(name, kind)
        elif not tokens and cell.kind == DN_CELL_TAGS:
            for part in range(cell.first_part, cell.first_part + cell.parts):
                self.add_indicator(name, parts[part] % DN_SHARED_INDICATORS)
        elif not tokens:
            self.add_indicator(name, dn_indicator_of(&self.schema, &feature, hash_name(name), cell))

    cdef add_ids(self, size_t column):
        """Let the whole numbers of a dense column count as ids too."""
        self.schema.last_found = column + 1
        for name, part in self.columns[column:column + 1]:
            if part is None and not self.entry(name).has_tokens:
                self.add_field(name, "id")

    cdef object name_of(self, const dn_record *record, list notes, size_t index, bint by_position):
        if by_position:
            return self.names[index]
        cdef const dn_cell *cell = &record.cells[index]
        if cell.flags & DN_CELL_TIME_INDEX and self.time_index is not None:
            return self.time_index
        if cell.flags & DN_CELL_INDEXED and dn_folded_index(&self.schema, cell.name) != cell.name:
            return dn_folded_index(&self.schema, cell.name)
        return notes[index]

    cdef extend(self, const dn_record *record, list notes, const dn_encoded *encoded):
        """Append what a novel row needs. Call it on a copy."""
        cdef size_t index
        cdef dn_cell cell
        cdef const dn_entry *feature
        cdef bint is_first = not self.schema.started
        if is_first:
            self.schema.started, self.schema.layout = True, record.kind
        cdef bint is_sparse = DN_RECORD_SPARSE in (record.kind, self.schema.layout)
        cdef bint ordered = record.kind <= DN_RECORD_TABLE and not is_sparse, all_numbers = True
        if encoded.found_ids:
            self.add_ids(encoded.found_ids - 1)
        cells = []
        for index in range(encoded.cells):
            name = self.name_of(record, notes, index, encoded.by_position)
            feature = dn_schema_find(&self.schema, hash_name(name))
            dn_cell_as_read(&self.schema, feature, &record.cells[index], &cell)
            all_numbers &= cell.kind <= DN_CELL_NUMBER
            if cell.kind == DN_CELL_MISSING:
                if not (is_first and ordered) or cell.flags & DN_CELL_TAGS_OR_VECTOR:
                    continue
            elif is_sparse and cell.kind == DN_CELL_NUMBER and cell.number == 0:
                continue
            if encoded.admits or feature.listed:
                cells.append((index if ordered else _name_order(name), index, name, cell))
        if is_first and self.entities and not is_sparse:
            names = {self.name_of(record, notes, i, False) for i in range(encoded.cells)}
            if absent := [name for name in self.entities if name not in names]:
                message = f"entities names {absent[0]!r}, which the first row lacks"
                warnings.warn(message, stacklevel=1)
        for _, _, name, cell in sorted(cells):
            self.add_cell(name, &cell, record.parts)
            # In a row of numbers a gap keeps its column's place, so that arrays are copied whole.
            if cell.kind == DN_CELL_MISSING and all_numbers:
                if not self.entry(name).categorical and self.entry(name).column == DN_NO_COLUMN:
                    self.add_column(name, None)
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
        else:
            message = (
                f"feature {name!r} holds ids, but has a float above 2**53, which has lost digits; "
                "pass long ids as ints or strs, and in pandas read a column with gaps as 'Int64'"
            )
        subject = None if problem == DN_NO_KNOWN_KEY else name
        if (subject, <int>problem) not in self.warned:
            warnings.warn(message, stacklevel=1)
            self.warned.add((subject, <int>problem))
        dn_silence(&self.schema, hash_name(name), problem)
