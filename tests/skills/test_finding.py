"""Which file a node gets, and which it never gets."""

import os
from pathlib import Path

import pytest

from tests.skills.support import link, skill, write
from threadle import Refused


def test_precedence_and_shadowing(given, main, threadle_home):
    shelves = [
        *(f".{tool}/skills" for tool in ("claude", "agents", "cursor", "opencode")),
        *(".threadle/skills/custom", ".threadle/skills/imported"),
        *(threadle_home / "skills/custom", threadle_home / "skills/imported"),
        *(
            f"~/.{tool}/skills"
            for tool in ("claude", "agents", "cursor", "config/opencode", "codex")
        ),
    ]
    files = [skill(shelf, "review", f"body {n}") for n, shelf in enumerate(shelves)]
    rows = main("skills", "--json").json
    assert [row["path"] for row in rows] == list(map(str, files))
    assert [row["shadowedBy"] for row in rows] == [None] + [".claude/skills"] * 12
    assert len({row["source"] for row in rows}) == len(rows)
    for number, row in enumerate(rows):
        # What an exported node keeps is enough to find its very file again.
        text = given("skill", name="review", origin=row["origin"], source=row["source"])
        assert text == f"# Skill: review ({row['source']})\n\nbody {number}\n"
    assert given("skill", name="review", origin="global", source="elsewhere").endswith("body 8\n")
    for number, file in enumerate(files):
        assert given("skill", name="review", origin=None).endswith(f"body {number}\n")
        file.unlink()


@pytest.mark.parametrize(
    "shelf",
    [
        *(".codex/skills", ".opencode/skill", "~/.config/opencode/skill", "~/.opencode/skills"),
        *(".agents/skills/release", "~/.codex/skills/a/b/c", ".claude/skills/other/parts"),
        *("apps/web/.claude/skills", "apps/web/.cursor/skills/release"),
    ],
)
def test_other_folders_that_the_clis_read(given, shelf):
    skill(".claude/skills", "other")
    skill(shelf, "deploy")
    assert given("skill", name="deploy") == f"# Skill: deploy ({shelf})\n\nDo it.\n"


def test_a_packages_skill_shadows_nothing(given, main):
    for shelf in ("~/.claude/skills", "apps/web/.claude/skills", "node_modules/x/.claude/skills"):
        skill(shelf, "deploy", shelf)
    assert given("skill", name="deploy").endswith("\n~/.claude/skills\n")
    assert given("skill", name="/apps/web:deploy").endswith("\napps/web/.claude/skills\n")
    assert len(main("skills", "--json").json) == 2


def test_a_linked_collection_counts_at_home_but_not_outside_a_project(main, tmp_path):
    for name, shelf in (("mine", Path.home() / ".agents/skills"), ("theirs", ".agents/skills")):
        link(Path(shelf, "all"), skill(tmp_path / name, name).parents[1])
        link(Path(shelf, "loop"), ".")
    assert [row["source"] for row in main("skills", "--json").json] == ["~/.agents/skills/all"]


def test_the_tools_own_variables_move_their_folders(given, monkeypatch, tmp_path):
    for variable, inner in [
        ("CLAUDE_CONFIG_DIR", ""),
        ("CODEX_HOME", ""),
        ("XDG_CONFIG_HOME", "opencode"),
    ]:
        monkeypatch.setenv(variable, str(tmp_path / variable))
        skill(tmp_path / variable / inner / "skills", variable)
        assert str(tmp_path) not in given("skill", name=variable)


def test_every_rules_file_is_found(main, given):
    names = [
        *("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".cursorrules", ".cursor/rules/py.mdc"),
        *(".cursor/rules/web/css.mdc", ".github/copilot-instructions.md", ".claude/rules/a.md"),
    ]
    for name in [*names, "README.md", "~/.claude/CLAUDE.md", "~/.config/opencode/AGENTS.md"]:
        write(name, f" in {name}\n\n")
    rows = main("skills", "rules", "--json").json
    assert {row["name"] for row in rows if row["scope"] == "project"} == set(names)
    assert [(r["name"], r["shadowedBy"]) for r in rows if r["scope"] == "global"] == [
        ("AGENTS.md", "project"),
        ("CLAUDE.md", "project"),
    ]
    assert given("rules", name="CLAUDE.md") == "# Rules: CLAUDE.md (project)\n\nin CLAUDE.md\n"
    assert given("rules", name="CLAUDE.md", source="global").endswith("in ~/.claude/CLAUDE.md\n")
    assert given("rules", name="py.mdc").endswith("in .cursor/rules/py.mdc\n")


def test_the_runs_directory_beats_a_path_in_another_project(given, tmp_path):
    theirs = write("AGENTS.md", "first project")
    write(tmp_path / "AGENTS.md", "second project")
    assert given("rules", tmp_path, name="AGENTS.md", path=str(theirs)).endswith("second project\n")


def test_parents_count_up_to_the_repositorys_root_but_home_is_none(given):
    for name in ("AGENTS.md", "CLAUDE.md", "app/CLAUDE.md", "~/AGENTS.md", "~/work/x"):
        write(name, name)
    write("~/.git/HEAD", "")
    for directory in ("app", Path.home() / "work"):
        with pytest.raises(Refused, match="no rules named"):
            given("rules", directory, name="AGENTS.md")
    write(".git/HEAD", "")
    assert given("rules", "app", name="AGENTS.md").endswith("(../project)\n\nAGENTS.md\n")
    assert given("rules", "app", name="CLAUDE.md").endswith("app/CLAUDE.md\n")


def test_a_path_counts_only_if_it_was_found(given):
    skill(".claude/skills", "s", "near")
    far, secret = skill("~/.claude/skills", "s", "far"), write("~/secret.md", "SECRET")
    for path in (str(far), "~/.claude/skills/s/SKILL.md"):
        assert given("skill", path=path).endswith("far\n")
    for path in (str(secret), f"{far.parent}/../../../secret.md", "\0", "~nobody/x", "x" * 9000):
        assert given("skill", name="s", path=path).endswith("near\n")
        with pytest.raises(Refused, match="is no skill file that was found"):
            given("skill", path=path)


@pytest.mark.parametrize(
    ("kind", "name", "path", "target"),
    [
        ("rules", "CLAUDE.md", "CLAUDE.md", "secret.md"),
        ("rules", "secret.md", ".cursor/rules", "."),
        ("rules", "a.mdc", ".cursor/rules/a.mdc", "secret.md"),
        ("skill", "s", ".claude/skills/s/SKILL.md", "secret.md"),
        ("skill", "s", ".claude/skills/s", "s"),
        ("skill", "s", ".claude/skills", "."),
        ("rules", "AGENTS.md", "AGENTS.md", None),
    ],
)
def test_a_projects_link_gives_no_secret(given, main, tmp_path, kind, name, path, target):
    text = "---\ndescription: SECRET\n---\nSECRET"
    files = [write(tmp_path / "secret.md", text), skill(tmp_path, "s", text), write(".env", text)]
    link(path, tmp_path / target if target else files[-1])
    with pytest.raises(Refused, match=r"link|no rules named"):
        given(kind, name=name)
    for action in (["list"], ["rules"], ["export", name, "-"], ["toggle", name, "--manual"]):
        assert "SECRET" not in main("skills", *action, "--json").out
    assert {file.read_text() for file in files} == {text}


def test_the_usual_links_work(given, main, tmp_path):
    link("CLAUDE.md", write("AGENTS.md", "shared").name)
    link(".claude/skills", skill(".agents/skills", "both").parent.parent)
    link(Path.home() / ".claude/skills/mine", skill(tmp_path, "dotfiles", "mine").parent)
    link(".cursor/skills/mine", tmp_path / "dotfiles")
    assert given("rules", name="CLAUDE.md").endswith("shared\n")
    assert given("skill", name="mine").endswith("mine\n")
    rows = main("skills", "--json").json
    assert [(r["name"], r["shadowedBy"], r["error"]) for r in rows] == [
        ("both", None, None),
        ("mine", None, None),
    ]


def test_a_missing_one_is_refused_before_any_work(run, flow, scripted, main):
    skill(".claude/skills", "review-diff")
    flow.prompt("p", "hi").agent("a", "p").add("s", "skill", name="reveiw-diff")
    with pytest.raises(Refused, match=r'no skill named "reveiw-diff" found.*mean "review-diff"'):
        run(flow)
    assert not scripted.requests
    flow.node("s")["data"] = {}
    with pytest.raises(Refused, match="names no skill"):
        run(flow)
    flow.node("s")["muted"] = True
    assert run(flow).status == "done"


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (b"x" * 512_001, "more than 512,000 characters"),
        (b"x" * 3_000_000, "more than 512,000 characters"),
        (b"a\ncaf\xe9", "line 2: this is not UTF-8"),
        ("hi".encode("utf-16-le"), "Save it as UTF-8"),
    ],
    ids=["long", "huge", "latin-1", "utf-16"],
)
def test_an_unusable_file_is_refused_not_cut_or_passed_over(given, main, content, why):
    skill(".claude/skills", "s", content)
    skill("~/.claude/skills", "s")
    with pytest.raises(Refused, match=why):
        given("skill", name="s")
    assert why in main("skills").out


def test_the_limit_is_in_characters(given):
    write("AGENTS.md", "🧵" * 512_000)
    assert given("rules", name="AGENTS.md").count("🧵") == 512_000


def test_files_as_people_save_them(given, main):
    write(".claude/skills/Tidy/skill.md", "\ufeff---\r\nname: neat\r\n---\r\nA\r\nB\r\n")
    write("agents.md")
    Path(".claude/skills/pipe").mkdir()
    os.mkfifo(".claude/skills/pipe/SKILL.md")
    for name in ("Tidy", "tidy", "/tidy", "neat"):
        expected = "# Skill: Tidy (.claude/skills)\n\n---\nname: neat\n---\nA\nB\n"
        assert given("skill", name=name) == expected
    assert given("rules", name="AGENTS.md").endswith("Do it.\n")
    assert [row["name"] for row in main("skills", "--json").json] == ["Tidy"]


def test_a_path_at_odds_with_the_name_is_pointed_out(main, flow):
    old = skill(".claude/skills", "old")
    skill(".claude/skills", "new")
    flow.add("edited", "skill", name="new", path=str(old))
    flow.add("fine", "skill", name="OLD", path=str(old))
    assert main("check", flow.save()).out.count("Clear it to go by name") == 1


def test_an_import_shows_which_of_the_users_own_files_it_reads(main, flow):
    mine = write("~/.claude/CLAUDE.md")
    flow.add("r", "rules", name="CLAUDE.md")
    assert str(mine) in main("import", flow.save(), "--json").json["manifest"][0]
