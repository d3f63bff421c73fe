"""Finds where a part of the graph is written in its YAML file."""

from __future__ import annotations

import bisect
import itertools
import json
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from threadle.errors import Location, Problem
from threadle_yaml import keys
from threadle_yaml.tree import Entry, Item, Mapping, Scalar, Sequence

_PART = re.compile(r'\[(\d+)\]|\[("(?:[^"\\]|\\.)*")\]|([^.\[]+)')
_CHARACTER = {
    '"': r"\\[\sntrvfNLP_]|(\\x..|\\u....|\\U........|\\.|\S)",
    "'": r"(''|\S)",
}
_TOP_KEYS = {key.path: name for name, key in keys.TOP.items()}
_STEP_KEYS = {key.path: name for name, key in keys.STEP.items()}

Parts = list[str | int]


class Written(NamedTuple):
    """What is needed to find the parts of one node."""

    entry: Entry
    entries: dict[str, Entry]
    """Its keys, with those that it has from `defaults` or from its block."""
    step_path: Callable[[str], str]
    """From a path in the node's data to one in the step."""


class YamlSource:
    def __init__(self, file: str, text: str, root: Item | None = None) -> None:
        self.file = file
        self.text = text
        self.root = root
        self.written: dict[str, Written] = {}
        """By node id, in the order of the graph's nodes."""

    @property
    def steps(self) -> dict[str, Entry]:
        return {node: each.entry for node, each in self.written.items()}

    def line_of(self, item: Item) -> int:
        return bisect.bisect_right(self._line_starts, item.start)

    def problem(self, offset: int, why: str, node: str | None = None) -> Problem:
        return Problem(why, node=node).located(self._at(offset, node or ""))

    def locate(
        self, node: str | None, path: str | None, offset: int | None = None
    ) -> Location | None:
        parts = _parts(path or "")
        if node is None and parts[:1] == ["nodes"] and len(parts) > 1:
            node = next(itertools.islice(self.written, int(parts[1]), None), None)
            path = (path or "").partition("].")[2]
        if node is not None:
            return self._in_step(node, path or "", offset)
        if not (parts and isinstance(self.root, Mapping)):
            return None
        if name := _TOP_KEYS.get(path or ""):
            parts = [name]
        elif parts[0] == "edges":
            parts = ["wires", *parts[1:]]
        elif parts[0] == "params" and len(parts) > 1 and isinstance(parts[1], int):
            declared = entry.value if (entry := self.root.entries.get("params")) else None
            names = list(declared.entries) if isinstance(declared, Mapping) else []
            # Linking adds those of a wired frame's sub-workflow.
            parts[1] = names[parts[1]] if parts[1] < len(names) else ""
        found = self._find(self.root.entries, parts, offset)
        return None if found is None else self._at(found, _path(parts))

    def _in_step(self, node: str, path: str, offset: int | None) -> Location | None:
        if (written := self.written.get(node)) is None:
            holder = node.rpartition("/")[0]
            return self._in_step(holder, "", None) if holder else None
        parts: Parts
        if path.endswith(f".{keys.TIMEOUT}") and "timeout" in written.entries:
            parts = ["timeout"]
        elif path.startswith("flow.output"):
            parts = ["workflow", *_parts(path)[1:]]
        elif path.startswith("data."):
            parts = _parts(written.step_path(path))
        else:
            known = next((own for own in _STEP_KEYS if re.match(rf"{own}\b", path)), None)
            parts = _parts(_STEP_KEYS[known] + path[len(known) :]) if known else []
        found = self._find(written.entries, parts, offset)
        return self._at(written.entry.key.start if found is None else found, _path([node, *parts]))

    def _find(self, entries: dict[str, Entry], parts: Parts, offset: int | None) -> int | None:
        """The offset of what `parts` lead to, or else of the last key on the way."""
        item: Item = Mapping(entries, 0, 0, flow=False)
        found = None
        for part in parts:
            if isinstance(item, Mapping) and (entry := item.entries.get(str(part))):
                item, found = entry.value, entry.key.start
            elif isinstance(item, Sequence) and isinstance(part, int) and part < len(item.items):
                item = item.items[part]
                found = item.start
            else:
                break
        if isinstance(item, Scalar) and item.text:
            return item.start if offset is None else self._inside(item, offset)
        return found

    def _inside(self, scalar: Scalar, offset: int) -> int:
        """Quotes, escapes and folding move a character, but keep the order of the visible ones."""
        raw = self.text[scalar.start : scalar.end]
        opening = r"[^\r\n]*" if scalar.style in ("|", ">") else r"(?:[&!]\S*\s+)*['\"]?"
        skipped = next(re.finditer(opening, raw)).end()
        found = re.finditer(_CHARACTER.get(scalar.style, r"(\S)"), raw[skipped:])
        visible = (each.start() for each in found if each[1])
        before = len("".join(scalar.text[:offset].split()))
        return scalar.start + skipped + next(itertools.islice(visible, before, None), -skipped)

    def _at(self, offset: int, label: str) -> Location:
        line = bisect.bisect_right(self._line_starts, offset)
        start = self._line_starts[line - 1]
        end = self._line_starts[line] if line < len(self._line_starts) else None
        text = self.text[start:end].rstrip("\r\n")
        return Location(self.file, line, offset - start + 1, text, label[:120])

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer(r"\r\n?|\n", self.text))]


def _parts(path: str) -> Parts:
    def each() -> Iterator[str | int]:
        for index, quoted, name in _PART.findall(path):
            yield int(index) if index else json.loads(quoted) if quoted else name

    return list(each())


def _path(parts: Parts) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in parts)[1:]
