"""What reaches a node along its wires, from how their sources ended."""

from __future__ import annotations

from collections.abc import Mapping

from threadle.engine import branches
from threadle.engine.attachment_kind import AttachmentKind
from threadle.engine.items import blocked_in, gathered, marked, through
from threadle.engine.node_policy import Outcome, Skipped
from threadle.engine.plan import PlannedNode, Wire
from threadle.engine.run import Run
from threadle.graph.model import ERROR, REENTER
from threadle.graph.values import Input, UntakenArm, Value

Outcomes = Mapping[int, Outcome]
"""By rank."""
Arrivals = list[tuple[Wire, Outcome]]

_MOST_ARMS = 100


def arriving(
    run: Run, node: PlannedNode, outcomes: Outcomes, looped_back: Input | None = None
) -> list[Input] | Skipped:
    """One live input is enough, unless the node acts and an arm that was not taken blocks it."""
    inputs = []
    for wire in node.sources:
        source, _, port, target_port = wire
        value = outcomes.get(source.rank)
        if isinstance(value, Value) and (port or value.ports is not None):
            value = through(port, value, source)
        if not isinstance(value, Value) or value.blocked_by:
            return _with_gaps(run, node, outcomes, looped_back)
        inputs.append(Input(value, source.type.id, target_port, source.id))
    if looped_back:
        inputs.append(looped_back)
    return inputs


def along(wire: Wire, outcomes: Outcomes) -> Outcome:
    """What one wire brings."""
    source = wire.source
    ended = outcomes.get(source.rank)
    if isinstance(ended, Value):
        if left := through(wire.port, ended, source):
            return left
        arm = UntakenArm(source.id, branches.arm_of(wire), _ports_taken(ended))
        untaken = not _is_fallback(ended, source)
        return Skipped(source.id, untaken=untaken, blocked_by=ended.blocked_by | {arm})
    if source.rank not in outcomes or (ended and (ended.unknown or ended.blocked_by)):
        return ended
    if not branches.leaves_by_an_arm(wire):
        return ended
    # A test or a gate that failed, or never got to decide, has taken no arm.
    arms = frozenset({UntakenArm(source.id, branches.arm_of(wire))})
    return (ended or Skipped(source.id, untaken=True))._replace(blocked_by=arms)


def still_blocked(outcome: Outcome, inputs: list[Input] | Skipped) -> Outcome:
    """A node's outcome, with the arms that blocked its inputs."""
    arms = inputs.blocked_by if isinstance(inputs, Skipped) else blocked_in(inputs)
    if not arms:
        return outcome
    if isinstance(outcome, Skipped):
        return outcome._replace(blocked_by=outcome.blocked_by | arms)
    # One that is blocked already knows it of each item.
    return outcome if outcome and outcome.blocked_by else marked(outcome or Value(), arms)


def sent_back(outcome: Outcome) -> Value | None:
    """What a node that ended so gives to its loop's next round. None if the loop is over."""
    if isinstance(outcome, Value) and outcome.ports and REENTER in outcome.ports:
        return outcome._replace(text=outcome.ports[REENTER], ports=None)
    return None


def blocking_arms(run: Run, node: PlannedNode, arrivals: Arrivals) -> frozenset[UntakenArm]:
    """The arms that were not taken, less those for which another wire makes up."""
    closed, others = {}, []
    live: Arrivals = []
    for wire, came in arrivals:
        if came and came.blocked_by:
            closed[wire] = came.blocked_by
            continue
        others.append(wire)
        if isinstance(came, Value) or (came and came.unknown):
            live.append((wire, came))
    if not closed:
        return frozenset()
    arms = _union(list(closed.values()))
    if others and (rejoined := branches.rejoined(arms, others, run.plan.by_id)):
        arms -= rejoined
    if arms and live:
        dead = [wire for wire, its_arms in closed.items() if not its_arms.isdisjoint(arms)]
        if _are_alternatives(run, node, live, dead):
            return frozenset()
    # Otherwise the sets grow with each join. The one that stands for the rest cannot be rejoined.
    return arms if len(arms) <= _MOST_ARMS else frozenset({min(arms)._replace(taken=())})


def _with_gaps(
    run: Run, node: PlannedNode, outcomes: Outcomes, looped_back: Input | None
) -> list[Input] | Skipped:
    arrivals = [(wire, along(wire, outcomes)) for wire in node.sources]
    selects = node.acts or node.type.merges
    whole = [(wire, _unblocked_items(came) or came) for wire, came in arrivals]
    by_item = selects or node.type.per_item or node.node.bypassed
    judged = whole if by_item else arrivals
    arms = blocking_arms(run, node, _behind(judged, outcomes) if node.reentries else judged)

    inputs, skips = [], []
    drops_blocked = not arms and (node.type.merges or node.type.picks)
    for (wire, came), (_, part) in zip(arrivals, judged, strict=True):
        if isinstance(came, Skipped):
            skips.append(came)
        elif came and isinstance(part, Value) and not (drops_blocked and part.blocked_by):
            if selects or part is came:
                came = marked(part, arms)
            elif arms:
                came = marked(came, arms | came.blocked_by)
            inputs.append(Input(came, wire.source.type.id, wire.target_port, wire.source.id))
    if looped_back:
        inputs.append(looped_back)

    unknown = next((skip for skip in skips if skip.unknown), None)
    if arms and node.acts and (inputs or unknown):
        return Skipped(min(arms).node, untaken=True, blocked_by=arms)
    if unknown or (skips and not inputs):
        return (unknown or max(skips, key=Skipped.is_trouble))._replace(blocked_by=arms)
    return inputs


def _are_alternatives(run: Run, node: PlannedNode, live: Arrivals, dead: list[Wire]) -> bool:
    wires = [wire for wire, _ in live]
    if node.type.merges or node.reentries:
        return branches.passed_own_decision(wires, dead)
    pick = node.type.picks(node.config) if node.type.picks and node.config else False
    if pick is not None:
        return pick
    # By default a gate has the user pick if agents hand it rival changes.
    kinds = run.app.registry.all(AttachmentKind)
    brings_changes = any(
        not isinstance(came, Value)
        or any(key in kinds and kinds[key].builds_on for key in came.attachments or ())
        for _, came in live
    )
    return brings_changes and branches.have_own_agents(wires, dead)


def _behind(arrivals: Arrivals, outcomes: Outcomes) -> Arrivals:
    """The arrivals, with the wires from which each blocked text was made, in its place.

    Any one decision may send a loop round again, whichever pure nodes lie between.
    """
    found, todo, seen = [], list(arrivals), set()
    for wire, came in todo:
        source = wire.source
        if not (isinstance(came, Value) and came.blocked_by and source.frame is wire.target.frame):
            found.append((wire, came))
        elif source not in seen:
            seen.add(source)
            todo += [(earlier, along(earlier, outcomes)) for earlier in source.sources]
    return found


def _unblocked_items(came: Outcome) -> Value | None:
    """The rest of a list of which only some items are blocked."""
    if not (isinstance(came, Value) and came.blocked_by):
        return None
    rest = [item for item in came.items or () if not item.blocked_by]
    return gathered(rest, came.parallel) if rest else None


def _union(sets: list[frozenset[UntakenArm]]) -> frozenset[UntakenArm]:
    # All of a long branch shares one set.
    return sets[0].union(*sets[1:]) if sets[1:] else sets[0]


def _ports_taken(value: Value) -> tuple[str, ...]:
    results = value.items if value.items and not value.ports else (value,)
    return tuple(sorted({port for result in results for port in result.ports or ("",)}))


def _is_fallback(value: Value, source: PlannedNode) -> bool:
    """The source failed, if only for one item, and sent its error on."""
    if source.own_outputs:
        return False
    return ERROR in (value.ports or ()) or any(_is_fallback(i, source) for i in value.items or ())
