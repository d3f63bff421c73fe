import shutil
from pathlib import Path

import pytest
import trio

from tests.custom_nodes.support import Shelf
from tests.git.support import Repo, by_shell, checkouts, editor, lines, sh, shout
from threadle import Refused, StepError
from threadle.sdk.schemas import data_schema


def each(flow, items, mode="parallel"):
    return flow.prompt("p", "\n".join(items)).add(
        "each", "iterator", "p", splitMode="lines", mode=mode
    )


def test_an_agent_sees_the_present_files_and_leaves_them_alone(repo, flow, run, threadle_home):
    repo.write({"b.txt": "stashed\n"})
    repo.git("stash")
    repo.write({"b.txt": "staged\n"})
    repo.git("add", "b.txt")
    repo.write({"a.txt": lines(1), "new file.txt": "untracked\n", ".env": "secret\n"})
    repo.write({".git/hooks/post-checkout": "#!/bin/sh\nexit 1\n"})
    (repo.path / ".git/hooks/post-checkout").chmod(0o755)
    files, own = repo.files, repo.own_state
    script = "head -1 a.txt; cat b.txt 'new file.txt'; test ! -e .env; rm a.txt; git add -A"
    result = run(editor(flow, "a", script).output("out", "a"))
    assert result.outputs == {"out": "LINE 1\nstaged\nuntracked"}
    assert (repo.files, repo.own_state, checkouts(threadle_home)) == (files, own, [])


def test_a_loop_goes_on_in_one_folder(repo, flow, run, scripted):
    editor(flow, "fix", "mkdir -p build; echo x >> build/n; echo x >> count")
    check = "echo junk > report.xml; test $(cat count build/n | wc -l) = 6"
    flow.add("test", "command", "fix", argv=sh(check)).add("again", "until", "test:fail")
    flow.wire("again:reenter", "fix").add("apply", "apply-patch", "test:pass")
    result = run(flow.output("out", "apply"))
    assert result.status == "done", result.error
    assert repo.git("status", "--porcelain", "--ignored") == "?? count"
    assert repo.read("count") == "x\nx\nx\n"
    assert len({request.directory for request in scripted.requests}) == 1


def test_a_command_that_edits_says_so(repo, flow, run):
    flow.add("format", "command", argv=sh(shout(3)), isolation="worktree", edits=True)
    run(flow.add("apply", "apply-patch", "format"))
    assert repo.read("a.txt") == lines(3)


def test_two_nodes_from_one_tree_do_not_share_it(repo, flow, run):
    editor(flow, "first", shout(10))
    editor(flow, "left", "sed 's/LINE 10/left/' a.txt > new; mv new a.txt", "first")
    editor(flow, "right", f"grep -q 'LINE 10' a.txt; {shout(20)}", "first")
    result = run(flow.add("apply", "apply-patch", "first", "left", "right"))
    assert result.status == "done", result.error
    assert repo.read("a.txt") == lines(20).replace("line 10", "left")


def test_two_unrelated_trees_are_refused_by_name(repo, flow, run):
    editor(editor(flow, "one", shout(1)), "two", shout(2))
    result = run(flow.add("test", "command", "one", "two", argv=["true"]))
    assert 'got 2 with different changes, from "one", "two"' in result.error
    flow.node("test")["data"]["isolation"] = "none"
    assert run(flow).status == "done"


def test_a_descendant_supersedes_whatever_the_order(repo, flow, run):
    editor(editor(flow, "one", shout(1)), "two", shout(2), "one")
    flow.add("count", "command", "two", "one", argv=["grep", "-c", "LINE", "a.txt"])
    assert run(flow.output("out", "count")).outputs == {"out": "2"}


def test_a_retry_starts_without_the_leftovers(repo, flow, run, scripted, monkeypatch):
    monkeypatch.setattr("threadle.engine.durable.BACKOFF_S", 0)

    def fails_once(request, emit):
        answer = by_shell(request, emit)
        if len(scripted.requests) == 2:
            raise StepError("no luck")
        return answer

    scripted.script = fails_once
    editor(editor(flow, "one", shout(1)), "two", "echo x >> b.txt; echo x >> c", "one", retry=1)
    assert run(flow.add("apply", "apply-patch", "two")).status == "done"
    assert [repo.read(name) for name in ("a.txt", "b.txt", "c")] == [lines(1), "b\nx\n", "x\n"]


def test_serial_items_go_on_from_each_other(repo, flow, run, scripted):
    each(flow, [f"echo {n} >> b.txt" for n in range(3)], "serial")
    run(flow.agent("a", "each", isolation="worktree").add("apply", "apply-patch", "a"))
    assert repo.read("b.txt") == "b\n0\n1\n2\n"
    assert len({request.directory for request in scripted.requests}) == 1


def test_each_item_is_tested_in_its_own_tree(repo, flow, run):
    each(flow, ["touch good one", "true", "touch good two"])
    flow.agent("a", "each", isolation="worktree")
    flow.add("test", "command", "a", argv=sh("test -e good || ! echo lacking")).output(
        "bad", "test:fail"
    )
    result = run(flow.add("apply", "apply-patch", "test:pass"))
    assert result.outputs["bad"].count("lacking") == 1
    assert {"good", "one", "two"} < set(repo.files)


def test_eight_agents_branch_at_once(repo, flow, run, scripted, threadle_home):
    own, all_in = repo.own_state, trio.Event()

    async def waits_for_the_others(request, emit):
        if len(scripted.requests) == 8:
            assert len(repo.git("worktree", "list").split("\n")) == 9
            all_in.set()
        with trio.fail_after(60):
            await all_in.wait()
        return by_shell(request, emit)

    scripted.script = waits_for_the_others
    each(flow, [shout(n) for n in range(2, 18, 2)]).agent("a", "each", isolation="worktree")
    result = run(flow.add("apply", "apply-patch", "a").settings(ply=8))
    assert result.status == "done", result.error
    assert repo.read("a.txt") == lines(*range(2, 18, 2))
    assert (repo.own_state, checkouts(threadle_home)) == (own, [])


def test_a_ply_above_eight_gets_as_many_worktrees(repo, flow, run, scripted, settings):
    settings(maxAgentCalls=10)
    all_in = trio.Event()

    async def waits_for_the_others(request, emit):
        if len(scripted.requests) == 10:
            all_in.set()
        with trio.fail_after(60):
            await all_in.wait()
        return "done"

    scripted.script = waits_for_the_others
    each(flow, map(str, range(10))).agent("a", "each", isolation="worktree")
    assert run(flow.settings(ply=10)).error is None


def test_many_items_take_few_checkouts_and_inherit_nothing(repo, flow, run, scripted, settings):
    settings(maxWorktrees=2)
    each(flow, [f"mkdir build; touch build/x; test ! -e mark; touch mark {n}" for n in range(12)])
    result = run(flow.agent("a", "each", isolation="worktree").add("apply", "apply-patch", "a"))
    assert result.status == "done", result.error
    assert len({request.directory for request in scripted.requests}) == 4
    assert set(map(str, range(12))) < set(repo.files)


def test_ignored_files_and_the_set_up_come_from_the_settings(repo, flow, run, settings):
    repo.write({".env": "secret\n", "build/lib/x": "x\n", "build/other": ""})
    set_up = sh("echo once >> build/log; touch stray")
    settings(worktreeFiles=[".env", "build/l*", "absent"], worktreeSetup=set_up)
    editor(flow, "one", "test ! -e build/other; touch new")
    editor(flow, "two", "cat .env build/lib/x build/log", "one").output("out", "two")
    assert run(flow.add("apply", "apply-patch", "two")).outputs == {"out": "secret\nx\nonce"}
    assert repo.git("status", "--porcelain") == "?? new"


def test_a_failed_set_up_calls_no_agent(repo, flow, run, settings, scripted, threadle_home):
    settings(worktreeSetup=sh("echo no network; exit 3"))
    error = run(editor(flow, "a", "true")).error
    assert "worktreeSetup" in error
    assert "exit code 3\nno network" in error
    assert (scripted.requests, checkouts(threadle_home)) == ([], [])


@pytest.mark.parametrize("pattern", ["../x", "/etc/hosts", "a/../..", "."])
def test_files_to_bring_are_inside_the_project(repo, flow, run, settings, pattern):
    settings(worktreeFiles=[pattern])
    with pytest.raises(Refused, match="inside the project"):
        run(editor(flow, "a", "true"))


@pytest.mark.parametrize(
    "git",
    [
        "git -c user.name=A -c user.email=a@b commit -qam mine",
        "rm .git",
        "git rm -q --cached a.txt",
    ],
)
def test_what_an_agent_does_with_git_hides_no_change(repo, flow, run, git):
    own = repo.own_state
    run(editor(flow, "a", f"{shout(1)}; {git}").add("apply", "apply-patch", "a"))
    assert (repo.read("a.txt"), repo.own_state) == (lines(1), own)


def test_git_diff_in_a_tree_shows_the_changes_so_far(repo, flow, run):
    repo.write({"b.txt": "the user's\n"})
    editor(flow, "a", shout(1))
    for name in ("x", "y"):
        flow.add(name, "command", "a", argv=["git", "diff", "--name-only"]).output(f"{name}!", name)
    assert run(flow).outputs == {"x!": "a.txt", "y!": "a.txt"}


def test_no_commits_yet(empty_repo, flow, run):
    empty_repo.write({"a.txt": lines()})
    editor(flow, "a", f"git status; {shout(1)}").add("apply", "apply-patch", "a")
    assert run(flow).status == "done"
    assert empty_repo.read("a.txt") == lines(1)
    assert empty_repo.git("branch") == ""


def test_a_subfolder_with_spaces_and_the_config_dir_inside(tmp_path, flow, cli, monkeypatch):
    repo = Repo(tmp_path / "my repo é")
    repo.write({"the app/a.txt": "a\n", "top.txt": "top\n"})
    repo.git("init", "-q")
    monkeypatch.setenv("THREADLE_CONFIG_DIR", str(repo.path / "own config"))
    script = "ls ..; cat a.txt > 'b c.txt'; echo more >> ../top.txt"
    flow.add("a", "command", argv=sh(script), isolation="worktree", edits=True).output("out", "a")
    flow.add("apply", "apply-patch", "a")
    ran = cli("run", flow.save(), "--dir", repo.path / "the app", "--json")
    assert ran.json["outputs"] == {"out": "the app\ntop.txt"}
    assert (repo.read("the app/b c.txt"), repo.read("top.txt")) == ("a\n", "top\nmore\n")


def test_a_project_that_is_a_worktree_itself(repo, flow, run, tmp_path):
    repo.git("worktree", "add", "-q", "-b", "side", tmp_path / "side")
    own = repo.own_state
    run(editor(flow, "a", shout(1)).add("apply", "apply-patch", "a"), directory=tmp_path / "side")
    assert (tmp_path / "side/a.txt").read_text() == lines(1)
    assert (repo.read("a.txt"), repo.own_state) == (lines(), own)


def test_a_sparse_checkout_loses_no_file(repo, flow, run):
    repo.commit({"in/x": "x\n", "out/y": "y\n"})
    repo.git("sparse-checkout", "set", "in")
    result = run(editor(flow, "a", "echo more >> in/x").add("to", "apply-patch", "a", branch="b"))
    assert result.status == "done", result.error
    assert repo.git("diff", "--name-status", "main", "b") == "M\tin/x"


def test_no_git_is_refused_before_any_work(flow, run, scripted, cli):
    with pytest.raises(Refused, match=r"is not in a git repository\. Run `git init`"):
        run(editor(flow, "a", "true"))
    assert not scripted.requests


def test_an_ignored_project_is_refused(repo, flow, run):
    repo.write({"build/x": ""})
    assert "ignores" in run(editor(flow, "a", "true"), directory="build").error


def test_submodules_stay_and_a_change_of_their_commit_is_refused(
    repo, flow, run, tmp_path, settings, threadle_app
):
    library = Repo(tmp_path)
    library.git("init", "-q")
    library.commit({"lib.txt": "lib\n"})
    allow = ("-c", "protocol.file.allow=always")
    repo.git(*allow, "submodule", "add", "-q", tmp_path, "my lib")
    repo.commit({})
    own = repo.own_state
    editor(flow, "a", shout(1)).add("apply", "apply-patch", "a")
    assert run(flow).status == "done"
    assert repo.git("status", "--porcelain") == "M a.txt"
    commit = "git -c user.name=A -c user.email=a@b commit -qam x"
    flow.node("ask-a")["data"]["text"] = f"cd 'my lib'; echo x >> lib.txt; {commit}"
    assert "it changed my lib: a submodule" in run(flow).error
    settings(worktreeSetup=["git", *allow, "submodule", "update", "--init"])
    app = threadle_app.fresh()
    assert "it changed my lib: a submodule" in run(flow, app=app).error
    flow.node("ask-a")["data"]["text"] = "cp 'my lib/lib.txt' ."
    assert run(flow, app=app).status == "done"
    assert repo.read("lib.txt") == repo.read("my lib/lib.txt") == "lib\n"
    assert Repo(repo.path / "my lib").git("status", "--porcelain") == ""
    assert repo.own_state == own


def test_isolation_is_a_known_key(repo, flow, run, cli, threadle_app):
    registry = threadle_app.registry
    schema = data_schema(registry.node_types["agent-def"], registry)
    assert "worktree" in str(schema["properties"]["isolation"])
    flow.add("a", "command", argv=["true"], isolation="worktree").output("out", "a")
    checked = cli("check", flow.save())
    assert (checked.code, "isolation" in checked.out + checked.err) == (0, False)
    flow.node("a")["data"]["isolation"] = "worktre"
    with pytest.raises(Refused, match=r"data\.isolation.*worktree"):
        run(flow)


def test_a_dry_run_and_a_plan_touch_nothing(repo, flow, run, cli, threadle_home):
    flow.add("a", "command", argv=["true"], isolation="worktree")
    assert cli("plan", flow.save()).code == 0
    editor(flow, "b", shout(1)).add("apply", "apply-patch", "b")
    assert run(flow, dry_run=True).status == "done"
    assert not (threadle_home / "plugins/git").exists()
    assert repo.read("a.txt") == lines()


def test_a_deleted_repository_does_not_stop_a_prune(repo, flow, run, cli, threadle_home):
    job = run(editor(flow, "a", shout(1))).job_id
    shutil.rmtree(repo.path / ".git")
    assert "which is gone" in cli("diff", job).err
    assert "removed 1" in cli("prune", "--older-than", "0").out
    assert not list(Path(threadle_home).glob("plugins/git/*/*"))


def test_an_edit_that_keeps_size_and_date_is_seen(repo, flow, run):
    for number in (1, 2, 3):
        script = sh(f"touch -r a.txt date; {shout(number)}; touch -r date a.txt; rm date")
        before = [str(number - 1)] * (number > 1)
        flow.add(str(number), "command", *before, argv=script, isolation="worktree", edits=True)
    run(flow.add("apply", "apply-patch", "3"))
    assert repo.read("a.txt") == lines(1, 2, 3)


def test_a_custom_node_works_in_the_tree(repo, flow, run, threadle_home):
    Shelf(threadle_home / "nodes").shell("edit", f'cd "$THREADLE_PROJECT_DIR"; {shout(2)}')
    editor(flow, "a", shout(1)).add("own", "custom", "a", ref={"name": "edit"})
    assert run(flow.add("apply", "apply-patch", "own", branch="b")).error is None
    assert (repo.git("show", "b:a.txt"), repo.read("a.txt")) == (lines(1, 2).strip(), lines())


def test_an_error_port_leads_on_in_the_tree(repo, flow, run):
    editor(flow, "a", shout(1)).add("test", "command", "a", argv=["false"])
    editor(flow, "mend", shout(2), "test:err").add("apply", "apply-patch", "mend", branch="b")
    run(flow)
    assert (repo.git("show", "b:a.txt"), repo.read("a.txt")) == (lines(1, 2).strip(), lines())


@pytest.mark.parametrize("source", ["p", "items"])
def test_a_fallback_stays_out_of_the_checkout(repo, flow, run, scripted, resume, source):
    def script(request, emit):
        if len(scripted.requests) < 3:
            raise StepError("no")
        Path(request.directory, "new").touch()
        return "done"

    before, scripted.script = repo.files, script
    flow.prompt("p", "first").add("items", "iterator", "p", splitMode="lines")
    flow.agent("a", source, isolation="worktree").agent("spare", "a:err")
    # In a loop, a resume does not try the failed node again.
    flow.add("again", "until", "a").wire("again:reenter", "a")
    assert resume(run(flow)).status == "done"
    assert (scripted.prompts.count("first"), repo.files) == (1, before)


def test_a_repository_that_an_agent_makes_is_refused(repo, flow, run):
    script = (
        "git init -q sub; git -C sub -c user.name=A -c user.email=a@b commit --allow-empty -m x"
    )
    assert "it changed sub: a submodule or a nested" in run(editor(flow, "a", script)).error
