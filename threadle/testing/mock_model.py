"""A model API on loopback, so that the real agent CLIs can run offline and for free.

It speaks Anthropic Messages (Claude Code, opencode, Copilot), OpenAI Responses (Codex) and Gemini's
API. It answers `mock reply to: <the prompt's tail>`, unless its `script` or a marker in the prompt
says otherwise:

    [[write:PATH]]        write `WRITTEN` to PATH with the CLI's own tool
    [[shell:COMMAND]]     run COMMAND with the CLI's own shell tool
    [[tool:NAME {json}]]  call any tool; for Codex, NAME may be `namespace.name`
    [[http:429]]          fail with this status; `429x2` only twice; `429 after=60` sets Retry-After
    [[sleep:SECONDS]]     wait before answering
    [[big:N]]             pad the answer with N characters
    [[empty]]             answer with no text
    [[cut]]               drop the connection in the middle of the answer
    [[hang]]              begin to answer, then fall silent

Tool markers are played one to a response, in order; their results are quoted in the answer.
A model whose name holds "unknown" gets a 404.
"""

from __future__ import annotations

import contextlib
import itertools
import json
import re
import threading
from collections.abc import Callable, Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Literal, NamedTuple, Self

Json = dict[str, Any]

WRITTEN = "written by the mock model\n"
_TAIL = 200
_MARKER = re.compile(r"\[\[(\w+)(?::(.*?))?\]\](?!\])", re.DOTALL)
# The CLIs and their providers put these in the user's turn themselves.
_NOT_PROMPTS: tuple[str, ...] = (
    "<system-reminder>",
    "<environment_context>",
    "<turn_aborted>",
    "# AGENTS.md",
)
_NOT_PROMPTS += ("<session_context>", "This was denied:")
_DATE = re.compile(r"\A<current_datetime>.*</current_datetime>")
_ERROR_TYPES = {401: "authentication_error", 404: "not_found_error", 429: "rate_limit_error"}


class Tokens(NamedTuple):
    """What a response reports. Only the Anthropic route has cache writes."""

    input: int = 100
    output: int = 20
    cache_read: int = 40
    cache_write: int = 10


class Request(NamedTuple):
    api: Literal["anthropic", "openai", "gemini"]
    model: str
    prompt: str
    """The last text from the user, without outer whitespace."""
    tool_results: list[str]
    """What the tools have returned since that text."""
    tools: list[str]
    headers: Mapping[str, str]
    """With names in lower case."""
    body: Json


class Reply(NamedTuple):
    text: str = ""
    """The answer or, with an error `status`, the error's message."""
    tool: tuple[str, Json] | None = None
    status: int = 200
    headers: Mapping[str, str] = {}
    error: Mapping[str, Any] = {}
    """More fields for the error object, such as its `type`."""
    delay_s: float = 0
    ending: Literal["whole", "cut", "hang"] = "whole"
    tokens: Tokens | None = None
    stop_reason: str | None = None
    """Why the response ends early, in Anthropic's words, such as `max_tokens` or `refusal`."""


class MockModel:
    """Serves from a thread for the length of a `with` block."""

    def __init__(self) -> None:
        self.requests: list[Request] = []
        """Each request for a response, in order of arrival."""
        self.script: Callable[[Request], Reply | str | None] = lambda _: None
        """Sees each request first, in the server's threads. None leaves it to the markers."""
        self.padding = 0
        """Characters added to each default answer."""
        self.tokens = Tokens()
        self._closing = threading.Event()
        self._server = _Server(self)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def prompts(self) -> list[str]:
        return [request.prompt for request in self.requests]

    def _reply(self, request: Request) -> Reply:
        self.requests.append(request)
        scripted = self.script(request)
        if scripted is None:
            return self._default_reply(request)
        return Reply(scripted) if isinstance(scripted, str) else scripted

    def _default_reply(self, request: Request) -> Reply:
        if "unknown" in request.model:
            return Reply(f"model: {request.model}", status=404)
        in_order = _MARKER.findall(request.prompt)
        markers = dict(in_order)
        if http := re.fullmatch(r"(\d+)(?:x(\d+))?(?: after=(\d+))?", markers.get("http", "")):
            status, times, after = http.groups()
            if not times or self.prompts.count(request.prompt) <= int(times):
                headers = {"retry-after": after} if after else {}
                return Reply(f"mock error {status}", status=int(status), headers=headers)
        calls = [marker for marker in in_order if marker[0] in ("write", "shell", "tool")]
        if request.tools and (to_do := calls[len(request.tool_results) :]):
            return Reply("Using a tool.", tool=_tool_call(request, *to_do[0]))
        text = echo(request.prompt)
        text += "".join(f"\ntool result: {_disarm(r[:1000])}" for r in request.tool_results)
        text += "." * (self.padding + int(markers.get("big", 0)))
        return Reply(
            "" if "empty" in markers else text,
            delay_s=float(markers.get("sleep", 0)),
            ending="hang" if "hang" in markers else "cut" if "cut" in markers else "whole",
        )


def echo(prompt: str) -> str:
    """The default answer to `prompt`."""
    return "mock reply to: " + _disarm(prompt.strip()[-_TAIL:])


def _disarm(text: str) -> str:
    # An answer is often the next agent's prompt, where a marker would fire again.
    return text.replace("[[", "((").replace("]]", "))")


def _tool_call(request: Request, kind: str, argument: str) -> tuple[str, Json]:
    if kind == "tool":
        name, _, arguments = argument.partition(" ")
        return name, json.loads(arguments or "{}")
    if request.api == "openai":
        patch = f"*** Begin Patch\n*** Add File: {argument}\n+{WRITTEN}*** End Patch"
        command = argument if kind == "shell" else f"apply_patch <<'END'\n{patch}\nEND"
        return "exec_command", {"cmd": command}
    if request.api == "gemini":
        if kind == "shell":
            return "run_shell_command", {"command": argument}
        return "write_file", {"file_path": argument, "content": WRITTEN}
    if kind == "write" and "create" in request.tools:
        return "create", {"path": argument, "file_text": WRITTEN}
    is_claude = "opencode" not in request.headers.get("user-agent", "")
    if kind == "shell":
        return "Bash" if is_claude and "bash" not in request.tools else "bash", {
            "command": argument,
            "description": "a test",
        }
    if is_claude:
        return "Write", {"file_path": argument, "content": WRITTEN}
    return "write", {"filePath": argument, "content": WRITTEN}


def _text_of(content: str | list[Json] | None) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block.get("text", "") for block in content or ())


def _read_request(route: str, headers: Mapping[str, str], body: Json) -> Request:
    prompt = ""
    results: list[str] = []
    tools = list(body.get("tools") or ())
    for turn in body.get("messages") or body.get("input") or ():
        tools += turn.get("tools") or ()
        if "output" in turn:
            results.append(_text_of(turn["output"]))
        elif turn.get("role") == "user":
            content = turn["content"]
            for block in [{"text": content}] if isinstance(content, str) else content:
                text = _DATE.sub("", block.get("text", "")).strip()
                if block.get("type") == "tool_result":
                    results.append(_text_of(block.get("content")))
                elif text and not text.startswith(_NOT_PROMPTS):
                    prompt, results = text, []
    return Request(
        api="anthropic" if route == "messages" else "openai",
        model=body.get("model", ""),
        prompt=prompt,
        tool_results=results,
        tools=[tool.get("name") or tool["type"] for tool in tools],
        headers=headers,
        body=body,
    )


def _read_gemini(model: str, headers: Mapping[str, str], body: Json) -> Request:
    prompt = ""
    results: list[str] = []
    for part in (p for turn in body["contents"] if turn["role"] == "user" for p in turn["parts"]):
        if "functionResponse" in part:
            results.append("\n".join(map(str, part["functionResponse"]["response"].values())))
        elif (text := part.get("text", "").strip()) and not text.startswith(_NOT_PROMPTS):
            prompt, results = text, []
    tools = [f["name"] for t in body.get("tools", ()) for f in t.get("functionDeclarations", ())]
    return Request("gemini", model, prompt, results, tools, headers, body)


def _gemini(serial: int, model: str, reply: Reply, tokens: Tokens) -> tuple[Json, list[Json]]:
    """The whole response, and the events that stream it."""
    parts: list[Json] = [{"text": reply.text}] if reply.text else []
    if reply.tool:
        parts.append({"functionCall": {"name": reply.tool[0], "args": reply.tool[1]}})
    reason = {None: "STOP", "refusal": "SAFETY"}.get(reply.stop_reason, "MAX_TOKENS")
    usage = {
        "promptTokenCount": tokens.input + tokens.cache_read,
        "cachedContentTokenCount": tokens.cache_read,
        "candidatesTokenCount": tokens.output,
        "totalTokenCount": tokens.input + tokens.cache_read + tokens.output,
    }
    head = {"responseId": f"resp_{serial}", "modelVersion": model}
    content = {"content": {"role": "model", "parts": parts}}
    whole = {**head, "candidates": [{**content, "finishReason": reason}], "usageMetadata": usage}
    return whole, [whole] if reply.ending == "whole" else [{**head, "candidates": [content]}]


def _anthropic(serial: int, model: str, reply: Reply, tokens: Tokens) -> tuple[Json, list[Json]]:
    """The whole message, and the events that stream it."""
    usage = {
        "input_tokens": tokens.input,
        "output_tokens": tokens.output,
        "cache_read_input_tokens": tokens.cache_read,
        "cache_creation_input_tokens": tokens.cache_write,
    }
    head = {"id": f"msg_{serial}", "type": "message", "role": "assistant", "model": model}
    reason = reply.stop_reason or ("tool_use" if reply.tool else "end_turn")
    stop = {"stop_reason": reason, "stop_sequence": None}
    content: list[Json] = [{"type": "text", "text": reply.text}] if reply.text else []
    if reply.tool:
        name, arguments = reply.tool
        content += [{"type": "tool_use", "id": f"toolu_{serial}", "name": name, "input": arguments}]
    opening: Json = {**head, "content": [], "usage": {**usage, "output_tokens": 1}}
    events: list[Json] = [{"type": "message_start", "message": opening}]
    for index, block in enumerate(content):
        if block["type"] == "text":
            empty, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        events += [
            {"type": "content_block_start", "index": index, "content_block": empty},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    events += [
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": tokens.output}},
        {"type": "message_stop"},
    ]
    return {**head, **stop, "content": content, "usage": usage}, events


def _openai(serial: int, model: str, reply: Reply, tokens: Tokens) -> tuple[Json, list[Json]]:
    """The whole response, and the events that stream it."""
    head = {"id": f"resp_{serial}", "object": "response", "model": model}
    events: list[Json] = [{"type": "response.created", "response": head}]
    output: list[Json] = []
    if reply.text:
        message = {"type": "message", "id": f"msg_{serial}", "role": "assistant", "content": []}
        output.append({**message, "content": [{"type": "output_text", "text": reply.text}]})
        events += [
            {"type": "response.output_item.added", "item": message},
            {"type": "response.output_text.delta", "item_id": message["id"], "delta": reply.text},
        ]
    if reply.tool:
        namespace, _, name = reply.tool[0].rpartition(".")
        call = {"type": "function_call", "call_id": f"call_{serial}", "name": name}
        call["arguments"] = json.dumps(reply.tool[1])
        output.append({**call, "namespace": namespace} if namespace else call)
    events += [{"type": "response.output_item.done", "item": item} for item in output]
    usage = {
        "input_tokens": tokens.input + tokens.cache_read,
        "input_tokens_details": {"cached_tokens": tokens.cache_read},
        "output_tokens": tokens.output,
        "total_tokens": tokens.input + tokens.cache_read + tokens.output,
    }
    whole = {**head, "status": "completed", "output": output, "usage": usage}
    if reply.stop_reason:
        reason = "content_filter" if reply.stop_reason == "refusal" else "max_output_tokens"
        whole |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
    return whole, [*events, {"type": f"response.{whole['status']}", "response": whole}]


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, model: MockModel) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.model = model
        self.serials = itertools.count(1)


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def log_message(self, format: str, *args: object) -> None:
        """Keep the access log out of the tests' output."""

    def handle(self) -> None:
        # Tests kill the CLIs in the middle of a response.
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        self._send_error(Reply("no such route", status=404))

    def do_POST(self) -> None:
        model = self.server.model
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        route = self.path.partition("?")[0].rpartition("/")[2]
        if route == "count_tokens":
            return self._send_json(200, {"input_tokens": model.tokens.input}, {})
        headers = {name.lower(): value for name, value in self.headers.items()}
        named, _, method = route.partition(":")
        if method in ("generateContent", "streamGenerateContent"):
            request = _read_gemini(named, headers, body)
        elif route in ("messages", "responses"):
            request = _read_request(route, headers, body)
        else:
            return self.do_GET()
        reply = model._reply(request)
        model._closing.wait(reply.delay_s)
        if reply.status != 200:
            return self._send_error(reply)
        speak = {"anthropic": _anthropic, "openai": _openai, "gemini": _gemini}[request.api]
        serial = next(self.server.serials)
        whole, events = speak(serial, request.model, reply, reply.tokens or model.tokens)
        if body.get("stream") or method == "streamGenerateContent":
            self._send_head(200, {"content-type": "text/event-stream", **reply.headers})
            for event in events[: {"whole": None, "cut": 3, "hang": 1}[reply.ending]]:
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        elif reply.ending == "whole":
            self._send_json(200, whole, reply.headers)
        if reply.ending == "hang":
            model._closing.wait()
        return None

    def _send_error(self, reply: Reply) -> None:
        kind = _ERROR_TYPES.get(reply.status, "api_error")
        error = {"type": kind, "message": reply.text, **reply.error}
        self._send_json(reply.status, {"type": "error", "error": error}, reply.headers)

    def _send_json(self, status: int, payload: Json, headers: Mapping[str, str]) -> None:
        data = json.dumps(payload).encode()
        described = {"content-type": "application/json", "content-length": str(len(data))}
        self._send_head(status, {**described, **headers})
        self.wfile.write(data)

    def _send_head(self, status: int, headers: Mapping[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
