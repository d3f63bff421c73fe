"""Keeps unfinished jobs, as this release stores them, for later releases to resume.

    python -m tests.stored.make_jobs

It writes `releases/VERSION/jobs.json.gz`, and needs Claude Code and Codex on PATH. They talk to the
mock model.
"""

import base64
import gzip
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import trio

import threadle
from tests.graphs import Flow, wait_for
from tests.stored.jobs import ENDINGS, answer, fingerprint
from tests.stored.make_release import CHECKOUT, as_text, command
from tests.stored.releases import RELEASES, ROOT, app_in
from threadle.testing.mock_model import MockModel, Reply
from threadle.testing.real_clis import MODELS, scratch_environment

PLACES = ("project", "worktree")
NAMES = {
    "type": "object",
    "properties": {"names": {"type": "array", "items": {"type": "string"}}},
    "required": ["names"],
    "additionalProperties": False,
}


class Steps(Flow):
    def ask(self, node_id, prompt, *sources, **data):
        self.prompt(f"{node_id}-prompt", prompt)
        return self.agent(node_id, f"{node_id}-prompt", *sources, **data)

    def ask_cli(self, node_id, provider, source, **data):
        self.ask(node_id, "Answer", source, provider=provider, model=MODELS[provider], **data)
        return self.output(f"{node_id}-out", node_id)

    def shell(self, node_id, script, *sources, **data):
        """Each run of it adds a line to the file that COMMAND_LOG names."""
        argv = ["sh", "-c", f'echo {node_id} >> "$COMMAND_LOG"; {script}']
        return self.add(node_id, "command", *sources, argv=argv, **data)


def in_the_project(most_chars):
    flow = Steps().settings(ply=8).shell("silent", "true").ask("first", "First", "silent:pass")
    flow.shell("long", "seq -s ' ' 3000", "first", maxOutputChars=most_chars)
    flow.ask("second", "Second", "long")
    flow.shell("warns", "echo careful >&2", "second")
    flow.ask("list", "List", "warns:pass", outputSchema=NAMES)
    flow.add("split", "iterator", "list", splitMode="json", field="names", mode="parallel")
    flow.agent("item", "split").add("each", "group", forEach=True)
    flow.shell("upper", "tr a-z A-Z", "item", subOf="each").agent("member", "upper", subOf="each")
    flow.add("joined", "knot", "member", strategy="concat").ask("draft", "Draft", "joined")
    flow.shell("check", "grep -x good || { echo try again; exit 1; }", "draft")
    flow.add("again", "until", "check:fail", onExhausted="fail").wire("again:reenter", "draft")
    return flow.output("items", "member"), "check:pass"


def in_a_worktree():
    flow = Steps().ask("edit", "Edit", access="edit", isolation="worktree")
    flow.shell("test", "grep -c agent notes.txt | grep -qx 2 || exit 1", "edit")
    flow.add("again", "until", "test:fail", onExhausted="fail").wire("again:reenter", "edit")
    flow.add("approved", "approval", "test:pass").ask("review", "Review", "approved", access="read")
    return flow, "review"


def graph(place, ending):
    """The agent `last` fails, is under way, or has not been reached."""
    # A text of over 10,000 characters has a fingerprint of another form. One such is enough.
    most_chars = 10_100 if ending == "failed" else 200
    flow, source = in_a_worktree() if place == "worktree" else in_the_project(most_chars)
    if ending == "waiting":
        flow.add("gate", "approval", source)
    flow.ask("last", "Last", "gate" if ending == "waiting" else source, access="read")
    if (place, ending) == ("worktree", "interrupted"):
        flow.ask_cli("beside", "codex", source, access="read")
    if (place, ending) == ("project", "interrupted"):
        flow.ask_cli("after-silent", "claude-code", "silent:pass")
        flow.ask_cli("after-long", "codex", "long:pass")
        flow.ask_cli("structured", "claude-code", "second", outputSchema=NAMES)
    if place == "worktree":
        flow.add("apply", "apply-patch", "last").output("applied", "apply")
    return {**flow.output("out", "last").document, "name": f"{place}-{ending}"}


def run_job(name):
    """In a process of its own, which notes each text that it makes a fingerprint of."""
    root = Path(os.environ["THREADLE_CONFIG_DIR"]).parent
    sha256 = hashlib.sha256

    def noting(data=b""):
        with (root / "hashed").open("a") as hashed:
            hashed.write(json.dumps(data.decode(errors="replace")) + "\n")
        return sha256(data)

    async def script(request, emit):
        if not request.prompt.startswith("Last"):
            return answer(request, emit)
        if name.endswith("failed"):
            raise threadle.StepError("down")
        (root / name).touch()
        return await trio.sleep_forever()

    async def on_gate(gate):
        if gate.node == "approved":
            return threadle.Answer(approved=True, text="as edited at the gate")
        (root / name).touch()
        return await trio.sleep_forever()

    hashlib.sha256 = noting
    del os.environ["PYTHONPATH"]  # A call's record would keep it.
    app, scripted = app_in(root / "config")
    scripted.script = script
    project = root / "projects" / name.partition("-")[0]
    threadle.run(name, app=app, on_gate=on_gate, directory=project, check=False)


def make_job(root, model, place, ending):
    document = graph(place, ending)
    threadle.App(root / "config").graphs.save(name := document["name"], document)
    calls = sum(node["data"].get("model") in MODELS.values() for node in document["nodes"])
    killed = threading.Event()

    def held(request):
        killed.wait()
        if "StructuredOutput" in request.tools and not request.tool_results:
            return Reply(tool=("StructuredOutput", {"names": ["cat"]}))
        return "answered in the crash"

    model.requests.clear()
    model.script = held
    with subprocess.Popen([sys.executable, "-m", __spec__.name, name], cwd=CHECKOUT) as runner:
        if ending != "failed":
            wait_for(lambda: (root / name).exists() and len(model.requests) == calls, within=120)
            # By the end of a command, the journal's thread has long had its turn.
            command("status")
            runner.kill()
    killed.set()
    (job,) = (job for job in json.loads(command("jobs", "--json")) if job["graphId"] == name)
    assert job["status"] == ending, command("logs", job["id"])
    wait_for(lambda: len(list(root.glob(f"config/runs/{job['id']}/*/exit"))) == calls)
    return name, job["id"]


def make_project(project):
    project.mkdir(parents=True)
    (project / "notes.txt").write_text("committed\n")
    for words in (["init", "--template=", "-b", "main"], ["add", "."], ["commit", "-m", "Start"]):
        subprocess.run(["git", *words], cwd=project, check=True, capture_output=True)


def hashed_texts(root):
    found = {}
    for text in map(json.loads, (root / "hashed").read_text().splitlines()):
        if any(part in text for part in (str(root), *found)):
            found[fingerprint(text)] = text
    return found


def files_in(root):
    """Text as a list of lines, and all else in Base64."""
    for path in sorted([*root.glob("config/**/*"), *root.glob("projects/**/*")]):
        if path.is_file() and not path.name.endswith(("-wal", "-shm")):
            try:
                name, text = as_text(path)
                content = text.splitlines(keepends=True)
            except UnicodeDecodeError:
                name, content = path.name, base64.b64encode(path.read_bytes()).decode()
            yield path.with_name(name).relative_to(root).as_posix(), content


def main():
    with tempfile.TemporaryDirectory() as scratch, MockModel() as model:
        root = Path(scratch).resolve()
        (root / "bin").mkdir()
        for program in ("claude", "codex", "node"):
            (root / "bin" / program).symlink_to(shutil.which(program))
        env = scratch_environment(root, model.url, f"{root}/bin:{os.defpath}")
        for who in ("AUTHOR", "COMMITTER"):
            env |= {f"GIT_{who}_NAME": "A", f"GIT_{who}_EMAIL": "a@example.com"}
        env["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")
        os.environ.clear()
        os.environ.update(env, THREADLE_CONFIG_DIR=f"{root}/config", COMMAND_LOG=f"{root}/log")
        for place in PLACES:
            make_project(root / "projects" / place)
        (root / "projects/worktree/untracked.txt").write_text("mine\n")
        jobs = dict(make_job(root, model, place, ending) for place in PLACES for ending in ENDINGS)
        stored = {"jobs": jobs, "hashed": hashed_texts(root), "files": dict(files_in(root))}
    text = json.dumps(stored, indent=1, ensure_ascii=False).replace(str(root), ROOT)
    text = text.replace(re.sub(r"[\W_]", "-", str(root)), "-root")  # As Claude Code spells it.
    for path in (str(root), str(CHECKOUT), sys.prefix):
        assert not re.search(f"{re.escape(path)}|{path.encode().hex()}", text, re.I), path
    (RELEASES / threadle.__version__ / "jobs.json.gz").write_bytes(gzip.compress(text.encode()))


if __name__ == "__main__":
    run_job(sys.argv[1]) if sys.argv[1:] else main()
