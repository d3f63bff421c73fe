import asyncio
import functools
import signal
import threading

import pytest
import trio

import threadle
from threadle.store.journal.jobs import Journal


@pytest.fixture
def asking(flow):
    return flow.prompt("p", "{{param:q}}").agent("a", "p").output("out", "a")


@pytest.fixture
def arguments(threadle_app):
    return {"app": threadle_app, "params": {"q": "hi"}}


@pytest.fixture
def called(scripted):
    """The agent sets this, and never answers."""
    called = threading.Event()

    async def script(request, emit):
        called.set()
        await trio.sleep_forever()

    scripted.script = script
    return called


def assert_stopped(home):
    with Journal(home) as journal:
        (job,) = journal.recent_jobs()
        last = journal.events(job, kind="node")[-1].data
    assert (job.status, last["node"], last["status"]) == ("cancelled", "a", "idle")


def test_a_target_is_a_document_a_path_or_a_name(asking, arguments):
    for target in (asking.document, asking.save(), "flow.json"):
        result = threadle.run(target, **arguments)
        assert (result.status, result.outputs, result.spend.usd) == ("done", {"out": "<hi>"}, 0.01)
    assert threadle.run(result.graph_id, **arguments).graph_id == result.graph_id


def test_it_needs_no_app_and_prints_nothing(asking, capsys):
    result = threadle.run(asking.document, params={"q": "hi"}, dry_run=True)
    assert result.rehearsal
    assert "[dry run]" in result.outputs["out"]
    assert capsys.readouterr() == ("", "")


def test_params_that_are_not_text_become_json(run, asking, scripted):
    for value in (3, True, {"a": ["é"]}):
        run(asking, params={"q": value})
    assert scripted.prompts == ["3", "true", '{"a": ["é"]}']


def test_a_failed_run_raises_with_its_result(asking, arguments, scripted):
    scripted.script = lambda request, emit: ""
    with pytest.raises(threadle.RunFailed, match="no answer") as failure:
        threadle.run(asking.document, **arguments)
    assert (failure.value.result.nodes["a"].status, failure.value.__context__) == ("error", None)
    assert threadle.run(asking.document, **arguments, check=False).status == "failed"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"aprove_all": True}, 'unknown argument "aprove_all" — did you mean "approve_all"'),
        ({"extra": {"dry": True}}, 'no run option "dry"'),
        ({"max_spend": "2"}, "max_spend: must be a number"),
        ({"max_spend": float("nan")}, "max_spend: must be a number"),
        ({"max_calls": -1}, "max_calls: must be at least 0"),
        ({"approve_all": "no"}, "approve_all: must be true or false"),
    ],
)
def test_a_wrong_argument_is_refused_before_any_work(run, asking, threadle_home, given, message):
    with pytest.raises(threadle.UsageError, match=message):
        run(asking, params={"q": "hi"}, **given)
    assert not threadle_home.exists()


def test_an_error_in_a_listener_stops_the_run(run, asking, scripted, threadle_home):
    async def script(request, emit):
        emit(threadle.Said("text", "working"))
        await trio.sleep_forever()

    def listen(event):
        if scripted.requests:
            raise LookupError("mine")

    scripted.script = script
    asking.node("a")["retry"] = 3
    with pytest.raises(LookupError, match="mine"):
        run(asking, params={"q": "hi"}, on_event=listen)
    assert len(scripted.requests) == 1
    assert_stopped(threadle_home)


async def test_under_trio_runs_go_side_by_side(asking, threadle_app):
    outputs = []

    async def one(question):
        result = await threadle.run_async(asking.document, app=threadle_app, params={"q": question})
        outputs.append(result.outputs["out"])

    async with trio.open_nursery() as nursery:
        for question in "abc":
            nursery.start_soon(one, question)
    assert sorted(outputs) == ["<a>", "<b>", "<c>"]


def test_under_asyncio_both_forms_work(asking, arguments):
    async def main():
        awaited = await threadle.run_async(asking.document, **arguments)
        with pytest.raises(threadle.Refused):
            await threadle.run_async("nothing", **arguments)
        return awaited.outputs, threadle.run(asking.document, **arguments).outputs

    assert asyncio.run(main()) == ({"out": "<hi>"},) * 2


async def test_cancelling_under_trio(asking, arguments, called, threadle_home):
    async with trio.open_nursery() as nursery:
        nursery.start_soon(functools.partial(threadle.run_async, asking.document, **arguments))
        assert await trio.to_thread.run_sync(called.wait, 30)
        nursery.cancel_scope.cancel()
    assert_stopped(threadle_home)


def test_cancelling_under_asyncio(asking, arguments, called, threadle_home):
    async def main():
        task = asyncio.create_task(threadle.run_async(asking.document, **arguments))
        assert await asyncio.to_thread(called.wait, 30)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert_stopped(threadle_home)

    asyncio.run(main())


def test_ctrl_c_in_a_script(asking, arguments, scripted, threadle_home):
    async def script(request, emit):
        signal.raise_signal(signal.SIGINT)
        await trio.sleep_forever()

    scripted.script = script
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threadle.run(asking.document, **arguments)
    finally:
        signal.signal(signal.SIGINT, before)
    assert_stopped(threadle_home)
