"""Checks a command before the run, and runs one step of it."""

from __future__ import annotations

import shlex
import signal
from pathlib import Path
from typing import Any

from threadle import (
    BLANK_LINE,
    App,
    Evidence,
    Problem,
    Program,
    Refused,
    Setup,
    Sinks,
    Step,
    StepError,
    Value,
    shortened,
)
from threadle.errors import FatalError, Missing
from threadle_nodes.commands.config import CommandConfig
from threadle_nodes.commands.output import Streams, brief, result, stdin_of
from threadle_nodes.commands.words import INPUT, Command, Fill, written
from threadle_nodes.results import check_shape, checked_text

_BRIEF_CHARS = 2000
_SHOWN_CHARS = 300
_SHELL_BUILTINS = ("cd", "exit", "export", "source", ".", "set", "if", "for", "!")


def prepare(config: CommandConfig, setup: Setup) -> CommandConfig:
    command = Command.of(config, setup.node.flow is not None)
    check_shape(config)
    as_written = [*map(written, command.words)]
    variables = [f"{name}={value}" for name, value in config.env.items()]
    setup.executes(f"runs {shlex.join([*variables, *as_written])}")

    def check(fill: Fill) -> None:
        has_input = bool(setup.sources or (setup.node.flow and setup.node.flow.input))
        argv = command.arguments(fill, INPUT, _gets_stdin(config, has_input))
        if argv != as_written:
            setup.executes(f"with these params, that is {shlex.join(argv)}")
        name = None if "{{" in argv[0] else _on_path(config, argv)
        if name and (where := setup.lacks_program(name)):
            path = f"data.{command.key}"
            if " " in name and command.is_list:
                words = ", ".join(f'"{word}"' for word in name.split()[:8])
                why = f"no shell reads it, so give each word apart: [{words}]"
                raise Refused(Problem.at(path, why))
            why = f'there is no program "{name[:80]}" on {where}. Install it, or '
            if name in _SHELL_BUILTINS:
                why = f'"{name}" is part of a shell, and no program. Use a `shell` step, or '
            raise Refused(Missing(f'{why}write "./NAME" for a file of the project.', path=path))

    setup.check_with_params(check)
    return config


async def run(config: CommandConfig, step: Step) -> Value:
    if step.directory == step.options.directory:
        step.reusable = "if-unchanged"
    is_step = step.node.flow is not None
    command = Command.of(config, is_step)
    texts = step.texts if step.item is None else [step.inputs[-1].value.text or ""]
    gets_stdin = _gets_stdin(config, step.has_wires or step.has_text)
    argv = command.arguments(step.fill, BLANK_LINE.join(texts), gets_stdin)
    env = command.environment(step.fill, BLANK_LINE.join(texts))
    # The options of a script are always the same, and say nothing of what it does.
    named = argv if config.script is None else ["bash", "-c", config.script.strip()]
    shown = shortened(shlex.join(named), _SHOWN_CHARS)
    _refuse_program_left_behind(step, argv[0])

    streams = Streams()
    async with step.slot(), step.workplace(_on_path(config, argv)) as place:
        tree = None if place.directory == step.options.directory else place.directory
        step.log(f"▸ {step.title}{place.label}: {shown}")
        stdin, timeout_s = stdin_of(step, config.stdin), config.timeout_ms / 1000
        program = Program(argv, env=env, stdin=stdin, timeout_s=timeout_s)
        with step.interruptible():
            outcome = await place.run(program, Sinks(streams.take_stdout, streams.take_stderr))
    code = None if outcome.cause == "timeout" else outcome.code
    stdout, stderr = streams.texts(tree)
    limit, ending = config.max_output_chars, _ending(code, config.timeout_ms)
    if said := brief(stdout, stderr, min(limit, _BRIEF_CHARS)):
        step.log(f"{step.title}: {said}", "stdout")
    step.log(f"⌁ {step.title} {ending} after {outcome.seconds:.1f} s")
    facts = {
        "argv": [shortened(word, _SHOWN_CHARS) for word in named],
        "exitCode": code,
        "ending": ending,
        "output": said,
    }
    attachments = {**step.attachments, "command": facts}
    if code == 0:
        text, printed = result(stdout, "", limit)
        if (checked := await checked_text(config, text)) != text:
            text, printed = result(checked, "", limit)
        value = Value(text, ports={"pass": text})
    elif step.wired("fail"):
        note = f"`{shown}` {ending}."
        text, printed = result(stdout, stderr, limit, "" if is_step else note)
        text = BLANK_LINE.join(filter(None, (text, note))) if is_step else text
        value = Value(ports={"fail": text})
    else:
        raise StepError(f"`{shown}` {ending}\n{said}".strip())
    if len(text) > limit:
        step.log(f"⌁ {step.title}: of its {len(text):,} characters, a prompt gets {limit:,}")
    return value._replace(session=step.session, attachments=attachments, printed=printed)


async def describe(app: App, attachment: Any) -> list[Evidence]:
    shown = shortened(shlex.join(attachment["argv"]), _SHOWN_CHARS)
    title = f"`{shown}` {attachment['ending']}"
    return [Evidence("text", title, attachment["output"] or "(no output)")]


def _refuse_program_left_behind(step: Step, program: str) -> None:
    here, at_home = (Path(folder, program) for folder in (step.directory, step.options.directory))
    if "/" in program and at_home.exists() and not here.exists():
        why = (
            f"{program} is in your project but not in this worktree. If git ignores it, have the "
            "setting worktreeFiles copy it, or worktreeSetup build it."
        )
        # An optional step may fail, but this would pass for its verdict on the files.
        raise StepError(why, retry=False) if step.node.flow is None else FatalError(why)


def _gets_stdin(config: CommandConfig, has_input: bool) -> bool:
    """Whether text that the node did not spell out may arrive there."""
    return "{{" in config.stdin if isinstance(config.stdin, str) else config.stdin and has_input


def _on_path(config: CommandConfig, argv: list[str]) -> str | None:
    """The program's name, if the machine's own PATH has to have it."""
    return None if "/" in argv[0] or "PATH" in config.env else argv[0]


def _ending(code: int | None, timeout_ms: int) -> str:
    if code is None:
        return f"was stopped at its time limit of {timeout_ms / 1000:g} s"
    if code < 0:
        return f"was killed by signal {-code} ({signal.strsignal(-code)})"
    return f"failed with exit code {code}" if code else "passed"
