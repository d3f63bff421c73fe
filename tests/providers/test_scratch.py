"""Every agent may read the job's scratch folder, and one that edits may write there."""

import json

import pytest

from tests.providers.calls import Call, files, write
from threadle_claude.provider import ClaudeCode
from threadle_codex.provider import Codex
from threadle_cursor.permissions import write_config
from threadle_opencode.provider import Opencode

PROVIDERS = {provider.id: provider for provider in (ClaudeCode(), Opencode(), Codex())}
READS = {
    "claude-code": '[[tool:Read {"file_path": "%s"}]]',
    "opencode": '[[tool:read {"filePath": "%s"}]]',
    "codex": "[[shell:cat %s]]",
}


@pytest.mark.parametrize("access", ["read", "edit"])
@pytest.mark.parametrize("provider", PROVIDERS)
async def test_on_the_real_clis(real_cli, mock_model, provider, access):
    cli = real_cli(provider)
    scratch = cli.home / "runs/job_1/scratch"
    write(scratch / "plan.md", "the plan")
    # Codex would otherwise write anywhere under /tmp.
    with (cli.home / ".codex/config.toml").open("a") as config:
        config.write("\n[sandbox_workspace_write]\nexclude_slash_tmp = true\n")
        config.write("exclude_tmpdir_env_var = true\n")
    prompt = READS[provider] % (scratch / "plan.md")
    prompt += f"[[write:{scratch}/notes.md]][[write:{scratch.parent}/beside.md]]"
    await Call(PROVIDERS[provider], cli.project, prompt, access=access, scratch=str(scratch)).run()
    assert "the plan" in mock_model.requests[-1].tool_results[0]
    assert (scratch / "notes.md").exists() == (access == "edit")
    assert not (scratch.parent / "beside.md").exists()
    assert files(cli.project) == []


@pytest.mark.parametrize("access", ["read", "edit"])
def test_cursors_rules(tmp_path, monkeypatch, access):
    monkeypatch.setenv("CURSOR_CONFIG_DIR", str(tmp_path / "cursor"))
    project, scratch = tmp_path / "project", tmp_path / "job/scratch"
    write_config(tmp_path / "config", access, [], str(project), str(scratch))
    rules = json.loads((tmp_path / "config/cli-config.json").read_text())["permissions"]
    assert f"Read({scratch}/**)" in rules["allow"]
    assert (f"Write({scratch}/**)" in rules["allow"]) == (access == "edit")
    assert f"Write({tmp_path}/j*/**)" not in rules["deny"]
    assert ("Write(/**)" if access == "read" else f"Write({tmp_path}/job/c*/**)") in rules["deny"]
