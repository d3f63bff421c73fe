import json
from pathlib import Path
from typing import Annotated

import jsonschema
import pytest

import threadle
import threadle_examples
from tests.examples.bundled import ENTRIES, document
from tests.graphs import Flow
from threadle.sdk.schemas import file_schema

pytestmark = pytest.mark.slow


def validator(schema):
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


@pytest.fixture
def graphs(main):
    return validator(main("schema").json)


def test_bundled_and_hand_written_graphs_pass(graphs):
    for name in ENTRIES:
        graphs.validate(document(name))
    flow = Flow().add("p", "prompt", textFile="p.md").add("f", "group", "p", graphFile="f.json")
    flow.document["nodes"].append({"id": "out", "type": "output"})
    graphs.validate(flow.document)
    assert "dollars" in json.dumps(graphs.schema["properties"]["settings"])


@pytest.mark.parametrize(
    "flow",
    [
        Flow().settings(spendTripwireUSD=1),
        Flow().settings(ply=33),
        Flow(ply=1),
        Flow(params=[{"name": "a b"}]),
        Flow(edges=[{"source": "a"}]),
        Flow(**{"$schema": "other"}),
        Flow().add("p", "promt"),
        Flow().add("p", "prompt"),
        Flow().add("d", "delay", ms=1.5),
        Flow().agent("a", access="all"),
        Flow().add("t", "tripwire", mode="spend", action="skip", thresholdUsd=0),
        Flow().add("t", "tripwire", mode="spent", action="skip"),
        Flow(nodes=[{"id": "o", "type": "output", "data": {"retry": 1}}]),
        Flow(nodes=[{"id": "o", "type": "output", "renderMode": "text"}]),
        Flow(nodes=[{"id": "d", "type": "delay"}]),
    ],
)
def test_bad_graphs_fail_it_and_check_alike(graphs, main, flow):
    assert not graphs.is_valid(flow.document)
    assert main("check", flow.save()).code == 1


def test_a_plugins_types_and_modes_are_in_it(threadle_home):
    @threadle.config
    class Config:
        most_words: Annotated[int, threadle.Above(0)]

    class Plugin:
        @threadle.hookimpl
        def threadle_node_types(self):
            return [threadle.NodeType("count", "Counts.", Config, None)]

        @threadle.hookimpl
        def threadle_tripwires(self):
            return [threadle.Tripwire("wordy", Config, None)]

    graphs = validator(file_schema(threadle.App(threadle_home, threadle.Registry({"p": Plugin()}))))
    for kind, data in (("count", {}), ("tripwire", {"mode": "wordy", "action": "skip"})):
        assert graphs.is_valid(Flow().add("n", kind, mostWords=1, **data).document)
        assert not graphs.is_valid(Flow().add("n", kind, mostWords=0, **data).document)


def test_the_node_schema(main):
    nodes = validator(main("schema", "node").json)
    files = list(Path(threadle_examples.__file__).parent.glob("nodes/*/node.json"))
    assert files
    for path in files:
        nodes.validate(json.loads(path.read_text()))
    assert not nodes.is_valid({"command": "ls"})
    assert not nodes.is_valid({"inputs": [{"name": "a", "maxConnections": 65}]})
    assert main("schema", "nodes").code == 2
