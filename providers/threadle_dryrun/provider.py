import json

import trio

from threadle import AgentRequest, Emit, Provider, Said, SessionKnown, Spent
from threadle.sdk.samples import sample_of

_QUOTED_CHARS = 300


class DryRunProvider(Provider):
    id = "dry run"
    reports_dollars = True

    async def call(self, request: AgentRequest, emit: Emit) -> str:
        emit(Spent(()))
        await trio.lowlevel.checkpoint()
        quoted = " ".join(request.prompt[:_QUOTED_CHARS].split())
        cut = "…" if len(request.prompt) > _QUOTED_CHARS else ""
        answer = (
            f"[dry run] This stands in for the answer at {request.step}; no agent was called. "
            f"A real run would send it {len(request.prompt):,} characters: “{quoted}{cut}”"
        )
        if schema := request.output_schema:
            answer = json.dumps(sample_of(schema, schema))
        emit(SessionKnown(request.session or f"dry-run {request.step}"))
        emit(Said("text", answer))
        return answer
