"""What threadle relies on in a node type. Subclass `NodeTypeContract`, and give it examples."""

from __future__ import annotations

import json
import math
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import UnionType
from typing import Any, ClassVar, NamedTuple, Union, get_args, get_origin

import attrs
import pytest
import trio

from threadle.api import run_async
from threadle.app import App
from threadle.engine.result import RunResult
from threadle.engine.step import Step
from threadle.errors import Refused, ThreadleError
from threadle.graph.node_type import NodeType
from threadle.graph.values import Value
from threadle.structuring import json_keys, structure
from threadle.testing.watching import leaving_no_process, run_cancelled, watching_starts

_ONE_OF_EACH_KIND: tuple[object, ...] = ("abc", 7, True, [], {})
_AWKWARD = (" \r\n", "\ufeff{{input}} %s {0} \\ \x00 \ud83d 🧵", "word " * 40_000)
_HEAD_START_S = 0.3


class Example(NamedTuple):
    data: Mapping[str, Any]
    """The node's `data`."""
    inputs: Sequence[str] = ()
    """Each arrives on a wire of its own."""
    gives: str | None = None
    """The text of the result, where that is fixed."""
    source: Mapping[str, Any] | None = None
    """The `type` and `data` of one more node to wire in, for what a prompt cannot give."""
    wired: Sequence[str] = ()
    """The named ports by which a wire is to leave the node."""


class Observed(NamedTuple):
    """One return from the node's `run`."""

    result: object
    pure: bool
    ports: tuple[str, ...]


class Trial:
    """Runs the node in a small graph on the real executor, and sees what its `run` does."""

    def __init__(self, app: App, type_id: str, example: Example, under: Path) -> None:
        types = app.registry.all(NodeType)
        assert type_id in types, (
            f'no plugin gives the node type "{type_id}". Is it installed? {app.registry.problems}'
        )
        self.node_type = types[type_id]
        self.directory = Path(tempfile.mkdtemp(dir=under))
        self.started_at = math.inf
        self.returns: list[Observed] = []
        self.errors: list[Exception] = []
        self._app = app
        sources = [
            {"id": f"in{number}", "type": "prompt", "data": {"text": text}}
            for number, text in enumerate(example.inputs)
        ]
        sources += [{"id": "source", **example.source}] if example.source else []
        self._graph: dict[str, Any] = {
            "name": f"Contract of {type_id}",
            "nodes": [*sources, {"id": "node", "type": type_id, "data": dict(example.data)}],
            "edges": [{"source": source["id"], "target": "node"} for source in sources],
        }
        for port in example.wired:
            self._graph["nodes"].append({"id": f"out-{port}", "type": "output"})
            wire = {"source": "node", "sourceHandle": f"out:{port}", "target": f"out-{port}"}
            self._graph["edges"].append(wire)

    def run(self, *, dry_run: bool = False) -> RunResult:
        with leaving_no_process(self.directory):
            return trio.run(self.run_async, dry_run)

    async def run_async(self, dry_run: bool = False) -> RunResult:
        types = self._app.registry.all(NodeType)
        types[self.node_type.id] = self.node_type._replace(run=self._observe)
        try:
            return await run_async(
                self._graph,
                app=self._app,
                directory=self.directory,
                dry_run=dry_run,
                approve_all=True,
                ephemeral=True,
                check=False,
            )
        finally:
            types[self.node_type.id] = self.node_type

    async def _observe(self, config: object, step: Step) -> Value | str | None:
        assert self.node_type.run is not None
        self.started_at = time.monotonic()
        try:
            result = await self.node_type.run(config, step)
        except Exception as error:
            self.errors.append(error)
            raise
        self.returns.append(Observed(result, step.planned.pure, step.planned.outputs))
        # The journal would fail on it, and hide the cause.
        return result if _is_storable(result) else None


def _is_storable(result: object) -> bool:
    if not isinstance(result, Value):
        return result is None or isinstance(result, str)
    try:
        same = Value.from_json(json.loads(json.dumps(result.to_json(), allow_nan=False)))
    except (TypeError, ValueError, AttributeError):
        return False
    texts = [result.text or "", *(result.ports or {}).values()]
    return same.to_json() == result.to_json() and all(isinstance(text, str) for text in texts)


def _refusal(data: object, config: type) -> str | None:
    try:
        structure(data, config, "data")
    except Refused as refusal:
        return str(refusal)
    return None


class Trials:
    def __init__(self, app: App, type_id: str, under: Path) -> None:
        self._app, self._type_id, self._under = app, type_id, under

    def of(self, example: Example) -> Trial:
        return Trial(self._app, self._type_id, example, self._under)

    def returns(self, *examples: Example) -> list[Observed]:
        trials = [self.of(example) for example in examples]
        for trial in trials:
            trial.run()
        return [observed for trial in trials for observed in trial.returns]


class NodeTypeContract:
    """Agent calls go to the `scripted` fixture, and gates are approved."""

    node_type: ClassVar[str]
    """The id of an installed node type."""
    examples: ClassVar[Sequence[Example]]
    """Cases that succeed. Reach each of the node's ports."""
    slow: ClassVar[Example | None] = None
    """For a node that can wait: a case that takes minutes, which the suite cancels."""
    stop_within_s: float = 15

    @pytest.fixture
    def trials(self, threadle_app: App, tmp_path: Path) -> Trials:
        assert self.examples, "give at least one Example"
        return Trials(threadle_app, self.node_type, tmp_path)

    def test_the_examples_give_their_results(self, trials: Trials) -> None:
        for example in self.examples:
            result = trials.of(example).run()
            state = result.nodes["node"]
            assert state.status == "success", f"{example}: {result.error or state.status}"
            text = state.value and state.value.text
            assert example.gives in (None, text), f"{example} gave {text!r}"

    def test_the_config_refuses_wrong_types(self, trials: Trials) -> None:
        config = trials.of(self.examples[0]).node_type.config
        assert attrs.has(config), "mark the config class with @threadle.config"
        keys = json_keys(config)
        for field in attrs.fields(attrs.resolve_types(config, include_extras=True)):
            key, accepted = keys[field.name], []
            for value in _ONE_OF_EACH_KIND:
                why = _refusal({**self.examples[0].data, key: value}, config)
                assert why is None or f"data.{key}" in why, f"{key}={value!r} is refused as: {why}"
                accepted += [] if why else [value]
            is_union = get_origin(field.type) in (Union, UnionType)
            assert (
                len(accepted) <= (len(get_args(field.type)) if is_union else 1) or field.type is Any
            ), (
                f'"{key}" takes all of {accepted}. Annotate it with str, int, float, bool, '
                "Literal, list, dict or a config class."
            )

    def test_results_can_be_stored(self, trials: Trials) -> None:
        for result, _, _ in trials.returns(*self.examples):
            assert _is_storable(result), f"a resume would not get this back from JSON: {result!r}"

    def test_it_uses_only_declared_ports(self, trials: Trials) -> None:
        for result, _, declared in trials.returns(*self.examples):
            used = set(result.ports or ()) if isinstance(result, Value) else set()
            assert used <= set(declared), f"no wire can leave by {used}: it declares {declared}"

    def test_a_pure_node_always_gives_the_same(self, trials: Trials) -> None:
        for example in self.examples:
            first, *others = (
                [each.result for each in trials.returns(example) if each.pure] for _ in range(4)
            )
            assert all(other == first for other in others), (
                f"a resume redoes a `pure` node, but this gave {first} and then {others}"
            )

    def test_awkward_text_gives_a_result_or_a_step_error(self, trials: Trials) -> None:
        for example in self.examples:
            for text in _AWKWARD if example.inputs else ():
                trial = trials.of(example._replace(inputs=[text] * len(example.inputs)))
                trial.run()
                crashes = [error for error in trial.errors if not isinstance(error, ThreadleError)]
                assert not crashes, f"{text[:30]!r} made it raise {crashes!r}, not StepError"

    def test_a_dry_run_starts_no_program(self, trials: Trials) -> None:
        for example in self.examples:
            with watching_starts() as starts:
                trials.of(example).run(dry_run=True)
            assert not starts.programs, (
                f"a dry run started {starts.programs}. Declare it with `setup.executes`."
            )

    def test_a_stop_ends_it(self, trials: Trials) -> None:
        if self.slow is None:
            for example in self.examples:
                started = time.monotonic()
                trials.of(example).run()
                assert time.monotonic() - started < self.stop_within_s, (
                    f"{example} takes long, so give a `slow` example to show that a stop ends it"
                )
            return
        trial = trials.of(self.slow)
        with leaving_no_process(trial.directory):
            run_cancelled(
                trial.run_async,
                lambda: time.monotonic() > trial.started_at + _HEAD_START_S,
                self.stop_within_s,
            )
        assert not trial.returns, f"it swallowed the stop, and returned {trial.returns[0].result!r}"
