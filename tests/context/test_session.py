import pytest
import trio

import threadle
from tests.context.support import ref, said
from threadle import Refused

pytestmark = pytest.mark.slow


def calls(scripted):
    return [(each.prompt, each.session, each.fork) for each in scripted.requests]


@pytest.mark.parametrize("mode", ["continue", "fork"])
def test_text_goes_to_the_session_in_its_own_project(run, flow, scripted, store, elsewhere, mode):
    flow.prompt("p", "Go on").add("s", "session", "p", ref=ref(), mode=mode).output("out", "s")
    flow.node("s")["data"]["snapshot"] = {"projectDir": "/", "agent": "tester"}
    assert run(flow).outputs == {"out": "<Go on>"}
    [request] = scripted.requests
    assert (request.session, request.fork) == ("old", mode == "fork")
    assert (request.directory, request.agent) == (str(elsewhere), "tester")
    assert len(store.messages["old"]) == (2 if mode == "fork" else 4)


def test_with_no_text_it_gives_its_session_and_an_output_its_last_reply(run, flow, scripted):
    flow.add("s", "session", ref=ref()).add("sub", "subagent-run", "s", ref=ref("child"))
    flow.output("out", "s").output("sub-out", "sub")
    scripted.store.directories["child"] = "/"
    scripted.store.messages["child"] = [said("assistant", "Found it"), said("user", "thanks")]
    result = run(flow)
    assert result.outputs == {"out": "Added a lock", "sub-out": "Found it"}
    assert result.nodes["s"].value == threadle.Value(
        session=threadle.Session("scripted", "old", 42)
    )
    assert not scripted.requests


@pytest.mark.parametrize("mode", ["continue", "fork"])
def test_an_agent_works_in_the_first_session_that_it_feeds(run, flow, scripted, elsewhere, mode):
    scripted.store.directories["other"] = "/"
    scripted.store.messages["other"] = [said("assistant", "Untouched")]
    flow.prompt("p", "Test it").agent("a", "p")
    flow.add("z", "session", "a", ref=ref(), mode=mode).output("first", "z")
    flow.add("b", "session", "a", ref=ref("other"), mode=mode).output("second", "b")
    assert run(flow).outputs == {"first": "<Test it>", "second": "Untouched"}
    assert calls(scripted) == [("Test it", "old", mode == "fork")]
    assert scripted.requests[0].directory == str(elsewhere)


@pytest.mark.parametrize(
    ("items", "mode", "expected"),
    [
        ("serial", "continue", [("old", False), ("old", False)]),
        ("serial", "fork", [("old", True), ("session-1", False)]),
        ("parallel", "continue", [(None, False), (None, False)]),
        ("parallel", "fork", [("old", True), ("old", True)]),
    ],
)
def test_items_and_a_linked_session(run, flow, scripted, elsewhere, items, mode, expected):
    flow.prompt("p", "x\ny").add("i", "iterator", "p", splitMode="lines", mode=items).agent(
        "a", "i"
    )
    assert run(flow.add("s", "session", "a", ref=ref(), mode=mode)).status == "done"
    assert [call[1:] for call in calls(scripted)] == expected
    assert all(each.directory == str(elsewhere) for each in scripted.requests if each.session)


def test_refusals(run, flow, scripted):
    flow.prompt("p", "x").add("empty", "session", ref=ref(""))
    flow.add("gone", "session", ref=ref("nope")).add("odd", "session", ref=ref("x", "scriptd"))
    flow.add("fork", "session", "p", ref=ref(), mode="fork")
    flow.agent("a", "p", provider="codex").add("theirs", "session", "a", ref=ref())
    scripted.can_fork = False
    with pytest.raises(Refused) as refusal:
        run(flow)
    for words in (
        '"empty": it names no session. Choose one for the node',
        '"gone": scripted has no session "nope"',
        'did you mean "scripted"',
        '"fork": scripted cannot fork a session',
        '"a": it is a codex agent, so it cannot work in a session of scripted',
    ):
        assert words in str(refusal.value)


def test_the_flag_fills_only_empty_nodes_and_provider_moves_no_session(run, flow, scripted, heard):
    scripted.store.directories["mine"] = "/"
    scripted.store.messages["mine"] = [said("assistant", "Mine")]
    flow.add("own", "session", ref=ref("mine")).output("kept", "own")
    run(flow, session="scripted:old", on_event=heard)
    assert "⚠ --session has no effect: no node of this graph takes it" in heard.lines
    flow.prompt("p", "x").add("s", "session", "p", ref=ref("", "codex"))
    result = run(flow, session="scripted:old", provider="codex", model="gpt", on_event=heard)
    assert result.outputs == {"kept": "Mine"}
    assert [(each.session, each.model) for each in scripted.requests] == [("old", None)]
    assert any("stays with scripted despite the run's provider" in line for line in heard.lines)


def test_a_project_that_is_gone_is_named(run, flow, scripted, elsewhere):
    elsewhere.rmdir()
    result = run(flow.prompt("p", "x").add("s", "session", "p", ref=ref()))
    assert f"belongs to {elsewhere}, which is gone" in result.error
    assert not scripted.requests


def test_two_nodes_take_turns_in_a_session(run, flow, scripted):
    inside = []

    async def script(request, emit):
        inside.append(request)
        await trio.sleep(0.1)
        return str(len([*inside, inside.remove(request)]) - 1)

    scripted.script = script
    flow.prompt("p", "x")
    for name in "ab":
        flow.add(name, "session", "p", ref=ref()).output(f"{name}-out", name)
    assert run(flow).outputs == {"a-out": "1", "b-out": "1"}


def test_it_waits_while_the_user_is_busy_in_it(run, flow, scripted, store):
    store.busy.add("old")
    flow.prompt("p", "x").add("s", "session", "p", ref=ref())
    result = run(flow, max_wait_s=0.1)
    assert "scripted itself is at work in session scripted:old" in result.error
    assert not scripted.requests

    def go_idle(event):
        if isinstance(event, threadle.NodeState) and event.status == "waiting":
            store.busy.clear()

    assert run(flow, on_event=go_idle).status == "done"
    assert not store.busy


def test_a_fork_that_was_cut_short_is_continued_not_forked_again(run, flow, scripted):
    def script(request, emit):
        if len(scripted.requests) == 1:
            emit(threadle.ToolCalled("Edit", "a.py"))
            raise threadle.UsageLimit("wait", resets_at=0)
        return "done"

    scripted.script = script
    run(flow.prompt("p", "x").add("s", "session", "p", ref=ref(), mode="fork"))
    assert [call[1:] for call in calls(scripted)] == [("old", True), ("session-1", False)]


def test_reuse_never_stands_in_for_a_message_but_may_for_a_fork(run, flow, scripted):
    flow.prompt("p", "x").add("s", "session", "p", ref=ref(), mode="fork")
    assert [run(flow, reuse=True).nodes["s"].reused for _ in range(2)] == [False, True]
    flow.node("s")["data"]["mode"] = "continue"
    assert [run(flow, reuse=True).nodes["s"].reused for _ in range(2)] == [False, False]


class TestWaitIdle:
    @pytest.fixture
    def waiting(self, flow, store):
        store.busy.add("old")
        flow.add("s", "session", ref=ref()).add("w", "wait-idle", "s", timeoutMs=1000)
        return flow.output("out", "w")

    def test_it_goes_on_once_the_session_is_idle(self, run, waiting, store):
        def finish(event):
            if "to go idle" in getattr(event, "line", ""):
                store.messages["old"].append(said("assistant", "Finished"))
                store.busy.clear()

        assert run(waiting, on_event=finish).outputs == {"out": "Finished"}

    @pytest.mark.parametrize(
        ("action", "status", "outputs"),
        [
            ("park", "done", {"out": "(session scripted:old still busy after timeout)"}),
            ("skip", "done", {}),
            ("abort", "failed", {}),
        ],
    )
    def test_timeout(self, run, waiting, action, status, outputs):
        waiting.node("w")["data"]["onTimeout"] = action
        result = run(waiting, approve_all=True)
        assert (result.status, result.outputs) == (status, outputs)
        assert status == "done" or "wait for idle timed out" in result.error

    def test_a_skip_stops_a_step_that_has_another_wire(self, run, waiting, project):
        waiting.node("w")["data"]["onTimeout"] = "skip"
        waiting.prompt("title", "x").add("post", "command", "title", "w", argv=["touch", "posted"])
        assert (run(waiting).status, (project / "posted").exists()) == ("done", False)

    def test_it_needs_a_session(self, run, flow):
        with pytest.raises(Refused, match="wait for idle needs an inbound session"):
            run(flow.prompt("p", "x").add("w", "wait-idle", "p"))
