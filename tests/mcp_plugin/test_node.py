"""The node against a server that does what each test needs, also hang and die."""

import json

import pytest

import threadle
from tests.graphs import wait_for
from tests.mcp_plugin.support import KEY, all_stored, calling, write
from threadle import Refused
from threadle.errors import Unconfirmed


def test_arguments_follow_the_schema_and_params_stay_text(run, puppet):
    params = {"code": "007", "count": "{{param:n}}", "loud": " ", "other": "[1]"}
    result = run(calling("show", text="unused", params=params), params={"n": "007"})
    assert json.loads(result.outputs["out"]) == {"code": "007", "count": 7, "other": [1]}


@pytest.mark.parametrize(
    ("tool", "data", "gives"),
    [
        ("show", {"argPort": "code", "params": {"code": "x"}}, '{"code": "12"}'),
        ("show", {}, '{"input": 12}'),
        ("say", {}, "12"),
        ("picture", {}, '[{"type":"image","data":"AAAA","mimeType":"image/png"}]'),
    ],
)
def test_where_the_wire_goes_and_what_comes_back(run, puppet, tool, data, gives):
    assert run(calling(tool, text="12", **data)).outputs == {"out": gives}


def test_a_long_result_is_whole(run, puppet):
    assert run(calling("long")).outputs["out"] == "x" * (5 << 20)


def text(words):
    return {"type": "text", "text": words}


FILE = {"type": "resource", "resource": {"uri": "repo://a/b.py", "text": "x = 1\ny = 2"}}
BLOB = {"type": "resource", "resource": {"uri": "repo://a/b.bin", "blob": "AAAA"}}
LINK = {"type": "resource_link", "name": "b", "uri": "repo://a/b"}
SOUND = {"type": "audio", "data": "AAAA", "mimeType": "audio/wav"}


@pytest.mark.parametrize(
    ("content", "structured", "lines"),
    [
        ([text("downloaded"), FILE], None, ["downloaded", "x = 1", "y = 2"]),
        ([FILE], None, ["x = 1", "y = 2"]),
        ([BLOB, text("one"), LINK, SOUND], None, [BLOB, "one", LINK, SOUND]),
        ([BLOB, LINK], None, [[BLOB, LINK]]),
        ([text("two rows")], {"rows": [3, 4]}, ["two rows", {"rows": [3, 4]}]),
        ([SOUND], {"seconds": 3}, [[SOUND], {"seconds": 3}]),
        ([], {"rows": []}, [{"rows": []}]),
        ([text('{"a": "\\u00e9", "b": null}')], {"a": "é", "b": None}, [{"a": "é", "b": None}]),
        ([text("one"), text("2")], {"result": ["one", 2]}, ["one", "2"]),
    ],
)
def test_every_kind_of_content_arrives_once(run, puppet, content, structured, lines):
    result = {"content": content, **({"structuredContent": structured} if structured else {})}
    got = run(calling("mirror", params=result)).outputs["out"].splitlines()
    assert [json.loads(line) if line[0] in "[{" else line for line in got] == lines


def test_ordinary_words_of_a_config_are_not_masked_in_a_result(run, puppet):
    plain = {"PROJECT_KEY": "ACME", "DB_PASSWORD": "postgres", "KEY_FILE": "/etc/acme/key.pem"}
    puppet.install(AUTH_URL="https://id.example/login", **plain)
    words = f"https://id.example/login {' '.join(plain.values())}"
    assert run(calling("say", text=f"{words} {KEY}")).outputs["out"] == f"{words} ***"


def test_one_connection_serves_all_nodes_of_a_run(run, puppet, flow):
    for n in range(6):
        flow.add(f"t{n}", "mcp-tool", ref={"server": "puppet"}, tool="say", params={"text": f"{n}"})
        flow.output(f"o{n}", f"t{n}")
    assert run(flow).outputs == {f"o{n}": str(n) for n in range(6)}
    assert (puppet.starts, len(puppet.calls)) == (1, 6)


def test_a_call_holds_a_ply_slot(run, puppet, flow):
    flow.settings(ply=1)
    flow.add("slow", "mcp-tool", ref={"server": "puppet"}, tool="hang", timeoutMs=1500)
    flow.add("next", "mcp-tool", ref={"server": "puppet"}, tool="say", params={"text": "a"})
    flow.node("slow")["continueOnError"] = True
    # Sent beside the first, it would wait behind it in the same server for ever.
    assert run(flow.output("out", "next")).outputs == {"out": "a"}


@pytest.mark.parametrize("at_start", [True, False], ids=["at start", "in a call"])
@pytest.mark.parametrize(
    ("how", "said"),
    [
        ("hang", "within 1.5 s"),
        ("die", "exited with code 3"),
        ("junk", "something other than MCP to its stdout: Welcome to the puppet!"),
    ],
)
def test_a_bad_server_fails_its_node_clearly(run, puppet, threadle_home, how, said, at_start):
    puppet.install(how if at_start else "well")
    result = run(calling(how, timeoutMs=1500 if how == "hang" else 60_000))
    assert (result.status, result.nodes["tool"].status) == ("failed", "error")
    assert 'the MCP server "puppet" ' in result.error
    assert said in result.error
    assert result.error.endswith("The end of its stderr:\ncannot log in with ***")
    assert puppet.calls == ([] if at_start else [how])
    assert KEY.encode() not in all_stored(threadle_home)


@pytest.mark.parametrize(
    ("tool", "params", "said"),
    [
        ("fail", {}, "puppet/fail reported an error: no such\nrow for ***"),
        ("sya", {}, 'has no tool "sya"'),
        ("say", {}, "needs a value for text"),
        ("show", {"count": "many"}, '"count" takes a JSON integer, not "many"'),
    ],
)
def test_a_bad_call_says_why(run, puppet, tool, params, said):
    assert said in run(calling(tool, params=params)).error


def test_a_program_that_is_missing(run, puppet):
    write(puppet.own_file, {"mcpServers": {"puppet": {"command": "no-such-program"}}})
    assert "failed to start: cannot start no-such-program" in run(calling("say")).error


def test_only_a_retry_repeats_a_call_and_it_says_so(run, puppet, heard):
    result = run(calling("die-once", retry=1), on_event=heard)
    assert (result.status, puppet.starts, puppet.calls) == ("done", 2, ["die-once"] * 2)
    assert sum("is called again" in line for line in heard.lines) == 1


def test_a_resume_keeps_a_result_but_reuse_does_not(run, puppet, threadle_app):
    flow = calling("say", text="a").add("gate", "tripwire", "tool", mode="content", action="park")
    flow.node("gate")["data"]["minChars"] = 5
    path = flow.save()
    failed = run(path)
    assert failed.status == "failed"
    assert threadle.resume(failed.job_id, app=threadle_app, approve_all=True).status == "done"
    assert puppet.calls == ["say"]
    run(path, reuse=True, approve_all=True)
    assert puppet.calls == ["say", "say"]


def test_a_dry_run_starts_nothing_even_of_a_project(run, puppet):
    puppet.install(to=".mcp.json")
    assert run(calling("say", text="a"), dry_run=True).outputs == {"out": "a"}
    assert puppet.starts == 0


def test_the_server_gets_its_own_variables_and_no_secret_comes_back(
    run, puppet, project, threadle_home, monkeypatch
):
    monkeypatch.setenv("UNRELATED", "mine")
    monkeypatch.setenv("FROM_THE_SHELL", "a-second-secret")
    puppet.install(DB_PASSWORD="${FROM_THE_SHELL}", LEVEL="${NOT_SET:-debug}")
    seen = json.loads(run(calling("env")).outputs["out"])
    assert (seen["API_KEY"], seen["DB_PASSWORD"], seen["LEVEL"]) == ("***", "***", "debug")
    assert seen["cwd"] == str(project)
    assert "UNRELATED" not in seen
    stored = all_stored(threadle_home)
    assert KEY.encode() not in stored
    assert b"a-second-secret" not in stored


def test_a_projects_server_needs_a_word_for_each_definition(run, puppet, heard):
    puppet.install(to=".mcp.json")
    flow = calling("say", text="a")
    with pytest.raises(Unconfirmed, match="takes the place of your own") as refusal:
        run(flow)
    assert "puppet.py well" in str(refusal.value)
    assert KEY not in str(refusal.value)
    assert puppet.starts == 0
    assert run(flow, accept_imported=True).status == "done"
    assert run(flow, on_event=heard).status == "done"
    assert any("not yours in" in line for line in heard.lines)
    puppet.install(to=".mcp.json", PYTHONSTARTUP="other.py")
    with pytest.raises(Unconfirmed, match="is new or has changed"):
        run(flow)
    assert puppet.starts == 2


@pytest.mark.parametrize(
    ("server", "tool", "said"),
    [("", "say", "has no server"), ("puppet", "", "has no tool"), ("pupet", "x", '"puppet"\\?')],
)
def test_refusals(run, puppet, server, tool, said):
    with pytest.raises(Refused, match=said):
        run(calling(tool, server))


@pytest.mark.parametrize("ending", ["stop", "crash"])
def test_no_server_outlives_its_run(cli, puppet, ending):
    puppet.install("stubborn" if ending == "crash" else "well")
    runner = cli.start("run", calling("hang").save())
    wait_for(lambda: len(puppet.living) == 2)
    if ending == "stop":
        assert cli("stop", cli("jobs", "--json").json[0]["id"]).code == 0
    else:
        runner.kill()
        wait_for(lambda: not puppet.living)
    assert "Traceback" not in runner.communicate(timeout=60)[1]
    assert runner.returncode != 0
    assert puppet.living == []


def test_nor_its_time_limit(run, puppet):
    run(calling("say", text="so that the SDK is loaded"))
    assert "time limit" in run(calling("hang"), timeout_s=2).error
    assert (puppet.starts, puppet.living) == (2, [])


def test_the_templates(run, scripted):
    greeting = "Hello! This text went to an MCP server and back."
    assert run("hello-mcp").outputs == {"result": greeting}
    assert run("hello-mcp-params").outputs == {"result": "007\n007"}
    assert list(run("mcp-then-agent").outputs) == ["summary"]
    [request] = scripted.requests
    assert '{"words": 21, "mostFrequent": {"export": 3, ' in request.prompt
    assert request.access == "read"
