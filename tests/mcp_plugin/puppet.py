"""An MCP server that misbehaves on request. It starts fast, since it does without the SDK.

Its argument says how it starts. It notes its pid, and each call, in `$DIARY`.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

TYPED = {
    "code": {"type": "string"},
    "count": {"type": "integer"},
    "loud": {"anyOf": [{"type": "boolean"}, {"type": "null"}]},
}
SCHEMAS = {
    "say": {"properties": {"text": {"type": "string"}}, "required": ["text"]},
    "show": {"properties": TYPED},
    "mirror": {},
    **{name: {} for name in ("env", "hang", "die", "die-once", "junk", "fail", "picture", "long")},
}


def note(what):
    with Path(os.environ["DIARY"]).open("a") as diary:
        print(os.getpid(), what, file=diary)


def complain():
    print(f"cannot log in with {os.environ.get('API_KEY')}", file=sys.stderr, flush=True)


def hang():
    signal.signal(signal.SIGTERM, signal.SIG_IGN if "stubborn" in sys.argv else signal.SIG_DFL)
    helper = subprocess.Popen(["sleep", "300"])
    note(f"helper {helper.pid}")
    time.sleep(300)


def misbehave(how):
    if how == "die-once" and Path(os.environ["DIARY"]).read_text().count(how) == 1:
        how = "die"
    if how in ("hang", "die", "junk"):
        complain()
    if how == "hang":
        hang()
    if how == "die":
        sys.exit(3)
    if how == "junk":
        print("Welcome to the puppet!", flush=True)


def call(name, arguments):
    note(f"call {name}")
    misbehave(name)
    if name == "mirror":
        return arguments
    if name == "picture":
        return {"content": [{"type": "image", "data": "AAAA", "mimeType": "image/png"}]}
    texts = {
        "say": [arguments.get("text")],
        "env": [json.dumps({**os.environ, "cwd": str(Path.cwd())})],
        "fail": ["no such", f"row for {os.environ.get('API_KEY')}"],
        "long": ["x" * (5 << 20)],
    }.get(name, [json.dumps(arguments)])
    return {"content": [{"type": "text", "text": t} for t in texts], "isError": name == "fail"}


def answer(method, params):
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "puppet", "version": "1"}}
        return {"result": {"protocolVersion": params["protocolVersion"], **about}}
    if method == "tools/list":
        tools = [{"name": n, "inputSchema": {"type": "object", **s}} for n, s in SCHEMAS.items()]
        page = {"tools": tools[1:], "nextCursor": "more"}
        return {"result": {"tools": tools[:1]} if params.get("cursor") else page}
    if method == "tools/call":
        return {"result": call(params["name"], params.get("arguments", {}))}
    return {"error": {"code": -32601, "message": "Method not found"}}


note("start")
misbehave(sys.argv[1])
for line in sys.stdin:
    if "id" in (request := json.loads(line)):
        reply = answer(request["method"], request.get("params", {}))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
