"""Workflows in a repository: finding them, `new`, the skill, and the docs' commands."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.graphs import Flow

pytestmark = pytest.mark.slow

DOCS = (Path(__file__).parents[2] / "docs/sharing.md").read_text(encoding="utf-8")


def saying(text):
    return Flow().prompt("p", text).output("out", "p")


def test_the_project_comes_after_saved_graphs(main, write, threadle_app):
    path = write("repo/.threadle/workflows/mine.json", saying("project"))
    assert main("run", "mine").code == 1
    assert 'did you mean "mine"' in main("run", "mien", "--dir", "repo").err
    assert [row["id"] for row in main("graphs", "--dir", "repo", "--json").json] == ["mine"]
    for name in ("mine", "mine.json"):
        assert main("run", name, "--dir", "repo", "--print").out == "project\n"
    threadle_app.graphs.save("mine", saying("saved").document)
    assert main("run", "mine", "--dir", "repo", "--print").out == "saved\n"
    assert main("graphs", "--dir", "repo", "--json").json[-1]["id"] == str(Path(path).absolute())


def test_one_found_by_name_is_confirmed_with_its_text_files(main, write):
    flow = Flow().add("p", "prompt", textFile="p.md").agent("a", "p")
    path = write(".threadle/workflows/mine.json", flow)
    write(".threadle/workflows/p.md", "one")
    assert "found by its name" in main("run", "mine").err
    assert main("run", "mine", "--accept-imported").code == main("run", "mine").code == 0
    write(".threadle/workflows/p.md", "two")
    assert (main("run", "mine").code, main("run", path).code) == (1, 0)


def test_new_makes_a_graph_that_works(main):
    assert main("new", "mine").code == main("check", "mine", "--strict").code == 0
    assert main("run", "mine", "--accept-imported", "--json").json["outputs"]
    main("new", "hi", "--from", "hello-wire")
    assert main("run", "hi", "--print").out == main("run", "hello-wire", "--print").out


@pytest.mark.parametrize("name", ["mine", "broken", "hello-wire", "../up", "a b"])
def test_new_overwrites_and_shadows_nothing(main, write, name):
    write(".threadle/workflows/mine.json", saying("x"))
    write(".threadle/workflows/broken.json", "{")
    before = {path: path.read_bytes() for path in Path().rglob("*.json")}
    assert main("new", name).code != 0
    assert {path: path.read_bytes() for path in Path().rglob("*.json")} == before


def test_the_skill_is_installed_and_an_edited_one_kept(main, write):
    text = main("skill").out
    assert re.match(r"---\nname: threadle-workflows\ndescription: .+\n---\n", text)
    assert main("skill", "--install").code == main("skill", "--install").code == 0
    paths = list(Path().glob(".*/skills/threadle-workflows/SKILL.md"))
    assert [path.read_text() for path in paths] == [text, text]
    write(paths[0], "mine")
    assert (main("skill", "--install").code, paths[0].read_text()) == (1, "mine")


@pytest.fixture
def skill_examples(main, write):
    text = main("skill").out
    files = re.findall(r"`(\.threadle/\S+)`:\n\n```\w+\n(.*?)```", text, re.S)
    assert len(files) == text.count("```") // 2
    return [write(path, content) for path, content in files]


def test_the_skills_examples_do_what_it_says(main, skill_examples, scripted):
    subprocess.run(["git", "init", "-q"], check=True)
    for path in skill_examples:
        assert path.endswith(".md") or main("check", path, "--strict").code == 0
    for name in ("review", "fix"):
        assert main("run", name, "--dry-run", "--approve-all", "--json").json["outputs"]

    def script(request, emit):
        if request.access == "edit":
            Path(request.directory, request.prompt.split()[5]).write_text("x")
        return '["one", "two"]' if request.output_schema else "summed up"

    scripted.script = script
    subprocess.run(["git", "config", "user.name", "Tester"], check=True)
    subprocess.run(["git", "config", "user.email", "tester@example.com"], check=True)
    ran = main("run", "fix", "--accept-imported", "--param", "test=ls one", "--print")
    assert ran.out == "summed up\n"
    assert shell("git log --branches --format=%s").stdout.split() == ["two", "one"]


def shell(script):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"
    argv = ["bash", "-e", "-c", script]
    return subprocess.run(argv, env={**os.environ, "PATH": path}, capture_output=True, text=True)


def test_the_docs_ci_step_passes_and_can_fail(skill_examples, write):
    script = re.search(r"run: \|\n(.*?)```", DOCS, re.S)[1]
    done = shell(script)
    assert done.returncode == 0, done.stdout + done.stderr
    write(".threadle/workflows/bad.json", saying("x").settings(spendTripwireUSD=1))
    assert shell(script).returncode != 0


def test_the_docs_other_commands_work(write):
    flow = Flow().prompt("p", "x").convert("brief", "b", "p").convert("reviewer", "r", "brief")
    write("flow.json", flow.output("out", "reviewer"))
    write("other.json", Flow().prompt("diff", "d").output("report"))
    done = shell("".join(re.findall(r"```sh\n(.*?)```", DOCS, re.S)))
    assert done.returncode == 0, done.stdout + done.stderr
    assert shell("threadle run other.json --print").stdout == "r\n\nb\n\nd\n"
