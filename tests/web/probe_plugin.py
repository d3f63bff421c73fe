"""A plugin for a real server to load: a provider that tests can hold up, and a faulty watcher.

A prompt is a name. Its call is noted in `calls` and lasts for as long as `hold-NAME` exists.
"""

import os
from pathlib import Path

import trio

import threadle

_CALL = """
echo "start $1 $$" >>calls
while [ -e "hold-$1" ]; do sleep 0.05; done
echo "end $1 $$" >>calls
"""


class Probe(threadle.Provider):
    id = "probe"
    rank = 0
    reports_dollars = True

    async def call(self, request, emit):
        emit(threadle.Spent((threadle.Usage("probe", usd=0.01),)))
        await threadle.capture(["sh", "-c", _CALL, "sh", request.prompt], cwd=request.directory)
        if request.prompt == "fail":
            raise threadle.StepError("it went wrong")
        if request.prompt == "limited":
            raise threadle.UsageLimit("come back tomorrow")
        return f"<{request.prompt}>"

    async def models(self, directory):
        return [Path(directory).name]


async def watch(app, publish):
    while True:
        await trio.sleep(0.05)
        if (fault := Path("fault")).exists():
            fault.unlink()
            raise RuntimeError("asked to crash")
        if (news := Path("news")).exists():
            news.unlink()
            publish("probe.news", {"fresh": True})


@threadle.config
class Greeting:
    times: int = 1


def greet(app, name: str, query: Greeting):
    """Say hello."""
    return [f"hello {name}"] * query.times


@threadle.hookimpl
def threadle_providers():
    return [Probe()]


@threadle.hookimpl
def threadle_watchers():
    return [threadle.Watcher("probe", watch)] if os.environ.get("PROBE_EXTRAS") else []


@threadle.hookimpl
def threadle_routes():
    routes = [
        threadle.Route("GET /api/greetings/{name:path}", greet, list[str]),
        threadle.Route("GET /outside", greet, list[str]),
    ]
    return routes if os.environ.get("PROBE_EXTRAS") else []
