import json

import pytest

import threadle
from threadle import Answer

pytestmark = pytest.mark.slow


def test_each_item_edits_its_own_worktree(repo, run, cli):
    gates = []

    async def approve(gate):
        gates.append(gate)
        return Answer(True)

    @threadle.workflow
    def main(flow):
        def shout(name):
            with flow.worktree() as tree:
                assert tree.changes().is_empty
                tree.agent(f"echo loud >> {name}", access="edit")
                assert tree.run(["grep", "-rl", "loud", "a.txt", "b.txt"]).lines == [name]
                return tree.changes()

        changes = flow.map(shout, flow.run("git ls-files").lines)
        flow.approve("Apply these?", changes)
        flow.apply(changes, branch="loud")

    before, result = repo.files, run(main, on_gate=approve)
    assert (result.error, repo.files) == (None, before)
    assert [repo.git("show", f"loud:{n}.txt") for n in "ab"] == ["a\nloud", "b\nloud"]
    shown = "".join(piece["text"] for piece in gates[0].evidence if piece["kind"] == "diff")
    for diff in (shown, cli("diff", result.job_id).out):
        assert diff.count("+loud") == 2


SOURCE = """
@threadle.workflow
def main(flow):
    with flow.worktree() as tree:
        tree.agent("echo one >> a.txt", access="edit")
        {inserted}
        tree.agent("echo two >> a.txt", access="edit")
        {last}
"""


def test_a_stored_step_brings_its_files_back_though_the_file_was_edited(
    repo, written, run, resume, scripted, cli
):
    failed = run(written(SOURCE.format(inserted="", last="1 / 0")))
    assert "ZeroDivisionError" in failed.error
    repo.write({"b.txt": "changed since\n"})
    read = 'tree.run("cat a.txt b.txt").lines'
    written(SOURCE.format(inserted=f"between = {read}", last=f"return between, {read}"))
    between, after = json.loads(resume(failed).outputs["result"])
    assert (between, after) == (["a", "one", "b"], ["a", "one", "two", "b"])
    assert len(scripted.prompts) == 2


def test_a_worktree_that_is_inserted_above_repays_nothing(repo, written, run, resume, scripted):
    source = SOURCE.format(inserted="", last="1 / 0")
    failed = run(written(source))
    above = "(flow):\n    with flow.worktree() as first:\n        first.agent('true')"
    written(source.replace("(flow):", above).replace("1 / 0", ""))
    assert resume(failed).status == "done"
    assert scripted.prompts[2:] == ["true"]


@pytest.mark.parametrize("words", [["one"], ["one", "two"]])
def test_a_worktree_that_is_inserted_above_applies_nothing_twice(repo, run, resume, words):
    edited = []

    @threadle.workflow
    def main(flow):
        if edited:
            with flow.worktree() as first:
                first.run("true")
        for word in words:
            with flow.worktree() as tree:
                tree.shell(f"echo {word} >> a.txt", edits=True)
            flow.apply(tree.changes())
        assert edited

    failed = run(main)
    edited.append(True)
    assert resume(failed).status == "done"
    assert repo.read("a.txt").split() == ["a", *words]


def test_other_files_make_a_request_new(repo, run, resume, scripted):
    words, seen = ["one"], []

    @threadle.workflow
    def main(flow):
        with flow.worktree() as tree:
            tree.shell(f"echo {words[0]} > a.txt", edits=True)
            seen.append(tree.agent("cat a.txt").text)
        raise ValueError

    failed = run(main)
    words[0] = "two"
    resume(failed)
    assert seen == ["one", "two"]


def test_items_side_by_side_may_read_one_worktree_but_not_edit_it(repo, run, scripted):
    @threadle.workflow
    def main(flow):
        with flow.worktree() as tree:
            tree.map(lambda n: tree.agent(f"echo {n} >> a.txt", access="edit"), [1, 2], parallel=1)
            read = tree.map(lambda n: tree.agent("cat a.txt").lines, [1, 2])
            assert read == [["a", "1", "2"]] * 2
            tree.apply()
            tree.map(lambda n: tree.agent("echo >> a.txt", access="edit"), [1, 2])

    assert "cannot edit one worktree" in run(main).error
    assert (len(scripted.prompts), repo.read("a.txt")) == (4, "a\n1\n2\n")


def test_a_passed_program_in_the_project_does_not_stand_on_other_files(repo, run, resume):
    crashes = [True]

    @threadle.workflow
    def main(flow):
        flow.run("grep -q a a.txt")
        assert not crashes

    failed = run(main)
    crashes.clear()
    repo.write({"a.txt": "broken\n"})
    assert "it had passed, but the project's files have changed" in resume(failed).error


def test_a_dry_run_of_it_all_changes_nothing(repo, run):
    @threadle.workflow
    def main(flow):
        with flow.worktree() as tree:
            tree.agent("echo x > a.txt", access="edit")
            flow.run("rm b.txt")
            flow.approve("Go?", tree.changes())
            flow.apply(tree.changes())

    before = repo.files
    assert (run(main, dry_run=True, approve_all=True).error, repo.files) == (None, before)
