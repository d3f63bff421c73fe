"""Whether an earlier result still holds for the project as it is now."""

from __future__ import annotations

from threadle_reuse.index import UNFINISHED, Entry


def way_to(now: str, entry: Entry, changes: list[Entry]) -> list[Entry] | None:
    """The steps of the same job whose changes lead from `entry` to `now`; None if none do.

    A plan that was made before the implementation changed the files is still that run's plan.
    So a result holds in the state that it left, and in each that its own job went on to make,
    but in none that anybody else had a hand in.
    """
    if now == entry.after:
        return []
    if now == entry.before:
        return None  # Its own changes are gone.
    known, busy_until = {entry.before, entry.after}, entry.ended
    way = []
    for change in changes:
        # Steps that ran side by side each saw part of the others' changes.
        follows = change.before in known or change.started <= busy_until
        if change.ended >= entry.started and follows:
            way.append(change)
            if change.after == now:
                return way
            known.add(change.after)
            busy_until = max(busy_until, change.ended)
    return None


def still_holds(now: str, entry: Entry, changes: list[Entry]) -> bool:
    """Whether a result still holds: like `way_to`, within one job. An agent that has not ended may
    have made any change."""
    ended = [change for change in changes if change.after != UNFINISHED]
    begun = [change.before for change in changes if change.after == UNFINISHED]
    return any(way_to(state, entry, ended) is not None for state in (now, *begun))
