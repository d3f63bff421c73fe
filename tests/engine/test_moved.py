"""A job goes on, without paying again, after its folders have been moved."""

import shutil
from pathlib import Path

import pytest

from tests.git.support import Repo
from tests.graphs import wait_for


@pytest.fixture
def failed(flow, cli, real_cli, mock_model, project):
    """A job whose command and agent are done, with its graph and a rules file in the project."""
    real_cli("claude-code")
    Repo(project).git("init", "-q")
    Repo(project).commit({"AGENTS.md": "Be brief.\n"})
    Path("uncommitted.txt").write_text("mine")
    flow.add("setup", "command", argv=["sh", "-c", "pwd | tee -a ../setup.log"])
    flow.add("rules", "rules", name="AGENTS.md").agent("a", "setup", "rules", access="read")
    flow.add("last", "command", "a", argv=["false"]).output("out", "last")
    job = cli("run", flow.save(), "--json").json["jobId"]
    flow.node("last")["data"]["argv"] = ["pwd"]
    flow.save()
    return job


def assert_goes_on(resumed, folder, mock_model):
    assert resumed.json["outputs"]["out"].rstrip() == str(folder), resumed.err
    assert len(mock_model.requests) == 1
    assert len((folder.parent / "setup.log").read_text().splitlines()) == 1


def test_from_inside_a_renamed_project(failed, cli, project, mock_model):
    (inside := project.rename(new := project.with_name("renamed")) / "docs").mkdir()
    project.mkdir()  # Another folder has taken its name.
    assert_goes_on(cli("resume", failed, "--json", cwd=inside), new, mock_model)


def test_a_copy_has_to_be_named(failed, cli, project, mock_model, tmp_path):
    new = shutil.copytree(project, project.with_name("copy"))
    assert "drop --dir" in cli("resume", failed, "--dir", new).err
    shutil.rmtree(project)
    assert f"threadle resume {failed} --dir FOLDER" in cli("resume", failed, cwd=tmp_path).err
    assert_goes_on(cli("resume", failed, "--json", "--dir", new, cwd=tmp_path), new, mock_model)


def test_a_call_that_ended_in_a_crash_is_found_in_a_moved_config_dir(
    flow, cli, real_cli, mock_model, monkeypatch, tmp_path
):
    real_cli("claude-code")
    monkeypatch.setenv("THREADLE_CONFIG_DIR", str(old := tmp_path / "old"))
    mock_model.script = lambda request: runner.kill()
    runner = cli.start("run", flow.prompt("p", "one").agent("a", "p").output("out", "a").save())
    runner.wait()
    wait_for(lambda: [path for path in old.glob("runs/*/call-1/exit*") if path.read_text()])
    monkeypatch.setenv("THREADLE_CONFIG_DIR", str(old.rename(tmp_path / "new")))
    (job,) = cli("jobs", "--json").json
    assert (cli("resume", job["id"]).code, len(mock_model.requests)) == (0, 1)


@pytest.mark.parametrize("provider", ["claude-code", "opencode", "codex"])
def test_serial_items_go_on_in_a_moved_project(flow, cli, real_cli, mock_model, project, provider):
    real_cli(provider)
    flow.prompt("p", "one\ntwo").add("each", "iterator", "p", splitMode="lines")
    flow.agent("a", "each", access="read").output("out", "a")
    first = cli("run", flow.save(), "--max-calls", "1", "--json").json
    new = project.rename(project.with_name("renamed"))
    resumed = cli("resume", first["jobId"], "--max-calls", "9", "--json", cwd=new)
    assert resumed.json["status"] == "done", resumed.err
    assert [request.prompt for request in mock_model.requests] == ["one", "two"]


def test_a_skill_of_the_project_is_not_invoked_again(flow, cli, real_cli, mock_model, project):
    real_cli("claude-code")
    (folder := Path(".claude/skills/tidy")).mkdir(parents=True)
    (folder / "SKILL.md").write_text("Tidy up, as notes.md says.")
    (folder / "notes.md").write_text("Gently.")
    flow.add("s", "skill", name="tidy", mode="invoke", model="default")
    file = flow.add("last", "command", "s", argv=["false"]).save()
    job = cli("run", file, "--json").json["jobId"]
    for name in ("second", "third"):
        project = project.rename(project.with_name(name))
        assert 'node "last"' in cli("resume", job, "--json", cwd=project).json["error"]
    assert len(mock_model.requests) == 1
