"""`threadle handoff`."""

from __future__ import annotations

import shlex

from threadle import Provider, Refused, RunResult, UsageError, argument, flag, run_target, value
from threadle.cli.foreground import ForegroundCommand
from threadle.cli.run_flags import option_fields
from threadle_context import graphs
from threadle_context.commands.words import KINDS, MAX_SPEND, SESSION, chosen, refuse_a_server
from threadle_context.handing_off import fitting_kind, project_of
from threadle_context.library import Row, named
from threadle_context.node_types import ATTACHMENT
from threadle_context.sessions import session_named


class Handoff(ForegroundCommand):
    takes_run_options = False
    words = (
        argument("session", SESSION),
        value("to", "PROVIDER: the tool to go on in."),
        value("model", "NAME: its model (default: the CLI's own choice)."),
        value(
            "kind", "KIND: summary, excerpt or files (default: a summary if the session is long)."
        ),
        value(
            "prompt", "TEXT: what to ask of the new session (default: to say where things stand)."
        ),
        value("access", "LEVEL: read (the default), or edit to let it start on the work."),
        value("dir", "PATH: the project (default: the session's own)."),
        MAX_SPEND,
        flag("dry-run", "Show what would happen, and call no agent."),
    )
    details = """\
threadle handoff last --to opencode
threadle handoff codex:0199a2c4 --to claude-code --access edit --prompt "Finish the tests"

The old session is only read, and its tool is not called: this works when that has hit its limit."""

    def handle(self) -> int:
        refuse_a_server(self, "handoff")
        providers = {name: name for name in self.app.registry.all(Provider)}
        if not self.option("to"):
            raise UsageError(f"missing --to: the tool to go on in, one of {', '.join(providers)}")
        provider = chosen("--to", self.option("to"), providers)
        access = chosen(
            "--access", self.option("access") or "read", {"read": "read", "edit": "edit"}
        )
        if not self.option("dry-run") and (
            why := self.app.registry.all(Provider)[provider].missing()
        ):
            raise Refused(f"--to {provider}: {why}")
        fields = option_fields(self)
        session = session_named(self.app, self.argument("session"), self.directory)
        self._project = fields.pop("directory", None) or project_of(self.app, session, "--dir")
        asked = self.option("kind")
        kind = chosen("--kind", asked, KINDS) if asked else fitting_kind(self.app, session)
        context = {"kind": kind, "config": {"provider": provider}}
        agent = {"ref": {"provider": provider}, "model": "default", "access": access}
        graph = graphs.handoff_graph(session, context, agent)
        prompt = self.option("prompt") or graphs.TAKE_OVER
        options = graphs.job_options(self._project, prompt, **fields)
        return self.drive(lambda view: run_target(self.app, graph, options, view))

    def conclude(self, result: RunResult) -> tuple[Row, list[str]]:
        reply = result.nodes[graphs.AGENT].value
        if result.rehearsal or not (reply and (session := reply.session)):
            return {}, []
        argv = self.app.registry.all(Provider)[session.provider].open_command(session.id)
        command = argv and f"{shlex.join(['cd', self._project])} && {shlex.join(argv)}"
        facts = {"session": named(session), "open": command}
        facts["payloadHash"] = (reply.attachments or {}).get(ATTACHMENT)
        lines = [f"new session: {session.full_name}"]
        return facts, [*lines, f"open it with: {command}"] if command else lines
