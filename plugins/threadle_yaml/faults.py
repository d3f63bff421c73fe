"""Collects what is wrong with a file's shape, so that all of it is said at once."""

from __future__ import annotations

import bisect
from collections.abc import Collection

from threadle.errors import Problem
from threadle.structuring import suggest
from threadle_yaml.locations import YamlSource
from threadle_yaml.tree import Entry, Fault, Item, Mapping, Scalar

_MOST = 200


class Faults:
    def __init__(self, source: YamlSource, found: list[Fault]) -> None:
        self._source = source
        self._found = found

    @property
    def is_full(self) -> bool:
        """No more will be shown, so looking for a near word would only cost time."""
        return len(self._found) >= _MOST

    def add(self, item: Item, why: str) -> None:
        self._found.append(Fault(item.start, why))

    def only(self, entries: dict[str, Entry], known: Collection[str], owner: str) -> bool:
        """Whether it has no other keys."""
        unknown = [entry.key for key, entry in entries.items() if key not in known]
        for key in unknown[: max(0, _MOST - len(self._found))]:
            hint = suggest(key.text, known)
            listed = f" It takes: {', '.join(known)}." if hint == "." else ""
            self.add(key, f'{owner} has no key "{key.text[:60]}"{hint}{listed}')
        return not unknown

    def entries_of(self, entry: Entry | None, what: str) -> dict[str, Entry]:
        """Of a value that must be a mapping, or be left empty."""
        if entry is None or (isinstance(entry.value, Scalar) and not entry.value.text):
            return {}
        if isinstance(entry.value, Mapping):
            return entry.value.entries
        dashes = "" if isinstance(entry.value, Scalar) else ', with no "-" before them'
        self.add(entry.key, f'"{entry.key.text[:60]}" must map {what}{dashes}.')
        return {}

    def problems(self) -> tuple[Problem, ...]:
        """Each is about the innermost step that it is in."""
        if not self._found:
            return ()
        steps = sorted((e.key.start, e.value_end, node) for node, e in self._source.steps.items())
        problems = []
        for offset, why in sorted(set(self._found))[:_MOST]:
            index = bisect.bisect_right(steps, offset, key=lambda step: step[0])
            is_inside = index and offset <= steps[index - 1][1] + 1
            problems.append(
                self._source.problem(offset, why, steps[index - 1][2] if is_inside else None)
            )
        return tuple(problems)
