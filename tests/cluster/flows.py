"""Graphs whose steps are shell scripts."""

import psutil

from tests.graphs import Flow
from threadle.graph.values import SEPARATOR


def shell(script, **data):
    return Flow().add("sh", "command", argv=["sh", "-c", script], **data).output("out", "sh")


def agent(*scripts, mode="parallel", **data):
    flow = Flow().prompt("p", "\n".join(f"#!{script}" for script in scripts))
    flow.add("each", "iterator", "p", splitMode="lines", mode=mode)
    return flow.agent("agent", "each", access="edit", **data).output("out", "agent")


def answers(result):
    assert result.status == "done", result.error
    return result.outputs["out"].split(SEPARATOR)


def lingering(note):
    """Edits, notes the pid of a process that has left its session, and never ends."""
    return f"echo begun >begun.txt; setsid sleep 300 & echo $! >{note}; echo working >&2; wait"


def meeting(folder, name, count):
    """Waits until so many different names have come."""
    folder.mkdir()
    return f"touch {folder}/{name}; until [ $(ls {folder} | wc -l) = {count} ]; do sleep 0.1; done"


def is_running(note):
    try:
        return psutil.Process(int(note.read_text())).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
