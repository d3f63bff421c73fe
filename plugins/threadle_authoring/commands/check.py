import functools

import trio

from threadle.cli.command import DIRECTORY, JSON, Command, argument, flag
from threadle.errors import UsageError
from threadle_authoring.check import check_target
from threadle_authoring.health import check_setup

_KEYS = {"error": "errors", "warning": "warnings", "note": "notes", "missing": "missing"}
_LOOKS = {"error": ("✗", "red"), "warning": ("⚠", "yellow"), "note": ("·", "dim")}


class Check(Command):
    words = (
        argument("target", "The graph to check; without it, this machine's set-up.", optional=True),
        flag("strict", "Fail on a warning too."),
        flag("ready", "Fail if something that it needs is missing here."),
        flag("providers", "With no target: look for the flags that calls need in each CLI's help."),
        DIRECTORY,
        JSON,
    )
    details = "It runs no node and calls no model, so it suits CI."

    def handle(self) -> int:
        target = self.argument("target")
        if target is None:
            if self.option("strict") or self.option("ready"):
                raise UsageError("--strict and --ready need a target")
            return self._setup()
        if self.option("providers"):
            raise UsageError("--providers checks the set-up: leave the target out")
        return self._graph(target)

    def _setup(self) -> int:
        rows = trio.run(functools.partial(check_setup, self.app, flags=self.option("providers")))
        ok = all(row.ok for row in rows if row.required)
        if self.option("json"):
            self.out.json({"ok": ok, "checks": [row._asdict() for row in rows]})
        else:
            width = max(len(row.id) for row in rows)
            for row in rows:
                style = None if row.ok else "red" if row.required else "yellow"
                self.out.line(f"{'ok' if row.ok else '!!'}  {row.id:{width}}  {row.detail}", style)
        return 0 if ok else 1

    def _graph(self, target: str) -> int:
        found = check_target(self.app, target, self.directory)
        by_level = {level: [each for each in found if each.level == level] for level in _KEYS}
        fails = {"error": True, "warning": self.option("strict"), "missing": self.option("ready")}
        ok = not any(fails.get(each.level) for each in found)
        if self.option("json"):
            lists = {_KEYS[k]: [each._asdict() for each in v] for k, v in by_level.items()}
            self.out.json({"target": target, "ok": ok, **lists})
            return 0 if ok else 1
        for level, (sign, style) in _LOOKS.items():
            for each in by_level[level]:
                unsaid = each.place and each.place not in each.message
                self.out.line(f"{sign} {each.message}{f' [{each.place}]' if unsaid else ''}", style)
        if by_level["missing"]:
            self.out.line("To run here, it still needs:", "bold")
        for each in by_level["missing"]:
            self.out.line(f"  {each.message}")
        counts = f"{len(by_level['error'])} error(s), {len(by_level['warning'])} warning(s)"
        self.out.line(f"{'✓' if ok else '✗'} {target}: {counts}", "green" if ok else "red")
        return 0 if ok else 1
