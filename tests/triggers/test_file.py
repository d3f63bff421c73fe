"""`triggers.json`, and the command that edits it."""

import json
import re
from pathlib import Path

import jsonschema
import pytest

import threadle
from threadle_backup.restore import restore_backup
from threadle_backup.saving import make_backup
from threadle_triggers import manage
from threadle_triggers.file import read_triggers


@pytest.mark.parametrize(
    ("entry", "why"),
    [
        ({"id": "no spaces"}, "id: must be 1 to 64"),
        ({"id": "GOOD"}, "an earlier trigger has the id"),
        ({"kind": "timer"}, "kind: must be one of"),
        ({"kind": "cron"}, "five fields"),
        ({"kind": "watch"}, "paths: give"),
        ({"kind": "cron", "cron": "@daily", "paths": ["src"]}, 'paths: a "cron" trigger has no'),
        ({"kind": "watch", "paths": ["src"], "cron": "@daily"}, 'cron: a "watch" trigger has no'),
        ({"disabled": True}, 'unknown field "disabled"'),
        ({"max_daily_spend": 1}, 'did you mean "maxDailySpend"'),
        ({"maxDailySpend": 0}, "must be above 0"),
        ({"params": {"n": 1}}, "must be text"),
        ({"notify": [{}]}, r'notify\[0\]: needs either "url" or "command"'),
        ({"notify": [{"command": "say done"}]}, "must be a list"),
    ],
)
def test_a_bad_entry_disables_only_itself(threadle_app, write, entry, why):
    write({"id": "good"}, entry, {"id": "also"})
    good, bad, also = read_triggers(threadle_app).entries
    assert (good.problem, bad.trigger, also.problem) == (None, None, None)
    assert re.search(why, bad.problem)
    manage.remove_trigger(threadle_app, bad.id)
    assert [each.id for each in read_triggers(threadle_app).entries] == ["good", "also"]


@pytest.mark.parametrize(
    "damaged",
    ["", "[]", '{"Triggers": []}', '{"triggers": [{},]}', '{"schemaVersion": 2, "triggers": []}'],
)
def test_a_damaged_file_keeps_the_last_good_and_is_not_written(threadle_app, write, damaged):
    file = write({})
    manage.set_enabled(threadle_app, "t", True)
    file.write_text(damaged)
    triggers = read_triggers(threadle_app)
    assert triggers.trigger("t").enabled
    assert str(file) in triggers.damage
    with pytest.raises(threadle.Refused, match="Upgrade" if "2" in damaged else "Mend or delete"):
        manage.remove_trigger(threadle_app, "t")
    assert file.read_text() == damaged


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_windows_saves_it(threadle_app, write, encoding):
    file = write({"comment": "café"})
    file.write_bytes(f"{file.read_text()}\r\n".encode(encoding))
    assert read_triggers(threadle_app).trigger("t").comment == "café"


def test_a_restored_trigger_is_off(threadle_app, write):
    write({"id": "mine"}, {"id": "restored", "enabled": True})
    backup = make_backup(threadle_app)
    write({"id": "mine"})
    restore_backup(threadle_app, backup, ["triggers"])
    assert [each.trigger.enabled for each in read_triggers(threadle_app).entries] == [True, False]


def test_the_manuals_example_fits_the_schema(cli, threadle_app, write):
    manual = (Path(__file__).parents[2] / "docs/triggers.md").read_text()
    example = json.loads(re.search(r"```json\n(.*?)```", manual, re.S)[1])
    validator = jsonschema.Draft202012Validator(cli("schema", "triggers").json)
    assert validator.is_valid(example)
    assert not validator.is_valid({"triggers": [{"id": "t"}]})
    write(*example["triggers"])
    assert [each.problem for each in read_triggers(threadle_app).entries] == [None] * 3


def test_the_command_without_a_server(cli, project, threadle_home):
    assert cli("triggers").out == "(no triggers)\n"
    add = ("triggers", "add", "t", "param-prompt")
    assert 'no param "topik"' in cli(*add, "--webhook", "--param", "topik=x").err
    assert cli(*add, "--webhook", "--cron", "@daily").code == 2
    added = cli(*add, "--cron", "@daily", "--param", "topic=tides", "--max-daily-spend", "$1.50")
    assert "no server is running" in added.err
    assert "already" in cli(*add, "--webhook").err
    (row,) = cli("triggers", "--json").json
    assert (row["state"], row["maxDailySpend"], row["projectDir"]) == ("on", 1.5, str(project))
    assert row["nextAt"] % 60_000 == 0
    cli("triggers", "disable", "t")
    assert re.search(r"t +off +cron +@daily +— +— +\$0.00 of \$1.5", cli("triggers").out)
    cli("triggers", "remove", "t")
    left = json.loads((threadle_home / "triggers.json").read_text())
    assert left == {"schemaVersion": 1, "triggers": []}


def test_adding_an_unconfirmed_workflow_says_how_to_agree(cli, flow):
    Path(".threadle/workflows").mkdir(parents=True)
    flow.prompt("p", "go").add("c", "command", "p", argv=["true"])
    flow.save(".threadle/workflows/theirs.json")
    add = ("triggers", "add", "t", "theirs", "--webhook")
    assert re.search(r"not confirmed.*pass --accept-imported.*true", cli(*add).err, re.S)
    assert cli(*add, "--accept-imported").code == 0
