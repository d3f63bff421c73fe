"""Recognises a shell command that sets out to write files.

It judges a command that was denied, and guards nothing. One that it cannot read is no write.
"""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

_TOKEN = re.compile(
    r"""(?P<skip>\#[^\n]*|\[\[.*?\]\]|\$?\(\(.*?\)\)|\\\n|\d*[<>]&[\d-]+)
    |(?P<end>[\n;|()`]|&(?!>)|>\(|\$\()
    |(?P<output>[\d&]?>[>|&]?)
    |(?P<input><+)
    |(?P<word>(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|\$(?!\()|[^\s;|&()<>`'"\\$])+)""",
    re.VERBOSE | re.DOTALL,
)
_QUOTING = re.compile(r"""'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)""", re.DOTALL)
_HERE_DOCUMENT = re.compile(
    r"""(?<!<)<<-?[ \t]*['"\\]?(\w+)['"]?([^\n]*)\n.*?(?:^\t*\1$|\Z)""", re.DOTALL | re.MULTILINE
)
_PREFIX = re.compile(
    r"\w+=.*|-.*|\d\w*|[!{]|\{\}|do|then|else|if|while|env|exec|nice|nohup|sudo|time"
    r"|timeout|xargs|npx|bunx|uvx|uv|poetry|pnpm|yarn|run",
    re.DOTALL,
)
_PACKAGE_MANAGERS = ("pnpm", "poetry", "uv", "yarn")
_WRITE_EVERY_OPERAND = ("mkdir", "mv", "rm", "rmdir", "tee", "touch", "truncate", "unlink")
_WRITE_LAST_OPERAND = ("chmod", "cp", "install", "ln", "rsync", "sponge")
_EDITS = re.compile(
    r"(?:g?sed|perl|ruby|yq|autopep8|yapf|clang-format) (?:.* )?"
    r"(?:-[0-9Eanplrsuwz]*i|--in-?place)"
    r"|g?awk .*-i ?inplace"
    r"|(?:patch|apply_patch|ed|ex|black|isort|rustfmt|\S+ fmt|(?:ruff|dart) format)(?: |$)"
    r"|(?:cargo|bundle|npm) (?:add|remove|uninstall) |npm i(?:nstall)? (?:-\S+ )*[^-]|go mod tidy"
    r"|npm run (?:format|fmt|\S+:fix|.* --fix)(?: |$)"
    r"|git (?:-[cC] \S+ |--no-pager )*"
    r"(?:add|am|apply|cherry-pick|clean|commit|merge|mv|rebase|reset|restore|revert|rm)(?: |$)"
    r"|git checkout (?:.* )?-- "
    r"|(?:gofmt|goimports) (?:.* )?-w\b"
    r"|(?:biome|eslint|prettier|ruff|cargo clippy) (?:.* )?(?:--fix|--write|-w)(?: |$)",
    re.DOTALL,
)
_TRIAL_FLAG = re.compile(r"--?check|--(?:check-only|diff|dry-run|help|stat|version)")
_INTERPRETER = re.compile(r"python[\d.]*|node|bun|deno|perl|php|ruby")
_SCRIPT_WRITES = re.compile(
    r"""open\((?:[^()]*,\s*(?:mode=)?)\\?['"](?:[wax][bt+]*|r[bt]?\+)\\?['"]"""
    r"""|\.open\(['"]w|inplace=True"""
    r"|\.write_(?:text|bytes)\(|(?:write|append)File|File\.write|file_put_contents"
    r"|os\.(?:remove|rename|replace|unlink)\(|shutil\.(?:copy|move|rmtree)"
)
_TEMPORARY = ("/dev", "/proc", "/tmp", "/private/tmp", "/var/tmp", "/var/folders")


def written_paths(command: str, directory: str) -> list[Path]:
    """What `command` would write in `directory`, as far as it says, besides temporary files."""
    here, paths = Path(directory), []
    for words, outputs in _simple_commands(command):
        if words[:1] == ["cd"] and words[1:]:
            here /= words[-1]
        for target in [*outputs, *_targets(words, command, directory)]:
            paths.append(Path(os.path.normpath(here / target)))
    return [path for path in paths if not _is_temporary(path, directory)]


def _simple_commands(script: str) -> Iterator[tuple[list[str], list[str]]]:
    """The words of each, and the files that it redirects output to."""
    words: list[str] = []
    outputs: list[str] = []
    before = None
    for token in _TOKEN.finditer(_HERE_DOCUMENT.sub(r"\2", script) + "\n"):
        if token.lastgroup == "end":
            yield words, outputs
            words, outputs = [], []
        elif token.lastgroup == "word" and before != "input":
            word = _QUOTING.sub(lambda quoted: "".join(quoted.groups("")), token[0])
            (outputs if before == "output" else words).append(word)
        before = token.lastgroup


def _targets(words: Sequence[str], script: str, directory: str) -> list[str]:
    """What one command writes to; "." where that is somewhere in its working directory."""
    start = next((at for at, word in enumerate(words) if not _PREFIX.fullmatch(word)), None)
    if start is None or any(map(_TRIAL_FLAG.fullmatch, words)):
        return []
    program, arguments = Path(words[start]).name, list(words[start + 1 :])
    operands = [word for word in arguments if not word.startswith("-")]
    if program in _WRITE_EVERY_OPERAND:
        return operands or ["."] * ("xargs" in words)
    if program in _WRITE_LAST_OPERAND:
        return operands[-1:]
    if program == "dd":
        return [word.removeprefix("of=") for word in operands if word.startswith("of=")]
    if program in ("bash", "dash", "sh", "zsh"):
        return [str(path) for word in operands[:1] for path in written_paths(word, directory)]
    if _INTERPRETER.fullmatch(program) and arguments[:1] == ["-m"]:
        return _targets(arguments[1:], script, directory)
    if start and words[start - 1] in _PACKAGE_MANAGERS and program in ("add", "remove"):
        return ["."]
    if program in ("curl", "sort", "wget"):
        option = "-O" if program == "wget" else "-o"
        pairs = itertools.pairwise(arguments)
        return [after for word, after in pairs if word == option and after != "-"]
    if program == "find":
        runs = [at + 1 for at, word in enumerate(arguments) if word in ("-exec", "-execdir")]
        commands = (arguments[at:end] for at, end in itertools.pairwise([*runs, len(words)]))
        edits = any(_targets(command, script, directory) for command in commands)
        return (operands[:1] or ["."]) * (edits or "-delete" in arguments)
    if _EDITS.match(" ".join([program, *(word.replace(" ", "_") for word in arguments)])):
        return operands[-1:] if program.endswith("sed") and operands else ["."]
    return ["."] * bool(_INTERPRETER.fullmatch(program) and _SCRIPT_WRITES.search(script))


def _is_temporary(path: Path, directory: str) -> bool:
    if re.search(r"\$\{?(TE?MP|tmp)|\$\(mktemp", str(path)):
        return True
    # A project or a home may itself lie in a temporary folder.
    if path.is_relative_to(directory) or path.is_relative_to(Path.home()):
        return False
    return any(map(path.is_relative_to, (*_TEMPORARY, os.environ.get("TMPDIR") or "/tmp")))
