"""How the canvas is packaged and served. These need no browser."""

import os
import re
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from tests.checkout import BUNDLE, ROOT, copy_of_checkout

CANVAS = "plugins/threadle_web/canvas"


class Builder:
    """Builds packages with a stand-in for npm, or with none. The install has run the real one."""

    def __init__(self, place):
        self.root = copy_of_checkout(place / "checkout")
        self.npm = place / "bin/npm"
        self.npm.parent.mkdir()
        self._log = place / "builds"
        self._log.touch()
        made = (
            "/bin/mkdir -p ../static node_modules/typescript/lib; echo made >../static/index.html; "
            "cd node_modules/typescript; echo made >lib/typescript.js; "
            ": >LICENSE.txt; : >ThirdPartyNoticeText.txt"
        )
        self.npm.write_text(f'#!/bin/sh\n[ "$1" = run ] || exit 0\n{made}; echo >>{self._log}\n')
        self.npm.chmod(0o755)

    @property
    def builds(self):
        return len(self._log.read_text())

    def __call__(self, target, root=None):
        argv = [sys.executable, "-m", "hatchling", "build", "--target", target]
        env = {**os.environ, "PATH": str(self.npm.parent)}
        done = subprocess.run(argv, cwd=root or self.root, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        self.said = done.stderr
        return (root or self.root) / (done.stderr + done.stdout).splitlines()[-1]


def test_packages_hold_the_bundle_and_it_is_made_only_when_needed(tmp_path):
    build = Builder(tmp_path)
    (source := build.root / CANVAS / "src/new.ts").write_text("1")
    (build.root / CANVAS / "node_modules/left").mkdir(parents=True)
    (build.root / CANVAS / "node_modules/left/out.js").touch()
    editable = zipfile.ZipFile(build("wheel:editable")).namelist()
    assert not [name for name in editable if "static" in name]
    with tarfile.open(build("sdist")) as sdist:
        assert not [name for name in sdist.getnames() if "node_modules/" in name]
        sdist.extractall(tmp_path / "sdist", filter="data")
    assert build.builds == 1

    build.npm.unlink()
    (unpacked,) = (tmp_path / "sdist").iterdir()
    assert (unpacked / CANVAS / "src/main.tsx").exists()
    wheel = zipfile.ZipFile(build("wheel", unpacked))
    assert wheel.read("threadle_web/static/index.html") == b"made\n"
    assert wheel.read("threadle_custom_nodes/typescript/typescript.js") == b"made\n"
    assert not [name for name in wheel.namelist() if "/canvas/" in name]

    source.write_text("2")
    names = zipfile.ZipFile(build("wheel")).namelist()
    assert "threadle gets no canvas" in build.said
    assert "threadle_web/unbuilt.html" in names
    assert not [name for name in names if "/static/" in name]
    assert not (build.root / BUNDLE).exists()


def test_the_lock_file_names_no_registry():
    assert '"resolved"' not in (ROOT / CANVAS / "package-lock.json").read_text()


@pytest.fixture
def bundle(tmp_path, monkeypatch):
    monkeypatch.setenv("THREADLE_CANVAS_DIR", str(tmp_path / "static"))
    return tmp_path / "static"


def test_serving_it(bundle, server, cli):
    def checked():
        return next(row for row in cli("check", "--json").json["checks"] if row["id"] == "canvas")

    assert "install Node.js" in server.http.get("/").text
    assert (checked()["ok"], "npm" in checked()["detail"]) == (False, True)

    (bundle / "assets").mkdir(parents=True)
    (bundle / "index.html").write_text("the canvas")
    (bundle / "assets/a-1.js").write_text(script := "let a;" * 1000)
    Path(bundle.parent, "private").touch()
    assert checked()["ok"]
    for path in ("/", "/?view=runs", "/graph/a", "/run/job_1", "/blueprint/codex/1", "/lineage"):
        page = server.http.get(path)
        assert (page.text, page.headers["cache-control"]) == ("the canvas", "no-store")
    assert not re.search(r"unsafe|\*|http", page.headers["content-security-policy"])

    asset = server.http.get("/static/assets/a-1.js")
    assert (asset.text, asset.num_bytes_downloaded < 200) == (script, True)
    assert "immutable" in asset.headers["cache-control"]
    assert "javascript" in asset.headers["content-type"]
    plain = server.http.get("/static/assets/a-1.js", headers={"Accept-Encoding": "identity"})
    assert plain.num_bytes_downloaded == len(script)
    for name in ("assets/gone.js", "assets", "..%2fprivate", "%00", "x" * 5000):
        missing = server.http.get(f"/static/{name}")
        assert (missing.status_code, missing.headers["cache-control"]) == (404, "no-store")
    assert server.http.get("/", headers={"Host": "example.invalid"}).status_code == 403


def test_only_a_known_editor_is_started(serve, monkeypatch, tmp_path, project):
    for name in ("subl", "other"):
        (tmp_path / name).write_text(f'#!/bin/sh\necho "$1" >{tmp_path}/{name}.ran\n')
        (tmp_path / name).chmod(0o755)
    (file := project / "a $(b) -c.py").touch()
    monkeypatch.setenv("PATH", str(project))
    server = serve()

    def opened(command, path, expect):
        choice = {"mode": "command" if command else "auto", "command": f"{tmp_path}/{command}"}
        server("PATCH settings", {"editor": choice})
        return server("POST editor", {"path": str(path)}, expect).get("error")

    assert "no editor was found" in opened(None, file, 400)
    assert "must name one of" in opened("other", file, 400)
    assert "absolute path" in opened("subl", file.name, 404)
    assert list(tmp_path.glob("*.ran")) == []
    opened("subl", file, 200)
    assert (tmp_path / "subl.ran").read_text() == f"{file}\n"
