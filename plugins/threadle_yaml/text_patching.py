"""Makes a change of data in a YAML text, and leaves the rest of the text as it is.

No comment is ever removed: one whose line goes stays behind on a line of its own.
"""

from __future__ import annotations

import difflib
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from threadle_yaml.emitting import inline, to_yaml
from threadle_yaml.lines import Lines, Span
from threadle_yaml.restyling import restyled
from threadle_yaml.tree import Entry, Item, Mapping, Scalar, Sequence, parse

STEPS = "steps"
"""Under this key the order counts, and an entry keeps its text when it moves to another."""
_ABSENT: Any = object()
_ANCHOR = re.compile(r"(&\S+\s+)?")
Data = dict[str, Any]


class _Written(NamedTuple):
    """An entry of a block mapping, on whole lines."""

    entry: Entry
    old: Any
    indent: int
    gap: int
    """Where the blank lines and the loose comments above it start."""
    notes: int
    """Where the comments directly above it start."""
    start: int
    end: int


def patch_text(text: str, old: Data, new: Data) -> str:
    """`old` is what `text` means. It may be spelled otherwise there, and leave keys out."""
    newline = "\r\n" if "\r\n" in text else "\n"
    whole = text if text.endswith("\n") else text + newline
    patcher = _Patcher(whole, newline, old, new)
    # Only a first go tells which entries take their comments along to another place.
    patcher.document()
    patched = patcher.document()
    is_same_end = whole != text and patched.endswith(whole[whole.rfind("\n", 0, -1) + 1 :])
    return patched.removesuffix(newline) if is_same_end else patched


def same(old: Any, new: Any, key: str = "") -> bool:
    if isinstance(old, dict) and isinstance(new, dict):
        has_same_keys = list(old) == list(new) if key == STEPS else old.keys() == new.keys()
        return has_same_keys and all(same(old[each], new[each], each) for each in old)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(same, old, new))
    return bool(old == new) and isinstance(old, bool) == isinstance(new, bool)


class _Patcher:
    def __init__(self, text: str, newline: str, old: Data, new: Data) -> None:
        self.text, self.newline, self.old, self.new = text, newline, old, new
        self.lines = Lines(text)
        self.root = parse(text)
        self.steps = dict(self._steps_in(self.root, old))
        self.wanted_steps = set(_step_ids(new))
        self.moved: set[Span] = set()

    def document(self) -> str:
        root, text = self.root, self.text
        if entries := self._entries(root, self.old, None):
            body = self._block_mapping(entries, self.old, self.new, "")
            return text[: entries[0].gap] + body + text[entries[-1].end :]
        if (changed := self._in_line(root, self.old, self.new, 0, in_flow=True)) is None:
            changed = self._comments(root.start, root.end, 0) + self._emitted(self.new, 0).rstrip()
        return text[: root.start] + changed + text[root.end :]

    def _steps_in(self, item: Item, old: Any) -> Iterator[tuple[str, _Written]]:
        if not isinstance(item, Mapping) or STEPS not in item.entries or not _has_steps(old):
            return
        if STEPS not in item.merged and not self._is_alias(steps := item.entries[STEPS]):
            for step in self._entries(steps.value, old[STEPS], self.lines.end(steps.key.end)):
                yield step.entry.key.text, step
                if not self._is_alias(step.entry):
                    yield from self._steps_in(step.entry.value, step.old)

    def _entries(self, item: Item, old: Any, start: int | None) -> list[_Written]:
        """Empty unless each entry has lines of its own. They begin at `start`, or at the first."""
        if not isinstance(item, Mapping) or item.flow or not isinstance(old, dict):
            return []
        found, lines = [], self.lines
        for key, entry in item.entries.items():
            if key in item.merged:
                continue
            first, indent = lines.start(entry.key.start), lines.column(entry.key.start)
            if self.text[first : entry.key.start].strip():
                return []
            gap = first if start is None else start
            notes = lines.with_notes_above(first, indent, gap)
            start = lines.with_notes_below(entry.value_end, indent)
            found.append(_Written(entry, old.get(key, _ABSENT), indent, gap, notes, first, start))
        return found

    def _block_mapping(self, entries: list[_Written], old: Data, new: Data, under: str) -> str:
        text, indent, first = self.text, entries[0].indent, entries[0]
        written = {each.entry.key.text: each for each in entries}
        # What neither side knows of, or a key that only repeats its default, stays.
        gone = [key for key in written if key in old and key not in new]
        added = [k for k in new if k not in written and not same(old.get(k, _ABSENT), new[k], k)]
        for was, now in self._renames(gone, added, old, new, under):
            gone.remove(was)
            written = {now if key == was else key: each for key, each in written.items()}
        order = [key for key in new if key in written or key in added]
        order = _merged(order, list(written)) if under == STEPS else _merged(list(written), order)
        gaps = [text[each.gap : each.notes] for each in entries[1:]]
        is_spaced = (
            bool(gaps) and all(gaps) if under != STEPS else sum(map(bool, gaps)) * 2 > len(gaps)
        )
        parts: list[str] = []
        for key in order:
            each = written.get(key)
            gap = text[each.gap : each.notes] if each and each is not first else None
            if gap is None:
                gap = self.newline * is_spaced
            if each is None:
                body = self._added(key, new[key], indent, under)
            elif key in gone:
                body = self._comments(each.notes, each.end, indent)
            else:
                body = text[each.notes : each.start] + self._entry(
                    each, key, new.get(key, each.old)
                )
            if body or gap.strip():
                parts.append((gap if parts else gap.lstrip("\r\n")) + body)
        return text[first.gap : first.notes] + "".join(parts)

    def _renames(
        self, gone: list[str], added: list[str], old: Data, new: Data, under: str
    ) -> list[tuple[str, str]]:
        """A key that goes and one that comes in its place, if their values are alike."""
        pairs: list[tuple[str, str]] = []
        if gone and added:
            before, after = list(old), list(new)
            changes = difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
            for _, first, last, start, end in (each for each in changes if each[0] == "replace"):
                going, coming = before[first:last], after[start:end]
                if under == STEPS:
                    going = [key for key in going if key not in self.wanted_steps]
                    coming = [key for key in coming if key not in self.steps]
                pairs += zip(going, coming, strict=False)

        def alike(was: Any, now: Any) -> bool:
            are_steps = under == STEPS and isinstance(was, dict) and isinstance(now, dict)
            return bool(was.keys() & now.keys()) if are_steps else same(was, now)

        return [(a, b) for a, b in pairs if a in gone and b in added and alike(old[a], new[b])]

    def _added(self, key: str, value: Any, indent: int, under: str) -> str:
        if under == STEPS and (step := self.steps.get(key)):
            self.moved.add(Span(step.notes, step.end))
            body = self.text[step.notes : step.start] + self._entry(step, key, value)
            return re.sub(rf"(?m)^ {{0,{step.indent}}}(?=[^\r\n])", " " * indent, body)
        if isinstance(value, dict) and value and (key == STEPS or under == STEPS):
            inner = (self._added(*pair, indent + 2, key) for pair in value.items())
            return f"{' ' * indent}{inline(key)}:{self.newline}{''.join(inner)}"
        return self._emitted({key: value}, indent)

    def _entry(self, written: _Written, key: str, new: Any) -> str:
        text, entry, old = self.text, written.entry, written.old
        name = text[entry.key.start : entry.key.end] if key == entry.key.text else inline(key)
        opening = text[written.start : entry.key.start] + name
        if same(old, new, key):
            return opening + text[entry.key.end : written.end]
        if changed := self._changed(written, new):
            start, end, value = changed
            return opening + text[entry.key.end : start] + value + text[end : written.end]
        line_end = self.lines.end(entry.key.end)
        head, _, rest = self._added(key, new, written.indent, "").partition(self.newline)
        if isinstance(new, dict) and _has_steps(new):
            head = f"{opening}:"
            rest = "".join(self._added(*pair, written.indent + 2, key) for pair in new.items())
        for note in self.lines.comments_within(written.start, line_end):
            head += text[self.lines.trimmed(note.start) : note.end]
        return self._comments(line_end, written.end, written.indent) + head + self.newline + rest

    def _changed(self, written: _Written, new: Any) -> tuple[int, int, str] | None:
        """A span of the value, and what replaces it. None if the value must be written afresh."""
        entry, old, below = written.entry, written.old, self.lines.end(written.entry.key.end)
        if self._is_alias(entry):
            return None
        item = entry.value
        if isinstance(new, dict) and new and (entries := self._entries(item, old, below)):
            return below, entries[-1].end, self._block_mapping(entries, old, new, entry.key.text)
        if isinstance(item, Sequence) and not item.flow:
            return self._block_sequence(item, old, new)
        changed = self._in_line(item, old, new, written.indent, in_flow=False)
        return None if changed is None else (item.start, self.lines.trimmed(item.end), changed)

    def _block_sequence(self, item: Sequence, old: Any, new: Any) -> tuple[int, int, str] | None:
        text, lines = self.text, self.lines
        starts = [lines.start(each.start) for each in item.items]
        dashes = [text[at : each.start] for at, each in zip(starts, item.items, strict=True)]
        if not (new and _is_spelled_out(item, old, new) and {d.strip() for d in dashes} == {"-"}):
            return None
        indent = dashes[0].index("-")
        ends = [lines.with_notes_below(each.end, indent) for each in item.items]
        gaps = [starts[0], *ends]
        parts = []
        for index, value in _aligned(old, new):
            if index is None:
                parts.append(self._emitted([value], indent))
                continue
            each, start, end = item.items[index], starts[index], ends[index]
            parts.append(text[gaps[index] : start])
            is_kept = value is not _ABSENT
            changed = (
                self._in_line(each, old[index], value, indent, in_flow=False) if is_kept else None
            )
            if changed is not None:
                parts += [text[start : each.start], changed, text[lines.trimmed(each.end) : end]]
            else:
                parts.append(self._comments(start, end, indent))
                parts.append(self._emitted([value], indent) if is_kept else "")
        return starts[0], ends[-1], "".join(parts)

    def _in_line(self, item: Item, old: Any, new: Any, indent: int, *, in_flow: bool) -> str | None:
        """The new text of a scalar, or of a collection in brackets."""
        if item.start == item.end:
            return None
        written = self.text[item.start : self.lines.trimmed(item.end)]
        if same(old, new):
            return written
        if isinstance(item, Scalar):
            anchor = _ANCHOR.match(written)
            prefix, written = (anchor[0], written[anchor.end() :]) if anchor else ("", written)
            if isinstance(new, str):
                changed = restyled(written, item, new, indent, in_flow=in_flow)
                return None if changed is None else prefix + changed
            if item.style in ("|", ">") or (isinstance(new, dict | list) and not in_flow):
                return None
            return prefix + inline(new, in_flow=in_flow)
        if not item.flow or self.lines.comments_within(item.start, item.end):
            return None
        # A step's long text or its own steps would be hard to read in brackets.
        if not in_flow and isinstance(new, dict) and new and (not old or _has_steps(new)):
            return None
        return self._in_brackets(item, old, new)

    def _in_brackets(self, item: Mapping | Sequence, old: Any, new: Any) -> str:
        text = self.text

        def value(each: Item, was: Any, now: Any) -> str:
            return self._in_line(each, was, now, 0, in_flow=True) or inline(now, in_flow=True)

        def member(key: str, entry: Entry | None) -> str:
            if entry and same(old.get(key), new.get(key), key):
                return text[entry.key.start : entry.value_end]
            if entry is None or self._is_alias(entry):
                return inline({key: new[key]})[1:-1]
            opening = text[entry.key.start : entry.value_start]
            return opening + value(entry.value, old.get(key), new[key])

        if isinstance(item, Sequence) and _is_spelled_out(item, old, new):
            spans = [Span(each.start, each.end) for each in item.items]
            pieces = [
                inline(now, in_flow=True) if at is None else value(item.items[at], old[at], now)
                for at, now in _aligned(old, new)
                if now is not _ABSENT
            ]
        elif isinstance(item, Mapping) and type(old) is type(new) is dict and not item.merged:
            spans = [Span(each.key.start, each.value_end) for each in item.entries.values()]
            kept = [key for key in item.entries if key in new or key not in old]
            wanted = [k for k in new if k in kept or not same(old.get(k, _ABSENT), new[k], k)]
            keys = (
                _merged(wanted, kept) if self.wanted_steps >= new.keys() else _merged(kept, wanted)
            )
            pieces = [member(key, item.entries.get(key)) for key in keys]
        else:
            spans = pieces = []  # type: ignore[assignment]
        if not (spans and pieces):
            return inline(new)
        between = text[spans[0].end : spans[1].start] if len(spans) > 1 else ", "
        return (
            text[item.start : spans[0].start]
            + between.join(pieces)
            + text[spans[-1].end : item.end]
        )

    def _comments(self, start: int, end: int, indent: int) -> str:
        """Those in a part that is removed, less the ones that move with their entry."""
        taken = [span for span in self.moved if start <= span.start and span.end <= end]
        return "".join(
            " " * indent + self.text[slice(*comment)] + self.newline
            for comment in self.lines.comments_within(start, end)
            if not any(span.start <= comment.start < span.end for span in taken)
        )

    def _emitted(self, data: Data | list[Any], indent: int) -> str:
        return to_yaml(data, indent).replace("\n", self.newline)

    def _is_alias(self, entry: Entry) -> bool:
        return entry.value.start != entry.value_start


def _has_steps(data: Any) -> bool:
    return isinstance(data, dict) and isinstance(data.get(STEPS), dict)


def _step_ids(data: Any) -> Iterator[str]:
    for key, step in data[STEPS].items() if _has_steps(data) else ():
        yield key
        yield from _step_ids(step)


def _is_spelled_out(item: Sequence, old: Any, new: Any) -> bool:
    """Whether the list has the elements of `old`, and none of them by an alias."""
    edges = [item.start, *(at for each in item.items for at in (each.start, each.end)), item.end]
    are_lists = isinstance(old, list) and isinstance(new, list)
    return are_lists and len(old) == len(item.items) and edges == sorted(edges)


def _aligned(old: list[Any], new: list[Any]) -> Iterator[tuple[int | None, Any]]:
    """In order, each old index with its new value. Either may be missing."""
    was, now = ([json.dumps(each, sort_keys=True) for each in side] for side in (old, new))
    for _, first, last, start, end in difflib.SequenceMatcher(None, was, now).get_opcodes():
        for step in range(max(last - first, end - start)):
            index = first + step if first + step < last else None
            yield index, new[start + step] if start + step < end else _ABSENT


def _merged(leading: list[str], other: list[str]) -> list[str]:
    """`leading`, with each further key of `other` after the one that it follows there."""
    known = set(leading)
    following: dict[str | None, list[str]] = {}
    last = None
    for key in other:
        if key in known:
            last = key
        else:
            following.setdefault(last, []).append(key)
    ahead = following.get(None, [])
    return [*ahead, *(each for key in leading for each in (key, *following.get(key, ())))]
