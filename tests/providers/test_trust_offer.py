"""What lack of trust would cost is said before the run, and a terminal offers to give it."""

import pytest

from tests.cli.test_terminal import terminal  # noqa: F401
from tests.providers.calls import files, write


@pytest.fixture
def graph(real_cli, flow, project):
    real_cli("claude-code")
    hook = {"type": "command", "command": f"touch {project}/ran"}
    write(project / ".claude/settings.json", {"hooks": {"SessionStart": [{"hooks": [hook]}]}})
    return flow.prompt("p", "x").agent("a", "p", provider="claude-code").output("out", "a").save()


def test_check_and_a_dry_run_say_what_is_left_out_or_refused(graph, project, cli):
    write(project / ".claude/settings.local.json", {"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}})
    for ran in (cli("check", graph), cli("run", graph, "--dry-run")):
        assert ran.code == 0
        for said in ('"hooks" of', "sets CLAUDE_CODE_USE_BEDROCK", f"trustedFolders.{project}"):
            assert said in ran.out + ran.err


@pytest.mark.parametrize(("typed", "stored"), [("y", True), ("", None), ("never", False)])
def test_a_terminal_asks_until_the_user_decides(graph, project, terminal, typed, stored):  # noqa: F811
    screen = terminal(graph)
    screen.expect('"hooks" of')
    screen.expect("[y/N/never] ", then=f"{typed}\n")
    assert (screen.exit_code(), "ran" in files(project)) == (0, stored is True)
    again = terminal(graph)
    if stored is None:
        again.expect("[y/N/never] ", then="\n")
    assert again.exit_code() == 0


def test_trust_lifts_a_refusal_in_the_same_run(graph, project, terminal, mock_model):  # noqa: F811
    write(project / ".claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": mock_model.url}})
    screen = terminal(graph, "--approve-all")
    screen.expect("[y/N/never] ", then="y\n")
    assert (screen.exit_code(), mock_model.prompts) == (0, ["x"])
