"""`threadle triggers` and its actions."""

from __future__ import annotations

import functools
from datetime import datetime
from typing import Any

import trio

from threadle import JSON, Command, Refused, UsageError, argument, flag, value
from threadle.cli.command import DIRECTORY, PORT
from threadle.cli.run_flags import CHOICE_FLAGS, option_fields
from threadle.errors import Unconfirmed
from threadle_triggers import manage
from threadle_triggers.file import read_triggers
from threadle_triggers.listing import Row, list_triggers
from threadle_triggers.trigger import DAILY_USD
from threadle_triggers.watcher import has_keeper
from threadle_triggers.webhooks import hook_path

_ACTIONS = ("list", "add", "remove", "enable", "disable", "fire", "secret")
_KINDS = ("cron", "watch", "webhook", "issues")
_FOR_ADD = (
    value("cron", "'M H DAY MONTH WEEKDAY': fire on this schedule."),
    value("time-zone", "NAME: the schedule's zone, such as Europe/Paris (default: local)."),
    value("watch", "GLOB: fire when such a file is added or changed.", repeats=True),
    flag("webhook", "Fire on a request that carries the trigger's secret."),
    value("issues", "LABEL: fire once for each open issue that gets this label."),
    value("input-param", "NAME: the param that gets the request's body, or the changed paths."),
    value("max-daily-spend", f"USD: the most that it may spend in a day (default: {DAILY_USD:g})."),
    *(word for word in CHOICE_FLAGS if word.name not in ("allow-tool", "fallback", "label")),
    flag("approve-all", "Pass approval gates and parks, rather than wait at them."),
    flag("accept-imported", "Confirm the workflow as it is now."),
)
_RENEW = flag("renew", "For secret: make a new one; the old one stops working.")
_NO_SERVER = "no server is running, so nothing fires. Start one with `threadle daemon`."


class Triggers(Command):
    words = (
        argument("action", f"One of {', '.join(_ACTIONS)}; list by default.", optional=True),
        argument("id", "The trigger's id.", optional=True),
        argument("workflow", "For add: a saved graph's id, a template or a recipe.", optional=True),
        *(*_FOR_ADD, _RENEW, DIRECTORY, PORT, JSON),
    )
    details = """\
threadle triggers add brief repo-brief --cron '0 9 * * 1-5' --approve-all --max-daily-spend 2
threadle triggers add review diff-review-panel --watch 'src/**/*.py'
threadle triggers add triage test-triage --webhook --input-param failures
threadle triggers fire brief"""

    def handle(self) -> None:
        action, name = self.action(_ACTIONS), self.argument("id")
        for owner, words in (("add", _FOR_ADD), ("secret", [_RENEW])):
            for word in words:
                if action != owner and self.option(word.name):
                    raise UsageError(f"--{word.name} goes only with `threadle triggers {owner}`")
        wanted = {"list": [], "add": ["ID", "WORKFLOW"]}.get(action, ["ID"])
        if len(wanted) != bool(name) + bool(self.argument("workflow")):
            raise UsageError(f"write `{' '.join(['threadle triggers', action, *wanted])}`")
        if action == "list":
            self._list()
        elif action == "add":
            self._add(name)
        elif action == "secret":
            self._secret(name)
        elif action == "fire":
            self._fire(name)
        elif action == "remove":
            manage.remove_trigger(self.app, name)
            self._report({"ok": True}, f'✓ removed trigger "{name}"')
        else:
            manage.set_enabled(self.app, name, action == "enable")
            self._report({"ok": True}, f'✓ {action}d trigger "{name}"')

    def _list(self) -> None:
        listing = (
            self.server().call("GET /api/triggers")
            if self.names_a_server
            else list_triggers(self.app, self.directory)
        )
        rows = listing["triggers"]
        self.show(rows, _COLUMNS, "triggers")
        for row in rows:
            if why := row["problem"] or (row["last"] and row["last"]["why"]):
                self.warn([f"{row['id']}: {why}"])
        if listing["damage"]:
            self.warn([listing["damage"] + " Until then these stay in force." * bool(rows)])
        if rows and not listing["served"]:
            self.warn([_NO_SERVER])

    def _add(self, name: str) -> None:
        kinds = [kind for kind in _KINDS if self.option(kind)]
        if len(kinds) != 1:
            raise UsageError("give one of --cron, --watch, --webhook and --issues")
        fields = option_fields(self)
        given = {
            **{"id": name, "graphId": self.argument("workflow"), "kind": kinds[0]},
            **{"cron": self.option("cron"), "timeZone": self.option("time-zone")},
            **{"paths": self.option("watch"), "inputParam": self.option("input-param")},
            **{key: fields.get(key) for key in ("params", "provider", "model")},
            "label": self.option("issues"),
            "approveAll": fields.get("approve_all"),
        }
        written = {key: found for key, found in given.items() if found} | self._limit()
        add = functools.partial(manage.add_trigger, accept_imported=self.option("accept-imported"))
        try:
            trigger = trio.run(add, self.app, written, self.directory)
        except Unconfirmed as refusal:
            listed = "".join(f"\n    {line}" for line in refusal.lines)
            raise Refused(
                f"its workflow is not confirmed: {refusal.why}. To agree to it, pass "
                f"--accept-imported. It would execute:{listed}"
            ) from None
        facts: Row = {"id": name}
        lines = [f'✓ added trigger "{name}", which may spend ${trigger.max_daily_spend:g} a day']
        if trigger.kind == "cron":
            facts["nextAt"] = int(trigger.schedule.after(datetime.now().timestamp()) * 1000)
            lines.append(f"· next: {_moment(facts['nextAt'])}")
        elif trigger.kind == "webhook":
            facts.update(path=hook_path(name), secret=manage.webhook_secret(self.app, name))
            lines.append(f"· POST to {facts['path']} with the header `Authorization: Bearer …`")
            lines.append(f"· its secret: threadle triggers secret {name}")
        self._report(facts, *lines)
        if not has_keeper(self.app):
            self.warn([_NO_SERVER])

    def _limit(self) -> Row:
        if (given := self.option("max-daily-spend")) is None:
            return {}
        try:
            return {"maxDailySpend": float(given.removeprefix("$"))}
        except ValueError:
            raise UsageError(f'--max-daily-spend must be dollars, not "{given}"') from None

    def _secret(self, name: str) -> None:
        secret = manage.webhook_secret(self.app, name, renew=self.option("renew"))
        self._report({"path": hook_path(name), "secret": secret}, secret)

    def _fire(self, name: str) -> None:
        read_triggers(self.app).trigger(name)
        fired = self.server().call(f"POST /api/triggers/{name}/fire")
        self._report(fired, f'≫ fired "{name}"', f"· follow it: threadle attach {fired['jobId']}")

    def _report(self, facts: Row, *lines: str) -> None:
        if self.option("json"):
            self.out.json(facts)
        else:
            self.out.line("\n".join(lines))


def _moment(epoch_ms: int | None) -> str | None:
    return f"{datetime.fromtimestamp(epoch_ms / 1000):%Y-%m-%d %H:%M}" if epoch_ms else None


def _today(row: Row) -> str | None:
    limit = row["maxDailySpend"]
    return f"${row['spentToday']:.2f} of ${limit:g}" if limit else None


_COLUMNS: dict[str, Any] = {
    **{"id": "id", "state": "state", "kind": "kind", "when": "when"},
    "next": lambda row: _moment(row["nextAt"]),
    "last": lambda row: row["last"] and f"{_moment(row['last']['at'])} {row['last']['status']}",
    "today": _today,
    "workflow": lambda row: row["workflow"] or row["graphId"],
}
