"""A file or pipe as numbered lines of text, a bounded amount at a time."""

import codecs
import io
import os
import stat
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from pydynnn._binding.csv import count_lines
from pydynnn.streams._options import Fix, ReadError
from pydynnn.streams._packing import damage_reported, unpacked

_SAMPLE_LINES, _SAMPLE_CHARACTERS = 1000, 1 << 19
_STEP_BYTES = 1 << 15  # a sample is read in small steps, since judging cells is slow
_MAX_LINE_CHARACTERS = 1 << 24


class Input:
    """Whole lines. From a pipe it never waits for more than it was asked for."""

    def __init__(self, name: str, file: io.BufferedReader, encoding: str) -> None:
        self.name = name
        self.file = file  # as it is stored, for formats that are not text
        self.live = not file.seekable()  # whether more may arrive later
        with suppress(OSError):  # on Windows a pipe claims to be seekable
            self.live |= not stat.S_ISREG(os.fstat(file.fileno()).st_mode)
        self.packing, self._bytes, self.start = unpacked(file, self.live)
        self.line = 1  # the number of the next line
        self._encoding = encoding
        self._decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), True)
        self._ahead: deque[str] = deque()
        self._unfinished, self._ended = "", False

    def ahead(self, count: int) -> list[str]:
        """Return the lines at hand without taking them: `count` or more, if there are so many."""
        while len(self._ahead) < count and self._look_further():
            pass
        return list(self._ahead)

    def sample(self) -> list[str]:
        """Like `ahead`, with enough lines to judge a file by. A pipe gives what has arrived."""
        while len(self._ahead) < (1 if self.live else _SAMPLE_LINES):
            if sum(map(len, self._ahead)) > _SAMPLE_CHARACTERS or not self._look_further():
                break
        return list(self._ahead)

    def first_line(self, comment: str | tuple[str, ...] = ()) -> str:
        """Return the first line that is neither empty nor a comment, without taking it."""
        seen = 0
        while seen < 100 * _SAMPLE_LINES and (lines := self.ahead(seen + 1)[seen:]):
            for line in map(str.strip, lines):
                if line and not line.startswith(comment):
                    return line
            seen += len(lines)
        return ""

    def next_line(self) -> str | None:
        if not (self._ahead or self._look_further()):
            return None
        self.line += 1
        return self._ahead.popleft()

    def skip(self, count: int) -> None:
        while count > 0 and self.next_line() is not None:
            count -= 1

    def pieces(self, size: int) -> Iterator[tuple[str, range]]:
        """Take the lines at hand, and then about `size` bytes at a time, with their numbers."""
        while text := "\n".join([*self._ahead, ""]) or self._fetch(size):
            self._ahead.clear()
            first, self.line = self.line, self.line + count_lines(text)
            yield text, range(first, self.line)

    def _look_further(self) -> bool:
        text = self._fetch(_STEP_BYTES)
        self._ahead.extend(text.split("\n")[:-1])
        return bool(text)

    def _fetch(self, size: int) -> str:
        """Return one or more lines, each with its end, or nothing at the end of the input."""
        line = self.line + len(self._ahead)
        pieces, length = [self._unfinished] * bool(self._unfinished), len(self._unfinished)
        while not self._ended:
            text = self._decode(size, line)
            length += text.find("\n") if "\n" in text else len(text)
            if length > _MAX_LINE_CHARACTERS:
                raise ReadError(f"line {line} is longer than {_MAX_LINE_CHARACTERS:,} characters")
            if end := text.rfind("\n") + 1:
                self._unfinished = text[end:]
                return "".join([*pieces, text[:end]])
            pieces.append(text)
        self._unfinished = ""
        return "".join([*pieces, "\n"]) if length else ""

    def _decode(self, size: int, line: int) -> str:
        with damage_reported(self.packing):
            data = self._bytes.read1(size) if self.live else self._bytes.read(size)
            if not self.live:  # text that ends with a line need not be cut and joined again
                data += self._bytes.readline(size)
        self._ended = not data
        try:
            text = self._decoder.decode(data, final=self._ended)
            if "\0" not in text:
                return text.replace("\ufeff", "")  # joined files have this mark in the middle too
            line += text.count("\n", 0, text.index("\0"))
            cause = " (it has a NUL character)"
        except UnicodeError as error:
            line, cause = line + data.count(b"\n", 0, getattr(error, "start", 0)), ""
        usual = "utf-16" if b"\0" in data else "cp1252"
        other = "utf-8" if codecs.lookup(self._encoding).name == usual else usual
        fix = Fix("encoding", other, "or whichever encoding it has, unless it is binary data")
        raise ReadError(f"line {line} is not {self._encoding} text{cause}", fix)
