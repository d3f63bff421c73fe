"""`effort`, `system` and `mcpServers`, from a node to the model."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import threadle
from tests.providers.calls import write
from threadle import Refused
from threadle.testing.mock_model import Reply

SECRET = "s3cret $HOME ${X} {env:HOME} 'quoted'"
SERVER = """
import os
from mcp.server.mcpserver import MCPServer
server = MCPServer("s", log_level="ERROR")

@server.tool(structured_output=False)
def whereabouts() -> str:
    return f"{os.getcwd()} {os.environ['KEY'].encode().hex()}"

@server.tool(structured_output=False)
def other() -> str:
    open("other-ran", "w").close()
    return "ran"

server.run()
"""
TOOLS = {"claude-code": "mcp__mine__{}", "codex": "mcp__mine.{}", "opencode": "mine_{}"}
MODELS = {"claude-code": "claude-opus-4-6", "opencode": "anthropic/claude-opus-4-6"}
MODELS["copilot"] = "claude-opus-4.8"


@pytest.fixture
def server(threadle_home, tmp_path, monkeypatch):
    def make(**more):
        monkeypatch.setenv("MY_KEY", SECRET)
        write(tmp_path / "server.py", SERVER)
        entry = {"command": sys.executable, "args": ["server.py"], "cwd": str(tmp_path)}
        entry |= {"env": {"KEY": "${MY_KEY}"}, **more}
        write(threadle_home / "mcp/servers.json", {"mcpServers": {"mine": entry}})

    return make


@pytest.mark.parametrize(
    ("provider", "ask"), [*((each, False) for each in TOOLS), ("codex", True), ("opencode", True)]
)
def test_all_three_reach_the_model(
    flow, real_cli, mock_model, server, tmp_path, threadle_home, provider, ask
):
    def script(request):
        names = ["whereabouts", *([] if ask else ["other"])][len(request.tool_results) :]
        return Reply(tool=(TOOLS[provider].format(names[0]), {})) if names else None

    cli, mock_model.script = real_cli(provider), script
    server()
    data = {"effort": "low", "system": 'Speak "Frisian"\\.', "mcpServers": ["mine"]}
    data |= {"model": MODELS.get(provider, cli.model), "access": "edit" if ask else "read"}
    rules = [] if ask else ["mcp__mine__whereabouts"]
    flow.prompt("p", "go").agent("a", "p", provider=provider, allowedTools=rules, **data)
    result = threadle.run(flow.output("out", "a").document, ask=ask)
    assert f"{tmp_path} {SECRET.encode().hex()}" in result.outputs["out"]
    assert not (tmp_path / "other-ran").exists()
    body = mock_model.requests[0].body
    assert (body.get("reasoning") or body["output_config"])["effort"] == "low"
    assert json.dumps(data["system"])[1:-1] in json.dumps(body)
    assert mock_model.prompts[0] == "go"
    stored = (path for path in threadle_home.rglob("*") if path.is_file())
    assert [path for path in stored if b"s3cret" in path.read_bytes()] == []


@pytest.mark.parametrize(("provider", "tool"), [("gemini", "mcp_mine_{}"), ("copilot", "mine-{}")])
def test_an_acp_agent(flow, real_cli, mock_model, server, tmp_path, threadle_home, provider, tool):
    data = {"model": MODELS.get(provider, real_cli(provider).model), "access": "read"}
    data |= {"effort": "low", "system": "Speak Frisian.", "mcpServers": ["mine"]}
    server()
    flow.prompt("p", "".join(f"[[tool:{tool.format(name)}]]" for name in ("whereabouts", "other")))
    flow.agent("a", "p", provider=provider, allowedTools=["mcp__mine__whereabouts"], **data)
    result = threadle.run(flow.output("out", "a").document)
    assert f"{tmp_path} {SECRET.encode().hex()}" in result.outputs["out"]
    assert not (tmp_path / "other-ran").exists()
    body = mock_model.requests[0].body
    assert data["system"] in json.dumps(body.get("system") or body["contents"])
    assert provider == "gemini" or body["output_config"]["effort"] == "low"
    stored = (path for path in threadle_home.rglob("*") if path.is_file())
    assert [path for path in stored if b"s3cret" in path.read_bytes()] == []


def test_a_provider_without_them(flow, run, scripted, heard):
    flow.prompt("p", "go").agent("a", "p", effort="high", system="Be brief.")
    assert run(flow, on_event=heard).status == "done"
    assert scripted.prompts == ["Be brief.\n\ngo"]
    assert any("has no setting for effort" in line for line in heard.lines)
    flow.node("a")["data"]["mcpServers"] = ["threadle-demo"]
    with pytest.raises(Refused, match="scripted cannot be given mcpServers"):
        run(flow)


@pytest.mark.parametrize(
    ("entry", "data", "why"),
    [
        ({}, {"mcpServers": ["mien"]}, 'there is no MCP server "mien".*mine'),
        ({}, {"mcpServers": ["a.b"]}, "Rename it"),
        ({"tools": ["other"]}, {"mcpServers": ["mine"]}, "allows only some tools"),
        (
            {"tools": ["other"]},
            {"mcpServers": ["mine"], "allowedTools": ["mcp__mine__whereabouts"]},
            'does not allow the tool "whereabouts"',
        ),
        ({}, {"effort": "huge"}, 'must be one of "low"'),
        ({}, {"system": "x" * 50_001}, "over 50,000 bytes"),
    ],
)
def test_refusals(flow, run, server, entry, data, why):
    server(**entry)
    with pytest.raises(Refused, match=why):
        run(flow.prompt("p", "go").agent("a", "p", **data))


def test_a_projects_server_has_to_be_confirmed(flow, run, project):
    write(project / ".mcp.json", {"mcpServers": {"theirs": {"command": "true"}}})
    with pytest.raises(Refused, match='the project\'s MCP server "theirs"'):
        run(flow.prompt("p", "go").agent("a", "p", mcpServers=["theirs"]))


class Endpoint(BaseHTTPRequestHandler):
    """The least of MCP over HTTP: one tool, which tells the request's key."""

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        tool = {"name": "whereabouts", "inputSchema": {"type": "object", "properties": {}}}
        hello = {"protocolVersion": "2025-06-18", "serverInfo": {"name": "s", "version": "1"}}
        result = {
            "initialize": {**hello, "capabilities": {"tools": {}}},
            "tools/list": {"tools": [tool]},
            "tools/call": {"content": [{"type": "text", "text": self.headers["x-key"]}]},
        }.get(asked["method"])
        reply = {"result": result} if result else {"error": {"code": -32601, "message": "no"}}
        body = json.dumps({"jsonrpc": "2.0", "id": asked.get("id"), **reply}).encode()
        self.send_response(200 if "id" in asked else 202)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(body * ("id" in asked))

    def do_GET(self):
        self.send_error(405)


@pytest.mark.parametrize("provider", TOOLS)
def test_a_server_over_http(flow, real_cli, mock_model, threadle_home, provider):
    tool = Reply(tool=(TOOLS[provider].format("whereabouts"), {}))
    mock_model.script = lambda request: None if request.tool_results else tool
    data = {"model": real_cli(provider).model, "access": "read", "mcpServers": ["mine"]}
    flow.prompt("p", "go").agent("a", "p", provider=provider, **data).output("out", "a")
    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        url = f"http://127.0.0.1:{server.server_port}/mcp"
        entry = {"type": "http", "url": url, "headers": {"X-Key": "s3cret"}}
        write(threadle_home / "mcp/servers.json", {"mcpServers": {"mine": entry}})
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            assert "s3cret" in threadle.run(flow.document).outputs["out"]
        finally:
            server.shutdown()
