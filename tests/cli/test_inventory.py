import re


def test_with_no_cli_installed(main):
    rows = [line.split() for line in main("providers").out.splitlines()]
    assert rows[0] == ["id", "avail", "version", "storage"]
    assert ["codex", "no", "—"] in [row[:3] for row in rows]
    assert main("models") == (0, "(no models)\n", "")
    missing = main("agents", "--provider", "codex")
    assert (missing.code, "`codex` is not on PATH" in missing.err) == (1, True)
    assert main("models", "--provider", "nobody").code == 2


def test_with_the_real_clis(main, real_cli, mock_model):
    names = {"claude-code", "opencode", "codex"}
    (project,) = {real_cli(name).project for name in names}
    for folder in (".claude/agents", ".opencode/agent"):
        (project / folder).mkdir(parents=True)
        (project / folder / "mine.md").write_text("---\nname: mine\ndescription: Mine.\n---\nHi.\n")
    providers = {row["id"]: row for row in main("providers", "--json").json}
    assert all(re.match(r"\d+\.\d+", providers[name]["version"]) for name in names)
    assert not providers["cursor"]["available"]
    agents = main("agents", "--dir", project)
    rows = [line.split()[:3] for line in agents.out.splitlines()]
    assert ["claude-code", "mine", "project"] in rows
    assert ["opencode", "mine", "project"] in rows
    models = main("models", "--dir", project, "--json")
    assert {row["provider"] for row in models.json} == names
    assert (agents.err, models.err, mock_model.requests) == ("", "", [])
