"""Does what `opencode run --format json` does, but passes requests on instead of refusing them.

It is a program of its own, which the supervisor starts as `python relay.py OPENCODE ARGS`.
It starts `opencode serve`, and prints the events of one prompt. The first line of its stdin
describes the call; each later one is an answer to post, or a message for the agent.
"""

import base64
import contextlib
import http.client
import json
import os
import queue
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

Json = dict[str, Any]

_HOST = "127.0.0.1"
_LATE_MESSAGE_S = 5
"""How long a message that came as the turn ended may take to begin another."""
_PRINTED = {
    "step-start": "step_start",
    "step-finish": "step_finish",
    "tool": "tool_use",
    "text": "text",
}


class _Failed(Exception):
    """Its text goes to stderr."""


class _Server:
    def __init__(self, argv: list[str], directory: str) -> None:
        # With no port, it would take the one that the user's own opencode expects.
        with socket.create_server((_HOST, 0)) as probe:
            self._port = probe.getsockname()[1]
        password = os.urandom(16).hex()
        self._login = "Basic " + base64.b64encode(f"opencode:{password}".encode()).decode()
        login = {"OPENCODE_SERVER_USERNAME": "opencode", "OPENCODE_SERVER_PASSWORD": password}
        self.process = subprocess.Popen(
            [*argv, "--hostname", _HOST, "--port", str(self._port), "--mdns=false"],
            cwd=directory,
            env={**os.environ, "PWD": directory, **login},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
        )

    def wait_until_ready(self) -> None:
        assert self.process.stdout is not None
        if not any(b"listening on" in line for line in self.process.stdout):
            raise _Failed("opencode's server did not start")
        # A plugin may print there.
        _in_thread(self.process.stdout.read)

    def open(self, method: str, path: str, body: object = None) -> http.client.HTTPResponse:
        connection = http.client.HTTPConnection(_HOST, self._port)
        headers = {"Authorization": self._login, "Content-Type": "application/json"}
        connection.request(method, path, None if body is None else json.dumps(body), headers)
        return connection.getresponse()

    def ask(self, method: str, path: str, body: object = None) -> Any:
        with self.open(method, path, body) as response:
            content = response.read()
        if response.status >= http.client.BAD_REQUEST:
            raise _Failed(content.decode(errors="replace") or response.reason)
        return json.loads(content or "null")


class _Relay:
    def __init__(self, server: _Server, call: Json) -> None:
        self._server = server
        self._prompt = call["prompt"]
        self._inbox: queue.Queue[Json] = queue.Queue()
        self._check_agent()
        self._session = self._open_session(call)
        self._family = {self._session}
        self._unheard: list[int] = []
        """The numbers of the messages that no response has followed yet."""
        self._numbers: dict[str, int] = {}
        """Those numbers, by opencode's id of the message."""
        self._stored = threading.Condition()
        self._has_begun = False
        self._inputs: dict[str, Json] = {}
        self._exit_code = 0

    def run(self) -> int:
        self._print("session")
        events = self._server.open("GET", "/event")
        # Its first line shows that no event will be missed.
        events.readline()
        _in_thread(lambda: self._read_events(events))
        _in_thread(self._send_prompt)
        deadline = None
        while True:
            try:
                event = self._inbox.get(timeout=deadline and max(0, deadline - time.monotonic()))
            except queue.Empty:
                return self._exit_code
            match event["type"], event.get("properties") or {}:
                case "relay.ended", _:
                    return 1
                case "session.status", {"sessionID": self._session, "status": {"type": status}}:
                    if not self._has_begun:
                        # No sooner, or a message could come before the prompt.
                        self._has_begun = True
                        _in_thread(self._read_input)
                    if status == "idle" and not self._unheard:
                        return self._exit_code
                    deadline = time.monotonic() + _LATE_MESSAGE_S if status == "idle" else None
                case kind, properties:
                    self._take(kind, properties)

    def _check_agent(self) -> None:
        if name := self._prompt.get("agent"):
            modes = {agent["name"]: agent["mode"] for agent in self._server.ask("GET", "/agent")}
            if modes.get(name, "subagent") == "subagent":
                why = "is a subagent, not a primary agent" if name in modes else "not found"
                raise _Failed(f'agent "{name}" {why}')

    def _open_session(self, call: Json) -> str:
        if not call["session"]:
            tools = ("plan_enter", "plan_exit")
            rules = [{"permission": tool, "action": "deny", "pattern": "*"} for tool in tools]
            found = self._server.ask(
                "POST", "/session", {"title": call["title"], "permission": rules}
            )
            return str(found["id"])
        path = f"/session/{quote(call['session'], safe='')}"
        try:
            found = self._server.ask("GET", path)
        except _Failed:
            raise _Failed("Session not found") from None
        return str((self._server.ask("POST", f"{path}/fork", {}) if call["fork"] else found)["id"])

    def _send_prompt(self) -> None:
        try:
            self._server.ask("POST", f"/session/{self._session}/message", self._prompt)
        except _Failed as failure:
            error = {"name": "error", "data": {"message": str(failure)}}
            with contextlib.suppress(ValueError):
                error = json.loads(str(failure))
            self._inbox.put({"type": "relay.refused", "properties": error})
            self._inbox.put({"type": "relay.ended"})

    def _read_events(self, events: http.client.HTTPResponse) -> None:
        try:
            for line in events:
                if line.startswith(b"data:"):
                    self._note_message(event := json.loads(line[5:]))
                    self._inbox.put(event)
        finally:
            self._inbox.put({"type": "relay.ended"})

    def _note_message(self, event: Json) -> None:
        match event.get("properties"):
            case {"part": {"metadata": {"threadle": int(number)}, "messageID": message}}:
                with self._stored:
                    self._numbers[message] = number
                    self._stored.notify()

    def _read_input(self) -> None:
        for line in sys.stdin.buffer:
            self._inbox.put({"type": "relay.input", "properties": json.loads(line)})

    def _take(self, kind: str, about: Json) -> None:
        match kind, about:
            case "relay.input", {"message": number, "text": text}:
                part = {"type": "text", "text": text, "metadata": {"threadle": number}}
                self._unheard.append(number)
                path = f"/session/{self._session}/prompt_async"
                self._server.ask("POST", path, {**self._prompt, "parts": [part]})
                self._await_message(number)
            case "relay.input", {"post": path, "body": body}:
                # The request may have been withdrawn meanwhile.
                with contextlib.suppress(_Failed):
                    self._server.ask("POST", path, body)
            case "relay.refused", error:
                self._print("error", error=error)
            case "session.created", {"info": {"id": child, "parentID": parent}}:
                self._family |= {child} if parent in self._family else set()
            case "session.error", {"sessionID": self._session, "error": error}:
                self._exit_code = 1
                self._print("error", error=error)
            case "message.part.updated", {"part": part}:
                self._take_part(part)
            case "message.updated", {"info": {"parentID": parent}} if parent in self._numbers:
                while self._unheard and self._unheard[0] <= self._numbers[parent]:
                    self._print("steered", message=self._unheard.pop(0))
            case "permission.asked" | "question.asked", _ if about["sessionID"] in self._family:
                arguments = self._inputs.get((about.get("tool") or {}).get("callID", ""), {})
                self._print("asked", request=about, input=arguments)
            case "permission.replied" | "question.replied" | "question.rejected", _:
                self._print("answered", id=about["requestID"])

    def _await_message(self, number: int) -> None:
        """It is stored after the reply to its post. An answer that follows must not overtake it."""
        with self._stored:
            self._stored.wait_for(lambda: number in self._numbers.values(), _LATE_MESSAGE_S)

    def _take_part(self, part: Json) -> None:
        state = part.get("state") or {}
        if state.get("status") == "running":
            self._inputs[part["callID"]] = state["input"]
        is_whole = {
            "tool": state.get("status") in ("completed", "error"),
            "text": bool((part.get("time") or {}).get("end")),
        }.get(part["type"], True)
        if part["sessionID"] == self._session and part["type"] in _PRINTED and is_whole:
            self._print(_PRINTED[part["type"]], part=part)

    def _print(self, kind: str, **fields: object) -> None:
        head = {"type": kind, "timestamp": int(time.time() * 1000), "sessionID": self._session}
        sys.stdout.write(json.dumps(head | fields, separators=(",", ":")) + "\n")
        sys.stdout.flush()


def _in_thread(work: Callable[[], object]) -> None:
    def quietly() -> None:
        # The server has been ended, which the reader of its events reports.
        with contextlib.suppress(OSError, http.client.HTTPException):
            work()

    threading.Thread(target=quietly, daemon=True).start()


def main() -> int:
    # The server gets the signal too, and its last events are still to be printed.
    signal.signal(signal.SIGINT, lambda number, frame: None)
    call = json.loads(sys.stdin.buffer.readline())
    server = _Server(sys.argv[1:], call["directory"])
    try:
        server.wait_until_ready()
        exit_code = _Relay(server, call).run()
        # This ends its MCP servers and language servers.
        server.ask("POST", "/instance/dispose")
    except (_Failed, OSError, http.client.HTTPException) as error:
        sys.stderr.write(f"Error: {error}\n")
        exit_code = 1
    finally:
        server.process.terminate()
        server.process.wait()
    return exit_code


if __name__ == "__main__":
    # A normal exit would wait for the thread that reads stdin.
    os._exit(main())
