"""What the manual of any release has shown works in this one."""

import json
import os
import runpy
import subprocess
import sys
import tomllib
import types
from pathlib import Path

import pytest

import threadle
from tests.authors.packages import Site, blocks_in
from tests.stored.interface import breaks, offered, python_words, read_interface
from tests.stored.releases import RELEASES
from tests.test_docs import CHECKS

MEANT_BREAKS = set()
"""As the test prints them. Each needs an upgrade step in CHANGELOG.md."""


@pytest.fixture(params=sorted(RELEASES.iterdir()), ids=lambda release: release.name)
def release(request):
    return request.param


@pytest.fixture
def examples(release):
    return blocks_in((release / "examples.txt").read_text())


@pytest.fixture
def site(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(path := tmp_path_factory.mktemp("site")))
    return Site(path)


def python_of(examples, page):
    found = [block.code for block in examples if block[:2] == ("python", page)]
    assert found
    return "\n".join(found)


def write_files(examples, prefix, folder):
    for block in examples:
        if block.title.startswith(prefix):
            (path := folder / block.title.removeprefix(prefix)).parent.mkdir(exist_ok=True)
            path.write_text(block.code)


def assert_its_tests_pass(package, site, tmp_path):
    project = tomllib.loads((package / "pyproject.toml").read_text())["project"]
    site.declare(project["name"], project["entry-points"]["threadle"])
    env = {**os.environ, "PYTHONPATH": f"{package}:{site.path}"}
    argv = [sys.executable, "-m", "pytest", f"--basetemp={tmp_path}"]
    done = subprocess.run(argv, cwd=package, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_every_name_hook_flag_route_setting_and_node_key(release, threadle_app):
    now = offered(threadle_app)
    found = set()
    for name, promised in read_interface(release / "interface.txt").items():
        kind, _, subject = name.partition(" ")
        words = python_words(subject) if kind == "python" else now.get(name)
        if kind == "python" and not promised:
            words = words and []  # Users never call it, so only its name counts.
        found.update(f"{name}: {why}" for why in breaks(promised, words))
    assert found <= MEANT_BREAKS, "\n".join(sorted(found - MEANT_BREAKS))


@pytest.mark.parametrize(
    ("promised", "now", "found"),
    [
        ("a b? *", "a? b? c? * d?", []),
        ("a b?", "a", ["b is gone"]),
        ("a?", "a b", ["a is now required", "b is now required"]),
        ("a b *", "b a *", ["the order of its parameters has changed"]),
        ("a b *", "a * b", ["the order of its parameters has changed"]),
    ],
)
def test_what_counts_as_a_break(promised, now, found):
    assert breaks(promised.split(), now.split()) == found


@pytest.mark.parametrize("flag", ["--version", "--help", "--list-templates"])
def test_the_flags_that_need_no_command(cli, flag):
    assert (ran := cli(flag)).code == 0
    assert ran.out


def test_the_json_examples(examples, threadle_app, run, monkeypatch, tmp_path):
    documents = [
        json.loads(b.code) for b in examples if b.language == "json" and "/" not in b.title
    ]
    assert documents
    for number, document in enumerate(documents):
        if check := CHECKS[next(key for key in CHECKS if key in document)]:
            subprocess.run(["git", "init", "-q", folder := tmp_path / str(number)], check=True)
            monkeypatch.chdir(folder)
            check(document, threadle_app, run)


def test_the_python_examples(examples, threadle_app, scripted, capsys):
    exec(python_of(examples, "python.md"), names := {})
    assert "tides" in capsys.readouterr().out
    names["test_the_agent_is_asked_once"](threadle_app, scripted)


def test_the_custom_node_class(examples, threadle_home, cli):
    (folder := threadle_home / "nodes/shout").mkdir(parents=True)
    (folder / "node.py").write_text(python_of(examples, "custom-nodes.md"))
    (folder / "node.json").write_text('{"params": [{"name": "suffix", "type": "text"}]}')
    assert cli("nodes", "test", "shout", "--input", "hi", "--param", "suffix=?").out == "HI?\n"


def test_the_plugin_tutorial(examples, cli, site, tmp_path):
    assert cli("plugins", "new", "clip").code == 0
    write_files(examples, "plugins.md/", package := Path("threadle-clip").resolve())
    assert_its_tests_pass(package, site, tmp_path)


@pytest.mark.parametrize("name", ["threadle-openai-compatible", "threadle-secrets"])
def test_an_example_plugin_passes_its_tests(examples, name, site, project, tmp_path):
    write_files(examples, f"plugins/{name}/", project)
    assert_its_tests_pass(project, site, tmp_path)


class TestTheHookExamples:
    @pytest.fixture(autouse=True)
    def module(self, examples, site, flow):
        site.add("reference", python_of(examples, "hooks.md"))
        flow.prompt("p", "one two\nthree").agent("a", "p", provider="parrot", owner="me")
        flow.add("t", "tripwire", "a", mode="lines", action="abort", mostLines=2)
        flow.add("w", "words", "t").output("out", "w").save(site.path / "tally.json")
        return types.SimpleNamespace(**runpy.run_path(site.path / "their_reference.py"))

    def test_in_a_run(self, cli, project):
        ran = cli("run", "tally", "--ticket", "7", "--twice", "--print")
        assert ran.out == "3\n3\n", ran.err
        assert f"words works in {project}" in ran.err

    def test_after_a_failure(self, cli, flow, threadle_home):
        flow.node("t")["data"]["mostLines"] = 1
        job = cli("run", flow.save(), "--json").json["jobId"]
        (note,) = threadle_home.rglob(f"notes/{job}")
        assert "2 lines" in note.read_text()
        assert cli("prune", "--older-than", "0s", "--resumable").code == 0
        assert not note.exists()

    def test_the_command_with_its_setting(self, cli):
        (row,) = [row for row in cli("plugins", "--json").json if row["name"] == "reference"]
        assert row["problems"] == []
        cli("config", "greeting", "hi")
        assert cli("greet", "you").out == "hi you\n"
        assert "greeting" in cli("schema", "greet").json["properties"]

    def test_the_backup_section(self, cli, threadle_app):
        motto = threadle.private_folder(threadle_app.plugin_folder("motto")) / "motto.txt"
        motto.write_text("Carry on.")
        assert cli("export", "--backup", "backup.json").code == 0
        motto.unlink()
        assert cli("import", "backup.json").code == 0
        assert motto.read_text() == "Carry on."

    def test_the_route_and_the_service(self, module, threadle_home):
        app = threadle.App(threadle_home, threadle.Registry({"reference": module}))
        assert app.registry.service(module.Speller).knows("word")
        route = app.registry.routes["GET /api/greetings/{name}"]
        assert route.handle(app, name="you") == {"text": "hello you"}
