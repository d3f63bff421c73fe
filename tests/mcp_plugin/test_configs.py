"""Each tool's config, as its docs give it."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.mcp_plugin.support import KEY, calling, write
from threadle import Refused
from threadle_mcp.client.servers import Servers

LOCAL = "http://127.0.0.1:9"


@pytest.fixture
def found(threadle_app, project, monkeypatch):
    monkeypatch.setenv("TOKEN", "from-the-shell")
    monkeypatch.delenv("COPILOT_HOME", raising=False)
    return lambda where=project: Servers(threadle_app.fresh(), str(where))


def servers(**entries):
    return {"mcpServers": entries}


def test_claude_code(found, project):
    entry = {"command": "${BIN:-node}", "args": ["$TOKEN", 8080], "env": {"T": "${TOKEN}"}}
    write(".mcp.json", servers(a=entry, b={"command": "project"}, c={"command": "c"}))
    local = {**servers(b={"command": "local"}), "disabledMcpjsonServers": ["c"]}
    old = {"type": "sse", "url": f"{LOCAL}/events"}
    write("~/.claude.json", {**servers(d=old), "projects": {str(project): local}})
    by_name = found().by_name
    assert by_name["a"].usable.argv == ("node", "$TOKEN", "8080")
    assert by_name["a"].usable.env == {"T": "from-the-shell"}
    assert (by_name["b"].usable.argv, by_name["b"].origin) == (("local",), "user")
    assert by_name["c"].disabled
    assert by_name["d"].usable.transport == "sse"


def test_cursor(found, project):
    write(".env", '# keys\r\nexport A="one two"\r\nB=2 # two\r\nT=old\r\n')
    entry = {
        "command": "${workspaceFolder}${/}run",
        "envFile": ".env",
        "env": {"T": "${env:TOKEN}"},
    }
    write(".cursor/mcp.json", servers(a=entry))
    write("~/.cursor/mcp.json", servers(b={"url": f"{LOCAL}/sse"}, c={"url": f"{LOCAL}/mcp"}))
    by_name = found().by_name
    assert by_name["a"].usable.argv == (f"{project}/run",)
    assert by_name["a"].usable.env == {"A": "one two", "B": "2", "T": "from-the-shell"}
    assert [by_name[name].usable.transport for name in "bc"] == ["sse", "http"]
    write(".env", "NODE_OPTIONS=--inspect")
    assert found().by_name["a"].untrusted != by_name["a"].untrusted
    assert found(Path.home()).by_name["b"].origin == "user"


def test_opencode(found):
    write("~/.config/opencode/key", "from-a-file\n")
    write(
        "~/.config/opencode/opencode.jsonc",
        """\ufeff{ // "mine"\r
          "mcp": { /* two
            of them */
            "a": {"type": "local", "command": ["bun", "x,]", "/*",],
                  "environment": {"T": "{env:TOKEN}{env:NOT_SET}"}},
            "b": {"type": "remote", "url": "http://127.0.0.1:9//x", "headers": {"K": "{file:key}"}},
            "c": {"enabled": false}, // later
          },
        }""",
    )
    write("opencode.json", {"mcp": {"servers": {"d": {"type": "local", "command": ["d"]}}}})
    by_name = found().by_name
    assert by_name["a"].usable.argv == ("bun", "x,]", "/*")
    assert by_name["a"].usable.env == {"T": "from-the-shell"}
    assert by_name["b"].usable.url == f"{LOCAL}//x"
    assert by_name["b"].usable.headers == {"K": "from-a-file"}
    assert by_name["c"].disabled
    assert by_name["d"].usable.argv == ("d",)


def test_codex(found, project, run):
    write(
        "~/.codex/config.toml",
        f"""\ufeffmodel = "x"
        [mcp_servers.a]
        command = "run"
        args = ["${{TOKEN}}"]
        cwd = "tools"
        env_vars = ["TOKEN", "NOT_SET"]
        enabled_tools = ["read", "drop"]
        disabled_tools = ["drop"]
        [mcp_servers.a.env]
        MODE = "fast"
        [mcp_servers.b]
        url = "{LOCAL}"
        bearer_token_env_var = "TOKEN"
        http_headers = {{ One = "1" }}
        env_http_headers = {{ Two = "TOKEN" }}
        """,
    )
    a, b = (found().by_name[name].usable for name in "ab")
    assert (a.argv, a.cwd) == (("run", "${TOKEN}"), f"{project}/tools")
    assert a.env == {"TOKEN": "from-the-shell", "MODE": "fast"}
    assert [tool for tool in ("read", "drop", "other") if a.allows(tool)] == ["read"]
    token = "from-the-shell"
    assert b.headers == {"One": "1", "Two": token, "Authorization": f"Bearer {token}"}
    with pytest.raises(Refused, match='does not allow the tool "drop"'):
        run(calling("drop", "a"))


def test_the_search_goes_up_to_the_root_of_the_repository(found, project):
    write(project.parent / ".mcp.json", servers(outside={"command": "x"}))
    write(".github/mcp.json", servers(a={"type": "local", "command": "x", "tools": ["*"]}))
    (below := project / "src").mkdir()
    subprocess.run(["git", "init", "-q"], check=True)
    assert set(found(below).by_name) == {"threadle-demo", "a"}
    assert found(below).by_name["a"].usable.cwd == str(project)


def test_no_file_replaces_the_bundled_server(found):
    write(".mcp.json", servers(**{"threadle-demo": {"command": "x"}}))
    assert [(row["origin"], row["status"]) for row in found().rows()] == [
        ("bundled", "ready"),
        ("project", "shadowed"),
    ]


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ("npx", "must be an object"),
        ({}, 'needs a "command"'),
        ({"command": "x", "args": "-y"}, '"args" must be a list'),
        ({"command": "x", "env": {"A": "${NOT_SET}"}}, "variable NOT_SET, which is not set"),
        ({"command": "x", "disabled": "true"}, "true or false"),
        ({"command": "x", "envFile": "/dev/zero"}, "not a file"),
        ({"url": "file:///x"}, "starts with http"),
        ({"url": "http://[x"}, "starts with http"),
        ({"type": "ws", "url": LOCAL}, "stdio, http or sse"),
        ({"url": LOCAL, "headers": {"K": "a\nb"}}, "one line"),
    ],
)
def test_a_bad_entry_costs_no_other(found, entry, said):
    write(".mcp.json", servers(bad=entry, good={"command": "x"}))
    rows = {row["name"]: row for row in found().rows()}
    assert (rows["bad"]["status"], rows["good"]["status"]) == ("invalid", "unconfirmed")
    assert said in rows["bad"]["error"]


def test_a_broken_file_costs_no_other(found, puppet, run, heard):
    write(".mcp.json", '{\n  // mine\n  "mcpServers": {"a" {}}}')
    write(".cursor/mcp.json", {"MCPServers": {}})
    write("~/.codex/config.toml", "[mcp_servers")
    assert [problem.split(": ")[1] for problem in found().problems][:2] == [
        "line 3, column 22",
        'it has no "mcpServers"',
    ]
    assert run(calling("say", text="a"), on_event=heard).outputs == {"out": "a"}
    assert sum("is passed over" in line for line in heard.lines) == 3


@pytest.mark.parametrize(
    "setting", [{"mcpClientEnabled": False}, {"mcpDisabledServers": ["puppet"]}]
)
def test_settings_turn_servers_off(run, puppet, threadle_home, setting):
    write(threadle_home / "settings.json", setting)
    with pytest.raises(Refused, match=f"turned off by the setting {next(iter(setting))}"):
        run(calling("say"))


def test_a_listing_holds_no_secret(found):
    args = ["--api-key", "SECRET1", "--token=SECRET2", "postgres://me:SECRET3@db/x", "${TOKEN}"]
    args += ["--header", "Authorization: Bearer SECRET4", "--port", "8080"]
    url = "http://me:SECRET5@127.0.0.1:9/SECRET6aaaaaaaaaaaaaaaaaaaa/mcp?k=SECRET7"
    local = {"command": "x", "args": args, "env": {"PLAIN": "SECRET8"}}
    write(".mcp.json", servers(a=local, b={"url": url, "headers": {"X": "SECRET9"}}))
    shown = json.dumps(found().rows())
    assert "SECRET" not in shown
    assert "from-the-shell" not in shown
    assert "--port 8080" in shown
    assert "env PLAIN; reads $TOKEN" in shown


def test_the_commands_ask_before_they_start_a_projects_server(cli, puppet):
    puppet.install(to=".mcp.json")
    listed = cli("mcp", "servers")
    assert [line.split()[:3] for line in listed.out.splitlines()[1:3]] == [
        ["puppet", "unconfirmed", "project"],
        ["puppet", "shadowed", "user"],
    ]
    refused = cli("mcp", "tools", "puppet")
    assert (refused.code, puppet.starts) == (1, 0)
    assert "--accept-imported" in refused.err
    tools = cli("mcp", "tools", "puppet", "--accept-imported")
    assert "code?: text, count?: int, loud?: bool" in tools.out
    assert KEY not in listed.out + refused.err + tools.out
