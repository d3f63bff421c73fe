"""The data of the forge's nodes."""

from __future__ import annotations

from typing import Any

import attrs

from threadle import config


@config
class IssueConfig:
    number: int | str
    labelled: str = ""
    """A label that someone with write access must have put on. The text is as it was then."""


@config
class PullConfig:
    number: int | str


@config
class Waiting:
    wait: str = attrs.field(default="1h", kw_only=True)
    """How long the checks may take, such as 20m."""
    start_within: str = attrs.field(default="1m", kw_only=True)
    """How long to wait for the first check, before taking it that there is none."""


@config
class ChecksConfig(Waiting):
    branch: str
    """A branch on the forge."""


@config
class WatchConfig(Waiting):
    number: int | str


@config
class PushConfig:
    branch: str
    """A branch of your repository."""
    to: str = ""
    """The branch's name on the forge, if that is another."""


@config
class OpenConfig:
    branch: str
    """A branch that has been pushed."""
    title: str
    body: str = ""
    base: str = ""
    """The branch to merge into; the repository's default branch if empty."""
    draft: bool = True


@config
class CommentConfig:
    number: int | str
    """The issue or the pull request."""
    body: str
    answers: list[str] | str = attrs.field(factory=list)
    """The ids of the comments that it answers, which `watch_pr` then gives no more."""


@config
class ReviewConfig:
    number: int | str
    body: str
    comments: list[dict[str, Any]] | str = attrs.field(factory=list)
    """Comments on lines, each with a path, a line and a body."""
    commit: str = ""
    """The commit that was reviewed; the pull request's last if empty."""
