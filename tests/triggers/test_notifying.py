import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import trio

import threadle
from tests.graphs import wait_for
from threadle_triggers import notifying


@pytest.fixture
def notify(threadle_app):
    def notify(*notifiers):
        with threadle_app.settings.editing() as values:
            values["notify"] = list(notifiers)

    return notify


@pytest.fixture
def receiver(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            http.got.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(500 if "broken" in self.path else 204)
            self.end_headers()

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        http.got, http.url = [], f"http://127.0.0.1:{http.server_port}"
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        yield http
        http.shutdown()


def test_outputs_go_only_where_they_are_asked_for(notify, inbox, receiver, run, flow):
    notify({"command": inbox.command}, {"url": receiver.url, "outputs": True})
    flow.document["name"] = "<!everyone>"
    result = run(flow.prompt("p", "private").agent("a", "p").output("out", "a"))
    ((plain,), (full,)) = inbox.news, receiver.got
    assert full == plain | {"outputs": {"out": "<private>"}}
    assert "private" not in json.dumps(plain | {"directory": ""})
    assert plain["text"] == f"threadle: &lt;!everyone&gt; is done ({result.job_id})"
    assert (plain["status"], plain["spend"]["usd"]) == ("done", 0.01)


def test_a_chat_gets_one_short_line_with_no_mention_or_markup(
    notify, receiver, run, flow, scripted
):
    def fail(request, emit):
        raise threadle.StepError("AGENT @everyone")

    notify({"url": receiver.url})
    scripted.script = fail
    flow.document["name"] = "@here <@1>\n# [a](https://b.example) _c_ a_b" + "*😀" * 3000
    job = run(flow.prompt("p", "go").agent("a", "p")).job_id
    (news,) = receiver.got
    shown = "threadle: @\u200bhere \\<@\u200b1\\> # \\[a\\](https:\u200b//b.example) \\_c\\_ a_b\\*"
    assert news["content"].startswith(shown)
    assert news["content"].endswith(f"has failed ({job})")
    assert len(news["content"].encode("utf-16-le")) <= 2 * 2000
    assert news["text"].startswith("threadle: @\u200bhere &lt;@\u200b1&gt; # ")
    assert (news["allowed_mentions"], news["mrkdwn"]) == ({"parse": []}, False)
    assert "AGENT" not in news["text"] + news["content"]


def test_only_the_chosen_occasions_and_no_rehearsal(notify, inbox, run, flow, scripted):
    def fail(request, emit):
        raise threadle.StepError("out of luck")

    notify({"command": inbox.command, "on": ["failed"]})
    run(flow.prompt("p", "go").agent("a", "p"))
    scripted.script = fail
    run(flow)
    assert inbox.statuses == ["failed"]
    assert "out of luck" in inbox.news[0]["error"]
    notify({"command": inbox.command})
    assert run(flow, dry_run=True).status == "done"
    assert inbox.statuses == ["failed"]


def test_a_bad_notifier_costs_a_warning(notify, inbox, receiver, run, heard, monkeypatch):
    monkeypatch.setattr(notifying, "LIMIT_S", 3)
    notify(
        {"command": ["sleep", "600"]},
        {"command": ["false"]},
        {"command": ["no-such-program"]},
        {"url": f"{receiver.url}/broken/hush"},
        {"command": inbox.command},
    )
    assert run("hello-wire", on_event=heard).status == "done"
    assert inbox.statuses == ["done"]
    for why in ("sleep did not answer", "exited 1", "cannot start no-such", "answered 500"):
        assert why in heard.lines[-1]
    assert "hush" not in heard.lines[-1]


async def test_a_listener_that_hangs_is_given_up(autojump_clock, threadle_home, heard):
    class Plugin:
        @threadle.hookimpl
        def threadle_job_listeners(self):
            return [threadle.JobListener("stuck", lambda app, news: trio.sleep_forever())]

    app = threadle.App(threadle_home, threadle.Registry({"stuck": Plugin()}))
    result = await threadle.run_async("hello-wire", app=app, on_event=heard)
    assert result.status == "done"
    assert "had not heard of the job's end" in heard.lines[-1]


def test_a_run_that_a_notifier_starts_notifies_nobody(notify, inbox, cli):
    again = [sys.executable, "-m", "threadle", "run", "hello-wire"]
    notify({"command": again}, {"command": inbox.command})
    assert cli("run", "hello-wire").code == 0
    assert inbox.statuses == ["done"]


def test_each_change_is_told_once_even_across_a_restart(notify, inbox, serve, flow):
    notify({"command": inbox.command})
    flow.prompt("p", "draft").add("left", "approval", "p").add("right", "approval", "p")
    flow.add("both", "knot", "left", "right", strategy="concat").add("last", "approval", "both")
    first = serve()
    job = first.start(flow)
    wait_for(lambda: inbox.news)
    first.stop()
    second = serve()
    for _ in range(2):
        second.answer(job)
    wait_for(lambda: inbox.news[1:])
    second.answer(job)
    second.outputs(job)
    second.stop()
    assert inbox.statuses == ["waiting", "waiting", "done"]
