"""What travels in a value's "git" attachment, and which of several is the newest."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from threadle import Refused, Value, each_attached
from threadle.sdk.patches import ATTACHMENT

KEY = ATTACHMENT
_SHORT_ID = 16
_LISTS = ("via", "ignored", "private", "copies", "merged")
_OPTIONAL = ("staged", "ignored", "private", "copies", "sandboxed", "start", "commits", "merged")
_OBJECT_ID = re.compile(r"[0-9a-f]+")


class Commit(NamedTuple):
    """One that a step has made. Only its tree is kept in the store."""

    id: str
    parent: str
    tree: str
    name: str
    email: str
    date: str
    message: str

    @property
    def author(self) -> dict[str, str]:
        """As variables for git."""
        facts = {"NAME": self.name or "threadle", "EMAIL": self.email, "DATE": self.date}
        return {f"GIT_AUTHOR_{key}": value for key, value in facts.items()}

    @property
    def content(self) -> tuple[str, str]:
        """What a copy in another worktree has in common with it."""
        return self.tree, self.message


class Changes(NamedTuple):
    """A state of the project's files. It never changes; a worktree only has it checked out."""

    repository: str
    """Where the store was when the work began. It may have moved since."""
    base: str
    """The tree object of the user's files when the work began, byte for byte."""
    tree: str
    via: tuple[str, ...] = ()
    """The trees between those two, abbreviated."""
    by: str = ""
    """The identity of the step that gave it."""
    since: str = ""
    """The `by` of what that step was handed."""
    staged: str = ""
    """`base` as git would commit it. Threadle 0.1.0 stored none: all its trees are in that form."""
    ignored: tuple[str, ...] = ()
    """New source files in `tree` that git ignores."""
    private: tuple[str, ...] = ()
    """Changed files that a step has closed to all but their owner, which no tree can say."""
    copies: tuple[str, ...] = ()
    """If steps have edited files from `worktreeFiles`: trees of just those, from before all
    edits and then after each."""
    sandboxed: bool = False
    """Whatever works on these files is confined."""
    start: str = ""
    """The commit that `base` is a checkout of, unless `base` is the user's own files."""
    commits: tuple[Commit, ...] = ()
    """Those that steps have made on the way to `tree`, oldest first."""
    merged: tuple[str, ...] = ()
    """The commits that `merge` steps have brought into `tree`."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Changes:
        """Check the data, since it may come from a backup, and git would take `--output=FILE` for
        an option."""
        state = cls(**{**data, **{key: tuple(data.get(key, ())) for key in _LISTS}})
        state = state._replace(commits=tuple(map(Commit._make, state.commits)))
        trees = (state.base, state.tree, state.staged or state.base, *state.via, *state.copies)
        commits = (
            state.start or state.base,
            *state.merged,
            *(i for c in state.commits for i in c[:3]),
        )
        if not all(_OBJECT_ID.fullmatch(str(each)) for each in (*trees, *commits)):
            raise Refused("the record of a step's changes is damaged: it names no git tree")
        return state

    def to_json(self) -> dict[str, Any]:
        """The state as JSON, without the later keys if they are empty, so that an old state keeps
        its fingerprint."""
        data = {**self._asdict(), **{key: list(getattr(self, key)) for key in _LISTS}}
        data["commits"] = [list(commit) for commit in self.commits]
        return {key: value for key, value in data.items() if value or key not in _OPTIONAL}

    @property
    def history(self) -> tuple[str, ...]:
        moved = self.via or self.tree != self.base
        return (self.base[:_SHORT_ID], *self.via, *([self.tree[:_SHORT_ID]] if moved else ()))

    def moved_to(self, tree: str) -> Changes:
        return self if tree == self.tree else self._replace(tree=tree, via=self.history[1:])

    def contains(self, other: Changes) -> bool:
        """Whether it is the other, or descends from it."""
        return self.history[: len(other.history)] == other.history

    def parts_from(self, others: Iterable[Changes]) -> str:
        """The last tree that it has in common with one of the others; else its base."""
        own, shared = self.history, 1
        for other in others:
            theirs = other.history
            while shared < len(own) and theirs[: shared + 1] == own[: shared + 1]:
                shared += 1
        return own[shared - 1]


def in_value(value: Value | None) -> Iterator[Changes]:
    """The value's states: its own, then its items'."""
    if value is not None:
        if attachment := (value.attachments or {}).get(KEY):
            yield from map(Changes.from_json, each_attached(attachment))
        for item in value.items or ():
            yield from in_value(item)


def newest(states: Iterable[Changes]) -> list[Changes]:
    """The states that no other descends from, in their order. Of equal ones, the last."""
    states = list(states)
    by_history = {state.history: state for state in states}
    passed = {history[:length] for history in by_history for length in range(1, len(history))}
    found = [state for history, state in by_history.items() if history not in passed]
    # Edits to copied files are in no history, so another state may seem to hold them.
    for state in sorted((s for s in states if s.copies), key=lambda s: -len(s.copies)):
        if not any(state.copies[-1] in other.copies[1:] for other in found):
            found.append(state)
    return found
