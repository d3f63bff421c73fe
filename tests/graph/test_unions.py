import jsonschema
import pytest

import threadle
from threadle.sdk.json_schema import schema_of
from threadle.structuring import structure


@threadle.config
class Range:
    low: int


@threadle.config
class Config:
    size: str | int | list[str] | Range | None = None
    name: str | int = ""


@pytest.mark.parametrize("size", ["7", 7, ["a"], None])
def test_a_value_keeps_its_type(size):
    assert structure({"size": size}, Config).size == size
    jsonschema.validate({"size": size}, schema_of(Config))


def test_a_class_among_the_members():
    assert structure({"size": {"low": 1}}, Config).size.low == 1


@pytest.mark.parametrize("name", [True, None, 1.5])
def test_a_value_that_fits_none(name):
    both = r"^name: must be text in quotes, not .*; or must be a whole number"
    with pytest.raises(threadle.Refused, match=both):
        structure({"name": name}, Config)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"name": name}, schema_of(Config))
