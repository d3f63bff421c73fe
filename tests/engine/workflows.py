"""Builds graphs of steps, with a program that runs in the test's own process."""

import inspect
import json

import threadle
from threadle import AttachmentKind, NodeType, StepError, Value, config, each_attached

FLOW = ("if", "after", "input", "repeat", "until", "for", "as", "parallel", "with", "timeoutMs")


def step(name, kind, **keys):
    keys = {key.rstrip("_"): value for key, value in keys.items()}
    node = {"id": name, "type": kind, "flow": {key: keys.pop(key) for key in FLOW if key in keys}}
    node |= {"continueOnError": keys.pop("optional", False), "retry": keys.pop("retry", 0)}
    return [{**node, "data": keys}]


def work(name, text=None, **keys):
    return step(name, "work", text=name if text is None else text, **keys)


def agent(name, prompt, provider="auto", **keys):
    keys = {"model": "default", "access": "read", **keys}
    return step(name, "agent-def", input=prompt, ref={"provider": provider}, **keys)


def block(name, *members, **keys):
    inside = [{"subOf": name, **node} for member in members for node in member]
    return [*step(name, "group", **keys), *inside]


def workflow(*steps, **top):
    return {"name": "Test", "nodes": [node for each in steps for node in each], "edges": [], **top}


@config
class WorkConfig:
    text: str
    passes: str = "true"
    """false is a failed check, and error a failure of the step itself."""
    returns: dict | None = None
    edits: bool = False
    tree: bool = False
    script: str = ""
    session: str | None = None


class Worker:
    """The plugin of the node type `work`, which gives its text. `tree` adds that to a file list."""

    def __init__(self):
        self.calls = []
        self.trees = {}
        self.before = lambda step: None

    @property
    def texts(self):
        return [text for _, text in self.calls]

    async def run(self, config, step):
        text, passes = step.fill(config.text), step.fill(config.passes)
        if inspect.isawaitable(waiting := self.before(step)):
            await waiting
        self.calls.append((step.key.path, text))
        self.trees[step.key.path] = tree = step.attachments.get("tree")
        names = dict.fromkeys(name for each in each_attached(tree or []) for name in each)
        files = {"tree": [*names, text]} if config.tree else None
        if passes == "true":
            return Value(text, attachments=files)
        if passes == "false" and step.wired("fail"):
            return Value(ports={"fail": f"{text} failed"}, attachments=files)
        raise StepError(f"{text} failed", retry=passes == "false")

    def prepare(self, config, setup):
        setup.executes("works")
        if config.edits:
            setup.edits()
        return config

    @threadle.hookimpl
    def threadle_node_types(self):
        kind = NodeType("work", "Works.", WorkConfig, self.run, self.prepare)
        return [
            kind._replace(
                outputs=("fail",),
                failure_ports=("fail",),
                templates=("text", "passes"),
                verbatim={"script": "Use env.", "returns": ""},
                returns=lambda config: config.returns,
                names_steps=("session",),
            )
        ]

    @threadle.hookimpl
    def threadle_attachments(self):
        async def describe(app, tree):
            return []

        def builds_on(new, old):
            return new[: len(old)] == old

        return [AttachmentKind("tree", describe, builds_on, files=json.dumps)]
