import contextlib
import io
import os
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SECRET = "planted-secret"
GET = "import sys, urllib.request as r; print(r.urlopen(sys.argv[1], timeout=60).read().decode())"
"""For `python -c`: prints what a URL gives."""


def plant_key():
    (key := Path.home() / ".ssh/id_test").parent.mkdir(exist_ok=True)
    key.write_text(SECRET)
    return key


def executable(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def put_on_path(monkeypatch, folder):
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


class Server(ThreadingHTTPServer):
    """On loopback. It serves `files`, and notes each path that it is asked for."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.asked, self.files = [], {}
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"


def as_registry(server):
    """Has it offer the package `tiny`, which prints `tiny works`. Returns the index's URL."""
    with zipfile.ZipFile(wheel := io.BytesIO(), "w") as files:
        files.writestr("tiny.py", "print('tiny works')")
        files.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1")
        files.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        files.writestr("tiny-1.dist-info/RECORD", "")
    name = "/tiny-1-py3-none-any.whl"
    server.files = {"/simple/tiny/": f'<a href="{name}">x</a>'.encode(), name: wheel.getvalue()}
    return f"{server.url}/simple"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        body = self.server.files.get(self.path, b"served")
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_CONNECT(self):
        """As the user's own proxy, which is also the far end."""
        self.server.asked.append(f"CONNECT {self.path}")
        self.send_response(200)
        self.end_headers()
        self.close_connection = False

    def log_message(self, *args):
        pass


@contextlib.contextmanager
def serving():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
