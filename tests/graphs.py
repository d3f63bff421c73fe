"""Builds graphs for tests, and waits for things."""

import json
import time
from itertools import pairwise
from pathlib import Path

_NODE_KEYS = ("muted", "bypassed", "continueOnError", "retry", "subOf", "position")


class Flow:
    def __init__(self, **top):
        self.document = {"name": "Test", "nodes": [], "edges": [], **top}

    def add(self, node_id, node_type, *sources, **data):
        """A source is a node's id, or `id:port`. Keys such as `retry` go on the node itself."""
        own = {key: data.pop(key) for key in _NODE_KEYS if key in data}
        self.document["nodes"].append({"id": node_id, "type": node_type, "data": data, **own})
        for source in sources:
            self.wire(source, node_id)
        return self

    def prompt(self, node_id, text, **data):
        return self.add(node_id, "prompt", text=text, **data)

    def convert(self, node_id, template, *sources, **data):
        return self.add(node_id, "prompt-convert", *sources, template=template, **data)

    def agent(self, node_id, *sources, provider="auto", name="default", **data):
        data = {"ref": {"provider": provider, "name": name}, "model": "default", **data}
        return self.add(node_id, "agent-def", *sources, **data)

    def output(self, node_id, *sources, **data):
        return self.add(node_id, "output", *sources, **data)

    def wire(self, *ends):
        for source, target in pairwise(ends):
            node, _, port = source.partition(":")
            handle = {"sourceHandle": f"out:{port}"} if port else {}
            self.document["edges"].append({"source": node, "target": target, **handle})
        return self

    def settings(self, **settings):
        self.document.setdefault("settings", {}).update(settings)
        return self

    def node(self, node_id):
        return next(node for node in self.document["nodes"] if node["id"] == node_id)

    def save(self, path="flow.json"):
        Path(path).write_text(json.dumps(self.document))
        return Path(path).absolute()


def wait_for(condition, within=60):
    deadline = time.monotonic() + within
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return found
