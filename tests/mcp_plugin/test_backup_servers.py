"""threadle's own list of servers in a backup."""

import json
from pathlib import Path

import pytest

import threadle
from tests.mcp_plugin.support import KEY, calling, write
from threadle_backup.saving import make_backup
from threadle_mcp.client.definitions import LEFT_OUT
from threadle_mcp.client.redacting import redacted

RANDOM = "9f8e7d6c5b4a39281706f5e4"


@pytest.fixture
def move(cli, tmp_path, monkeypatch):
    def move(*flags):
        exported = cli("export", "--backup", "backup.json", *flags)
        assert Path("backup.json").stat().st_mode & 0o777 == 0o600
        monkeypatch.setenv("THREADLE_CONFIG_DIR", str(tmp_path / "new"))
        return exported

    return move


def statuses(cli):
    rows = cli("mcp", "servers", "--json").json
    return [(row["origin"], row["status"]) for row in rows if row["name"] == "puppet"]


def test_secrets_stay_behind_and_the_server_says_so(cli, puppet, move, tmp_path):
    assert "--with-secrets" in move().err
    assert KEY not in Path("backup.json").read_text()
    assert "--with mcp" in cli("import", "backup.json").out
    assert statuses(cli) == []
    assert LEFT_OUT in cli("import", "backup.json", "--with", "mcp").out
    assert statuses(cli) == [("restored", "invalid")]
    assert LEFT_OUT in cli("mcp", "tools", "puppet", "--accept-imported").err
    write(tmp_path / "new/mcp/restored.json", puppet.own_file.read_text())
    assert (statuses(cli), puppet.starts) == ([("restored", "unconfirmed")], 0)


def test_a_restored_server_starts_only_once_the_user_agrees(cli, puppet, move):
    assert "left out" not in move("--with-secrets").err
    assert cli("import", "backup.json", "--with", "all", "--json").json["skipped"] == []
    graph = calling("env").save()
    assert "came from a backup" in cli("run", graph).err
    assert "came from a backup" in cli("mcp", "tools", "puppet").err
    assert puppet.starts == 0
    assert cli("run", graph, "--accept-imported").code == cli("run", graph).code == 0
    assert cli("import", "backup.json", "--with", "all", "--json").json["written"] == []
    files = make_backup(threadle.App())["files"]
    assert "mcp/restored.json" in [file["path"] for file in files]


def test_it_takes_the_place_of_no_server_that_is_here(cli, puppet, move, tmp_path):
    entries = dict.fromkeys(("puppet", "mine", "new"), puppet.entry())
    write(puppet.own_file, {"mcpServers": entries})
    move("--with-secrets")
    typed = '{"mcpServers": {"mine": {"command": "x"}}} // A comment'
    own = write(tmp_path / "new/mcp/servers.json", typed)
    puppet.install(to="~/.cursor/mcp.json")
    said = cli("import", "backup.json", "--with", "mcp").out
    assert ("stays for mine" in said, "comes before the restored one" in said) == (True, True)
    assert own.read_text() == typed
    assert statuses(cli) == [("user", "ready"), ("restored", "shadowed")]


def test_a_damaged_list_is_named_and_never_written_over(cli, puppet, move, tmp_path):
    write(puppet.own_file.with_name("keys.env"), f"API_KEY={KEY}")
    assert "left out mcp/keys.env" in move().err
    damaged = write(tmp_path / "new/mcp/restored.json", "{")
    assert "cannot be used" in cli("import", "backup.json", "--with", "mcp").out
    assert "left out mcp/restored.json" in cli("export").err
    assert damaged.read_text() == "{"


@pytest.mark.parametrize(
    "entry",
    [
        {"command": "x", "env": {"PLAIN": KEY}},
        {"command": "x", "environment": {"A": f"${{A:-{KEY}}}"}},
        {"command": "x", "args": ["--token", KEY]},
        {"command": ["x", f"--api-key={KEY}"]},
        {"command": "x", "args": [f"postgres://me:{KEY}@host/db"]},
        {"command": "x", "args": ["--header", f"Authorization: Bearer {KEY}"]},
        {"command": "x", "args": [f"${{A:-{KEY}}}", f"sk-{KEY}-{RANDOM}"]},
        {"command": "x", "args": [f"https://host/mcp?t={KEY}"]},
        {"url": "https://host/mcp", "headers": {"X-Team": KEY}},
        {"url": f"https://me:{KEY}@host/{RANDOM}/mcp?t={KEY}"},
        {"url": f"https://[{KEY}"},
        {"url": "https://host/mcp", "oauth": {"clientSecret": KEY}},
        {"command": "x", "env": [KEY]},
        KEY,
    ],
)
def test_a_secret_is_left_out_wherever_it_stands(entry):
    text = json.dumps(redacted(entry))
    assert (KEY in text, RANDOM in text, LEFT_OUT in text) == (False, False, True)


@pytest.mark.parametrize(
    "entry",
    [
        {"command": "npx", "args": ["-y", "@scope/server-filesystem@2025.1.0", "${HOME}/a", 3]},
        {"command": f"/nix/store/{RANDOM}-x/bin/x", "args": ["--token", "${T}"], "cwd": "/a"},
        {"command": "x", "env": {"API_KEY": "${FILES_KEY}", "EMPTY": ""}, "disabled": True},
        {"type": "http", "url": "https://host/mcp", "headers": {"Authorization": "Bearer ${T}"}},
        {"url": "https://host/mcp?key=${T}"},
    ],
)
def test_an_entry_without_secrets_stays_as_it_is(entry):
    assert redacted(entry) == entry
