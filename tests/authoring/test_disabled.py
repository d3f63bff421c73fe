"""Authoring and backup are plugins: the rest works without them, and says what it lacks."""

from pathlib import Path


def test_without_authoring_a_graph_still_runs(cli):
    cli("plugins", "disable", "authoring")
    assert cli("run", "hello-wire").code == 0
    for words in (["check", "hello-wire"], ["plugins", "new", "clip"]):
        refused = cli(*words)
        assert refused.code != 0
        assert "Disabled plugins: authoring" in refused.err


def test_without_backup_a_graph_is_still_exported_and_imported(cli):
    assert cli("export", "--backup", "backup.json").code == 0
    cli("plugins", "disable", "backup")
    assert cli("export", "hello-wire", "graph.json").code == 0
    assert cli("import", "graph.json").code == 0
    for words in (["export", "--backup", "second.json"], ["import", "backup.json"]):
        refused = cli(*words)
        assert (refused.code, "this needs the backup plugin" in refused.err) == (1, True)
    assert not Path("second.json").exists()
