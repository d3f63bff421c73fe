"""Which servers a sandbox can reach. Each is one that the test has made, on loopback."""

import socket
import sys

import pytest

from tests.git.support import python
from tests.sandbox.support import GET, as_registry
from threadle import Answer

pytestmark = pytest.mark.usefixtures("repo")

BY_PROXY = 'no_proxy= NO_PROXY= "$1" -c "$2" "$3"'


def test_an_unlisted_server_is_out_of_reach_and_the_refusal_is_shown(inside, server, heard):
    said = inside(f'"$1" -c "$2" "$3"; {BY_PROXY}', sys.executable, GET, server.url)
    assert "Connection refused" in said
    assert "403" in said
    assert server.asked == []
    refusal = f"{server.host} (the setting sandboxHosts can allow it)"
    assert [each.detail for each in inside.result.denials] == [refusal]
    assert any(refusal in line for line in heard.lines)


def test_a_listed_server_is_reached_directly_and_by_the_proxy(inside, server, settings):
    settings(sandboxHosts=[server.host])
    tunnel = (
        "import http.client as h, os, sys; c = h.HTTPConnection(os.environ['https_proxy'][7:]); "
        "c.set_tunnel(sys.argv[1]); c.request('GET', '/t'); print(c.getresponse().read().decode())"
    )
    script = f'"$1" -c "$2" "$3"; {BY_PROXY}; "$1" -c "$4" "$5"'
    said = inside(script, sys.executable, GET, f"{server.url}/a?b", tunnel, server.host)
    assert said.split() == ["served"] * 3
    assert server.asked == ["/a?b", "/a?b", "/t"]


def test_a_name_without_a_port_opens_no_other_port(inside, server, settings):
    settings(sandboxHosts=["127.0.0.1"])
    assert "403" in inside(BY_PROXY, sys.executable, GET, server.url)
    assert server.asked == []


def test_a_wildcard_covers_subdomains_and_the_users_proxy_is_used(
    inside, server, settings, monkeypatch
):
    monkeypatch.setenv("http_proxy", server.url)
    settings(sandboxHosts=["*.site.invalid"])
    urls = [f"http://{host}.invalid/" for host in ("a.site", "site", "asite", "a.site.invalid.b")]
    script = 'p=$1 c=$2; shift 2; for url; do "$p" -c "$c" "$url" 2>/dev/null || echo no; done'
    assert inside(script, sys.executable, GET, *urls).split() == ["served", "no", "no", "no"]
    assert server.asked == ["CONNECT a.site.invalid:80", "/"]


def test_the_machines_sockets_are_closed(inside, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("s") / "s")
    connect = (
        "import socket, sys; "
        "print(socket.socket(socket.AF_UNIX).connect_ex(sys.argv[1].replace('@', chr(0))) == 0)"
    )
    script = 'for name in "$3" "@$3"; do "$1" -c "$2" "$name"; done'
    with socket.socket(socket.AF_UNIX) as named, socket.socket(socket.AF_UNIX) as abstract:
        for listener, address in ((named, path), (abstract, f"\0{path}")):
            listener.bind(address)
            listener.listen()
        arguments = (sys.executable, connect, path)
        assert inside(script, *arguments, isolation="worktree").split() == ["True", "True"]
        assert inside(script, *arguments).split() == ["False", "False"]


def test_it_may_serve_and_call_a_port_of_its_own(inside):
    serve = (
        "import http.server as s, threading, urllib.request as r; "
        "h = s.HTTPServer(('127.0.0.1', 0), s.SimpleHTTPRequestHandler); "
        "threading.Thread(target=h.serve_forever, daemon=True).start(); "
        "print(r.urlopen(f'http://localhost:{h.server_port}/b.txt').read().decode())"
    )
    assert inside('"$1" -c "$2" 2>/dev/null', sys.executable, serve) == "b"


def test_a_package_is_installed_from_a_listed_registry(inside, server, settings, repo):
    import venv

    settings(sandboxHosts=[server.host])
    repo.commit({".gitignore": ".venv/\n"})
    venv.create(repo.path / ".venv", symlinks=True, with_pip=True)
    install = '.venv/bin/python -m pip --isolated --disable-pip-version-check install -qi "$1" tiny'
    script = f"{install}; .venv/bin/python -c 'import tiny'"
    assert inside(script, as_registry(server), env={"PIP_CONFIG_FILE": "/dev/null"}).endswith(
        "tiny works"
    )
    assert not list(repo.path.glob(".venv/lib/*/site-packages/tiny*"))


def test_refusals_are_shown_at_the_gate_and_in_the_summary(flow, run, cli, server):
    script = f"import os; os.environ['no_proxy'] = ''\ntry:\n    {GET}\nexcept OSError: print('no')"
    flow.add("c", "command", argv=python(script, server.url), isolation="sandbox")
    flow.add("gate", "approval", "c")
    refusal = f"{server.host} (the setting sandboxHosts can allow it)"
    gates = []

    async def answer(gate):
        gates.append(gate)
        return Answer(True)

    assert run(flow, on_gate=answer).error is None
    shown = {piece["title"]: piece["text"] for piece in gates[0].evidence}
    assert shown["Refused by the sandbox"].endswith(refusal)
    summary = cli("run", flow.save(), "--approve-all").out
    assert f'denied: node "c" could not use host: {refusal}' in summary
    assert "allowedTools" not in summary


@pytest.mark.parametrize("host", ["localhost:99999", "localhost:1023", "site.invalid:0"])
def test_a_port_that_cannot_be_opened_is_refused(cli, host):
    ran = cli("config", "sandboxHosts", f'["{host}"]')
    assert (ran.code != 0, "at most 65535" in ran.err) == (True, True)
