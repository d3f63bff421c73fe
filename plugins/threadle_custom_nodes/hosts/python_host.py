"""Runs a Python node in its own process: `python_host.py ENTRY run|describe`.

It may be run by the node's own interpreter, so it needs nothing but the standard library.
"""

from __future__ import annotations

import importlib.util
import inspect
import json
import os
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace


def load(entry: Path) -> object:
    sys.path[0] = str(entry.parent)
    # Not under the file's name, which may be that of a module in the standard library.
    spec = importlib.util.spec_from_file_location("threadle_node", entry)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    found = exported(module, entry.name)
    return found() if isinstance(found, type) else found


def exported(module: ModuleType, name: str) -> object:
    if hasattr(module, "default") and hasattr(module.default, "run"):
        return module.default
    own = [v for v in vars(module).values() if getattr(v, "__module__", None) == module.__name__]
    classes = {each for each in own if isinstance(each, type) and hasattr(each, "run")}
    leaves = classes.difference(*(each.__mro__[1:] for each in classes))
    if len(leaves) == 1:
        return leaves.pop()
    if not leaves and hasattr(module, "run"):
        return module
    sys.exit(f"{name} needs one class with a run method; of several, set `default = TheClass`")


def describe(node: object) -> str:
    fields = ("label", "glyph", "description", "input", "output", "inputs", "outputs", "params")
    found = {name: getattr(node, name, None) for name in fields}
    timeout = getattr(node, "timeout_ms", getattr(node, "timeoutMs", None))
    # A method may have one of these names.
    found = {name: value for name, value in found.items() if not callable(value)}
    return json.dumps({**found, "timeoutMs": timeout})


def run(node: object) -> str | None:
    text = sys.stdin.buffer.read().decode(errors="surrogateescape")
    context = SimpleNamespace(
        params=json.loads(os.environ.get("THREADLE_PARAMS", "{}")),
        inputs=json.loads(text) if "THREADLE_INPUTS_JSON" in os.environ else None,
    )
    method = node.run  # type: ignore[attr-defined]
    parameters = inspect.signature(method).parameters.values()
    wanted = [each for each in parameters if each.kind not in (each.KEYWORD_ONLY, each.VAR_KEYWORD)]
    count = 2 if any(each.kind is each.VAR_POSITIONAL for each in wanted) else len(wanted)
    result = method(*(text, context)[:count])
    if inspect.iscoroutine(result):
        import asyncio

        result = asyncio.run(result)
    if result is None or isinstance(result, str):
        return result
    return json.dumps(result, separators=(",", ":"), ensure_ascii=False, allow_nan=False)


def encoded(text: str) -> bytes:
    """Bytes that were no UTF-8 leave as they came."""
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return text.encode(errors="replace")


def main(entry: str, mode: str) -> None:
    channel = int(os.environ.pop("THREADLE_RESULT_FD"))
    os.set_inheritable(channel, False)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", line_buffering=True)  # type: ignore[union-attr]
    try:
        result = (describe if mode == "describe" else run)(load(Path(entry).absolute()))
    except Exception as error:
        import traceback

        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename.startswith((__file__, "<frozen")):
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        sys.exit(1)
    if result is not None:
        with os.fdopen(channel, "wb") as file:
            # One line ending is taken off again; with it, an empty result differs from none.
            file.write(encoded(result or "\n"))


if __name__ == "__main__":
    main(*sys.argv[1:])
