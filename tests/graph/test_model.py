import json

import pytest

from threadle import Refused
from threadle.graph.model import MAX_NODES, parse_graph


def document(**changes):
    nodes = [
        {"id": "p", "type": "prompt", "position": {"x": 0, "y": 0}, "data": {"text": "é"}},
        {"id": "o", "type": "output", "data": {"type": "output"}},
    ]
    edges = [{"id": "e", "source": "p", "target": "o", "sourceHandle": None}]
    return {"name": "G", "nodes": nodes, "edges": edges, **changes}


def with_node(**fields):
    return document(nodes=[{"id": "p", "type": "prompt", **fields}], edges=[])


def problems(content):
    with pytest.raises(Refused) as refusal:
        parse_graph(content if isinstance(content, bytes) else json.dumps(content), "g.json")
    prefix = "invalid graph JSON — g.json: "
    assert all(problem.startswith(prefix) for problem in refusal.value.problems)
    return [problem.removeprefix(prefix) for problem in refusal.value.problems]


def test_defaults():
    graph = parse_graph(json.dumps(document()), "g.json")
    assert (graph.kind, graph.params, graph.settings.ply) == ("workflow", [], 4)
    assert graph.settings.spend_tripwire_usd is None
    node = graph.nodes[0]
    assert (node.retry, node.muted, node.bypassed, node.continue_on_error) == (0, *[False] * 3)


def test_unknown_keys_are_kept():
    given = with_node(isolation="worktree", data={"text": "", "mine": 1}) | {"viewport": {"x": 1}}
    assert parse_graph(json.dumps(given), "g.json").document == given


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(encoding):
    text = json.dumps(document(), indent=2, ensure_ascii=False).replace("\n", "\r\n")
    assert parse_graph(text.encode(encoding), "g.json").document == document()


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"", "line 1, column 1: the file is empty"),
        (b'{\n  "name": "G"\n  "nodes": []}', "line 3, column 3: Expecting ',' delimiter"),
        (b'{\n// why\n"name": 1}', "line 2, column 1: JSON has no comments"),
        (b"```json\n{}\n```", "line 1, column 1: remove the Markdown fence"),
        ('{"name": “G”}'.encode(), "line 1, column 10: JSON takes only straight double quotes"),
        (b'{"nodes": [1,]}', "comma"),
        (b'{"name": "G', "line 1, column 10: Unterminated string"),
        (b'{"name": "caf\xe9"}', "byte 13 is not UTF-8"),
        (b'{"name": NaN}', "NaN is not a JSON value"),
        (b"[]", "a graph must be an object"),
        pytest.param(b"[" * 200_000, "nested too deeply", id="deep"),
    ],
)
def test_broken_json(content, expected):
    (problem,) = problems(content)
    assert expected in problem


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (document(name=" "), "name: must not be empty"),
        (document(name=5), "name: must be text in quotes, not 5"),
        ({"name": "G", "nodes": []}, "edges: is missing"),
        (document(nodes={}), "nodes: must be a list"),
        (document(kind="flow"), 'kind: must be one of "workflow", "subgraph", not "flow"'),
        (document(**{"$schema": "threadle/graph@2"}), '$schema: this threadle reads "threadle/'),
        (document(schemaVersion=2), "schemaVersion: "),
        (document(settings={"ply": 0}), "settings.ply: must be from 1 to 32, not 0"),
        (document(settings={"ply": 33}), "settings.ply: must be from 1 to 32"),
        (document(settings={"ply": True}), "settings.ply: must be a whole number, not true"),
        (document(settings={"ply": 1.5}), "settings.ply: must be a whole number"),
        (document(settings={"spendTripwireUsd": 0}), "settings.spendTripwireUsd: must be above"),
        (document(settings={"spendTripwireUsd": "2"}), "settings.spendTripwireUsd: must be a num"),
        (document(settings={"spendTripwireUSD": 2}), 'settings: unknown field "spendTripwireUSD"'),
        (document(setings={}), 'unknown field "setings" — did you mean "settings"?'),
        (document(params=[{"name": "a b"}]), "params[0].name: must be 1 to 64 letters"),
        (document(params=[{"name": "a", "type": "str"}]), "params[0].type: must be one of"),
        (document(params=[{"name": "a", "default": 1}]), "params[0].default: must be text"),
        (document(params=[{"name": "a"}] * 2), 'params[1].name: duplicate name "a"'),
        (with_node(retry=11), "nodes[0].retry: must be from 0 to 10"),
        (with_node(muted="yes"), "nodes[0].muted: must be true or false"),
        (with_node(continue_on_error=True), 'nodes[0]: unknown field "continue_on_error"'),
        (with_node(position={"x": 1}), "nodes[0].position.y: is missing"),
        (with_node(data={"type": "note"}), 'nodes[0].data.type: is "note"'),
        (document(nodes=document()["nodes"] * 2) | {"edges": []}, 'nodes[2].id: duplicate id "p"'),
        (document(edges=document()["edges"] * 2), 'edges[1].id: duplicate id "e"'),
        (document(edges=[{"source": "p", "target": "x"}]), 'edges[0].target: there is no node "x"'),
        (document(edges=[{"source": "x", "target": "o"}]), 'edges[0].source: there is no node "x"'),
    ],
)
def test_a_wrong_field_is_named_with_its_place(given, expected):
    assert problems(given)[0].startswith(expected)


def test_wrong_fields_are_reported_together():
    found = problems(with_node(retry=-1, muted=0) | {"settings": {"ply": "4"}})
    places = {problem.partition(":")[0] for problem in found}
    assert places == {"nodes[0].retry", "nodes[0].muted", "settings.ply"}


def test_too_many_nodes():
    (problem,) = problems(document(nodes=[0] * (MAX_NODES + 1)))
    assert problem.startswith("nodes: there are more than 200,000")


def test_a_long_list_of_problems_is_cut():
    message = str(Refused(*(f"problem {number}" for number in range(100))))
    assert message.startswith("100 problems:\n- problem 0\n")
    assert message.endswith("- problem 29\n- and 70 more")


@pytest.mark.parametrize(
    ("fields", "port"),
    [
        ({}, None),
        ({"sourceHandle": "out:pass"}, "pass"),
        ({"sourceHandle": "err"}, "err"),
        ({"sourceHandle": "reenter"}, "reenter"),
        ({"data": {"role": "reenter"}}, "reenter"),
        ({"data": {"role": "instantiate"}}, None),
    ],
)
def test_spellings_of_a_port(fields, port):
    given = document(edges=[{"source": "p", "target": "o", **fields}])
    assert parse_graph(json.dumps(given), "g.json").edges[0].source_port == port
