"""One step of a `skill` or a `rules` node."""

from __future__ import annotations

from threadle import Step, StepError, Value
from threadle.sdk.calls import agent_calls
from threadle_skills.preflight import Prepared
from threadle_skills.prompts import injection, inline_commands, invocation

_COMPARED_CHARS = 60


async def run(prepared: Prepared, step: Step) -> Value | str:
    artifact, text = prepared
    if not step.agent:
        step.log(f"§ {step.title}: {artifact.path}")
        return injection(artifact, text)
    step.log(f"§ {step.title}: invokes {artifact.path}")
    reply = await step.call_agent(prompt := invocation(artifact, text, step))

    async def answered() -> Value:
        return reply

    if inline_commands(text):
        # Waits until the journal has the call, and with it its denials.
        await step.once("reply", answered)
        _fail_if_denied(step, inline_commands(prompt))
    return reply._replace(text=(reply.text or "").strip())


def _fail_if_denied(step: Step, commands: list[str]) -> None:
    """An answer that was made up without their output is not the skill's."""
    calls = [call for call in agent_calls(step.app, step.job_id) if call.step == step.key.path]
    for denial in calls[-1].denials if calls else ():
        for command in commands:
            if command and command[:_COMPARED_CHARS] in denial.detail:
                raise StepError(
                    f"the skill needs the output of `{command}`, which its agent was not allowed "
                    "to run. Add a Bash rule for it to the node's allowedTools.",
                    retry=False,
                )
