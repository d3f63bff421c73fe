import inspect
import re
import runpy
import types

import pytest
import trio

import threadle
from tests.authors.packages import ROOT, blocks_in
from threadle.sdk.routes import RawRequest
from threadle.testing.node_contract import Example, NodeTypeContract
from threadle_web.endpoint import Endpoint

PAGE = (ROOT / "docs/hooks.md").read_text()
SECTIONS = dict(re.findall(r"^### `?(\w+)`?\n(.*?)(?=^##|\Z)", PAGE, re.M | re.S))


@pytest.fixture
def module(site):
    site.add("reference", "\n".join(block.code for block in blocks_in(PAGE)))
    return types.SimpleNamespace(**runpy.run_path(site.path / "their_reference.py"))


@pytest.fixture
def threadle_app(module, threadle_home):
    return threadle.App(threadle_home, threadle.Registry({"reference": module}))


def test_every_hook_has_a_section_with_code_that_loads(cli, module):
    hooks = set(threadle.Registry().hooks)
    assert {name for name in SECTIONS if name.startswith("threadle_")} == set(
        threadle.Registry().hooks
    )
    (row,) = [row for row in cli("plugins", "--json").json if row["name"] == "reference"]
    assert row["problems"] == []
    assert {hook for hook, ids in row["hooks"].items() if ids} == hooks


def test_the_examples_work_together(cli, module, site, flow, project):
    flow.prompt("p", "one two three").agent("a", "p", provider="parrot").add("w", "words", "a")
    flow.add("t", "tripwire", "w", mode="lines", action="abort", mostLines=1).output("out", "t")
    flow.save(site.path / "tally.json")
    ran = cli("run", "tally", "--ticket", "7", "--json")
    assert (ran.json["outputs"], ran.json["spend"]["usd"]) == ({"out": "3"}, 0)
    assert f"words works in {project}" in ran.err
    cli("config", "greeting", "hi")
    assert cli("greet", "you").out == "hi you\n"
    assert "greeting" in cli("schema", "greet").json["properties"]


async def test_the_examples_for_the_server(threadle_app, module):
    registry = threadle_app.registry
    assert registry.service(module.Speller).knows("word")
    route = registry.routes["GET /api/greetings/{name}"]
    reply = await Endpoint(route).call(threadle_app, {"name": "you"}, {}, RawRequest({}, b""))
    assert (reply, Endpoint(route).returns) == ('{"text": "hello you"}', module.Greeting)
    send, events = trio.open_memory_channel(1)
    async with trio.open_nursery() as nursery:
        watch = registry.watchers["count-graphs"].watch
        nursery.start_soon(watch, threadle_app, lambda *event: send.send_nowait(event))
        assert await events.receive() == ("graphs.counted", {"count": 0})
        nursery.cancel_scope.cancel()


class TestTheExampleNode(NodeTypeContract):
    node_type = "words"
    examples = (Example({}, ["a b", "c"], "3"),)


def test_the_overview_names_only_public_names():
    overview = PAGE.partition("## What a plugin uses")[2].partition("\n\nA `@")[0]
    named = set(re.findall(r"`(\w+)`", overview))
    assert named
    assert named - set(threadle.__all__) == set()


@pytest.mark.parametrize(
    "name", ["NodeType", "Setup", "Step", "Provider", "SessionReader", "Command", "App"]
)
def test_the_tables_name_real_members(name):
    cls = getattr(threadle, name)
    own = [each for each in cls.__mro__ if each.__module__.startswith("threadle.")]
    assigned = re.findall(r"self\.(\w+)(?::.*)? =", "".join(map(inspect.getsource, own)))
    cells = " ".join(re.findall(r"^\| (`.*?) \|", SECTIONS[name], re.M))
    named = set(re.findall(r"(\w+)`", cells))
    assert named
    assert named - {*dir(cls), *cls.__annotations__, *assigned} == set()
