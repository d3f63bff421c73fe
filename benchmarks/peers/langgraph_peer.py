"""langgraph_peer.py hello | loop N. Prints its own seconds.

`hello` is two nodes and stores nothing. `loop` is LangGraph's best case with SQLite: one node
that runs N times, since its cost for each step grows with the number of nodes.
"""

import os
import sys
import tempfile
import time
from typing import TypedDict

os.environ.update(LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false")

from langgraph.graph import END, START, StateGraph


class State(TypedDict):
    text: str
    steps: int


def step(state: State) -> State:
    return {"text": state["text"].upper(), "steps": state["steps"] + 1}


def hello() -> State:
    graph = StateGraph(State).add_node("a", step).add_node("b", step)
    graph.add_edge(START, "a").add_edge("a", "b").add_edge("b", END)
    return graph.compile().invoke({"text": "hello", "steps": 0})


def loop(size: int) -> State:
    graph = StateGraph(State).add_node("a", step).add_edge(START, "a")
    graph.add_conditional_edges("a", lambda state: "a" if state["steps"] < size else END)
    with (
        tempfile.TemporaryDirectory() as folder,
        SqliteSaver.from_conn_string(f"{folder}/db") as saver,
    ):
        options = {"recursion_limit": size + 1, "configurable": {"thread_id": "1"}}
        return graph.compile(checkpointer=saver).invoke({"text": "hello", "steps": 0}, options)


if sys.argv[1] == "loop":
    from langgraph.checkpoint.sqlite import SqliteSaver
size = int(sys.argv[2]) if sys.argv[1] == "loop" else 2
start = time.perf_counter()
state = loop(size) if sys.argv[1] == "loop" else hello()
print(time.perf_counter() - start)
assert state == {"text": "HELLO", "steps": size}
