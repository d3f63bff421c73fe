"""Runs one step of a custom node."""

from __future__ import annotations

import signal
from collections.abc import Mapping

from threadle import Program, Sinks, Step, StepError, Value, parse_json
from threadle.engine.local_launcher import LocalWorkplace
from threadle.graph.value_types import utf16_length
from threadle.graph.values import as_bytes
from threadle_custom_nodes import protocol
from threadle_custom_nodes.class_fields import learn_manifest
from threadle_custom_nodes.content import whole_digest
from threadle_custom_nodes.launch import environment, sandbox_needs
from threadle_custom_nodes.manifest import Manifest
from threadle_custom_nodes.params import param_values
from threadle_custom_nodes.preflight import Prepared
from threadle_custom_nodes.streams import MAX_CHARS, Stream

_DESCRIBE_MS = 10_000
_DESCRIBE_CHARS = 65_536


async def run(prepared: Prepared, step: Step) -> Value | None:
    if all(each.value.text is None for each in step.inputs):
        return None
    node = prepared.node
    async with step.slot():
        # An agent earlier in the run can write to the project.
        if prepared.untrusted and prepared.untrusted.digest != whole_digest(node):
            raise StepError(
                f"{node.id}: {node.path} has changed since you confirmed it. Look at it, then "
                "resume. A project's node must not write to its own folder.",
                retry=False,
            )
        manifest = prepared.manifest or await _ask_its_class(prepared, step)
        stdin = protocol.stdin_for(node.id, manifest, step.inputs)
        params = param_values(node.id, manifest, prepared.params, step.fill)
        env = environment(node, manifest, params, step)
        answer, took = await _call(
            prepared, step, "run", env, stdin, manifest.timeout_ms, MAX_CHARS
        )
    value = protocol.value_from(node.id, manifest, answer, prepared.wired_outputs)
    if answer:
        step.log(f"⌁ {node.id}: {answer[:500]}", "stdout")
    step.log(f"⌁ {node.id} finished in {took * 1000:.0f}ms ({utf16_length(answer)} chars)")
    return value


async def _ask_its_class(prepared: Prepared, step: Step) -> Manifest:
    node = prepared.node
    env = environment(node, node.manifest, {}, step)
    answer, _ = await _call(prepared, step, "describe", env, "", _DESCRIBE_MS, _DESCRIBE_CHARS)
    try:
        fields = dict(parse_json(answer))
    except (TypeError, ValueError):
        raise StepError(f"{node.id} exited before its class could be read") from None
    manifest = learn_manifest(step.app, node, prepared.code, fields)
    protocol.check_wired_outputs(node.id, manifest, prepared.wired_outputs)
    return manifest


async def _call(
    prepared: Prepared,
    step: Step,
    mode: str,
    env: Mapping[str, str],
    stdin: str,
    timeout_ms: int,
    limit: int,
) -> tuple[str, float]:
    """Returns its answer, and the seconds that it took."""
    node, launch = prepared.node, prepared.launch

    def logged(lane: str) -> Stream:
        return Stream(f"{node.id}: its {lane}", lambda s: step.log(f"⌁ {node.id}: {s}", lane))

    stdout = logged("stdout") if launch.is_class else Stream(f"{node.id}: its stdout")
    stderr, result = logged("stderr"), Stream(f"{node.id}: its result", limit=limit)
    argv = [*launch.argv, mode] if launch.is_class else launch.argv_for(step)
    cwd, timeout_s = str(node.path), timeout_ms / 1000
    program = Program(argv, cwd, env, as_bytes(stdin), timeout_s, inherits_env=False)
    program = program._replace(needs=sandbox_needs(step.app, node))
    sinks = Sinks(stdout.take, stderr.take, result.take if launch.is_class else None)
    try:
        # Its folder is on this machine, so it never travels.
        with prepared.loose.watching(), step.interruptible():
            outcome = await LocalWorkplace(step).run(program, sinks)
    finally:
        stdout.close()
        stderr.close()
    code = None if outcome.cause == "timeout" else outcome.code
    if code == 0:
        # A class that returns nothing answers with what it printed, as a command does.
        return (stdout if result.is_empty else result).text, outcome.seconds
    if code is None:
        what = f"timed out after {timeout_ms} milliseconds"
    elif code < 0:
        what = f"was killed by signal {-code} ({signal.strsignal(-code)})"
    else:
        what = f"failed with exit code {code}"
    said = filter(None, (stderr.tail, stdout.tail))
    raise StepError("\n".join([f"Command {what}: {launch.shown}", *said]))
