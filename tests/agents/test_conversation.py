"""Who is asked when an agent needs something, and how a message reaches it."""

import pytest
import trio

import threadle
from threadle import Answer, Permission, Question, Spent, StepError, Usage
from threadle.actions.frontend import Frontend
from threadle.actions.local_jobs_client import LocalJobsClient
from threadle.agents.conversation import PATIENCE_S
from threadle.agents.user import NOBODY_ANSWERS, current_user
from threadle.errors import Conflict, UsageError
from threadle.sdk.calls import agent_calls

PUSH = Permission("1", "shell", "git push")


@pytest.fixture
def one_agent(flow):
    return flow.prompt("p", "go").agent("a", "p", access="edit").output("out", "a")


@pytest.fixture
def asking(scripted):
    """The agent makes these requests in turn. Returns the list of what it is told."""

    def make(*requests):
        async def script(request, emit):
            for number, asked in enumerate(requests):
                told.append(await current_user().decide(asked._replace(id=str(number))))
            return "done"

        told, scripted.script = [], script
        return told

    return make


def answering(*answers):
    async def gatekeeper(gate):
        gatekeeper.gates.append(gate)
        return answers[len(gatekeeper.gates) - 1] or await trio.sleep_forever()

    gatekeeper.gates = []
    return gatekeeper


def test_once_for_the_job_and_denied_with_a_reason(one_agent, run, asking):
    told = asking(PUSH, PUSH, PUSH, PUSH._replace(detail="git push -f"))
    user = answering(Answer(True), Answer(True, for_job=True), Answer(False, "never by force"))
    assert run(one_agent, ask=True, on_gate=user).status == "done"
    assert [decision.allowed for decision in told] == [True, True, True, False]
    assert [gate.text for gate in user.gates] == ["shell: git push"] * 2 + ["shell: git push -f"]
    assert (told[-1].text.endswith("never by force"), told[-1].by_user) == (True, True)


def test_a_grant_answers_the_other_gates_and_outlasts_a_resume(flow, run, threadle_app, scripted):
    async def gatekeeper(gate):
        gates.append(gate)
        return Answer(True, for_job=True) if len(gates) == 2 else await trio.sleep_forever()

    async def script(request, emit):
        if request.step == "c" and len(scripted.requests) == 3:
            raise StepError("down", retry=False)
        return str((await current_user().decide(PUSH)).allowed)

    gates, scripted.script = [], script
    flow.prompt("p", "go").agent("a", "p", access="edit").agent("b", "p", access="edit")
    flow.agent("c", "a", "b", access="edit").output("out", "c").settings(ply=2)
    job = run(flow, ask=True, on_gate=gatekeeper).job_id
    assert threadle.resume(job, app=threadle_app, ask=False).outputs == {"out": "True"}
    assert len(gates) == 2


@pytest.mark.parametrize(("typed", "answer"), [("2", "Blue"), ("red", "Red"), ("Teal", "Teal")])
def test_a_question_takes_a_choice_or_any_text(one_agent, run, asking, typed, answer):
    told = asking(Question("1", "Which?", ["Red", "Blue"]))
    run(one_agent, ask=True, on_gate=answering(Answer(True, typed)))
    assert [decision.text for decision in told] == [answer]


@pytest.mark.parametrize(
    ("access", "is_watched", "options", "is_asked"),
    [
        ("edit", False, {}, False),
        ("edit", True, {}, True),
        ("edit", True, {"approve_all": True}, False),
        ("edit", False, {"approve_all": True, "ask": True}, True),
        ("read", True, {"ask": True}, False),
    ],
)
def test_who_is_asked(
    flow, run, asking, scripted, monkeypatch, access, is_watched, options, is_asked
):
    monkeypatch.setattr(Frontend, "is_watched", lambda self: is_watched)
    told, user = asking(PUSH), answering(Answer(True))
    run(flow.prompt("p", "go").agent("a", "p", access=access), on_gate=user, **options)
    assert (told[0].allowed, bool(user.gates), scripted.requests[0].may_ask) == (is_asked,) * 3


def test_after_one_unanswered_request_the_rest_are_denied_at_once(
    one_agent, timed_run, asking, monkeypatch, heard
):
    monkeypatch.setattr(Frontend, "is_watched", lambda self: True)
    monkeypatch.setattr("threadle.agents.conversation.PATIENCE_S", PATIENCE_S / 60)
    told, user = asking(PUSH, PUSH), answering(None)
    assert timed_run(one_agent, on_gate=user, on_event=heard).status == "done"
    assert (told, len(user.gates)) == ([(False, NOBODY_ANSWERS, False)] * 2, 1)
    assert any("later ones are denied" in line for line in heard.lines)


def test_with_ask_a_request_outwaits_the_time_limit(flow, timed_run, asking, monkeypatch):
    async def slowly(gate):
        await trio.sleep(3)
        return Answer(True)

    monkeypatch.setattr("threadle.agents.conversation.PATIENCE_S", 0)
    told = asking(PUSH)
    flow.prompt("p", "go").agent("a", "p", access="edit", timeoutMs=2000)
    assert (timed_run(flow, ask=True, on_gate=slowly).status, told[0].allowed) == ("done", True)


def test_a_run_that_fails_elsewhere_leaves_the_request_for_a_resume(
    flow, run, scripted, threadle_app
):
    async def script(request, emit):
        if request.step == "a":
            return str((await current_user().decide(PUSH)).allowed)
        while not user.gates:
            await trio.sleep(0.01)
        if len(scripted.requests) == 2:
            raise StepError("down", retry=False)
        return "up"

    scripted.script, user = script, answering(None, Answer(True))
    flow.prompt("p", "go").agent("a", "p", access="edit").agent("b", "p").output("out", "a")
    first = run(flow.settings(ply=2), ask=True, on_gate=user)
    assert (first.status, LocalJobsClient(threadle_app).job(first.job_id)["gates"]) == (
        "failed",
        [],
    )
    assert threadle.resume(first.job_id, app=threadle_app, on_gate=user).outputs == {"out": "True"}
    before, after = (call for call in agent_calls(threadle_app, first.job_id) if call.step == "a")
    assert after.continued == before.session


@pytest.fixture
def steer(threadle_app):
    async def steer(request, text, step=None):
        client = LocalJobsClient(threadle_app)
        return await trio.to_thread.run_sync(client.steer, request.job_id, step, text)

    return steer


def test_a_provider_that_listens_gets_the_message_in_the_same_call(
    one_agent, run, scripted, steer, heard, threadle_app
):
    async def script(request, emit):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(steer, request, "use tabs")
            emit(message := await current_user().next_message())
        return message.text

    scripted.script = script
    result = run(one_agent, on_event=heard)
    assert (result.outputs, result.spend.calls) == ({"out": "use tabs"}, 1)
    assert heard.lines.count("✉ to a: use tabs") == 1
    assert agent_calls(threadle_app, result.job_id)[0].messages == ["use tabs"]


@pytest.mark.parametrize("ends_by_itself", [False, True])
def test_any_other_continues_its_session_with_the_message(
    one_agent, run, scripted, steer, cli, replay, heard, ends_by_itself
):
    async def script(request, emit):
        if request.session:
            return "with tabs"
        if not ends_by_itself:
            emit(Spent((Usage("scripted", usd=0.01),)))
        await steer(request, "use tabs")
        return "with spaces" if ends_by_itself else await trio.sleep_forever()

    scripted.script = script
    result = run(one_agent)
    assert (result.outputs, result.spend.usd) == ({"out": "with tabs"}, 0.02)
    again = scripted.requests[1]
    assert (again.session, again.prompt[:2], again.prompt[-8:]) == ("session-1", "go", "use tabs")
    cli("record", result.job_id, "tape")
    assert replay(one_agent.document, "tape", on_event=heard).outputs == result.outputs
    assert any("✉ use tabs" in line for line in heard.lines)


def test_a_retry_keeps_the_message(one_agent, run, scripted, steer):
    async def script(request, emit):
        if len(scripted.requests) > 1:
            return request.prompt
        await steer(request, "use tabs")
        raise StepError("down")

    scripted.script = script
    one_agent.node("a")["retry"] = 1
    assert run(one_agent).outputs["out"].endswith("use tabs")


def test_a_message_needs_text_and_one_agent_at_work(flow, run, scripted, steer, threadle_app):
    async def script(request, emit):
        while request.step == "a" and len(scripted.requests) < 2:
            await trio.sleep(0.01)
        for text, step, error in cases if request.step == "a" else ():
            with pytest.raises(error[0], match=error[1]):
                await steer(request, text, step)
        if request.step == "a":
            checked.set()
        await checked.wait()
        return "done"

    cases = [
        (" ", "a", (UsageError, "empty")),
        ("x" * 100_001, "a", (UsageError, "100,000")),
        ("hi", None, (UsageError, 'Name one: "a", "b"')),
        ("hi", "c", (Conflict, 'only at "a", "b"')),
    ]
    scripted.script, checked = script, trio.Event()
    result = run(flow.prompt("p", "go").agent("a", "p").agent("b", "p").settings(ply=2))
    assert (result.status, checked.is_set()) == ("done", True)
    with pytest.raises(Conflict, match=r"\(done\) has no agent at work"):
        LocalJobsClient(threadle_app).steer(result.job_id, None, "hi")
