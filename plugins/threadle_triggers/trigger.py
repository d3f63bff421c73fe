"""One entry of `triggers.json`."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import attrs

from threadle import Above, Matches, Refused, config, suggest
from threadle.structuring import json_keys, structure
from threadle_triggers.globs import Globs
from threadle_triggers.notifiers import Notifier
from threadle_triggers.schedule import Schedule

NAME = r"[a-zA-Z0-9_-]{1,64}"
DAILY_USD = 5.0
_ONLY_FOR = {
    **{"cron": ["cron"], "timeZone": ["cron"]},
    **{"paths": ["watch"], "inputParam": ["watch", "webhook"], "label": ["issues"]},
}

Kind = Literal["cron", "watch", "webhook", "issues"]
Name = Annotated[str, Matches(NAME, "1 to 64 letters, digits, _ or -")]


@config
class Trigger:
    id: Name
    graph_id: str
    """A saved graph's id, a template, a recipe, or the name of one of the project's workflows."""
    kind: Kind
    cron: str | None = None
    """For `cron`: minute, hour, day of the month, month and day of the week."""
    time_zone: str | None = None
    """For `cron`: such as `Europe/Paris`. This machine's by default."""
    paths: list[str] | None = None
    """For `watch`: files, folders or globs, from `projectDir`. `!` leaves some out."""
    label: str | None = None
    """For `issues`: the label that starts one. The workflow gets the params `issue` and `label`."""
    params: dict[str, str] = attrs.field(factory=dict)
    input_param: Name | None = None
    """The param that gets a webhook's body, or the changed paths, one on each line."""
    approve_all: bool = False
    """Pass gates. Otherwise the job waits at them."""
    project_dir: str | None = None
    """The server's own by default."""
    provider: str | None = None
    model: str | None = None
    max_daily_spend: Annotated[float, Above(0)] = DAILY_USD
    """In dollars, over all the runs that begin on one day."""
    notify: list[Notifier] = attrs.field(factory=list)
    """Whom to tell of this trigger's jobs, besides those in the settings."""
    enabled: bool = True
    comment: str | None = None

    @property
    def schedule(self) -> Schedule:
        return Schedule(self.cron or "", self.time_zone)

    @property
    def globs(self) -> Globs:
        return Globs(self.paths or [])


@config
class TriggersFile:
    triggers: list[Trigger]
    schema_version: int = 1


def trigger_from(entry: Any) -> Trigger:
    """Raises `Refused` with what is wrong."""
    trigger = structure(entry, Trigger)
    # Passing over a `disabled` or a `maxSpend` would spend money in silence.
    known = list(json_keys(Trigger).values())
    if unknown := [key for key in entry if key not in known]:
        raise Refused(*(f'unknown field "{key[:100]}"{suggest(key, known)}' for key in unknown))
    for key, kinds in _ONLY_FOR.items():
        if entry.get(key) and trigger.kind not in kinds:
            raise Refused(f'{key}: a "{trigger.kind}" trigger has no use for it; remove it')
    if trigger.kind == "cron":
        _ = trigger.schedule
    elif trigger.kind == "watch":
        _ = trigger.globs
    elif trigger.kind == "issues" and not (trigger.label or "").strip():
        raise Refused('label: an "issues" trigger needs the label that starts an issue')
    return trigger
