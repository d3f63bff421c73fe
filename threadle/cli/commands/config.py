import json

from threadle.actions.config import (
    change_setting,
    effective_settings,
    get_setting,
    setting_problems,
)
from threadle.cli.command import JSON, Command, argument, flag
from threadle.errors import UsageError


class Config(Command):
    words = (
        argument("key", "A setting, or one entry of a map such as models.codex.", optional=True),
        argument("value", "Its new value.", optional=True),
        flag("unset", "Go back to the default."),
        JSON,
    )
    details = """\
threadle config preferredProvider opencode
threadle config models.claude-code sonnet
threadle config prices.my-local-model '{"input": 0, "output": 0}'"""

    def execute_with(self, argv: list[str]) -> int:
        # Other tools have taught people to type a verb first.
        verbs = {"set": [], "get": [], "list": [], "unset": ["--unset"]}
        self._verb = argv[0] if argv and argv[0] in verbs else ""
        return super().execute_with([*verbs[self._verb], *argv[1:]] if self._verb else argv)

    def handle(self) -> None:
        key, text, unset = self.argument("key"), self.argument("value"), self.option("unset")
        if unset and (key is None or text is not None):
            raise UsageError("--unset takes a key and no value")
        if self._verb and (self._verb == "set") == (text is None):
            raise UsageError(f"{self._verb} takes {'a key and a' if text is None else 'no'} value")
        if unset or text is not None:
            change_setting(self.app, key, text)
            self.out.line(f"✓ {key} {'is back at its default' if unset else f'= {text}'}", "green")
            return
        shown = get_setting(self.app, key) if key else effective_settings(self.app)
        if self.option("json"):
            self.out.json(shown)
        elif key:
            self.out.line(_as_typed(shown))
        else:
            self.out.table(["key", "value"], [[k, _as_typed(v)] for k, v in shown.items()], "")
            self.out.line(f"· in {self.app.settings.path}", "dim")
        self.warn(setting_problems(self.app))


def _as_typed(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)
