"""Reads a file of JSON lines that another program appends to, from where it was last left."""

from __future__ import annotations

import contextlib
import copy
import functools
import itertools
import os
import re
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, TypeVar

import msgspec

from threadle.agents.stored import (
    Bookmark,
    Charge,
    Message,
    MessageBlock,
    Scan,
    SessionFacts,
    TouchedFile,
    TranscriptPage,
)
from threadle.errors import NotFound, ThreadleError
from threadle.sdk.transcripts.records import UNDECODABLE, StoredRecord, decode_record, mend_json

LONGEST_LINE = 32 << 20
# Small enough to stay in the processor's cache between reading and decoding.
_CHUNK = 1 << 17
_PAGE = 1 << 20
_MOST_FLAWS = 1000
_SAMPLE = 4096
_MOST_JOINTS = 200
_MOST_OPEN_CALLS = 200


class StoredLine(StoredRecord):
    """A line's record. With a `Literal` for its `type`, one of an unknown type is flagged."""

    ignored_types: ClassVar[frozenset[str]] = frozenset()
    """Records of these types are never flagged for their shape."""


Line = TypeVar("Line", bound=StoredLine)


class _Typed(StoredRecord):
    type: Any = None


class _Place(NamedTuple):
    offset: int
    sample: int
    """A checksum of some of the bytes before `offset`."""
    inode: int
    size: int
    changed_ns: int
    unfinished: int | None
    """The offset of a half-written line that has been flagged."""
    state: dict[str, Any]


class JsonLines:
    """One pass over the records past a bookmark. It is open for the length of a `with` block."""

    def __init__(self, path: str, bookmark: Bookmark = None) -> None:
        self.path = path
        self.from_start = True
        self.flaws: list[str] = []
        self.state: dict[str, Any] = {}
        """The reader's own JSON, which travels in the bookmark."""
        self._place = None if bookmark is None else _Place(*bookmark)
        self._offset = 0
        self._unfinished: int | None = None
        self._unknown_types: set[str] = set()

    def __enter__(self) -> JsonLines:
        try:
            self._file = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)
        except OSError as error:
            raise self._unreadable(error) from error
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(os.close, self._file)
            self._status = os.fstat(self._file)
            self._size = self._status.st_size
            damage = self._unpack() if self.path.endswith(".zst") else None
            if self._place and self._still_holds(self._place):
                self.from_start = False
                self._offset, self._unfinished = self._place.offset, self._place.unfinished
                self.state = msgspec.to_builtins(self._place.state)  # A deep copy.
            elif damage:
                self._flag(self._size, f"the rest cannot be decompressed ({damage})")
            on_failure.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._file)

    @property
    def modified(self) -> int:
        return self._status.st_mtime_ns // 1_000_000

    def bookmark(self) -> Bookmark:
        status = self._status
        file = (status.st_ino, status.st_size, status.st_ctime_ns)
        state = msgspec.to_builtins(self.state)
        return [self._offset, self._sample(self._offset), *file, self._unfinished, state]

    def scanned(self, facts: SessionFacts, charges: Sequence[Charge]) -> Scan:
        ends_whole = self._unfinished != self._offset
        return Scan(facts, charges, self.bookmark(), self.from_start, self.flaws, ends_whole)

    def flag(self, place: str, problem: str) -> None:
        if len(self.flaws) < _MOST_FLAWS:
            self.flaws.append(f"{self.path}, {place}: {problem}")
        elif len(self.flaws) == _MOST_FLAWS:
            self.flaws.append(f"{self.path}: more records have flaws than are listed")

    def ahead(self) -> JsonLines:
        """A second pass from the same place to the same end. Its flaws are its own."""
        other = copy.copy(self)
        other.flaws, other._unknown_types = [], set()
        return other

    def restart(self) -> JsonLines:
        """Go back to the start, because what follows has changed the meaning of what was read."""
        self.from_start, self.state = True, {}
        self._offset, self._unfinished = 0, None
        return self

    def records(self, shape: type[Line]) -> Iterator[Line]:
        return itertools.chain.from_iterable(self._batches(shape))

    def pages(
        self, shape: type[Line], messages_of: Callable[[Line], Iterable[Message]]
    ) -> Iterator[TranscriptPage]:
        from_start, start = self.from_start, self._offset
        messages: list[Message] = []
        for batch in self._batches(shape):
            messages += itertools.chain.from_iterable(map(messages_of, batch))
            if self._offset - start >= _PAGE:
                yield TranscriptPage(messages, self.bookmark(), from_start, self.flaws)
                from_start, start, messages, self.flaws = False, self._offset, [], []
        yield TranscriptPage(messages, self.bookmark(), from_start, self.flaws)

    def _unpack(self) -> str | None:
        """Reading jumps about, so a nameless plain copy takes the file's place. Returns a flaw."""
        from threadle.sdk.transcripts.compressed import unpack

        try:
            with tempfile.TemporaryFile() as plain:
                damage = unpack(self._file, plain)
                self._size = plain.tell()
                os.dup2(plain.fileno(), self._file, inheritable=False)
        except OSError as error:
            raise self._unreadable(error) from error
        return damage

    def _still_holds(self, place: _Place) -> bool:
        status = self._status
        # A file that changed without growing was not appended to.
        grew_or_rests = status.st_size > place.size or (
            status.st_size == place.size and status.st_ctime_ns == place.changed_ns
        )
        same_file = grew_or_rests and status.st_ino == place.inode
        return same_file and self._sample(place.offset) == place.sample

    def _sample(self, end: int) -> int:
        """An edit that changes the length moves the last window; few others miss all three."""
        size = min(_SAMPLE, end)
        starts = sorted({0, (end - size) // 2, end - size})
        return zlib.crc32(b"".join(self._read(start, size) for start in starts))

    def _batches(self, shape: type[Line]) -> Iterator[list[Line]]:
        stop = self._size
        decode_lines = _decoder(shape).decode_lines
        size = _CHUNK
        while (start := self._offset) < stop:
            chunk = self._read(start, min(size, stop - start))
            if whole := chunk.rfind(b"\n") + 1:
                self._offset, size = start + whole, _CHUNK
                try:
                    batch = decode_lines(memoryview(chunk)[:whole])
                except UNDECODABLE:
                    batch = list(self._one_by_one(shape, chunk[:whole], start))
                yield batch
            elif len(chunk) < size:
                yield self._last_line(shape, chunk)
                return
            elif size < LONGEST_LINE:
                size = min(size * 4, LONGEST_LINE)
            else:
                ended, size = self._skip_line(stop), _CHUNK
                yield []
                if not ended:
                    return

    def _one_by_one(self, shape: type[Line], lines: bytes, offset: int) -> Iterator[Line]:
        decode = _decoder(shape).decode
        for line in lines.split(b"\n"):
            try:
                yield decode(line)
            except UNDECODABLE:
                if line.strip():
                    yield from self._salvage(shape, line, offset)
            offset += len(line) + 1

    def _salvage(self, shape: type[Line], line: bytes, offset: int) -> Iterator[Line]:
        problems: list[str] = []
        record = decode_record(shape, line, problems.append)
        if record is None:
            typed = decode_record(_Typed, line, lambda _: None)
            if typed is None:
                record = _record_at_end(shape, line)
            elif isinstance(typed.type, str) and typed.type in shape.ignored_types:
                return
            elif problems[0].endswith("at `$.type`)") and isinstance(typed.type, str):
                name = typed.type[:60]
                is_news = name not in self._unknown_types
                self._unknown_types.add(name)
                problems = [f"skipped records of the unknown type {name!r}"] if is_news else []
        for problem in problems:
            self._flag(offset, problem)
        if record is not None:
            yield record

    def _last_line(self, shape: type[Line], line: bytes) -> list[Line]:
        """Read the last line. It has no newline yet, and may lack more."""
        start = self._offset
        if not line.strip() or decode_record(_Typed, line, lambda _: None) is not None:
            self._offset += len(line)
            return list(self._one_by_one(shape, line, start))
        self._flag_unfinished()
        return []

    def _skip_line(self, stop: int) -> bool:
        for start in range(self._offset + LONGEST_LINE, stop, _CHUNK):
            if length := self._read(start, min(_CHUNK, stop - start)).find(b"\n") + 1:
                self._flag(self._offset, f"skipped a record of over {LONGEST_LINE >> 20} MiB")
                self._offset = start + length
                return True
        self._flag_unfinished()
        return False

    def _flag_unfinished(self) -> None:
        if self._unfinished != self._offset:
            self._unfinished = self._offset
            self._flag(self._offset, "the last line is half-written; it is read once it is whole")

    def _flag(self, offset: int, problem: str) -> None:
        self.flag(f"byte {offset}", problem)

    def _read(self, start: int, size: int) -> bytes:
        try:
            return os.pread(self._file, size, start)
        except OSError as error:
            raise self._unreadable(error) from error

    def _unreadable(self, error: OSError) -> ThreadleError:
        kind = NotFound if isinstance(error, FileNotFoundError) else ThreadleError
        return kind(f"Cannot read {self.path}: {error.strerror}.")


class OpenCalls:
    """Tool calls that await a result, which names neither the tool nor its files."""

    def __init__(self, lines: JsonLines) -> None:
        self._calls: dict[str, Any] = lines.state.setdefault("calls", {})

    def open(self, call: str, tool: str, files: Sequence[TouchedFile]) -> None:
        self._calls[call] = [tool, [list(file) for file in files]]
        # An interrupted call never gets its result.
        if len(self._calls) > _MOST_OPEN_CALLS:
            del self._calls[next(iter(self._calls))]

    def result(self, call: str, time: int | None, text: str, *, failed: bool) -> Message:
        """A call that failed or was refused touched nothing."""
        tool, files = self._calls.pop(call, (None, ()))
        touched = () if failed else tuple(TouchedFile(*file) for file in files)
        return Message("tool", time, [MessageBlock("tool_result", text, tool)], touched)


@functools.cache
def _decoder(shape: type[Line]) -> msgspec.json.Decoder[Line]:
    return msgspec.json.Decoder(shape)


def _record_at_end(shape: type[Line], line: bytes) -> Line | None:
    """The record that ends a broken line. After a crash, a program may write its next record
    straight onto half of one."""
    mended = mend_json(line)
    for joint in itertools.islice(re.finditer(b'{"', mended), _MOST_JOINTS):
        with contextlib.suppress(*UNDECODABLE):
            return msgspec.json.decode(memoryview(mended)[joint.start() :], type=shape)
    return None
