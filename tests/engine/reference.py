"""A plain interpreter of graph files: one node at a time, with no clock and no code of threadle's.

It is slow and short, so that it can be checked against the documented rules by reading.
"""

import zlib
from collections import Counter, defaultdict
from typing import NamedTuple

NL2, SEP = "\n\n", "\n\n---\n\n"
SKIPPED = "skipped"
ARMS = {"judge": ("pass", "fail", "unsure"), "until": ("exhausted",), "agent-def": ()}
ACTING = ("agent-def", "approval")


class Failure(Exception):
    pass


class Tripped(Exception):
    pass


class Fatal(Exception):
    pass


class Result(NamedTuple):
    text: str | None
    items: list | None = None
    parallel: bool = False
    ports: dict | None = None


def reply(node_id, prompt):
    """The agent of these graphs: its answer, and how many attempts fail before it comes."""
    number = zlib.crc32(f"{node_id} {prompt}".encode())
    words = ("good", "bad", "so-so", "one\ntwo")
    return f"{words[number % 4]} {number % 997}", (0, 0, 0, 0, 0, 1, 1, 9)[number // 4 % 8]


class Reference:
    def __init__(self, document):
        self.nodes = {node["id"]: node for node in document["nodes"] if node["type"] != "group"}
        wires = [
            (edge["source"], edge["target"], edge.get("sourceHandle", "").removeprefix("out:"))
            for edge in document["edges"]
        ]
        wires = [inner for wire in wires for inner in self._without_frames(wire, wires)]
        self.all_wires = wires
        self.wires = [wire for wire in wires if wire[2] != "reenter"]
        self.reentries = defaultdict(list)
        for source, target, port in wires:
            node = self.nodes[source]
            if port == "reenter" and not (node.get("muted") or node.get("bypassed")):
                self.reentries[source].append(target)
        self.bodies = {
            until: self._reach(targets, 0, 1) & self._reach([until], 1, 0)
            for until, targets in self.reentries.items()
        }
        self.results, self.statuses, self.looped_back = {}, {}, {}
        self.untaken = {}
        self.rounds, self.seen = Counter(), Counter()
        self.calls = []

    @property
    def outputs(self):
        return {
            name: self.results[name].text
            for name, node in self.nodes.items()
            if node["type"] == "output" and self.statuses[name] == "success"
            if not node.get("bypassed")
        }

    def loops_overlap(self):
        bodies = self.bodies.values()
        return any(a & b and not (a <= b or b <= a) for a in bodies for b in bodies)

    def run(self):
        """Returns the run's status, or "stuck"."""
        units = self._order(set(self.nodes))
        if units is None or any(self._order(b, u) is None for u, b in self.bodies.items()):
            return "stuck"
        try:
            self._scope(set(self.nodes))
        except Fatal:
            return "failed"
        return "done"

    def _without_frames(self, wire, wires):
        def ends(name, side):
            if name in self.nodes:
                return [name]
            members = [n for n, node in self.nodes.items() if node.get("subOf") == name]
            taken = {w[side] for w in wires if w[0] in members and w[1] in members}
            free = [n for n in members if n not in taken]
            return sorted(free, key=lambda n: self.nodes[n]["position"]["y"])

        exits, entries = ends(wire[0], 0), ends(wire[1], 1)
        count = max(len(exits), len(entries))
        exits, entries = exits + exits[-1:] * count, entries + entries[-1:] * count
        return [(exits[i], entries[i], wire[2]) for i in range(count)]

    def _reach(self, starts, tail, head):
        found = set(starts)
        while more := {wire[head] for wire in self.wires if wire[tail] in found} - found:
            found |= more
        return found

    def _order(self, scope, closer=None):
        """The scope's nodes and outermost loops, each after its sources; None if there is none."""
        inner = {u: body for u, body in self.bodies.items() if u != closer and body <= scope}
        units = {u: body for u, body in inner.items() if not any(body < b for b in inner.values())}
        units |= {name: {name} for name in scope.difference(*units.values())}
        order, left = [], set(scope)
        while left:
            for name, unit in sorted(units.items()):
                if not any(w[0] in left - unit and w[1] in unit for w in self.wires):
                    order.append(name)
                    left -= units.pop(name)
                    break
            else:
                return None
        return order

    def _scope(self, scope, closer=None):
        for name in self._order(scope, closer):
            if name in self.bodies and name != closer:
                self._loop(name)
            else:
                self._visit(name)

    def _loop(self, until):
        while True:
            self._scope(self.bodies[until], until)
            result = self.results[until]
            if not (isinstance(result, Result) and "reenter" in (result.ports or ())):
                break
            self.rounds[until] += 1
            self.looped_back |= dict.fromkeys(self.reentries[until], result.text)
        for target in self.reentries[until]:
            self.looped_back.pop(target, None)

    def _kind(self, name):
        return self.nodes[name]["type"]

    def _is_off(self, name):
        return self.nodes[name].get("muted") or self.nodes[name].get("bypassed")

    def _brings(self, wire):
        """A wire's result, and the arms behind it that were not taken."""
        source, _, port = wire
        result, untaken = self.results[source], self.untaken[source]
        port = port if self._kind(source) in ARMS else ""
        if isinstance(result, Result):
            text = (result.ports or {}).get(port) if port else result.text
            if text is None and (port or result.ports):
                return SKIPPED, untaken | {(source, port)}
            return result._replace(text=text, ports=None), untaken
        if not (untaken or self._is_off(source)) and (port or self._kind(source) == "approval"):
            return SKIPPED, {(source, port)}
        return result, untaken

    def _ports_behind(self, wires):
        """Each node that leads to these wires, with the ports by which it does."""
        before = self._reach([wire[0] for wire in wires], 1, 0)
        ports = defaultdict(set)
        for source, _, port in [*wires, *(wire for wire in self.wires if wire[1] in before)]:
            ports[source].add(port if self._kind(source) in ARMS else "")
        return ports

    def _is_other_arm(self, wire, decision, port):
        result, ports = self.results[decision], self._ports_behind([wire])[decision]
        taken = (result.ports or [""]) if isinstance(result, Result) else []
        return port not in ports and not ports.isdisjoint(taken)

    def _decides(self, name, ports):
        match self._kind(name):
            case "judge":
                return "" not in ports and len(ports) < 3
            case "agent-def":
                return len(ports) == 1 and any(wire[::2] == (name, "err") for wire in self.wires)
            case "tripwire":
                return self.nodes[name]["data"]["action"] == "skip"
        return self._kind(name) == "approval"

    def _is_dead_end(self, until):
        body = self.bodies[until]
        leaving = {w[0] for w in self.wires if w[0] in body and w[1] not in body}
        inside = {
            name: {w[2] for w in self.wires if w[0] == name and w[1] in body} for name in body
        }
        can_end_early = any(
            self._decides(name, ports)
            for name, ports in inside.items()
            if self._kind(name) == "tripwire" or (self._kind(name) in ARMS and "" not in ports)
        )
        return until not in leaving and (can_end_early or not leaving)

    def _blocking(self, name):
        """The arms that were not taken, and for which no other wire into the node makes up."""
        wires = [wire for wire in self.wires if wire[1] == name]
        loops = any(wire[::2] == (name, "reenter") for wire in self.all_wires)
        while loops and (made := [wire for wire in wires if self._is_blocked_text(wire)]):
            earlier = [wire for wire in self.wires if wire[1] in {each[0] for each in made}]
            wires = [wire for wire in wires if wire not in made] + earlier
        others = [wire for wire in wires if not self._brings(wire)[1]]
        every = set().union(*(self._brings(wire)[1] for wire in wires))
        arms = {arm for arm in every if not any(self._is_other_arm(w, *arm) for w in others)}
        self.seen["arms of one decision"] += arms < every
        live = [wire for wire in others if isinstance(self._brings(wire)[0], Result)]
        if arms and (loops or self._kind(name) == "knot"):
            shared = self._ports_behind([wire for wire in wires if self._brings(wire)[1] & arms])
            own = {n: ports for n, ports in self._ports_behind(live).items() if n not in shared}
            if any(self._decides(*each) for each in own.items()):
                self.seen["alternatives"] += 1
                return set()
        return arms

    def _is_blocked_text(self, wire):
        result, untaken = self._brings(wire)
        return isinstance(result, Result) and untaken

    def _inputs(self, name):
        inputs, skipped = [], False
        drops = self._kind(name) in ("knot", "approval") and not self.untaken[name]
        for wire in (wire for wire in self.wires if wire[1] == name):
            result, untaken = self._brings(wire)
            if result is SKIPPED:
                skipped = True
            elif result and not (drops and untaken):
                inputs.append((self._kind(wire[0]), result))
        if name in self.looped_back:
            inputs.append(("", Result(self.looped_back[name])))
        return SKIPPED if skipped and not inputs else inputs

    def _visit(self, name):
        self.untaken[name] = self._blocking(name)
        self.statuses[name], result = self._node(name)
        self.results[name] = result or (Result(None) if self.untaken[name] else None)

    def _node(self, name):
        node, inputs = self.nodes[name], self._inputs(name)
        if node.get("muted") or inputs is SKIPPED:
            return "idle", SKIPPED
        if node.get("bypassed"):
            results = [result for _, result in inputs]
            first = min(results, key=lambda result: result.text is None, default=None)
            if first and first.text is not None:
                first = first._replace(ports=dict.fromkeys(ARMS.get(node["type"], ()), first.text))
            return "success", first
        if self.untaken[name] and (node["type"] in ACTING or name in self.reentries):
            self.seen["blocked"] += 1
            return "idle", SKIPPED
        try:
            per_item = node["type"] in ("agent-def", "prompt-convert")
            if per_item and any(result.items is not None for _, result in inputs):
                result = self._each_item(node, inputs)
            else:
                result = self._execute(node, [(kind, r.text) for kind, r in inputs if r.text])
        except Tripped:
            self.untaken[name] |= {(name, "")}
            return "error", SKIPPED
        except Failure as failure:
            if any(wire[::2] == (name, "err") for wire in self.wires):
                return "error", Result(None, ports={"err": str(failure)})
            if node.get("continueOnError"):
                return "error", SKIPPED
            raise Fatal from None
        return ("success" if result else "idle"), result

    def _each_item(self, node, inputs):
        lists = [result for _, result in inputs if result.items is not None]
        beside = [(kind, r.text) for kind, r in inputs if r.items is None and r.text]
        items = [item for result in lists for item in result.items]
        parallel = any(result.parallel for result in lists)
        texts, failed = [], []
        for number, item in enumerate(items, 1):
            try:
                texts.append(self._execute(node, [*beside, ("", item)]).text)
            except Failure:
                failed.append(str(number))
                if not parallel:
                    break
        if len(failed) == 1:
            raise Failure(f"item {failed[0]} of {len(items)} failed: boom")
        if failed:
            listed = ", ".join(failed[:20]) + (", …" if failed[20:] else "")
            raise Failure(f"{len(failed)} of {len(items)} items failed ({listed}); the first: boom")
        return Result(SEP.join(texts), texts, parallel and node["type"] != "agent-def")

    def _execute(self, node, inputs):
        kind, data, texts = node["type"], node["data"], [text for _, text in inputs]
        if kind == "prompt":
            return Result(data["text"])
        if kind == "iterator":
            items = [line.strip() for line in NL2.join(texts).split("\n") if line.strip()]
            return Result(NL2.join(texts), items[: data["maxItems"]], data["mode"] == "parallel")
        if kind == "tripwire" and len(SEP.join(texts).strip()) < data["minChars"]:
            raise Tripped if data["action"] == "skip" else Failure
        if not texts:
            return None
        match kind:
            case "prompt-convert":
                return Result(data["template"].replace("{{input}}", NL2.join(texts)))
            case "delay" | "approval":
                return Result(NL2.join(texts))
            case "data":
                if data["valueType"] == "int" and not NL2.join(texts).isdigit():
                    raise Failure
                return Result(NL2.join(texts))
            case "tripwire":
                return Result(SEP.join(texts))
            case "output":
                return Result(texts[0])
            case "knot" if data["strategy"] == "concat":
                return Result(SEP.join(texts))
            case "knot" if data["strategy"] == "first":
                return Result(texts[0])
            case "knot":
                return Result(min(texts, key=lambda text: (-texts.count(text), -len(text))))
            case "judge":
                text = SEP.join(texts)
                hits = [each["port"] for each in data["matchers"] if each["pattern"] in text]
                return Result(text, ports={[*hits, "unsure"][0]: text})
            case "until":
                again = (
                    node["id"] in self.bodies and self.rounds[node["id"]] < data["maxIterations"]
                )
                if not again and node["id"] in self.bodies and self._is_dead_end(node["id"]):
                    raise Failure
                text = SEP.join(texts)
                return Result(text, ports={"reenter" if again else "exhausted": text})
        inputs.sort(key=lambda each: (each[0] != "prompt", each[0] != "prompt-convert"))
        prompt = SEP.join(text for _, text in inputs)
        answer, failures = reply(node["id"], prompt)
        self.calls += [(node["id"], prompt)] * (1 + min(failures, node.get("retry", 0)))
        if failures > node.get("retry", 0):
            raise Failure("boom")
        return Result(answer)
