"""Runs the JavaScript regexes of graph files, under a time limit."""

import functools
import re

import regex
import trio

from threadle import StepError

TIME_LIMIT_S = 2
MAX_SIZE = 200_000
"""A pattern's length with its counted repeats written out, as the engine does when compiling."""

_WORD = "A-Za-z0-9_"
_BREAK = r"\n\r\u2028\u2029"
_SETS = {
    "d": "0-9",
    "w": _WORD,
    "s": _BREAK + r" \t\v\f\xa0\u1680\u2000-\u200a\u202f\u205f\u3000\ufeff",
}
_OUTSIDE = {
    ".": f"[^{_BREAK}]",
    "^": f"(?<![^{_BREAK}])",
    "$": f"(?![^{_BREAK}])",
    "{": r"\{",
    "[]": "(?!)",
    "[^]": "(?s:.)",
    r"\b": f"(?:(?<=[{_WORD}])(?![{_WORD}])|(?<![{_WORD}])(?=[{_WORD}]))",
    r"\B": f"(?:(?<=[{_WORD}])(?=[{_WORD}])|(?<![{_WORD}])(?![{_WORD}]))",
}
_HEX = "[0-9a-fA-F]"
_ESCAPE = (
    rf"\\u[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}}"
    rf"|\\(?:x{_HEX}{{2}}|u{_HEX}{{4}}|c[A-Za-z]|[0-3][0-7]{{2}}|[0-7]{{2}}|[^c])"
)
_REFERENCE = r"\\k<(\w+)>|\\([1-9][0-9]*)"
_SET = r"\[(?:\\.|[^\]\\])*+\]"
_TOKEN = re.compile(
    rf"\\k<\w+>|\\[1-9][0-9]*|{_ESCAPE}|{_SET}|\[.*|\{{[0-9]+(?:,[0-9]*)?\}}"
    r"|\((?:\?<\w+>|\?)?|\\(?=c)|.",
    re.DOTALL,
)


def problem(pattern: str) -> str | None:
    """Why the pattern is invalid, if it is."""
    try:
        compiled(pattern, False)
    except (regex.error, ValueError, OverflowError, RecursionError) as error:
        return str(getattr(error, "msg", error))
    return None


async def search(pattern: str, text: str, *, ignore_case: bool = False) -> bool:
    """`^` and `$` match at every line."""
    find = functools.partial(
        compiled(pattern, ignore_case).search, text, concurrent=True, timeout=TIME_LIMIT_S
    )
    try:
        return await trio.to_thread.run_sync(find, abandon_on_cancel=True) is not None
    except (TimeoutError, MemoryError):
        raise StepError(
            f"the pattern /{pattern}/ hit its time limit of {TIME_LIMIT_S} s. Simplify it: "
            "repeats inside repeats, such as (a+)+, are the usual cause.",
            retry=False,
        ) from None


@functools.lru_cache(maxsize=256)
def compiled(pattern: str, ignore_case: bool) -> regex.Pattern[str]:
    tokens = _tokens(pattern[: MAX_SIZE + 1])
    if len(pattern) > MAX_SIZE or _unrolled_size(tokens) > MAX_SIZE:
        raise ValueError(f"with its repeats written out it is over {MAX_SIZE:,} characters")
    translated = "".join(map(_translate, tokens))
    # Compiling has no time limit, and a \b grows fiftyfold.
    if len(translated) > MAX_SIZE:
        raise ValueError(f"with its classes written out it is over {MAX_SIZE:,} characters")
    # Version 1 allows a set inside a set; without FULLCASE, ß does not match ss.
    return regex.compile(f"(?V1-f){translated}", regex.IGNORECASE if ignore_case else 0)


def _tokens(pattern: str) -> list[str]:
    """What looks like a reference is one only if the pattern has such a group."""
    found = _TOKEN.findall(pattern)
    groups = [token for token in found if token[0] == "(" and token != "(?"]
    tokens, has_names = [], any(token != "(" for token in groups)
    for token, following in zip(found, [*found[1:], ""], strict=False):
        named, numbered = match.groups() if (match := re.fullmatch(_REFERENCE, token)) else ("", "")
        if named and not has_names:
            tokens += token[1:]
        elif numbered and (len(numbered) > 6 or int(numbered) > len(groups)):
            escape, *rest = re.findall(f"{_ESCAPE}|.", token)
            tokens += [_escape(escape), *rest]
        else:
            tokens.append(r"\\" if (token, following) == ("\\", "c") else token)
    return tokens


def _unrolled_size(tokens: list[str]) -> int:
    sizes, last = [0], 0
    for token in tokens:
        if token[0] == "(":
            sizes.append(0)
        elif token == ")" and len(sizes) > 1:
            last = sizes.pop()
            sizes[-1] += last
        elif len(token) > 1 and token[0] == "{":
            sizes[-1] += last * max(0, int(token[1:-1].partition(",")[0]) - 1)
        else:
            last = 1
            sizes[-1] += 1
    return sum(sizes)


def _translate(token: str) -> str:
    if token in _OUTSIDE:
        return _OUTSIDE[token]
    if reference := re.fullmatch(_REFERENCE, token):
        # In JavaScript, a reference to a group that took no part matches the empty text.
        group = reference[1] or reference[2]
        return f"(?({group})\\g<{group}>)"
    if token[0] == "[":
        if not re.fullmatch(_SET, token, re.DOTALL):
            raise ValueError("a [ is never closed")
        negated = token[1] == "^"
        members = re.findall(rf"\\c[0-9_]|{_ESCAPE}|.", token[1 + negated : -1], re.DOTALL)
        return f"[{'^' * negated}{''.join(_in_set(members))}]"
    return _escape(token) if token[0] == "\\" and len(token) > 1 else token


def _in_set(members: list[str]) -> list[str]:
    def is_single(member: str) -> bool:
        return member[1:].lower() not in _SETS

    def literal(member: str) -> str:
        return _escape(member) if len(member) > 1 else f"\\U{ord(member):08x}"

    translated, at = [], 0
    while at < len(members):
        span = members[at : at + 3]
        is_range = len(span) == 3 and span[1] == "-" and is_single(span[0]) and is_single(span[2])
        translated.append(
            f"{literal(span[0])}-{literal(span[2])}" if is_range else literal(span[0])
        )
        at += 3 if is_range else 1
    return translated


def _escape(token: str) -> str:
    letter = token[1]
    if letter.lower() in _SETS:
        return f"[{'^' * letter.isupper()}{_SETS[letter.lower()]}]"
    if letter in "01234567":
        return f"\\x{int(token[1:], 8):02x}"
    if len(token) == 12:
        return (
            token.encode()
            .decode("unicode_escape")
            .encode("utf-16", "surrogatepass")
            .decode("utf-16")
        )
    if letter == "c" and len(token) == 3:
        return f"\\x{ord(token[2]) % 32:02x}"
    # JavaScript reads any other letter, as in \A or \Z, as itself.
    known = len(token) > 2 or letter in "bfnrtv" or not letter.isalnum()
    return token if known else letter
