"""A job that any release left unfinished goes on in this one, and pays for nothing twice."""

import json
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

import threadle
from tests.stored.jobs import ENDINGS, answer, unpack_jobs
from tests.stored.releases import RELEASES, app_in
from threadle.graph.values import SEPARATOR

pytestmark = [
    pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda path: path.name),
    pytest.mark.parametrize("ending", ENDINGS),
]
moved_or_not = pytest.mark.parametrize("moved", [False, True], ids=["in-place", "moved"])
RUN_IT_AGAIN = 0


class Resumed(NamedTuple):
    outputs: dict[str, str]
    project: Path
    gates: list[str]
    commands: list[str]


@pytest.fixture
def resume(release, ending, tmp_path, real_cli, mock_model, monkeypatch):
    """Resumes a job, and checks that the only call is that of `last`, which never had an answer."""
    if ending == "interrupted":
        real_cli("claude-code")
        real_cli("codex")
    jobs = unpack_jobs(release, root := tmp_path.resolve())
    (log := root / "log").touch()
    monkeypatch.setenv("COMMAND_LOG", str(log))
    monkeypatch.setenv("THREADLE_CONFIG_DIR", str(root / "config"))
    app, scripted = app_in(root / "config")
    scripted.script = answer
    gates = []

    async def approve(gate):
        gates.append(gate.node)
        return threadle.Answer(approved=True, pick=RUN_IT_AGAIN if gate.candidates else None)

    def resume(place, moved=False, edited=False):
        project = root / "projects" / place
        if moved:
            project = project.rename(root / "moved")
        if edited:
            (project / "notes.txt").write_text("edited since\n")
        job = jobs[f"{place}-{ending}"]
        result = threadle.resume(job, app=app, on_gate=approve, directory=project)
        assert ([each.step for each in scripted.requests], mock_model.prompts) == (["last"], [])
        assert result.outputs["out"] == "<Last>"
        return Resumed(result.outputs, project, gates, log.read_text().split())

    return resume


def own_gates(ending):
    return ["gate"] if ending == "waiting" else []


@moved_or_not
def test_commands_items_and_a_loop_are_kept(resume, ending, moved):
    outputs, _, gates, commands = resume("project", moved)
    assert (gates, commands) == (own_gates(ending), [])
    assert outputs["items"].split(SEPARATOR) == ["<<ANT>>", "<<BEE>>"]
    if ending == "interrupted":
        assert outputs["after-silent-out"] == outputs["after-long-out"] == "answered in the crash"
        assert json.loads(outputs["structured-out"]) == {"names": ["cat"]}


def test_commands_that_pass_again_on_edited_files_cost_no_call(resume):
    commands = resume("project", edited=True).commands
    assert set(commands) == {"silent", "long", "warns", "upper", "check"}


@moved_or_not
def test_the_work_in_a_worktree_is_applied(resume, ending, moved):
    _, project, gates, commands = resume("worktree", moved)
    assert (gates, commands) == (own_gates(ending), [])
    assert {path.name: path.read_text() for path in project.glob("*.txt")} == {
        "notes.txt": "committed\nby the agent\nby the agent\n",
        "new.txt": "new\n",
        "untracked.txt": "mine\n",
    }
    subprocess.run(["git", "fsck"], cwd=project, check=True)
