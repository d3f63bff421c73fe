"""The engine's side of `flow.step`. The workflow's own side calls the function."""

from __future__ import annotations

import contextlib
import json

from threadle import NodeState, Step, Value, shortened
from threadle.engine.digests import digest
from threadle.sdk.flows.link import Message
from threadle_python.caught import REASON_CHARS, Failures
from threadle_python.scopes import Scope, Scopes


class Functions:
    def __init__(self, host: Step, scopes: Scopes, failures: Failures) -> None:
        self._host = host
        self._run = run = host.run
        self._scopes = scopes
        self._failures = failures
        self._called_in: dict[str, Scope] = {}
        self.file = run.journal.folder(run.job.id) / f"results-{host.key.identity}.jsonl"
        """Has each result until the journal is known to have it."""
        self._take_in_file()
        has_history = run.results.kept or failures.any or run.waits.on_hold
        self.asks_first = bool(has_history or run.forecast)
        """Whether the answer to a request could be other than "call it"."""

    async def answer(self, message: Message) -> Message:
        run, (node, fingerprint) = self._run, self._ids(message["key"])
        self._announce(node, message)
        if reply := self._failures.replay(node):
            why = shortened(reply["text"], REASON_CHARS)
            run.nodes.set_state(NodeState(node, "error", why, reused=True))
            return {**reply, "step": node}
        if kept := run.results.kept.get(fingerprint):
            value = Value.from_json(kept["value"])
            run.nodes.set_state(NodeState(node, "success", reused=True, value=value))
            return {"ok": True, "text": value.text}
        if run.forecast:
            run.nodes.set_state(NodeState(node, "idle", "would run"))
            return {"stop": True}
        await run.waits.go_ahead(node)
        run.raise_if_halted()
        self._start(node, message)
        return {"call": True}

    def began(self, message: Message) -> None:
        """The code has not waited for an answer."""
        node, _ = self._ids(message["key"])
        self._announce(node, message)
        self._start(node, message)

    def ended(self, message: Message) -> str:
        """Returns the step's node."""
        run, (node, fingerprint) = self._run, self._ids(message["key"])
        scope, took = self._called_in.pop(node), int(message["seconds"] * 1000)
        if error := message.get("error"):
            reply = {"ok": False, "text": error, "raised": message["raised"]}
            state = NodeState(node, "error", shortened(error, REASON_CHARS), 1, False, took)
        else:
            value, reply = self._store(node, fingerprint, message["text"]), {"ok": True}
            state = NodeState(node, "success", None, 1, False, took, value)
        self._failures.note(scope, node, reply)
        run.nodes.set_state(state)
        return node

    async def close(self) -> None:
        """The code may have stored results that it had no time to tell of."""
        if self._take_in_file():
            await self._run.flush()
            self.file.unlink(missing_ok=True)

    def _ids(self, key: str) -> tuple[str, str]:
        fingerprint = digest(self._host.key.identity, key)
        return f"{self._host.node.id}.step-{fingerprint[:12]}", fingerprint

    def _announce(self, node: str, message: Message) -> None:
        scope = self._scopes[message["scope"]]
        facts = {"type": "function", "text": message["arguments"], "costly": True}
        title = scope.titled(message["name"])
        self._scopes.announce(scope, node, message["source"], title=title, **facts)
        self._failures.go_past(scope)

    def _start(self, node: str, message: Message) -> None:
        self._called_in[node] = self._scopes[message["scope"]]
        self._run.nodes.set_state(NodeState(node, "running"))

    def _store(self, node: str, fingerprint: str, text: str) -> Value:
        value = Value(text)
        record = {"node": node, "costly": True, "value": value.to_json()}
        self._run.results.kept[fingerprint] = record
        self._run.writer.record("step", fingerprint, record)
        return value

    def _take_in_file(self) -> bool:
        """Returns whether there is one."""
        if not self.file.exists():
            return False
        with self.file.open("rb") as lines:
            for line in lines:
                with contextlib.suppress(ValueError):  # A crash has cut it short.
                    key, text = json.loads(line)
                    node, fingerprint = self._ids(key)
                    if fingerprint not in self._run.results.kept:
                        self._store(node, fingerprint, text)
        return True
