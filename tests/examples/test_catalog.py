"""The catalog, the files and their page in the docs agree, and the files are complete."""

import json
import re
import subprocess
from itertools import combinations
from pathlib import Path

import pytest

import threadle_examples
from tests.examples.bundled import ENTRIES, WITH_NEEDS, document

DOCS = Path(__file__).parents[2] / "docs/examples.md"
CARD = {"width": 260, "height": 140}
each_graph = pytest.mark.parametrize("name", ENTRIES)
each_template = pytest.mark.parametrize("name", [n for n in ENTRIES if ENTRIES[n].level])
each_recipe = pytest.mark.parametrize("name", [n for n in ENTRIES if ENTRIES[n].kind == "recipe"])


def box(node):
    x, y, size = node["position"]["x"], node["position"]["y"], node["data"].get("size", CARD)
    return (x, x + size["width"]), (y, y + size["height"])


def test_every_file_is_in_the_catalog():
    folder = Path(threadle_examples.__file__).parent
    files = [*folder.glob("*/*.json"), *folder.glob("*/*.yaml"), *folder.glob("recipes/*.py")]
    assert set(files) == {entry.path for entry in ENTRIES.values()}


def test_the_commands_list_them(cli):
    recipes, templates = cli("recipes", "--json").json, cli("templates", "--json").json
    # Other plugins have templates too.
    rows = {row["id"]: row for row in recipes + templates if row["id"] in ENTRIES}
    assert list(rows) == list(ENTRIES)
    assert {row["id"]: row["params"] for row in recipes} == {
        "diff-review-panel": ["scope"],
        "repo-brief": ["focus"],
        "best-of-n": ["task"],
        "test-triage": ["failures"],
        "second-opinion": ["concern"],
        "handover-brief": ["audience"],
        "fix-until-green": ["task", "test"],
        "race-and-pick": ["task", "test"],
        "migrate-files": ["task", "files", "test", "branch"],
        "task-list": ["tasks", "test", "branch"],
        "focused-review": ["range"],
        "interview-to-spec": ["idea", "questions"],
        "split-and-solve": ["task", "test", "depth"],
        "bisect-and-explain": ["good", "test", "bad"],
        "issue-to-pr": ["issue", "test", "label", "checks_within"],
        "review-pr": ["pr"],
        "look-after-pr": ["pr", "checks_within"],
    }
    assert rows["plan-implement-review"]["name"] == "Starter workflow"
    assert {name for name, row in rows.items() if row["needs"]} == set(WITH_NEEDS)


@each_recipe
def test_a_recipe_explains_itself_and_passes_a_strict_check(cli, name):
    subprocess.run(["git", "init", "-q"], check=True)
    assert ENTRIES[name].path.read_text().startswith("# ")
    assert all(param["description"] for param in document(name)["params"])
    assert (ran := cli("check", name, "--strict")).code == 0, ran.out


def test_fix_until_green_is_short():
    assert len(ENTRIES["fix-until-green"].path.read_text().splitlines()) <= 35


@each_template
def test_the_file_has_all_that_the_format_asks_for(name):
    graph = document(name)
    assert graph["$schema"] == "threadle/graph@1"
    assert all(edge["id"] for edge in graph["edges"])
    for node in graph["nodes"]:
        assert node["data"]["type"] == node["type"]
        assert node["data"]["text" if node["type"] == "note" else "label"]
    params = graph.get("params", [])
    assert all(
        param["description"] and (param.get("default") or param["required"]) for param in params
    )
    used = re.findall(r"\{\{param:(.*?)\}\}", json.dumps(graph["nodes"]))
    assert set(used) == {param["name"] for param in params}


@each_template
def test_cards_run_left_to_right_and_overlap_only_their_frame(name):
    graph = document(name)
    nodes = {node["id"]: node for node in graph["nodes"]}
    for one, other in combinations(nodes.values(), 2):
        axes = list(zip(box(one), box(other), strict=True))
        if other.get("subOf") == one["id"]:
            assert all(a[0] < b[0] and b[1] < a[1] for a, b in axes), other["id"]
        else:
            assert any(a[1] < b[0] or b[1] < a[0] for a, b in axes), (one["id"], other["id"])
    for edge in graph["edges"]:
        if edge.get("sourceHandle") != "out:reenter":
            assert box(nodes[edge["source"]])[0][1] < box(nodes[edge["target"]])[0][0], edge["id"]


@each_graph
def test_the_docs_give_its_level_params_and_ceiling(name):
    graph, lines = document(name), DOCS.read_text(encoding="utf-8").splitlines()
    [row] = [line for line in lines if line.startswith(f"| `{name}` |")]
    facts = [f"`{param['name']}`" for param in graph.get("params", [])]
    if ENTRIES[name].level:
        facts.append(ENTRIES[name].level)
    if WITH_NEEDS.get(name, [0])[0]:
        facts.append(f"${graph['settings']['spendTripwireUsd']:.2f}".removesuffix(".00"))
    assert set(facts) <= {cell.strip() for cell in re.split("[|,]", row)}
