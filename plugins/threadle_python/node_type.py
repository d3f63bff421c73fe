"""The node type `python-workflow`. Every run imports this, so the rest loads when it is needed."""

from __future__ import annotations

import hashlib
from pathlib import Path

from threadle import Look, NodeType, Problem, Refused, Setup, Step, Value
from threadle_python.config import WorkflowConfig


def _prepare(config: WorkflowConfig, setup: Setup) -> WorkflowConfig:
    path, code = Path(setup.options.directory, config.file), ""
    try:
        code = hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError as error:
        # A notebook's function has no file.
        if not config.object:
            why = f"{path} cannot be read: {error.strerror}"
            raise Refused(Problem.at("data.file", why)) from None
    runs = f"runs its function {config.function}, which may start any program or agent"
    setup.reads(f"{config.file}, and {runs}", code=code)
    setup.edits()
    return config


async def _run(config: WorkflowConfig, step: Step) -> Value:
    from threadle_python.host import run_workflow

    return await run_workflow(config, step)


NODE_TYPE = NodeType(
    "python-workflow",
    "Runs a Python function that asks for its steps as it goes.",
    WorkflowConfig,
    _run,
    _prepare,
    title=lambda config: config.label or config.function.rpartition(".")[2],
    templates=("params",),
    is_output=True,
    dynamic=True,
    look=Look(
        "Python workflow",
        "λ",
        "Code",
        card=("file", "function"),
        advanced=("optional", "digest", "object"),
        start={"file": "workflow.py", "function": "main"},
    ),
)
