"""Writes nodes, and graphs that use them."""

import json
import os
import shutil
import subprocess

import pytest

from tests.graphs import Flow

# Read before the fixtures narrow PATH. $THREADLE_TEST_NODES adds other versions' programs.
NODE_PROGRAMS = [
    path
    for path in (shutil.which("node"), *os.environ.get("THREADLE_TEST_NODES", "").split(os.pathsep))
    if path
] or [pytest.param(None, marks=pytest.mark.skip(reason="Node.js is not installed"))]


class Shelf:
    """A folder of nodes."""

    def __init__(self, path):
        self.path = path

    def add(self, name, manifest=None, /, **files):
        """A keyword such as `node_py` is the file `node.py`."""
        folder = self.path / name
        folder.mkdir(parents=True, exist_ok=True)
        if manifest is not None:
            (folder / "node.json").write_text(json.dumps(manifest))
        for file, text in files.items():
            (folder / ".".join(file.rsplit("_", 1))).write_text(text, encoding="utf-8")
        return folder

    def shell(self, name, script, /, **manifest):
        return self.add(name, {"command": ["sh", "run.sh"], **manifest}, run_sh=script)


def custom(flow, node_id, name, *sources, into=None, **data):
    """`into` maps input ports to their sources."""
    flow.add(node_id, "custom", *sources, ref={"name": name}, **data)
    for port, source in (into or {}).items():
        flow.wire(source, node_id).document["edges"][-1]["targetHandle"] = f"in:{port}"
    return flow


def through(name, text="hello", **data):
    return custom(Flow().prompt("in", text), "node", name, "in", **data).output("out", "node")


def git(directory, *words):
    who = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    subprocess.run(["git", "-C", directory, *who, *words], check=True, capture_output=True)


def commit_all(directory):
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "files"]):
        git(directory, *words)
