"""Runs one node of a graph that has steps, with what its templates refer to."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from threadle.engine.attachment_kind import AttachmentKind
from threadle.engine.carried import Carried
from threadle.engine.digests import digest
from threadle.engine.item_scope import ITEM_SCOPE
from threadle.engine.node_policy import Outcome, Skipped, failure_report, run_node
from threadle.engine.plan import PlannedNode
from threadle.engine.run import Run
from threadle.engine.scope import Failure, Result, Scope, fill, shortened_for_prompt, typed
from threadle.engine.script import GIVEN, Given
from threadle.engine.shapes import made_up, own_shape
from threadle.graph import params, templates
from threadle.graph.comparing import as_text
from threadle.graph.expressions import Expression
from threadle.graph.model import ERROR
from threadle.graph.value_types import canonical_text, parse_json
from threadle.graph.values import Input, Value, printed_in


async def run_step(
    run: Run,
    node: PlannedNode,
    scope: Scope,
    handed: Carried,
    wired: list[Input],
    rounds: tuple[int, ...],
) -> tuple[Outcome, Result]:
    """Raises `StepError`, before it has cost anything, if a template has no value."""
    script, flow, kinds = node.script, node.node.flow, run.app.registry.all(AttachmentKind)
    assert flow is not None
    values = {each.source: scope.value_of(each) for each in script.expressions}

    def value_of(expression: Expression) -> Any:
        source = expression.source
        return values[source] if source in values else scope.value_of(expression)

    def text_of(expression: Expression) -> str:
        text = as_text(value_of(expression))
        return shortened_for_prompt(text, scope.printed_in(expression)) if node.agent else text

    def filled(text: str) -> str:
        return fill(templates.split(text, markers), text_of)

    markers = tuple(marker for each in node.type.markers.values() for marker in each)
    named = {key: scope.latest.get(target) for key, target in script.named.items()}
    sessions = [value and value.session and value.session[:2] for value in named.values()]
    # What the engine fills in is in the node's data, which counts but for its label.
    counted = [values[each.source] for each in _in_own_templates(node)]
    given = Given(
        filled,
        lambda text: typed(templates.split(text, markers), value_of),
        digest(counted, handed.digest(kinds, with_scratch=_names_scratch(node)), sessions),
        named,
        scope.parallel,
        tuple(dict.fromkeys(out for each in script.expressions for out in scope.printed_in(each))),
    )
    if script.late:
        data = {key: templates.filled(script.written.data[key], filled) for key in script.settings}
        node = run.plan.prepare_again(node, data)
    if node.type.picks:
        inputs = handed.for_a_gate(kinds, picks=bool(node.type.picks(node.config)))
        if flow.input is not None:
            # The input is what the gate is about, in place of the last answer.
            inputs = [each._replace(value=each.value._replace(text="")) for each in inputs]
    else:
        inputs = handed.inputs()
    inputs += wired
    if flow.input is not None:
        inputs.append(Input(Value(filled(flow.input)), "template"))
    with giving(given):
        outcome = await run_node(run, node, inputs, rounds)
    if given.printed and isinstance(outcome, Value) and not node.costly:
        # So that a prompt that gets this text has the programs' output in it shortened too.
        outcome = outcome._replace(printed=printed_in([outcome, Value(printed=given.printed)]))
    return outcome, result_of(run, node, scope, handed, outcome, given.digest)


def given_to_wired(run: Run, node: PlannedNode, scope: Scope, handed: Carried) -> Given | None:
    """What is given for a node that is no step. In a block it has its workflow's params and the
    block's files."""
    if node.frame is None:
        return None
    texts = scope.param_texts
    used = texts if node.members else [texts.get(n) for n in params.names_in(node.node.data)]

    def filled(text: str) -> str:
        return params.fill(text, texts)

    files = handed.digest(run.app.registry.all(AttachmentKind))
    return Given(filled, filled, digest(used, files), parallel=scope.parallel)


@contextlib.contextmanager
def giving(given: Given | None) -> Iterator[None]:
    token = GIVEN.set(given)
    try:
        yield
    finally:
        GIVEN.reset(token)


def result_of(
    run: Run, node: PlannedNode, scope: Scope, handed: Carried, outcome: Outcome, given: str = ""
) -> Result:
    place, failure, stops = node.node.label, None, False
    if isinstance(outcome, Skipped) and outcome.error is not None:
        value = Value(outcome.error, attachments=outcome.attachments)
        failure, report = Failure(place, outcome.error), outcome.error
    elif isinstance(outcome, Skipped) and outcome.unknown:
        return Result("unknown", handed._replace(unknown=handed.unknown or node.may_edit))
    elif not isinstance(outcome, Value):
        return Result("skipped", handed, stops=bool(outcome and outcome.blocked_by))
    elif found := failure_report(node, outcome):
        port, report = found
        value = outcome._replace(text=report, ports=None)
        # A wire deals with it, and yet nothing that merely comes below may run.
        stops = node.wired(port) or not node.node.flow
        failure = None if stops else Failure(place, report, port != ERROR, outcome.printed)
    else:
        value, report = outcome, None
        scope.latest[node.id] = value

    kinds, attachments = run.app.registry.all(AttachmentKind), value.attachments or {}
    answer = value.text if report is None and (node.agent or node.type.picks) else None
    carried = handed.after(node.id + scope.label, attachments, answer, kinds)
    in_project = node.may_edit and handed.is_left_alone(attachments, kinds)
    in_scratch = node.costly and _names_scratch(node) and (node.may_edit or not node.agent)
    if in_project or in_scratch:
        item = ITEM_SCOPE.get()
        which = (node.id, scope.rounds, item and item.identity, run.digester.settings(node))
        edit = {int(digest(which, given, value.text, value.session and value.session.id), 16)}
        carried = carried._replace(
            edits=carried.edits | edit if in_project else carried.edits,
            scratch_edits=carried.scratch_edits | edit if in_scratch else carried.scratch_edits,
        )
    if report is not None:
        return Result("failed", carried, value, report, failure, stops)
    return Result("passed", carried, value, _data(run, node, value))


def _names_scratch(node: PlannedNode) -> bool:
    return any(use.reference.path == ("job", "scratch") for use in node.script.uses)


def _in_own_templates(node: PlannedNode) -> Iterator[Expression]:
    for use in node.script.uses:
        if use.path.startswith("data."):
            key = use.path[5:].partition(".")[0].partition("[")[0]
            if key in node.type.templates:
                yield use.expression


def _data(run: Run, node: PlannedNode, value: Value) -> Any:
    if value.items is not None:
        return [_data(run, node, item) for item in value.items]
    shape, text = own_shape(node), value.text or ""
    is_made_up = run.plan.inert and (node.costly or "enum" in shape)
    if shape.get("type") == "string" and (text or not is_made_up):
        return text
    try:
        return parse_json(canonical_text(text, "json"))
    except ValueError:
        return made_up(shape) if run.plan.inert else text
