"""The nodes in a run: invoking, redoing, and going to another machine."""

import json
import shutil
from pathlib import Path

import pytest

import threadle
from tests.skills.support import skill, write
from threadle import Refused, StepError
from threadle.errors import Unconfirmed
from threadle.testing.node_contract import Example, NodeTypeContract

INVOKE = {"name": "s", "mode": "invoke", "provider": "auto", "model": "default"}


class TestSkill(NodeTypeContract):
    node_type = "skill"
    examples = (
        Example({"name": "s"}, ["ignored"], "# Skill: s (~/.claude/skills)\n\nDo it.\n"),
        Example(INVOKE, ["a", "b"]),
    )

    @pytest.fixture(autouse=True)
    def _file(self, project):
        skill("~/.claude/skills", "s")


class TestRules(NodeTypeContract):
    node_type = "rules"
    examples = (
        Example({"name": "CLAUDE.md"}, (), "# Rules: CLAUDE.md (~/.claude, global)\n\nx\n"),
    )

    @pytest.fixture(autouse=True)
    def _file(self, project):
        write("~/.claude/CLAUDE.md", "x")


@pytest.mark.parametrize(
    ("content", "ending"),
    [
        ("---\nname: s\n---\nSay it.", 'Say it.\n\nARGUMENTS: "a b"\n\n$0'),
        ("Say $ARGUMENTS!", 'Say "a b"\n\n$0!'),
        ("It costs $1. $ARGUMENTS[0]", 'It costs $1. a b\n\nARGUMENTS: "a b"\n\n$0'),
        ("---\nargument-hint: [x] [y]\n---\n$1 $0 $2", '$0 a b $2\n\nARGUMENTS: "a b"\n\n$0'),
        ("${CLAUDE_SKILL_DIR}/x $ARGUMENTS", '/project/.claude/skills/s/x "a b"\n\n$0'),
    ],
)
def test_invoke_gives_the_input_as_arguments(run, flow, scripted, content, ending):
    skill(".claude/skills", "s", content)
    scripted.script = lambda request, emit: " done\n"
    flow.prompt("a", '"a b"').prompt("b", "$0").add("s", "skill", "a", "b", **INVOKE)
    result = run(flow.output("out", "s"))
    assert (result.outputs, result.spend.usd) == ({"out": "done"}, 0.01)
    (prompt,) = scripted.prompts
    assert prompt.endswith(ending)
    assert "---" not in prompt


def test_invoke_is_under_the_ceiling_and_needs_instructions(run, flow, scripted):
    skill(".claude/skills", "s")
    flow.add("one", "skill", **INVOKE).add("two", "skill", "one", **INVOKE)
    assert (run(flow, max_spend=0.005).status, len(scripted.requests)) == ("failed", 1)
    skill(".claude/skills", "s", "---\nname: s\n---\n")
    with pytest.raises(Refused, match="has no instructions"):
        run(flow)


def test_a_projects_skill_gets_its_own_tools_only_once_confirmed(run, flow, scripted):
    text = "---\nallowed-tools: Bash(make:*)\n---\nBuild."
    skill(".claude/skills", "s", text)
    flow.add("s", "skill", **INVOKE)
    with pytest.raises(Unconfirmed, match=r"Bash\(make"):
        run(flow)
    run(flow, accept_imported=True)
    run(flow)
    skill(".claude/skills", "s", text.replace("make", "rm"))
    with pytest.raises(Unconfirmed):
        run(flow)
    flow.node("s")["data"]["access"] = "read"
    run(flow)
    assert [r.allowed_tools for r in scripted.requests] == [("Bash(make:*)",)] * 2 + [()]


@pytest.mark.parametrize(("denied", "status"), [("gh pr diff 7", "failed"), ("ls", "done")])
def test_a_skill_fails_without_the_output_of_its_commands(run, flow, scripted, denied, status):
    def answer(request, emit):
        emit(threadle.Denied("Bash", denied, False))
        return "Looks fine."

    skill(".claude/skills", "s", "Review this: !`gh pr diff $ARGUMENTS`")
    scripted.script = answer
    assert run(flow.prompt("p", "7").add("s", "skill", "p", **INVOKE)).status == status


def test_a_folders_name_grants_no_tool(run, flow, scripted):
    write(skill(".claude/skills", "s) Bash(x").with_name("notes.md"))
    run(flow.add("s", "skill", **{**INVOKE, "name": "s) Bash(x"}))
    assert [request.allowed_tools for request in scripted.requests] == [()]


@pytest.mark.parametrize("how", ["resume", "reuse"])
def test_a_changed_file_redoes_only_what_depends_on_it(run, flow, scripted, threadle_app, how):
    # Outside the project, where --reuse sees no change of its own accord.
    rules, shown = write("~/.claude/CLAUDE.md"), skill("~/.claude/skills", "shown")
    invoked = skill("~/.claude/skills", "s")
    script = write(invoked.with_name("check.sh"))
    flow.add("r", "rules", name="CLAUDE.md").agent("ruled", "r")
    flow.add("k", "skill", name="shown").agent("skilled", "k").add("s", "skill", **INVOKE)
    flow.agent("last", "ruled", "skilled", "s")

    def answer(request, emit):
        if request.step == "last":
            raise StepError("not yet")
        return "ok"

    scripted.script = answer
    path = flow.save()
    job = run(path).job_id
    for changed, redone in [
        (None, []),
        (rules, ["ruled"]),
        (shown, ["skilled"]),
        (invoked, ["s"]),
        (script, ["s"]),
    ]:
        scripted.requests.clear()
        write(changed, "Changed.") if changed else invoked.touch()
        if how == "resume":
            threadle.resume(job, app=threadle_app, check=False)
        else:
            run(path, reuse=True)
        assert [request.step for request in scripted.requests] == [*redone, "last"]


def test_a_graph_goes_to_another_machine(main, flow, tmp_path, monkeypatch):
    here = skill("~/.claude/skills", "s", "here"), write("AGENTS.md", "our rules")
    flow.add("s", "skill", name="s", path=str(here[0]), origin="global", source="~/.claude/skills")
    flow.add("r", "rules", name="AGENTS.md", path=str(here[1]))
    flow.add("call", "skill", **INVOKE, muted=True).convert("c", "{{input}}", "s", "r")
    exported = main("export", flow.output("out", "c").save(), "-").out
    assert [node["data"]["path"] for node in json.loads(exported)["nodes"][:3]] == [""] * 3

    shutil.rmtree(Path.home() / ".claude")
    monkeypatch.chdir(tmp_path)
    imported = main("import", write("theirs.json", exported), "--json").json
    assert 'invokes the skill "s"' in "".join(imported["manifest"])
    assert imported["problems"] == []
    assert "".join(imported["missing"]).count("found in the project or your home") == 2
    skill(".agents/skills", "s", "there")
    write("AGENTS.md", "their rules")
    text = main("run", imported["id"], "--accept-imported", "--json").json["outputs"]["out"]
    assert "there" in text
    assert "their rules" in text


def test_the_manuals_graph(run, scripted):
    manual = (Path(__file__).parents[2] / "docs/skills.md").read_text()
    write("AGENTS.md", "Be brief.")
    skill(".agents/skills", "review", "Find faults.")
    reply = run(json.loads(manual.split("```")[1].removeprefix("json"))).outputs["out"]
    assert "Find faults.\n\nARGUMENTS: # Rules: AGENTS.md (project)\n\nBe brief." in reply


def test_a_dry_run_stands_in_for_a_missing_file_but_not_a_misspelt_one(cli, flow):
    flow.add("r", "rules", name="AGENTS.md").add("s", "skill", "r", **{**INVOKE, "name": "review"})
    graph = flow.output("out", "s").save()
    ran = cli("run", graph, "--dry-run")
    assert (ran.code, (ran.out + ran.err).count("a real run would be refused")) == (0, 2)
    assert cli("run", graph).code == 1
    skill(".agents/skills", "reviews")
    assert 'did you mean "reviews"' in cli("run", graph, "--dry-run").err
