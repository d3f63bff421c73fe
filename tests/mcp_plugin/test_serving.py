"""`threadle mcp` as a process, spoken to line by line, by the SDK, and by Claude Code."""

import itertools
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.graphs import Flow, wait_for
from tests.mcp_plugin.support import calling, write
from threadle.graph.model import graph_from
from threadle.graph.values import SEPARATOR
from threadle.sdk.editing import create_graph
from threadle.store.journal.jobs import Journal
from threadle_authoring.exchange import import_graph

SERVE = {"command": sys.executable, "args": ["-m", "threadle", "mcp"]}


class Caller:
    """Every line of the server's stdout has to be a message."""

    def __init__(self, cli, *args, **popen):
        self.process = cli.start("mcp", *args, stdin=subprocess.PIPE, **popen)
        self.notifications = []
        self._ids = itertools.count(1)
        self._replies = {}
        client = {"capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        self.about = self.reply(self.ask("initialize", protocolVersion="2025-06-18", **client))
        self.send(method="notifications/initialized")

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def ask(self, method, **params):
        self.send(id=(number := next(self._ids)), method=method, params=params)
        return number

    def reply(self, number):
        while number not in self._replies:
            message = json.loads(self.process.stdout.readline())
            if "id" in message:
                self._replies[message["id"]] = message.get("result", message)
            else:
                self.notifications.append(message["params"])
        return self._replies[number]

    def tools(self):
        return {tool["name"]: tool for tool in self.reply(self.ask("tools/list"))["tools"]}

    def begin(self, tool, **arguments):
        return self.ask("tools/call", name=tool, arguments=arguments, _meta={"progressToken": tool})

    def text(self, number, *, failed=False):
        reply = self.reply(number)
        assert reply["isError"] == failed, reply
        [block] = reply["content"]
        return block["text"]

    def call(self, tool, **arguments):
        return self.text(self.begin(tool, **arguments))

    def error(self, tool, **arguments):
        return self.text(self.begin(tool, **arguments), failed=True)


@pytest.fixture
def allow(threadle_home):
    return lambda entries, **more: write(
        threadle_home / "settings.json", {"mcpPublishAllowlist": entries, **more}
    )


@pytest.fixture
def statuses(threadle_home):
    def statuses():
        with Journal(threadle_home) as journal:
            return [job.status for job in journal.recent_jobs()]

    return statuses


@pytest.fixture
def save(threadle_app):
    return lambda flow: create_graph(threadle_app, graph_from(flow.document))["id"]


def greeter():
    params = [
        {"name": "who", "type": "text", "default": "you", "description": "Whom to greet."},
        {"name": "n", "type": "int", "default": "1"},
        {"name": "loud", "type": "bool", "default": "false"},
        {"name": "more", "type": "json", "default": "null"},
    ]
    flow = Flow(name="Greeter", params=params).prompt("a", "Hello {{param:who}}")
    flow.prompt("b", "{{param:n}} {{param:loud}} {{param:more}}").add("d", "delay", "b", ms=200)
    return flow.output("one", "a").output("two", "d")


def test_publishing_calling_and_unpublishing(cli, statuses):
    caller = Caller(cli)
    assert caller.about["serverInfo"]["name"] == "threadle"
    assert list(caller.tools()) == ["list_sessions", "search_sessions"]

    path = greeter().save("greet.json")
    assert cli("mcp", "publish", "greet.json", "--json").json["tool"] == "wf_greet"
    tool = caller.tools()["wf_greet"]
    assert tool["title"] == "Greeter"
    fields = tool["inputSchema"]["properties"]
    assert [field.get("type") for field in fields.values()] == [
        "string",
        "integer",
        "boolean",
        None,
    ]

    first = caller.begin("wf_greet", who="007", n=2, loud=True, more={"a": [1]})
    second = caller.begin("wf_greet")
    assert caller.text(first) == f'Hello 007{SEPARATOR}2 true {{"a":[1]}}'
    assert caller.text(second) == f"Hello you{SEPARATOR}1 false null"
    assert statuses() == ["done", "done"]

    caller.notifications.clear()
    assert caller.call("wf_greet", who="\u2028é").startswith("Hello \u2028é")
    progress = [each["progress"] for each in caller.notifications]
    assert progress == sorted(set(progress))
    assert any(each["total"] == 5 and "running" in each["message"] for each in caller.notifications)

    assert 'the argument "n" is not an int' in caller.error("wf_greet", n="many")
    assert 'did you mean "who"' in caller.error("wf_greet", whoo="x")

    # The calling agent may be able to edit the file, but not to have that run.
    greeter().add("run", "command", argv=["touch", "made"]).save(path)
    assert "threadle mcp publish" in caller.error("wf_greet")
    assert not Path("made").exists()

    assert cli("mcp", "unpublish", "greet.json").code == 0
    assert 'no tool "wf_greet"' in caller.error("wf_greet")
    caller.process.stdin.close()
    assert (caller.process.stdout.read(), caller.process.wait(60)) == ("", 0)


def test_what_is_refused(cli, allow, save, statuses, threadle_app, project):
    gated = Flow().prompt("a", "x").add("gate", "approval", "a")
    failing = Flow().prompt("a", "x").add("t", "tripwire", "a", mode="content", action="abort")
    failing.node("t")["data"]["minChars"] = 5
    gate, fails, part = save(gated), save(failing), save(Flow(kind="subgraph").prompt("a", "x"))
    imported = import_graph(threadle_app, greeter().document, directory=str(project)).id
    for name, said in [(gate, "gate"), (part, "sub-workflow"), (imported, "--accept-imported")]:
        refused = cli("mcp", "publish", name)
        assert (refused.code, said in refused.err) == (1, True), refused.err

    allow(None, mcpSessions="none")
    caller = Caller(cli)
    assert set(caller.tools()) == {f"wf_{name}" for name in (gate, fails, imported)}
    assert "interactive gate" in caller.error(f"wf_{gate}")
    assert "has not confirmed" in caller.error(f"wf_{imported}")
    assert "sub-workflow" in caller.error(f"wf_{part}")
    assert "no tool" in caller.error("search_sessions", query="x")
    assert statuses() == []
    assert " failed: " in caller.error(f"wf_{fails}")

    allow([])
    assert cli("mcp", "publish", imported, "--accept-imported").code == 0
    assert caller.call(f"wf_{imported}").startswith("Hello you")


def test_a_called_workflow_cannot_call_another(cli, allow, save, puppet, run):
    shows = save(calling("env"))
    # Like Codex, `env -u` hides the variables from the inner server.
    hiding = ["-u", "THREADLE_MCP_DEPTH", "-u", "THREADLE_MCP_STACK", sys.executable]
    script = ["-c", 'env "$@"; exit', "sh", *hiding, *SERVE["args"]]
    entries = {"puppet": puppet.entry(), "inner": {"command": "sh", "args": script}}
    write(puppet.own_file, {"mcpServers": entries})
    nests = save(calling("wf_hello-wire", "inner"))
    allow([shows, nests, "hello-wire"])
    caller = Caller(cli)
    nested, seen = caller.begin(f"wf_{nests}"), json.loads(caller.call(f"wf_{shows}"))
    assert (seen["THREADLE_MCP_DEPTH"], seen["THREADLE_MCP_STACK"]) == ("1", shows)
    assert "may not call others" in caller.text(nested, failed=True)
    # From a run that no MCP call began, and through the SDK's client, it works.
    assert run(nests).outputs["out"].startswith("Hello!")


def test_the_stack_is_honoured_and_every_call_has_a_ceiling(cli, allow, save, threadle_home):
    plain, own = (save(Flow().prompt("a", "x").settings(spendTripwireUsd=n)) for n in (None, 20))
    allow(["hello-wire", plain, own])
    caller = Caller(cli, env={**os.environ, "THREADLE_MCP_STACK": "a, hello-wire"})
    assert "already running" in caller.error("wf_hello-wire")
    caller.call(f"wf_{plain}")
    allow([plain, own], mcpMaxSpend=1)
    caller.call(f"wf_{plain}")
    caller.call(f"wf_{own}")
    with Journal(threadle_home) as journal:
        assert [job.data["ceiling"] for job in journal.recent_jobs()] == [20, 1, 5]


@pytest.mark.parametrize("ending", ["hanging up", "signal"])
def test_a_cancel_and_the_clients_end_stop_the_job(cli, allow, save, puppet, statuses, ending):
    allow([hangs := save(calling("hang")), "hello-wire"])
    caller = Caller(cli)

    if ending == "hanging up":
        number = caller.begin(f"wf_{hangs}")
        wait_for(lambda: len(puppet.living) == 2)
        caller.send(method="notifications/cancelled", params={"requestId": number})
        wait_for(lambda: statuses() == ["cancelled"])
        assert puppet.living == []

    caller.begin(f"wf_{hangs}")
    wait_for(lambda: len(puppet.living) == 2)
    if ending == "signal":
        caller.process.terminate()
    else:
        caller.process.stdout.close()
        caller.process.stdin.close()
    assert caller.process.wait(60) == (-signal.SIGTERM if ending == "signal" else 0)
    assert (set(statuses()), puppet.living) == ({"cancelled"}, [])
    assert "Traceback" not in caller.process.stderr.read()


def test_an_agent_sees_only_this_projects_sessions(cli, allow, project):
    places = {"here": project, "below": project / "src", "beside": Path(f"{project}-2")}
    places |= {f"far{n}": Path.home() / "private" for n in range(3)}
    for n, (name, place) in enumerate(places.items()):
        record = {"type": "user", "sessionId": name, "uuid": name, "cwd": str(place)}
        record["timestamp"] = f"2026-01-0{n + 1}T10:00:00.000Z"
        record["message"] = {"role": "user", "content": f"marmalade in {name}"}
        write(f"~/.claude/projects/-p/{name}.jsonl", json.dumps(record) + "\n")

    def seen(caller):
        listed = json.loads(caller.call("list_sessions", limit=2))
        found = json.loads(caller.call("search_sessions", query="marmalade"))
        return [row["id"] for row in listed], {row["sessionId"] for row in found}

    caller = Caller(cli)
    assert seen(caller) == (["below", "here"], {"here", "below"})
    assert "limit" in caller.error("search_sessions", query="x", limit=0)
    from_home = Caller(cli, env={**os.environ, "THREADLE_MCP_PROJECT_DIR": str(Path.home())})
    assert seen(from_home) == ([], set())
    allow([], mcpSessions="all")
    assert seen(caller) == (["far2", "far1"], set(places))


def claude_calling(claude, name, arguments):
    tool, servers = f"mcp__threadle__{name}", json.dumps({"mcpServers": {"threadle": SERVE}})
    argv = ["claude", "-p", f"[[tool:{tool} {json.dumps(arguments)}]]", "--model", claude.model]
    return [*argv, "--mcp-config", servers, "--allowedTools", tool]


def test_claude_code_calls_a_published_workflow(cli, real_cli, mock_model):
    claude = real_cli("claude-code")
    assert cli("mcp", "publish", greeter().save("greet.json")).code == 0
    argv = claude_calling(claude, "wf_greet", {"who": "Claude", "n": 3})
    done = subprocess.run(
        argv, cwd=claude.project, input="", capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    results = [text for request in mock_model.requests for text in request.tool_results]
    assert any(f"Hello Claude{SEPARATOR}3 false null" in text for text in results), done.stdout
    [job] = cli("jobs", "--json").json
    assert (job["status"], job["directory"]) == ("done", str(claude.project))


def test_ending_claude_code_stops_the_job(cli, real_cli, puppet, statuses):
    claude = real_cli("claude-code")
    assert cli("mcp", "publish", calling("hang").save("hang.json")).code == 0
    argv = claude_calling(claude, "wf_hang", {})
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen(argv, cwd=claude.project, **quiet) as agent:
        try:
            wait_for(lambda: len(puppet.living) == 2)
        finally:
            agent.terminate()
    wait_for(lambda: not puppet.living)
    # It may kill its servers before they have written the job's end.
    wait_for(lambda: statuses()[0] in ("cancelled", "interrupted"))
