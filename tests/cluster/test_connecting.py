"""Addresses, TLS, and clusters that cannot be used."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import threadle
from tests.cluster.conftest import NO_MODEL
from tests.cluster.flows import shell
from tests.cluster.machines import Cluster
from threadle_dask.address import is_private, scheduler_address

MANUAL = Path(__file__).parents[2] / "docs/cluster.md"


@pytest.mark.parametrize(
    ("given", "taken"),
    [
        ("127.0.0.1:8786", "tcp://127.0.0.1:8786"),
        (" TCP://LocalHost:1/", "tcp://localhost:1"),
        ("tcp://[::1]:8786", "tcp://[::1]:8786"),
        ("tls://build.example:8786", "tls://build.example:8786"),
    ],
)
def test_addresses(given, taken):
    assert scheduler_address(given) == taken


@pytest.mark.parametrize(
    "given", ["tcp://192.0.2.1:1", "build.example:1", "0.0.0.0:1", "127.0.0.1.example:1", "[::]:1"]
)
def test_a_plain_address_off_loopback_is_refused(given):
    with pytest.raises(threadle.UsageError, match="neither encrypted nor on loopback"):
        scheduler_address(given)


@pytest.mark.parametrize(
    "given",
    [
        *("localhost", "ws://localhost:1", "tls://a:99999", "tls://:1", "a@localhost:1", "[:1"),
        *("a:1/b", "tcp://a.example[::1]:1", "tls://a:1/tcp://b:1", "tcp://[localhost]:1"),
    ],
)
def test_what_is_no_address(given):
    with pytest.raises(threadle.UsageError, match="must be tls://HOST:PORT"):
        scheduler_address(given)


@pytest.mark.parametrize(
    "address", ["tls://a:1/tcp://b:1", "tcp://b:1@127.0.0.1:1", "tcp://[localhost]:1", "ws://a:1"]
)
def test_a_workers_odd_address_is_not_private(address):
    assert not is_private(address)


def test_refusals_that_need_no_dask(run, project, monkeypatch):
    # With no Dask to import, no mistake here could make a connection.
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(threadle.UsageError, match="neither encrypted"):
        run(shell("true"), cluster="tcp://192.0.2.1:1")
    with pytest.raises(threadle.Refused, match="not in a git repository"):
        run(shell("true"), cluster="127.0.0.1:1")
    subprocess.run(["git", "init", "-q"], check=True)
    with pytest.raises(threadle.Refused, match=re.escape("pip install distributed")):
        run(shell("true"), cluster="127.0.0.1:1")
    assert run(shell("false"), cluster="127.0.0.1:1", dry_run=True).status == "done"


def test_a_cluster_that_does_not_answer(run, repo, settings):
    settings(clusterPatienceMs=1000)
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed_port.getsockname()[1]}"
        with pytest.raises(threadle.Refused, match=f"{address} does not answer"):
            run(shell("true"), cluster=address)
        with pytest.raises(threadle.Refused, match="needs a certificate"):
            run(shell("true"), cluster=f"tls://{address}")


def test_tls_as_the_manual_has_it(cli, repo, tmp_path, settings):
    recipe = re.search(r"```sh\n(openssl.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    for authority in ("ours", "other"):
        (tmp_path / authority).mkdir()
        subprocess.run(["sh", "-ec", recipe], cwd=tmp_path / authority, check=True)
    ca, cert, key = (str(tmp_path / "ours" / name) for name in ("ca.pem", "node.pem", "node.key"))

    def run_as(authority):
        files = {"CA_FILE": ca, "CLIENT__CERT": cert, "CLIENT__KEY": key}
        env = {f"DASK_DISTRIBUTED__COMM__TLS__{name}": path for name, path in files.items()}
        for name in list(env)[1:]:
            env[name] = env[name].replace("/ours/", f"/{authority}/")
        return cli("run", flow, "--cluster", cluster.address, "--json", env=os.environ | env)

    flow = shell("echo $MACHINE").save(tmp_path / "flow.json")
    flags = ("--protocol", "tls", "--tls-ca-file", ca, "--tls-cert", cert, "--tls-key", key)
    with Cluster(tmp_path, NO_MODEL, *flags) as cluster:
        assert cluster.address.startswith("tls://127.0.0.1:")
        assert "has no worker" in run_as("ours").json["error"]
        cluster.add("one")
        settings(clusterPatienceMs=1000)
        assert "one authority signed" in run_as("other").json["error"]
        settings()
        cluster.ready()
        assert run_as("ours").json["outputs"] == {"out": "one"}

        (hider := tmp_path / "hider.py").write_text("import sys\nsys.modules['threadle'] = None\n")
        cluster.add("bare", "--preload", hider)
        cluster.ready()
        assert "has no threadle" in run_as("ours").json["error"]
