"""`step.once`, with parts that run side by side."""

import pytest
import trio

from threadle import AgentSpec, NoConfig, NodeType, Value


@pytest.fixture
def with_node(threadle_app, flow):
    def with_node(run):
        def prepare(config, setup):
            setup.use_agent(AgentSpec("auto", model="default"))
            return config

        threadle_app.registry.node_types["parts"] = NodeType("parts", "", NoConfig, run, prepare)
        return flow.add("n", "parts").output("out", "n")

    return with_node


def test_each_task_knows_its_own_part(with_node, timed_run):
    seen = []

    async def run(config, step):
        async def part(name, seconds):
            async def work():
                await trio.sleep(seconds)
                seen.append((name, step.part))
                return Value(name)

            await step.once(name, work)

        async with trio.open_nursery() as nursery:
            for name, seconds in [("a", 1), ("b", 2), ("b", 3)]:
                nursery.start_soon(part, name, seconds)
        return f"[{step.part}]"

    assert timed_run(with_node(run)).outputs == {"out": "[]"}
    assert seen == [("a", "a"), ("b", "b")]
