"""What an agent said of its changes. It travels beside them, for a gate to show."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from threadle import Evidence, shortened

if TYPE_CHECKING:
    from threadle import App, Step, Value

REPORT = "report"
_MOST_CHARS = 4000


def report_of(step: Step, value: Value, ignored: list[str]) -> dict[str, Any]:
    assert step.agent is not None
    text = value.text or ""
    agents = (step.agent, *step.agent.fallbacks)
    answered = (
        each for each in agents if value.session and each.provider == value.session.provider
    )
    agent = next(answered, step.agent)
    return {
        "step": step.title + (f" [{step.key.item_scope.label}]" if step.key.item_scope else ""),
        "agent": agent.provider + (f", {agent.model}" if agent.model else ""),
        "text": shortened(text, _MOST_CHARS),
        "ignored": ignored,
    }


async def describe_report(app: App, report: Any) -> list[Evidence]:
    from threadle_git.git import listed

    said = Evidence("text", f"{report['step']} ({report['agent']}) reports", report["text"])
    title = "Made by an agent, but ignored by git and so not applied"
    return (
        [said, Evidence("text", title, listed(report["ignored"]))] if report["ignored"] else [said]
    )
