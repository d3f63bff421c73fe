"""The GitHub action, and the manual's example of it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from tests.authors.packages import blocks_in
from tests.forge.gitea import installed

ROOT = Path(__file__).parents[2]


def test_the_example_and_the_action_pass_actionlint(repo):
    blocks = blocks_in((ROOT / "docs/forges.md").read_text())
    (example,) = (block.code for block in blocks if block.language == "yaml")
    repo.write({".github/workflows/review.yml": example.replace("OWNER/threadle@COMMIT", "./")})
    shutil.copy(ROOT / "action.yml", repo.path)
    linted = subprocess.run([installed("bin/actionlint")], capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")


def test_the_action_runs_a_workflow_and_writes_a_summary(tmp_path, monkeypatch):
    Path("say.yaml").write_text(
        'params: {a: "", b: ""}\nsteps: {say: {text: "{{ params.a }}\\r{{ params.b }}"}}'
    )
    script = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][-1]["run"]
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    env = {"WORKFLOW": "say.yaml", "PARAMS": "a=$(id) 'x\nb=# Big\n", "MAX_SPEND": "1"}
    env["GITHUB_STEP_SUMMARY"] = str(summary := tmp_path / "summary.md")
    subprocess.run(["bash", "-eo", "pipefail", "-c", script], env=os.environ | env, check=True)
    head, _, rest = summary.read_text().partition("\n")
    assert head.endswith(": done, $0.00")
    assert rest.endswith("    output: $(id) 'x\n    # Big\n\n")
