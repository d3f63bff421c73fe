"""YAML works wherever JSON does, and a project's workflow is no import."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

import threadle
from threadle_yaml.scalars import plain
from threadle_yaml.tree import parse

TWO_AGENTS = """
    steps:
      first: {agent: one}
      second: {agent: "two {{ first }}"}
"""


@pytest.mark.parametrize("suffix", [".yaml", ".yml"])
def test_a_projects_workflow_goes_by_its_name(suffix, main, write):
    write("steps: {a: {text: hi}}", f"repo/.threadle/workflows/team/mine{suffix}")
    assert main("run", "team/mine", "--dir", "repo", "--print").out == "hi\n"
    assert [row["id"] for row in main("graphs", "--dir", "repo", "--json").json] == ["team/mine"]
    assert 'did you mean "team/mine"' in main("run", "team/mien", "--dir", "repo").err


def test_one_found_by_name_is_confirmed_again_after_an_edit_but_not_after_a_comment(main, write):
    path = Path(write(TWO_AGENTS, ".threadle/workflows/mine.yaml"))
    assert "found by its name" in main("run", "mine").err
    assert main("run", "mine", "--accept-imported").code == 0
    path.write_text("# why\n" + path.read_text())
    assert main("run", "mine").code == 0
    path.write_text(path.read_text().replace("one", "other"))
    assert main("run", "mine").code == 1


@pytest.mark.parametrize("file", [".threadle/workflows/a.yaml", ".threadle/workflows/a.json"])
def test_a_projects_workflow_has_no_saved_copy(file, main, write, saved, flow):
    document = json.dumps(flow.prompt("p", "x").output("out", "p").document)
    write("steps: {a: {text: x}}" if file.endswith("yaml") else document, file)
    runs = [main("run", name, "--json") for name in ("a", file)]
    assert runs[0].json["graphId"] == runs[1].json["graphId"]
    assert main("resume", runs[0].json["jobId"]).code == 0
    assert (saved(), re.findall(r"imported|kept as", runs[0].err + runs[1].err)) == ({}, [])


def test_only_a_json_file_elsewhere_is_copied(main, write, saved, flow):
    assert not re.search("imported|kept as", main("run", write("steps: {a: {text: x}}")).out)
    log = main("run", flow.prompt("p", "x").output("out", "p").save()).out
    assert re.findall(r"\[imported\]|kept as", log) == ["[imported]", "kept as"]
    assert len(saved()) == 1


def test_the_log_names_steps_and_unlabelled_agents_by_id(main, write, flow):
    log = main("run", write("steps: {lint: {run: echo hi}, b: {agent: x, label: Fixer}}")).out
    assert ("▸ lint: " in log, "Fixer" in log) == (True, True)
    log = main("run", flow.prompt("p", "x").agent("left", "p").agent("right", "p").save()).out
    assert ("left" in log, "right" in log, "agent:" in log) == (True, True, False)


def test_resume_plan_and_reuse_pay_only_for_what_was_edited(main, write, scripted):
    job = main("run", write(TWO_AGENTS), "--json").json["jobId"]
    write(TWO_AGENTS.replace("two", "three"))
    assert main("resume", job).code == 0
    write("    # a comment" + TWO_AGENTS.replace("two", "four"))
    rows = main("plan", "flow.yaml", "--reuse", "--json").json
    assert re.findall(r'"action": "(\w+)"', json.dumps(rows)) == ["reuse", "run"]
    assert main("run", "flow.yaml", "--reuse").code == 0
    assert [prompt.split()[0] for prompt in scripted.prompts] == ["one", "two", "three", "four"]


def test_a_yaml_file_can_be_bundled_and_imported(main, write, catalog):
    path = Path(write("params: {who: Bo}\nsteps: {a: {text: 'hi {{ params.who }}'}}")).absolute()
    catalog.entries.append(threadle.CatalogEntry("greet", "recipe", path, "Greets."))
    assert main("run", "greet", "--print").out == "hi Bo\n"
    assert ["who"] in [r["params"] for r in main("recipes", "--json").json if r["id"] == "greet"]
    graph_id = main("import", path, "--accept-imported", "--json").json["id"]
    assert main("run", graph_id, "--print").out == "hi Bo\n"


def test_new_writes_a_short_commented_file_that_works(main, scripted):
    path = Path(main("new", "mine", "--json").json["path"])
    lines = path.read_text().splitlines()
    assert (path.name, len(lines) < 25, lines[0][0]) == ("mine.yaml", True, "#")
    assert main("check", "mine", "--strict").code == 0
    assert main("run", "mine", "--accept-imported", "--param", "question=Why?").code == 0
    assert scripted.prompts[0].startswith("Why?\n")


def test_new_takes_its_format_from_the_name(main):
    for name in ("a.json", "b.yml", "c"):
        path = Path(main("new", name, "--from", "hello-wire", "--json").json["path"])
        assert ("nodes" if name == "a.json" else "steps") in yaml.safe_load(path.read_text())
        assert main("run", name[0], "--print").out == main("run", "hello-wire", "--print").out
    assert json.loads(Path(main("new", "d.json", "--json").json["path"]).read_text())["nodes"]
    assert main("new", "a").code == 1


@pytest.mark.slow
def test_the_schema_takes_what_the_loader_takes(main):
    schema = main("schema", "yaml").json
    jsonschema.Draft7Validator.check_schema(schema)
    is_valid = jsonschema.Draft7Validator(schema).is_valid
    root = Path(__file__).parents[2]
    pages = "".join(page.read_text() for page in [root / "README.md", *root.glob("docs/*.md")])
    texts = [text for text in re.findall(r"```yaml.*\n((?s:.*?))```", pages) if "\nsteps:" in text]
    texts += [path.read_text() for path in root.glob("examples/threadle_examples/**/*.yaml")]
    texts += [main("export", "expert-guarded-fan", "-", "--format", "yaml").out]
    texts += [Path(main("new", "mine", "--json").json["path"]).read_text()]
    assert [text for text in texts if not is_valid(plain(parse(text)))] == []
    for step in (
        *({}, {"agnet": "x"}, {"agent": "x", "run": "y"}, {"agent": "x", "access": "write"}),
        *({"run": "x", "model": "m"}, {"steps": {"a": {"text": "x", "retry": "often"}}}),
        {"uses": "delay", "with": {"ms": "soon"}},
    ):
        assert not is_valid({"steps": {"a": step}}), step
