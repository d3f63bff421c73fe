"""Keeps what this release's manual shows, for later releases to honour.

    python -m tests.stored.make_interface

It writes `interface.txt` and `examples.txt` in `releases/VERSION/`.
"""

import inspect
import pkgutil
import re
import tempfile
from pathlib import Path

import threadle
from tests.authors.packages import EXAMPLES, ROOT, blocks_in
from tests.stored.interface import members, offered, python_words
from tests.stored.releases import RELEASES

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PLUGIN_FILES = sorted(
    path for each in EXAMPLES for path in (*each.glob("*/*.py"), each / "pyproject.toml")
)
MANUAL = "\n".join(p.read_text() for p in [*PAGES, *(each / "README.md" for each in EXAMPLES)])
PYTHON = "\n".join(
    [block.code for block in blocks_in(MANUAL) if block.language == "python"]
    + [path.read_text() for path in PLUGIN_FILES if path.suffix == ".py"]
)
INLINE = re.findall(r"`([^`]+)`", re.sub(r"^```.*?^```", "", MANUAL, flags=re.M | re.S))
CODE = "\n".join([*INLINE, *(block.code for block in blocks_in(MANUAL)), PYTHON])
WORDS = {*re.findall(r"\w+", CODE), *re.findall(r"[\w-]+", CODE)}
HOOKS_PAGE = (ROOT / "docs/hooks.md").read_text()
TABLES = dict(re.findall(r"^### ([A-Z]\w+)\n(.*?)(?=^##|\Z)", HOOKS_PAGE, re.M | re.S))
# Users are handed these and never build one, so each of their fields counts as shown.
RECEIVED = {
    *("AgentRequest", "Gate", "JobNews", "RunFacts", "RunOptions", "RunResult", "Spend"),
    *("ItemState", "JobChanged", "Log", "NodeState", "SpendChanged"),
}
# The manual has these words in another sense, as the header `Origin`.
HOMONYMS = {"Origin", "Plan", "ungroup"}
HEADER = """\
# What the manual of this release shows. `word?` may be left out. In Python, the words before `*`
# may be given by position. A route's own words are its query, and `--flag=` takes a value.
"""


def shown_members(name, cls):
    near = " ".join(part for part in MANUAL.split("\n\n") if re.search(rf"\b{name}\b", part))
    shown = set(re.findall(rf"\b(?:{name}|{name.lower()})\.(\w+)", CODE))
    if name in TABLES:
        cells = " ".join(re.findall(r"^\| (`.*?) \|", TABLES[name], re.M))
        shown.update(re.findall(r"(\w+)`", cells), ["reader"] * (name == "Provider"))
    elif name in RECEIVED:
        shown.update(inspect.get_annotations(cls), ["outputs", "to_json"] * (name == "RunResult"))
    else:
        shown.update(re.findall(r"`(\w+)`", near))
        if name in PYTHON:
            shown.update(re.findall(r"(?:\.|def )(\w+)", PYTHON), re.findall(r"(\w+) ?=", PYTHON))
    return [member for member in members(cls) if member in shown]


def python_names():
    shown = {*re.findall(r"threadle\.(\w+)", CODE), *INLINE, *TABLES}
    for imported in re.findall(r"from threadle import (\([^)]*\)|.*)", PYTHON):
        shown.update(re.findall(r"\w+", imported))
    shown.update(re.findall(r"\b[A-Z]\w+(?=[.(])", "\n".join(INLINE)))
    shown = (shown | RECEIVED) - HOMONYMS
    names = [f"threadle.{name}" for name in threadle.__all__ if name in shown]
    for module, imported in re.findall(r"from (threadle\.\S+) import (.*)", PYTHON):
        names += [f"{module}.{name}" for name in imported.split(", ")]
    return sorted(set(names))


def python_entries():
    for name in python_names():
        found, words = pkgutil.resolve_name(name), python_words(name)
        if not inspect.isclass(found):
            yield name, words
            continue
        shown = shown_members(short := name.rpartition(".")[2], found)
        is_built_by_users = hasattr(found, "_fields") or f"{short}(" in PYTHON
        yield name, without_unshown(words) if is_built_by_users and short not in RECEIVED else []
        for member in shown:
            yield f"{name}.{member}", python_words(f"{name}.{member}")


def without_unshown(parameters):
    """Once one is left out, those after it can only be given by name."""
    return list(dict.fromkeys(word if is_shown(word) else "*" for word in parameters))


def is_shown(word):
    return not word.endswith("?") or word[:-1] in {"...", *WORDS}


def other_entries(app):
    for name, words in offered(app).items():
        kind, *path = name.split()
        if kind not in ("node", "tripwire"):
            # The manual names every command and setting, and sends readers to the OpenAPI document.
            yield name, words
        elif WORDS.issuperset(path[1:]):
            yield name, list(filter(is_shown, words))


def examples():
    for page in PAGES:
        for block in blocks_in(page.read_text()):
            if block.language in ("python", "json"):
                yield block._replace(title=f"{page.name}/{block.title}".rstrip("/"))
    for path in PLUGIN_FILES:
        yield "text", path.relative_to(ROOT / "examples").as_posix(), path.read_text()


def main():
    with tempfile.TemporaryDirectory() as home:
        entries = [(f"python {name}", words) for name, words in python_entries()]
        entries += other_entries(threadle.App(Path(home)))
    (release := RELEASES / threadle.__version__).mkdir(exist_ok=True)
    lines = [" ".join([f"{name}:", *words]) if words else name for name, words in entries]
    (release / "interface.txt").write_text(HEADER + "\n".join(lines) + "\n")
    blocks = [f'```{language} title="{title}"\n{code}```\n' for language, title, code in examples()]
    (release / "examples.txt").write_text("\n".join(blocks))


if __name__ == "__main__":
    main()
