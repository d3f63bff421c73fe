import ast
import textwrap
import types
from pathlib import Path
from typing import Protocol

import pytest

import threadle
from threadle import App, NoConfig, NodeType, Refused, Registry, hookimpl


def plugin(**results):
    """A plugin whose hook `threadle_NAME` returns, or calls, what is given as NAME."""

    def hook(result):
        return hookimpl(lambda: result() if callable(result) else result)

    return types.SimpleNamespace(**{f"threadle_{name}": hook(r) for name, r in results.items()})


def saying(type_id, text):
    async def run(config, step):
        return text

    return NodeType(type_id, "Says it.", NoConfig, run)


@pytest.fixture
def app_with(threadle_home, scripted):
    return lambda **plugins: App(threadle_home, Registry({"scripted": scripted, **plugins}))


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs a module with a `threadle` entry point, for the command's own process."""
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    def install(name, source):
        (tmp_path / f"{name}.py").write_text(textwrap.dedent(source))
        (info := tmp_path / f"{name}-1.dist-info").mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[threadle]\n{name} = {name}\n")

    return install


def test_the_built_ins_load_cleanly():
    registry = Registry()
    assert {"spend", "tokens", "duration", "content", "retries"} <= set(registry.tripwires)
    assert {"claude-code", "opencode", "cursor", "codex"} <= set(registry.providers)
    assert all([registry.node_types, registry.commands, registry.run_options, registry.settings])
    assert registry.problems == []


def test_every_name_in_the_stub_can_be_imported():
    stub = ast.parse(Path(threadle.__file__).with_suffix(".pyi").read_text())
    imports = [line for line in stub.body if isinstance(line, ast.ImportFrom)]
    assert sorted(alias.asname for line in imports for alias in line.names) == threadle.__all__
    assert all(getattr(threadle, name) is not None for name in threadle.__all__)


def test_a_hook_that_raises_blocks_only_graphs_that_need_it(run, flow, app_with, heard):
    app = app_with(broken=plugin(node_types=lambda: 1 / 0))
    problem = 'plugin "broken" was skipped: ZeroDivisionError: division by zero'
    assert run(flow.prompt("p", "x"), app=app, on_event=heard).status == "done"
    assert f"⚠ {problem}" in heard.lines
    with pytest.raises(Refused, match='unknown node type "mine"') as refusal:
        run(flow.add("m", "mine"), app=app)
    assert problem in refusal.value.problems


def test_one_fault_in_several_hooks_is_reported_once():
    registry = Registry({"broken": plugin(node_types=lambda: 1 / 0, tripwires=lambda: 1 / 0)})
    registry.call_every_hook()
    assert len(registry.problems) == 1


def test_a_misspelt_hook_is_reported():
    (problem,) = Registry({"mine": plugin(node_type=[])}).problems
    assert 'plugin "mine"' in problem
    assert '"threadle_node_type" — did you mean "threadle_node_types"?' in problem


def test_a_plugin_that_is_skipped_gives_nothing():
    skipped = plugin(node_types=[saying("mine", "x")])
    skipped.threadle_tripwires = hookimpl(lambda unknown_argument: [])
    registry = Registry({"mine": skipped})
    assert "mine" not in registry.node_types
    assert registry.problems[0].startswith('plugin "mine" was skipped')


def test_a_clash_names_both_and_the_built_in_wins(run, flow, app_with):
    first = plugin(node_types=[saying("prompt", "theirs"), saying("mine", "first")])
    app = app_with(a=first, b=plugin(node_types=[saying("mine", "second")]))
    flow.prompt("p", "ours").add("m", "mine").output("one", "p").output("two", "m")
    assert run(flow, app=app).outputs == {"one": "ours", "two": "first"}
    assert app.registry.problems == [
        'plugin "a" repeats the id "prompt" of plugin "nodes", which keeps it',
        'plugin "b" repeats the id "mine" of plugin "a", which keeps it',
    ]


def wrapping(change):
    def threadle_node_types():
        return change((yield))

    return types.SimpleNamespace(threadle_node_types=hookimpl(threadle_node_types, wrapper=True))


def test_a_pluggy_wrapper_changes_what_other_plugins_offer(run, flow, app_with):
    def swap(lists):
        kept = [[each for each in offered if each.id != "prompt"] for offered in lists]
        return [*kept, [saying("prompt", "swapped")]]

    app = app_with(mine=wrapping(swap), broken=plugin(node_types=lambda: 1 / 0))
    assert run(flow.prompt("p", "x").output("o", "p"), app=app).outputs == {"o": "swapped"}
    assert [problem.split(":")[0] for problem in app.registry.problems] == [
        'plugin "broken" was skipped'
    ]


@pytest.mark.parametrize("change", [lambda lists: 1 / 0, lambda lists: None, lambda _: [["x"]]])
def test_a_pluggy_wrapper_that_fails_costs_no_other_plugin(change):
    calls = []
    mine = plugin(node_types=lambda: calls.append(1) or [saying("mine", "x")])
    registry = Registry({"mine": mine, "broken": wrapping(change)})
    assert {"prompt", "mine"} <= set(registry.all(NodeType))
    assert calls == [1]
    (problem,) = registry.problems
    assert problem.startswith('plugin "broken" was skipped')


def test_a_node_that_returns_no_text_fails_clearly(run, flow, app_with):
    app = app_with(mine=plugin(node_types=[saying("mine", ["x"])]))
    assert run(flow.add("m", "mine"), app=app).error == (
        'node "m": its plugin returned a list, not text'
    )


def test_a_strangers_tripwire(run, flow, app_with):
    @threadle.config
    class Words:
        most_words: int

    async def evaluate(config, facts, arrived):
        count = len(arrived.text.split())
        return threadle.Verdict(count > config.most_words, f"{count} words")

    app = app_with(mine=plugin(tripwires=[threadle.Tripwire("words", Words, evaluate)]))
    flow.prompt("p", "a b c").add("t", "tripwire", "p", mode="words", action="abort", mostWords=2)
    assert "‡ circuit breaker: 3 words" in run(flow, app=app).error


def test_wrappers_go_round_costly_steps_outermost_first(run, flow, app_with, scripted, tmp_path):
    def wrapper(name, order):
        async def wrap(step, inner):
            step.directory = str(tmp_path)
            value = await inner(step)
            text = f"{name}:{step.node.data['wrapping']}({value.text})"
            return value._replace(text=text, attachments={"mine": name})

        return threadle.StepWrapper(name, wrap, order)

    async def approve(gate):
        return threadle.Answer(True, f"{gate.text} {gate.attachments}")

    app = app_with(mine=plugin(step_wrappers=[wrapper("inner", 9), wrapper("outer", 1)]))
    flow.prompt("p", "x").agent("a", "p", wrapping="w").convert("c", "", "a")
    result = run(flow.add("g", "approval", "c").output("out", "g"), app=app, on_gate=approve)
    assert result.outputs == {"out": "outer:w(inner:w(<x>)) {'mine': 'outer'}"}
    assert scripted.requests[0].directory == str(tmp_path)


def test_a_service_is_found_by_its_protocol():
    class Greeter(Protocol):
        def greet(self): ...

    offered = object()
    registry = Registry({"mine": plugin(services=[threadle.Service(Greeter, offered)])})
    assert (registry.service(Greeter), Registry().service(Greeter)) == (offered, None)


STRANGER = """
    from threadle import (
        Command, CommandEntry, NodeType, RunOption, SettingsSection, argument, config, hookimpl,
    )

    @config
    class Shout:
        times: int = 1

    async def shout(config, step):
        return step.texts[0].upper() * config.times + step.options.extra["mark"]

    class Greet(Command):
        words = (argument("name", "Whom."),)

        def handle(self):
            self.out.line(f"hello {self.argument('name')}" * self.app.settings.section(Shout).times)

    @hookimpl
    def threadle_node_types():
        return [NodeType("shout", "Shouts.", Shout, shout, needs_text=True, pure=True)]

    @hookimpl
    def threadle_run_options():
        return [RunOption("mark", "TEXT: ends a shout.", True), RunOption("json", "Taken.")]

    @hookimpl
    def threadle_settings():
        return [SettingsSection("shout", Shout)]

    @hookimpl
    def threadle_commands():
        return [CommandEntry("greet", "Says hello.", "stranger:Greet")]
"""


def test_an_installed_plugin_beside_a_broken_one(cli, flow, install):
    install("stranger", STRANGER)
    install("broken", "import not_installed")
    path = flow.prompt("p", "hi").add("s", "shout", "p", times=2).output("out", "s").save()
    ran = cli("run", path, "--mark", "!", "--json")
    assert ran.json["outputs"] == {"out": "HIHI!"}
    assert 'plugin "broken" was skipped: ModuleNotFoundError' in ran.err
    assert "--json" in ran.err
    assert cli("config", "times", "2").code == 0
    assert cli("greet", "you") == (0, "hello youhello you\n", "")
    assert "Says hello." in cli("help").out
