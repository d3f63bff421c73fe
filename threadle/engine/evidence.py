"""What a gate shows beside its text, and the candidates that it offers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from threadle.app import App
from threadle.engine.attachment_kind import AttachmentKind, Evidence
from threadle.engine.request import Request
from threadle.errors import ThreadleError
from threadle.graph.attachments import attachments_of, each_attached
from threadle.graph.values import BLANK_LINE, Input, Value, items_of

MAX_EVIDENCE_CHARS = 1_000_000
"""For one gate or candidate: every listing of the job carries it."""


class Candidate(NamedTuple):
    label: str
    value: Value


def joined(inputs: list[Input]) -> Value:
    values = [each.value for each in inputs]
    return Value(
        BLANK_LINE.join(value.text for value in values if value.text),
        session=next((value.session for value in values if value.session), None),
        attachments=attachments_of(inputs),
    )


def candidates_of(step: Request, pick: bool | None) -> list[Candidate]:
    """The candidates. With `pick`, each wire or item. By default, the wires that bring rival
    attachments."""
    inputs = step.inputs
    if pick:
        inputs = [
            each._replace(value=value)
            for each in inputs
            for value in ([each.value] if each.value.items is None else items_of(each.value))
        ]
        groups = [[each] for each in inputs]
    else:
        groups = [] if pick is False else _rival_groups(step)
    if len(groups) < 2:
        return []
    titles = {wire.source.id: wire.source.title for wire in step.planned.sources}
    grouped = {id(each) for group in groups for each in group}
    common = [each for each in inputs if id(each) not in grouped]
    return [
        Candidate(
            titles.get(group[0].source, group[0].source) + _makers(step, group),
            joined([*common, *group]),
        )
        for group in groups
    ]


def _makers(step: Request, group: list[Input]) -> str:
    kinds = step.app.registry.all(AttachmentKind)
    names = dict.fromkeys(
        source(each)
        for key, attachment in attachments_of(group).items()
        if key in kinds and (source := kinds[key].source)
        for each in each_attached(attachment)
    )
    return f" ({'; '.join(names)})" if names else ""


def _rival_groups(step: Request) -> list[list[Input]]:
    """Each latest state of some work, with the inputs that it builds on."""
    for key in step.attachments:
        kind = step.app.registry.all(AttachmentKind).get(key)
        if not (kind and (builds_on := kind.builds_on)):
            continue
        states = [
            (each, each_attached(each.value.attachments[key]))
            for each in step.inputs
            if each.value.attachments and key in each.value.attachments
        ]
        covers = [
            frozenset(
                index
                for index, (_, old) in enumerate(states)
                if all(any(builds_on(one, other) for one in new) for other in old)
            )
            for _, new in states
        ]
        latest = dict.fromkeys(c for c in covers if not any(c < other for other in covers))
        if len(latest) > 1:
            return [[states[index][0] for index in sorted(cover)] for cover in latest]
    return []


async def evidence_of(step: Request, attachments: Mapping[str, Any] | None) -> list[dict[str, str]]:
    return await describe_attachments(step.app, attachments) if attachments else []


async def describe_attachments(app: App, attachments: Mapping[str, Any]) -> list[dict[str, str]]:
    shown: list[Evidence] = []
    room = MAX_EVIDENCE_CHARS
    kinds = app.registry.all(AttachmentKind)
    # The work first, then what its maker says of it, then the rest.
    for key in sorted(
        attachments.keys() & kinds.keys(),
        key=lambda key: (not kinds[key].builds_on, not kinds[key].source, key),
    ):
        for attachment in each_attached(attachments[key]):
            try:
                found = await kinds[key].describe(app, attachment)
            except ThreadleError as error:
                found = [Evidence("text", f"{key} cannot be shown", str(error))]
            for piece in found:
                cut = len(piece.text) - max(room, 0)
                note = f" (cut: {cut:,} more characters)" if cut > 0 else ""
                shown.append(Evidence(piece.kind, piece.title + note, piece.text[: max(room, 0)]))
                room -= len(piece.text)
    return [piece._asdict() for piece in shown]


async def default_pick(step: Request, candidates: Sequence[Candidate]) -> int:
    """The first that has a diff to show, else the first."""
    for index, candidate in enumerate(candidates):
        shown = await evidence_of(step, candidate.value.attachments)
        if any(piece["kind"] == "diff" for piece in shown):
            return index
    return 0
