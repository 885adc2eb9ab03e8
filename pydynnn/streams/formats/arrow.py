"""Parquet and Feather, through PyArrow, which is imported only when it is needed."""

import base64
from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from pydynnn._columns import Texts, Times
from pydynnn._extras import needed_for
from pydynnn.streams._columns import Cells, Declared
from pydynnn.streams._input import Input
from pydynnn.streams._options import Options, ReadError
from pydynnn.streams._packing import damage_reported
from pydynnn.streams._spelling import Kind
from pydynnn.streams.formats.base import BLOCK_CELLS, Block, Format, check_names

_BUFFER_BYTES = 1 << 16  # per column; without it, a whole row group is read at once
_TICKS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_FEATHER_FILE, _FEATHER_STREAM = b"ARROW1\0\0", b"\xff\xff\xff\xff"


class Parquet(Format):
    title = "Parquet"
    suffixes: ClassVar[tuple[str, ...]] = (".parquet", ".pq")
    unit = "row"
    gaps = frozenset({""})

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
        with needed_for("a Parquet or Feather file"):
            import pyarrow

        first = 1
        with damage_reported(self.title, pyarrow.ArrowException):
            schema, batches = self._open(
                lambda width: max(64, min(16384, BLOCK_CELLS // (width + 1)))
            )
            check_names(schema.names)
            # pandas stores its index last, where it would pass for the label. Only times are kept.
            index = (schema.pandas_metadata or {}).get("index_columns", [])
            fields = list(_flat(pyarrow.Table.from_batches([], schema)).schema)
            times = [f for f in fields if f.name in index and pyarrow.types.is_temporal(f.type)]
            named = {f.name.replace("__index_level_0__", "time"): f for f in times}
            named |= {field.name: field for field in fields if field.name not in index}
            self.notes += ["pandas index ignored"] * (len(named) < len(fields))
            self.declared = {name: self._declare(field.type) for name, field in named.items()}
            for batch in filter(len, batches):
                table = _flat(pyarrow.Table.from_batches([batch]))
                raw = {name: table[field.name] for name, field in named.items()}
                columns = {name: _cells(raw[name], self.declared[name]) for name in raw}
                yield Block(columns, range(first, first + len(table)), partial(_spelled, raw))
                first += len(table)

    def _declare(self, type: Any) -> Declared:
        from pyarrow import types

        name, declared = str(type), Declared(gaps=self.gaps)
        if types.is_dictionary(type):
            inner = self._declare(type.value_type)
            is_whole = types.is_integer(type.value_type)
            is_category = is_whole or "string" in str(type.value_type)
            return declared._replace(kind=Kind.CATEGORY, whole=is_whole) if is_category else inner
        if types.is_nested(type) or "uuid" in name:
            return declared._replace(kind=Kind.OBJECT)
        if types.is_boolean(type):
            return declared._replace(kind=Kind.BOOLEAN)
        if types.is_timestamp(type) or types.is_date(type):
            return declared._replace(kind=Kind.DATE)
        if types.is_primitive(type) and not types.is_interval(type) and name != "null":
            return declared._replace(kind=Kind.NUMBER)
        is_text = "string" in name or "decimal" in name or name == "null"
        return declared._replace(unreadable="" if is_text else name)


class Feather(Parquet):
    """Arrow's own IPC format, as a file or as a stream. Its columns have Parquet's types."""

    title = "Feather"
    suffixes = (".feather", ".arrow", ".arrows", ".ipc")

    @staticmethod
    def recognises(source: Input, options: Options) -> bool:
        return source.start.startswith((_FEATHER_FILE, _FEATHER_STREAM))

    def _open(self, rows: Any) -> tuple[Any, Any]:
        from pyarrow import ipc

        is_stream = self.source.start.startswith(_FEATHER_STREAM)
        if self.source.packing or (self.source.live and not is_stream):
            raise ReadError("Feather keeps its index at the end, so it cannot be piped or packed")
        file = (ipc.open_stream if is_stream else ipc.open_file)(self.source.file)
        batches = file if is_stream else map(file.get_batch, range(file.num_record_batches))
        most = rows(len(file.schema))
        # Arrow trusts the offsets in its own format unless it is asked to check them.
        checked = (batch for batch in batches if batch.validate(full=True) is None)
        return file.schema, (b.slice(at, most) for b in checked for at in range(0, len(b), most))


def _flat(table: Any) -> Any:
    """Name the fields of structs by their path: `a.b`."""
    while any(str(type).startswith("struct") for type in table.schema.types):
        table = table.flatten()
    return table


def _cells(column: Any, declared: Declared) -> Cells:
    import pyarrow as pa
    from pyarrow import compute, types

    if declared.unreadable or types.is_null(column.type):
        return [None] * len(column)
    if declared.kind is Kind.OBJECT:
        cells = column.to_pylist()
        if types.is_map(column.type):
            cells = [cell and dict(cell) for cell in cells]
        return np.fromiter(cells, object, len(column))
    if types.is_dictionary(column.type):  # which may list far more values than this block has
        inner = column.type.value_type
        inner = pa.large_string() if "string" in str(inner) else inner
        column = column.cast(pa.dictionary(pa.int64(), inner)).cast(inner)
    if types.is_date(column.type):
        column = column.cast("timestamp[ms]")
    if getattr(column.type, "tz", None):
        local, utc = (
            _plain_cells(each).seconds for each in (compute.local_timestamp(column), column)
        )
        return Times(utc, np.nan_to_num(np.round(local - utc)))
    if declared.kind in (Kind.NUMBER, Kind.DATE):
        return _plain_cells(column)
    column = column.cast("large_string") if declared.kind is None else column
    return _plain_cells(column.dictionary_encode("encode"))


def _plain_cells(column: Any) -> Any:
    """Give an Arrow column of numbers, times or a dictionary as `Cells`. Arrow's own `to_numpy`
    imports pandas, which takes longer than most files take to read."""
    from pyarrow import types

    array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if types.is_dictionary(array.type):
        return Texts(_numbers(array.indices, -1).astype(np.int32), array.dictionary.to_pylist())
    if types.is_temporal(array.type):
        seconds = _numbers(array, np.nan) / _TICKS_PER_SECOND[array.type.unit]
        return Times(seconds) if types.is_timestamp(array.type) else seconds
    numbers = _numbers(array, np.nan)
    is_rounded = array.null_count and types.is_integer(array.type) and np.any(abs(numbers) >= 2**53)
    return array.to_pylist() if is_rounded else numbers


def _numbers(array: Any, gap: float) -> NDArray[Any]:
    name, (valid, data), stop = str(array.type), array.buffers(), array.offset + len(array)
    kind = "u" if name.startswith("uint") else "f" if "float" in name or name == "double" else "i"
    values = np.frombuffer(data, f"{kind}{array.type.bit_width // 8}", stop)[array.offset :]
    if not array.null_count:
        return values
    bits = np.unpackbits(np.frombuffer(valid, np.uint8), count=stop, bitorder="little")
    return np.where(bits[array.offset :], values, np.array([gap]))


def _spelled(columns: dict[str, Any], name: str) -> Cells:
    return [None if cell is None else str(cell) for cell in columns[name].to_pylist()]
