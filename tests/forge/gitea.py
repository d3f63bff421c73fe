"""A real Gitea on loopback, and a proxy in front of it that a test can interfere with."""

import contextlib
import os
import secrets
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest

from tests.graphs import wait_for

INSTALLED = Path(__file__).parents[2] / ".cache/forge"
SETTINGS = """\
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
"""


def installed(name):
    if not (path := INSTALLED / name).exists():
        pytest.skip(f"{path.name} is missing: run scripts/install-test-forge")
    return path


class Gitea:
    def __init__(self, url, tokens):
        self.url, self.tokens = url, tokens

    def ask(self, method, path, by="owner", **body):
        headers = {"Authorization": f"Bearer {self.tokens[by]}"}
        url = f"{self.url}/api/v1{path}"
        reply = httpx.request(method, url, headers=headers, json=body or None, timeout=60)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None


@contextlib.contextmanager
def running_gitea(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (settings := folder / "app.ini").write_text(SETTINGS.format(port=port))
    argv = [installed("bin/gitea"), "--work-path", folder, "--config", settings]
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "USER": "git"}
    subprocess.run([*argv, "migrate"], env=env, check=True, capture_output=True)
    tokens = {}
    for name in ("owner", "stranger"):
        create = [*argv, "admin", "user", "create", f"--username={name}", "--access-token"]
        create += [f"--email={name}@example.com", "--random-password"]
        said = subprocess.check_output([*create, "--must-change-password=false"], env=env)
        tokens[name] = next(w for w in said.decode().split() if len(w) == 40 and w.isalnum())

    def is_up():
        with contextlib.suppress(httpx.HTTPError):
            return httpx.get(f"{url}/api/v1/version").is_success

    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen([*argv, "web"], env=env, stdout=subprocess.DEVNULL) as process:
        try:
            wait_for(is_up)
            yield Gitea(url, tokens)
        finally:
            process.kill()


@contextlib.contextmanager
def serving(answer):
    """Gives the address of a server whose replies come from `answer(request)`, both of httpx."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = self.headers.items()
            reply = answer(
                httpx.Request(self.command, url + self.path, headers=headers, content=body)
            )
            self.send_response(reply.status_code)
            for name, value in reply.headers.items():
                if name not in ("content-length", "content-encoding", "transfer-encoding"):
                    self.send_header(name, value)
            with contextlib.suppress(OSError):
                self.end_headers()
                self.wfile.write(reply.content)

        do_POST = do_PATCH = do_GET

        def log_message(self, *words):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield url
        server.shutdown()


class Hosted:
    """One repository on that Gitea. `around(request, send)` stands between it and threadle."""

    def __init__(self, gitea):
        self.gitea = gitea
        self.name = gitea.ask("POST", "/user/repos", name=secrets.token_hex(6))["full_name"]
        self.around = lambda request, send: send()

    def __call__(self, method, path, **body):
        return self.gitea.ask(method, f"/repos/{self.name}{path}", **body)

    def forward(self, request):
        def send():
            url = self.gitea.url + request.url.raw_path.decode()
            return httpx.request(
                request.method, url, headers=request.headers, content=request.content, timeout=60
            )

        return self.around(request, send)

    def issue(self, title, body="", by="owner", label=None):
        number = self("POST", "/issues", by=by, title=title, body=body)["number"]
        if label:
            made = self("POST", "/labels", name=label, color="#00aa00")
            self("POST", f"/issues/{number}/labels", labels=[made["id"]])
        return number
