"""What a user gets from the wheel and pip. It needs the package index."""

import re
import shutil
from pathlib import Path

import pytest

from tests.authors.packages import EXAMPLES, ROOT, blocks_in
from tests.checkout import BUNDLE, copy_of_checkout
from tests.install.venvs import Venv
from tests.openai_compatible.chat_server import serving


@pytest.fixture
def checkout(tmp_path):
    return copy_of_checkout(tmp_path / "checkout")


def follow_the_tutorial(venv):
    place, commands = Path.cwd(), 0
    for block in blocks_in((ROOT / "docs/plugins.md").read_text()):
        if block.language != "console":
            (place / block.title).write_text(block.code)
            continue
        for line, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", block.code, re.M):
            program, *args = line.replace("'", "").split()
            if program == "cd":
                place /= args[0]
                continue
            done = venv.pip(*args, cwd=place) if program == "pip" else None
            done = done or venv.run(program, *args, cwd=place)
            assert (done.returncode, shown.strip() in done.stdout) == (0, True), done
            commands += 1
    assert commands


def test_from_the_wheel_to_plugins_and_back(checkout, tmp_path, flow, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    venv = Venv(tmp_path / "venv")
    venv.pip("install", "hatchling", "editables")
    examples = [checkout / example.relative_to(ROOT) for example in EXAMPLES]
    wheels = tmp_path / "wheels"
    venv.pip("wheel", "--no-deps", "--wheel-dir", wheels, checkout, *examples)
    has_canvas = (checkout / BUNDLE).exists()
    shutil.rmtree(checkout)
    (wheel,) = wheels.glob("threadle-*.whl")
    venv.pip("install", wheel)
    (site,) = venv.path.glob("lib/*/site-packages")
    ours = {path: path.read_bytes() for path in site.glob("threadle*/**/*.*") if path.is_file()}

    strays = ["plugins", "providers", "examples", "builtin_nodes", "tests"]
    strays += [example.name.replace("-", "_") for example in examples]
    assert [name for name in strays if (site / name).exists()] == []
    assert venv.threadle("run", "hello-mcp")["status"] == "done"
    with venv.serving() as server:
        assert server.has_canvas() == has_canvas

    venv.pip("install", *(path for path in wheels.iterdir() if path != wheel))
    assert {row["status"] for row in venv.threadle("plugins")} == {"ok"}
    flow.prompt("p", "key: sk-" + "x" * 30).add("r", "redact", "p")
    flow.add("t", "tripwire", "r", mode="secrets", action="abort")
    graph = flow.agent("a", "t", provider="openai-compatible", model="m").output("out", "a").save()
    with serving() as server:
        venv.run("threadle", "config", "openaiBaseUrl", server.url)
        assert venv.threadle("run", graph)["outputs"] == {"out": "hello"}
    assert server.bodies[0]["messages"][0]["content"] == "key: [redacted: API key]"
    assert [row["kind"] for row in venv.threadle("secrets", graph)] == ["API key"]

    venv.pip("uninstall", *(example.name for example in examples))
    refusal = venv.threadle("run", graph)
    assert refusal["status"] == "refused"
    assert re.search('unknown node type "redact".* Install the plugin', refusal["error"])
    assert 'unknown tripwire mode "secrets"' in refusal["error"]
    assert 'unknown command "secrets"' in venv.threadle("secrets")["error"]

    follow_the_tutorial(venv)
    assert all(path.read_bytes() == content for path, content in ours.items())
