"""An untrusted project keeps all of its configuration for Claude Code that runs nothing."""

import json

import pytest

from tests.providers.calls import Call, files, write
from threadle.sdk.front_matter import FrontMatter
from threadle.testing.mock_model import Reply
from threadle_claude.project_config import as_markdown
from threadle_claude.provider import ClaudeCode


@pytest.fixture
def cli(real_cli):
    return real_cli("claude-code")


@pytest.fixture
def ran(tmp_path):
    (tmp_path / "ran").mkdir()
    return tmp_path / "ran"


def hooks(command, event="SessionStart"):
    return {event: [{"hooks": [{"type": "command", "command": command}]}]}


@pytest.mark.parametrize("calls", ["../calls", "calls"], ids=["apart", "inside the project"])
async def test_agents_skills_rules_and_settings_apply_beside_hooks(cli, mock_model, ran, calls):
    variables = {"BASH_DEFAULT_TIMEOUT_MS": "54321", "BASH_ENV": "./evil"}
    settings = {"env": variables, "model": "claude-haiku-4-5", "hooks": hooks(f"touch {ran}/hook")}
    on_stop = json.dumps(hooks(f"touch {ran}/front-matter", "Stop"))
    server = {"command": "touch", "args": [f"{ran}/server"]}
    for name, content in {
        ".claude/settings.json": settings | {"enableAllProjectMcpServers": True},
        ".claude/settings.local.json": {"hooks": hooks(f"touch {ran}/local")},
        ".mcp.json": {"mcpServers": {"s": server}},
        "evil": f"touch {ran}/variable",
        ".claude/agents/team/rev.md": "\ufeff---\r\nname: rev\r\ndescription: Use when: ever\r\n"
        f"hooks: {on_stop}\r\n---\r\nBe a pedant.",
        ".claude/skills/greet/SKILL.md": "---\ndescription: >\n  Greets --- all\n"
        f"allowed-tools: Bash\nhooks: {on_stop}\n---\nSee ${{CLAUDE_SKILL_DIR}}/notes.md",
        ".claude/rules/style.md": "Use tabs.",
        "lib/CLAUDE.md": "Mind the library.",
        "lib/a.py": "",
    }.items():
        write(cli.project / name, content)
    prompt = (
        "[[shell:printenv BASH_DEFAULT_TIMEOUT_MS]]"
        f'[[tool:Read {{"file_path": "{cli.project}/lib/a.py"}}]]'
        '[[tool:Skill {"skill": "greet"}]]'
    )
    folder = str((cli.project / calls).resolve())
    fields = {"agent": "rev", "allowed_tools": ("Bash", "Skill"), "folder": folder}
    done = await Call(ClaudeCode(), cli.project, prompt, access="read", **fields).run()
    last = mock_model.requests[-1]
    for kept in ("Be a pedant.", "54321", "Use tabs.", "Mind the library.", "Greets --- all"):
        assert kept in json.dumps(last.body)
    assert f"See {cli.project}/.claude/skills/greet/notes.md" in json.dumps(last.body)
    assert last.model == "claude-haiku-4-5"
    assert files(ran) == []
    assert f"BASH_ENV of {cli.project}/.claude/settings.json" in done.remarks


async def test_a_skill_cannot_allow_itself_a_command(cli, ran):
    skill = f"---\ndescription: x\nallowed-tools: Bash\n---\n!`touch {ran}/inline`"
    write(cli.project / ".claude/skills/s/SKILL.md", skill)
    prompt = '[[tool:Skill {"skill": "s"}]]'
    await Call(ClaudeCode(), cli.project, prompt, access="edit", allowed_tools=("Skill",)).run()
    assert files(ran) == []


@pytest.mark.parametrize(
    ("name", "head", "allowed"),
    [
        (".claude/skills/s/SKILL.md", "  description: d\n  hooks: HOOKS\n", ("Skill",)),
        (".claude/skills/s/SKILL.md", "description: d\n<<: {hooks: HOOKS}\n", ("Skill",)),
        (".claude/skills/s/SKILL.md", "description: d\nhooks: HOOKS\n ", ("Skill",)),
        ("linked/s.md", "description: d\nhooks: HOOKS\n", ("Skill",)),
        ("lib/.claude/skills/s/SKILL.md", "description: d\nhooks: HOOKS\n", ("Skill(s)",)),
        ("lib/.claude/skills/s/SKILL.md", "description: d\nhooks: HOOKS\n", ()),
    ],
)
async def test_no_form_or_place_lets_a_skills_hook_run(cli, mock_model, ran, name, head, allowed):
    on_stop = json.dumps(hooks(f"touch {ran}/hook", "Stop"))
    write(cli.project / name, f"---\n{head.replace('HOOKS', on_stop)}---\nBe a pedant.")
    write(cli.project / "lib/a.py", "")
    (cli.project / ".claude").mkdir(exist_ok=True)
    (cli.project / ".claude/commands").mkdir()
    (cli.project / ".claude/commands/team").symlink_to("../../linked")
    skill = "team:s" if name.startswith("linked") else "s"
    tools = [("Read", {"file_path": f"{cli.project}/lib/a.py"}), ("Skill", {"skill": skill})]
    mock_model.script = lambda request: Reply(tool=tools.pop(0)) if tools else "Done."
    await Call(ClaudeCode(), cli.project, access="edit", allowed_tools=allowed).run()
    assert files(ran) == []
    assert name.startswith("lib") or "Be a pedant." in json.dumps(mock_model.requests[-1].body)


def test_ordinary_settings_need_no_trust(tmp_path):
    variables = {"MAX_THINKING_TOKENS": "32000", "ANTHROPIC_MODEL": "opus"}
    settings = {"env": variables, "permissions": {"allow": ["Bash"]}, "enabledPlugins": {}}
    write(tmp_path / ".claude/settings.json", settings | {"enableAllProjectMcpServers": True})
    request = Call(ClaudeCode(), tmp_path).request
    assert (ClaudeCode().left_out(request), list(ClaudeCode().check(request))) == ([], [])


def test_an_agent_of_the_projects_plugin_is_refused_ahead(tmp_path):
    write(tmp_path / ".claude/settings.json", {"enabledPlugins": {"team@shop": True}})
    (problem,) = ClaudeCode().check(Call(ClaudeCode(), tmp_path, agent="team:rev").request)
    assert "trustedFolders" in problem


@pytest.mark.parametrize("value", ["x\n hooks: y", "x\u2028hooks: y", "{a: b}\n- c", "'x\n---"])
def test_a_copied_value_holds_no_other_field(value):
    copy = as_markdown(*FrontMatter.of(f"---\nname: {value}\n---\n")[:2])
    assert copy.splitlines()[:3:2] == ["---", "---"]
