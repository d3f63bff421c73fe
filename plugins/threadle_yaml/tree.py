"""Parses YAML into texts, lists and mappings that know where they are written.

No scalar is given a type here: that depends on what is expected in its place.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import yaml

from threadle_yaml.syntax_errors import explain

MAX_NESTING = 80
MAX_ALIASED = 4 << 20
"""What all aliases may stand for together, in characters. Each value counts for `_WEIGHT` more."""
_WEIGHT = 16
_LOST_TEXT = re.compile(r"[ \t]+(#)(?:[0-9]|(?=\S)[^\r\n]*\{\{)|\s+(#)\{\{")
_TEXT_TAGS = ("!", "tag:yaml.org,2002:str")
_QUOTE_IT = 'YAML takes a value that starts with "{{" for a mapping. Put the whole value in quotes.'


class Scalar(NamedTuple):
    text: str
    style: str
    """The quote or the block's sign; empty if it has neither."""
    start: int
    end: int


class Sequence(NamedTuple):
    items: list[Item]
    start: int
    end: int
    flow: bool


class Mapping(NamedTuple):
    entries: dict[str, Entry]
    start: int
    end: int
    flow: bool
    merged: frozenset[str] = frozenset()
    """The keys that `<<` brought in."""


Item = Scalar | Sequence | Mapping


class Entry(NamedTuple):
    key: Scalar
    value: Item
    value_start: int
    value_end: int
    """The start and the end are those of `value`, unless that is given by an alias: then the
    alias's."""


class Fault(NamedTuple):
    offset: int
    why: str


class NotYaml(Exception):
    """The last of its faults keeps the rest of the text from being read."""

    def __init__(self, *faults: Fault) -> None:
        super().__init__(faults[-1].why)
        self.faults = faults


def decode(content: bytes) -> str:
    return content.decode(json.detect_encoding(content))


def parse(text: str) -> Item:
    root, faults = parse_past_faults(text)
    if faults:
        raise NotYaml(*faults)
    return root


def parse_past_faults(text: str) -> tuple[Item, list[Fault]]:
    """The parsed text, with the faults that leave the rest of the text readable. Raises `NotYaml`
    for any other."""
    parser = _Parser(text)
    try:
        return parser.document(), parser.faults
    except yaml.YAMLError as error:
        last = Fault(*explain(text, error))
        earlier = (fault for fault in parser.faults if fault.offset != last.offset)
        raise NotYaml(*earlier, last) from None


class _Anchor(NamedTuple):
    item: Item
    weight: int
    height: int


class _Parser:
    def __init__(self, text: str) -> None:
        self.faults: list[Fault] = []
        self._text = text
        self._next: Callable[[], Any] = yaml.CSafeLoader(text).get_event
        self._anchors: dict[str, _Anchor] = {}
        self._weight = self._aliased = self._deepest = 0
        self._last: Any = None
        """The event that ended the item read last."""

    def document(self) -> Item:
        self._next()
        if type(self._next()) is yaml.StreamEndEvent:
            return Scalar("", "", 0, 0)
        root = self._item(self._next(), 1)
        self._next()
        while type(event := self._next()) is not yaml.StreamEndEvent:
            # A last `---` with nothing after it starts an empty document.
            if getattr(self._next(), "value", None) != "":
                raise self._fatal(event, "a file holds one workflow. Remove this second document.")
            self._next()
        return root

    def _item(self, event: Any, depth: int) -> Item:
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self._alias(event, depth)
        if depth > MAX_NESTING:
            raise self._too_deep(event)
        weight, deepest, self._deepest = self._weight, self._deepest, depth
        self._weight += _WEIGHT
        if event.tag and event.tag not in _TEXT_TAGS:
            self._fault(event, 'YAML takes this "!" for a tag. Remove it, or quote the value.')
        item: Item
        if kind is yaml.ScalarEvent:
            item = self._scalar(event)
        elif kind is yaml.SequenceStartEvent:
            item = self._sequence(event, depth)
        else:
            item = self._mapping(event, depth)
        if event.anchor:
            self._anchors[event.anchor] = _Anchor(
                item, self._weight - weight, self._deepest - depth
            )
        self._deepest = max(deepest, self._deepest)
        return item

    def _scalar(self, event: Any) -> Scalar:
        self._last, end = event, event.end_mark.index
        self._weight += len(event.value)
        if not event.style and (lost := _LOST_TEXT.match(self._text, end)):
            why = (
                'YAML would drop all from this "#" on, as a comment. Put the whole value in quotes.'
            )
            self.faults.append(Fault(lost.start(lost.lastindex or 0), why))
        if event.tag == "!" and self._text[event.start_mark.index + 1].isspace():
            self._fault(event, 'YAML would drop this "!". Put the whole value in quotes.')
        style = event.style or ("!" if event.tag else "")
        return Scalar(event.value, style, event.start_mark.index, end)

    def _sequence(self, start: Any, depth: int) -> Sequence:
        items = []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            items.append(self._item(event, depth + 1))
        return Sequence(items, *self._span(start, event), bool(start.flow_style))

    def _mapping(self, start: Any, depth: int) -> Mapping | Scalar:
        entries: dict[str, Entry] = {}
        is_template = False
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key = self._item(event, depth + 1)
            value = self._item(first := self._next(), depth + 1)
            if not isinstance(key, Scalar):
                is_template = self._text.startswith("{{", start.start_mark.index)
                self._fault(
                    *((start, _QUOTE_IT) if is_template else (event, "a key must be text."))
                )
            elif key.text in entries:
                line = self._text.count("\n", 0, entries[key.text].key.start) + 1
                self._fault(
                    event, f'"{key.text[:60]}" is on line {line} too. Remove or rename one.'
                )
            else:
                span = first.start_mark.index, self._last.end_mark.index
                entries[key.text] = Entry(key, value, *span)
        begin, end = self._span(start, event)
        if is_template:
            return Scalar(self._text[begin:end], "", begin, end)
        merged = self._merged(entries) if "<<" in entries and not entries["<<"].key.style else {}
        return Mapping(merged | entries, begin, end, bool(start.flow_style), frozenset(merged))

    def _merged(self, entries: dict[str, Entry]) -> dict[str, Entry]:
        """Takes `<<` out of `entries`, and returns what it adds to them."""
        merge = entries.pop("<<")
        found: dict[str, Entry] = {}
        for each in merge.value.items if isinstance(merge.value, Sequence) else [merge.value]:
            if isinstance(each, Mapping):
                found |= {k: v for k, v in each.entries.items() if not (k in entries or k in found)}
            else:
                self.faults.append(
                    Fault(merge.value_start, "<< takes a mapping's alias, as *name.")
                )
        return found

    def _alias(self, event: Any, depth: int) -> Item:
        if (anchor := self._anchors.get(event.anchor)) is None:
            why = (
                f'no "&{event.anchor[:60]}" ends above this alias. If it is text, put it in quotes.'
            )
            raise self._fatal(event, why)
        self._last = event
        self._weight += anchor.weight
        self._aliased += anchor.weight
        self._deepest = max(self._deepest, depth + anchor.height)
        if self._aliased > MAX_ALIASED:
            raise self._fatal(event, f"aliases stand for over {MAX_ALIASED >> 20} MiB. Use fewer.")
        if self._deepest > MAX_NESTING:
            raise self._too_deep(event)
        return anchor.item

    def _span(self, start: Any, end: Any) -> tuple[int, int]:
        """A block's own end event comes only after the comments that follow it."""
        if start.flow_style:
            self._last = end
        return start.start_mark.index, self._last.end_mark.index

    def _fault(self, event: Any, why: str) -> None:
        self.faults.append(Fault(event.start_mark.index, why))
        if len(self.faults) > 1000:
            raise NotYaml(*self.faults)

    def _fatal(self, event: Any, why: str) -> NotYaml:
        return NotYaml(*self.faults, Fault(event.start_mark.index, why))

    def _too_deep(self, event: Any) -> NotYaml:
        return self._fatal(event, f"this is nested over {MAX_NESTING} levels deep. Flatten it.")
