"""The forge's node types. Every run imports this, so the rest loads when it is needed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from threadle import Look, NodeType, ShortForm
from threadle_forge import configs

if TYPE_CHECKING:
    from threadle import Setup, Step, Value

_TEXT, _INT, _BOOL = ({"type": name} for name in ("string", "integer", "boolean"))
_TEXTS = {"type": "array", "items": _TEXT}
_LINK = {"number": _INT, "url": _TEXT}
_BASE = {"title": _TEXT, "base": _TEXT, "base_commit": _TEXT}
_PULL = {**_LINK, **_BASE, "state": _TEXT, "branch": _TEXT, "commit": _TEXT, "from_fork": _BOOL}
_WAITING = {"wait": "wait", "start_within": "startWithin"}


def _node_type(
    key: str,
    name: str,
    summary: str,
    config: type,
    fields: dict[str, str],
    gives: dict[str, Any] | None,
    does: str,
    **more: Any,
) -> NodeType:
    """`fields` begins with the key of `data` that the step's own key sets."""
    schema = gives and {"type": "object", "properties": gives, "required": list(gives)}

    def prepare(config: Any, setup: Setup) -> Any:
        from threadle_forge.preflight import check

        setup.executes(does)
        check(config, setup)
        return config

    async def run(config: Any, step: Step) -> Value:
        from threadle_forge.steps import run

        return await run(key, schema, config, step)

    return NodeType(
        f"forge-{key.replace('_', '-')}",
        summary,
        config,
        run,
        prepare,
        title=lambda config: name.lower(),
        templates=tuple(each for each in fields.values() if each != "draft"),
        returns=lambda config: schema,
        uses_folder=False,
        look=Look(name, "⎇", "Forge", multiline=("body",) * ("body" in fields)),
        short_forms=(ShortForm(key, fields),),
        **{"outputs": ("err",), **more},
    )


NODE_TYPES = [
    _node_type(
        *("issue", "Read issue", "Reads an issue, with the comments of people with write access."),
        configs.IssueConfig,
        {"issue": "number", "labelled": "labelled"},
        {**_LINK, **_BASE, "text": _TEXT},
        "reads an issue with your token",
        read_only=True,
    ),
    _node_type(
        *("read_pr", "Read pull request", "Reads a pull request, with its comments and its diff."),
        configs.PullConfig,
        {"read_pr": "number"},
        {**_PULL, "text": _TEXT, "diff": _TEXT},
        "reads a pull request with your token",
        read_only=True,
    ),
    _node_type(
        *("watch_pr", "Watch pull request"),
        "Waits until a pull request is green, or has failed checks, new comments or conflicts.",
        configs.WatchConfig,
        {"watch_pr": "number", **_WAITING},
        {
            **_PULL,
            **{"todo": _TEXT, "checks": _TEXT, "failures": _TEXT},
            **{"comments": _TEXTS, "conflicts": _BOOL},
        },
        "reads a pull request and its checks with your token",
        read_only=True,
    ),
    _node_type(
        *("checks", "Wait for checks", "Waits for a branch's checks, and fails with their logs."),
        configs.ChecksConfig,
        {"checks": "branch", **_WAITING},
        None,
        "reads checks with your token",
        read_only=True,
        outputs=("fail", "err"),
        failure_ports=("fail",),
    ),
    _node_type(
        *("push", "Push", "Pushes a branch to the forge, never by force."),
        configs.PushConfig,
        {"push": "branch", "to": "to"},
        {"branch": _TEXT, "commit": _TEXT},
        "pushes a branch with your token",
    ),
    _node_type(
        *("open_pr", "Open pull request", "Opens a draft pull request, or updates the open one."),
        configs.OpenConfig,
        {"open_pr": "branch", **{key: key for key in ("title", "body", "base", "draft")}},
        _LINK,
        "opens a pull request with your token",
    ),
    _node_type(
        *("comment", "Comment", "Comments on an issue or a pull request."),
        configs.CommentConfig,
        {"comment": "body", "number": "number", "answers": "answers"},
        _LINK,
        "posts a comment with your token",
    ),
    _node_type(
        *("review_pr", "Post review", "Posts a review of a pull request, with comments on lines."),
        configs.ReviewConfig,
        {"review_pr": "number", **{key: key for key in ("body", "comments", "commit")}},
        _LINK,
        "posts a review with your token",
    ),
]
