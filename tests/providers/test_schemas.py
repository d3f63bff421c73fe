"""Schemas as zod and pydantic write them run on every CLI."""

import json

import jsonschema
import pytest

from tests.providers.calls import Call
from tests.providers.test_real_clis import PROVIDERS
from threadle.testing.mock_model import Reply
from threadle_claude.schemas import schema_flags

CAT = {"type": "object", "properties": {"kind": {"const": "cat"}}, "required": ["kind"]}
SCHEMA = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "id": "Review",
    "type": "object",
    "properties": {
        "pair": {"type": "array", "prefixItems": [{"type": "string"}], "items": False},
        "pet": {"discriminator": {"propertyName": "kind"}, "oneOf": [{"$ref": "#/$defs/Cat"}]},
        "slug": {"type": "string", "pattern": r"^(?P<word>\w+)\-\_$", "format": "path", "x-ui": 1},
        "counts": {"patternProperties": {"^n": {"type": "integer"}}, "additionalProperties": False},
        "level": {"enum": ["low", "high", "low"], "nullable": True},
        "pattern": {"type": "integer", "exclusiveMinimum": 0},
        "children": {"type": "array", "items": {"$ref": "#"}},
    },
    "required": ["pair"],
    "dependentRequired": {"pet": ["slug"]},
    "unevaluatedProperties": False,
    "$defs": {"Cat": {"$anchor": "cat", **CAT}},
}
ANSWER = {"pair": ["a"], "pet": {"kind": "cat"}, "slug": "a-_", "counts": {"n": 1}, "pattern": 1}


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_generated_schema_runs(provider, real_cli, mock_model):
    jsonschema.validate(ANSWER, SCHEMA)
    by_tool = Reply(tool=("StructuredOutput", ANSWER))
    mock_model.script = lambda _: by_tool if provider == "claude-code" else json.dumps(ANSWER)
    done = await Call(PROVIDERS[provider], real_cli(provider).project, output_schema=SCHEMA).run()
    assert json.loads(done.answer) == ANSWER
    assert len(mock_model.requests) == 1


@pytest.mark.parametrize("wrong", [{"pet": {"kind": "dog"}}, {"pattern": 0}, {"children": [{}]}])
def test_claude_still_enforces_what_it_can(wrong):
    given = jsonschema.Draft7Validator(json.loads(schema_flags(SCHEMA)[1]))
    assert not given.is_valid(ANSWER | wrong)


def test_claude_gets_nothing_that_the_api_refuses_as_a_tool():
    assert schema_flags({"type": "array"}) == []
    assert schema_flags({"type": "object", "properties": {"first name": {}}}) == []
    assert schema_flags({"type": "object", "oneOf": [CAT]})[1] == '{"type": "object"}'


async def test_claude_takes_a_recursive_model_and_a_nullable_field(real_cli, mock_model):
    fields = {"name": {"type": "string", "nullable": True}, "next": {"$ref": "#/$defs/Link"}}
    schema = {"$ref": "#/$defs/Link", "$defs": {"Link": {"type": "object", "properties": fields}}}
    answer = {"name": "a", "next": {"name": None}}
    replies = [Reply(tool=("StructuredOutput", answer))]
    mock_model.script = lambda _: replies.pop() if replies else "It was refused."
    call = Call(PROVIDERS["claude-code"], real_cli("claude-code").project, output_schema=schema)
    assert json.loads((await call.run()).answer) == answer
