"""Feather, which is Arrow's own IPC format, as a file or as a stream."""

from typing import Any

from pydynnn.streams._input import Input
from pydynnn.streams._options import Options, ReadError
from pydynnn.streams.formats.parquet import Parquet

_FILE_START, _STREAM_START = b"ARROW1\0\0", b"\xff\xff\xff\xff"


class Feather(Parquet):
    """Its columns have Parquet's types, and are read in the same way."""

    title = "Feather"
    suffixes = (".feather", ".arrow", ".arrows", ".ipc")

    @staticmethod
    def recognises(source: Input, options: Options) -> bool:
        return source.start.startswith((_FILE_START, _STREAM_START))

    def _open(self, rows: Any) -> tuple[Any, Any]:
        from pyarrow import ipc

        is_stream = self.source.start.startswith(_STREAM_START)
        if self.source.packing or (self.source.live and not is_stream):
            raise ReadError("Feather keeps its index at the end, so it cannot be piped or packed")
        if is_stream:
            file = batches = ipc.open_stream(self.source.file)
        else:
            file = ipc.open_file(self.source.file)
            batches = map(file.get_batch, range(file.num_record_batches))
        most = rows(len(file.schema))
        checked = map(_checked, batches)
        parts = (b.slice(start, most) for b in checked for start in range(0, len(b), most))
        return file.schema, parts


def _checked(batch: Any) -> Any:
    """Arrow trusts the offsets in its own format unless it is asked to check them."""
    batch.validate(full=True)
    return batch
