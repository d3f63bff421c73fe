"""The manual's examples run, and its links and tables match the product."""

import json
import re
from pathlib import Path

import pytest

from threadle.actions.config import effective_settings

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
MANUAL = "\n".join(page.read_text() for page in PAGES)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_every_command_setting_and_run_flag_is_mentioned(threadle_app, cli):
    for name in threadle_app.registry.commands:
        assert re.search(rf"(`|threadle ){name}\b", MANUAL), name
    for key in effective_settings(threadle_app):
        assert f"`{key}" in MANUAL, key
    flags = re.findall(r"^  (--[\w-]+)", cli("help", "run").out, re.M)
    assert flags
    assert [flag for flag in flags if flag not in MANUAL] == []


def test_the_example_graph(run, scripted):
    answers = iter(["Perhaps.", "NO, they differ."])
    scripted.script = lambda request, emit: next(answers)
    result = run(json.loads(blocks("docs/graphs.md", "json")[0]))
    assert result.outputs == {"verdict": "NO, they differ."}


def test_the_json_example_has_the_real_keys(cli):
    shown, real = (
        json.loads(blocks("docs/cli.md", "json")[0]),
        cli("run", "hello-wire", "--json").json,
    )
    assert (shown.keys(), shown["spend"].keys()) == (real.keys(), real["spend"].keys())


def test_the_python_examples(threadle_app, scripted, capsys):
    names = {}
    for block in blocks("docs/python.md", "python"):
        exec(block, names)
    assert "tides" in capsys.readouterr().out
    names["test_the_agent_is_asked_once"](threadle_app, scripted)
