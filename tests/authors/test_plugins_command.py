import json
import subprocess
import sys

import pytest

import threadle
from tests.authors.packages import ROOT, asks_for_threadle

SHOUT = """
    import pathlib, threadle

    pathlib.Path("imported").touch()
    print("a banner")

    async def shout(config, step):
        return "HEY"

    @threadle.hookimpl
    def threadle_node_types():
        return [threadle.NodeType(id, "", threadle.NoConfig, shout) for id in ("shout", "prompt")]
"""
HEAD = "import sys\nfrom threadle import *\n"


def hook(name, returned):
    return f"{HEAD}@hookimpl\ndef threadle_{name}():\n    return {returned}\n"


def provider(body):
    return hook("providers", "[P()]") + f"class P(Provider):\n    call = None\n    {body}\n"


BROKEN = {
    "raises": ("1 / 0", "ZeroDivisionError"),
    "exits": (HEAD + "sys.exit(3)", "SystemExit: 3"),
    "garbled": ("def (", "SyntaxError"),
    "unmarked": ("def threadle_node_types(): ...", "Mark each with @threadle.hookimpl"),
    "leaves": (hook("commands", "sys.exit()"), "SystemExit"),
    "nothing": (hook("node_types", "None"), "a list of NodeType, not NoneType"),
    "text": (hook("run_options", "'abc'"), "a list of RunOption, not of str"),
    "single": (hook("commands", "CommandEntry('a', 'b', 'c')"), "not CommandEntry"),
    "mixed": (hook("node_types", "[CommandEntry('a', 'b', 'c')]"), "not of CommandEntry"),
    "aliases": (hook("commands", "[CommandEntry('a', 'b', 'c', None)]"), "aliases must be a tuple"),
    "order": (hook("step_wrappers", "[StepWrapper('a', print, None)]"), "order must be"),
    "path": (hook("catalog", "[CatalogEntry('a', 'recipe', None, '')]"), "path must be"),
    "section": (hook("settings", "[SettingsSection('a', dict)]"), "@threadle.config"),
    "nameless": (provider("pass"), "Provider.id must be"),
    "rank": (provider("id, rank = 'p', 'first'"), "Provider.rank must be"),
    "git": (hook("node_types", "[]"), "another plugin has that name"),
}


def rows(cli):
    return {row["name"]: row for row in cli("plugins", "--json").json}


@pytest.fixture
def settings(threadle_home):
    threadle_home.mkdir()
    return threadle_home / "settings.json"


def test_the_list(cli, site):
    site.add("shout", SHOUT)
    found = rows(cli)
    assert found.pop("shout") == {
        **{"name": "shout", "distribution": "their-shout", "version": "1.2", "status": "problems"},
        "hooks": {"threadle_node_types": ["shout", "prompt"]},
        "problems": ['plugin "shout" repeats the id "prompt" of plugin "nodes", which keeps it'],
    }
    built_in = {(row["distribution"], row["version"], row["status"]) for row in found.values()}
    assert built_in == {("threadle", threadle.__version__, "ok")}
    table = cli("plugins")
    assert "shout their-shout 1.2 problems node_types" in " ".join(table.out.split())
    assert "repeats the id" in table.err


def test_broken_plugins_break_nothing_else(cli, site, flow):
    for name, (source, _) in BROKEN.items():
        site.add(name, source)
    site.add("moody", provider("id = 'moody'\n    def missing(self): raise KeyError('mood')"))
    problems = {row["distribution"]: row["problems"] for row in cli("plugins", "--json").json}
    for name, (_, expected) in BROKEN.items():
        (problem,) = problems[f"their-{name}"]
        assert expected in problem
    for command in ("help", "config", "recipes", "providers"):
        assert cli(command).code == 0
    path = flow.prompt("p", "hi").agent("a", "p").output("out", "a").save()
    assert cli("run", path, "--dry-run", "--json").json["status"] == "done"
    assert "no agent CLI is installed" in cli("run", path).err


def test_a_disabled_plugin_is_not_imported(cli, site, flow, project, settings):
    site.add("shout", SHOUT)
    settings.write_text('\ufeff{"theme": "dark"}\r\n')
    path = flow.add("s", "shout").output("out", "s").save()
    assert cli("plugins", "disable", "their-shout").code == 0
    assert json.loads(settings.read_text())["theme"] == "dark"
    (project / "imported").unlink()
    assert rows(cli)["shout"]["status"] == "disabled"
    assert "Disabled plugins: shout" in cli("run", path).err
    assert not (project / "imported").exists()
    assert cli("plugins", "enable", "SHOUT", "--json").json == {"name": "shout", "enabled": True}
    assert cli("run", path, "--json").json["outputs"] == {"out": "HEY"}


def test_nobody_is_locked_out(cli, settings):
    assert cli("plugins", "disable", "commands").code == 2
    settings.write_text(json.dumps({"disabledPlugins": [*rows(cli), "uninstalled"]}))
    assert cli("help").code == cli("config").code == 0
    assert cli("plugins", "enable", "uninstalled").code == 0
    assert cli("plugins", "enable", "nodes").code == 0
    enabled = [name for name, row in rows(cli).items() if row["status"] != "disabled"]
    assert enabled == ["commands", "nodes"]


def test_changes_made_together_are_all_kept(cli, settings):
    names = ["claude", "codex", "cursor", "opencode"]
    assert [each.wait() for each in [cli.start("plugins", "disable", n) for n in names]] == [0] * 4
    assert json.loads(settings.read_text())["disabledPlugins"] == names


@pytest.mark.parametrize("damage", ["{", '{"disabledPlugins": "shout"}', '{"disabledPlugin": []}'])
def test_damaged_settings_leave_the_built_ins(cli, site, project, settings, damage):
    site.add("shout", SHOUT)
    settings.write_text(damage)
    helped = cli("help")
    assert (helped.code, cli("run", "hello-wire").code) == (0, 0)
    assert f"only built-in plugins are loaded: {settings}" in helped.err
    assert str(settings) in cli("plugins", "disable", "shout").err
    assert (settings.read_text(), (project / "imported").exists()) == (damage, False)


def test_config_mends_a_wrong_list(cli, settings):
    settings.write_text('{"disabledPlugins": 5}')
    assert cli("config", "disabledPlugins", "--unset").code == 0
    assert cli("help").err == ""


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["disable", "claud"], 'did you mean "claude"'),
        (["disable", "threadle"], "there is no plugin"),
        (["disabel", "x"], 'did you mean "disable"'),
        (["enable"], "needs a name"),
        (["new", "../up"], "is no plugin name"),
        (["new", "9lives"], "is no plugin name"),
        (["new", "a" * 41], "is no plugin name"),
        (["new", "judge"], "Choose another name"),
        (["new", "threadle-git"], "Choose another name"),
    ],
)
def test_a_wrong_request_changes_nothing(cli, project, settings, words, message):
    ran = cli("plugins", *words)
    assert (ran.code > 0, message in ran.err) == (True, True), ran
    assert (list(project.iterdir()), settings.exists()) == ([], False)


def test_the_scaffold_is_clean_and_never_overwritten(cli, project):
    folder = project / "threadle-word-count"
    assert cli("plugins", "new", "Word_Count", "--json").json == {"path": str(folder)}
    assert not asks_for_threadle(folder)
    ruff = [sys.executable, "-m", "ruff"]
    for argv in (["check"], ["format", "--check"]):
        subprocess.run([*ruff, *argv, "--config", ROOT / "pyproject.toml"], cwd=folder, check=True)
    (folder / "README.md").write_text("mine")
    assert "exists already" in cli("plugins", "new", "word-count").err
    assert (folder / "README.md").read_text() == "mine"
