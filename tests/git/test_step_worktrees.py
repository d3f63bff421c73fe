"""The engine's steps with real worktrees, programs and a YAML file."""

import subprocess
from pathlib import Path

import pytest

import threadle
from threadle import Answer

LOOP = """
name: Loop
defaults: {isolation: worktree}
steps:
  plan:
    agent: PLAN
  each:
    for: "['a', 'b']"
    steps:
      rounds:
        repeat: 3
        steps:
          write:
            agent: "{{ item }} {{ round }}"
            access: edit
          test:
            run: grep -q 2 {{ item }}
  listing:
    shell: cat a b
  review:
    agent: "review {{ listing }}"
  summary:
    agent: "sum up {{ plan }}"
  land:
    apply: {}
"""


@pytest.fixture
def path(project, scripted):
    def script(request, emit):
        name, _, number = request.prompt.partition(" ")
        if request.access == "edit":
            with Path(request.directory, name).open("a") as file:
                file.write(number)
        return f"<{request.prompt}>"

    scripted.script = script
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", "init", "-q"], check=True)
    subprocess.run(["git", *identity, "commit", "-qm", "Start", "--allow-empty"], check=True)
    return project.parent / "loop.yaml"


def test_rounds_and_items_build_on_each_others_files(run, path, scripted):
    path.write_text(LOOP)
    result = run(path)
    assert result.error is None
    assert scripted.prompts == ["PLAN", "a 1", "a 2", "b 1", "b 2", "review 1212", "sum up <PLAN>"]
    assert [Path(name).read_text() for name in "ab"] == ["12", "12"]


def test_with_reuse_an_edited_prompt_costs_only_the_steps_that_name_it(run, path, scripted):
    unapplied = LOOP.partition("  land:")[0]
    path.write_text(unapplied)
    run(path)
    scripted.requests.clear()
    path.write_text(unapplied.replace("PLAN", "OTHER"))
    assert run(path, reuse=True).error is None
    assert scripted.prompts == ["OTHER", "sum up <OTHER>"]


def test_a_resume_after_a_refused_gate_pays_nothing(run, path, scripted, threadle_app):
    async def refuse(gate):
        assert gate.text.endswith("<sum up <PLAN>>")
        assert any("+12" in piece["text"] for piece in gate.evidence if piece["kind"] == "diff")
        return Answer(False)

    path.write_text(LOOP.replace("  land:", "  gate:\n    approve: Keep it?\n  land:"))
    refused = run(path, on_gate=refuse)
    assert "rejected" in refused.error
    scripted.requests.clear()
    threadle.resume(refused.job_id, app=threadle_app, approve_all=True)
    assert not scripted.requests
    assert Path("b").read_text() == "12"


def test_in_the_project_a_resume_repeats_what_follows_a_changed_editing_program(
    run, path, scripted, threadle_app
):
    def write(word, end):
        fix = f"fix: {{shell: echo {word} > file, edits: true}}"
        path.write_text(
            f"name: P\nsteps:\n  {fix}\n  look: {{agent: look}}\n  end: {{run: '{end}'}}"
        )

    write("one", "false")
    failed = run(path)
    write("two", "true")
    threadle.resume(failed.job_id, app=threadle_app)
    assert scripted.prompts == ["look", "look"]
