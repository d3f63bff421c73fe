"""What settings and triggers may carry into a backup, and out of one."""

import json
import shlex
from pathlib import Path

import pytest

import threadle
from threadle_backup.restore import restore_backup
from threadle_backup.saving import make_backup
from threadle_triggers.file import MOST_TRIGGERS, read_triggers

NOTIFY = [{"url": "https://chat.example.com/hook/s3cret"}, {"command": ["say", "it's s3cret"]}]
GRANTS = {
    "trustedFolders": {"/": True},
    "notify": NOTIFY,
    "worktreeSetup": ["make", "setup"],
    "editor": {"mode": "command", "command": "/opt/theirs/code"},
    "mcpPublishAllowlist": None,
}


def trigger(name, **more):
    return {"id": name, "graphId": "hello-wire", "kind": "webhook", **more}


def app_with(home, settings=None, triggers=None):
    threadle.private_folder(home)
    (home / "settings.json").write_text(json.dumps(settings or {}))
    (home / "triggers.json").write_text(json.dumps({"triggers": triggers or []}))
    return threadle.App(home)


def settings_in(home):
    return json.loads((home / "settings.json").read_text())


def restore(app, source, *, with_secrets=True):
    backup = make_backup(source, with_secrets=with_secrets)
    report = restore_backup(app, backup, ["settings", "triggers"])
    return [each["why"] for each in report["skipped"] if "on request" not in each["why"]]


@pytest.mark.parametrize("disabled", [[], ["triggers"]])
def test_notifiers_go_in_only_with_secrets(cli, threadle_home, disabled):
    settings = {"notify": NOTIFY, "maxAgentCalls": 3, "disabledPlugins": disabled}
    app_with(threadle_home, settings, [trigger("t", notify=NOTIFY)])
    plain = cli("export", "--backup", "-")
    assert ("s3cret" in plain.out, "maxAgentCalls" in plain.out) == (False, True)
    assert "settings.json: notify, which may hold secrets. --with-secrets" in plain.err
    assert ("Disabled plugins: triggers" if disabled else "the notifiers of t,") in plain.err
    whole = cli("export", "--backup", "-", "--with-secrets")
    assert whole.out.count("s3cret") == (2 if disabled else 4)


def test_a_damaged_file_gives_away_no_secret(threadle_home):
    app = app_with(threadle_home)
    for name in ("settings.json", "triggers.json"):
        (threadle_home / name).write_text(json.dumps({"notify": NOTIFY})[:-1])
    backup = make_backup(app)
    assert "s3cret" not in json.dumps(backup)
    assert sum("not valid JSON" in each["why"] for each in backup["skipped"]) == 2


def test_a_restore_says_what_the_backup_lacks(threadle_home, tmp_path):
    old = app_with(tmp_path / "old", {"notify": NOTIFY}, [trigger("t", notify=NOTIFY)])
    notes = restore(threadle.App(threadle_home), old, with_secrets=False)
    assert [note.split(",")[0] for note in notes] == [
        "the backup lacks notify",
        "the backup lacks the notifiers of t",
    ]
    assert restore(old, old, with_secrets=False) == ["it has nothing new"] * 2


def test_what_gives_trust_is_set_only_by_the_command_that_shows_it(cli, threadle_home, tmp_path):
    old = app_with(tmp_path / "old", {**GRANTS, "maxAgentCalls": 3})
    Path("b.json").write_text(json.dumps(make_backup(old, with_secrets=True)))
    for _ in range(2):
        lines = cli("import", "b.json", "--with", "all").out.splitlines()
        assert settings_in(threadle_home) == {"maxAgentCalls": 3}
    for line in lines:
        if command := line.partition("run: threadle ")[2]:
            assert cli(*shlex.split(command)).code == 0
    assert settings_in(threadle_home) == {**GRANTS, "maxAgentCalls": 3, "schemaVersion": 1}
    assert "threadle config" not in cli("import", "b.json", "--with", "all").out


def test_trust_that_was_withdrawn_comes_back_and_ours_stays(threadle_home, tmp_path):
    old = app_with(tmp_path / "old", {"trustedFolders": {"/a": True, "/b": False, "/c": False}})
    notes = restore(app_with(threadle_home, {"trustedFolders": {"/c": True}}), old)
    assert settings_in(threadle_home) == {"trustedFolders": {"/b": False, "/c": True}}
    assert """'{"/c": true, "/a": true, "/b": false}'""" in notes[1]


def test_no_key_slips_in_while_its_plugin_is_disabled(threadle_home, tmp_path):
    old = app_with(tmp_path / "old", {"worktreeSetup": ["make"]})
    notes = restore(app_with(threadle_home, {"disabledPlugins": ["git"]}), old)
    assert settings_in(threadle_home) == {"disabledPlugins": ["git"]}
    assert "no plugin knows worktreeSetup" in notes[0]


def test_restored_triggers_leave_the_file_usable(threadle_home, tmp_path):
    ours = [trigger(f"t{number}") for number in range(MOST_TRIGGERS - 1)]
    theirs = [trigger("T0"), trigger("fits", notify=NOTIFY), trigger("late"), "junk"]
    app = app_with(threadle_home, triggers=ours)
    notes = restore(app, app_with(tmp_path / "old", triggers=theirs))[-1]
    entries, damage = read_triggers(app)
    added = theirs[1] | {"enabled": False}
    assert ([entry.written for entry in entries], damage) == ([*ours, added], None)
    for said in ("stays for T0", "fits has notifiers", "late is left out", "#4 is left out"):
        assert said in notes
