"""What a step is known by, in this run and in later ones."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property

import trio

from threadle.engine.digests import Digester, digest
from threadle.engine.item_scope import ITEM_SCOPE
from threadle.engine.plan import PlannedNode
from threadle.engine.script import GIVEN, WAITED_FOR
from threadle.graph.values import Input, Value


class StepKey:
    """The journal stores these hashes, so a change to one repeats every unfinished job's work."""

    duplicate_index = 0
    """How many items before this one have the same text."""
    previous: Value | None = None
    """The result for the item before, when items run one after another."""

    def __init__(
        self,
        digester: Digester,
        planned: PlannedNode,
        inputs: list[Input],
        rounds: tuple[int, ...],
        item: int | None,
    ) -> None:
        self._digester = digester
        self._planned = planned
        self._inputs = inputs
        self._rounds = rounds
        self._item = item
        self.given = GIVEN.get()
        self.item_scope = ITEM_SCOPE.get()
        """The item of a for-each frame that the step works for."""

    @property
    def path(self) -> str:
        """The step's node, round and item, in words."""
        rounds = self._rounds[::-1]
        round_ = f" round {'.'.join(str(n + 1) for n in rounds)}" if rounds else ""
        item = "" if self._item is None else f" item {self._item + 1}"
        return self._planned.id + round_ + item + (self.item_scope.path if self.item_scope else "")

    @property
    def settings_digest(self) -> str:
        """A hash of the data, params and code of the node, or of the one that asked for it."""
        return self._digester.owner or self._digester.settings(self._planned)

    @cached_property
    def inputs_digest(self) -> str:
        if not self.given:
            return self._digester.inputs(self._inputs, self.previous)
        # An answer at a gate holds for all that was shown. To any other step, only files count.
        is_gate = self._planned.type.picks
        inputs = [each for each in self._inputs if is_gate or each.source_type != WAITED_FOR]
        return digest(self._digester.inputs(inputs, self.previous), self.given.digest)

    @property
    def scope(self) -> str:
        """Equal for the steps of one loop round and one item of a for-each frame."""
        return digest(self._rounds, self.item_scope and self.item_scope.identity)

    @property
    def series(self) -> str:
        """Equal for all loop rounds of one node and item."""
        return digest(self._planned.id, *self._items)

    @cached_property
    def identity(self) -> str:
        """The step's identity is like `path`, but an item is known by its text: a line added above
        it changes nothing."""
        return digest(self._planned.id, self._rounds, *self._items)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two steps if one's result can stand for the other's in a resume."""
        settings = self._digester.settings(self._planned)
        return digest(self.identity, settings, self.inputs_digest)

    @cached_property
    def part_locks(self) -> dict[str, trio.Lock]:
        """A lock for each part, by name: held while that part of the step runs."""
        return defaultdict(trio.Lock)

    def shares_item(self, other: StepKey) -> bool:
        """Whether the two are in the same item of each for-each frame that holds both."""
        own, theirs = (
            each.item_scope.identity if each.item_scope else () for each in (self, other)
        )
        return all(a == b for a, b in zip(own, theirs, strict=False))

    def follows(self, other: StepKey) -> bool:
        """Whether wires or waits lead here from the other step, in the same item of any frame."""
        return self.shares_item(other) and other._planned.id in self._upstream

    @property
    def _items(self) -> tuple[object, object]:
        own = None if self._item is None else (self._inputs[-1].value.text, self.duplicate_index)
        return own, self.item_scope and self.item_scope.identity

    @cached_property
    def _upstream(self) -> set[str]:
        found, todo = set[PlannedNode](), [self._planned]
        block = self._planned.frame
        while block and block.node.flow:
            todo, block = [*todo, block], block.frame
        while todo:
            node = todo.pop()
            new = {*node.waits, *(wire.source for wire in node.sources)} - found
            while new:
                found |= new
                todo += new
                new = {member for each in new for member in each.members} - found
        return {node.id for node in found}
