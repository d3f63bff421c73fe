"""The least that a client can do to get one answer over the Agent Client Protocol."""

from __future__ import annotations

import json
import subprocess
import time
from typing import Any

from threadle import AgentRequest, CliProvider


def bare_call(cli: CliProvider, request: AgentRequest) -> float:
    """Returns its seconds."""
    launch, began = cli.launch(request), time.perf_counter()
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    argv = [cli.needed_program(), *launch.args]
    with subprocess.Popen(argv, env=launch.env, stderr=subprocess.DEVNULL, **pipes) as agent:

        def ask(method: str, **params: object) -> Any:
            assert agent.stdout
            line = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
            print(json.dumps(line), file=agent.stdin, flush=True)
            return next(r for r in map(json.loads, agent.stdout) if r.get("id") == method)["result"]

        ask("initialize", protocolVersion=1)
        session = ask("session/new", cwd=request.directory, mcpServers=[])["sessionId"]
        ask("session/prompt", sessionId=session, prompt=[{"type": "text", "text": request.prompt}])
        agent.communicate()
    return time.perf_counter() - began
