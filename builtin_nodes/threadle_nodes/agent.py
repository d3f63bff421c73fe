from typing import Annotated, Any, Literal, get_args

import attrs

from threadle import (
    Above,
    AgentSpec,
    Look,
    NodeType,
    Picker,
    Problem,
    Provider,
    Refused,
    Session,
    Setup,
    ShortForm,
    Step,
    StepError,
    Value,
    config,
)
from threadle.graph.node_type import Effort, McpServer
from threadle.graph.values import SEPARATOR
from threadle.sdk.services import McpServers
from threadle_nodes.results import SHAPE_FIELDS, SHAPE_IS_FIXED, check_shape, schema_of

_Access = Literal["read", "ask", "edit", "full"]
_ACCESS_OF: dict[str, _Access] = {
    "plan": "read",
    "default": "ask",
    "acceptEdits": "edit",
    "bypassPermissions": "full",
    "read-only": "read",
    "workspace-write": "edit",
    "danger-full-access": "full",
}
_MOST_SYSTEM_BYTES = 50_000
"""Codex takes it as one argument, which has a limit."""
_FIRST = {"prompt": 0, "prompt-convert": 1}


@config
class AgentRef:
    provider: str
    """Such as claude-code; or auto for whichever is installed, and auto-2 for the next."""
    name: str = "default"


@config
class AgentConfig:
    ref: AgentRef
    prompt: str | None = None
    """Its own prompt. The text of any wires follows it."""
    label: str | None = None
    model: str | None = None
    """default is the CLI's own choice."""
    fallback: str | list[str] | None = None
    """Who carries on at a usage limit or an outage: PROVIDER or PROVIDER:MODEL, in order."""
    access: Literal["read", "edit", "full"] | None = None
    """Look only, change the project's files, or do anything with no sandbox."""
    allowed_tools: list[str] = attrs.field(factory=list)
    """Rules such as Bash(pytest:*) or WebFetch."""
    effort: Effort | None = None
    """How hard the model thinks."""
    system: str | None = None
    """Instructions that are added to the CLI's own system prompt."""
    mcp_servers: list[str] = attrs.field(factory=list)
    """MCP servers whose tools it may use, by name."""
    timeout_ms: Annotated[int, Above(0)] | None = None
    session: str | None = None
    """The step whose conversation it continues. In a loop, that may be the step itself."""
    returns: Any = None
    """The type of its answer, such as bool, a | b, [text] or {title: text}."""
    output_schema: dict[str, Any] | None = None
    """A JSON Schema that the answer must fit. It gets one turn to repair one that does not."""
    permission_mode: Literal["", "default", "acceptEdits", "plan", "bypassPermissions"] | None = (
        None
    )
    sandbox: Literal["", "read-only", "workspace-write", "danger-full-access"] | None = None
    ignore_local_markdown: bool = False


def _access_of_modes(config: AgentConfig, setup: Setup) -> _Access | None:
    own: list[_Access] = []
    left_over: _Access | None = None
    for key, mode, provider in (
        ("permissionMode", config.permission_mode, "claude-code"),
        ("sandbox", config.sandbox, "codex"),
    ):
        if mode and config.ref.provider in (provider, "auto"):
            own.append(_ACCESS_OF[mode])
        elif mode and _ACCESS_OF[mode] == "read":
            # Left over from another provider, it may narrow what the agent can do, never widen.
            left_over = "read"
        elif mode and mode != "default":
            setup.warn(f"{key} is for {provider} and has no effect here; use access")
    return min(own, key=get_args(_Access).index) if own else left_over


def _mcp_servers(config: AgentConfig, setup: Setup) -> tuple[McpServer, ...]:
    """Each with the tools that the node's rules name, or else with all."""
    if not config.mcp_servers:
        return ()
    if not (servers := setup.app.registry.service(McpServers)):
        why = f"it needs the MCP plugin.{setup.app.registry.disabled_hint}"
        raise Refused(Problem.at("data.mcpServers", why))

    def tools_of(name: str) -> list[str]:
        rules = (rule for rule in config.allowed_tools if rule.startswith(f"mcp__{name}__"))
        return [tool for rule in rules if (tool := rule.removeprefix(f"mcp__{name}__")) != "*"]

    names = dict.fromkeys(config.mcp_servers)
    return tuple(servers.declare(setup, name, tools_of(name)) for name in names)


def prepare(config: AgentConfig, setup: Setup) -> AgentConfig:
    check_shape(config)
    if config.prompt is not None:
        if not config.prompt.strip():
            raise Refused(Problem.at("data.prompt", "it is empty; write what the agent is to do"))
        setup.has_own_input()
    if config.session is not None and setup.node.flow is None:
        raise Refused(
            Problem.at("data.session", 'only a step can name another; give it "flow": {}')
        )
    access = config.access or _access_of_modes(config, setup)
    if config.system and len(config.system.encode(errors="replace")) > _MOST_SYSTEM_BYTES:
        why = f"it is over {_MOST_SYSTEM_BYTES:,} bytes; move most of it into the prompt"
        raise Refused(Problem.at("data.system", why))
    servers = _mcp_servers(config, setup)
    granted = [f"mcp__{server.name}" for server in servers if server.tools is None]
    fallback = [config.fallback] if isinstance(config.fallback, str) else config.fallback
    setup.use_agent(
        AgentSpec(
            provider=config.ref.provider,
            name=config.ref.name or None,
            model=config.model or None,
            access=access,
            allowed_tools=(*config.allowed_tools, *granted),
            effort=config.effort,
            system=config.system or None,
            mcp_servers=servers,
            fallback=None if fallback is None else tuple(fallback),
            timeout_ms=config.timeout_ms,
            empty_workspace=config.ignore_local_markdown,
        )
    )
    return config


async def agent(config: AgentConfig, step: Step) -> Value:
    # Instructions go before the material that they are about.
    inputs = sorted(step.inputs, key=lambda each: _FIRST.get(each.source_type, len(_FIRST)))
    texts = [step.fill(config.prompt or ""), *(each.value.prompt_text for each in inputs)]
    prompt = SEPARATOR.join(filter(None, texts))
    if config.prompt is not None and not prompt.strip():
        raise StepError(
            "its prompt is empty once it is filled in, so no agent was called", retry=False
        )
    session, fork = _named_session(config, step) if config.session else _session_to_go_on_in(step)
    if config.output_schema is None and config.returns is None:
        return await step.call_agent(prompt, session, fork=fork)
    from threadle_nodes.structured import call_for_shape

    return await call_for_shape(step, config, prompt, session, fork)


def _named_session(config: AgentConfig, step: Step) -> tuple[Session | None, bool]:
    """With whether to fork it."""
    assert step.agent is not None
    earlier = step.named("session")
    if not (session := earlier and earlier.session):
        if config.session != step.node.id:
            step.log(f'⚠ {step.title} begins a new conversation: "{config.session}" has had none')
        return None, False
    if config.ref.provider.startswith("auto"):
        step.move_agent(session.provider)
    elif not step.can_go_on_from(session):
        raise StepError(
            f'the conversation of "{config.session}" is with {session.provider}, so '
            f"{step.agent.provider} cannot continue it. Give both steps the same provider, or "
            f"put {{{{ {config.session} }}}} into the prompt instead.",
            retry=False,
        )
    provider = step.app.registry.all(Provider).get(session.provider)
    # Items side by side must not hear each other.
    return session, bool(step.parallel and provider and provider.can_fork)


def _session_to_go_on_in(step: Step) -> tuple[Session | None, bool]:
    """With whether to fork it."""
    if step.previous:
        return step.previous.session, False
    link = step.agent.link if step.agent else None
    # Items side by side can each have a fork, but they cannot share one session.
    if link and (link.fork or not step.parallel):
        return link.session, link.fork
    return None, False


def complete(data: dict[str, Any]) -> dict[str, Any]:
    return {**data, "ref": {"name": "default", "source": "builtin", **data["ref"]}}


NODE_TYPE = NodeType(
    "agent-def",
    "Sends its input to a coding agent, and passes the answer on.",
    AgentConfig,
    agent,
    prepare,
    title=lambda config: config.label or (config.ref.name if config.ref.name != "default" else ""),
    outputs=("err",),
    templates=("prompt",),
    verbatim={
        **dict.fromkeys(
            ("access", "allowedTools", "mcpServers", "permissionMode", "sandbox"),
            "What an agent may do must be plain before the run. Write it out.",
        ),
        "fallback": "Every agent that may get the work must be plain before the run. Write it out.",
        "system": "A model trusts its system prompt most, so put the text into the prompt instead.",
        **SHAPE_IS_FIXED,
    },
    returns=schema_of,
    names_steps=("session",),
    from_file="prompt",
    needs_wire=True,
    needs_text=True,
    per_item=True,
    complete=complete,
    look=Look(
        "Agent",
        "✦",
        "Agents",
        card=("ref.provider", "model", "access"),
        advanced=(
            "fallback",
            "effort",
            "system",
            "mcpServers",
            "permissionMode",
            "sandbox",
            "ignoreLocalMarkdown",
            "timeoutMs",
            "session",
            "returns",
        ),
        labels={"ref.name": "Agent"},
        pickers={
            "ref.name": Picker(
                "/api/agents",
                {"ref.name": "name", "ref.provider": "provider", "ref.source": "source"},
                detail=("provider",),
                narrowed_by="ref.provider",
                palette="Agents",
            )
        },
    ),
    short_forms=(
        ShortForm(
            "agent",
            {
                "agent": "prompt",
                "agent.file": "promptFile",
                "provider": "ref.provider",
                "model": "model",
                "fallback": "fallback",
                "access": "access",
                "tools": "allowedTools",
                "effort": "effort",
                "system": "system",
                "mcpServers": "mcpServers",
                "session": "session",
                "edits": "edits",
                **SHAPE_FIELDS,
            },
            implied={"ref.provider": "auto", "model": "default", "access": "read"},
            summary="Calls a coding agent with this prompt, and gives its answer.",
            takes_defaults=True,
        ),
    ),
)
