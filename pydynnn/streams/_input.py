"""A file or pipe as numbered lines, a bounded number at a time."""

import codecs
import gzip
import io
import zlib
from collections import deque

from pydynnn.streams._options import Fix, ReadError

SAMPLE_LINES = 1000

_SAMPLE_BYTES = 1 << 15  # a sample is read in small steps, since judging cells is slow
_BLOCK_BYTES = 1 << 19
_SAMPLE_CHARACTERS = 1 << 19
_MAX_LINE_CHARACTERS = 1 << 24


class Input:
    """Lines without their ends. From a pipe it never waits for more than it was asked for.

    Attributes
    ----------
    file : binary file
        The bytes as they are stored, for formats that are not text.
    live : bool
        Whether more may arrive later.
    line : int
        The number of the next line, from 1.
    """

    def __init__(self, file: io.BufferedReader, encoding: str) -> None:
        self.file = file
        self.live = not file.seekable()
        self.start = file.peek(8)[:8]
        # One byte, because a pipe may not have sent the second. No text starts with it.
        self.gzipped = self.start.startswith(b"\x1f")
        self.line = 1
        self._bytes = gzip.GzipFile(fileobj=file) if self.gzipped else file
        self._encoding = encoding
        self._decoder = io.IncrementalNewlineDecoder(
            codecs.getincrementaldecoder(encoding)(), translate=True
        )
        self._lines: deque[str] = deque()
        self._unfinished = ""
        self._ended = False

    def ahead(self, count: int) -> list[str]:
        """Return the lines at hand without taking them: `count` or more, if there are so many."""
        while len(self._lines) < count and not self._ended:
            self._fetch(_SAMPLE_BYTES)
        return list(self._lines)

    def sample(self) -> list[str]:
        """Like `ahead`, with enough lines to judge a file by. A pipe gives what has arrived."""
        lines = self.ahead(1)
        while not (self.live or self._ended) and len(lines) < SAMPLE_LINES:
            if sum(map(len, lines)) > _SAMPLE_CHARACTERS:
                break
            lines = self.ahead(len(lines) + 1)
        return lines

    def first_line(self, comment: str | tuple[str, ...] = ()) -> str:
        """Return the first line that is neither empty nor a comment, without taking it."""
        seen = 0
        while seen < 100 * SAMPLE_LINES and (lines := self.ahead(seen + 1)[seen:]):
            for line in map(str.strip, lines):
                if line and not line.startswith(comment):
                    return line
            seen += len(lines)
        return ""

    def take(self, most: int | None = None) -> list[str]:
        """Take the lines at hand, waiting for one if there is none. Empty at the end."""
        while not (self._lines or self._ended):
            self._fetch(_BLOCK_BYTES)
        if most is None or most >= len(self._lines):
            lines = list(self._lines)
            self._lines.clear()
        else:
            lines = [self._lines.popleft() for _ in range(most)]
        self.line += len(lines)
        return lines

    def skip(self, count: int) -> None:
        while count > 0 and (lines := self.take(count)):
            count -= len(lines)

    def _fetch(self, size: int) -> None:
        line = self.line + len(self._lines)
        try:
            data = self._bytes.read1(size) if self.live else self._bytes.read(size)
            text = self._decoder.decode(data, final=not data)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise ReadError(f"the gzip data is damaged or cut short ({error})") from None
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object.count(b"\n", 0, error.start)
            raise self._not_text(line) from None
        if "\0" in text:
            raise self._not_text(line + text.count("\n", 0, text.index("\0")))
        # Files that were joined have byte-order marks in the middle too.
        *lines, self._unfinished = (self._unfinished + text.replace("\ufeff", "")).split("\n")
        if len(self._unfinished) > _MAX_LINE_CHARACTERS:
            raise ReadError(f"line {line} is longer than {_MAX_LINE_CHARACTERS:,} characters")
        self._lines.extend(lines)
        self._ended = not data
        if self._ended and self._unfinished:
            self._lines.append(self._unfinished)

    def _not_text(self, line: int) -> ReadError:
        return ReadError(
            f"line {line} is not {self._encoding} text (workbooks and archives are not read)",
            Fix("encoding", "cp1252"),
            Fix("encoding", "utf-16", "or whichever encoding it has"),
        )
