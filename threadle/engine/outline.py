"""Works out, for a graph with steps, what each refers to and waits for."""

from __future__ import annotations

import contextlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from threadle.engine.plan import PlannedNode
from threadle.engine.script import Script, Use, count_problem
from threadle.errors import Problem, Refused
from threadle.graph import templates
from threadle.graph.evaluation import check_syntax
from threadle.graph.expressions import Expression, Reference, refuse
from threadle.graph.model import FLOW_KEYS, Graph, Param
from threadle.graph.node_type import NodeType
from threadle.graph.params import names_in
from threadle.registry import Registry
from threadle.structuring import json_keys, suggest

_ID = re.compile(r"[a-z_][a-z0-9_]*")
_ID_RULE = "lower-case letters, digits and _, with no digit first"
_BLOCK_KEYS = ("repeat", "until", "for", "as", "parallel", "with", "params", "output")
_NEEDS = {"until": "repeat", "as": "for", "parallel": "for"}
_NAMES_SOMETHING = re.compile(r"(?<!\$)\{\{ *+(param:|\w+)")
_FIXED = "It must be known before the run, so write it out."


class Site(NamedTuple):
    """Where an expression stands."""

    block: PlannedNode | None
    step: PlannedNode | None
    """None is the end of the block, where `until` and `output` are evaluated."""
    names: Mapping[str, str]

    def blocks(self) -> Iterator[PlannedNode]:
        """Those round it, innermost first, up to its workflow's own."""
        block = self.block
        while block:
            yield block
            if block.script.params is not None:
                return
            block = block.frame


class Outline:
    def __init__(self, registry: Registry, graph: Graph, nodes: Mapping[str, PlannedNode]) -> None:
        self.problems: list[str] = []
        self.uses: list[tuple[PlannedNode | None, Site, Use]] = []
        """Each with the node that has it. Those of the workflow's output have none."""
        self.nodes = nodes
        self.graph = graph
        self._registry = registry
        self._keys: dict[str, tuple[frozenset[str], dict[str, str]]] = {}
        self._waits: dict[PlannedNode, dict[PlannedNode, None]] = defaultdict(dict)
        self._spaces: dict[str, dict[str, str]] = defaultdict(dict)
        self._blocks_with_members = {node.frame for node in nodes.values()}
        records = zip(graph.nodes, graph.document["nodes"], strict=True)
        in_order = [(nodes[node.id], record) for node, record in records if node.id in nodes]
        for index, (node, _) in enumerate(in_order):
            space, _, name = node.id.rpartition("/") if node.node.origin_id else ("", "", node.id)
            self._spaces[space][name] = node.id
            node.script = Script(node.node, index, self._spaces[space])
        for node, _ in in_order:
            self._place(node)
        for node, record in in_order:
            if node.node.flow:
                self._check_keys(node, record)
                self._read(node, record["flow"])
        self._read_output(None, Site(None, None, self._spaces[""]), graph.document.get("output"))
        self._order([node for node, _ in in_order if node.node.flow])

    def params_at(self, site: Site) -> list[Param]:
        declared = (block.script.params for block in site.blocks())
        return next((each for each in declared if each is not None), self.graph.params)

    def report(self, node: PlannedNode | None, path: str, why: str, at: int | None = None) -> None:
        problem = Problem.at(path, why, at)
        if node is None or not node.node.muted:
            self.problems.append(node.node.problem(problem) if node else problem)

    @contextlib.contextmanager
    def reporting(self, node: PlannedNode | None, path: str) -> Iterator[None]:
        try:
            yield
        except Refused as refusal:
            for why in refusal.problems:
                self.report(node, path, why)

    def _place(self, node: PlannedNode) -> None:
        script, flow = node.script, node.node.flow
        script.optional = bool(flow) and node.node.continue_on_error
        if flow and flow.params is not None:
            script.inner_names = self._spaces[node.id]
            inner = [self.nodes[each] for each in script.inner_names.values()]
            # A graph of wired nodes may use a param that it does not declare.
            used = {
                n for m in inner for k in m.type.templates for n in names_in(m.node.data.get(k))
            }
            used -= {param.name for param in flow.params}
            script.params = [*flow.params, *(Param(name, required=True) for name in sorted(used))]
        # As with `isolation`, what a plugin reads from a node's data may be said once for a block.
        options = (
            [key for o in node.type.options(self._registry) for key in json_keys(o.config).values()]
            if node.frame
            else []
        )
        block = node.frame
        while block:
            if said := {key: block.node.data[key] for key in options if key in block.node.data}:
                node.node = script.written = node.node.with_data(said | node.node.data)
            if not (around := block.node.flow):
                if flow:
                    why = f'a step cannot be in the for-each frame "{block.id}". Use a "for" block.'
                    self.report(node, "subOf", why)
                return
            script.optional |= block.node.continue_on_error
            script.in_retry |= block.node.retry > 0
            script.in_parallel |= around.parallel is not None
            script.in_repeat |= around.repeat is not None
            if around.for_ and any(not _is_in(wire.target, block) for wire in node.targets):
                why = f'a wire leaves the "for" block "{block.id}". Start it at the block itself.'
                self.report(node, "", why)
            block = block.frame

    def _check_keys(self, node: PlannedNode, record: Mapping[str, Any]) -> None:
        flow = {key: value for key, value in record["flow"].items() if value is not None}
        name = node.id.rpartition("/")[2] if node.node.origin_id else node.id
        for path, word in (("id", name), ("flow.as", flow.get("as"))):
            if word is not None and not _ID.fullmatch(word):
                self.report(
                    node, path, f'"{word[:80]}" cannot be named in a template: use {_ID_RULE}'
                )
            elif word in templates.RESERVED and (path, word) != ("flow.as", "item"):
                self.report(
                    node, path, f'"{word}" is a word of the template language; choose another'
                )
        if flow.get("as") in node.script.names:
            self.report(node, "flow.as", f'"{flow["as"]}" is the id of a step; choose another')
        for key in sorted(FLOW_KEYS.intersection(record)):
            self.report(node, key, f'"{key}" goes in the node\'s "flow"')
        for key in flow:
            why = None
            if key not in FLOW_KEYS:
                why = f'unknown field "{key}"{suggest(key, FLOW_KEYS)}'
            elif key in _BLOCK_KEYS and not node.type.is_frame:
                why = f'only a block takes "{key}". Put the step into one.'
            elif key == "input" and node.type.is_frame:
                why = "a block takes no input. Refer to the value in its steps."
            elif key in _NEEDS and _NEEDS[key] not in flow:
                why = f'"{key}" needs "{_NEEDS[key]}" beside it'
            elif key == "for" and "repeat" in flow:
                why = 'a block has either "for" or "repeat". Put one block inside the other.'
            elif key in ("for", "repeat") and "params" in flow:
                why = f'a sub-workflow takes no "{key}". Put it into a block that has it.'
            elif key == "with" and "params" not in flow:
                why = 'only a sub-workflow takes "with"'
            elif (key, flow[key]) == ("parallel", "auto"):
                pass
            elif key in ("repeat", "parallel") and "{{" not in str(flow[key]):
                why = count_problem(key, flow[key])
            if why:
                self.report(node, f"flow.{key}", why)

    def _read(self, node: PlannedNode, flow: Mapping[str, Any]) -> None:
        script = node.script
        site, end = Site(node.frame, node, script.names), Site(node, None, script.inner_names)
        for key, where in (("if", site), ("for", site), ("until", end)):
            if flow.get(key) is not None:
                with self.reporting(node, f"flow.{key}"):
                    self._note(node, where, f"flow.{key}", templates.condition(flow[key]))
        for key in ("repeat", "parallel", "with", "input"):
            script.expressions += self._templates(node, site, f"flow.{key}", flow.get(key))
        self._read_output(node, end, flow.get("output"))
        if node.type.is_frame and node not in self._blocks_with_members:
            self.report(node, "", "the block has no steps. Add one, or remove it.")
        for index, name in enumerate(flow.get("after") or ()):
            with self.reporting(node, f"flow.after[{index}]"):
                self._wait_for(self._named(site, name, None), site, None)
        self._check_with(node, flow.get("with") or {})
        if node.type.run:
            self._read_data(node, site)

    def _check_with(self, node: PlannedNode, given: Collection[str]) -> None:
        if (params := node.script.params) is None:
            return
        known = [param.name for param in params]
        for name in given:
            if name not in known:
                why = f'the sub-workflow has no param "{name}"{suggest(name, known)}'
                self.report(node, f"flow.with.{name}", why)
        for param in params:
            if (
                param.name not in given
                and not param.default
                and (param.required or param.type != "text")
            ):
                why = f'the sub-workflow needs the param "{param.name}". Give it in "with".'
                self.report(node, "flow.with" if given else "", why)

    def _read_data(self, node: PlannedNode, site: Site) -> None:
        kind, script = node.type, node.script
        read, verbatim = self._keys.get(kind.id) or self._keys_of(kind)
        for key, value in node.node.data.items():
            path = f"data.{key}"
            if key in kind.names_steps and isinstance(value, str):
                with self.reporting(node, path):
                    target = self._named(site, value, None)
                    script.named[key] = target.id
                    if not _ran_in_a_loop(target, site):
                        self._wait_for(target, site, None)
            elif key in verbatim:
                for at, text in templates.texts_in(value, path):
                    for found in _NAMES_SOMETHING.finditer(text):
                        if found[1] in (*templates.RESERVED, "param:") or self._has(site, found[1]):
                            why = f"this is no template, so nothing fills it in. {verbatim[key]}"
                            self.report(node, at, why, found.start())
            elif key in read:
                found_here = self._templates(node, site, path, value, kind.markers.get(key, ()))
                script.expressions += found_here
                if found_here and key not in kind.templates:
                    script.settings.append(key)

    def _has(self, site: Site, name: str) -> bool:
        return name in site.names or any(item_name(block) == name for block in site.blocks())

    def _keys_of(self, kind: NodeType) -> tuple[frozenset[str], dict[str, str]]:
        options = (json_keys(option.config).values() for option in kind.options(self._registry))
        verbatim = {**{key: _FIXED for keys in options for key in keys}, **kind.verbatim}
        results = kind.keeps.keys if kind.keeps and not kind.keeps.authored_if_unwired else ()
        self._keys[kind.id] = (kind.data_keys(self._registry) | {"label"}) - {*results}, verbatim
        return self._keys[kind.id]

    def _read_output(self, node: PlannedNode | None, site: Site, output: object) -> None:
        texts = output.values() if isinstance(output, dict) else [output or ""]
        if all(isinstance(text, str) for text in texts):
            self._templates(node, site, "flow.output" if node else "output", output)
        else:
            self.report(node, "output", "must be a template, or a map of names to templates")

    def _templates(
        self,
        node: PlannedNode | None,
        site: Site,
        path: str,
        value: object,
        markers: tuple[str, ...] = (),
    ) -> list[Expression]:
        found = []
        for at, text in templates.texts_in(value, path):
            pieces, problems = templates.parse(text, markers)
            for why in problems:
                self.report(node, at, why)
            for piece in pieces:
                if isinstance(piece, Expression):
                    self._note(node, site, at, piece)
                    found.append(piece)
        return found

    def _note(self, node: PlannedNode | None, site: Site, path: str, whole: Expression) -> None:
        with self.reporting(node, path):
            check_syntax(whole)
            for reference in whole.references:
                with self.reporting(node, path):
                    target = self._resolve(site, reference)
                    use = Use(path, whole, reference, target.id if target else None)
                    self.uses.append((node, site, use))
                    if node:
                        node.script.uses.append(use)

    def _resolve(self, site: Site, reference: Reference) -> PlannedNode | None:
        """The node that it names, if any. Raises `Refused`."""
        (name, *fields), at, target = reference.path, reference.start, None
        repeats = [block for block in site.blocks() if _flow_has(block, "repeat")]
        if name in ("round", "feedback", "previous") and not repeats:
            refuse(f'"{name}" has a value only inside a "repeat" block', at)
        if name == "previous":
            if not fields:
                refuse("name a step after it, as in previous.test", at)
            at = reference.starts[1]
            target = self._named(site, str(fields.pop(0)), at)
            if not any(_is_in(target, block) for block in repeats):
                refuse(f'"{target.id}" is not in this loop. Leave out "previous".', at)
            _lifted(target, site, at)
        elif name not in ("params", "job", "round", "feedback") and not (
            any(item_name(block) == name for block in site.blocks())
        ):
            target = self._named(site, str(name), at)
            self._wait_for(target, site, at)
        if reference.ending and (fields or not target):
            refuse(f'only a step can be "{reference.ending}": put its id before "is"', at)
        return target

    def _named(self, site: Site, name: str, at: int | None) -> PlannedNode:
        if name in site.names:
            return self.nodes[site.names[name]]
        items = [item for block in site.blocks() if (item := item_name(block))]
        if name == "item":
            why = (
                f'here the item is "{items[0]}"' if items else '"item" needs a "for" block round it'
            )
        elif any(param.name == name for param in self.params_at(site)):
            why = f'there is no step "{name}". For the param, write params.{name}'
        else:
            known = [*site.names, *items, *templates.RESERVED] if at is not None else site.names
            # A search among all names for each of very many slips would take minutes.
            near = suggest(name, known if len(self.problems) < Refused.MOST_SHOWN else ())
            why = f'there is no step "{name[:80]}"{near}'
            why += f" {templates.ESCAPE}" if near == "." and at is not None else ""
        raise Refused(Problem(why, offset=at))

    def _wait_for(self, target: PlannedNode, site: Site, at: int | None) -> None:
        source, step = _lifted(target, site, at)
        if step is None:
            return
        if source is step:
            why = "cannot use its own result" if target is site.step else "has not ended here"
        elif source.node.flow and source.script.index > step.script.index:
            why = "comes further down. Move it up"
        else:
            self._waits[step][source] = None
            return
        loops = any(_flow_has(b, "repeat") and _is_in(target, b) for b in site.blocks())
        more = (
            f". For the round before, write previous.{target.id}"
            if loops and at is not None
            else ""
        )
        raise Refused(Problem(f'"{target.id}" {why}{more}.', offset=at))

    def _order(self, steps: list[PlannedNode]) -> None:
        """A step waits only for those above it for which no other one waits."""
        ends: dict[object, dict[PlannedNode, None]] = defaultdict(dict)
        for step in steps:
            assert step.node.flow is not None
            open_ends, waits = ends[step.frame, id(step.script.names)], self._waits[step]
            if step.node.flow.after is None:
                waits = {**open_ends, **{each: None for each in waits if not each.node.flow}}
            for each in waits:
                open_ends.pop(each, None)
            open_ends[step] = None
            step.script.ancestry = implied = 0
            for each in waits:
                implied |= each.script.ancestry
            step.waits = [each for each in waits if not implied >> each.script.index & 1]
            step.script.ancestry = implied | sum(1 << each.script.index for each in step.waits)


def item_name(block: PlannedNode) -> str | None:
    flow = block.node.flow
    return (flow.as_ or "item") if flow and flow.for_ else None


def _flow_has(block: PlannedNode, key: str) -> bool:
    return getattr(block.node.flow, key, None) is not None


def _is_in(node: PlannedNode, block: PlannedNode) -> bool:
    return node.frame is block or (node.frame is not None and _is_in(node.frame, block))


def _ran_in_a_loop(target: PlannedNode, site: Site) -> bool:
    """Whether it has not ended before this step, but may have in an earlier round or item."""
    source, step = _lifted(target, site, None)
    is_above = step is None or source.script.index < step.script.index
    loops = (b for b in site.blocks() if _flow_has(b, "repeat") or _flow_has(b, "for_"))
    return not is_above and any(_is_in(target, block) for block in loops)


def _lifted(
    target: PlannedNode, site: Site, at: int | None
) -> tuple[PlannedNode, PlannedNode | None]:
    """The target and the site's step, or the blocks round them that are in one block."""
    leads_in, inner = {site.block: site.step}, site.block
    while inner:
        leads_in[inner.frame], inner = inner, inner.frame
    source = target
    while source.frame not in leads_in:
        assert source.frame is not None
        source = source.frame
        if item_name(source):
            why = f'"{target.id}" runs once for each item, so it cannot be named outside its block'
            raise Refused(Problem(f'{why}. Use "{source.id}", the list of results.', offset=at))
    return source, leads_in[source.frame]
