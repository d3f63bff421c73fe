"""What a custom node costs beyond its own program, in wall time and in CPU time."""

from __future__ import annotations

import json
import os
import resource
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.measure import THREADLE, ms, row, sample
from benchmarks.shapes import Builder

COMMANDS, PLY, INSTALLED, CHAIN = 200, 8, 50, 20
BARE_TRIO = f"""
import sys, trio
async def one(slots):
    async with slots:
        done = await trio.run_process(
            ["cat"], stdin=b"hello", capture_stdout=True, capture_stderr=True)
        assert done.stdout == b"hello"
async def main():
    slots = trio.Semaphore({PLY})
    async with trio.open_nursery() as nursery:
        for _ in range(int(sys.argv[1])):
            nursery.start_soon(one, slots)
trio.run(main)
"""
PYTHON = "class Node:\n    def run(self, text):\n        return text\n"
TYPESCRIPT = "export default class { run(text: string) { return text } }"
TYPESCRIPT_NODES = {
    "TypeScript": {"node.ts": TYPESCRIPT},
    "two-file TypeScript": {"node.ts": 'export { default } from "./a.ts"', "a.ts": TYPESCRIPT},
}

Round = dict[str, float]


def paired(rounds: int, **cases: Callable[[], float]) -> tuple[list[Round], list[Round]]:
    """Each round's wall times, and its CPU times with the children's, after one to warm up."""
    wall: list[Round] = [{} for _ in range(rounds + 1)]
    cpu: list[Round] = [{} for _ in range(rounds + 1)]
    for number in range(rounds + 1):
        for name, case in cases.items():
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            wall[number][name] = case()
            cpu[number][name] = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return wall[1:], cpu[1:]


def medians(
    taken: tuple[list[Round], list[Round]], figure: Callable[[Round], float]
) -> list[float]:
    return [statistics.median(map(figure, rounds)) for rounds in taken]


def install(home: Path, name: str, manifest: dict[str, object]) -> Path:
    (folder := home / "nodes" / name).mkdir(parents=True)
    (folder / "node.json").write_text(json.dumps(manifest))
    return folder


def runner(home: Path, name: str, count: int, *, in_a_row: bool = False) -> Callable[[], float]:
    graph = Builder()
    ends = [graph.source]
    for _ in range(count):
        ends.append(graph.add("custom", ends[-1 if in_a_row else 0], ref={"name": name}))
    path = graph.save(home / f"{name}-{count}.json", ends[-1])
    path.write_text(json.dumps(json.loads(path.read_text()) | {"settings": {"ply": PLY}}))

    def run() -> float:
        env = {**os.environ, "THREADLE_CONFIG_DIR": str(home)}
        taken = sample([THREADLE, "run", path, "--ephemeral", "--json"], env=env)
        if json.loads(taken.stdout)["outputs"] != {"out": "hello"}:
            sys.exit(f"{path} gave the wrong outputs")
        return taken.seconds

    return run


def many_commands(home: Path) -> None:
    install(home, "cat", {"command": ["cat"]})
    taken = paired(
        9,
        ours=runner(home, "cat", COMMANDS),
        ours_idle=runner(home, "cat", 0),
        bare=lambda: sample([sys.executable, "-c", BARE_TRIO, COMMANDS]).seconds,
        bare_idle=lambda: sample([sys.executable, "-c", BARE_TRIO, 0]).seconds,
    )
    wall, cpu = medians(
        taken, lambda r: (r["ours"] - r["ours_idle"] - r["bare"] + r["bare_idle"]) / COMMANDS
    )
    figures = f"{ms(wall)} more for each than bare trio (CPU {ms(cpu)})"
    row(f"{COMMANDS} command nodes, {PLY} at a time", figures, "20 ms", wall < 0.02)


def many_installed(home: Path) -> None:
    manifest = {"command": ["cat"], "params": [{"name": "width", "type": "int", "default": 72}]}
    for shelf, count in (("one", 1), ("many", 1 + INSTALLED)):
        for number in range(count):
            install(home / shelf, f"node-{number}", manifest)
    taken = paired(41, **{shelf: runner(home / shelf, "node-0", 1) for shelf in ("one", "many")})
    wall, cpu = medians(taken, lambda r: r["many"] - r["one"])
    ratio = medians(taken, lambda r: r["many"] / r["one"])[0]
    figures = f"{wall * 1000:+.1f} ms (CPU {cpu * 1000:+.1f} ms): {ratio:.2f}x"
    row(f"{INSTALLED} more nodes installed, one in use", figures, "10 ms", wall < 0.01)


def class_node(home: Path, language: str, files: dict[str, str], interpreter: list[str]) -> None:
    folder = install(home, language, {})
    for file, code in files.items():
        (folder / file).write_text(code)
    # As lean as a node's own, so that nothing in ours slows the bare interpreter down.
    env = {"PATH": os.environ["PATH"]}
    taken = paired(
        5,
        none=runner(home, language, 0),
        ours=runner(home, language, CHAIN, in_a_row=True),
        bare=lambda: sum(sample(interpreter, env=env).seconds for _ in range(CHAIN)),
    )
    wall, cpu = medians(taken, lambda r: (r["ours"] - r["none"] - r["bare"]) / CHAIN)
    ratio = medians(taken, lambda r: (r["ours"] - r["none"]) / r["bare"])[0]
    figures = f"{ms(wall)} over the bare interpreter (CPU {ms(cpu)}): {ratio:.1f}x"
    row(f"Each {language} node of {CHAIN} in a row", figures, "50 ms", wall <= 0.05)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        many_commands(Path(scratch, "commands"))
        many_installed(Path(scratch, "installed"))
        class_node(
            Path(scratch, "python"), "Python", {"node.py": PYTHON}, [sys.executable, "-c", ""]
        )
        for language, files in TYPESCRIPT_NODES.items():
            if shutil.which("node"):
                class_node(Path(scratch, language), language, files, ["node", "-e", "0"])
            else:
                row(f"Each {language} node", "not measured: Node.js is missing", "50 ms", False)
