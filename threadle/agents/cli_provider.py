"""Makes a provider from an argv builder and a stream parser.

Reading stored sessions loads this too, so the modules that need trio are imported late.
"""

from __future__ import annotations

import abc
import json
import re
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar

from threadle.agents.cli_contract import Launch as Launch
from threadle.agents.cli_contract import StreamParser as StreamParser
from threadle.agents.contract import AgentEvent, AgentRequest, Emit, Provider
from threadle.agents.folder_trust import how_to_trust
from threadle.agents.tool_rules import ToolRule
from threadle.errors import StepError
from threadle.graph.node_type import Access
from threadle.shortening import first_few


class CliProvider(Provider):
    """An agent CLI that takes a prompt on stdin and prints JSON lines."""

    programs: ClassVar[tuple[str, ...]]
    """The CLI's names on PATH, best first."""
    install_hint: ClassVar[str]
    minimum_version: ClassVar[str | None] = None
    """Three numbers, such as "1.2.0". A run on an older CLI is refused with `update_hint`."""
    update_hint: ClassVar[str] = "Update it."
    help_args: ClassVar[tuple[str, ...]] = ("--help",)
    needed_flags: ClassVar[str] = ""
    """The flags that `launch` uses and the CLI's help lists, with spaces between."""

    @abc.abstractmethod
    def launch(self, request: AgentRequest) -> Launch: ...

    @abc.abstractmethod
    def parser(self, request: AgentRequest) -> StreamParser: ...

    async def prepare(self, request: AgentRequest) -> None:
        """Raise `StepError` for what only the CLI can tell ahead. Runs before `launch`."""

    def check(self, request: AgentRequest) -> Iterable[str]:
        names = {"model": request.model, "agent": request.agent, "session": request.session}
        for kind, name in names.items():
            if name is not None and (name[:1] in ("", "-") or not name.isprintable()):
                yield f"{json.dumps(name)} is no {kind}. Give printable text with no leading dash."
        for rule in request.allowed_tools:
            try:
                ToolRule.parse(rule)
            except ValueError as error:
                yield str(error)

    def left_out(self, request: AgentRequest) -> list[str]:
        """What a call leaves out of the project's config for lack of trust. Starts nothing."""
        return []

    def left_out_remark(self, left_out: Sequence[str], directory: str) -> str:
        return (
            f"You have not trusted this folder, so {self.id} leaves out what could run a program "
            f"or redirect a call: {first_few(left_out, 10)}. {how_to_trust(directory)}"
        )

    def access(self, request: AgentRequest) -> Access | None:
        return "read" if request.agent in self.read_only_agents else request.access

    def read_store(self, request: AgentRequest, parser: Any) -> Iterable[AgentEvent]:
        """What the stream leaves out and the CLI's own files hold, such as subagents' spend.

        Called in a thread, a few times a second and at the end; never while the parser is fed.
        """
        return ()

    @property
    def reads_store(self) -> bool:
        return type(self).read_store is not CliProvider.read_store

    def program(self) -> str | None:
        found = next(filter(None, map(shutil.which, self.programs)), None)
        return found and str(Path(found).absolute())

    def missing(self) -> str | None:
        if self.program():
            return None
        return f"`{self.programs[0]}` is not on PATH. {self.install_hint}"

    async def ask(self, *args: str, directory: str = "/", stdin: str = "") -> str:
        """The output of a short command of the CLI that calls no model."""
        from threadle.process.short import capture

        done = await capture([self.needed_program(), *args], cwd=directory, stdin=stdin.encode())
        if done.exit_code:
            why = (done.stderr or done.stdout).decode(errors="replace").strip()[-500:]
            command = " ".join([self.programs[0], *args])
            raise StepError(f"`{command}` exited {done.exit_code}: {why}")
        return done.stdout.decode(errors="replace")

    async def version(self) -> str | None:
        # A version manager's shim may print a line of its own first.
        found = re.findall(r"^.*?(\d+\.\d[\w.-]*)", await self.ask("--version"), re.M)
        return found[-1].rstrip(".") if found else None

    async def outdated(self, home: Path) -> str | None:
        """Why the installed version is refused, with the fix. A pass is cached in `home`."""
        from threadle.agents.versions import why_outdated

        return await why_outdated(self, home)

    async def missing_flags(self) -> list[str]:
        from threadle.process.short import capture

        done = await capture([self.needed_program(), *self.help_args], cwd="/")
        offered = re.findall(r"-[\w-]+", (done.stdout + done.stderr).decode(errors="replace"))
        return [flag for flag in self.needed_flags.split() if flag not in offered]

    async def call(self, request: AgentRequest, emit: Emit) -> str:
        from threadle.agents.cli_call import call_cli

        return await call_cli(self, request, emit)

    def needed_program(self) -> str:
        if program := self.program():
            return program
        raise StepError(str(self.missing()), retry=False)
