"""`threadle skills` and its actions."""

from __future__ import annotations

from pathlib import Path
from typing import Any, get_args

from threadle import (
    JSON,
    Command,
    Conflict,
    Refused,
    UsageError,
    argument,
    flag,
    one_line,
    suggest,
    value,
    write_atomically,
)
from threadle.cli.command import DIRECTORY
from threadle_skills.artifact import Kind, Scope, read_capped, supporting_files, text_of
from threadle_skills.discovery import SKILL_FILE, file_in
from threadle_skills.manage import (
    EXPORT_ENDING,
    Row,
    find_skill,
    import_skill,
    list_rows,
    toggle_skill,
)
from threadle_skills.places import Location

_FLAGS = {
    "list": (),
    "rules": (),
    "import": ("scope", "location", "name", "force"),
    "export": ("force",),
    "toggle": ("auto", "manual"),
}
_NEEDS = {"import": "a Markdown file or a folder", "export": "a name", "toggle": "a name"}
_OWN_SKILL = "`threadle skill --install` installs the one that teaches an agent to write workflows."
_DESCRIPTION_CHARS = 100


class Skills(Command):
    words = (
        argument("action", f"One of {', '.join(_FLAGS)}; list by default.", optional=True),
        argument("skill", "A name or a path; for import, a file or a folder.", optional=True),
        argument("out", f"For export: NAME{EXPORT_ENDING} by default; - is stdout.", optional=True),
        value("scope", "SCOPE: for import: global (the default) or project."),
        value("location", f"PLACE: for import: {', '.join(get_args(Location))} (the default)."),
        value("name", "NAME: for import: save it under this name."),
        flag("force", "For import and export: replace a file that has other content."),
        flag("auto", "For toggle: a model may load the skill unasked."),
        flag("manual", "For toggle: it is used only when someone names it."),
        DIRECTORY,
        JSON,
    )
    details = f"""\
threadle skills import review.md
threadle skills import ./pdf-tools --scope project --location agents
threadle skills export review
threadle skills toggle review --manual

{_OWN_SKILL}"""

    def execute_with(self, argv: list[str]) -> int:
        if "--install" in argv or argv[:1] == ["install"]:
            raise UsageError(f"`threadle skills import FILE` adds a skill of yours. {_OWN_SKILL}")
        return super().execute_with(argv)

    def handle(self) -> None:
        action, skill = self.action(_FLAGS), self.argument("skill")
        this, see = f"`threadle skills {action}`", "See `threadle help skills`."
        if action in _NEEDS and not skill:
            raise UsageError(f"{this} needs {_NEEDS[action]}. {see}")
        if action != "export" and (extra := self.argument("out" if action in _NEEDS else "skill")):
            raise UsageError(f'{this} has no use for "{extra}". {see}')
        for word in (word for flags in _FLAGS.values() for word in flags):
            if word not in _FLAGS[action] and self.option(word) not in (None, False):
                raise UsageError(f"--{word} does not go with {this}. {see}")
        getattr(self, f"_{action}")(skill)

    def _list(self, _: None) -> None:
        columns = {
            **{"name": "name", "mode": _mode, "origin": "origin", "scope": "scope"},
            **{"shadowed": _shadow, "description": _about},
        }
        self.show(self._rows("skill"), columns, "skills; add one: threadle skills import FILE")

    def _rules(self, _: None) -> None:
        columns = {"name": "name", "scope": "scope", "shadowed": _shadow}
        columns["path"] = lambda row: row["error"] or row["path"]
        self.show(self._rows("rules"), columns, "rules files, such as AGENTS.md")

    def _rows(self, kind: Kind) -> list[Row]:
        if not self.names_a_server:
            return list_rows(self.app, self.directory, kind)
        route = "GET /api/skills" if kind == "skill" else "GET /api/rules/files"
        return list(self.server().call(route, projectDir=self.directory))

    def _import(self, source: str) -> None:
        choices = {
            "scope": self._choice("scope", Scope, "global"),
            "location": self._choice("location", Location, "threadle-imported"),
            **{"name": self.option("name"), "force": self.option("force")},
        }
        given = Path(source).resolve() if Path(source).is_dir() else Path(source).absolute()
        file = file_in(given, SKILL_FILE) if given.is_dir() else given
        if file is None or (file != given and file.is_symlink()):
            raise Refused(f"{given} has no {SKILL_FILE} of its own. Name a skill's folder or file.")
        content, beside = read_capped(file), [] if file == given else list(supporting_files(file))
        if not self.names_a_server:
            row = import_skill(self.app, self.directory, content, file, beside=beside, **choices)
        elif beside:
            raise Refused("a server takes only a skill's own file. Import a folder without one.")
        else:
            body = {"content": text_of(content, file), "filename": str(file), **choices}
            row = self._ask("POST /api/skills/import", body)
        if file == given and file.name.lower() == SKILL_FILE.lower():
            self._warn_of_files_beside(file, f"To take them too, import {file.parent}")
        if row["shadowedBy"]:
            self.warn([f'the "{row["name"]}" in {row["shadowedBy"]} comes before this one'])
        self._done(row, f"imported {row['name']} to {row['path']}")

    def _export(self, name: str) -> None:
        if self.names_a_server:
            raise UsageError(
                "export reads this machine's files. Leave out THREADLE_URL and --port."
            )
        skill = find_skill(self.app, self.directory, name)
        out, text = self.argument("out"), skill.text()
        self._warn_of_files_beside(skill.path, f"To share them too, copy {skill.path.parent}")
        if out == "-" and self.option("json"):
            self.out.json({"name": skill.name, "text": text})
            return
        if out == "-":
            (self.out.line if self.out.is_terminal else self.out.write)(text)
            return
        path, content = Path(out or ".").absolute(), skill.content()
        if path.is_dir():
            path /= skill.name + EXPORT_ENDING
        if path.exists() and not path.is_file():
            raise Refused(f"{path} is no ordinary file. Give - to print the skill.")
        if path.exists() and not self.option("force") and path.read_bytes() != content:
            raise Conflict(f"{path} has other content. Pass --force to replace it.")
        write_atomically(path, content, 0o666)
        self._done({"name": skill.name, "path": str(path)}, f"exported {skill.name} to {path}")

    def _toggle(self, name: str) -> None:
        auto = self.option("auto")
        if auto == self.option("manual"):
            raise UsageError("`threadle skills toggle` needs either --auto or --manual")
        if self.names_a_server:
            row = self._ask("POST /api/skills/toggle", {"skill": name, "autoInvoke": auto})
        else:
            row = toggle_skill(self.app, self.directory, name, auto=auto)
        self._done(row, f"{row['name']} is {_mode(row)}: {row['path']}")

    def _ask(self, route: str, body: dict[str, Any]) -> Row:
        row: Row = self.server().call(route, {**body, "projectDir": self.directory})
        return row

    def _choice(self, option: str, choices: object, default: str) -> Any:
        given, known = self.option(option), list(get_args(choices))
        if given is not None and given not in known:
            meant = suggest(given, known)
            raise UsageError(f'--{option} cannot be "{given}"{meant} Use {", ".join(known)}.')
        return given or default

    def _warn_of_files_beside(self, file: Path, fix: str) -> None:
        if other := next(supporting_files(file), None):
            self.warn([f"the files beside it, such as {other.name}, are left out. {fix}"])

    def _done(self, document: Row, line: str) -> None:
        if self.option("json"):
            self.out.json(document)
        else:
            self.out.line(f"✓ {line}", "green")


def _mode(row: Row) -> str:
    return "unusable" if row["error"] else "auto" if row["autoInvoke"] else "manual"


def _shadow(row: Row) -> str | None:
    return f"by {row['shadowedBy']}" if row["shadowedBy"] else None


def _about(row: Row) -> str:
    return str(row["error"] or one_line(row["description"], _DESCRIPTION_CHARS))
