"""Checks values against a JSON Schema of any draft, as zod, pydantic and OpenAPI write them."""

import itertools
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import jsonschema
import referencing
import referencing.exceptions
import referencing.jsonschema
import regex

from threadle import Refused, StepError, compact_json
from threadle_nodes import js_regex

Schema = dict[str, Any]

MAX_SCHEMA_CHARS = 50_000
_MOST_PROBLEMS = 8
_DRAFTS: tuple[Any, ...] = (
    jsonschema.Draft202012Validator,
    jsonschema.Draft7Validator,
    jsonschema.Draft4Validator,
)
_PATTERNS = jsonschema.FormatChecker(())


def check_schema(schema: Schema) -> None:
    if len(compact_json(schema)) > MAX_SCHEMA_CHARS:
        raise Refused(f"outputSchema is over {MAX_SCHEMA_CHARS:,} characters; make it smaller")
    draft = _draft_of(schema)
    dialect = referencing.jsonschema.specification_with(draft.ID_OF(draft.META_SCHEMA))
    root = dialect.create_resource(schema)
    _check_references(root, referencing.Registry().resolver_with_root(root))


class Validator:
    def __init__(self, schema: Schema) -> None:
        draft = _draft_of(schema)

        def typed(validator: Any, types: Any, found: Any, part: Schema) -> Iterator[Exception]:
            if not (found is None and part.get("nullable") is True):
                yield from draft.VALIDATORS["type"](validator, types, found, part)

        def others(validator: Any, rule: Any, found: Any, part: Schema) -> Iterator[Exception]:
            if isinstance(found, dict):
                named = dict.fromkeys(key for key, _ in _by_pattern(part, found))
                part = {"properties": named | part.get("properties", {})}
            yield from draft.VALIDATORS["additionalProperties"](validator, rule, found, part)

        # The library's own keywords know only Python's regexes, and divide in binary.
        keywords = {
            "type": typed,
            "pattern": _pattern,
            "patternProperties": _pattern_properties,
            "additionalProperties": others,
            "multipleOf": _multiple_of,
        }
        extended = jsonschema.validators.extend(draft, keywords)  # type: ignore[no-untyped-call]
        # A reference to a root that names its draft would lead back to the library's keywords.
        unnamed = {key: part for key, part in schema.items() if key != "$schema"}
        # With a registry of its own, it fetches no reference.
        self._validator = extended(unnamed, registry=referencing.Registry())

    def problems(self, found: object) -> str:
        """Empty if the value fits."""
        try:
            first = list(itertools.islice(self._validator.iter_errors(found), _MOST_PROBLEMS))
        except RecursionError:
            raise StepError("outputSchema refers to itself without end", retry=False) from None
        return "; ".join(f"{error.json_path}: {error.message[:200]}" for error in first)


def _draft_of(schema: Schema) -> Any:
    """The draft that it names, else the newest that it is valid in."""
    named = isinstance(schema.get("$schema"), str) and jsonschema.validators.validator_for(
        schema, _DRAFTS[0]
    )
    errors = []
    drafts: list[Any] = [named or _DRAFTS[0], *_DRAFTS]
    for draft in dict.fromkeys(drafts):
        try:
            draft.check_schema(schema, format_checker=_PATTERNS)
        except jsonschema.SchemaError as error:
            errors.append(error)
            # An older draft may only pass over the faulty part, as draft 7 does with $defs.
            if not _is_older_form(error):
                break
        else:
            return draft
    where = errors[-1].json_path.replace("$", "outputSchema", 1)
    raise Refused(f"{where} is no JSON Schema: {errors[-1].message[:200]}")


def _is_older_form(error: jsonschema.SchemaError | jsonschema.ValidationError) -> bool:
    keyword = error.path[-1] if error.path else None
    return keyword in ("items", "exclusiveMinimum", "exclusiveMaximum", "$id") or any(
        _is_older_form(inner) for inner in error.context
    )


def _check_references(part: referencing.Resource[Any], resolver: Any) -> None:
    reference = part.contents.get("$ref") if isinstance(part.contents, dict) else None
    try:
        if isinstance(reference, str):
            resolver.lookup(reference)
    except referencing.exceptions.Unresolvable:
        why = f'outputSchema refers to "{reference}", which it does not hold'
        raise Refused(f'{why}. Put that under "$defs"; nothing is fetched.') from None
    for inner in part.subresources():
        if isinstance(inner.contents, dict):
            _check_references(inner, resolver.in_subresource(inner))


def _compiled(pattern: str) -> regex.Pattern[str]:
    """Python's syntax covers pydantic's patterns, and all but a few of JavaScript's."""
    pattern = regex.sub(r"\\u\{([0-9a-fA-F]+)\}|\\.", _code_point, pattern)
    try:
        return regex.compile(pattern)
    except regex.error:
        return js_regex.compiled(pattern, False)


def _code_point(escape: regex.Match[str]) -> str:
    return f"\\U{escape[1]:0>8}" if escape[1] else escape[0]


@_PATTERNS.checks("regex", (regex.error, ValueError, OverflowError, RecursionError))
def _is_pattern(pattern: object) -> bool:
    return not isinstance(pattern, str) or bool(_compiled(pattern))


def _matches(pattern: str, text: str) -> bool:
    try:
        return bool(_compiled(pattern).search(text, timeout=js_regex.TIME_LIMIT_S))
    except TimeoutError:
        why = f"the pattern /{pattern}/ took over {js_regex.TIME_LIMIT_S} s; simplify it"
        raise StepError(f"outputSchema: {why}", retry=False) from None


def _pattern(_: Any, pattern: str, found: object, __: Schema) -> Iterator[Exception]:
    if isinstance(found, str) and not _matches(pattern, found):
        yield jsonschema.ValidationError(f"{found[:60]!r} does not match {pattern!r}")


def _by_pattern(part: Schema, found: dict[str, Any]) -> Iterator[tuple[str, Schema]]:
    for pattern, rule in part.get("patternProperties", {}).items():
        yield from ((key, rule) for key in found if _matches(pattern, key))


def _pattern_properties(validator: Any, _: Any, found: Any, part: Schema) -> Iterator[Exception]:
    for key, rule in _by_pattern(part, found) if isinstance(found, dict) else ():
        yield from validator.descend(found[key], rule, path=key)


def _multiple_of(validator: Any, step: float, found: Any, _: Schema) -> Iterator[Exception]:
    if validator.is_type(found, "number") and Fraction(str(found)) % Fraction(str(step)):
        yield jsonschema.ValidationError(f"{found!r} is not a multiple of {step}")
