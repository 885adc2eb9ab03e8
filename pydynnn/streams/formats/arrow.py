"""Parquet and Feather, through PyArrow, which is imported only when it is needed."""

import base64
from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from pydynnn._columns import Texts, Times
from pydynnn._extras import needed_for
from pydynnn.streams._input import Input
from pydynnn.streams._options import Options, ReadError
from pydynnn.streams._packing import damage_reported
from pydynnn.streams._spelling import MEASURES, Kind
from pydynnn.streams.formats.base import BLOCK_CELLS, Block, Cells, Declared, Format, check_names

_BUFFER_BYTES = 1 << 16  # per column; without it, a whole row group is read at once
_TICKS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_GAPS = frozenset({""})
_FEATHER_FILE, _FEATHER_STREAM = b"ARROW1\0\0", b"\xff\xff\xff\xff"


class Parquet(Format):
    title = "Parquet"
    suffixes: ClassVar[tuple[str, ...]] = (".parquet", ".pq")
    unit = "row"
    gaps = _GAPS

    @staticmethod
    def recognises(source: Input, options: Options) -> bool:
        return source.start.startswith(b"PAR1\x15")  # then the first page header's first field

    def _open(self) -> tuple[Any, Any]:
        """Return the schema as it was written, and the batches of rows."""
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
        return schema, file.iter_batches(_most_rows(file.schema), use_threads=False)

    def blocks(self) -> Iterator[Block]:
        with needed_for("a Parquet or Feather file"):
            import pyarrow

        first = 1
        with damage_reported(self.title, pyarrow.ArrowException):
            schema, batches = self._open()
            check_names(schema.names)
            # pandas stores its index last, where it would pass for the label. Only times are kept.
            pandas = schema.pandas_metadata or {}
            index = pandas.get("index_columns", [])
            dtypes = {c.get("field_name"): c.get("numpy_type") for c in pandas.get("columns", [])}
            fields = list(_tidy(pyarrow.Table.from_batches([], schema), dtypes).schema)
            times = [f for f in fields if f.name in index and pyarrow.types.is_temporal(f.type)]
            named = {f.name.replace("__index_level_0__", "time"): f for f in times}
            named |= {field.name: field for field in fields if field.name not in index}
            self.notes += ["pandas index ignored"] * (len(named) < len(fields))
            self.declared = {name: _declare(field.type) for name, field in named.items()}
            for batch in filter(len, batches):
                table = _tidy(pyarrow.Table.from_batches([batch]), dtypes)
                raw = {name: table[field.name].chunk(0) for name, field in named.items()}
                columns = {name: _cells(raw[name], self.declared[name]) for name in raw}
                yield Block(columns, range(first, first + len(table)), partial(_spelled, raw))
                first += len(table)


class Feather(Parquet):
    """Arrow's own IPC format, as a file or as a stream. Its columns have Parquet's types."""

    title = "Feather"
    suffixes = (".feather", ".arrow", ".arrows", ".ipc")

    @staticmethod
    def recognises(source: Input, options: Options) -> bool:
        return source.start.startswith((_FEATHER_FILE, _FEATHER_STREAM))

    def _open(self) -> tuple[Any, Any]:
        from pyarrow import ipc

        is_stream = self.source.start.startswith(_FEATHER_STREAM)
        if self.source.packing or (self.source.live and not is_stream):
            raise ReadError("Feather keeps its index at the end, so it cannot be piped or packed")
        file = (ipc.open_stream if is_stream else ipc.open_file)(self.source.file)
        batches = file if is_stream else map(file.get_batch, range(file.num_record_batches))
        most = _most_rows(file.schema)
        # Arrow trusts the offsets in its own format unless it is asked to check them.
        checked = (batch for batch in batches if batch.validate(full=True) is None)
        return file.schema, (b.slice(at, most) for b in checked for at in range(0, len(b), most))


def _most_rows(schema: Any) -> int:
    return max(64, min(16384, BLOCK_CELLS // (len(schema) + 1)))


def _tidy(table: Any, dtypes: dict[str, str]) -> Any:
    """Give pandas' periods as their first moments, and name the fields of structs: `a.b`."""
    for place, name in enumerate(table.column_names):
        if str(dtypes.get(name)).startswith("period["):
            with needed_for("a column of periods"):
                from pandas.arrays import PeriodArray

            counts = table[name].cast("int64").fill_null(-(2**63)).to_numpy()  # which is NaT
            times = PeriodArray(counts, dtype=dtypes[name]).to_timestamp()
            table = table.set_column(place, name, [np.asarray(times, "datetime64[us]")])
    while any(str(type).startswith("struct") for type in table.schema.types):
        table = table.flatten()
    return table


def _declare(type: Any) -> Declared:
    from pyarrow import types

    type = type.value_type if (is_coded := types.is_dictionary(type)) else type
    if types.is_nested(type) or "uuid" in (name := str(type)):
        return Declared(Kind.OBJECT, _GAPS)
    if is_coded and (types.is_integer(type) or "string" in name):
        return Declared(Kind.CATEGORY, _GAPS, whole=types.is_integer(type))
    if types.is_timestamp(type) or types.is_date(type):
        return Declared(Kind.DATE, _GAPS)
    if types.is_primitive(type) and not types.is_interval(type) and name != "null":
        return Declared(Kind.BOOLEAN if name == "bool" else Kind.NUMBER, _GAPS)
    is_text = "string" in name or "decimal" in name or name == "null"
    return Declared(None, _GAPS, unreadable="" if is_text else name)


def _cells(array: Any, declared: Declared) -> Cells:
    import pyarrow as pa
    from pyarrow import compute, types

    if declared.unreadable or types.is_null(array.type):
        return [None] * len(array)
    if declared.kind is Kind.OBJECT:
        cells = array.to_pylist()
        cells = [cell and dict(cell) for cell in cells] if types.is_map(array.type) else cells
        return np.fromiter(cells, object, len(array))
    if types.is_dictionary(array.type):  # which may list far more values than this block has
        inner = pa.large_string() if "string" in str(array.type) else array.type.value_type
        array = array.cast(pa.dictionary(pa.int64(), inner)).cast(inner)
    if declared.kind not in MEASURES:
        array = (array if declared.kind else array.cast("large_string")).dictionary_encode("encode")
        return Texts(_numbers(array.indices, -1).astype(np.int32), array.dictionary.to_pylist())
    array = array.cast("timestamp[ms]") if types.is_date(array.type) else array
    numbers = _numbers(array, np.nan)
    if not types.is_temporal(array.type):
        were_ints = array.null_count and types.is_integer(array.type)
        return array.to_pylist() if were_ints and np.any(abs(numbers) >= 2**53) else numbers
    ticks = _TICKS_PER_SECOND[array.type.unit]
    if not getattr(array.type, "tz", None):
        return Times(numbers / ticks) if declared.kind is Kind.DATE else numbers / ticks
    ahead = _numbers(compute.local_timestamp(array), np.nan) - numbers
    return Times(numbers / ticks, np.nan_to_num(np.round(ahead / ticks)))


def _numbers(array: Any, gap: float) -> NDArray[Any]:
    """Arrow's own `to_numpy` imports pandas, which takes longer than most files take to read."""
    name, (valid, data), stop = str(array.type), array.buffers(), array.offset + len(array)
    kind = "u" if name.startswith("uint") else "f" if "float" in name or name == "double" else "i"
    values = np.frombuffer(data, f"{kind}{array.type.bit_width // 8}", stop)[array.offset :]
    if not array.null_count:
        return values
    bits = np.unpackbits(np.frombuffer(valid, np.uint8), count=stop, bitorder="little")
    return np.where(bits[array.offset :], values, np.array([gap]))


def _spelled(columns: dict[str, Any], name: str) -> Cells:
    return [None if cell is None else str(cell) for cell in columns[name].to_pylist()]
