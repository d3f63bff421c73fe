"""What is doubtful in the order and the templates of steps."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from threadle.engine.for_each import all_members
from threadle.engine.plan import Plan, PlannedNode
from threadle.engine.script import Use
from threadle.errors import Problem
from threadle.graph.templates import texts_in
from threadle.shortening import first_few

_AFTER_DOLLAR = re.compile(r"\$\{\{ *+(\w+)")


def step_doubts(plan: Plan) -> Iterator[tuple[Problem, bool]]:
    """Each with whether it may well be meant."""
    steps = [node for node in plan.nodes if node.node.flow and not node.node.muted]
    steps.sort(key=lambda node: node.script.index)
    yield from _edits_left_out(steps)
    for step in steps:
        for use in step.script.uses:
            if why := _may_be_missing(plan, step, use) or _never_failed(plan, use):
                yield step.node.problem(Problem.at(use.path, why, use.reference.start)), False
        yield from ((problem, False) for problem in _after_a_dollar(step))
        if _ends_in_round_one(step):
            why = 'the loop ends with its first round, as nothing in it can say no. Add "until", '
            why += 'a program or a gate; to run it N times, write "for: range(N)".'
            yield step.node.problem(Problem.at("flow.repeat", why)), False
    of_steps = {id(use) for step in steps for use in step.script.uses}
    for use in plan.uses or ():
        if id(use) not in of_steps and (why := _may_be_missing(plan, None, use)):
            yield Problem.at(use.path, why, use.reference.start), False


def params_used(plan: Plan) -> set[str]:
    """The params that are used by the templates of the workflow itself."""
    inner = {id(use) for node in plan.nodes if node.in_sub_workflow for use in node.script.uses}
    paths = [use.reference.path for use in plan.uses or () if id(use) not in inner]
    if ("params",) in paths:
        return {param.name for param in plan.graph.params}
    return {str(path[1]) for path in paths if path[0] == "params"}


def _edits_left_out(steps: list[PlannedNode]) -> Iterator[tuple[Problem, bool]]:
    above: dict[PlannedNode | None, list[PlannedNode]] = defaultdict(list)
    for step in steps:
        edits = any(each.may_edit for each in (step, *all_members(step)))
        if step.node.flow and step.node.flow.after is not None:
            ancestry = step.script.ancestry
            if left := [
                each.id for each in above[step.frame] if not ancestry >> each.script.index & 1
            ]:
                why = f"it does not wait for {first_few(left, 5)}, and may not see those edits."
                why += ' Add it to "after" if it should.'
                # Two steps that both edit are rivals, as in a race.
                yield step.node.problem(Problem.at("flow.after", why)), edits
        if edits:
            above[step.frame].append(step)


def _outwards(node: PlannedNode | None) -> list[PlannedNode]:
    return [node, *_outwards(node.frame)] if node else []


def _conditions(nodes: list[PlannedNode]) -> set[str]:
    return {flow.if_.strip() for node in nodes if (flow := node.node.flow) and flow.if_}


def _may_be_missing(plan: Plan, step: PlannedNode | None, use: Use) -> str | None:
    reference = use.reference
    if not use.target or reference.guarded or reference.ending:
        return None
    around, target = _outwards(step), plan.by_id[use.target]
    # What a condition round it, or the expression itself, looks at may well guard it.
    in_ifs = [each for node in around for each in node.script.uses if each.path == "flow.if"]
    looked_at = [each.reference for each in in_ifs if each.expression is not use.expression]
    looked_at += [each for each in use.expression.references if each is not reference]
    names = {each.path[0] for each in looked_at}
    fix = 'Guard it with an "if", or with | default("…").'
    if reference.path[0] == "previous":
        if names.isdisjoint(("previous", "round", "feedback")):
            return f"previous.{target.id} has no value in round 1. {fix}"
        return None
    apart = [node for node in _outwards(target) if node not in around]
    if not names.isdisjoint(node.id.rpartition("/")[2] for node in apart):
        return None
    own = [*_conditions(around), use.expression.source]
    if any(all(condition not in text for text in own) for condition in _conditions(apart)):
        return f'"{target.id}" may be skipped, and then this fails. {fix}'
    if reference.path[1:] and target.node.continue_on_error:
        return f'"{target.id}" is optional, and has no fields if it fails. {fix}'
    return None


def _never_failed(plan: Plan, use: Use) -> str | None:
    if not use.target or use.reference.ending != "failed" or use.reference.path[0] == "previous":
        return None
    target = plan.by_id[use.target]
    if not target.node.flow or target.members or target.targets or target.script.optional:
        return None
    return f'if "{target.id}" fails, this is not reached. Give it "optional: true".'


def _ends_in_round_one(block: PlannedNode) -> bool:
    flow = block.node.flow
    if not flow or flow.repeat in (None, 1) or flow.until is not None:
        return False
    return not any(
        each.type.failure_ports or each.type.picks or (each.node.flow and each.node.flow.repeat)
        for each in all_members(block)
        if not each.node.continue_on_error
    )


def _after_a_dollar(step: PlannedNode) -> Iterator[Problem]:
    for path, text in texts_in(step.script.written.data, "data"):
        for found in _AFTER_DOLLAR.finditer(text):
            if found[1] == "params":
                why = (
                    'after a $, braces are plain text. For a $ and a value, write {{ "$" }}{{ … }}'
                )
                yield step.node.problem(Problem.at(path, why, found.start()))
