"""Parquet, through PyArrow, which is imported only when it is needed."""

import base64
from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar

import numpy as np

from pydynnn._columns import Times
from pydynnn.streams._cells import BLANKS, MEASURES, Kind
from pydynnn.streams._columns import Cells, Declared
from pydynnn.streams._input import Input
from pydynnn.streams._options import Options, ReadError
from pydynnn.streams._packing import damage_reported
from pydynnn.streams.formats.base import BLOCK_CELLS, Block, Format, arrow_cells, check_names

_BUFFER_BYTES = 1 << 16  # per column; without it, a whole row group is read at once


class Parquet(Format):
    title = "Parquet"
    suffixes: ClassVar[tuple[str, ...]] = (".parquet", ".pq")
    unit = "row"

    @staticmethod
    def recognises(source: Input, options: Options) -> bool:
        return source.start.startswith(b"PAR1\x15")  # then the first page header's first field

    def _open(self, rows: Any) -> tuple[Any, Any]:
        """Return the schema as it was written, and batches of at most `rows(columns)` rows."""
        from pyarrow import ipc, parquet, py_buffer

        if self.source.live or self.source.packing:
            raise ReadError("Parquet keeps its index at the end, so it cannot be piped or packed")
        file = parquet.ParquetFile(
            self.source.file,
            buffer_size=_BUFFER_BYTES,
            pre_buffer=False,
            page_checksum_verification=True,
            coerce_int96_timestamp_unit="us",  # nanoseconds reach only from 1677 to 2262
        )
        # Only this copy of the schema says which columns of numbers were categories.
        written = (file.metadata.metadata or {}).get(b"ARROW:schema")
        schema = ipc.read_schema(py_buffer(base64.b64decode(written))) if written else None
        if schema is None or schema.names != file.schema_arrow.names:
            schema = file.schema_arrow
        return schema, file.iter_batches(rows(len(file.schema)), use_threads=False)

    def blocks(self) -> Iterator[Block]:
        import pyarrow

        first = 1
        with damage_reported(self.title, pyarrow.ArrowException):
            schema, batches = self._open(
                lambda width: max(64, min(16384, BLOCK_CELLS // (width + 1)))
            )
            # pandas stores its index after the columns, where it would pass for the label.
            index = (schema.pandas_metadata or {}).get("index_columns", [])
            fields = list(_flat(pyarrow.Table.from_batches([], schema)).schema)
            check_names([field.name for field in fields])
            self.declared = declared = {
                f.name: self._declare(f.name, f.type) for f in fields if f.name not in index
            }
            self.notes += ["pandas index ignored"] * (len(self.declared) < len(fields))
            for batch in filter(len, batches):
                table = _flat(pyarrow.Table.from_batches([batch]))
                columns = {name: _cells(table[name], it) for name, it in declared.items()}
                yield Block(columns, range(first, first + len(table)), partial(_spelled, table))
                first += len(table)

    def _declare(self, name: str, type: Any) -> Declared:
        from pyarrow import types

        if types.is_dictionary(type):
            is_whole = self._declare(name, type.value_type).kind is Kind.NUMBER
            if is_whole or _is_text(type.value_type):
                return Declared(Kind.CATEGORY, gaps=BLANKS, whole=is_whole)
            return self._declare(name, type.value_type)
        if types.is_boolean(type):
            return Declared(Kind.BOOLEAN)
        if types.is_temporal(type) and not types.is_interval(type):
            return Declared(Kind.NUMBER if types.is_duration(type) else Kind.DATE)
        if types.is_integer(type) or types.is_floating(type) or types.is_decimal(type):
            return Declared(Kind.NUMBER)
        if "list" in str(type).partition("<")[0]:
            are_ids = name in self.options.categorical and types.is_integer(type.value_type)
            if are_ids or _is_text(type.value_type):
                return Declared(Kind.OBJECT)
        # Text may still hold numbers.
        return (
            Declared() if _is_text(type) or types.is_null(type) else Declared(unreadable=str(type))
        )


def _is_text(type: Any) -> bool:
    return "string" in str(type).split("_")


def _flat(table: Any) -> Any:
    """Name the fields of structs by their path: `a.b`."""
    from pyarrow import types

    while any(map(types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _cells(column: Any, declared: Declared) -> Cells:
    from pyarrow import compute, types

    if declared.unreadable:
        return [None] * len(column)
    if declared.kind is Kind.OBJECT:
        return np.fromiter(column.to_pylist(), object, len(column))
    if types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if types.is_decimal(column.type) or types.is_date(column.type):
        column = column.cast("timestamp[ms]" if types.is_date(column.type) else "float64")
    if getattr(column.type, "tz", None):
        local, utc = (
            arrow_cells(compute.local_timestamp(column)).seconds,
            arrow_cells(column).seconds,
        )
        return Times(utc, np.nan_to_num(np.round(local - utc)))
    # As floats, which gaps call for, long ids would merge.
    if declared.kind in MEASURES and not (types.is_integer(column.type) and column.null_count):
        return arrow_cells(column)
    column = column.cast("large_string") if declared.kind is None else column
    return arrow_cells(column.dictionary_encode("encode"))


def _spelled(table: Any, name: str) -> Cells | None:
    if name not in table.column_names:
        return None
    return [None if cell is None else str(cell) for cell in table[name].to_pylist()]
