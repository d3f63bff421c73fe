"""After random edits to commented files, all comments and all untouched steps are as they were."""

import copy
import itertools
import json
import os
import random
import re
import textwrap
from collections import Counter

import pytest

from tests.round_trip.files import Opened
from threadle_web.workflow_files.json_patching import patch_json

SEEDS = range(int(os.environ.get("THREADLE_TEST_SEEDS", "25")))
TEXTS = [
    *("plain words", "", "no", "3.10", "a: b", "it's", 'say "hi"', "# no comment", "x #y", "é 🙂"),
    *("{{ params.p }}", " lead", "trail ", "two\nlines", "ends\nwith\n", "\nblank\n\n", "- dash"),
    *("[a, b]", "tab\there", "back\\slash", "a\n  # indented\nb\n", "*star", "cr\r\nlf"),
]
KINDS = {"text": "text", "run": "line", "agent": "prompt", "fail": "message"}
TYPES = {"text": "prompt", "run": "command", "agent": "agent-def", "fail": "fail"}


class Author:
    """Writes a file in many styles, and remembers the lines of each step."""

    def __init__(self, rng):
        self.rng, self.numbers, self.own_lines = rng, itertools.count(), {}
        self.unit = " " * rng.choice([2, 2, 4])

    def file(self):
        defaults = self.rng.choice(["", "defaults: {model: haiku, access: edit}\n"])
        text = f"{self.note()}\n{defaults}params:\n  p: one{self.tail()}\n\nsteps:{self.tail()}\n"
        text += self.block(self.unit, 2) + self.rng.choice(["", f"\n{self.note()}\n"])
        return text

    def note(self):
        return f"# note {next(self.numbers)}."

    def tail(self):
        return self.rng.choice(["", f"   {self.note()}"])

    def block(self, margin, depth):
        return "".join(self.step(margin, depth) for _ in range(self.rng.randint(1, 4)))

    def step(self, margin, depth):
        choice, inner, name = self.rng.choice, margin + self.unit, f"s{next(self.numbers)}"
        above = choice(["", "\n", f"{margin}{self.note()}\n", f"\n{margin}{self.note()}\n\n"])
        if depth and self.rng.random() < 0.3:
            rule = choice(["repeat: 3", "if: params.p == 'x'", "for: params.p | lines"])
            head = f"{margin}{name}:{self.tail()}\n{inner}{rule}{self.tail()}\n{inner}steps:\n"
            return above + head + self.block(inner + self.unit, depth - 1)
        kind = choice(list(KINDS))
        if self.rng.random() < 0.2:
            lines = f"{margin}{name}: {{ {kind}: 'a # b',  retry: 1 }}{self.tail()}\n"
        else:
            lines = f"{margin}{name}:{self.tail()}\n" + textwrap.indent(self.keys(kind), inner)
        self.own_lines[name] = lines
        return above + lines

    def keys(self, kind):
        choice, tail, note = self.rng.choice, self.tail, self.note
        values = [
            f"plain  text{tail()}",
            f'"double # quoted"{tail()}',
            f"'single'{tail()}",
            f"|{tail()}\n   kept\n\n   # as text",
            f">-{tail()}\n  folded over\n  two lines",
            "wrapped over\n  two lines",
        ]
        more = [f"label: Mine{tail()}", f"{note()}\noptional: true", f"after: []{tail()}"]
        if kind == "agent":
            more += [f"tools:{tail()}\n- Read{tail()}\n{note()}\n- Grep", "provider: auto"]
        if kind == "run":
            more += [choice([f"env:\n  A: b{tail()}\n  C: 'd'", f"env: {{\n  A: b,{tail()}\n  }}"])]
        lines = [f"{kind}: {choice(values)}", *self.rng.sample(more, self.rng.randint(0, 3))]
        self.rng.shuffle(lines)
        return "\n".join(lines) + "\n" + choice(["", "", f"{note()}\n"])


def within(nodes, top):
    """It and its members, at any depth."""
    ids = {top["id"]}
    return [n for n in nodes if n is top or (n.get("subOf") in ids and not ids.add(n["id"]))]


def edit(rng, graph, new_id):
    """Makes one edit that the canvas can. Returns the ids of the steps whose lines may change."""
    nodes = graph["nodes"]
    node = rng.choice(nodes)
    at, family, data = nodes.index(node), within(nodes, node), node["data"]
    place = {"subOf": node["subOf"]} if "subOf" in node else {}
    match rng.choice(
        ["text"] * 3
        + ["key", "key", "list", "add", "remove", "rename", "move"] * 2
        + ["group", "drag", "top"]
    ):
        case "text" if keys := data.keys() & KINDS.values():
            data[keys.pop()] = rng.choice(TEXTS)
        case "key":
            record, key, value = rng.choice(
                [
                    (data, "label", rng.choice(TEXTS)),
                    (node["flow"], "if", "params.p != 'a: b'"),
                    (node["flow"], "after", []),
                    (node, "continueOnError", True),
                    (node, "retry", 2),
                ]
            )
            if record.pop(key, None) is None:
                record[key] = value
        case "list" if "prompt" in data:
            data["allowedTools"] = rng.sample(["Read", "Grep", "Bash(git *)"], rng.randint(1, 3))
            data["access"] = rng.choice(["read", "edit"])
        case "list" if "line" in data:
            data["env"] = {key: rng.choice(TEXTS) for key in rng.sample("ACE", rng.randint(1, 3))}
        case "add":
            kind = rng.choice(["text", "run", "fail"])
            new = {"id": new_id, "type": TYPES[kind], "data": {KINDS[kind]: rng.choice(TEXTS)}}
            nodes.insert(rng.choice([at, at + len(family)]), {**new, **place, "flow": {}})
            return set()
        case "remove" if len(family) < len(nodes):
            del nodes[at : at + len(family)]
            return {each["id"] for each in family}
        case "rename":
            old, node["id"] = node["id"], new_id
            for member in (each for each in family if each.get("subOf") == old):
                member["subOf"] = new_id
            return {old}
        case "move" if others := [each for each in nodes if each not in family]:
            del nodes[at : at + len(family)]
            before = rng.choice(others)
            nodes[nodes.index(before) : nodes.index(before)] = family
            was = node.pop("subOf", None)
            node.update({"subOf": before["subOf"]} if "subOf" in before else {})
            return {each["id"] for each in family if was != node.get("subOf")}
        case "group":
            nodes.insert(at, {"id": new_id, "type": "group", "data": {}, "flow": {}, **place})
            node["subOf"] = new_id
            return {each["id"] for each in family}
        case "top":
            graph["name"] = rng.choice(["One", "Two: three"])
            graph["settings"] = {"spendTripwireUsd": rng.choice([1, 2.5])}
            graph["params"][0]["default"] = rng.choice(TEXTS)
            return set()
        case _:
            node["position"] = {"x": rng.randint(0, 999), "y": 77}
            return set()
    return {node["id"]}


def meaning(graph):
    nodes = [{k: v for k, v in node.items() if k != "position"} for node in graph["nodes"]]
    return {**graph, "nodes": nodes}


def comments(text):
    return Counter(re.findall(r"# note \d+\.", text))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_yaml_file_keeps_its_comments_and_its_untouched_steps(threadle_app, seed):
    rng = random.Random(seed)
    newline, author = rng.choice(["\n", "\n", "\r\n"]), Author(rng)
    original = author.file().replace("\n", newline)
    file, touched = Opened(threadle_app, "random.yaml", original), set()
    new_ids = (f"new{number}" for number in itertools.count())
    for _ in range(4):
        for _ in range(rng.randint(1, 3)):
            touched |= edit(rng, file.graph, next(new_ids))
        wanted = copy.deepcopy(meaning(file.graph))
        text = file.save()
        assert meaning(file.graph) == wanted
        assert comments(text) == comments(original)
        assert "position" not in text
        assert text.count("\n") == text.count(newline)
        for step in author.own_lines.keys() - touched:
            assert author.own_lines[step].replace("\n", newline) in text, step


@pytest.mark.parametrize("seed", SEEDS)
def test_a_json_file_keeps_the_text_of_its_untouched_nodes(seed):
    rng = random.Random(seed)
    nodes = [
        {"id": f"n{n}", "type": "prompt", "flow": {}, "x": 1.0, "data": {"text": rng.choice(TEXTS)}}
        for n in range(6)
    ]
    styles = [{}, {"indent": "\t"}, {"separators": (",", ":")}, {"indent": 3, "sort_keys": True}]
    own = {node["id"]: json.dumps(node, **rng.choice(styles)) for node in nodes}
    listed = rng.choice([",\n\n  ", ", "]).join(own.values())
    text = (
        f'{{ "name" : "Odd", "params": [{{"name": "p"}}],\n"nodes": [\n  {listed}\n], "edges":[]}}'
    )
    content, touched = text.encode(), set()
    graph = json.loads(content)
    for number in range(8):
        touched |= edit(rng, graph, f"new{number}")
        content = patch_json(content, graph := meaning(graph))
        assert json.loads(content) == graph
        assert [step for step in own.keys() - touched if own[step].encode() not in content] == []
