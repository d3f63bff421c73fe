"""Reads a Jinja expression: what it refers to, and the code that evaluates it.

minijinja has no syntax tree to offer, and it is lenient where a workflow must not be: a missing
value has the length 0, "1" differs from 1, and a misspelt attribute selects nothing. So references,
comparisons, `~` and some filters become calls of our own functions, and the library does the rest.
"""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple, NoReturn

from threadle.errors import Problem, Refused
from threadle.structuring import suggest

MAX_CHARS = 10_000
MAX_DEPTH = 16
UNDEFINED = "(an undefined value)"

FILTERS = frozenset(
    {"abs", "batch", "bool", "capitalize", "chain", "count", "d", "default", "dictsort", "first"}
    | {"float", "format", "groupby", "indent", "int", "items", "join", "last", "length", "lines"}
    | {"list", "lower", "map", "max", "min", "reject", "rejectattr", "replace", "reverse", "round"}
    | {"select", "selectattr", "slice", "sort", "split", "string", "sum", "title", "tojson"}
    | {"trim", "truncate", "unique", "upper", "urlencode", "zip"}
)
LIST_FILTERS = frozenset(
    {"groupby", "join", "map", "max", "min", "reject", "rejectattr", "select", "selectattr"}
    | {"sort", "sum", "unique"}
)
TEXT_FILTERS = frozenset(
    {"capitalize", "indent", "lower", "replace", "string", "title", "trim", "truncate", "upper"}
)
_CHECKED_FILTERS = LIST_FILTERS | TEXT_FILTERS | {"bool", "format", "lines"}
"""These go through `filters.py`."""
TESTS = frozenset(
    {"boolean", "defined", "divisibleby", "endingwith", "even", "failed", "false", "float"}
    | {"integer", "lower", "mapping", "none", "number", "odd", "sequence", "skipped"}
    | {"startingwith", "string", "true", "undefined", "upper"}
)
SIGNS_OF_TESTS = {"eq": "==", "equalto": "==", "ne": "!=", "in": "in", "lt": "<", "le": "<="}
SIGNS_OF_TESTS |= {"gt": ">", "ge": ">=", "lessthan": "<", "greaterthan": ">"}
_METHODS = frozenset(
    {"count", "endswith", "find", "get", "items", "keys", "lower", "lstrip", "replace", "rstrip"}
    | {"split", "splitlines", "startswith", "strip", "upper", "values"}
)
KEYWORDS = frozenset(
    {"and", "or", "not", "in", "is", "if", "else", "true", "false", "none", "True", "False", "None"}
)
_BELOW_COMPARISONS = frozenset({"and", "or", "not", "if", "else", ",", ":", "="})
_ENDS_OPERAND = _BELOW_COMPARISONS | {""}
_LOGIC = frozenset({"and", "or", "not", "if"})
_KEEP_ELEMENTS = ("selectattr", "rejectattr", "sort", "unique", "list", "reverse")
_COMPARISONS = frozenset({"==", "!=", "<", "<=", ">", ">=", "in", "not in"})
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_TOKEN = re.compile(
    r"""(?sa)\s*+(?:(?P<name>[^\W\d]\w*)|(?P<text>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""
    r"|(?P<number>(?<=\.)\d+|\d[\d_]*(?:\.\d+)?(?:[eE][+-]?\d+)?)"
    r"|(?P<sign>[=!<>]=|\*\*|//|[-+*/%~<>=|.,:()\[\]{}]))"
)


class Reference(NamedTuple):
    path: tuple[str | int, ...]
    """A name and its fields, up to any that has to be computed."""
    starts: tuple[int, ...]
    """Where each of those is in the whole text."""
    guarded: bool = False
    """A `default` or an `is defined` follows, so it may be missing."""
    ending: str | None = None
    """The reference asks only whether a step is "failed" or "skipped"."""
    as_bool: bool = False
    """It is a whole operand of `not`, `and` or `or`, or the condition of an inline `if`."""
    compared_with: tuple[tuple[str, int], ...] = ()
    """The quoted texts that `==`, `!=` or `in` compares it with, each with its offset."""
    attributes: tuple[tuple[str, int], ...] = ()
    """Likewise the fields of its elements that filters name, as `selectattr("ok")` does."""

    @property
    def start(self) -> int:
        return self.starts[0]


class Expression(NamedTuple):
    text: str
    """The expression as it was written, with any braces."""
    source: str
    start: int
    references: tuple[Reference, ...]
    code: str | None
    """The code for minijinja. None if the expression is one bare reference."""

    @property
    def path(self) -> tuple[str | int, ...]:
        """Empty unless the expression is one bare reference."""
        return self.references[0].path if self.code is None else ()


class _Token(NamedTuple):
    kind: str
    text: str
    start: int
    inside: list[_Token]
    """Of an opening bracket: all up to the one that closes it."""


def refuse(why: str, offset: int) -> NoReturn:
    raise Refused(Problem(why, offset=offset))


def read(text: str, start: int, *, in_braces: bool) -> Expression:
    """The expression at `start`: up to its closing braces, or else to the end of the text."""
    first = start + 2 * in_braces
    tokens, end = _tokens(text, first, in_braces)
    if not tokens:
        refuse("the expression is empty", start)
    rewriter = _Rewriter()
    code = rewriter.code(tokens)
    written, is_bare = text[start : end + 2 * in_braces], code == "_value(0)"
    references = tuple(rewriter.references)
    return Expression(
        written, text[first:end].strip(), start, references, None if is_bare else code
    )


def _tokens(text: str, first: int, in_braces: bool) -> tuple[list[_Token], int]:
    whole = _Token("sign", "", first, [])
    brackets, at = [whole], first
    while match := _TOKEN.match(text, at, first + MAX_CHARS):
        kind = str(match.lastgroup)
        token = _Token(kind, match[kind], match.start(kind), [])
        if in_braces and not brackets[1:] and text.startswith("}}", token.start):
            return whole.inside, token.start
        at = match.end()
        if token.text in _CLOSERS.values():
            if token.text != _CLOSERS.get(brackets.pop().text):
                refuse(f'"{token.text}" closes no bracket', token.start)
            continue
        brackets[-1].inside.append(token)
        if token.text in _CLOSERS:
            brackets.append(token)
            if len(brackets) > MAX_DEPTH:
                refuse(f"its brackets are over {MAX_DEPTH} deep", token.start)
    rest = text[at : first + MAX_CHARS + 1]
    if at + len(rest) > first + MAX_CHARS and len(rest) < 80:
        refuse(f"the expression has over {MAX_CHARS:,} characters", first)
    if stray := rest.lstrip():
        advice = {"&": ": write and", "!": ": write not"}.get(stray[0], "")
        why = "opens a text that does not end" if stray[0] in "\"'" else "is no part of one"
        refuse(f"this is no expression, as {stray[0]} {why}{advice}", at + len(rest) - len(stray))
    if brackets[1:]:
        refuse(f'"{brackets[-1].text}" is not closed', brackets[-1].start)
    if in_braces:
        refuse('"{{" is not closed', first - 2)
    return whole.inside, len(text)


def _must_be(known: Collection[str], what: str, token: _Token) -> None:
    if token.text not in known:
        refuse(f'there is no {what} "{token.text}"{suggest(token.text, known)}', token.start)


class _Rewriter:
    def __init__(self) -> None:
        self.references: list[Reference] = []

    def code(self, tokens: list[_Token]) -> str:
        pieces: list[str] = []
        open_ifs = 0
        for is_loose, run in itertools.groupby(
            self._words(tokens), _BELOW_COMPARISONS.__contains__
        ):
            words = list(run)
            for word in words if is_loose else ():
                if word in ",:":
                    pieces += ['else ""'] * open_ifs
                    open_ifs = 0
                open_ifs += (word == "if") - (word == "else")
                pieces.append(word)
            if not is_loose:
                pieces.append(_compared(words))
        return " ".join([*pieces, *['else ""'] * open_ifs])

    def _words(self, tokens: list[_Token]) -> Iterator[str]:
        texts = [*(token.text for token in tokens), "", "", ""]
        at = 0
        while at < len(tokens):
            token, word = tokens[at], texts[at]
            at += 1
            if word in ("|", ".", "is") and at < len(tokens):
                negated = word == "is" and texts[at] == "not" and at + 1 < len(tokens)
                name = tokens[at + negated]
                at += 1 + negated
                if word == "is" and name.text in SIGNS_OF_TESTS:
                    sign = SIGNS_OF_TESTS[name.text]
                    refuse(f'write "{sign}" in place of "is {name.text}"', name.start)
                if word != ".":
                    _must_be(*((FILTERS, "filter") if word == "|" else (TESTS, "test")), name)
                elif texts[at] == "(":
                    _must_be(_METHODS, "method", name)
                if word == "is" and name.text in ("failed", "skipped"):
                    refuse(f'only a step can be "{name.text}": put its id before "is"', name.start)
                if word == "|" and name.text in _CHECKED_FILTERS:
                    has_arguments = texts[at] == "("
                    arguments = self._arguments(tokens[at].inside if has_arguments else [])
                    at += has_arguments
                    yield f"| default({UNDEFINED!r}) | tojson | _filter({name.text!r}, {arguments})"
                else:
                    yield f"{word} {'not ' * negated}{name.text}"
            elif word == "not" and texts[at] == "in":
                at += 1
                yield "not in"
            elif word in _CLOSERS:
                if word == "(" and at > 1 and texts[at - 2] in _CLOSERS:
                    refuse("only a filter, a method or range can be called", token.start)
                yield f"{word}{self.code(token.inside)}{_CLOSERS[word]}"
            elif token.kind != "name" or word in KEYWORDS or texts[at] == "=":
                yield word
            elif texts[at] == "(":
                _must_be({"range"}, "function", token)
                yield word
            else:
                code, at = self._reference(tokens, texts, at)
                yield code

    def _arguments(self, tokens: list[_Token]) -> str:
        """The code for a list of those without a name, and for a map of the others."""
        unnamed, named = [], []
        for each in _between_commas(tokens):
            if each[2:] and each[1].text == "=":
                named.append(f"{each[0].text!r}: ({self.code(each[2:])})")
            else:
                unnamed.append(f"({self.code(each)})")
        return as_argument(f"[[{', '.join(unnamed)}], {{{', '.join(named)}}}]")

    def _reference(self, tokens: list[_Token], texts: list[str], at: int) -> tuple[str, int]:
        """For the name before `at`. Returns its code, and where it ends."""
        path: list[str | int] = [texts[at - 1]]
        before = texts[at - 2] if at > 1 else ""
        starts, computed = [tokens[at - 1].start], list[str]()
        while True:
            if texts[at] == "." and texts[at + 1].replace("_", "a").isalnum():
                if texts[at + 2] == "(":
                    break
                inside, at = [tokens[at + 1]], at + 2
                key = int(texts[at - 1]) if texts[at - 1].isdigit() else texts[at - 1]
            elif texts[at] == "[" and all(each.text != ":" for each in tokens[at].inside):
                inside, at = tokens[at].inside, at + 1
                if not inside:
                    refuse("these brackets are empty", tokens[at - 1].start)
                if (literal := _literal(inside)) is None:
                    computed.append(self.code(inside))
                    continue
                key = literal
            else:
                break
            if computed:
                computed.append(json.dumps(key))
            else:
                path.append(key)
                starts.append(inside[0].start)
        negated = texts[at : at + 2] == ["is", "not"]
        follows = (texts[at], texts[at + 1 + negated])
        ending = follows[1] if follows in (("is", "failed"), ("is", "skipped")) else None
        guarded = follows in (("|", "default"), ("|", "d"), ("is", "defined"), ("is", "undefined"))
        call = f"_value({', '.join([str(len(self.references)), *computed])})"
        reference = Reference(tuple(path), tuple(starts), guarded, ending)
        if not computed:
            is_operand = before in _ENDS_OPERAND
            is_whole = is_operand and texts[at] in _ENDS_OPERAND
            reference = reference._replace(
                as_bool=is_whole and (before in _LOGIC or texts[at] in ("and", "or")),
                compared_with=tuple(_compared_with(tokens, texts, at)) if is_operand else (),
                attributes=tuple(_attributes(tokens, texts, at)),
            )
        self.references.append(reference)
        if ending:
            return f"({'not ' * negated}{call})", at + 2 + negated
        # A function cannot give an undefined value, but it can give an empty list.
        return call + "[0]" * guarded, at


def _literal(tokens: list[_Token]) -> str | int | None:
    text = tokens[0].text
    if tokens[1:]:
        return None
    if text.isdigit() and len(text) < 10:
        return int(text)
    return text[1:-1] if tokens[0].kind == "text" and "\\" not in text else None


def _between_commas(tokens: list[_Token]) -> list[list[_Token]]:
    runs = itertools.groupby(tokens, lambda token: token.text == ",")
    return [list(run) for is_comma, run in runs if not is_comma]


def _quoted(operands: list[list[_Token]]) -> Iterator[tuple[str, int]]:
    for each in operands:
        if each and isinstance(literal := _literal(each), str):
            yield literal, each[0].start


def _compared_with(tokens: list[_Token], texts: list[str], at: int) -> Iterator[tuple[str, int]]:
    """For the reference that ends before `at`."""
    at += texts[at : at + 2] == ["not", "in"]
    if texts[at + 2] in _ENDS_OPERAND and texts[at] in ("==", "!="):
        yield from _quoted([tokens[at + 1 : at + 2]])
    elif texts[at + 2] in _ENDS_OPERAND and texts[at : at + 2] == ["in", "["]:
        yield from _quoted(_between_commas(tokens[at + 1].inside))


def _attributes(tokens: list[_Token], texts: list[str], at: int) -> Iterator[tuple[str, int]]:
    """For the reference that ends before `at`, as far as filters keep its elements."""
    while texts[at] == "|":
        name, has_arguments = texts[at + 1], texts[at + 2] == "("
        given = _between_commas(tokens[at + 2].inside) if has_arguments else []
        yield from _quoted(given[:1] if name in ("selectattr", "rejectattr", "groupby") else [])
        yield from _quoted([each[2:] for each in given if each[0].text == "attribute"])
        if name not in _KEEP_ELEMENTS:
            return
        at += 2 + has_arguments


def _compared(words: list[str]) -> str:
    if _COMPARISONS.isdisjoint(words):
        return _joined(words)
    parts = (
        repr(" ".join(run)) if is_sign else as_argument(_joined(list(run)))
        for is_sign, run in itertools.groupby(words, _COMPARISONS.__contains__)
    )
    return f"_compare({', '.join(parts)})"


def _joined(words: list[str]) -> str:
    """The library's `~` would print a bool or a list as Python does."""
    if "~" not in words:
        return " ".join(words)
    runs = itertools.groupby(words, lambda word: word == "~")
    operands = (f"_text({as_argument(' '.join(run))})" for is_sign, run in runs if not is_sign)
    return f"({' ~ '.join(operands)})"


def as_argument(code: str) -> str:
    """Values reach Python as JSON, since minijinja limits the size of that and of nothing else."""
    return f"(({code}) | default({UNDEFINED!r}) | tojson)"
