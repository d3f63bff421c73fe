"""A fork holds no copy of its history: its transcript begins in the rollouts that it came from.

The same goes for a thread whose last turns were taken back, which goes on in a new rollout.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from threadle import JsonLines, Message, Source, TranscriptPage
from threadle.agents.stored import Bookmark
from threadle_codex.records import Line, Meta
from threadle_codex.rewinds import is_rollback, rolled_back
from threadle_codex.transcript import Transcript


class _Stretch(NamedTuple):
    rollout: str
    path: str
    end: float
    """The first ordinal that is not part of it."""


def pages(
    source: Source, rollout: str, bookmark: Bookmark, paths: Callable[[], dict[str, str]]
) -> Iterator[TranscriptPage]:
    """`paths` are by rollout. The bookmark is a rollout, a place in it, and the source's own."""
    reached, place, *newest = bookmark or (None, None)
    if (newest or [source.session]) != [rollout]:
        reached = None
    own = _Stretch(rollout, source.path, float("inf"))
    stretches, flaws = ([own], []) if reached == rollout else _lineage(own, paths)
    rollouts = [stretch.rollout for stretch in stretches]
    if reached in rollouts:
        stretches, flaws = stretches[rollouts.index(reached) :], []
    else:
        place = None
    from_start = place is None
    for stretch in stretches:
        with JsonLines(stretch.path, place) as lines:
            _note_rollbacks(stretch, lines)
            if place and lines.from_start:
                yield from pages(source, rollout, None, paths)
                return
            for page in _pages_of(stretch, lines):
                bookmark = [stretch.rollout, page.bookmark, rollout]
                yield TranscriptPage(page.messages, bookmark, from_start, [*flaws, *page.flaws])
                from_start, flaws = False, []
        place = None


def _note_rollbacks(stretch: _Stretch, lines: JsonLines) -> None:
    """Note the rollbacks. If one takes back what may have been given, the reading starts again."""
    if any(map(is_rollback, lines.ahead().records(Line))):
        whole = lines.ahead().restart()
        own = (line for line in whole.records(Line) if (line.ordinal or 0) < stretch.end)
        ranges = rolled_back(own, whole)
        if ranges != lines.state.get("rolled_back", []):
            lines.restart().state["rolled_back"] = ranges


def _pages_of(stretch: _Stretch, lines: JsonLines) -> Iterator[TranscriptPage]:
    transcript = Transcript(lines)
    ended = False
    left_out = {at for span in lines.state.get("rolled_back", ()) for at in range(*span)}

    def messages(line: Line) -> Iterator[Message]:
        nonlocal ended
        ended = ended or (line.ordinal or 0) >= stretch.end
        at = lines.state.get("records", 0)
        lines.state["records"] = at + 1
        return iter(()) if ended or at in left_out else transcript.messages(line)

    for page in lines.pages(Line, messages):
        yield page
        if ended:
            return


def _lineage(
    own: _Stretch, paths: Callable[[], dict[str, str]]
) -> tuple[list[_Stretch], list[str]]:
    """Oldest first, with a flaw if its beginning is lost."""
    stretches = [own]
    known: dict[str, str] = {}
    while (meta := _meta(stretches[0].path)) and (base := meta.history_base):
        known = known or paths()
        path = known.get(base.thread_id)
        if path is None or any(path == stretch.path for stretch in stretches):
            lost = f"its earlier history was in thread {base.thread_id[:60]!r}, which is gone"
            return stretches, [f"{own.path}: {lost}"]
        end = min(base.end_ordinal_exclusive, stretches[0].end)
        stretches.insert(0, _Stretch(base.thread_id, path, end))
    return stretches, []


def _meta(path: str) -> Meta | None:
    with JsonLines(path) as lines:
        first = next(lines.records(Line), None)
        return first.read(Meta, lines) if first and first.type == "session_meta" else None
