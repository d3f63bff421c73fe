"""Makes provider calls, and stand-in CLIs to make them on."""

import itertools
import json
import os
import sys
import time
from pathlib import Path

import psutil
import pytest
import trio

from threadle import AgentRequest, Denied, Said, SessionKnown, Spent, StepError

_serials = itertools.count()

_STAND_IN = """\
import json, os, pathlib, signal, sys, time
here = pathlib.Path(__file__)
prompt = sys.stdin.readline() if "--input-format" in sys.argv else sys.stdin.read()
seen = {"args": sys.argv[1:], "stdin": prompt, "env": dict(os.environ)}
here.with_suffix(".seen").write_text(json.dumps({**seen, "pid": os.getpid()}))
signal.signal(signal.SIGINT, signal.SIG_DFL)
for step in json.loads(here.with_suffix(".steps").read_text()):
    match step:
        case ["sleep", seconds]: time.sleep(seconds)
        case ["stderr", text]: print(text, file=sys.stderr, flush=True)
        case ["exit", code]: sys.exit(code)
        case str(): print(step, flush=True)
        case _: print(json.dumps(step), flush=True)
"""
HANG = ["sleep", 60]


class Call:
    """One request, and all that the provider reported about it."""

    def __init__(self, provider, directory, prompt="hello", **fields):
        folder = Path(directory).parent / "calls" / str(next(_serials))
        fields = {"folder": str(folder), "started": time.time(), **fields}
        self.provider = provider
        self.request = AgentRequest(
            prompt=prompt, directory=str(directory), job_id=os.urandom(8).hex(), **fields
        )
        self.events = []
        self.answer = None

    async def run(self, stop_on=lambda event: False):
        """With `stop_on`, cancel as a budget does: from within `emit`."""
        self.events, self.answer = [], None
        with trio.fail_after(60), trio.CancelScope() as scope:

            def emit(event):
                self.events.append(event)
                if stop_on(event):
                    scope.cancel()

            self.answer = await self.provider.call(self.request, emit)
        return self

    async def fails(self, match, kind=StepError):
        with pytest.raises(kind, match=match) as caught:
            await self.run()
        return caught.value

    async def stop_when(self, condition):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self.run)
            await until(condition)
            nursery.cancel_scope.cancel()
        return self

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def usage(self):
        """None if the cost is unknown."""
        return self.of(Spent)[-1].usage if self.of(Spent) else None

    @property
    def output_tokens(self):
        return sum(usage.output for usage in self.usage)

    @property
    def session(self):
        (known,) = self.of(SessionKnown)
        return known.id

    @property
    def denials(self):
        return [(denied.tool.lower(), denied.is_edit) for denied in self.of(Denied)]

    @property
    def remarks(self):
        return "\n".join(said.text for said in self.of(Said) if said.lane in ("meta", "remark"))


class StandIn:
    """An executable that prints each step as a JSON line, or does what a list step says."""

    def __init__(self, folder, name, steps):
        folder.mkdir(exist_ok=True)
        self.path = folder / name
        self.path.write_text(f"#!{sys.executable} -IS\n{_STAND_IN}")
        self.path.chmod(0o755)
        self.path.with_suffix(".steps").write_text(json.dumps(steps))

    @property
    def seen(self):
        """The `args`, `stdin`, `env` and `pid` of its last run; None if it never ran."""
        path = self.path.with_suffix(".seen")
        return json.loads(path.read_text()) if path.exists() else None


def files(folder):
    return sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


async def until(condition):
    with trio.fail_after(30):
        while not condition():
            await trio.sleep(0.02)


def working_in(directory):
    """The command lines of the live processes in `directory`."""
    return [
        " ".join(process.info["cmdline"])
        for process in psutil.process_iter(["cwd", "cmdline"])
        if process.info["cwd"] == str(directory) and process.info["cmdline"]
    ]
