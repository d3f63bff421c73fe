"""Signs a browser in, with no secret among its arguments."""

from __future__ import annotations

import html
import webbrowser

from threadle import App, private_folder, write_atomically


def sign_in_link(url: str, code: str) -> str:
    """A fragment is never sent in a request."""
    return f"{url}#code={code}"


def open_browser(app: App, link: str) -> bool:
    """Other users can see a program's arguments, so it gets a private file that leads on."""
    page = private_folder(app.plugin_folder("web")) / "open.html"
    target = html.escape(link)
    content = (
        '<!doctype html><meta charset="utf-8"><title>threadle</title>\n'
        f'<meta http-equiv="refresh" content="0;url={target}">\n'
        f'<a href="{target}">Go on to threadle</a>\n'
    )
    write_atomically(page, content.encode())
    return webbrowser.open(page.as_uri())
