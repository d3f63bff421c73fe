"""Each contract suite fails a broken plugin, in the test that is about that fault."""

import itertools
import math
import socket
import subprocess
import threading

import pytest
import trio

import threadle
from threadle import NoConfig, NodeType, Provider, Spent, StepError, Usage, Value
from threadle.testing.node_contract import Example, NodeTypeContract, Trials
from threadle.testing.provider_contract import ANSWER, REASON, Backend, ProviderContract


def failures(suite, fixture):
    """The message of each test that fails; `fixture` makes its argument."""
    suite.stop_within_s = 3
    found = {}
    for name in dir(suite):
        if name.startswith("test_"):
            try:
                getattr(suite, name)(fixture())
            except AssertionError as error:
                found[name] = str(error)
    return found


@pytest.fixture
def released():
    """What blocked threads wait for, so that they end with the test."""
    yield (event := threading.Event())
    event.set()


class Faulty(Provider):
    id = "faulty"

    def __init__(self, fault, released, address):
        self.fault, self.released, self.address = fault, released, address
        self.outcome, self.prompts, self.kept = None, [], []

    def missing(self):
        if self.fault == "probes a program":
            subprocess.run(["true"], check=True)

    def check(self, request):
        if self.fault == "probes a server":
            socket.create_connection(self.address).close()
        yield from ()

    async def call(self, request, emit):
        fault, prompt = self.fault, request.prompt
        if self.outcome == "hang" and fault == "leaves an orphan":
            await trio.run_process(["sh", "-c", "sleep 300 &"], cwd=request.directory)
        if self.outcome == "hang" and fault == "leaves a connection":
            self.kept.append(socket.create_connection(self.address))
        self.prompts.append(" ".join(prompt.split()) if fault == "mangles the prompt" else prompt)
        if self.outcome == "fail":
            if fault == "answers with the error":
                return REASON
            kind = RuntimeError if fault == "raises its own error" else StepError
            raise kind("it failed" if fault == "hides the reason" else REASON)
        if self.outcome == "hang":
            if fault == "blocks":
                self.released.wait()
            try:
                await trio.sleep_forever()
            except trio.Cancelled:
                if fault != "swallows the cancel":
                    raise
        if fault != "reports no spend":
            emit(Spent((Usage("m", 5, 5, usd=0 if fault == "says it was free" else None),)))
        return ANSWER.split("\n")[0] if fault == "cuts the answer" else ANSWER


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (None, None),
        ("cuts the answer", "not the backend's answer"),
        ("mangles the prompt", "the prompt was changed"),
        ("reports no spend", "must hold the tokens"),
        ("says it was free", "`usd` must be None"),
        ("answers with the error", "must raise StepError"),
        ("raises its own error", "must raise StepError"),
        ("hides the reason", "leaves out the backend's reason"),
        ("leaves an orphan", "left processes running: ['sleep 300']"),
        ("leaves a connection", "left a connection open"),
        ("blocks", "still ran 3 s after a cancel"),
        ("swallows the cancel", "swallowed the cancel"),
        ("probes a program", "must start nothing"),
        ("probes a server", "must start nothing"),
    ],
)
def test_a_faulty_provider(fault, message, released, project):
    def backend():
        provider = Faulty(fault, released, server.getsockname())
        return Backend(
            provider, project, lambda to: setattr(provider, "outcome", to), lambda: provider.prompts
        )

    with socket.create_server(("127.0.0.1", 0)) as server:
        found = failures(ProviderContract(), backend)
    assert [message in text for text in found.values()] == ([True] if fault else []), found


@threadle.config
class Loose:
    names: tuple[str, ...] = ()


@pytest.mark.parametrize(
    ("fault", "test", "message"),
    [
        (None, None, None),
        ("gives the wrong text", "examples", "gave 'b'"),
        ("takes any type", "config", '"names" takes all of'),
        ("attaches a set", "stored", "would not get this back"),
        ("attaches NaN", "stored", "would not get this back"),
        ("attaches a tuple", "stored", "would not get this back"),
        ("invents a port", "ports", "no wire can leave by {'side'}"),
        ("counts its runs", "pure", "a resume redoes"),
        ("crashes on odd text", "awkward", "UnicodeEncodeError"),
        ("runs a program unannounced", "dry_run", "Declare it with `setup.executes`"),
        ("blocks", "stop", "still ran 3 s after a cancel"),
        ("swallows the stop", "stop", "swallowed the stop"),
    ],
)
def test_a_faulty_node_type(fault, test, message, released, threadle_app, tmp_path):
    counter = itertools.count()
    attached = {"attaches a set": {1}, "attaches NaN": math.nan, "attaches a tuple": (1,)}

    async def run(config, step):
        text = step.texts[0]
        if text == "wait":
            if fault == "blocks":
                released.wait()
                return None
            try:
                await trio.sleep_forever()
            except trio.Cancelled:
                if fault != "swallows the stop":
                    raise
        if fault == "crashes on odd text":
            text.encode()
        if fault == "runs a program unannounced":
            await threadle.capture(["true"], cwd=step.directory)
        return Value(
            "b" if fault == "gives the wrong text" else text,
            ports={"side": text} if fault == "invents a port" else None,
            attachments={"n": next(counter) if fault == "counts its runs" else attached.get(fault)},
        )

    class Suite(NodeTypeContract):
        examples = (Example({}, ["a"], "a"),)
        slow = Example({}, ["wait"])

    config = Loose if fault == "takes any type" else NoConfig
    threadle_app.registry.node_types["mine"] = NodeType("mine", "", config, run, pure=True)
    found = failures(Suite(), lambda: Trials(threadle_app, "mine", tmp_path))
    if test == "stored":
        assert found.pop("test_the_examples_give_their_results")
    expected = [True] if fault else []
    assert [test in name and message in text for name, text in found.items()] == expected, found
