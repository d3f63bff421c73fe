"""The bundled graphs on the real agent CLIs, which talk to the mock model."""

import json

import pytest

import threadle
from tests.examples.bundled import WITH_AGENTS, document
from threadle.testing.mock_model import WRITTEN

STARTER = "plan-implement-review"


@pytest.mark.parametrize("name", [name for name in WITH_AGENTS if name != STARTER])
def test_it_runs_on_claude_code(real_cli, mock_model, name):
    result = threadle.run(name, directory=real_cli("claude-code").project, approve_all=True)
    assert (len(mock_model.requests), sorted(result.outputs)) == WITH_AGENTS[name]
    assert all("mock reply to: " in text for text in result.outputs.values())
    assert result.spend.usd > 0


def run_starter(cli, mock_model, project, target):
    """Every agent is told to write a file. Returns each step's last request to the model."""
    (project / "mine.txt").write_text("uncommitted")
    task = f"[[shell:git status --short --untracked-files=all]] [[write:{project}/new.txt]]"
    ran = cli("run", target, "--param", f"task={task}", "--approve-all", "--dir", project, "--json")
    assert ran.code == 0, ran.err
    assert ran.json["outputs"]["verdict"].startswith("mock reply to: ")
    assert (project / "new.txt").read_text() == WRITTEN
    assert (project / "mine.txt").read_text() == "uncommitted"
    assert {denial["node"] for denial in ran.json["denials"]} == {"plan", "review"}

    last = {request.prompt.split()[0]: request for request in mock_model.requests if request.tools}
    steps = last["Plan"], last["Carry"], last["Review"]
    assert ["?? new.txt" in step.tool_results[0] for step in steps] == [False, False, True]
    return steps


@pytest.mark.parametrize("provider", ["claude-code", "opencode", "codex"])
def test_the_starter_edits_with_any_one_cli_installed(cli, real_cli, mock_model, provider):
    _, _, review = run_starter(cli, mock_model, real_cli(provider).project, STARTER)
    assert "<plan>\nmock reply to: " in review.prompt
    assert "<report>\nmock reply to: " in review.prompt


def test_one_graph_mixes_claude_code_and_opencode(cli, real_cli, mock_model, tmp_path):
    real_cli("claude-code")
    project = real_cli("opencode").project
    graph = document(STARTER, implement={"ref": {"provider": "opencode", "name": "build"}})
    (tmp_path / "mixed.json").write_text(json.dumps(graph))
    steps = run_starter(cli, mock_model, project, tmp_path / "mixed.json")
    callers = [step.headers["user-agent"].split("/")[0] for step in steps]
    assert callers == ["claude-cli", "opencode", "claude-cli"]
