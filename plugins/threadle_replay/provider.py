from __future__ import annotations

import difflib
import itertools
import re
import shutil
from collections import defaultdict
from pathlib import Path

import attrs

from threadle import (
    AgentRequest,
    App,
    CliProvider,
    Denied,
    Emit,
    Patches,
    Provider,
    Said,
    SessionKnown,
    Spent,
    StepError,
    ThreadleError,
    Usage,
)
from threadle.agents.contract import AgentEvent
from threadle.errors import FatalError
from threadle_replay.recording import PATCH, STREAMS, RecordedCall, read_recording, streams_folder

_DIFF_LINES = 60
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_UNSTEADY = re.compile(rf"\b(?:\d+\.\d+ ?m?s|\d+ ?ms|0x[0-9a-f]{{8,}}|{_UUID})\b")


def _steady(prompt: str) -> str:
    """Commands really run, and the output of a test run is never quite the same twice."""
    return _UNSTEADY.sub("", prompt)


class ReplayProvider(Provider):
    id = "replay"
    reports_dollars = True
    supports = frozenset({"system"})  # So that a prompt stays as it was recorded.

    def __init__(self, folder: Path, app: App) -> None:
        self._folder = folder
        self._app = app
        self._providers = app.registry.all(Provider)
        self._by_step: dict[str, list[tuple[int, RecordedCall]]] = defaultdict(list)
        for index, call in enumerate(read_recording(folder).calls):
            self._by_step[call.step].append((index, call))

    async def call(self, request: AgentRequest, emit: Emit) -> str:
        emit(Spent(()))
        index, call = self._find(request)
        for message in call.messages:
            emit(Said("meta", f"✉ {message}"))
        try:
            answer = await self._play(streams_folder(self._folder, index), call, request, emit)
        except StepError:
            if call.state == "done":
                raise
            answer = ""
        # Part of these came from the CLI's own store, which a stream does not hold.
        if call.session:
            emit(SessionKnown(call.session))
        for denial in call.denials:
            emit(Denied(**vars(denial)))
        emit(Spent(tuple(Usage(**vars(usage)) for usage in call.usage)))
        if call.state == "failed":
            raise StepError(call.error or "the recorded call failed")
        if (patch := streams_folder(self._folder, index) / PATCH).exists():
            await self._change_files(request, patch)
        return answer

    async def _change_files(self, request: AgentRequest, patch: Path) -> None:
        try:
            if not (patches := self._app.registry.service(Patches)):
                raise ThreadleError("that needs the git plugin")
            await patches.apply(self._app, Path(request.directory), patch.read_bytes())
        except ThreadleError as error:
            raise FatalError(
                f"the changes in {patch} cannot be made again: {error}. Put the project's files "
                "back as they were, or run it for real and record it again."
            ) from None

    async def _play(
        self, streams: Path, call: RecordedCall, request: AgentRequest, emit: Emit
    ) -> str:
        provider = self._providers.get(call.provider)
        if not (isinstance(provider, CliProvider) and (streams / "stdout").exists()):
            emit(Said("text", call.answer or ""))
            return call.answer or ""
        folder = Path(request.folder)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / "stderr").touch()
        for name in (name for name in STREAMS if (streams / name).exists()):
            shutil.copyfile(streams / name, folder / name)

        def hear(event: AgentEvent) -> None:
            if not isinstance(event, Spent | Denied):
                emit(event)

        # The folder holds a call that has ended, so the provider reads it and starts nothing.
        return await provider.call(
            attrs.evolve(request, session=call.continued, access=call.access, may_ask=call.may_ask),
            hear,
        )

    def _find(self, request: AgentRequest) -> tuple[int, RecordedCall]:
        recorded = self._by_step[request.step]
        for form in (str, _steady):
            for index, call in recorded:
                if form(call.prompt) == form(request.prompt):
                    return index, call
        again = "If that is meant, run it for real and record it again."
        if not recorded:
            raise FatalError(f'the recording has no call for "{request.step}". {again}')
        old, new = recorded[-1][1].prompt.split("\n"), request.prompt.split("\n")
        diff = difflib.unified_diff(old, new, "recorded", "now", lineterm="")
        shown = "\n".join(line[:500] for line in itertools.islice(diff, _DIFF_LINES))
        raise FatalError(f"its prompt has changed since the recording. {again}\n{shown}")
