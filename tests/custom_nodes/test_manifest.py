import json

import pytest

from tests.custom_nodes.support import through
from threadle import Refused
from threadle_custom_nodes.manage import list_nodes
from threadle_custom_nodes.manifest import manifest_from


def param(type_, **fields):
    return {"params": [{"name": "p", "type": type_, **fields}]}


@pytest.mark.parametrize(
    ("document", "why"),
    [
        ([], "must be an object"),
        ({"entry": "a.py", "command": ["a"]}, 'command: cannot go with "entry"'),
        ({"entry": "../a.py"}, "entry: must be a file inside"),
        ({"entry": "/a.py"}, "entry: must be a file inside"),
        ({"command": "jq ."}, "command: must be a list"),
        ({"command": []}, "command: must not be empty"),
        ({"command": ["a", ""]}, "command[1]: must be text that is not empty"),
        ({"timeoutMs": 0}, "timeoutMs: must be from 1 to 3600000"),
        ({"timeoutMS": 5}, 'did you mean "timeoutMs"'),
        ({"input": "string"}, "input: must be one of"),
        ({"input": "text", "inputs": [{"name": "a"}]}, 'inputs: cannot go with "input"'),
        ({"inputs": [{"name": "1"}]}, "inputs[0].name: must be a letter"),
        ({"inputs": [{"name": "a"}, {"name": "a"}]}, 'inputs[1].name: duplicate name "a"'),
        ({"inputs": [{"name": "a", "maxConnections": 65}]}, "must be from 1 to 64"),
        ({"outputs": [{"name": "a", "required": True}]}, "outputs[0].required: only an input"),
        ({"params": [{"name": "p"}]}, "params[0].type: is missing"),
        (param("choice"), "options: a choice needs"),
        (param("choice", options=["a"], default="b"), 'default: "b" is not one of a'),
        (param("text", min=1), "min: only an int or a float"),
        (param("int", min=2, max=1), "min: is above max"),
        (param("int", multiline=True), "multiline: only text"),
        (param("int", min=10, default=5), "default: 5 is below min 10"),
        (param("text", default=[1]), "default: must be text"),
    ],
)
def test_what_is_wrong_is_named_with_its_place(document, why):
    with pytest.raises(Refused, match=r"^invalid node\.json — ") as caught:
        manifest_from(document)
    assert why in str(caught.value)


@pytest.mark.parametrize(
    ("document", "text"),
    [
        (param("int", default=0), "0"),
        (param("bool", default=False), "false"),
        (param("json", default={"a": [1]}), '{"a":[1]}'),
        (param("json", default=None), "null"),
        (param("choice", options=["a", "b"]), "a"),
        (param("text"), ""),
    ],
)
def test_a_default_becomes_text(document, text):
    assert manifest_from(document).params[0].unset == text


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("node.json", "utf-8-sig"), ("node.json", "utf-16"), ("Node.JSON", "utf-8")],
)
def test_a_manifest_as_windows_saves_it(shelf, run, name, encoding):
    manifest = {"id": "Echo Back!", "command": ["echo", "é"], "author": "unknown keys are ignored"}
    text = json.dumps(manifest, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    (shelf.add("any") / name).write_bytes(text.encode(encoding))
    assert run(through("echo-back")).outputs == {"out": "é"}


def test_discovery(shelf, threadle_app, tmp_path):
    shelf.add("a", {"id": "twin", "command": []})
    shelf.add("b", {"id": "twin", "command": ["cat"], "glyph": "a🙂"})
    shelf.add("c", {"id": "Twin", "command": ["cat"]})
    shelf.add("d", {"id": "!", "command": ["cat"]})
    shelf.add("e", node_json='{"id": "e",}')
    shelf.add("f")
    shelf.add("g", {"entry": "gone.py"})
    shelf.add("h", {"command": ["no-such-program"]})
    shelf.add(".hidden", {"command": ["cat"]})
    (tmp_path / "node.py").touch()
    (shelf.path / "linked").symlink_to(tmp_path)
    rows = [node.to_json() for node in list_nodes(threadle_app)]
    expected = [
        ("twin", "invalid", "must not be empty"),
        ("twin", "ready", ""),
        ("twin", "invalid", "is taken by"),
        ("d", "invalid", "its id is empty"),
        ("e", "invalid", "line 1, column"),
        ("f", "invalid", "nothing to run"),
        ("g", "invalid", 'there is no file "gone.py"'),
        ("h", "unavailable", "no-such-program"),
        ("linked", "ready", ""),
    ]
    for row, (node_id, status, why) in zip(rows, expected, strict=True):
        assert (row["id"], row["status"]) == (node_id, status)
        assert why in (row["error"] or "")
    assert rows[1]["glyph"] == "a"
