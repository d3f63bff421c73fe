import os
from pathlib import Path
from urllib.parse import quote, urlencode

from threadle import Command, ThreadleError, UsageError, argument, flag, suggest
from threadle.cli.command import PORT
from threadle.sdk.listing import saved_graphs
from threadle_web.address import server_url
from threadle_web.browser import open_browser, sign_in_link

_VIEWS = [
    "workflows",
    "runs",
    "logs",
    "sessions",
    "search",
    "usage",
    "activity",
    "files",
    "library",
    "favorites",
    "agents",
    "rules",
    "skills",
    "services",
    "meta",
    "security",
    "settings",
    "triggers",
]
_PAGES = ["map", "timeline", "lineage", "diff"]
_IN_VIEWS = {
    "run": ("runs", "job"),
    "skill": ("skills", "name"),
    "rules": ("rules", "name"),
    "search": ("search", "q"),
}
_KINDS = ["workflow", "session", *_IN_VIEWS]


class Open(Command):
    words = (
        argument("what", f"A view such as runs, or one of {', '.join(_KINDS)}.", optional=True),
        argument("name", "Its id or name, PROVIDER:ID, or the text to search for.", optional=True),
        flag("print", "Only print the URL; no server is needed."),
        flag("link", "Print a one-time sign-in link, for a browser that cannot be opened here."),
        PORT,
    )
    details = "threadle open runs\nthreadle open workflow 'Starter workflow'"

    def handle(self) -> None:
        url = server_url(os.environ.get("THREADLE_URL"), self.port) + self._path()
        if self.option("print"):
            self.out.line(url)
            return
        link = sign_in_link(url, self.server().call("POST /api/sign-in-codes")["code"])
        if self.option("link"):
            self.out.line(link)
        elif open_browser(self.app, link):
            self.out.line(f"· opened {url}")
        else:
            raise ThreadleError("no browser could be opened. Set $BROWSER, or use --link.")

    def _path(self) -> str:
        what, name = self.argument("what"), self.argument("name")
        if what is None:
            return "/"
        if name is None and what in _PAGES:
            return f"/{what}"
        if name is None and what in _VIEWS:
            return f"/?view={what}"
        if what in _KINDS and name:
            return self._path_of(what, name.encode(errors="replace").decode())
        if what in (known := [*_VIEWS, *_PAGES, *_KINDS]):
            raise UsageError(f"`open {what}` {'takes no' if name else 'needs a'} name")
        raise UsageError(f'there is no view "{what}"{suggest(what, known)}')

    def _path_of(self, what: str, name: str) -> str:
        if what == "workflow":
            return self._file_page(name) or f"/graph/{self._graph_id(name)}"
        if what == "session":
            provider, _, session = name.partition(":")
            if not (provider and session):
                raise UsageError(f'a session is written PROVIDER:ID, not "{name}"')
            return f"/blueprint/{quote(provider, safe='')}/{quote(session)}"
        view, key = _IN_VIEWS[what]
        return f"/?{urlencode({'view': view, key: name})}"

    def _file_page(self, name: str) -> str | None:
        """For a file, or for the name of one of the project's workflows."""
        from threadle.actions.targets import project_workflows

        if self.app.graphs.has(name):
            return None
        is_file = os.path.isfile(name)  # noqa: PTH113 (takes any name)
        if not (file := Path(name) if is_file else project_workflows(self.app, ".").get(name)):
            return None
        file = Path(os.path.normpath(file.absolute()))
        project = Path.cwd() if file.is_relative_to(Path.cwd()) else file.parent
        return f"/file?{urlencode({'path': file.relative_to(project), 'projectDir': project})}"

    def _graph_id(self, name: str) -> str:
        if self.app.graphs.has(name):
            return name
        ids = [row["id"] for row in saved_graphs(self.app)[0] if row["name"] == name]
        if len(ids) != 1:
            found = f"several: {', '.join(ids)}" if ids else "none. `threadle graphs` lists them."
            raise ThreadleError(f'of graphs named "{name}" there are {found}')
        return str(ids[0])
