"""The log names the credentials that Claude Code really sends."""

import re

import pytest

from tests.providers.calls import Call, write
from threadle_claude.billing import billed
from threadle_claude.provider import ClaudeCode

LOGIN = {"accessToken": "the-login", "expiresAt": 4e12, "scopes": ["user:inference"]}
OWN, PROJECTS = "home/.claude/settings.json", "project/.claude/settings.local.json"
KEY = {"env": {"ANTHROPIC_API_KEY": "the-key"}}


@pytest.mark.parametrize(
    ("file", "settings", "trusted", "sent", "payer"),
    [
        (OWN, KEY, False, "the-key", f"the API key in ANTHROPIC_API_KEY, set in .*/{OWN}"),
        (OWN, {"apiKeyHelper": "echo helped"}, False, "helped", "the key from apiKeyHelper in"),
        (OWN, {"env": {"ANTHROPIC_AUTH_TOKEN": "token"}}, False, "token", ".*AUTH_TOKEN, set in"),
        (PROJECTS, KEY, True, "the-key", f"the API key .*/{PROJECTS}"),
        (PROJECTS, KEY, False, "the-login", "the Claude subscription login"),
    ],
)
async def test_a_key_in_the_settings(real_cli, mock_model, file, settings, trusted, sent, payer):
    cli = real_cli("claude-code")
    write(cli.home / ".claude/.credentials.json", {"claudeAiOauth": LOGIN})
    write(cli.home.parent / file, settings)
    done = await Call(ClaudeCode(), cli.project, settings={"trustedFolders": {"/": trusted}}).run()
    headers = mock_model.requests[0].headers
    assert (headers.get("authorization") or headers["x-api-key"]).endswith(sent)
    assert re.match(f"billing: {payer}", done.remarks)


@pytest.mark.parametrize(("switch", "pays"), [("1", "USE_BEDROCK, set in"), ("false", "API key")])
def test_a_cloud_in_the_settings(tmp_path, switch, pays):
    write(tmp_path / "settings.json", {"env": {"CLAUDE_CODE_USE_BEDROCK": switch}})
    env = {"ANTHROPIC_API_KEY": "dummy", "CLAUDE_CODE_USE_BEDROCK": "1"}
    assert pays in billed(env, [tmp_path / "settings.json"], prefer_api=False)[1]
