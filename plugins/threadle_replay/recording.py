"""A recording: `recording.json`, which lists the calls, and a folder of streams for each."""

from __future__ import annotations

import json
import os
import re
import shutil
from pathlib import Path
from typing import Any, Literal

import attrs
import trio

from threadle import App, Patches, Refused, ThreadleError, config, parse_json
from threadle.graph.node_type import Access
from threadle.sdk.calls import agent_calls
from threadle.structuring import structure

LISTING = "recording.json"
SCHEMA = "threadle/recording@1"
STREAMS = ("stdout", "stderr", "exit")
PATCH = "changes.patch"
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD")
_SHORTEST_SECRET = 16


@config
class RecordedUsage:
    model: str
    input: int
    output: int
    cache_read: int
    cache_write: int
    usd: float | None
    cache_write_1h: int = 0
    web_searches: int = 0
    mode: str = ""
    context: int = 0


@config
class RecordedDenial:
    tool: str
    detail: str
    is_edit: bool


@config
class RecordedCall:
    step: str
    provider: str
    state: Literal["done", "failed"]
    prompt: str
    answer: str | None = None
    error: str | None = None
    access: Access | None = None
    may_ask: bool = False
    """A CLI that may ask can have another interface, and so print other streams."""
    session: str | None = None
    continued: str | None = None
    usage: list[RecordedUsage] = attrs.field(factory=list)
    denials: list[RecordedDenial] = attrs.field(factory=list)
    messages: list[str] = attrs.field(factory=list)


@config
class Recording:
    calls: list[RecordedCall]


def streams_folder(folder: Path, index: int) -> Path:
    return folder / f"call-{index + 1}"


def read_recording(folder: Path) -> Recording:
    path = folder / LISTING
    try:
        listing = parse_json(path.read_bytes())
        if not isinstance(listing, dict) or listing.get("$schema") != SCHEMA:
            raise ValueError(f'its $schema is not "{SCHEMA}"')
        return structure(listing, Recording)
    except (OSError, ValueError, Refused) as error:
        why = error.strerror if isinstance(error, OSError) else error
        raise Refused(f"cannot replay {path}: {why}. Write it with `threadle record`.") from None


def write_recording(app: App, job_id: str, folder: Path) -> tuple[list[dict[str, Any]], list[str]]:
    """Returns the listed calls, and the variables whose values were blanked out."""
    # Of several tries at one prompt, the last is how the job went on.
    calls = {(call.step, call.prompt): call for call in agent_calls(app, job_id) if call.ended}
    if not calls:
        raise ThreadleError(f"{job_id} has no finished agent call to record")
    service = app.registry.service(Patches)
    patches = trio.run(service.of_steps, app, job_id) if service else {}
    last_of_step = {call.step: call for call in calls.values() if call.answer is not None}
    _make_room(folder)
    blanked: set[str] = set()
    listed = []
    for index, call in enumerate(calls.values()):
        target = streams_folder(folder, index)
        files = {}
        streams = (call.folder / name for name in STREAMS)
        contents = {path.name: path.read_bytes() for path in streams if path.exists()}
        if patches.get(call.step) and last_of_step.get(call.step) is call:
            contents[PATCH] = patches[call.step]
        for name, content in contents.items():
            target.mkdir(exist_ok=True)
            files[f"{target.name}/{name}"] = (target / name).write_bytes(_blank(content, blanked))
        usage = [
            {"model": u.model, "input": u.input, "output": u.output, "usd": u.usd}
            | {"cacheRead": u.cache_read, "cacheWrite": u.cache_write}
            | {"cacheWrite1h": u.cache_write_1h, "webSearches": u.web_searches}
            | {"mode": u.mode, "context": u.context}
            for u in call.usage or ()
        ]
        denials = [{"tool": d.tool, "detail": d.detail, "isEdit": d.is_edit} for d in call.denials]
        listed.append(
            {"step": call.step, "provider": call.provider, "model": call.model}
            | {"state": "failed" if call.answer is None else "done", "access": call.access}
            | {"prompt": call.prompt, "answer": call.answer, "error": call.error}
            | {"session": call.session, "continued": call.continued, "usage": usage}
            | {"tools": call.tools, "denials": denials, "files": files}
            | ({"messages": call.messages} if call.messages else {})
            | ({"mayAsk": True} if call.may_ask else {})
        )
    listing = json.dumps({"$schema": SCHEMA, "calls": listed}, indent=2) + "\n"
    (folder / LISTING).write_bytes(_blank(listing.encode(), blanked))
    return listed, sorted(blanked)


def _make_room(folder: Path) -> None:
    """An earlier recording is replaced; nothing else is."""
    folder.mkdir(parents=True, exist_ok=True)
    old = [path for path in folder.iterdir() if re.fullmatch(r"call-\d+", path.name)]
    if old and not (folder / LISTING).exists():
        raise ThreadleError(f"{old[0]} is in the way, and is no recording. Name another folder.")
    if (folder / LISTING).exists():
        read_recording(folder)
    for path in old:
        shutil.rmtree(path)


def _blank(content: bytes, blanked: set[str]) -> bytes:
    """A recording is made to be committed, and an agent may have printed its environment."""
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name.upper()) and len(value) >= _SHORTEST_SECRET:
            secret = json.dumps(value)[1:-1].encode()
            if secret in content and not value.startswith("/"):
                blanked.add(name)
                content = content.replace(secret, b"[secret]")
    return content
