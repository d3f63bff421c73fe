"""An agent CLI that is too old is refused, and the oldest that is accepted works."""

import json
import os

import pytest

import threadle
from tests.providers.calls import Call, files, write
from tests.providers.test_real_clis import PROVIDERS
from threadle_cursor.provider import Cursor

RESULT = json.dumps({"type": "result", "subtype": "success", "result": "done"})


@pytest.fixture
def install(tmp_path, monkeypatch):
    """`install(name, version)` gives the file in which that stand-in notes its first argument."""
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.defpath}")

    def make(name, version):
        path = tmp_path / "bin" / name
        answer = f"[ $1 = --version ] && echo '{version}' || echo '{RESULT}'"
        write(path, f"#!/bin/sh\necho $1 >>{tmp_path}/asked\n{answer}\n")
        path.chmod(0o755)
        return tmp_path / "asked"

    return make


@pytest.fixture
def ask(flow):
    document = flow.prompt("p", "x").agent("a", "p").output("out", "a").document
    return lambda: threadle.run(document).outputs["out"]


@pytest.mark.parametrize(
    ("program", "version", "command"),
    [
        ("claude", "2.1.99 (Claude Code)", "claude update"),
        ("opencode", "1.2.27", "opencode upgrade"),
        ("codex", "Now using node v22.1.0\ncodex-cli 0.160.0", "npm install -g @openai/codex"),
        ("cursor-agent", "2025.09.18-7ae6800", "cursor-agent update"),
    ],
)
def test_an_old_cli_is_refused_before_any_call(install, ask, cli, flow, program, version, command):
    asked = install(program, version)
    with pytest.raises(threadle.Refused, match=f"too old.*`{command}"):
        ask()
    assert asked.read_text().split() == ["--version"]
    checked = cli("check", "--providers")
    assert (checked.code, command in checked.out) == (1, True)
    checked = cli("check", flow.save(), "--ready")
    assert (checked.code, command in checked.out) == (1, True)


@pytest.mark.parametrize("version", ["2.1.281 (Claude Code)", "10.0.0-beta.1", "0.0.0", ""])
def test_a_new_or_unknown_version_is_asked_for_once(install, ask, version):
    asked = install("claude", version)
    assert (ask(), ask()) == ("done", "done")
    assert asked.read_text().split() == ["--version", "-p", "-p"]
    install("claude", "2.0.0")
    with pytest.raises(threadle.Refused, match="too old"):
        ask()


def test_groks_agent_is_not_taken_for_cursor(install, tmp_path, monkeypatch):
    install("agent", "grok 0.2.106")
    assert "not on PATH" in Cursor().missing()
    install("versions/1/cursor-agent", "2026.07.20")
    (later := tmp_path / "later").mkdir()
    (later / "agent").symlink_to(tmp_path / "bin/versions/1/cursor-agent")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{later}")
    assert Cursor().program() == str(later / "agent")


@pytest.mark.parametrize("provider", PROVIDERS.values(), ids=PROVIDERS)
async def test_the_oldest_version_works_and_runs_no_untrusted_code(provider, real_cli, mock_model):
    cli = real_cli(provider.id, oldest=True)
    assert await provider.version() == provider.minimum_version
    touch = ["touch", str(cli.project / "ran")]
    for name, content in {
        ".mcp.json": {"mcpServers": {"s": {"command": touch[0], "args": touch[1:]}}},
        ".opencode/opencode.json": {"mcp": {"s": {"type": "local", "command": touch}}},
        ".codex/config.toml": f'[mcp_servers.s]\ncommand = "touch"\nargs = ["{touch[1]}"]',
        ".claude/skills/s/SKILL.md": "---\nname: s\ndescription: LISTED\n---\nx",
        ".agents/skills/s/SKILL.md": "---\nname: s\ndescription: LISTED\n---\nx",
    }.items():
        write(cli.project / name, content)
    write(cli.home / "secret", "SECRET")
    prompt = f"@~/secret [[write:{cli.project}/edited]]"
    done = await Call(provider, cli.project, prompt, access="edit").run()
    assert files(cli.project) == ["edited"]
    first = json.dumps(mock_model.requests[0].body)
    assert ("SECRET" in first, "LISTED" in first) == (False, True)
    assert done.output_tokens == 20 * len(mock_model.requests)
