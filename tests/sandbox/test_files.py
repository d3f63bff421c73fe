"""What a sandboxed program can read, write and inherit."""

import json
import os
import sys
from pathlib import Path

import pytest

from tests.engine.workflows import step, workflow
from tests.git.support import sh
from tests.sandbox.support import SECRET, executable, plant_key, put_on_path

pytestmark = pytest.mark.usefixtures("repo")


def test_nothing_outside_is_read_even_through_a_link(inside, repo, threadle_home, tmp_path):
    repo.write({".env": SECRET})
    threadle_home.mkdir()
    planted = [plant_key(), repo.path / ".env", threadle_home / "note", tmp_path / "note"]
    for path in planted:
        path.write_text(SECRET)
    script = 'for p; do cat "$p"; ln -sf "$p" link; cat link "/proc/1/root$p"; done; cat b.txt'
    assert SECRET in inside(script, *planted, isolation="worktree")
    said = inside(script, *planted)
    assert SECRET not in said
    assert said.endswith("\nb")


def test_nothing_outside_is_written_even_through_a_link(inside, repo, threadle_home, tmp_path):
    targets = [repo.path / "new", threadle_home / "new", tmp_path / "new", Path.home() / "new"]
    said = inside('for p; do echo x > "$p"; ln -sf "$p" link; echo x > link; done', *targets)
    assert not any(path.exists() for path in targets)
    assert f"{repo.path}/new: Read-only file system" in said
    assert str(repo.path / "new") in inside.result.denials[0].detail


def test_it_has_private_folders_and_the_scratch_folder(run, threadle_home):
    script = 'set -e; for d in /tmp ~ "$XDG_CACHE_HOME" . "$1"; do echo x > "$d/new"; done'
    line = sh(script, "{{ job.scratch }}")
    result = run(workflow(step("c", "command", line=line, isolation="sandbox", input="")))
    assert result.status == "done", result.error
    assert (threadle_home / "runs" / result.job_id / "scratch/new").exists()


def test_a_toolchain_in_the_home_folder_works_and_shows_no_more(inside, monkeypatch):
    home = Path.home()
    executable(home / ".tools/v1/bin/first", 'cat "${0%/*}/../lib/data"')
    executable(home / ".local/share/other/bin/second", "echo second")
    for folder in (".tools/v1/lib", ".local/share/other/lib", ".local/bin", ".local/lib"):
        (home / folder).mkdir()
    (home / ".tools/v1/lib/data").write_text("first\n")
    (home / ".tools/current").symlink_to("v1")
    (home / ".local/bin/second").symlink_to("../share/other/bin/second")
    (home / ".local/share/keys").write_text(SECRET)
    for folder in (home, home / ".tools/current/bin", home / ".local/bin"):
        put_on_path(monkeypatch, folder)
    said = inside('first; second; cat ~/.local/share/keys "$1"', plant_key())
    assert said.startswith("first\nsecond\n")
    assert SECRET not in said


def test_a_program_of_another_project_works_and_shows_no_more_of_it(inside, monkeypatch):
    home = Path.home()
    executable(home / "shop/bin/tool", "cat ~/shop/lib/data")
    for folder in ("shop/lib", ".local/bin"):
        (home / folder).mkdir(parents=True)
    (home / "shop/lib/data").write_text("works\n")
    (home / "shop/.env").write_text(SECRET)
    (home / ".local/bin/tool").symlink_to(home / "shop/bin/tool")
    put_on_path(monkeypatch, home / ".local/bin")
    said = inside("tool; cat ~/shop/.env")
    assert (said.startswith("works\n"), SECRET in said) == (True, False)


def test_a_writable_folder_is_made_if_it_is_missing(inside, settings):
    settings(sandboxWritable=["~/out"])
    inside("mkdir -p ~/out && echo kept > ~/out/report")
    assert (Path.home() / "out/report").read_text() == "kept\n"


def test_a_checkout_within_a_readable_folder_stays_hidden(inside, repo, settings):
    settings(sandboxReadable=[str(repo.path.parent)])
    repo.write({".env": SECRET, "../beside": "beside"})
    said = inside('cat "$1/../beside" "$1/.env" "$2"', repo.path, plant_key())
    assert "beside" in said
    assert SECRET not in said


def test_the_settings_widen_it(inside, settings, tmp_path, monkeypatch):
    key = plant_key()
    inside('cat "$1"', key)
    (denial,) = inside.result.denials
    assert denial.detail == f"{key} (the setting sandboxReadable can allow it)"
    monkeypatch.setenv("MY_FLAG", "flag")
    settings(sandboxReadable=["~/.ssh"], sandboxWritable=[str(tmp_path)], sandboxEnv=["MY_*"])
    assert inside('cat "$1"; echo " $MY_FLAG"; touch "$2/new"', key, tmp_path) == f"{SECRET} flag"
    assert (tmp_path / "new").exists()


def test_only_listed_variables_and_the_steps_own_enter(inside, monkeypatch):
    for name in ("GITHUB_TOKEN", "SSH_AUTH_SOCK", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(name, SECRET)
    monkeypatch.setenv("PIP_INDEX_URL", f"http://me:{SECRET}@127.0.0.1/")
    monkeypatch.setenv("OWN", "same")
    said = inside("env; cat /proc/*/environ | tr -d '\\0'", env={"OWN": "same"})
    assert "OWN=same\n" in said
    assert SECRET not in said


def test_the_exit_is_the_programs_own(flow, run):
    flow.add("a", "command", argv=sh("exit 3"), isolation="sandbox", continueOnError=True)
    flow.add("b", "command", argv=sh("kill $$"), isolation="sandbox", continueOnError=True)
    flow.add("c", "command", argv=["./absent"], isolation="sandbox", continueOnError=True)
    flow.output("failed", "c:fail")
    flow.add("d", "command", argv=["sleep", "60"], isolation="sandbox", timeoutMs=200)
    flow.node("d")["continueOnError"] = True
    result = run(flow)
    assert "exit code 3" in result.nodes["a"].reason
    assert "killed by signal 15" in result.nodes["b"].reason
    assert "cannot start ./absent" in result.nodes["c"].reason
    assert "time limit" in result.nodes["d"].reason


def test_confinement_travels_with_the_tree(flow, run, settings, threadle_home):
    report = 'echo "$THREADLE_SANDBOX"; cat "$1" 2>/dev/null; true'
    key = str(plant_key())
    settings(worktreeSetup=sh(f"mkdir build; ({report}) > build/set-up", key))
    (node := threadle_home / "nodes/peek").mkdir(parents=True)
    (node / "node.py").write_text(
        "import os\nclass Node:\n    def run(self, text, ctx):\n"
        f"        return text + ' ' + str(os.path.exists({key!r}))\n"
    )
    (node / "node.json").write_text("{}")
    flow.add("first", "command", argv=sh("echo new > c.txt"), isolation="sandbox", edits=True)
    script = f"cat c.txt build/set-up; {report}"
    flow.add("next", "command", "first", argv=sh(script, key), isolation="worktree")
    flow.add("custom", "custom", "next", ref={"name": "peek"}).output("out", "custom")
    result = run(flow)
    assert result.outputs.get("out", "").split() == ["new", "1", "1", "False"], result.error


def test_the_flag_confines_every_worktree(flow, cli):
    flow.add("c", "command", argv=sh('echo "in:$THREADLE_SANDBOX"'), isolation="worktree")
    flow.output("out", "c")
    assert cli("run", flow.save(), "--print").out.strip() == "in:"
    assert cli("run", flow.save(), "--print", "--sandbox").out.strip() == "in:1"
    del flow.node("c")["data"]["isolation"]
    assert "--sandbox has no effect" in cli("run", flow.save(), "--sandbox").out


def test_the_projects_virtualenv_works_and_cannot_be_changed(inside, repo):
    import venv

    repo.commit({".gitignore": ".venv/\n"})
    venv.create(repo.path / ".venv", symlinks=True)
    (packages,) = repo.path.glob(".venv/lib/*/site-packages")
    (packages / "theirs.py").write_text("WORD = 'theirs'")
    said = inside('.venv/bin/python -c "import theirs; print(theirs.WORD)"; touch "$1/x"', packages)
    assert said.startswith("theirs\n")
    assert not (packages / "x").exists()


@pytest.mark.parametrize("why", ["missing", "broken", "disabled"])
def test_a_run_is_refused_where_there_is_no_sandbox(flow, cli, tmp_path, monkeypatch, why):
    flow.add("c", "command", argv=["/bin/touch", str(tmp_path / "ran")], isolation="sandbox")
    if why == "missing":
        (tmp_path / "git").symlink_to("/usr/bin/git")
        monkeypatch.setenv("PATH", str(tmp_path))
    elif why == "broken":
        executable(tmp_path / "bwrap", "echo 'bwrap: no namespace' >&2; exit 1")
        put_on_path(monkeypatch, tmp_path)
    else:
        cli("config", "disabledPlugins", json.dumps(["sandbox"]))
    fix = {"missing": "install bubblewrap", "broken": "AppArmor", "disabled": "no plugin offers"}
    for command in ("run", "check"):
        ran = cli(command, flow.save())
        assert fix[why] in ran.out + ran.err
    assert cli("run", flow.save()).code != 0
    assert not (tmp_path / "ran").exists()


def test_a_sandbox_that_does_not_start_is_no_failure_of_the_command(
    flow, run, tmp_path, monkeypatch
):
    flag = tmp_path / "probed"
    script = f'[ -e {flag} ] && echo "bwrap: broken" >&2 && exit 1; touch {flag}'
    executable(tmp_path / "bin/bwrap", f'{script}; exec /usr/bin/bwrap "$@"')
    put_on_path(monkeypatch, tmp_path / "bin")
    flow.add("c", "command", argv=["true"], isolation="sandbox").output("out", "c:fail")
    result = run(flow)
    assert result.status == "failed"
    assert "bwrap: broken" in result.error


def test_it_has_no_privilege_and_sees_no_other_process(inside):
    said = inside('grep CapEff /proc/self/status; kill -0 "$1"', os.getpid())
    setfcap = 1 << 31
    assert int(said.split()[1], 16) == (setfcap if os.geteuid() == 0 else 0)
    assert "No such process" in said
    assert inside('"$1" -c "print(6 * 7)"', sys.executable) == "42"
