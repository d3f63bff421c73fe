import json

import pytest
import trio

from tests.custom_nodes.support import commit_all, git, through
from threadle_custom_nodes.importing import import_nodes


@pytest.fixture
def call(threadle_app, run):
    """A node's result, or else its error."""
    assert not any(node.error for node in trio.run(import_nodes, threadle_app, "starter"))

    def call(name, text, **params):
        result = run(through(name, text, params=params))
        return result.error or result.nodes["node"].value.text

    return call


def test_one_node_by_its_name(cli, project):
    (project / "search").mkdir()
    assert [row["id"] for row in cli("nodes", "import", "search", "--json").json] == ["search"]


def test_json_query(call):
    text = 'Here:\n```json\n{"items": [{"a b": "é", "n": null}, {"a b": [2]}]}\n```'
    assert call("json-query", text, path='.items[]["a b"]') == '["é",[2]]'
    assert call("json-query", text, path='$.items[0]["a b"]') == "é"
    assert call("json-query", text, path="items[-2].n") == "null"
    assert call("json-query", "[1]") == "[1]"
    assert 'there is no "n" in {"a b": [2]}' in call("json-query", text, path=".items[].n")
    assert "cannot read the path" in call("json-query", text, path=".items | length")


def test_extract_json(call):
    prose = 'See [1] and {braces}: {"a": ["}", 2]}. Then [true].'
    assert call("extract-json", prose) == '{"a":["}",2]}'
    assert call("extract-json", prose, pick="all") == '[[1],{"a":["}",2]},[true]]'
    fenced = '```py\nx = [1, 2, 3, 4, 5]\n```\n[6, 7, 8, 9]\n```JSON\r\n{"b": 1}\r\n```\r\n'
    assert call("extract-json", fenced) == '{"b":1}'
    assert "the JSON is broken" in call("extract-json", '{"cut": [{"whole": 1}, {"o')
    rivals = 'It said {"verdict": "pass", "why": "fine"}, but:\n```json\n{"verdict": "fail"}\n```'
    assert "ambiguous" in call("extract-json", rivals)
    assert call("extract-json", rivals, pick="last") == '{"verdict":"fail"}'
    assert "there is no JSON" in call("extract-json", "Sorry.")


def test_split_markdown(call):
    code = "## A\n````sh\n# comment\n```\n## no\n````\n### deep"
    text = f"intro\n#tag\n{code}\n\n# B".replace("\n", "\r\n")
    assert json.loads(call("split-markdown", text)) == ["intro\n#tag", code, "# B"]
    assert len(json.loads(call("split-markdown", text, level=3))) == 4


def test_git_diff(call, project):
    assert "not a git repository" in call("git-diff", "go")
    git(project, "init")
    (project / "old.txt").write_text("old\n")
    assert "+old" in call("git-diff", "go")
    commit_all(project)
    assert call("git-diff", "go") == ""
    (project / "old.txt").write_text("changed\n")
    (project / "-né w.txt").write_text("new\n")
    assert {"-old", "+changed", "+new"} <= set(call("git-diff", "go").splitlines())
    assert "+new" not in call("git-diff", "go", pathspec="old.txt")
    assert call("git-diff", "go", staged=True) == ""
    assert "exit code 1" in call("git-diff", "go", base="--output=x")
    assert not (project / "x").exists()


def test_git_takes_the_diff_of_git_diff(call, project, run):
    git(project, "init")
    git(project, "config", "diff.noprefix", "true")
    (project / "old.txt").write_bytes(b"caf\xe9\n")
    commit_all(project)
    (project / "old.txt").write_text("changed\n")
    flow = through("git-diff", "go").add("undo", "command", "node", argv=["git", "apply", "-R"])
    assert (run(flow).error, (project / "old.txt").read_bytes()) == (None, b"caf\xe9\n")


@pytest.mark.parametrize("in_repository", [False, True])
def test_search(call, project, in_repository):
    if in_repository:
        git(project, "init")
    (project / ".gitignore").write_text("ignored\n")
    (project / "ignored").write_text("a.c\n")
    (project / "f.py").write_text("a.c\nabc\n--A.C\n")
    assert call("search", "a.c\n") == "f.py:1:a.c"
    assert call("search", "--a.c", **{"ignore-case": True}) == "f.py:3:--A.C"
    assert call("search", "a.c", regex=True, limit=1) == "f.py:1:a.c"
    (project / "many").write_text(f"{'x' * 600} hit\n" * 300)
    assert call("search", "hit").split("\n") == [
        f"many:{n + 1}:{'x' * 600} hit" for n in range(300)
    ]
    assert call("search", "a.c", pathspec="*.js") == ""
    assert "exit code 128" in call("search", "(", regex=True)
