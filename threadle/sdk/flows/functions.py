"""`flow.step`: calls the user's own function once, and stores what it gives.

A round trip to the engine for each result would cost more than most such functions do. So the
result goes to disk from here, in a file that the engine takes into the journal after a crash.
"""

from __future__ import annotations

import hashlib
import json
import os
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from threadle.sdk.flows import failures, shapes
from threadle.sdk.flows.link import Link, Message
from threadle.sdk.flows.scope import Scope, entered
from threadle.sdk.flows.values import as_json

MADE_UP = "[dry run]"
"""A dry run's result of unknown type. It is one line, so that a map over it has an item."""


def key_of(*facts: object) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]


class Functions:
    def __init__(self, link: Link, start: Message) -> None:
        self._link = link
        self._start = start
        self._seen = Counter[str]()

    def call(
        self,
        scope: Scope,
        source: str,
        name: str,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        more: dict[str, Any],
    ) -> Any:
        given = as_json([args, more], f'the arguments of step "{name}"', sort_keys=True)
        request = key_of(scope.key, name, given)
        self._seen[request] += 1
        key = key_of(request, self._seen[request])
        asked = {"op": "function", "key": key, "scope": scope.number, "source": source}
        asked |= {"name": name, "arguments": given}
        if not self._start["asksFirst"]:
            self._link.tell(asked)
        elif "call" not in (reply := self._link.ask(asked)):
            if reply["ok"]:
                return json.loads(reply["text"])
            raise failures.blame(failures.rebuilt(reply["raised"], reply["text"]), reply["step"])
        began = time.perf_counter()
        ended: Message = {"op": "called", "key": key}
        try:
            with entered(scope._replace(in_step=name)):
                is_dry_run = self._start["isDryRun"]
                value = self._made_up(name, function) if is_dry_run else function(*args, **more)
                text = as_json(value, f'the result of step "{name}"')
        except Exception as error:
            ended |= {"error": failures.summary(error), "raised": failures.stored_form(error)}
            reply = self._link.ask({**ended, "seconds": time.perf_counter() - began})
            failures.blame(error, reply["step"])
            raise
        try:
            self._store(key, text)
        finally:
            self._link.tell({**ended, "text": text, "seconds": time.perf_counter() - began})
        return json.loads(text)

    def _store(self, key: str, text: str) -> None:
        with Path(self._start["resultsFile"]).open("ab") as file:
            # The line break comes first, to end a line that a crash has cut short.
            file.write(f"\n{json.dumps([key, text])}".encode())
            file.flush()
            os.fsync(file.fileno())

    def _made_up(self, name: str, function: Callable[..., Any]) -> object:
        try:
            value, line = shapes.sample_returned_by(function), f"⤳ {name} not called"
        except TypeError:
            value = MADE_UP
            line = f"⚠ {name} is not called in a dry run. For a made-up value that fits, "
            line += "annotate what its function returns."
        self._link.tell({"op": "log", "line": line, "lane": "meta"})
        return value
