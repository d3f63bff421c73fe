"""What can be read on the canvas says what to do there, and names a flag only in an aside."""

import ast
import json
import re

from tests.checkout import ROOT

ASIDE = re.compile(r"\(in a terminal: [^)]*\)")
ADVISED_FLAG = re.compile(r"(?i)\b(pass|try|with|give|add|use|or|higher|longer|an?|another) --\w")
PART_OF_A_RUN = (
    *("threadle/agents", "threadle/engine", "threadle/graph", "builtin_nodes", "providers"),
    *("threadle/sdk/providers", "threadle/sdk/transcripts"),
    *("plugins/threadle_context/nodes", "plugins/threadle_git", "plugins/threadle_mcp/client"),
)


def messages(path):
    """Its texts, without docstrings. An f-string is one text."""
    todo = [ast.parse(path.read_text())]
    for node in todo:
        if isinstance(node, ast.JoinedStr):
            yield "…".join(part.value for part in node.values if isinstance(part, ast.Constant))
        elif isinstance(node, ast.Constant):
            yield str(node.value)
        elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            todo.extend(ast.iter_child_nodes(node))


def test_no_refusal_or_failure_only_tells_of_a_flag():
    paths = [path for folder in PART_OF_A_RUN for path in (ROOT / folder).rglob("*.py")]
    texts = {text for path in paths if path.stem != "command" for text in messages(path)}
    assert any(ASIDE.search(text) for text in texts)
    assert [text for text in texts if ADVISED_FLAG.search(ASIDE.sub("", text))] == []


def test_no_bundled_note_only_tells_of_a_flag():
    graphs = (ROOT / "examples/threadle_examples").glob("[rw]*/*.json")
    nodes = [node for path in graphs for node in json.loads(path.read_text())["nodes"]]
    notes = [node["data"]["text"] for node in nodes if node["type"] == "note"]
    assert any(ASIDE.search(note) for note in notes)
    assert [note for note in notes if "--" in ASIDE.sub("", note)] == []
