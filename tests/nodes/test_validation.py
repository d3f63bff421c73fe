"""Schemas as zod and pydantic write them pass the check, the validation and a dry run."""

import datetime
import enum
import json
import uuid
from typing import Annotated, Literal

import pydantic
import pytest

from threadle import Refused
from threadle_nodes.validation import Validator

pytestmark = pytest.mark.slow


class Kind(enum.Enum):
    BUG = "bug"


class Cat(pydantic.BaseModel):
    kind: Literal["cat"]


class Dog(pydantic.BaseModel):
    kind: Literal["dog"]


class Report(pydantic.BaseModel):
    id: uuid.UUID
    at: datetime.datetime
    kind: Kind = pydantic.Field(description="Which")
    pet: Annotated[Cat | Dog, pydantic.Field(discriminator="kind")]
    span: tuple[int, str]
    score: Annotated[float, pydantic.Field(gt=0, lt=1)]
    count: Annotated[int, pydantic.Field(gt=10, multiple_of=7)]
    code: Annotated[str, pydantic.Field(max_length=3)]
    tags: Annotated[list[str], pydantic.Field(min_length=2)]
    note: str | None
    parent: "Report | None"
    children: list["Report"]
    siblings: dict[str, "Report"]


def string(pattern):
    return {"type": "string", "pattern": pattern}


def draft(name):
    return {"$schema": f"http://json-schema.org/{name}/schema#"}


def asking(flow, schema):
    return flow.prompt("p", "go").agent("a", "p", outputSchema=schema).output("out", "a")


PAIR = {"type": "array", "items": [{"type": "integer"}, {"type": "string"}]}
POSITIVE = {"type": "integer", "minimum": 1, "exclusiveMinimum": True}
NAMED = {"properties": {"a": {"type": "integer"}}, "required": ["a"]}
SHAPES = [
    (PAIR, [1, "a"], ["a", 1]),
    (PAIR | draft("draft-07"), [1, "a"], ["a", 1]),
    (POSITIVE, 2, 1),
    (POSITIVE | draft("draft-04"), 2, 1),
    ({"$schema": "http://json-schema.org/schema#", "type": "integer"}, 1, "1"),
    ({"type": "string", "nullable": True}, None, 1),
    ({"type": ["null", "string"]}, None, 1),
    ({"type": "number", "multipleOf": 0.01}, 19.99, 19.999),
    (
        {"allOf": [NAMED, {"properties": {"b": {"const": 1}}, "required": ["b"]}]},
        {"a": 1, "b": 1},
        {},
    ),
    ({"properties": {"x": NAMED, "y": {"$ref": "#/properties/x"}}}, {"y": {"a": 1}}, {"y": {}}),
    ({"properties": {"x": {"const": {"$ref": "a.json"}}}}, {"x": {"$ref": "a.json"}}, {"x": 1}),
]
LETTERS = r"^\p{L}+$"
PATTERNS = [
    (string(LETTERS), "é", "1"),
    (string(r"^(\p{Extended_Pictographic}|\p{Emoji_Component})+$"), "😀", "a"),
    (string(r"^(?<a>.)\k<a>[^]$"), "aa\n", "ab\n"),
    (string(r"^[\u{1F600}-\u{1F64F}]$"), "😀", "u"),
    (string(r"(?i)^(?P<a>x)$"), "X", "y"),
    ({"patternProperties": {LETTERS: NAMED}, "additionalProperties": False}, {"é": 1}, {"1": 1}),
    ({"patternProperties": {LETTERS: NAMED}}, {"é": {"a": 1}}, {"é": {}}),
    (
        draft("draft-07") | {"properties": {"n": string(LETTERS), "next": {"$ref": "#"}}},
        {"next": {"n": "é"}},
        {"next": {"n": "1"}},
    ),
]


@pytest.mark.parametrize(("schema", "good", "bad"), SHAPES + PATTERNS)
def test_a_misfit_is_repaired(flow, run, scripted, schema, good, bad):
    left = iter([bad, good])
    scripted.script = lambda request, emit: json.dumps(next(left))
    result = run(asking(flow, schema))
    assert (result.error, result.spend.calls) == (None, 2)
    assert json.loads(result.outputs["out"]) == good


@pytest.mark.parametrize("schema", [schema for schema, _, _ in SHAPES])
def test_a_dry_runs_sample_fits(flow, run, scripted, schema):
    sample = json.loads(run(asking(flow, schema), dry_run=True).outputs["out"])
    assert (sample is not None, Validator(schema).problems(sample)) == (True, "")


def test_types_that_all_hold_each_other_have_a_sample(flow, run, scripted):
    fields = {f"t{n}": {"$ref": f"#/$defs/t{n}"} for n in range(12)}
    schema = {"$defs": {name: {"properties": fields} for name in fields}, "$ref": "#/$defs/t0"}
    assert json.loads(run(asking(flow, schema), dry_run=True).outputs["out"])["t1"]


def test_pydantic_takes_a_dry_runs_sample(flow, run, scripted):
    sample = run(asking(flow, Report.model_json_schema()), dry_run=True).outputs["out"]
    assert Report.model_validate_json(sample).note
    scripted.script = lambda request, emit: sample
    assert run(flow).spend.calls == 1


@pytest.mark.parametrize(
    "schema", [string("("), {"$defs": {"a": {"type": "objekt"}}}, {"$schema": 7}, {"items": 1}]
)
def test_no_draft_lets_a_mistake_by(flow, run, scripted, schema):
    with pytest.raises(Refused, match="is no JSON Schema"):
        run(asking(flow, schema))
