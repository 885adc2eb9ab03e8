"""Parquet, through PyArrow, which is imported only when such a file is read."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from pydynnn.streams._cells import Kind
from pydynnn.streams._columns import Cells, Declared
from pydynnn.streams._input import Input
from pydynnn.streams._options import Options, ReadError
from pydynnn.streams.formats.base import BLOCK_CELLS, Block, Format, check_names

_BUFFER_BYTES = 1 << 16  # per column; without it, a whole row group is read at once
_TICKS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


class Parquet(Format):
    title = "Parquet"
    suffixes = (".parquet", ".pq")
    unit = "row"

    @staticmethod
    def recognises(source: Input) -> bool:
        return source.start.startswith(b"PAR1\x15")  # then the first page header's first field

    def __init__(self, source: Input, options: Options) -> None:
        import pyarrow.parquet

        super().__init__(source, options)
        if source.live or source.gzipped:
            raise ReadError("Parquet keeps its index at the end, so it cannot be piped or gzipped")
        with _damage_reported():
            self._file = pyarrow.parquet.ParquetFile(
                source.file, buffer_size=_BUFFER_BYTES, pre_buffer=False
            )
            schema = self._file.schema_arrow
            # pandas stores its index after the columns, where it would pass for the label.
            index = (schema.pandas_metadata or {}).get("index_columns", [])
            fields = list(_flat(schema.empty_table()).schema)
        check_names([field.name for field in fields])
        self.declared = {f.name: _declaration(f.type) for f in fields if f.name not in index}
        if len(self.declared) < len(fields):
            self.notes.append("pandas index ignored")

    def blocks(self) -> Iterator[Block]:
        import pyarrow

        rows = max(16, min(8192, BLOCK_CELLS // max(1, len(self.declared))))
        first = 1
        with _damage_reported():
            for batch in self._file.iter_batches(rows, use_threads=False):
                table = _flat(pyarrow.Table.from_batches([batch]))
                columns = {
                    name: [] if declared.unreadable else _cells(table[name])
                    for name, declared in self.declared.items()
                }
                if len(table):
                    yield Block(columns, range(first, first + len(table)))
                first += len(table)


@contextmanager
def _damage_reported() -> Iterator[None]:
    import pyarrow

    try:
        yield
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise ReadError(f"the Parquet data is damaged ({' '.join(str(error).split())})") from None


def _flat(table: Any) -> Any:
    """Name the fields of structs by their path: `a.b`."""
    from pyarrow import types

    while any(map(types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _declaration(type: Any) -> Declared:
    from pyarrow import types

    if types.is_dictionary(type):
        return Declared(Kind.CATEGORY)
    if types.is_boolean(type):
        return Declared(Kind.BOOLEAN)
    if any(test(type) for test in (types.is_integer, types.is_floating, types.is_decimal)):
        return Declared(Kind.NUMBER)
    if types.is_duration(type):
        return Declared(Kind.NUMBER)
    if any(test(type) for test in (types.is_timestamp, types.is_date, types.is_time)):
        return Declared(Kind.DATE)
    if "string" in str(type).split("_") or types.is_null(type):
        return Declared()  # text may still hold numbers
    return Declared(unreadable=str(type))


def _cells(column: Any) -> Cells:
    from pyarrow import types

    if types.is_decimal(column.type):
        column = column.cast("float64")
    elif types.is_date(column.type):
        column = column.cast("timestamp[ms]")
    if types.is_temporal(column.type):
        ticks = column.cast(f"int{column.type.bit_width}").to_numpy()
        return np.divide(ticks, _TICKS_PER_SECOND[column.type.unit])
    if types.is_integer(column.type) or types.is_floating(column.type):
        return column.to_numpy()
    if types.is_dictionary(column.type):
        column = column.cast("string")
    return column.to_pylist()
