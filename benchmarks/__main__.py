"""python -m benchmarks [MODULE[.FUNCTION]]...: prints the table of docs/performance.md."""

import contextlib
import importlib
import os
import sys
import tempfile
from pathlib import Path
from unittest import mock

from threadle.testing.mock_model import MockModel
from threadle.testing.real_clis import scratch_environment

MODULES = (
    *("engine", "yaml_workflows", "python_workflows", "rounds", "agents", "asking"),
    *("custom_nodes", "server", "sessions", "worktrees", "sandbox", "tasks"),
    *("canvas", "log_view", "transcript_view", "cluster", "everything"),
)

repository = Path(__file__).parent.parent
path = f"{repository}/.cache/agent-clis/bin{os.pathsep}{os.environ['PATH']}"
own_bin = str(Path(sys.executable).parent)
plain_bin = os.environ.get("PLAIN_BIN", own_bin)
peer_python = os.environ.get("PEER_PYTHON", sys.executable)
conductor = os.environ.get("CONDUCTOR", "")
print("| Work | Measured | Target | Met |\n|---|---|---|---|")
for name in sys.argv[1:] or MODULES:
    module, _, function = name.partition(".")
    benchmark = getattr(importlib.import_module(f"benchmarks.{module}"), function or "main")
    # Only a cluster needs more than the plain install.
    search = f"{own_bin if module == 'cluster' else plain_bin}{os.pathsep}{path}"
    with tempfile.TemporaryDirectory() as scratch, MockModel() as model:
        environment = scratch_environment(Path(scratch), model.url, search)
        environment.update(THREADLE_CONFIG_DIR=f"{scratch}/threadle", PEER_PYTHON=peer_python)
        environment.update(CONDUCTOR=conductor)
        (project := Path(scratch, "project")).mkdir()
        with mock.patch.dict(os.environ, environment, clear=True), contextlib.chdir(project):
            benchmark()
