"""The commands that start the server, and those that ask it."""

import json
import os
import re
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.checkout import ROOT
from tests.graphs import wait_for
from threadle import UsageError
from threadle.cli.command import load_command
from threadle_web.address import server_url


def test_the_two_terminal_examples(server, cli, monkeypatch):
    monkeypatch.setenv("THREADLE_URL", server.url)
    first = cli("run", "detached-delay", "--detach").out.splitlines()
    assert re.fullmatch(r'≫ detached ".+" \([0-9a-f]{8}\)', first[0])
    slow = first[1].removeprefix("· job ")
    quick = cli("run", "knot-concat", "--detach", "--json").json["jobId"]
    attached = cli("attach", quick)
    assert (attached.code, attached.out.endswith("· done\n")) == (0, True)
    assert cli("logs", quick, "--follow") == attached
    rows = [line.split() for line in cli("jobs").out.splitlines()[1:]]
    assert [(row[0], row[-1]) for row in rows] == [("running", slow), ("done", quick)]
    assert cli("stop", slow).out == f"■ cancelled {slow}\n"
    header, row, *rest = cli("services").out.splitlines()
    assert header.split() == "ok stale pid uptime rss cpu jobs custom project".split()  # noqa: SIM905
    assert row.split()[:3] == ["yes", "no", str(server.process.pid)]
    assert ["claude-code", "no"] in [line.split()[:2] for line in rest]


def test_the_worked_example_on_a_real_cli(real_cli, serve, cli):
    project = real_cli("claude-code").project
    server = serve()
    task = "task=Add a regression test for the login race"
    flags = ("--param", task, "--approve-all", "--detach", "--port", server.port, "--json")
    job = cli("run", "plan-implement-review", *flags, cwd=project).json
    assert job["gates"] == []
    result = cli("--port", server.port, "attach", job["jobId"], "--json").json
    assert (result["status"], result["spend"]["calls"]) == ("done", 3)
    assert server(f"GET jobs/{job['jobId']}")["directory"] == str(project)


def test_commands_print_the_same_with_and_without_the_server(calls, server, cli, gated):
    job = server.start(gated)
    server.gate(job)
    for words in (
        *(["jobs", "--json"], ["status", "--json"], ["logs"], ["logs", job, "--json"]),
        *(["providers"], ["models"], ["graphs", "--json"], ["nodes"]),
        *(["agents", "--provider", "nobody"], ["stop", "job_é?"], ["approve", job, "other"]),
    ):
        assert cli(*words, "--port", server.port) == cli(*words), words


def test_detach_sends_the_callers_directory_files_and_flags(server, cli, flow, project):
    (there := project / "there").mkdir()
    (there / "ask.md").write_text("about {{param:topic}}")
    flow.add("p", "prompt", textFile="ask.md").agent("a", "p").add("gate", "approval", "a")
    flow.output("out", "gate").save(there / "flow.json")
    flags = ("--param", "topic=tides", "--dry-run", "--max-calls", 5, "--port", server.port)
    out = cli("run", "flow.json", "--detach", *flags, cwd=there).out
    job = re.search(r"job_\w+", out)[0]
    assert f'wait at node "gate" — answer with: threadle approve {job} --port {server.port}' in out
    assert "about tides" in server.gate(job)["text"]
    assert server(f"GET jobs/{job}")["directory"] == str(there)
    assert cli("approve", job, "--text", "mine", "--port", server.port).code == 0
    assert server.outputs(job) == {"out": "mine"}


def test_detach_refuses_what_a_foreground_run_refuses(calls, server, cli, flow):
    detach = ("--detach", "--port", server.port)
    assert cli("run", "hello-wire", "--param", "nope=1", *detach).code == 2
    assert cli("run", "hello-wire", "--ephemeral", *detach).code == 2
    file = flow.prompt("p", "x").agent("a", "p", access="full").save()
    refused = cli("run", file, "--json", *detach)
    assert (refused.code, refused.json) == (1, cli("run", file, "--json").json)
    assert "not yet confirmed" in refused.err
    assert server("GET jobs") == []
    ours, theirs = os.openpty()
    asking = cli.start("run", file, "--json", *detach, stdin=theirs, stderr=theirs)
    os.write(ours, b"y\n")
    server.when(json.loads(asking.communicate(timeout=60)[0])["jobId"], "done")
    assert b"Run it?" in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)


def test_a_taken_port_and_an_absent_server(server, cli, closed_port, monkeypatch, tmp_path):
    taken = cli("--port", server.port, "--no-open")
    assert (taken.code, f"port {server.port} is taken" in taken.err) == (1, True)
    for words in (["jobs"], ["health"], ["open"], ["run", "hello-wire", "--detach"]):
        ran = cli(*words, "--port", closed_port)
        assert ran.code == 1
        assert f"threadle server not reachable at http://127.0.0.1:{closed_port}" in ran.err
    assert [cli("jobs", "--port", bad).code for bad in ("x", "70000")] == [2, 2]
    monkeypatch.setenv("THREADLE_URL", server.url)
    assert cli("jobs", "--port", closed_port).out == "(no jobs)\n"
    monkeypatch.setenv("THREADLE_CONFIG_DIR", str(tmp_path))
    assert "does not know the token" in cli("jobs").err


@pytest.mark.parametrize("answer", ["page", "guess", "relayed"])
def test_another_listener_gets_no_token_and_no_browser(server, cli, monkeypatch, answer):
    heard = []

    class Other(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            heard.append(f"{self.path}\n{self.headers}")
            real = server.http.get(self.path).content
            body = {"page": b"<p>", "guess": b'{"proof": "00"}', "relayed": real}[answer]
            self.send_response(200)
            self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body)

    commands = (["jobs"], ["open", "--link"], ["run", "hello-wire", "--detach"])
    with ThreadingHTTPServer(("127.0.0.1", 0), Other) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        monkeypatch.setenv("THREADLE_URL", f"http://localhost:{other.server_port}")
        ran = [cli(*words) for words in commands]
        other.shutdown()
    assert [(each.code, each.out) for each in ran] == [(1, "")] * 3
    assert all("so nothing was sent to it" in each.err for each in ran)
    assert [request.partition("?")[0] for request in heard] == ["/api/proof"] * 3
    assert server.token not in "".join(heard)


def test_a_request_that_is_too_large_gets_the_servers_reason(server, cli, flow):
    file = flow.prompt("p", "x" * (21 << 20)).save()
    ran = cli("run", file, "--detach", "--port", server.port)
    assert (ran.code, "over 20 MiB" in ran.err) == (1, True), ran.err


def test_a_stray_word_is_a_usage_error(cli, closed_port):
    for name in ("serve", "status", "services"):
        ran = cli(name, "stray", "--port", closed_port)
        assert (ran.code, f"`threadle {name}` takes no argument" in ran.err) == (2, True)


def test_listing_a_servers_jobs_imports_no_engine(server):
    argv = [sys.executable, "-X", "importtime", "-m", "threadle", "jobs", f"--port={server.port}"]
    imports = subprocess.run(argv, capture_output=True, text=True, check=True).stderr
    assert "threadle_web.client" in imports
    assert not re.findall(r" (?:trio|httpcore|click|quart|threadle\.engine\.run)$", imports, re.M)


@pytest.mark.parametrize(
    "url",
    [
        *("http://example.invalid:1", "https://localhost:1", "http://localhost.example.invalid"),
        *("http://127.0.0.1:1@example.invalid", "http://localhost:x", "http://[", "localhost:1/a"),
    ],
)
def test_the_token_is_for_this_machine_only(url):
    with pytest.raises(UsageError, match="this machine only"):
        server_url(url, None)


def test_urls_as_people_write_them():
    for url in ("http://LOCALHOST:9/", "localhost:9", " http://127.0.0.1:9\n"):
        assert server_url(url, 5) == "http://127.0.0.1:9"
    assert server_url("", None) == "http://127.0.0.1:4570"


def test_no_proxy_sees_the_token(server, cli, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert cli("jobs", "--port", server.port, timeout=30).out == "(no jobs)\n"
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()


def test_the_browser_gets_a_private_file_with_a_one_time_code(serve, cli, monkeypatch, tmp_path):
    (browser := tmp_path / "browser").write_text('#!/bin/sh\necho "$@" >>opened\n')
    browser.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(browser))
    (opened := Path("opened")).touch()

    def followed(count):
        wait_for(lambda: len(opened.read_text().splitlines()) == count)
        page = Path(opened.read_text().split()[-1].removeprefix("file://"))
        assert page.stat().st_mode & 0o077 == 0
        assert server.token not in page.read_text() + opened.read_text()
        return re.search(r'href="(.+)#code=(.+)"', page.read_text()).groups()

    serve("daemon")
    server = serve("--dir", ".")
    url, code = followed(1)
    assert url == f"{server.url}/"
    key = server("POST session", {"code": code})["key"]
    assert server.token not in key
    assert "has been used" in server("POST session", {"code": code}, 401)["error"]
    out = cli("open", "run", "job_1", "--port", server.port).out
    url, other = followed(2)
    assert url == f"{server.url}/?view=runs&amp;job=job_1"
    signed_in = {"Authorization": f"Bearer {key}"}
    reply = server.http.get("/api/jobs", headers=signed_in)
    assert (reply.status_code, "set-cookie" in reply.headers) == (200, False)
    printed = out + server.stop()
    assert not any(secret in printed for secret in (server.token, code, other))
    assert serve().http.get("/api/jobs", headers=signed_in).status_code == 401


def test_open_prints_urls_with_no_server(cli, closed_port):
    graph = cli("run", "hello-wire", "--json").json["graphId"]
    name = cli("graphs", "--json").json[0]["name"]
    for words, path in {
        ("workflow", name): f"/graph/{graph}",
        ("session", "codex:a/b c"): "/blueprint/codex/a/b%20c",
        ("search", "a&b"): "/?view=search&q=a%26b",
    }.items():
        ran = cli("open", *words, "--print", "--port", closed_port)
        assert ran.out == f"http://127.0.0.1:{closed_port}{path}\n"
    assert 'did you mean "runs"' in cli("open", "runss", "--print").err


def test_open_knows_every_view_of_the_canvas(threadle_app, capsys):
    source = (ROOT / "plugins/threadle_web/canvas/src/shell/views.ts").read_text()
    views = re.findall(r'^  view\("(\w+)"', source, re.M)
    assert views
    for view in views:
        load_command(threadle_app, "open").execute_with([view, "--print"])
        assert capsys.readouterr().out.endswith(f"/?view={view}\n")


def test_a_foreground_run_imports_nothing_of_the_server():
    argv = [sys.executable, "-X", "importtime", "-m", "threadle", "run", "hello-wire"]
    imports = subprocess.run(argv, capture_output=True, text=True, check=True).stderr
    assert "trio" in imports
    assert not re.search(r"quart|httpx|hypercorn|watchfiles|threadle_web\.", imports)
