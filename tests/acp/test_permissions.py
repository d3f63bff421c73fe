import pytest

from tests.providers.calls import Call
from threadle_acp.permissions import is_granted
from threadle_acp.tool_calls import ToolCall


@pytest.fixture
def granted(project):
    def granted(kind, access="ask", *rules, **fields):
        (call := ToolCall()).update({"kind": kind, **fields})
        request = Call(None, project, access=access, allowed_tools=rules).request
        return is_granted(call, request, [".agent"])

    return granted


@pytest.mark.parametrize(
    ("command", "wanted"),
    [
        *((each, True) for each in ("git diff", "npm test", "npm test -- 'a b' 2>&1 | git log")),
        *((each, False) for each in ("npm testing", "npm test; rm x", "npm test & rm x", "")),
        *((f"npm test {each}", False) for each in ("$(rm x)", "`rm x`", "> x", "\nrm x", "'")),
        *(
            (each, False)
            for each in ("git diff --output=x", "git diff --o{u,u}tput=x", "A=1 npm test")
        ),
        *((each, False) for each in ("'npm test'", "npm test #'\nrm x #'", "npm test |& rm x")),
        *((f"git diff {each}", True) for each in ("main...HEAD -- src/a.py", "HEAD~1 '*.py'")),
        *((f"git diff a {each}", False) for each in ("/etc/passwd", "../b", "'~/b'", ".*/b")),
    ],
)
def test_commands(granted, command, wanted):
    assert granted("execute", "read", "Bash(npm test:*)", rawInput={"command": command}) == wanted


def test_a_title_is_not_taken_for_the_command(granted):
    assert not granted("execute", title="git status")


@pytest.mark.parametrize(
    ("access", "rules", "path", "wanted"),
    [
        ("edit", [], "src/a.py", True),
        ("edit", [], ".github/workflows/ci.yml", True),
        ("edit", [], "../a.py", False),
        ("edit", [], "~/a.py", False),
        ("edit", [], "lib/.GIT/config", False),
        ("edit", ["Edit(**)"], ".agent/hooks.json", False),
        ("ask", ["Edit(docs/*)"], "docs/a.md", True),
        ("ask", ["Edit(docs/*)"], "docs/b/a.md", False),
        ("ask", ["Edit"], "../a.py", False),
        ("ask", ["Edit(//srv/**)"], "/srv/a/b", True),
        ("read", ["Edit"], "a.py", False),
    ],
)
def test_edits(granted, access, rules, path, wanted):
    assert granted("edit", access, *rules, locations=[{"path": path}]) == wanted


def test_reading_and_fetching(granted):
    outside, page = {"locations": [{"path": "/srv/a"}]}, {"rawInput": {"url": "https://a.org/b"}}
    assert [granted("read", "read", *r, **outside) for r in ([], ["Read(//srv/**)"])] == [
        False,
        True,
    ]
    rules = ("WebFetch", "WebFetch(domain:a.org)", "WebFetch(domain:b.org)")
    assert [granted("fetch", "read", rule, **page) for rule in rules] == [True, True, False]
