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
from threadle.errors import Missing
from threadle_nodes.command import CommandConfig
from threadle_nodes.commands.output import Streams, brief, result, stdin_of
from threadle_nodes.commands.words import INPUT, Fill, arguments, check_environment, filled

_BRIEF_CHARS = 2000
_SHOWN_CHARS = 300


def prepare(config: CommandConfig, setup: Setup) -> CommandConfig:
    if not (config.argv and config.argv[0].strip()):
        raise Refused(
            Problem.at("data.argv", 'it must begin with a program, as in ["pytest", "-x"]')
        )
    variables = [f"{name}={value}" for name, value in config.env.items()]
    setup.executes(f"runs {shlex.join([*variables, *config.argv])}")
    check_environment(config.env)

    def check(fill: Fill) -> None:
        argv = arguments(config.argv, fill, INPUT, config.stdin and bool(setup.sources))
        if argv != config.argv:
            setup.executes(f"with these params, that is {shlex.join(argv)}")
        if (name := _on_path(config, argv)) and (where := setup.lacks_program(name)):
            if " " in argv[0]:
                words = ", ".join(f'"{word}"' for word in argv[0].split()[:8])
                raise Refused(
                    Problem.at(
                        "data.argv", f"no shell reads it, so give each word apart: [{words}]"
                    )
                )
            why = f'there is no program "{argv[0][:80]}" on {where}'
            raise Refused(
                Missing(f'{why}. Install it, or write "./NAME" for a file of the project.')
            )

    setup.check_with_params(check)
    return config


async def run(config: CommandConfig, step: Step) -> Value:
    if step.directory == step.options.directory:
        step.reusable = "if-unchanged"
    texts = step.texts if step.item is None else [step.inputs[-1].value.text or ""]
    argv = arguments(
        config.argv, step.fill, BLANK_LINE.join(texts), config.stdin and step.has_wires
    )
    env = {
        name: filled(value, step.fill, BLANK_LINE.join(texts)) for name, value in config.env.items()
    }
    shown = shortened(shlex.join(argv), _SHOWN_CHARS)
    _refuse_program_left_behind(step, argv[0])

    streams = Streams()
    async with step.slot(), step.workplace(_on_path(config, argv)) as place:
        tree = None if place.directory == step.options.directory else place.directory
        step.log(f"▸ {step.title}{place.label}: {shown}")
        stdin, timeout_s = stdin_of(step) if config.stdin else b"", config.timeout_ms / 1000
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
        "argv": [shortened(word, _SHOWN_CHARS) for word in argv],
        "exitCode": code,
        "ending": ending,
        "output": said,
    }
    attachments = {**step.attachments, "command": facts}
    if code == 0:
        text, printed = result(stdout, "", limit)
        value = Value(text, ports={"pass": text})
    elif step.wired("fail"):
        text, printed = result(stdout, stderr, limit, f"`{shown}` {ending}.")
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
        raise StepError(
            f"{program} is in your project but not in this worktree. If git ignores it, have the "
            "setting worktreeFiles copy it, or worktreeSetup build it.",
            retry=False,
        )


def _on_path(config: CommandConfig, argv: list[str]) -> str | None:
    """The program's name, if the machine's own PATH has to have it."""
    return None if "/" in argv[0] or "PATH" in config.env else argv[0]


def _ending(code: int | None, timeout_ms: int) -> str:
    if code is None:
        return f"was stopped at its time limit of {timeout_ms / 1000:g} s"
    if code < 0:
        return f"was killed by signal {-code} ({signal.strsignal(-code)})"
    return f"failed with exit code {code}" if code else "passed"
