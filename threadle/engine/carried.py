"""What goes from a step to those that wait for it: files and evidence, but no text."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from threadle.engine.attachment_kind import AttachmentKind
from threadle.engine.digests import digest
from threadle.engine.script import WAITED_FOR
from threadle.graph.attachments import attachments_of, each_attached
from threadle.graph.values import Input, Value

Kinds = Mapping[str, AttachmentKind]
_ANSWER = ""


class Line(NamedTuple):
    """One line of work. Steps side by side each make their own."""

    source: str
    files: dict[str, Any]
    """The attachments that stand for files."""
    evidence: dict[str, tuple[int, Any]]
    """The others, and the last agent's answer, each after the `age` of the line that added it."""
    age: int
    """How many steps have added to it. Unlike a time, it is the same in a resume."""


class Carried(NamedTuple):
    lines: tuple[Line, ...] = ()
    edits: frozenset[int] = frozenset()
    """A hash for each time that an earlier step may have edited the project itself."""
    scratch_edits: frozenset[int] = frozenset()
    """Likewise for the job's scratch folder."""
    unknown: bool = False
    """In a forecast: a step that may edit would run."""

    def inputs(self) -> list[Input]:
        lines = (line for line in self.lines if line.files)
        return [
            Input(Value(attachments=line.files), WAITED_FOR, None, line.source) for line in lines
        ]

    def for_a_gate(self, kinds: Kinds, *, picks: bool) -> list[Input]:
        inputs, said = [], set()
        for line in self.lines:
            shown = {key: attachment for key, (_, attachment) in line.evidence.items()}
            answer = shown.pop(_ANSWER, "")
            # A test and a lint after one agent would each bring its answer.
            about = (answer, _files_digest([line], kinds))
            value = Value(
                answer if picks or about not in said else "", attachments=shown | line.files
            )
            inputs.append(Input(value, WAITED_FOR, None, line.source))
            said.add(about)
        return inputs

    def digest(self, kinds: Kinds, *, with_scratch: bool = False) -> str:
        in_scratch = sum(self.scratch_edits) if with_scratch else 0
        return digest(_files_digest(self.lines, kinds), sum(self.edits), in_scratch)

    def after(
        self, source: str, attachments: Mapping[str, Any], answer: str | None, kinds: Kinds
    ) -> Carried:
        """As a step leaves it whose result has these attachments."""
        files = _files_in(attachments, kinds)
        added = {key: each for key, each in attachments.items() if key not in files}
        added |= {} if answer is None else {_ANSWER: answer}
        if not added and files == attachments_of(self.inputs()):
            return self
        age = 1 + max((line.age for line in self.lines), default=0)
        earlier = (each for line in self.lines for each in line.evidence.items())
        evidence = dict(sorted(earlier, key=lambda each: each[1][0]))
        evidence |= {key: (age, each) for key, each in added.items()}
        return self._replace(lines=(Line(source, files, evidence, age),))

    def is_left_alone(self, attachments: Mapping[str, Any], kinds: Kinds) -> bool:
        """Whether a step with this result has worked in the project, and not on these files."""
        return _files_in(attachments, kinds) in ({}, attachments_of(self.inputs()))


def joined(parts: Sequence[Carried]) -> Carried:
    if len(parts) == 1:
        return parts[0]
    return Carried(
        tuple({id(line): line for part in parts for line in part.lines}.values()),
        frozenset().union(*(part.edits for part in parts)),
        frozenset().union(*(part.scratch_edits for part in parts)),
        any(part.unknown for part in parts),
    )


def _files_in(attachments: Mapping[str, Any], kinds: Kinds) -> dict[str, Any]:
    return {key: each for key, each in attachments.items() if key in kinds and kinds[key].files}


def _files_digest(lines: Iterable[Line], kinds: Kinds) -> str:
    states = {
        digest(key, files(each))
        for line in lines
        for key, attachment in line.files.items()
        if (files := kinds[key].files)
        for each in each_attached(attachment)
    }
    return "".join(sorted(states))
