"""For real: a served process, the machine's clock, and HTTP."""

import hmac
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import httpx

from tests.graphs import wait_for
from threadle.process.tree import has_processes


def post(server, content=b"", trigger="t", **headers):
    headers = {name.replace("_", "-"): text for name, text in headers.items()}
    url = f"{server.url}/api/triggers/{trigger}/hook"
    return httpx.post(url, content=content, headers=headers, trust_env=False, verify=False)


def last(server, index=0):
    return server("GET triggers")["triggers"][index]["last"] or {}


def test_a_schedule_and_a_watch_fire_once_with_two_servers(
    serve, write, inbox, cli, monkeypatch, tmp_path
):
    # In a zone that is some seconds off UTC, the next minute begins soon.
    servers, file = [], tmp_path / "zones" / "Soon"
    file.parent.mkdir()
    monkeypatch.setenv("PYTHONTZPATH", str(file.parent))
    servers += [serve(), serve()]
    offset = 60 - (datetime.now().second + 5) % 60
    counts = b"".join(count.to_bytes(4) for count in (0, 0, 0, 0, 1, 4))
    file.write_bytes(b"TZif" + bytes(16) + counts + offset.to_bytes(4) + b"\0\0SOO\0")
    write(
        {"id": "clock", "kind": "cron", "cron": "* * * * *", "timeZone": "Soon"},
        {"id": "files", "kind": "watch", "paths": ["*.md"], "notify": [{"command": inbox.command}]},
    )
    wait_for(lambda: last(servers[1]).get("status") == "done", within=90)
    Path("notes.md").write_text("new")
    wait_for(lambda: inbox.news)
    time.sleep(1)
    assert [job["label"] for job in servers[0]("GET jobs")] == ["trigger:files", "trigger:clock"]
    assert [(each["trigger"], each["status"]) for each in inbox.news] == [("files", "done")]
    job = cli("triggers", "fire", "clock", "--port", servers[1].port, "--json").json["jobId"]
    assert last(servers[0]).items() >= {"jobId": job, "cause": "hand"}.items()


def test_a_delivery_starts_one_job(serve, cli, write):
    def deliver(server, header="X-GitHub-Delivery", delivery="one"):
        reply = post(server, Authorization=f"Bearer {secret}", **{header: delivery})
        assert reply.status_code == 202
        server.outputs(job := reply.json()["jobId"])
        return job

    write({})
    secret = cli("triggers", "secret", "t").out.strip()
    servers = [serve(), serve()]
    with ThreadPoolExecutor(6) as pool:
        (first,) = set(pool.map(deliver, servers * 3))
    for server in servers:
        server.stop()
    server = serve()
    others = [deliver(server, header, header) for header in ("Idempotency-Key", "webhook-id") * 2]
    assert (deliver(server), others[:2]) == (first, others[2:])
    assert len(server("GET jobs")) == 3


def test_a_webhook(server, cli, save, flow, threadle_home):
    flow.prompt("p", "got {{param:body}}").output("out", "p")
    added = cli("triggers", "add", "t", save(flow), "--webhook", "--input-param", "body", "--json")
    secret, bearer = added.json["secret"], f"Bearer {added.json['secret']}"
    assert (threadle_home / "plugins/triggers/secrets/t").stat().st_mode & 0o777 == 0o600
    assert secret not in (threadle_home / "triggers.json").read_text() + cli("triggers").out

    body = '{"approveAll": true} $(date) {{param:body}} é'.encode()
    signature = "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex()
    for proof in ({"Authorization": bearer}, {"X_Hub_Signature_256": signature}):
        reply = post(server, body, **proof)
        assert reply.status_code == 202
        assert server.outputs(reply.json()["jobId"]) == {"out": f"got {body.decode()}"}

    refusals = [
        post(server, body),
        post(server, body, Authorization=f"Bearer {server.token}"),
        post(server, body + b" ", X_Hub_Signature_256=signature),
        post(server, body, "other", Authorization=bearer),
        server.http.get("/api/triggers", headers={"Authorization": bearer}),
        server.http.post("/api/triggers/t/fire", headers={"Authorization": bearer}),
    ]
    assert {reply.status_code for reply in refusals} == {401}
    assert post(server, b"x" * (2**20 + 1), Authorization=bearer).status_code == 413
    assert post(server, b"\xff", Authorization=bearer).status_code == 400
    assert post(server, Authorization=bearer, X_GitHub_Event="ping").json() == {"jobId": None}
    server("PATCH triggers/t", {"enabled": False})
    assert post(server, body, Authorization=bearer).status_code == 409
    server("POST triggers/t/secret", {"renew": True})
    assert post(server, body, Authorization=bearer).status_code == 401
    assert len(server("GET jobs")) == 2


def test_an_agent_that_outlives_a_crash_is_not_overlapped(serve, write, save, flow):
    flow.prompt("p", "go").add("c", "command", "p", argv=WAIT)
    write({"graphId": save(flow)})
    first = serve()
    job = first("POST triggers/t/fire")["jobId"]
    try:
        wait_for(Path("began").exists)
        first.stop(signal.SIGKILL)
        second = serve()
        assert job in second("POST triggers/t/fire", expect=409)["error"]
    finally:
        Path("end").touch()
    wait_for(lambda: second.http.post("/api/triggers/t/fire").status_code == 202)
    assert second(f"GET jobs/{job}")["status"] == "cancelled"


def test_what_a_real_agent_spent_after_a_crash_counts(
    real_cli, mock_model, serve, write, save, flow
):
    def script(request):
        crashed.wait(60)

    agent, crashed = real_cli("claude-code"), threading.Event()
    mock_model.script = script
    flow.prompt("p", "go").agent("a", "p", provider=agent.provider, model=agent.model)
    write({"graphId": save(flow), "maxDailySpend": 0.0001})
    first = serve()
    job = first("POST triggers/t/fire")["jobId"]
    try:
        wait_for(lambda: mock_model.requests)
        first.stop(signal.SIGKILL)
    finally:
        crashed.set()
    wait_for(lambda: not has_processes(job))
    second = serve()
    assert "today" in second("POST triggers/t/fire", expect=429)["error"]
    spent = second("GET triggers")["triggers"][0]["spentToday"]
    assert spent == second(f"GET jobs/{job}")["spend"]["usd"] > 0.0001
    assert len(mock_model.requests) == 1


WAIT = ["sh", "-c", "touch began; until [ -e end ]; do sleep 0.05; done"]
