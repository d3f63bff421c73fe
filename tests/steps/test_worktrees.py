"""Which files each step starts from. The agent here runs its prompt as a shell script."""

import pytest

import threadle
from threadle import Answer, Refused, StepError

pytestmark = pytest.mark.slow

ISOLATED = "defaults: {isolation: worktree}"
RIVALS = """
one: {agent: echo 1 > one.txt, access: edit}
two: {agent: echo 2 > two.txt, access: edit, after: []}
"""


def output(result):
    assert result.error is None
    [text] = result.outputs.values()
    return text


def test_skipped_reading_and_failed_steps_pass_on_what_they_got(run, steps, repo, heard):
    path = steps(
        """
        fix: {agent: echo fix >> a.txt, access: edit, isolation: worktree}
        skipped: {if: "false", agent: echo skipped >> a.txt, access: edit}
        reader: {agent: cat a.txt}
        tidy: {shell: echo dropped >> a.txt; touch stray.txt; mkdir build; touch build/x}
        failed: {shell: echo failed >> a.txt; false, optional: true}
        kept: {shell: echo kept >> a.txt; false, optional: true, edits: true}
        look: {run: cat a.txt}
        """
    )
    assert output(run(path, on_event=heard)) == "a\nfix\nkept"
    assert repo.read("a.txt") == "a\n"
    dropped = [line for line in heard.lines if "edits: true" in line]
    assert ["a.txt, stray.txt" in line for line in dropped] == [True, False]
    assert "build" not in dropped[0]


@pytest.mark.parametrize(("edits", "expected"), [("", "a"), (", edits: true", "half")])
def test_a_failed_agents_work_goes_on_only_if_asked(run, steps, repo, scripted, edits, expected):
    work = scripted.script

    def give_up(request, emit):
        raise StepError(work(request, emit))

    scripted.script = give_up
    step = f"fix: {{agent: echo half > a.txt, access: edit, optional: true{edits}}}"
    assert output(run(steps(f"{step}\nlook: {{run: cat a.txt}}", ISOLATED))) == expected


def test_an_isolated_reader_takes_no_later_step_out_of_the_project(run, steps, repo):
    path = steps(
        """
        plan: {agent: cat a.txt, isolation: worktree}
        here: {shell: echo here > a.txt}
        look: {run: cat a.txt, isolation: worktree}
        """
    )
    assert (output(run(path)), repo.read("a.txt")) == ("here", "here\n")


def test_what_an_isolated_program_builds_is_there_for_the_next(run, steps, repo):
    path = steps(
        "make: {shell: mkdir build; echo built > build/x}\nuse: {run: cat build/x}", ISOLATED
    )
    assert output(run(path)) == "built"


def test_a_step_starts_from_the_newest_worktree(run, steps, repo):
    path = steps(
        """
        first: {agent: echo first >> a.txt, access: edit}
        reader: {agent: cat a.txt}
        second: {agent: echo second >> a.txt, access: edit, after: [first]}
        look: {run: cat a.txt}
        """,
        ISOLATED,
    )
    assert output(run(path)) == "a\nfirst\nsecond"


def test_worktrees_that_diverge_fail_the_next_step(run, steps, repo):
    error = run(steps(RIVALS + "look: {run: ls}", ISOLATED)).error
    assert 'got 2 with different changes, from "one" and "two"' in error.replace('", "', '" and "')
    assert "`approve`" in error


def test_a_gate_picks_one_of_them(run, steps, repo, user):
    user.answers = [Answer(True, pick=1)]
    path = steps(RIVALS + "pick: {approve: Which?}\nlook: {run: ls}\nland: {apply: {}}", ISOLATED)
    assert run(path, on_gate=user).nodes["look"].value.text == "a.txt\ntwo.txt"
    assert sorted(repo.files) == [".gitignore", "a.txt", "two.txt"]


def test_apply_merges_them_and_with_a_branch_the_work_goes_on(run, steps, repo):
    repo.write({"mine.txt": "uncommitted"})
    rest = """
first: {apply: {branch: work, message: First}}
more: {agent: cat one.txt two.txt mine.txt > both.txt; rm two.txt, access: edit}
second: {apply: {branch: work, message: "Second: {{ more }}"}}
"""
    assert run(steps(RIVALS + rest, ISOLATED)).error is None
    assert repo.git("log", "--format=%s", "--name-status", "main..work").split() == [
        *("Second:", "done", "A", "both.txt", "D", "two.txt"),
        *("First", "A", "one.txt", "A", "two.txt"),
    ]
    assert repo.git("show", "work:both.txt") == "1\n2\nuncommitted"
    assert sorted(repo.files) == [".gitignore", "a.txt", "mine.txt"]


def test_after_apply_with_no_branch_steps_work_in_the_project(run, steps, repo):
    path = steps(
        """
        fix: {agent: echo new > a.txt, access: edit, isolation: worktree}
        land: {apply: , isolation: worktree}
        copy: {run: cp a.txt b.txt}
        """
    )
    assert (run(path).error, repo.read("b.txt")) == (None, "new\n")


def test_a_resume_commits_nothing_twice(run, steps, repo, scripted, threadle_app, tmp_path):
    path = steps(
        f"""
        fix: {{agent: echo one > a.txt, access: edit}}
        first: {{apply: {{branch: work}}}}
        wait: {{run: test -e {tmp_path}/ready}}
        more: {{agent: echo two >> a.txt, access: edit}}
        second: {{apply: {{branch: work}}}}
        """,
        ISOLATED,
    )
    failed = run(path)
    (tmp_path / "ready").touch()
    threadle.resume(failed.job_id, app=threadle_app)
    assert (repo.git("rev-list", "--count", "main..work"), len(scripted.requests)) == ("2", 2)
    assert repo.git("show", "work:a.txt") == "one\ntwo"


@pytest.mark.parametrize(("name", "why"), [("a b", "allows no branch"), ("", "branch is empty")])
def test_a_branch_from_a_step_is_checked(run, steps, repo, name, why):
    path = steps(
        f"""
        name: {{text: "{name}"}}
        fix: {{agent: echo new > a.txt, access: edit}}
        land: {{apply: {{branch: "{{{{ name }}}}"}}}}
        """,
        ISOLATED,
    )
    assert (why in run(path).error, repo.read("a.txt")) == (True, "a\n")


def test_apply_needs_an_editing_step_in_a_worktree(run, steps, repo):
    with pytest.raises(Refused, match="no step above it edits in a worktree"):
        run(steps("fix: {agent: Go, access: edit}\nland: {apply: {}}"))
    with pytest.raises(Refused, match="no step above it edits in a worktree"):
        run(steps("fix: {agent: Go}\nland: {apply: {}}", ISOLATED))
    skipped = steps("fix: {if: 'false', agent: Go, access: edit}\nland: {apply: {}}", ISOLATED)
    assert output(run(skipped)) == "No changes to apply to the project."


def test_apply_fails_if_the_agent_changed_nothing(run, steps, repo):
    idle = "fix: {agent: 'true', access: edit}\n"
    for land in ("land: {apply: {}}", "land: {apply: {branch: work}}"):
        assert "no file was changed" in run(steps(idle + land, ISOLATED)).error
    allowed = steps(idle + 'land: {apply: {task: ""}}', ISOLATED)
    formatter = "format: {run: 'true', edits: true}\nland: {apply: {}}"
    assert output(run(allowed)) == "No changes to apply to the project."
    assert output(run(steps(formatter, ISOLATED))) == "No changes to apply to the project."


def test_reuse_repeats_no_agent_for_a_new_commit_but_what_names_its_branch(
    run, steps, repo, scripted
):
    text = """
        one: {agent: echo 1 > one.txt, access: edit}
        first: {apply: {branch: "{{ params.to }}", message: "{{ params.message }}"}}
        two: {agent: echo 2 > two.txt, access: edit}
        second: {apply: {branch: "{{ params.to }}", message: "{{ params.message }}"}}
        last: {run: "git log -1 --format=%s {{ params.to }}"}
    """
    path = steps(text, ISOLATED + "\nparams: {to: work, message: Old}")
    assert output(run(path)) == "Old"
    repo.git("branch", "-D", "work")
    assert output(run(path, reuse=True, params={"message": "New"})) == "New"
    assert output(run(path, reuse=True, params={"to": "other"})) == "Old"
    assert (len(scripted.requests), repo.git("show", "other:two.txt")) == (2, "2")


def test_check_warns_of_an_after_that_leaves_out_an_editing_step(cli, steps, repo):
    path = steps("format: {run: 'true', edits: true}\ntest: {run: 'true', after: []}", ISOLATED)
    [warning] = cli("check", path, "--json").json["warnings"]
    assert "format" in warning["message"]
